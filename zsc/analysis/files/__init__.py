"""Readers for the files of activity that users bring."""
