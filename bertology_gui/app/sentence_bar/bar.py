"""The bar in which the user types a sentence or a pair."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QGridLayout, QLineEdit, QMenu, QPushButton, QWidget

from bertology_gui.app.sentence_bar.pair_controls import PairControls
from bertology_gui.errors import InputError
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.resources import read_toml
from bertology_gui.text.alternatives import find_contrast
from bertology_gui.text.sentence import BLANK, SEGMENT_LABELS, Sentence
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.primitives import create_button, create_row, escape_menu_text
from bertology_gui.widgets.registries import MenuAction, MenuGroup
from bertology_gui.widgets.state.pair_reading import PairReading
from bertology_gui.widgets.state.sentence_entries import SentenceEntry, get_reading, parse_gold
lazy from bertology_gui.app.sentence_bar.word_boundary_dialog import WordBoundaryDialog

_MAX_HISTORY_LENGTH = 30
_DEBOUNCE_MS = 450


def _get_entry_texts(entry: SentenceEntry) -> list[str]:
    return [entry[key] for key in ("text", "second") if key in entry]


def _prepend_entry(entry: SentenceEntry, entries: Sequence[SentenceEntry]) -> list[SentenceEntry]:
    """Return `entry` followed by those of `entries` that have other texts."""
    return [
        entry,
        *(other_entry for other_entry in entries if _get_entry_texts(other_entry) != _get_entry_texts(entry)),
    ]


def _create_text_field(name: str, placeholder: str) -> QLineEdit:
    # Qt's default limit would silently cut a long paste.
    field = QLineEdit(placeholderText=placeholder, maxLength=2**31 - 1)
    field.setObjectName("sentence")
    field.setAccessibleName(name)
    field.setAcceptDrops(False)
    return field


class SentenceBar(QWidget):
    """Passes typed text to the selection, and offers the history, the examples and the word boundaries."""

    def __init__(self, context: AppContext, model_bar: QWidget) -> None:
        super().__init__()
        selection = context.selection
        self._selection = selection
        self._settings = context.settings
        self._examples = read_toml("examples.toml")["example"]
        # The project's sentences, newest first. The history also has those of other work, which must not be shared.
        self.project_entries: list[SentenceEntry] = []
        # The texts of the pair that the current reading came with, unless the user chose the reading.
        self._inherited_reading_texts: list[str] = []
        self.pair_controls = PairControls(selection)
        self.pair_controls.reading_selected.connect(self._choose_reading)
        self.first_field = _create_text_field("Sentence", f"Type a sentence; {BLANK} leaves a blank to predict")
        self.second_field = _create_text_field("Sentence B", "Sentence B")
        self.second_field.hide()
        self.pair_button = QPushButton("Pair")
        self.pair_button.setCheckable(True)
        self.pair_button.setToolTip("Add a second sentence")
        self.words_button = create_button("Words…", self.edit_words)
        self.words_button.setToolTip("Correct the word boundaries")
        self.history_menu = QMenu("History", self)
        self.examples_menu = QMenu("Examples", self)
        for example in self._examples:
            self.examples_menu.addAction(example["title"], partial(self.show_entry, example))
        controls = create_row(self.pair_button, self.words_button)
        for menu in (self.history_menu, self.examples_menu):
            menu_button = QPushButton(menu.title())
            menu_button.setMenu(menu)
            controls.addWidget(menu_button)
        controls.addSpacing(10)
        controls.addWidget(model_bar)
        layout = QGridLayout()
        for row_index, field in enumerate((self.first_field, self.second_field)):
            layout.addWidget(self.pair_controls.side_buttons[row_index], row_index, 0)
            layout.addWidget(field, row_index, 1)
        layout.addLayout(controls, 0, 2)
        layout.addWidget(self.pair_controls, 1, 2)
        layout.setColumnStretch(1, 1)
        layout.setContentsMargins(10, 8, 10, 2)
        self.setLayout(layout)
        self.pair_controls.setVisible(False)
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._update_selection)
        for field in (self.first_field, self.second_field):
            field.textEdited.connect(lambda: self._debounce_timer.start())
            field.editingFinished.connect(self.store_in_history)
        self.pair_button.toggled.connect(self.second_field.setVisible)
        self.pair_button.toggled.connect(self.pair_controls.setVisible)
        self.pair_button.clicked.connect(self._toggle_pair)
        selection.changed.connect(lambda: self.words_button.setEnabled(selection.sentence is not None))
        self.history_menu.aboutToShow.connect(self._fill_history_menu)
        context.contrast_requested.connect(self.show_contrast)
        context.entry_requested.connect(self.show_entry)
        context.sentence_requested.connect(self.show_sentence)
        context.example_requested.connect(self.show_example)
        group = MenuGroup.SENTENCE
        context.actions.add_records(
            MenuAction("sentence.edit", "&Sentence", group, 10, self.edit_text, ["Ctrl+L"]),
            MenuAction("sentence.edit_words", "&Word Boundaries…", group, 20, self.edit_words, ["Ctrl+B"]),
            MenuAction(
                "sentence.clear_word",
                "C&lear Selected Word",
                group,
                40,
                lambda: selection.set_indices(word=None),
                ["Esc"],
            ),
        )

    def show_last_entry(self) -> None:
        """Show the last sentence of the previous launch, or else the first example."""
        self.show_entry([*self._load_history(), *self._examples][0])

    def show_entry(self, entry: SentenceEntry) -> None:
        self._fill_fields(_get_entry_texts(entry), get_reading(entry))
        if sentence := self._parse_fields():
            with suppress(InputError):
                sentence = sentence.replace_boundaries(entry.get("words", sentence.forms))
            if gold := parse_gold(entry):
                self._selection.set_gold_sentence(gold, entry["gold"])
                sentence = gold.sentence
            side_index = SEGMENT_LABELS.index(entry.get("side", "A"))
            word_index = min(entry["word"], len(sentence.words)) - 1 if "word" in entry else None
            self._selection.set_sentence(
                sentence, word_index, entry.get("candidates", ()), entry.get("other"), side_index
            )
        self.store_in_history()

    def show_example(self, title: str) -> None:
        self.show_entry(next(example for example in self._examples if example["title"] == title))

    def show_sentence(self, sentence: Sentence, word_index: int | None = None) -> None:
        """Show `sentence` with its word boundaries. A pair, such as one from a data set, is read as one input."""
        is_pair = sentence.second_start is not None
        self._fill_fields(list(sentence.segment_texts), PairReading.ONE_INPUT if is_pair else PairReading.AUTO)
        self._selection.set_sentence(sentence, word_index)
        self.store_in_history()

    def show_contrast(self, texts: Sequence[str]) -> None:
        """Show `texts[0]`, select the word in which it differs from another text, and compare the two forms."""
        with suppress(InputError):
            forms_by_sentence = [Sentence.typed(text).forms for text in texts]
            word_index, alternative_form, other_index = find_contrast(forms_by_sentence)
            entry: SentenceEntry = {"text": texts[0], "other": "" if other_index is None else texts[other_index]}
            if word_index is not None:
                entry |= {"word": word_index + 1, "candidates": [forms_by_sentence[0][word_index], alternative_form]}
            self.show_entry(entry)

    def edit_text(self) -> None:
        self.first_field.setFocus()
        self.first_field.selectAll()

    def edit_words(self) -> None:
        self._update_selection()
        if self._selection.bar_sentence:
            dialog = WordBoundaryDialog(self._selection.bar_sentence, self)
            if dialog.exec():
                self._selection.set_sentence(dialog.sentence)
                self.store_in_history()
            dialog.deleteLater()

    @property
    def entry(self) -> SentenceEntry:
        """The bar's content, in the form that the history stores."""
        entry: SentenceEntry = dict(zip(("text", "second"), self._get_texts(), strict=False))
        selection = self._selection
        if "second" in entry:
            entry["reading"] = selection.reading.value
            entry["side"] = SEGMENT_LABELS[selection.side_index]
        if (sentence := selection.bar_sentence) and not self._debounce_timer.isActive():
            entry["words"] = sentence.surface_forms
            if selection.word is not None or selection.candidates:
                entry |= {"word": selection.to_bar_index(selection.focus_index + 1), "candidates": selection.candidates}
            entry["other"] = selection.patch_source_text
            if selection.pasted_gold_text:
                entry["gold"] = selection.pasted_gold_text
        return entry

    def store_in_history(self) -> None:
        """Add the bar's content to the project's sentences and to the history."""
        self._update_selection()
        if (entry := self.entry)["text"].strip():
            # The selection holds one gold tree, which may already be that of the next sentence.
            for previous_entry in self.project_entries[:1]:
                if "gold" in previous_entry and (previous_entry["text"], previous_entry.get("words")) == (
                    entry["text"],
                    entry.get("words"),
                ):
                    entry.setdefault("gold", previous_entry["gold"])
            self.project_entries = _prepend_entry(entry, self.project_entries)
            self._settings.setValue(
                "history", json.dumps(_prepend_entry(entry, self._load_history())[:_MAX_HISTORY_LENGTH])
            )

    def _get_texts(self) -> list[str]:
        """Return the text of the first field, and of the second if it is in use."""
        if self.pair_button.isChecked() and self.second_field.text():
            return [self.first_field.text(), self.second_field.text()]
        return [self.first_field.text()]

    def _fill_fields(self, texts: list[str], reading: PairReading) -> None:
        self.store_in_history()
        self._selection.reading = reading
        self._inherited_reading_texts = texts if len(texts) > 1 else []
        self.pair_button.setChecked(len(texts) > 1)
        for field, text in zip((self.first_field, self.second_field), [*texts, ""], strict=False):
            field.setText(text)
            field.setCursorPosition(0)

    def _parse_fields(self) -> Sentence | None:
        """Return the typed sentence. If it is invalid, report that to the selection and return None."""
        try:
            return Sentence.typed(*self._get_texts())
        except InputError as error:
            self._selection.set_error(str(error))
            return None

    def _update_selection(self) -> None:
        self._debounce_timer.stop()
        previous_sentence = self._selection.bar_sentence
        # Once both sentences are replaced, this is a new pair, for which the user has not chosen a reading.
        if self._inherited_reading_texts and set(self._inherited_reading_texts).isdisjoint(self._get_texts()):
            self._inherited_reading_texts = []
            self._selection.reading = PairReading.AUTO
        if (sentence := self._parse_fields()) and (
            previous_sentence is None or sentence.segment_texts != previous_sentence.segment_texts
        ):
            # A treebank's word may contain underscores that, typed, would be a blank.
            with suppress(InputError):
                sentence = sentence.copy_boundaries_from(previous_sentence or sentence)
            self._selection.set_sentence(sentence)

    def _toggle_pair(self) -> None:
        field = self.second_field if self.pair_button.isChecked() else self.first_field
        field.setFocus()
        self._update_selection()

    def _choose_reading(self, reading: PairReading) -> None:
        self._inherited_reading_texts = []
        self._selection.set_reading(reading)

    def _load_history(self) -> list[SentenceEntry]:
        return json.loads(str(self._settings.value("history", "[]")))

    def _fill_history_menu(self) -> None:
        self.history_menu.clear()
        older_entries = [
            entry
            for entry in self._load_history()
            if _get_entry_texts(entry) not in map(_get_entry_texts, self.project_entries)
        ]
        for entry in [*self.project_entries, *older_entries]:
            title = escape_menu_text(truncate_text(" ‖ ".join(_get_entry_texts(entry)), 90))
            self.history_menu.addAction(title, partial(self.show_entry, entry))
        self.history_menu.addSeparator()
        self.history_menu.addAction("Clear History", self._clear_history)

    def _clear_history(self) -> None:
        self.project_entries = []
        self._settings.remove("history")
