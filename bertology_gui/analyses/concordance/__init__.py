"""The occurrences of words in a corpus: search by example, and clusters of senses."""
