"""Edits and stores the user's entity types and seed words."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QPlainTextEdit, QWidget

from bertology_gui.analyses.entity_typing.lexicon import parse_type_names, read_default_seeds
from bertology_gui.analyses.entity_typing.term_typing import DEFAULT_FRAME, parse_frame
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.word_lists import (
    WordGroups,
    format_word_groups,
    parse_word_groups,
    read_word_groups,
)
from bertology_gui.formats.files import write_text
from bertology_gui.formats.paths import get_config_directory
from bertology_gui.widgets.export.exporter import Exporter
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_link, create_row
from bertology_gui.widgets.warning_box import WarningBox

_HELP_TEXT = (
    "Each line is a type and its seed words. Names (Paris) help with a term's slot, and nouns (city) with what the "
    "term is said to be. A name in brackets is what a corpus calls the type. The built-in seeds are English and "
    "model-labelled."
)


class EntityTypingConfig(NamedTuple):
    """The seed words of each entity type, and the frame sentence in which X stands for the term."""

    seeds: WordGroups
    frame: str

    @property
    def origin(self) -> str:
        return "built in" if self == (read_default_seeds(), DEFAULT_FRAME) else "your own"


def _get_config_path() -> Path:
    return get_config_directory() / "entity-seeds.json"


def load_typing_config() -> EntityTypingConfig:
    """Return the user's stored configuration, or the built-in one if there is no valid file."""
    with suppress(OSError, ValueError, LookupError, TypeError, InputError):
        document = json.loads(_get_config_path().read_text(encoding="utf-8"))
        return EntityTypingConfig(parse_word_groups(document["seeds"]), str(document["frame"]))
    return EntityTypingConfig(read_default_seeds(), DEFAULT_FRAME)


class SeedsDialog(QDialog):
    """Edits the seed words and the frame, and stores them when it is accepted."""

    def __init__(self, exporter: Exporter, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Entity Types and Seed Words")
        self.editor = QPlainTextEdit(tabChangesFocus=True)
        self.frame_field = QLineEdit()
        self.error_box = WarningBox(1)
        self.editor.setAccessibleName("Seed words")
        self.frame_field.setAccessibleName("Frame")
        self.use_button = create_button("Use these", self._save_and_accept, "primary")
        self.restore_link = create_link(
            "Back to the built-in ones",
            lambda: self._fill_fields(EntityTypingConfig(read_default_seeds(), DEFAULT_FRAME)),
        )

        def save_copy() -> None:
            text = self.editor.toPlainText()
            exporter.export_file("Seed words", {".txt": "Text"}, lambda path: write_text(path, text))

        file_links = (
            create_link("Open a file…", self._browse_files),
            create_link("Save a copy…", save_copy),
            self.restore_link,
        )
        frame_row = create_row(
            create_label("Frame", "heading"), self.frame_field, create_label("X stands for the term.", "muted")
        )
        buttons = create_row(*file_links, None, create_button("Cancel", self.reject), self.use_button)
        self.setLayout(
            create_column(
                create_label(_HELP_TEXT, "muted", word_wrap=True), self.editor, frame_row, self.error_box, buttons
            )
        )
        self.resize(780, 520)
        self._fill_fields(load_typing_config())

    def _fill_fields(self, config: EntityTypingConfig) -> None:
        # Unlike `setPlainText`, this can be undone.
        self.editor.selectAll()
        self.editor.insertPlainText(format_word_groups(config.seeds).replace("\n", "\n\n"))
        self.frame_field.setText(config.frame)
        self.error_box.set_warnings([])

    def _browse_files(self) -> None:
        if file_name := QFileDialog.getOpenFileName(self, "Open seed words")[0]:
            try:
                self._fill_fields(EntityTypingConfig(read_word_groups(Path(file_name)), self.frame_field.text()))
            except InputError as error:
                self.error_box.set_warnings([str(error)])

    def _save_and_accept(self) -> None:
        try:
            seeds = parse_word_groups(self.editor.toPlainText())
            parse_type_names(seeds)
            document = {"seeds": format_word_groups(seeds), "frame": parse_frame(self.frame_field.text()).text}
            with suppress(OSError):  # `write_text` reports the error.
                get_config_directory().mkdir(parents=True, exist_ok=True)
            write_text(_get_config_path(), json.dumps(document))
        except InputError as error:
            self.error_box.set_warnings([str(error)])
            return
        self.accept()
