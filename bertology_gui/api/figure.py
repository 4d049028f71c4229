"""A result's figure, for scripts and notebooks. Importing this module imports Qt."""

from collections.abc import Callable
from pathlib import Path

from bertology_gui.framework.library_corpora import PathLike
from bertology_gui.plotting.export.offscreen import start_offscreen_application
from bertology_gui.plotting.export.rendering import PAGE_WIDTH_MM, ExportOptions, FigureRenderer, save_figure
from bertology_gui.plotting.figure import Figure

_NOTEBOOK_DPI = 144


class ResultFigure:
    """A figure with its `caption` and its `methods_text`. It needs no display."""

    def __init__(self, plot: Callable[[], Figure]) -> None:
        start_offscreen_application()
        self._figure = plot()
        self.title = self._figure.title
        self.caption = self._figure.caption
        self.methods_text = self._figure.methods_text

    def save(self, path: PathLike, width_mm: float = PAGE_WIDTH_MM, dpi: int = 300, greyscale: bool = False) -> None:
        """Write a .pdf, .svg or .png file; for a tree also .tex or .conllu. `dpi` applies to PNG."""
        save_figure(self._figure, Path(path), ExportOptions(width_mm=width_mm, dpi=dpi, is_greyscale=greyscale))

    def __repr__(self) -> str:
        return f"<Figure: {self.title}>"

    def _repr_png_(self) -> bytes:
        return FigureRenderer(self._figure, ExportOptions(dpi=_NOTEBOOK_DPI)).to_bytes(".png")
