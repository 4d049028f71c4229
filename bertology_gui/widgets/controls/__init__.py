"""The controls beside a view's figures."""
