"""Annotated corpora and the corpus library."""
