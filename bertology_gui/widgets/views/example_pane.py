"""The list of the examples behind a bar, each of which can be opened in other tabs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from PySide6.QtWidgets import QWidget

from bertology_gui.errors import InputError
from bertology_gui.text.segmentation import add_rtl_marks
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.entry_table import EntryTable
from bertology_gui.widgets.primitives import create_link
from bertology_gui.widgets.views.view_frame import SENTENCE_MODE

_DEFAULT_TITLE = "Examples"


class ExampleRow(NamedTuple):
    """One row of the list: its `cells`, and in `sentence_texts` the sentence or pair that selecting it shows."""

    cells: Sequence[str]
    sentence_texts: Sequence[str]


class ExamplePane(EntryTable):
    """A table of examples that puts the selected one in the sentence bar. `extra_links` follow its own links."""

    def __init__(self, context: AppContext, *extra_links: QWidget) -> None:
        sentence_link = create_link("Open in the Sentence tab", lambda: self._open_in_tab("Sentence"))
        self._tab_links = (sentence_link, create_link("Explain it", lambda: self._open_in_tab("Saliency")))
        super().__init__(_DEFAULT_TITLE, *self._tab_links, *extra_links)
        self._context = context
        self._content_key: tuple[object, str] | None = None
        self.entry_selected.connect(self._show_in_sentence_bar)
        self.activated.connect(sentence_link.click)
        self.show_rows(None, "")

    def show_rows(
        self,
        source: object,
        title: str,
        headings: Sequence[str] = (),
        list_entries: Callable[[], Sequence[Any]] = list,
        build_row: Callable[[Any], ExampleRow] = lambda entry: entry,
    ) -> None:
        """Show a row for each of `list_entries()`.

        While `source` and `title` stay the same nothing is rebuilt, which preserves the selection and scroll position.
        """
        if self._content_key == (source, title):
            return
        self._content_key = (source, title)
        self._build_row = build_row

        def format_cells(entry: Any) -> list[str]:
            return [add_rtl_marks(cell) for cell in build_row(entry).cells]

        self.show_entries(title or _DEFAULT_TITLE, headings, list_entries(), format_cells)
        self._set_links_enabled(False)

    def _set_links_enabled(self, is_enabled: bool) -> None:
        for link in self._tab_links:
            link.setEnabled(is_enabled)

    def _show_in_sentence_bar(self, entry: Any) -> None:
        with suppress(InputError):
            self._context.show_sentence(Sentence.typed(*self._build_row(entry).sentence_texts))
        self._set_links_enabled(True)

    def _open_in_tab(self, tab_name: str) -> None:
        if (entry := self.selected_entry) is not None:
            self._show_in_sentence_bar(entry)
            self._context.show_view(tab_name, SENTENCE_MODE)
