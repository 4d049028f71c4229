"""Freezing the program, packaging it for each platform, and checking the result."""
