"""Edits that should not change a model's answer, on one example and over a data set."""
