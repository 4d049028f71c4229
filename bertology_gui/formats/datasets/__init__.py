"""Data sets of examples, sentences, running texts and word lists."""
