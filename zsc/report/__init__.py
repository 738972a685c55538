"""Figures, terminal output and the HTML page."""
