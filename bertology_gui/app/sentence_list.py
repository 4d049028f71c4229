"""A list of sentences with highlighted words, whose speed does not depend on its length."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QTextLayout, QTextOption
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QTableView

from bertology_gui.framework.corpus_analysis import ExampleSentence
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.segmentation import normalize_text
from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.primitives import ModelIndex, format_tooltip

_PADDING_PX = 6
# Characters shown before the first marked word of a long sentence.
_LEADING_CHARACTER_COUNT = 30


def _count_utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _build_two_line_layout(
    text: str, formats: list[QTextLayout.FormatRange], font: QFont, width: int, is_right_to_left: bool
) -> QTextLayout:
    """Lay out `text` on two lines of `width` px, eliding the end of the second."""
    metrics = QFontMetrics(font)
    text_option = QTextOption()
    text_option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    text_option.setTextDirection(Qt.LayoutDirection.RightToLeft if is_right_to_left else Qt.LayoutDirection.LeftToRight)

    def build_layout(text: str) -> QTextLayout:
        layout = QTextLayout(text, font)
        layout.setTextOption(text_option)
        layout.setFormats(formats)
        layout.beginLayout()
        for line_index in range(2):
            if (line := layout.createLine()).isValid():
                line.setLineWidth(width)
                line.setPosition(QPointF(0, line_index * metrics.height()))
        layout.endLayout()
        return layout

    full_layout = build_layout(text)
    first_line_length = full_layout.lineAt(0).textLength()
    return build_layout(
        text[:first_line_length] + metrics.elidedText(text[first_line_length:], Qt.TextElideMode.ElideRight, width - 2)
    )


class _SentenceListModel(QAbstractTableModel):
    """Presents one sentence in each row."""

    examples: Sequence[ExampleSentence] = ()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.examples)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return 1

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        text = self.examples[index.row()].sentence.sentence.text
        if role == Qt.ItemDataRole.ToolTipRole:
            return format_tooltip(truncate_text(text, 600))
        return text if role == Qt.ItemDataRole.DisplayRole else None


class _SentenceDelegate(QStyledItemDelegate):
    """Paints a sentence on two lines, below its note and its id."""

    def __init__(self, sentence_list: SentenceList) -> None:
        super().__init__(sentence_list)
        self._sentence_list = sentence_list

    def _find_highlight_spans(self, example: ExampleSentence) -> list[tuple[int, int]]:
        """Return the character spans of the example's words, or else of the first match of the search text."""
        sentence = example.sentence.sentence
        search_text = self._sentence_list.search_text
        if search_text and not example.word_indexes and (start := sentence.text.lower().find(search_text)) >= 0:
            return [(start, start + len(search_text))]
        return [
            (sentence.words[word_index].start, sentence.words[word_index].end) for word_index in example.word_indexes
        ]

    def _build_text_layout(self, example: ExampleSentence, option: Any, width: int) -> QTextLayout:
        sentence = example.sentence.sentence
        highlight_spans = self._find_highlight_spans(example)
        span_start, span_end = min(highlight_spans, default=(0, 0))
        skipped_count = 0
        if option.fontMetrics.horizontalAdvance(sentence.text[:span_end]) > 1.4 * width:
            skipped_count = min(
                (word.start for word in sentence.words if word.start >= span_start - _LEADING_CHARACTER_COUNT),
                default=0,
            )
        ellipsis = "…" if skipped_count else ""
        text = ellipsis + sentence.text[skipped_count : skipped_count + 400]
        formats = []
        for span in highlight_spans:
            start, end = (_count_utf16_units(text[: max(0, offset - skipped_count + len(ellipsis))]) for offset in span)
            format_range = QTextLayout.FormatRange()
            format_range.start = start
            format_range.length = end - start
            format_range.format.setBackground(QColor(self._sentence_list.appearance.theme.selection))
            format_range.format.setFontUnderline(True)
            formats.append(format_range)
        return _build_two_line_layout(text, formats, option.font, width, sentence.is_right_to_left)

    def paint(self, painter: QPainter, option: Any, index: ModelIndex) -> None:
        theme = self._sentence_list.appearance.theme
        example = self._sentence_list.examples[index.row()]
        area = option.rect.adjusted(_PADDING_PX, 3, -_PADDING_PX, -3)
        painter.save()
        painter.setClipRect(option.rect)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(theme.blend_with_background(theme.accent, 0.18)))
        painter.setPen(QColor(theme.highlight))
        painter.drawLine(option.rect.bottomLeft(), option.rect.bottomRight())
        painter.setPen(QColor(theme.foreground))
        self._build_text_layout(example, option, area.width()).draw(
            painter, QPointF(area.left(), area.top() + 0.8 * option.fontMetrics.height())
        )
        small_font = QFont(option.font)
        small_font.setPixelSize(round(0.8 * option.font.pixelSize()))
        painter.setFont(small_font)
        painter.setPen(QColor(theme.secondary_text))
        metadata_text = " · ".join(filter(None, (example.note, example.sentence.name)))
        painter.drawText(
            area,
            Qt.AlignmentFlag.AlignTop,
            painter.fontMetrics().elidedText(metadata_text, Qt.TextElideMode.ElideMiddle, area.width()),
        )
        painter.restore()


class SentenceList(QTableView):
    """Lists sentences. It is a table view because a list view visits every row to lay them out."""

    example_selected = Signal(object)

    def __init__(self, appearance: Appearance) -> None:
        super().__init__(showGrid=False)
        self.appearance = appearance
        self.search_text = ""
        self._model = _SentenceListModel(self)
        self.setModel(self._model)
        self.setItemDelegate(_SentenceDelegate(self))
        self.setAccessibleName("Sentences")
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.horizontalHeader().setStretchLastSection(True)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.hide()
        self.selectionModel().selectionChanged.connect(self._emit_selection)
        self.clicked.connect(self._emit_selection)
        self.activated.connect(self._emit_selection)

    @property
    def examples(self) -> Sequence[ExampleSentence]:
        return self._model.examples

    def show_examples(self, examples: Sequence[ExampleSentence], query: str) -> None:
        """List the examples whose text or id contains `query`, ignoring case."""
        search_text = normalize_text(query).lower()
        self.search_text = search_text
        if search_text:
            examples = [
                example
                for example in examples
                if search_text in f"{example.sentence.sentence.text}\n{example.sentence.name}".lower()
            ]
        self._model.beginResetModel()
        self._model.examples = examples
        self._model.endResetModel()
        self.scrollToTop()

    def _emit_selection(self) -> None:
        for index in self.selectedIndexes():
            self.example_selected.emit(self.examples[index.row()])

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.Polish):
            self.verticalHeader().setDefaultSectionSize(round(2.8 * self.fontMetrics().height()) + 8)
        return super().event(event)
