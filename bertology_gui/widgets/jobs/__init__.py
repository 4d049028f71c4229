"""Background jobs as the window sees them."""
