"""The stored keys of a recorded figure. recording.py lists the draw commands and their arguments."""

from typing import Annotated, Any

from bertology_gui.formats.schema import JSON_ARRAY, Number, Schema

# A command's id, its positional arguments and its keyword arguments.
type StoredDrawCommand = Annotated[tuple[str, list[Any], dict[str, Any]], JSON_ARRAY]


class StoredDrawing(Schema):
    """A figure laid out for a canvas of `width` px, in colour or in greyscale. `bounds` is an encoded rectangle."""

    width: Number
    is_grey: bool
    bounds: dict[str, list[Number]]
    strokes: list[StoredDrawCommand]
