"""The data set of a view: a built-in one until the user opens a file."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFileDialog

from bertology_gui.engine.worker import JobEvent
from bertology_gui.formats.datasets.examples import EXAMPLE_IMPORTER, EXAMPLE_SUFFIXES, ExampleDataset, read_examples
from bertology_gui.text.formatting import format_count
from bertology_gui.widgets.importing.plans import IMPORT_OPTIONS_LABEL
from bertology_gui.widgets.primitives import create_button, create_link
from bertology_gui.widgets.state.session import Priority, describe_error
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.messages import MissingInputError, RunPrompt

MAIN_ROLE = "file"


class DatasetSource:
    """Opens data sets for `view`, becomes its `file_source`, and adds the run button and its own controls.

    Each open data set has a use, which is its key in the view's `files` and the name of its flag. `infer_role` returns
    the use of a file that was opened without one.
    """

    def __init__(
        self,
        view: AnalysisView[Any, Any],
        button_label: str,
        infer_role: Callable[[ExampleDataset], str] = lambda _: MAIN_ROLE,
    ) -> None:
        self._view = view
        self._infer_role = infer_role
        self._last_path = Path()
        self.examples_by_role: dict[str, ExampleDataset] = {}
        # What takes the place of the figures while a file is being opened, or after that has failed.
        self.status_message = ""
        self.is_loading = False
        # The key of the bar that the user clicked. It is reset when the data change.
        self.selected_key: object = None
        self.import_options_link = create_link(IMPORT_OPTIONS_LABEL, self._edit_plan)
        self.close_link = create_link("Back to the built-in examples", self._restore_built_in_examples)
        view.file_source = self
        for control in (
            view.run_button,
            create_button(button_label, self.browse_files),
            self.import_options_link,
            self.close_link,
        ):
            view.controls.add_control("", control)

    @property
    def has_files(self) -> bool:
        return bool(self.examples_by_role)

    def get_examples(self) -> ExampleDataset | None:
        """Update the links and return the main data set, or None for the built-in one.

        Raises a MissingInputError while a file is being opened or could not be.
        """
        self.close_link.setVisible(self.has_files)
        self.import_options_link.setVisible(MAIN_ROLE in self._view.files)
        if self.status_message:
            raise MissingInputError(self.status_message, ("Go back", self._cancel_loading))
        return self.examples_by_role.get(MAIN_ROLE)

    def build_run_prompt(
        self, datasets: Sequence[ExampleDataset], sample_size: int | None, max_automatic_count: int = 100
    ) -> RunPrompt | None:
        """Return the prompt for a run over a sample of each of `datasets`, or None if it is short enough to start."""
        example_count = sum(len(dataset.items[:sample_size]) for dataset in datasets)
        if example_count <= max_automatic_count:
            return None
        text = (
            f"{datasets[0].title} is ready for {self._view.model.entry.title}. Results appear as they come. "
            "You can stop at any time, and go on later."
        )
        return RunPrompt(text, f"Run {format_count(example_count, 'example')}")

    def browse_files(self, role: str = "") -> None:
        name_filter = f"Data sets ({' '.join(f'*{suffix}' for suffix in EXAMPLE_SUFFIXES)});;All files (*)"
        if file_name := QFileDialog.getOpenFileName(self._view, "Open a data set", "", name_filter)[0]:
            self.open_file(Path(file_name), role)

    def open_file(self, path: Path, role: str = "") -> None:
        """Read `path` on the worker thread, and show the import dialog if its reading is in doubt."""
        import_plans = self._view.context.import_plans

        def handle_result(event: JobEvent, payload: Any) -> None:
            self._set_status(describe_error(payload) if event == "failed" else "")
            if event == "done":
                resolved_role = role or self._infer_role(payload)
                self.examples_by_role[resolved_role] = payload
                self._view.files[resolved_role] = path
            elif import_plans.can_resolve_error(payload, EXAMPLE_IMPORTER, [path]):
                import_plans.edit_plan(EXAMPLE_IMPORTER, [path], partial(self.open_file, path, role))
            self._view.refresh_view()

        plan = import_plans.get_plan(EXAMPLE_IMPORTER, [path])
        self.status_message = f"Opening {path.name}…"
        self.is_loading = True
        self._last_path = path
        session = self._view.context.session
        session.submit_job((self, path), lambda _: read_examples(path, plan), handle_result, Priority.FILE_LOAD)
        self._view.refresh_view()

    def open_files(self, paths_by_role: Mapping[str, Path]) -> None:
        """Open a project's files. One that cannot be read stays in the view's `files` until the user goes back."""
        self._restore_built_in_examples()
        for role, path in paths_by_role.items():
            self.open_file(path, "" if role == MAIN_ROLE else role)
        self._view.files.update(paths_by_role)

    def close_files(self) -> None:
        self.examples_by_role.clear()
        self._view.files.clear()

    def _set_status(self, message: str) -> None:
        self.status_message = message
        self.is_loading = False
        self.selected_key = None

    def _edit_plan(self) -> None:
        path = self._view.files[MAIN_ROLE]
        self._view.context.import_plans.edit_plan(EXAMPLE_IMPORTER, [path], partial(self.open_file, path))

    def _restore_built_in_examples(self) -> None:
        self.close_files()
        self._cancel_loading()

    def _cancel_loading(self) -> None:
        self._view.context.session.cancel_job((self, self._last_path))
        self._set_status("")
        for role, path in list(self._view.files.items()):
            if path == self._last_path and role not in self.examples_by_role:
                del self._view.files[role]
        self._view.refresh_view()
