"""Storing figures as records, and composing records as the panels of one figure."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem

from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.plotting.canvas import CANVAS_MARGIN, Canvas, truncate_text
from bertology_gui.plotting.export.recording import record_figure, replay_figure
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.theme import BODY_FONT_SIZE, GREYSCALE_THEME, LIGHT_THEME, SMALL_FONT_SIZE, WORD_FONT_SIZE
from bertology_gui.storage.projects.project_file import BlobStore, SavedFigure
from bertology_gui.storage.view_state import ViewState
from bertology_gui.text.formatting import disambiguate_names

MAX_PANELS = len(ascii_lowercase)
_MAX_STORED_ROWS = 200_000
# Sizes in px.
_PANEL_GAP = 14
_PANEL_HEADING_HEIGHT = 22
_MIN_EXPORT_PANEL_WIDTH = 220
_MAX_SCREEN_WIDTH = 740


class _InsetItem(QGraphicsItem):
    """A graphics item that shows another canvas, scaled to `area`."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        # The canvas owns the items of its scene.
        self._canvas = canvas
        self.source_scene = canvas.build_scene()
        self.area = QRectF()

    def boundingRect(self) -> QRectF:
        return self.area

    def paint(self, painter: QPainter, *_: Any) -> None:
        self.source_scene.render(painter, self.area, self.source_scene.sceneRect())


def store_figure(
    figure: Figure, view_state: ViewState, command: str, blob_store: BlobStore, is_pinned: bool
) -> SavedFigure:
    """Store the drawings of `figure` and, up to `_MAX_STORED_ROWS` rows, its table, and return their record."""
    table = figure.build_table()
    rows = []
    for row in table.rows:
        # numpy scalars become Python numbers, for JSON.
        rows.append([cell.item() if hasattr(cell, "item") else cell for cell in row])  # type: ignore[union-attr]
        if len(rows) > _MAX_STORED_ROWS:
            break
    table_id = (
        blob_store.add_document({"columns": table.columns, "rows": rows}) if len(rows) <= _MAX_STORED_ROWS else ""
    )
    drawings_id = blob_store.add_document(record_figure(figure, includes_panel_widths=is_pinned))
    return SavedFigure(
        figure.title,
        figure.caption,
        figure.methods_text,
        command,
        view_state,
        drawings_id,
        table_id,
        is_pinned,
        is_pinned,
    )


def _draw_panel(
    canvas: Canvas, panel: SavedFigure, blob_store: BlobStore, left: float, top: float, width: float
) -> float:
    """Draw `panel` centred in `width`, scaled down if necessary and never up, and return the y of its bottom edge."""
    is_greyscale = canvas.theme.foreground == GREYSCALE_THEME.foreground
    try:
        inset = _InsetItem(
            replay_figure(blob_store.load_document(panel.drawings_blob), width, is_greyscale, canvas.shows_selection)
        )
    except Exception as error:  # Drawings come from untrusted project files, so replaying can raise any exception.
        return canvas.draw_wrapped_text(
            left, top + 10, f"This figure cannot be drawn ({error}).", BODY_FONT_SIZE, width
        )
    size = inset.source_scene.sceneRect().size()
    scale = min(1, width / size.width())
    size = size * scale
    canvas.min_inset_scale = min(scale, canvas.min_inset_scale)
    inset.area = QRectF(left + (width - size.width()) / 2, top, size.width(), size.height())
    canvas.add_item(inset, inset.area)
    return inset.area.bottom()


def _load_table(panel: SavedFigure, blob_store: BlobStore) -> Table:
    if not panel.table_blob:
        raise InputError(f"The table of “{panel.title}” was too large to keep. Go to its view, and export it there.")
    table_data = blob_store.load_document(panel.table_blob)
    return Table(tuple(table_data["columns"]), table_data["rows"])


def _concatenate_tables(panels_by_letter: Mapping[str, SavedFigure], blob_store: BlobStore) -> Table:
    """Return the rows of all panels' tables. Each panel's first row also holds its caption and command."""
    tables_by_letter = {letter: _load_table(panel, blob_store) for letter, panel in panels_by_letter.items()}
    columns = list(dict.fromkeys(column for table in tables_by_letter.values() for column in table.columns))

    def generate_rows() -> Iterator[tuple[Any, ...]]:
        for letter, panel in panels_by_letter.items():
            table = tables_by_letter[letter]
            for row_index, row in enumerate(table.rows):
                metadata = (panel.caption, panel.command) if row_index == 0 else ("", "")
                cells_by_column = dict(zip(table.columns, row, strict=True))
                yield letter, panel.title, *metadata, *map(cells_by_column.get, columns)

    return Table(tuple(disambiguate_names(["panel", "title", "caption", "command", *columns])), generate_rows)


def _describe_model(panel: SavedFigure) -> str:
    """Return the name of the model that produced `panel`, with any ablated heads."""
    model_name = Path(panel.view_state.get("model", "")).name
    if ablated_heads := panel.view_state.get("off"):
        return f"{model_name} without {ablated_heads}"
    return model_name


