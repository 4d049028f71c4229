"""Text processing: words, their alignment with tokens, edits and formatting. It depends on no model."""
