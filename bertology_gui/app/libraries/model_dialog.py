"""The dialog of the model library."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from bertology_gui.app.libraries.widgets import add_row, create_library_table
from bertology_gui.engine.hub import library
from bertology_gui.engine.hub.cache_deletion import plan_deletion
from bertology_gui.engine.hub.library import ModelEntry
from bertology_gui.errors import InputError
from bertology_gui.probes.library import list_models_with_probes
from bertology_gui.text.formatting import capitalize_first, format_count
from bertology_gui.widgets.downloader import Downloader
from bertology_gui.widgets.message_boxes import confirm_action
from bertology_gui.widgets.primitives import create_button, format_tooltip
lazy from bertology_gui.app.libraries.download_dialog import DownloadLibraryDialog


def _describe_capabilities(model_entry: ModelEntry, has_probes: bool) -> str:
    capabilities = [*filter(None, [model_entry.purpose]), "attention"]
    if model_entry.predicts_words:
        capabilities.append("next words" if model_entry.is_causal else "masked words")
    if model_entry.predicts_words or model_entry.purpose:
        capabilities.append("saliency")
    if has_probes:
        capabilities += ["probes", "syntax"]
    return capitalize_first(", ".join(capabilities))


def _describe_status(model_entry: ModelEntry) -> str:
    if model_entry.packed_item:
        return "In a pack"
    if model_entry.is_local_directory:
        return "In your folder"
    if model_entry.directory:
        return "On this computer"
    return "Several revisions" if library.has_ambiguous_revisions(model_entry.name) else "Not downloaded"


def _describe_removal(model_entry: ModelEntry) -> str:
    """Return the question that confirms the removal of `model_entry`."""
    if model_entry.is_local_directory:
        return f"Take {model_entry.title} off this list? Its folder stays as it is."
    assert model_entry.directory
    deletion_plan = plan_deletion(model_entry.directory)
    question = (
        f"Delete {model_entry.title}, revision {model_entry.revision[:12]}, from this computer's Hugging Face "
        "cache?\n\n"
        f"That frees {deletion_plan.freed_bytes / 1e6:,.0f} MB. Other programs that use it would have to "
        "download it again."
    )
    if deletion_plan.remaining_revision_count:
        question += (
            f" The cache keeps {format_count(deletion_plan.remaining_revision_count, 'other revision')} of this model."
        )
    return question


class ModelLibraryDialog(DownloadLibraryDialog):
    """Lists models with their capabilities, and downloads, adds, loads or removes one."""

    model_selected = Signal(str)
    changed = Signal()

    def __init__(self, downloader: Downloader, parent: QWidget) -> None:
        table = create_library_table("Models", ["Model", "Language", "Size", "What it can do", "Status"])
        super().__init__(table, downloader, parent)
        self.setWindowTitle("Model library")
        self.resize(1080, 600)
        self._entries: list[ModelEntry] = []
        self.name_field.setPlaceholderText("Another model's name on huggingface.co, as publisher/model")
        self.name_field.setAccessibleName("Model name")
        self.add_button = create_button("Add a folder…", self._browse_directory)
        self._build_layout([], [self.add_button])
        downloader.finished.connect(self.show_models)

    def show_models(self, selected_name: str) -> None:
        self._entries = []
        self.table.clear()
        self._entries = library.list_models()
        names_with_probes = list_models_with_probes()
        for model_entry in self._entries:
            cells = [
                model_entry.title,
                model_entry.language or "Not stated",
                f"{model_entry.size_megabytes:,} MB",
                _describe_capabilities(
                    model_entry, bool({model_entry.name, model_entry.original_name} & {*names_with_probes})
                ),
                _describe_status(model_entry),
            ]
            tree_item = add_row(self.table, cells)
            tree_item.setToolTip(0, format_tooltip(model_entry.name))
            if model_entry.name == library.resolve_model_name(selected_name) or model_entry is self._entries[0]:
                self.table.setCurrentItem(tree_item)

    @property
    def _selected_entry(self) -> ModelEntry | None:
        row_index = self.table.currentIndex().row()
        return self._entries[row_index] if 0 <= row_index < len(self._entries) else None

    def _show_selection(self, is_busy: bool) -> None:
        model_entry = self._selected_entry
        is_installed = bool(model_entry and model_entry.directory)
        self.primary_button.setText("Use this model" if is_installed else "Download")
        self.primary_button.setEnabled(is_installed or not is_busy)
        self.remove_button.setEnabled(bool(model_entry and model_entry.directory and not model_entry.packed_item))

    def _select_or_download_entry(self) -> None:
        if (model_entry := self._selected_entry) and model_entry.directory:
            self.model_selected.emit(model_entry.name)
            self.accept()
        elif model_entry:
            self._downloader.start_download(model_entry.name)

    def _parse_name(self, address: str) -> str:
        return address.removeprefix("huggingface.co/")

    def _browse_directory(self) -> None:
        if directory := QFileDialog.getExistingDirectory(self, "A folder with config.json and model.safetensors"):
            self.add_directory(Path(directory))

    def add_directory(self, directory: Path) -> None:
        try:
            self.show_models(library.register_model_directory(directory).name)
            self.error_box.set_warnings([])
            self.changed.emit()
        except InputError as error:
            self.error_box.set_warnings([str(error)])

    def _remove_entry(self) -> None:
        model_entry = self._selected_entry
        assert model_entry
        try:
            if not confirm_action(self, "Remove model", _describe_removal(model_entry)):
                return
            library.remove_model(model_entry)
            self.error_box.set_warnings([])
        except InputError as error:
            self.error_box.set_warnings([str(error)])
        self.show_models(model_entry.name)
        self.changed.emit()
