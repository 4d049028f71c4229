"""A view's file that has no import plan, and is read on the worker thread."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFileDialog

from bertology_gui.engine.worker import JobEvent
from bertology_gui.formats.corpora.corpus_files import TREEBANK_SUFFIXES
from bertology_gui.widgets.state.session import Priority, describe_error
from bertology_gui.widgets.views.view_frame import ViewFrame


class SingleFileSource[ContentT]:
    """Becomes the `file_source` of `view`. A file that cannot be read changes nothing but `warnings`.

    `read_file` runs on the worker thread, and `on_read` then receives the path and the content.
    `description` completes the file dialog's title "Open …".
    """

    def __init__(
        self,
        view: ViewFrame,
        description: str,
        read_file: Callable[[Path], ContentT],
        on_read: Callable[[Path, ContentT], None],
    ) -> None:
        self._view = view
        self._description = description
        self._read_file = read_file
        self._on_read = on_read
        # The content of the open file, if there is one.
        self.content: ContentT | None = None
        self.warnings: list[str] = []
        view.file_source = self

    def browse_files(self) -> None:
        if file_name := QFileDialog.getOpenFileName(self._view, f"Open {self._description}")[0]:
            self.open_file(Path(file_name))

    def open_file(self, path: Path) -> None:
        """Read `path` for the view, or open it as the window's corpus if it is a treebank."""

        def handle_result(event: JobEvent, payload: Any) -> None:
            self.warnings = [f"Not opened. {describe_error(payload)}"] if event == "failed" else []
            if event == "done":
                self.content = payload
                self._on_read(path, payload)
            self._view.refresh_view()

        context = self._view.context
        if path.suffix.lower() in TREEBANK_SUFFIXES:
            context.corpus_opener.open_paths([path])
        else:
            context.session.submit_job(self, lambda _: self._read_file(path), handle_result, Priority.IMMEDIATE)

    def open_files(self, paths_by_role: Mapping[str, Path]) -> None:
        self.close_files()
        for path in paths_by_role.values():
            self.open_file(path)

    def close_files(self) -> None:
        self.content = None
        self._view.files.clear()
