"""Saving figures and tables from the window."""
