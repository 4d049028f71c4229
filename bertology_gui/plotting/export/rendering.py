"""Rendering and saving a figure at a physical size. It is redrawn for each export, always on a white background."""

from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import wrap

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from bertology_gui.errors import InputError
from bertology_gui.formats.files import IMAGE_SUFFIXES, atomic_write, validate_suffix, write_text
from bertology_gui.formats.tables.output import TABLE_SUFFIXES, save_table
from bertology_gui.plotting.canvas import CANVAS_MARGIN, Canvas
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.theme import BODY_FONT_SIZE, FONT_FAMILIES, GREYSCALE_THEME, LIGHT_THEME

COLUMN_WIDTH_MM = 77.0
PAGE_WIDTH_MM = 160.0
WIDTH_RANGE_MM = (30, 1000)
DPI_RANGE = (50, 2400)
# The printed size of body text.
_BODY_FONT_POINTS = 8
MM_PER_INCH = 25.4
_MM_PER_POINT = MM_PER_INCH / 72
_MAX_PNG_PIXELS = 200_000_000
_MAX_PNG_SIDE = 32_000
_MIN_CANVAS_HEIGHT = 250
_MAX_CANVAS_HEIGHT = 620
# The resolution of the coordinates in a vector file, which is the one that SVG viewers assume.
VECTOR_DPI = 96


@dataclass(frozen=True)
class ExportOptions:
    """The size and appearance of an export. `dpi` applies only to PNG."""

    width_mm: float = PAGE_WIDTH_MM
    dpi: int = 300
    is_greyscale: bool = False
    shows_selection: bool = True


def create_export_canvas(figure: Figure, options: ExportOptions) -> Canvas:
    """Return an empty canvas whose body text is `_BODY_FONT_POINTS` pt when printed `options.width_mm` wide."""
    width = options.width_mm / _MM_PER_POINT * BODY_FONT_SIZE / _BODY_FONT_POINTS
    height = min(max(width * figure.aspect_ratio, _MIN_CANVAS_HEIGHT), _MAX_CANVAS_HEIGHT)
    theme = GREYSCALE_THEME if options.is_greyscale else LIGHT_THEME
    if not options.shows_selection:
        theme = replace(theme, selection=theme.background)
    return Canvas(theme, width - 2 * CANVAS_MARGIN, height, is_exporting=True)


def configure_pdf_writer(writer: QPdfWriter, title: str, page_size: QPageSize) -> None:
    """Give `writer` its metadata, and pages without margins at `VECTOR_DPI`."""
    writer.setTitle(title)
    writer.setCreator("BERTology")
    writer.setResolution(VECTOR_DPI)
    writer.setPageSize(page_size)
    writer.setPageMargins(QMarginsF())


def _check_range(description: str, value: float, limits: tuple[int, int], unit: str) -> None:
    minimum, maximum = limits
    if not minimum <= value <= maximum:
        raise InputError(f"The {description} must be from {minimum} to {maximum} {unit}; got {value:g}.")


