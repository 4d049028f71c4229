"""The Figure class: a drawing function together with everything that can be exported with it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bertology_gui.formats.tables.output import Table
from bertology_gui.plotting.canvas import Canvas


@dataclass(frozen=True)
class Figure:
    """A plot that can be drawn on any canvas, with its data table, caption and methods text.

    `source_builders` maps a file suffix such as ".tex" to the function that returns that file's text.
    `aspect_ratio` is height over width in an export.
    """

    title: str
    draw_on: Callable[[Canvas], None]
    build_table: Callable[[], Table]
    caption: str
    methods_text: str
    source_builders: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    aspect_ratio: float = 0.6

    def __post_init__(self) -> None:
        # Remove a full stop that follows a quotation which already ends in sentence punctuation.
        object.__setattr__(self, "caption", re.sub(r"([.?!]”)\.", r"\1", self.caption))
