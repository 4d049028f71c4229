"""The packed forward pass and its kernels."""
