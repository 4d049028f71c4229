"""The manual and the self-test in the window."""
