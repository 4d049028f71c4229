"""Export of a project as a PDF handout: its notes, pinned figures with captions, methods and BibTeX references."""

from pathlib import Path
from string import ascii_lowercase

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPageSize, QPainter, QPdfWriter, QTextLayout, QTextOption

from bertology_gui.errors import InputError
from bertology_gui.formats.citations import build_bibtex
from bertology_gui.formats.files import atomic_write
from bertology_gui.plotting.export.panels import compose_panels, format_combined_methods
from bertology_gui.plotting.export.rendering import (
    MM_PER_INCH,
    PAGE_WIDTH_MM,
    VECTOR_DPI,
    ExportOptions,
    FigureRenderer,
    configure_pdf_writer,
)
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.theme import LIGHT_THEME, get_font
from bertology_gui.storage.projects.project_file import BlobStore, Project, SavedFigure
from bertology_gui.text.segmentation import is_right_to_left

_PIXELS_PER_MM = VECTOR_DPI / MM_PER_INCH
# Font sizes in px.
_TITLE_FONT_SIZE = 22
_HEADING_FONT_SIZE = 15
_BODY_FONT_SIZE = 13
_SMALL_FONT_SIZE = 11
# In multiples of the font size.
_LINE_SPACING = 1.45
# This area fits, with margins, within both A4's width and US Letter's height.
_TEXT_AREA = QRectF(25 * _PIXELS_PER_MM, 22 * _PIXELS_PER_MM, PAGE_WIDTH_MM * _PIXELS_PER_MM, 245 * _PIXELS_PER_MM)


class _PageWriter:
    """Writes text and figures down the pages of a PDF. Sizes are in px at `VECTOR_DPI`."""

    def __init__(self, writer: QPdfWriter, painter: QPainter) -> None:
        self._writer = writer
        self._painter = painter
        self._cursor_y = _TEXT_AREA.top()

    def ensure_space(self, height: float) -> None:
        """Start a new page if less than `height` remains, unless the current page is empty."""
        if self._cursor_y + height > _TEXT_AREA.bottom() and self._cursor_y > _TEXT_AREA.top():
            self._writer.newPage()
            self._cursor_y = _TEXT_AREA.top()

    def write_text(
        self,
        text: str,
        font_size: int = _BODY_FONT_SIZE,
        is_bold: bool = False,
        space_after: float = 8,
        colour: str = LIGHT_THEME.foreground,
    ) -> None:
        """Write `text` with word wrapping; each newline starts a paragraph."""
        # Ligatures are disabled, so that text copied from the PDF has separate letters.
        text_font = QFont(get_font(font_size, is_bold))
        text_font.setFeature(QFont.Tag("liga"), 0)
        for paragraph in text.strip("\n").split("\n"):
            layout = QTextLayout(paragraph, text_font)
            option = QTextOption()
            option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
            if is_right_to_left(paragraph):
                option.setTextDirection(Qt.LayoutDirection.RightToLeft)
            layout.setTextOption(option)
            layout.beginLayout()
            while (line := layout.createLine()).isValid():
                line.setLineWidth(_TEXT_AREA.width())
            layout.endLayout()
            for line in map(layout.lineAt, range(layout.lineCount())):
                self.ensure_space(_LINE_SPACING * font_size)
                self._painter.setPen(QColor(colour))
                line.draw(self._painter, QPointF(_TEXT_AREA.left(), self._cursor_y))
                self._cursor_y += _LINE_SPACING * font_size
        self._cursor_y += space_after

    def write_heading(self, text: str) -> None:
        """Write a heading, on a new page unless a few lines fit under it."""
        self.ensure_space(6 * _BODY_FONT_SIZE)
        if self._cursor_y > _TEXT_AREA.top():
            self._cursor_y += 8
        self.write_text(text, _HEADING_FONT_SIZE, is_bold=True, space_after=4)

    def write_figure(self, figure: Figure, figure_number: int) -> None:
        """Write `figure` and its caption, scaled down if it is taller than a page."""
        renderer = FigureRenderer(figure, ExportOptions())
        size = renderer.size_mm * _PIXELS_PER_MM
        caption_height = 5 * _BODY_FONT_SIZE
        size *= min(1, (_TEXT_AREA.height() - caption_height) / size.height())
        self.ensure_space(size.height() + caption_height)
        renderer.paint_figure(
            self._painter, QRectF(QPointF(_TEXT_AREA.center().x() - size.width() / 2, self._cursor_y), size)
        )
        self._cursor_y += size.height() + 6
        self.write_text(f"Figure {figure_number}. {figure.caption}", _SMALL_FONT_SIZE, space_after=18)


