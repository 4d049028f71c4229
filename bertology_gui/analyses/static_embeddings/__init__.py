"""The input embeddings: nearest neighbours and analogies."""
