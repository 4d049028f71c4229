"""Model loading, tokenization and batched forward passes. No other package imports transformers."""
