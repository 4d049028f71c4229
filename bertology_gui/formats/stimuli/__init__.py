"""Stimuli: sheets, suites of items, and the published formats."""
