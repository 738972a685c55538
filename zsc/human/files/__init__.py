"""Readers for people's trials, as experiment programs and spreadsheets save them."""
