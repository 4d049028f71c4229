"""A running text for a view: typed, pasted, or opened from a file."""

from collections.abc import Mapping, MutableMapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog

from bertology_gui.engine.worker import JobEvent
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.running_texts import (
    TEXT_IMPORTER,
    RunningTextSet,
    parse_typed_text,
    read_running_texts,
)
from bertology_gui.text.formatting import format_count
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.controls.text_fields import MultilineField
from bertology_gui.widgets.importing.plans import IMPORT_OPTIONS_LABEL
from bertology_gui.widgets.primitives import create_link
from bertology_gui.widgets.state.session import Priority, describe_error

_PLACEHOLDER = "Type or paste a text"
_MAX_HEIGHT_PX = 110


class TextSource(MultilineField):
    """A text field that is also a view's `FileSource`, and records its open file in `files`.

    `texts` is None while there is no valid input, and `error_message` then says why. `changed` follows every update.
    """

    changed = Signal()

    def __init__(self, context: AppContext, text: str, files: MutableMapping[str, Path]) -> None:
        super().__init__("Text", text)
        self.setMaximumHeight(_MAX_HEIGHT_PX)
        self._session = context.session
        self._import_plans = context.import_plans
        self._files = files
        # The file that is open, is being opened, or failed to open.
        self._path: Path | None = None
        self.import_options = create_link(IMPORT_OPTIONS_LABEL, self._edit_plan)
        self.text_committed.connect(self._parse_typed_text)
        self._parse_typed_text()

    def get_texts(self) -> RunningTextSet:
        """Return `texts`, or raise an InputError that says why there are none."""
        if self.texts is None:
            raise InputError(self.error_message)
        return self.texts

    def browse_files(self) -> None:
        """Open the file that the user selects in a dialog."""
        if file_name := QFileDialog.getOpenFileName(self, "Open a text, or a table of words")[0]:
            self.open_file(Path(file_name))

    def open_file(self, path: Path) -> None:
        """Read `path` on the worker thread, and show the import dialog if its layout is ambiguous."""

        def handle_result(event: JobEvent, payload: Any) -> None:
            if event == "failed":
                self._files.clear()
                self.setPlaceholderText(_PLACEHOLDER)
                self._set_texts(None, describe_error(payload))
                if self._import_plans.can_resolve_error(payload, TEXT_IMPORTER, [path]):
                    self._edit_plan()
                return
            self.set_text_silently("")
            self._files["file"] = path
            size_text = format_count(payload.word_count, "word")
            self.setPlaceholderText(f"{path.name} is open, with {size_text}. Type to use a text of your own.")
            self._set_texts(payload)

        self._path = path
        self._set_texts(None, f"Opening {path.name}…")
        plan = self._import_plans.get_plan(TEXT_IMPORTER, [path])
        self._session.submit_job(self, lambda _: read_running_texts(path, plan), handle_result, Priority.FILE_LOAD)

    def open_files(self, paths_by_role: Mapping[str, Path]) -> None:
        """Open the file that a project recorded, in place of any that is open."""
        self.close_files()
        for path in paths_by_role.values():
            self.open_file(path)

    def close_files(self) -> None:
        """Return to the typed text."""
        if self._path:
            self._parse_typed_text()

    def _set_texts(self, texts: RunningTextSet | None, error_message: str = "") -> None:
        self.texts = texts
        self.error_message = error_message
        self.import_options.setEnabled(self._path is not None)
        self.changed.emit()

    def _parse_typed_text(self) -> None:
        self._session.cancel_job(self)
        self._files.clear()
        self._path = None
        self.setPlaceholderText(_PLACEHOLDER)
        try:
            self._set_texts(parse_typed_text(self.committed_text))
        except InputError as error:
            self._set_texts(None, str(error))

    def _edit_plan(self) -> None:
        if path := self._path:
            self._import_plans.edit_plan(TEXT_IMPORTER, [path], partial(self.open_file, path))
