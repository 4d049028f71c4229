"""Validates layer numbers."""

from bertology_gui.errors import InputError


def validate_layer(layer: int, max_layer: int) -> int:
    """Return `layer`, or raise `InputError` unless it is from 0 (the embeddings) to `max_layer`."""
    if not 0 <= layer <= max_layer:
        raise InputError(f"There is no layer {layer}: this model has layers 0 to {max_layer}.")
    return layer
