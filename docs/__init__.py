"""The manual. It is installed as `bertology_gui.manual`, so that Help works without a network."""
