"""Maps of word vectors at every layer, and the similarity of layers."""
