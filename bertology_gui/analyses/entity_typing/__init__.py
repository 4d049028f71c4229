"""Entity types without training, for one term and over a corpus."""
