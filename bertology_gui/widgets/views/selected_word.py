"""Exchanging the selected word with the views of word vectors: a field that follows it, and selecting a corpus word."""

from collections.abc import Callable

from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.resources import read_toml
from bertology_gui.text.segmentation import split_list
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.controls.text_fields import create_sentence_field
from bertology_gui.widgets.state.selection import Selection


class SelectedWordField:
    """A text `field`, in a labelled `row`, that holds `example_word` until the user types or selects another word."""

    def __init__(self, selection: Selection, example_word: str, placeholder: str, on_enter: Callable[[], None]) -> None:
        self.field, self.row = create_sentence_field("Word", placeholder)
        self.field.setText(example_word)
        self.field.text_committed.connect(on_enter)
        self._selection = selection
        # The application's initial sentence has a selected word, which the user did not choose.
        initial_example = read_toml("examples.toml")["example"][0]
        self._previous_form = Sentence.typed(initial_example["text"]).forms[initial_example["word"] - 1]

    def sync_with_selection(self, is_acceptable: Callable[[str], bool] = lambda _: True) -> None:
        """Copy a newly selected word into the field, unless the field lists it already or `is_acceptable` is false."""
        sentence = self._selection.sentence
        if not sentence:
            return
        word_index = self._selection.word
        form = "" if word_index is None or sentence.words[word_index].is_slot else sentence.words[word_index].form
        is_new_form = form not in ("", self._previous_form) and form.lower() not in split_list(
            self.field.text().lower()
        )
        if is_new_form and is_acceptable(form):
            self.field.setText(form)
        self._previous_form = form


def select_corpus_word(context: AppContext, annotation: AnnotatedSentence, word_index: int) -> None:
    """Make `annotation` the sentence of every tab, and select its word at the 0-based `word_index`."""
    context.selection.set_gold_sentence(annotation)
    context.show_sentence(annotation.sentence)
    context.selection.set_indices(word=word_index)
