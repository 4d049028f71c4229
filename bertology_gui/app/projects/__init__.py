"""Saving and opening projects, their figures, and the board."""
