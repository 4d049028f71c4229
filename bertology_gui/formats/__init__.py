"""Readers and writers for users' files: stimuli, corpora, data sets and result tables."""
