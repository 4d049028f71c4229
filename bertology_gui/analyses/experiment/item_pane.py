"""The table of the items behind a result, each of which can be opened in the other tabs."""

import math
from functools import partial

from bertology_gui.analyses.experiment.item_lists import ItemList, ItemListRow
from bertology_gui.analyses.interventions.region_contrast import RegionContrast, find_region_contrast
from bertology_gui.errors import InputError
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.text.alternatives import format_alternatives
from bertology_gui.text.segmentation import add_rtl_marks
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.entry_table import EntryTable
from bertology_gui.widgets.primitives import create_link


def format_item_name(stimuli: Stimuli, suite_name: str, item_name: str) -> str:
    """Return `item_name`, preceded by `suite_name` if `stimuli` has several suites."""
    return f"{suite_name}, {item_name}" if len(stimuli.suites) > 1 else item_name


def _format_cells(stimuli: Stimuli, item_list: ItemList, item_row: ItemListRow) -> list[str]:
    """Return the entry's name, score and sentences."""
    suite = item_row.scores.suite
    item_name = format_item_name(stimuli, suite.name, suite.items[item_row.item_index].name)
    score_text = "not scored" if math.isnan(item_row.sort_score) else item_list.format_score(item_row)
    texts = item_row.get_texts(stimuli)
    sentences_text = add_rtl_marks(format_alternatives(texts)) if texts else ""
    return [item_name, score_text, f"{sentences_text}  {item_row.exclusion_reason}"]


class ItemPane(EntryTable):
    """Lists items with their scores. Selecting one puts its sentences in the sentence bar."""

    def __init__(self, context: AppContext) -> None:
        sentence_link = create_link("Open in the Sentence tab", lambda: self._open_in_view("Sentence"))
        interventions_link = create_link("Find what causes it", lambda: self._open_in_view("Experiments", "Causes"))
        super().__init__("Items", sentence_link, interventions_link)
        self._context = context
        self._links = (sentence_link, interventions_link)
        self._stimuli: Stimuli | None = None
        self._region_index: int | None = None
        self.entry_selected.connect(self._show_in_sentence_bar)
        self.activated.connect(sentence_link.click)

    def show_items(self, stimuli: Stimuli, item_list: ItemList | None) -> None:
        """List the entries of `item_list`, or for None say how to select a list."""
        self._stimuli = stimuli
        self._region_index = item_list.region_index if item_list else None
        if item_list:
            headings = ["Item", item_list.heading, "Sentences"]
            self.show_entries(
                item_list.title, headings, item_list.item_rows, partial(_format_cells, stimuli, item_list)
            )
        else:
            self.show_entries("Click a bar to list its items")
        self._set_links_enabled(False)

    def _set_links_enabled(self, is_enabled: bool) -> None:
        for link in self._links:
            link.setEnabled(is_enabled)

    def _show_in_sentence_bar(self, item_row: ItemListRow) -> None:
        texts = item_row.get_texts(self._stimuli) if self._stimuli else []
        self._set_links_enabled(bool(texts))
        if texts:
            self._context.show_contrast(texts)

    def _find_region_contrast(self, item_row: ItemListRow, region_index: int) -> RegionContrast | None:
        assert self._stimuli
        try:
            return find_region_contrast(item_row.versions, region_index, self._stimuli.sheet.spaces_all_regions)
        except InputError:
            return None

    def _open_in_view(self, tab: str, mode: str = "") -> None:
        """Show the selected item in the view with these stable ids. A list about one region selects a word of it."""
        if not (item_row := self.selected_entry):
            return
        if self._region_index is None:
            self._show_in_sentence_bar(item_row)
        elif contrast := self._find_region_contrast(item_row, self._region_index):
            self._context.show_entry(
                {
                    "text": contrast.text,
                    "word": contrast.word_index + 1,
                    "candidates": contrast.candidates,
                    "other": contrast.patch_source,
                }
            )
        else:
            self._context.show_status("This item has no word in the chosen region. Choose another item or region.")
            return
        self._context.show_view(tab, mode)