class FigureRenderer:
    """A figure laid out for an export width. A figure that needs more width is scaled down, including its text.

    `font_size_points` is the resulting printed size of body text.
    """

    def __init__(self, figure: Figure, options: ExportOptions) -> None:
        _check_range("figure width", options.width_mm, WIDTH_RANGE_MM, "mm")
        _check_range("resolution", options.dpi, DPI_RANGE, "dpi")
        self._figure = figure
        self._options = options
        self._canvas = create_export_canvas(figure, options)
        width = self._canvas.width + 2 * CANVAS_MARGIN
        figure.draw_on(self._canvas)
        self._scene = self._canvas.build_scene()
        side_padding = max(0, width - self._scene.width()) / 2
        self._source_area = self._scene.sceneRect().adjusted(-side_padding, 0, side_padding, 0)
        self.size_mm = QSizeF(
            options.width_mm, options.width_mm * self._source_area.height() / self._source_area.width()
        )
        self.font_size_points = _BODY_FONT_POINTS * self._canvas.min_inset_scale * width / self._source_area.width()

    def paint_figure(self, painter: QPainter, target_area: QRectF) -> None:
        """Paint the figure on white, scaled to `target_area`."""
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        painter.fillRect(target_area, Qt.GlobalColor.white)
        self._scene.render(painter, target_area, self._source_area)

    def _paint_on_device(self, device: QPaintDevice, size: QSizeF) -> None:
        with QPainter(device) as painter:
            self.paint_figure(painter, QRectF(0, 0, size.width(), size.height()))

    def render_image(self, dpi: float | None = None) -> QImage:
        """Return the figure as a raster image at `dpi`, which defaults to that of the export options."""
        dpi = dpi or self._options.dpi
        size = (self.size_mm * dpi / MM_PER_INCH).toSize()
        if size.width() * size.height() > _MAX_PNG_PIXELS or max(size.width(), size.height()) > _MAX_PNG_SIDE:
            raise InputError(
                f"At {dpi:g} dpi the PNG would be {size.width():,} × {size.height():,} pixels, which is too large. "
                "Lower the dpi."
            )
        image = QImage(size.expandedTo(QSizeF(1, 1).toSize()), QImage.Format.Format_RGB32)
        self._paint_on_device(image, QSizeF(image.size()))
        image.setDotsPerMeterX(round(dpi / 0.0254))
        image.setDotsPerMeterY(round(dpi / 0.0254))
        return image

    def _write_pdf(self, buffer: QBuffer, size: QSizeF) -> None:
        writer = QPdfWriter(buffer)
        page_size = QPageSize(self.size_mm, QPageSize.Unit.Millimeter, "", QPageSize.SizeMatchPolicy.ExactMatch)
        configure_pdf_writer(writer, self._figure.caption, page_size)
        self._paint_on_device(writer, size)

    def _write_svg(self, buffer: QBuffer, size: QSizeF) -> None:
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setTitle(self._figure.caption)
        generator.setDescription(self._figure.methods_text)
        generator.setResolution(VECTOR_DPI)
        generator.setSize(size.toSize())
        generator.setViewBox(QRectF(0, 0, size.width(), size.height()))
        self._paint_on_device(generator, size)

    def to_bytes(self, suffix: str) -> bytes:
        """Return the content of a file with `suffix`, which is ".png", ".pdf" or ".svg"."""
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        vector_size = self.size_mm * VECTOR_DPI / MM_PER_INCH
        if suffix == ".png":
            self.render_image().save(buffer, "PNG")  # type: ignore[call-overload]
        elif suffix == ".pdf":
            self._write_pdf(buffer, vector_size)
        else:
            self._write_svg(buffer, vector_size)
            # SVG embeds no fonts: without a fallback, a viewer that lacks the bundled ones would use a serif font.
            font_attribute = f'font-family="{",".join(FONT_FAMILIES)}'.encode()
            return bytes(buffer.data().data()).replace(font_attribute, font_attribute + b",Arial,sans-serif")
        return bytes(buffer.data().data())


def save_figure(figure: Figure, path: Path, options: ExportOptions) -> None:
    """Write the image, data table or source text of `figure`, according to the suffix of `path`."""
    suffix = validate_suffix(path, (*IMAGE_SUFFIXES, *figure.source_builders, *TABLE_SUFFIXES))
    if suffix in IMAGE_SUFFIXES:
        content = FigureRenderer(figure, options).to_bytes(suffix)
        with atomic_write(path) as temporary_path:
            temporary_path.write_bytes(content)
    elif suffix in TABLE_SUFFIXES:
        save_table(figure.build_table(), path)
    else:
        comment_lines = wrap(f"{figure.caption} {figure.methods_text}", 110) if suffix == ".tex" else []
        write_text(path, "".join(f"% {line}\n" for line in comment_lines) + figure.source_builders[suffix]())
