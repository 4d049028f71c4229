"""The canvas, chart primitives, themes and export that the plots of all analyses share."""
