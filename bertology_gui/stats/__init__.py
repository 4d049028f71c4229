"""Intervals, correlation, geometry and t-SNE, on numpy and scipy alone."""
