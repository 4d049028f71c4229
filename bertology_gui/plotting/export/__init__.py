"""Exporting figures to files, handouts and stored recordings."""
