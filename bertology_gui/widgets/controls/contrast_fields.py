"""The controls that select the word to predict, and the target and foil to compare at its position."""

from collections.abc import Iterable

from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.control_panel import ControlPanel
from bertology_gui.widgets.controls.text_fields import LineField
from bertology_gui.widgets.state.selection import Selection

WORD_CAPTION = "In the place of"
TARGET_CAPTION = "Why does the model choose"
FOIL_CAPTION = "Rather than"
_MAX_WORD_LABEL_LENGTH = 24


def format_word_options(sentence: Sentence, word_indexes: Iterable[int]) -> dict[int, str]:
    """Return the labels for a `ChoiceBox` by 0-based word index. Each is a 1-based position and the word."""
    forms = sentence.forms
    return {index: f"{index + 1}  {truncate_text(forms[index], _MAX_WORD_LABEL_LENGTH)}" for index in word_indexes}


class ContrastFields:
    """Adds a word list and two text fields to `controls`. They mirror the selection's word and first two candidates."""

    def __init__(self, controls: ControlPanel, selection: Selection, foil_hint: str) -> None:
        self._selection = selection
        self.word_choice = ChoiceBox({})
        self.target_field = LineField("The word itself")
        self.foil_field = LineField(foil_hint)
        self.word_choice.activated.connect(lambda: selection.set_indices(word=self.word_choice.value))
        for field in (self.target_field, self.foil_field):
            field.text_committed.connect(self._store_candidates)
        controls.add_control(WORD_CAPTION, self.word_choice, owns_value=False)
        controls.add_control(TARGET_CAPTION, self.target_field, owns_value=False)
        controls.add_control(FOIL_CAPTION, self.foil_field, owns_value=False)

    @property
    def words(self) -> tuple[str, str]:
        """The target and the foil: the first two of the selection's candidates, or empty strings."""
        padded_candidates = (*self._selection.candidates, "", "")
        return padded_candidates[0], padded_candidates[1]

    def sync_with_selection(self, is_visible: bool) -> None:
        """Fill the controls from the selection. Call it even without a result, since they let the user fix an error."""
        sentence = self._selection.sentence
        self.word_choice.setEnabled(sentence is not None)
        if not is_visible or sentence is None:
            return
        focus_index = self._selection.focus_index
        self.word_choice.set_options(format_word_options(sentence, range(len(sentence.words))), focus_index)
        is_blank = sentence.words[focus_index].is_slot
        self.target_field.setPlaceholderText("Its first choice" if is_blank else sentence.forms[focus_index])
        target, foil = self.words
        self.target_field.set_text_silently(target)
        self.foil_field.set_text_silently(foil)

    def _store_candidates(self) -> None:
        other_candidates = self._selection.candidates[2:]
        self._selection.set_candidates([self.target_field.text(), self.foil_field.text(), *other_candidates])
