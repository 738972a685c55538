"""A run: one config's seeds in a folder."""
