"""The dialog of the probe library."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from bertology_gui.app.libraries.widgets import add_row, create_library_table
from bertology_gui.errors import InputError
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.probes import library
from bertology_gui.probes.store import PROBE_FILE_SUFFIX, ProbeDescription, load_probes, read_probe_description
from bertology_gui.widgets.export.exporter import Exporter
from bertology_gui.widgets.message_boxes import confirm_action
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_row
from bertology_gui.widgets.state.probes import ProbeRegistry


def format_credits(description: ProbeDescription) -> list[str]:
    """Return one line for each training corpus, with its licence and credit if it has a licence."""
    lines = []
    for source in description.metadata["data"]:
        licence_text = f" ({source['licence']}): {source.get('credit')}" if source.get("licence") else ""
        lines.append(source["title"] + licence_text)
    return lines


class ProbeLibraryDialog(QDialog):
    """Lists the probes on this computer, and adds, shares or deletes them."""

    def __init__(self, probes: ProbeRegistry, exporter: Exporter, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Probe library")
        self.resize(960, 480)
        self._probes = probes
        self._exporter = exporter
        self._entries: list[tuple[Path, ProbeDescription]] = []
        self._user_probes: dict[Path, ProbeDescription] = {}
        self.table = create_library_table("Probes", ["Probes for", "Model", "Size", "Trained on", "Status"])
        self.details_label = create_label(style="muted", word_wrap=True)
        self.message_label = create_label(style="notice", word_wrap=True)
        self.remove_button = create_button("Delete…", self._delete_probes)
        self.share_button = create_button(
            "Save a copy to share…", lambda: self._call_reporting_errors(self._save_copy), "primary"
        )
        buttons = create_row(
            create_button("Add a file…", self._browse_files),
            self.remove_button,
            None,
            create_button("Close", self.reject),
            self.share_button,
        )
        layout = create_column(self.table, self.details_label, self.message_label, buttons)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.table.currentItemChanged.connect(self._show_selection)

    def show_probes(self, selected_path: Path | None = None) -> None:
        self._entries = []
        self.table.clear()
        self.message_label.hide()
        self._user_probes = library.list_user_probes()
        self._entries = list((self._user_probes | library.list_pack_probes() | library.list_builtin_probes()).items())
        for path, description in self._entries:
            size_text = f"{max(0.1, path.stat().st_size / 1e6):.1f} MB"
            status = self._describe_status(path)
            cells = [
                description.task_summary,
                Path(description.metadata["model"]).name,
                size_text,
                truncate_text(description.format_training_corpora(), 40),
                status,
            ]
            tree_item = add_row(self.table, cells)
            if path in (selected_path, self._entries[0][0]):
                self.table.setCurrentItem(tree_item)

    def _describe_status(self, path: Path) -> str:
        if path in library.list_builtin_probes():
            return "Built in"
        return "Yours" if path in self._user_probes else "In a pack"

    def add_file(self, path: Path) -> None:
        self._call_reporting_errors(lambda: self.select_probes(library.save_to_library(load_probes(path)), "Added. "))

    def select_probes(self, path: Path, message_prefix: str = "") -> None:
        """Make the views use the probes at `path`, and warn if they belong to another model."""
        self._probes.prefer_probes(path)
        self.show_probes(path)
        if path not in self._probes.descriptions_by_path:
            model_name = read_probe_description(path).metadata["model"]
            self._show_message(
                f"{message_prefix}These probes work only with {model_name}, so choose that model to use them."
            )

    @property
    def _selected_entry(self) -> tuple[Path, ProbeDescription]:
        return self._entries[self.table.currentIndex().row()]

    def _show_selection(self) -> None:
        if self._entries:
            path, description = self._selected_entry
            self.details_label.setText(
                truncate_text(f"Seed {description.seed}. Trained on {'; '.join(format_credits(description))}", 900)
            )
            self.remove_button.setEnabled(path in self._user_probes)

    def _browse_files(self) -> None:
        if file_name := QFileDialog.getOpenFileName(self, "Add probes", "", f"Probes (*{PROBE_FILE_SUFFIX})")[0]:
            self.add_file(Path(file_name))

    def _save_copy(self) -> None:
        path, description = self._selected_entry
        if output_path := self._exporter.prompt_output_path(
            f"{Path(description.metadata['model']).name} {description.tasks[-1]}", {PROBE_FILE_SUFFIX: "Probes"}
        ):
            load_probes(path).save_file(output_path)
            self._show_message(f"Saved {output_path}. To use it, drop it on the window.")

    def _delete_probes(self) -> None:
        def delete_file() -> None:
            library.delete_probe_file(path)
            self._probes.reload_probes()
            self.show_probes()

        path, description = self._selected_entry
        if confirm_action(
            self,
            "Delete probes",
            f"Delete the probes for {description.task_summary}, trained on {description.format_training_corpora()}?",
        ):
            self._call_reporting_errors(delete_file)

    def _call_reporting_errors(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as error:
            self._show_message(str(error))

    def _show_message(self, text: str) -> None:
        self.message_label.setText(text)
        self.message_label.show()