def format_project_bibtex(project: Project) -> str:
    """Return the BibTeX entries of the works that the captions and methods of the pinned figures cite."""
    texts = [f"{record.caption} {record.methods}" for record in project.figures if record.is_pinned]
    return build_bibtex(" ".join(texts))


def _group_pinned_figures(project: Project) -> list[list[SavedFigure]]:
    """Return the panels of each numbered figure: first all ticked figures together, then each other pinned one."""
    pinned_records = [record for record in project.figures if record.is_pinned]
    panels = [record for record in pinned_records if record.is_panel]
    groups = [panels] if panels else []
    return groups + [[record] for record in pinned_records if not record.is_panel]


def _collect_lesson_notes(project: Project) -> dict[str, dict[str, str]]:
    """Return the non-blank notes by lesson and step, without the lessons that have none."""
    notes_by_lesson = {}
    for lesson, all_notes_by_step in project.lesson_notes.items():
        if notes_by_step := {step: note for step, note in all_notes_by_step.items() if note.strip()}:
            notes_by_lesson[lesson] = notes_by_step
    return notes_by_lesson


def _label_panels(groups: list[list[SavedFigure]]) -> dict[str, SavedFigure]:
    """Return the records of `groups` by their labels, such as "Figure 1a" and "Figure 2"."""
    records_by_label = {}
    for figure_number, group in enumerate(groups, 1):
        letters = ascii_lowercase if len(group) > 1 else [""]
        for letter, record in zip(letters, group, strict=False):
            records_by_label[f"Figure {figure_number}{letter}"] = record
    return records_by_label


def save_handout(project: Project, blob_store: BlobStore, title: str, path: Path) -> None:
    """Write the handout of `project` to `path`, as an A4 PDF."""
    groups = _group_pinned_figures(project)
    notes_by_lesson = _collect_lesson_notes(project)
    if not (groups or project.notes.strip() or notes_by_lesson):
        raise InputError("There is nothing to hand out yet. Pin a figure, or write a note.")
    with atomic_write(path) as temporary_path:
        pdf_writer = QPdfWriter(str(temporary_path))
        configure_pdf_writer(pdf_writer, title, QPageSize(QPageSize.PageSizeId.A4))
        with QPainter(pdf_writer) as painter:
            page_writer = _PageWriter(pdf_writer, painter)
            page_writer.write_text(title, _TITLE_FONT_SIZE, is_bold=True, space_after=12)
            if project.notes.strip():
                page_writer.write_text(project.notes, space_after=14)
            for figure_number, group in enumerate(groups, 1):
                page_writer.write_figure(compose_panels(group, blob_store, project.board_column_count), figure_number)
            for lesson, notes_by_step in notes_by_lesson.items():
                page_writer.write_heading(f"Notes on “{lesson}”")
                for step, note in notes_by_step.items():
                    page_writer.write_text(step, is_bold=True, space_after=0)
                    page_writer.write_text(note)
            if groups:
                page_writer.write_heading("Methods")
                page_writer.write_text(format_combined_methods(_label_panels(groups)))
            if bibtex := format_project_bibtex(project):
                page_writer.write_heading("References, as BibTeX")
                for bibtex_entry in bibtex.split("\n\n"):
                    page_writer.ensure_space(_LINE_SPACING * _SMALL_FONT_SIZE * (bibtex_entry.count("\n") + 3))
                    page_writer.write_text(bibtex_entry, _SMALL_FONT_SIZE, colour=LIGHT_THEME.secondary_text)
