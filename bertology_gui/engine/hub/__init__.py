"""The model library: the catalogue, downloads and the local cache."""
