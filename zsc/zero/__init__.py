"""Nasr and Nieder's study of units tuned to zero: its steps, claims and figures."""
