"""Saliency: which words move a prediction, and tests of whether the methods are faithful."""
