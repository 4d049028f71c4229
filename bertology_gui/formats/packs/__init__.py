"""Packs: archives of models, corpora and lessons for a workshop."""
