"""The sentence, word, layer and head that all tabs share."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QObject, Signal

from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.text.alternatives import align_sentences
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.state.pair_reading import PairReading, is_pair_model, requires_pair
from bertology_gui.widgets.state.session import LoadedModel


class Selection(QObject):
    """Holds the sentence and the indices that all views share.

    `word` counts from 0 and `head` from 1; layer 0 is the embeddings. None lets each view use its default.
    Without a sentence, `error_message` gives the reason.

    `bar_sentence` is the content of the sentence bar, and `sentence` is the model's input, which `word` indexes.
    They differ when a pair is read separately: then `pair` has both sentences, and `sentence` is `pair[side_index]`.
    """

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.bar_sentence: Sentence | None = None
        self.sentence: Sentence | None = None
        self.pair: list[Sentence] = []
        self.side_index = 0
        self.reading = PairReading.AUTO
        self.model_requires_pair = False
        self._is_pair_model = False
        self.error_message = ""
        self.word: int | None = None
        self.layer: int | None = None
        self.head: int | None = None
        self.patch_source_text = ""  # The sentence whose activations are patched in.
        # The target and foil of a fine-tuned model's explanation: labels (None until chosen), or spans of the passage.
        self.labels: tuple[str, str] | None = None
        self.answers = ("", "")
        self._shared_options_by_class: dict[type, Any] = {}
        self._gold_sentence: AnnotatedSentence | None = None
        self._gold_text = ""
        self._candidates_by_form: dict[str, tuple[str, ...]] = {}

    def get_shared_options[Options](self, options_class: type[Options]) -> Options:
        """Return the options of `options_class` that several views share, or its defaults if none were set."""
        if options_class not in self._shared_options_by_class:
            self._shared_options_by_class[options_class] = options_class()
        return self._shared_options_by_class[options_class]

    def set_shared_options(self, options: object) -> None:
        """Replace the shared options of the same class. This does not emit `changed`."""
        self._shared_options_by_class[type(options)] = options

    def set_sentence(
        self,
        sentence: Sentence,
        word_index: int | None = None,
        candidates: Sequence[str] = (),
        patch_source_text: str | None = None,
        side_index: int | None = None,
    ) -> None:
        """Set `bar_sentence`. The selected word and the candidates are kept if over half of the words remain.

        `word_index` indexes the words of both sentences of a pair. Without it, `side_index` selects one of the two.
        """
        previous_sentence = self.bar_sentence
        old_word_index = self.to_bar_index(self.word)
        old_forms = previous_sentence.forms if previous_sentence else []
        new_forms = sentence.forms
        if 2 * len(set(old_forms) & set(new_forms)) <= len(set(old_forms)):
            self._candidates_by_form.clear()
            self.patch_source_text = ""
            self.answers = ("", "")
        elif (
            word_index is None
            and old_word_index is not None
            and previous_sentence
            and len(sentence.slot_indices) <= len(previous_sentence.slot_indices)
        ):
            candidate_indices = (old_word_index, old_word_index + len(new_forms) - len(old_forms))
            word_index = next(
                (
                    index
                    for index in candidate_indices
                    if 0 <= index < len(new_forms) and new_forms[index] == old_forms[old_word_index]
                ),
                None,
            )
        if side_index is not None:
            self.side_index = side_index
        elif previous_sentence and len(sentence.slot_indices) > len(previous_sentence.slot_indices):
            self.side_index = _get_side_index(sentence, sentence.slot_indices[0])
        self.bar_sentence = sentence
        self.error_message = ""
        self._derive_input(word_index)
        if patch_source_text is not None:
            self.patch_source_text = patch_source_text
        if candidates:
            self._candidates_by_form[self._focused_form] = tuple(candidates)
        self.changed.emit()

    def _derive_input(self, bar_word_index: int | None) -> None:
        """Set `pair`, `side_index`, `sentence` and `word` from `bar_sentence` and an index into it."""
        sentence = self.bar_sentence
        self.word = bar_word_index
        if sentence is None or sentence.second_start is None or self.is_one_input:
            self.pair = []
            self.side_index = 0
            self.sentence = sentence
            return
        self.pair = sentence.split_segments()
        if bar_word_index is not None:
            self.side_index = _get_side_index(sentence, bar_word_index)
            self.word = bar_word_index - sentence.segment_ranges[self.side_index].start
        self.sentence = self.pair[self.side_index]

    def to_bar_index(self, word_index: int | None) -> int | None:
        """Convert an index into `sentence` to one into `bar_sentence`."""
        return word_index + len(self.pair[0].words) if word_index is not None and self.side_index else word_index

    @property
    def is_one_input(self) -> bool:
        if self.reading == PairReading.AUTO:
            return self._is_pair_model
        return self.reading == PairReading.ONE_INPUT or self.model_requires_pair

    def set_reading(self, reading: PairReading) -> None:
        self.reading = reading
        self._derive_input(self.to_bar_index(self.word))
        self.changed.emit()

    def sync_with_model(self, model: LoadedModel) -> None:
        self.model_requires_pair = requires_pair(model)
        self._is_pair_model = is_pair_model(model)
        self.set_reading(self.reading)

    def select_in_pair(self, side_index: int, word_index: int | None) -> None:
        """Select the word at `word_index` of `pair[side_index]`."""
        self.side_index = side_index
        self.sentence = self.pair[side_index]
        self.word = word_index
        self.changed.emit()

    def select_side(self, side_index: int) -> None:
        """Switch to `pair[side_index]`, and select the word that aligns with the selected one."""
        if self.pair and side_index != self.side_index:
            columns = align_sentences([sentence.forms for sentence in self.pair]) if self.word is not None else []
            self.select_in_pair(
                side_index,
                next((column[side_index] for column in columns if column[self.side_index] == self.word), None),
            )

    def clear_word_choices(self) -> None:
        """Clear the selected word and the candidates, so that the next sentence does not inherit them."""
        self.word = None
        self._candidates_by_form.clear()

    def set_error(self, error_message: str) -> None:
        self.bar_sentence = None
        self.error_message = error_message
        self._derive_input(None)
        self.changed.emit()

    def set_indices(self, **indices: int | None) -> None:
        """Set any of `word`, `layer` and `head`, and emit `changed` if a value differs."""
        if any(getattr(self, name) != value for name, value in indices.items()):
            for name, value in indices.items():
                setattr(self, name, value)
            self.changed.emit()

    @property
    def focus_index(self) -> int:
        """The index of the word to predict."""
        if self.word is not None:
            return self.word
        return self.sentence.default_focus_index if self.sentence else 0

    @property
    def _focused_form(self) -> str:
        return self.sentence.words[self.focus_index].form if self.sentence else ""

    @property
    def candidates(self) -> tuple[str, ...]:
        """The words to compare in the focused word's position. Each word form has its own."""
        return self._candidates_by_form.get(self._focused_form, ())

    def set_candidates(self, candidates: Sequence[str]) -> None:
        self._candidates_by_form[self._focused_form] = tuple(candidates)
        self.changed.emit()

    @property
    def gold_sentence(self) -> AnnotatedSentence | None:
        """The gold annotation, if `sentence` has exactly its words."""
        return self._gold_sentence if self._gold_sentence and self._gold_sentence.sentence == self.sentence else None

    @property
    def pasted_gold_text(self) -> str:
        """The CoNLL-U source of `gold_sentence`, if it belongs to no corpus and is all that the bar holds."""
        return self._gold_text if self.gold_sentence and not self.pair else ""

    def set_gold_sentence(self, gold_sentence: AnnotatedSentence, pasted_text: str = "") -> None:
        """Set the gold annotation. Call it before its sentence is set."""
        self._gold_sentence = gold_sentence
        self._gold_text = pasted_text


def _get_side_index(sentence: Sentence, word_index: int) -> int:
    return 0 if word_index in sentence.segment_ranges[0] else 1
