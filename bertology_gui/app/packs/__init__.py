"""Installing and building packs in the window."""