def _add_label(labels_by_sentence: dict[str, list[str]], sentences: Sequence[str], label: str) -> None:
    """Append `label`, once, to the labels of each non-empty one of `sentences`."""
    for sentence in dict.fromkeys(sentences):
        if sentence:
            labels_by_sentence.setdefault(sentence, []).append(label)


def format_combined_methods(panels_by_label: Mapping[str, SavedFigure]) -> str:
    """Return the panels' methods texts, with each distinct sentence once and the provenance statements last.

    Consecutive sentences that apply to the same panels are preceded by the labels of those panels.
    """
    labels_by_method_sentence: dict[str, list[str]] = {}
    labels_by_provenance: dict[str, list[str]] = {}
    for label, panel in panels_by_label.items():
        description, *provenance = re.split(r" (?=Computed with )", panel.methods, maxsplit=1)
        _add_label(labels_by_method_sentence, re.split(r"(?<=[^A-Z]\.) (?=[A-Z])", description), label)
        _add_label(labels_by_provenance, provenance, label)
    text_label_pairs = [*labels_by_method_sentence.items(), *labels_by_provenance.items()]
    passages: list[str] = []
    for labels, group in groupby(text_label_pairs, key=lambda text_label_pair: text_label_pair[1]):
        passage = " ".join(sentence for sentence, _ in group)
        # Only an opening passage that applies to all panels is unambiguous without labels.
        if passages or len(labels) < len(panels_by_label):
            passage = f"({', '.join(labels)}) {passage}"
        passages.append(passage)
    return " ".join(passages)


def _draw_panels(canvas: Canvas, panels: Sequence[SavedFigure], blob_store: BlobStore, column_count: int) -> None:
    """Draw `panels` in rows. Each of several panels is headed by its letter and, if the models differ, its model."""
    is_single = len(panels) == 1
    shows_models = len({_describe_model(panel) for panel in panels}) > 1
    if canvas.is_exporting:
        total_width = canvas.width + 2 * CANVAS_MARGIN if is_single else canvas.width
        column_count = min(column_count, int(total_width // _MIN_EXPORT_PANEL_WIDTH))
        heading_colour = canvas.theme.foreground
    else:
        # The screen shows a preview of the exported page, whatever the window's theme.
        total_width = min(canvas.width, _MAX_SCREEN_WIDTH)
        heading_colour = LIGHT_THEME.foreground
    column_count = max(1, column_count)
    row_top = 0.0
    for start_index in range(0, len(panels), column_count):
        row = panels[start_index : start_index + column_count]
        panel_width = (total_width - _PANEL_GAP * (len(row) - 1)) / len(row)
        bottom_edges = []
        for column_index, panel in enumerate(row):
            panel_left = column_index * (panel_width + _PANEL_GAP)
            panel_top = row_top
            if not is_single:
                letter = ascii_lowercase[start_index + column_index]
                letter_area = canvas.draw_text(
                    panel_left + 4, row_top + 12, f"({letter})", WORD_FONT_SIZE, heading_colour, is_bold=True
                )
                if shows_models:
                    model_label = truncate_text(_describe_model(panel), int(panel_width / 6.2))
                    canvas.draw_text(
                        letter_area.right() + 6, row_top + 12, model_label, SMALL_FONT_SIZE, heading_colour
                    )
                panel_top += _PANEL_HEADING_HEIGHT
            bottom_edges.append(_draw_panel(canvas, panel, blob_store, panel_left, panel_top, panel_width))
        row_top = max(bottom_edges) + _PANEL_GAP
    if is_single and canvas.is_exporting:
        # The inset already has margins.
        canvas.bounds.adjust(CANVAS_MARGIN, CANVAS_MARGIN, -CANVAS_MARGIN, -CANVAS_MARGIN)


def compose_panels(panels: Sequence[SavedFigure], blob_store: BlobStore, column_count: int = 1) -> Figure:
    """Return one figure with `panels` in rows of `column_count`, lettered if there are several.

    An incomplete last row shares the full width, and an export that is too narrow gets fewer columns.
    """
    if len(panels) > MAX_PANELS:
        raise InputError(f"A figure can have at most {MAX_PANELS} panels; got {len(panels)}. Untick some.")
    is_single = len(panels) == 1
    panels_by_letter = dict(zip(ascii_lowercase, panels, strict=False))

    def draw_page(canvas: Canvas) -> None:
        if not canvas.is_exporting:
            # The page background must be drawn first, so a trial drawing measures it.
            trial_canvas = Canvas(canvas.theme, canvas.width, canvas.height)
            _draw_panels(trial_canvas, panels, blob_store, column_count)
            canvas.draw_rect(trial_canvas.bounds, LIGHT_THEME.background, corner_radius=4)
        _draw_panels(canvas, panels, blob_store, column_count)

    def build_table() -> Table:
        return _load_table(panels[0], blob_store) if is_single else _concatenate_tables(panels_by_letter, blob_store)

    if is_single:
        title = panels[0].title
        caption = panels[0].caption
    else:
        title = f"{len(panels)} panels"
        caption = " ".join(f"({letter}) {panel.caption}" for letter, panel in panels_by_letter.items())
    return Figure(title, draw_page, build_table, caption, format_combined_methods(panels_by_letter))
