"""The dialog in which a teacher makes a pack."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QRadioButton,
    QTreeWidgetItem,
    QWidget,
)

from bertology_gui.app.libraries.widgets import add_branch, add_row, create_library_table
from bertology_gui.engine.hub.library import list_models
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_library import list_corpora
from bertology_gui.formats.packs.manifest import (
    MAX_TITLE_LENGTH,
    PACK_SUFFIX,
    TITLE_BY_ITEM_KIND,
    PackManifest,
    format_byte_count,
)
from bertology_gui.formats.packs.pack_library import list_verified_items
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.probes.library import list_user_probes
from bertology_gui.storage.lessons import list_user_lessons
from bertology_gui.widgets.export.exporter import Exporter
from bertology_gui.widgets.primitives import (
    create_button,
    create_column,
    create_label,
    create_row,
    format_name_filter,
    format_tooltip,
    get_dropped_paths,
)
from bertology_gui.widgets.state.session import Session
lazy from bertology_gui.app.packs.job_widget import PackJobWidget
lazy from bertology_gui.formats.packs.writer import MAX_PACK_ARCHIVE_BYTES, PackSource
lazy from bertology_gui.framework.pack_contents import (
    SUFFIXES_BY_ITEM_KIND,
    apply_licence_and_credit,
    build_corpus_source,
    build_file_source,
    build_model_source,
    build_repacked_source,
    make_pack,
)

_TITLES_BY_KIND = {
    "lessons": "Lessons",
    "stimuli": "Stimuli, data sets or texts",
    "corpora": "The files of one corpus",
    "probes": "Probes",
}
_PLACEHOLDERS_BY_KIND = {
    "models": "None on this computer",
    "probes": "None of your own; the built-in ones come with the program",
    "corpora": "None downloaded",
}
# Without this outline an unchecked box is invisible in the dark theme.
_OUTLINE_STYLE = "border: 1px solid palette(placeholder-text)"
_CHECKED = Qt.CheckState.Checked
# Returns the kind and the paths of each data set that the user has open.
OpenFileLister = Callable[[], Sequence[tuple[str, Sequence[Path]]]]


def _list_available_sources(open_files: Sequence[tuple[str, Sequence[Path]]]) -> list[PackSource]:
    """Return everything on this computer that can go into a pack."""
    source_builders = [
        partial(build_model_source, library_entry) for library_entry in list_models() if library_entry.directory
    ]
    source_builders += [partial(build_file_source, "probes", [path]) for path in list_user_probes()]
    source_builders += [
        partial(build_corpus_source, library_entry) for library_entry in list_corpora() if library_entry.is_installed
    ]
    source_builders += [
        partial(build_repacked_source, packed_item)
        for kind in ("probes", "stimuli", "lessons")
        for packed_item in list_verified_items(kind)
    ]
    source_builders += [partial(build_file_source, "lessons", [path]) for path in list_user_lessons()]
    source_builders += [partial(build_file_source, kind, paths) for kind, paths in open_files]
    sources = []
    for build_source in source_builders:
        with suppress(InputError, OSError):  # For example, a directory on a drive that is not plugged in.
            sources.append(build_source())
    return sources


class PackBuilderDialog(QDialog):
    """Lists what a pack can hold, and writes the checked items as one file or as a directory."""

    def __init__(self, session: Session, exporter: Exporter, list_open_files: OpenFileLister, parent: QWidget) -> None:
        super().__init__(parent)
        self._list_open_files = list_open_files
        self.setWindowTitle("Make a pack")
        self.setAcceptDrops(True)
        self.resize(900, 680)
        self._session = session
        self._exporter = exporter
        self._added_sources: list[PackSource] = []
        self._rows: list[tuple[QTreeWidgetItem, PackSource, int]] = []
        self.table = create_library_table("Contents", ["Tick what goes in the pack", "Licence", "Size"])
        unchecked_style = f"QTreeView::indicator:unchecked {{ {_OUTLINE_STYLE}; border-radius: 2px; }}"
        self.table.setStyleSheet(self.table.styleSheet() + unchecked_style)
        self.title_field = QLineEdit("Workshop", maxLength=MAX_TITLE_LENGTH)
        self.credit_field = QLineEdit(placeholderText="Who made them", maxLength=500)
        self.licence_field = QLineEdit(placeholderText="Their licence, such as CC BY 4.0", maxLength=500)
        for field, name in (
            (self.title_field, "Title"),
            (self.credit_field, "Credit"),
            (self.licence_field, "Licence"),
        ):
            field.setAccessibleName(name)
        self.file_button = QRadioButton("One file, which students drop on the window")
        self.directory_button = QRadioButton(
            "A folder, which also works without installing, beside the program on a stick"
        )
        self.file_button.setChecked(True)
        self._options_form = QWidget()
        self._options_form.setStyleSheet(
            f"QRadioButton::indicator:unchecked {{ {_OUTLINE_STYLE}; border-radius: 7px; }}"
        )
        form = QFormLayout(self._options_form)
        form.setContentsMargins(0, 6, 0, 6)
        form.setHorizontalSpacing(16)
        form.addRow(create_label("Title"), self.title_field)
        terms_row = create_row(self.credit_field, self.licence_field)
        form.addRow(create_label("Your own files"), terms_row)
        terms_row.setSpacing(8)
        form.addRow(create_label("Save as"), self.file_button)
        form.addRow("", self.directory_button)
        self.add_button = QPushButton("Add your own files", autoDefault=False)
        menu = QMenu(self)
        self.add_button.setMenu(menu)
        for kind, title in _TITLES_BY_KIND.items():
            menu.addAction(f"{title}…", partial(self._browse_files, kind))
        self.total_label = create_label(style="muted")
        self.job_widget = PackJobWidget(session)
        self.primary_button = create_button("Make the pack…", self._build_pack, "primary")
        layout = create_column(
            self.table,
            create_row(self.add_button, None, self.total_label),
            self._options_form,
            self.job_widget,
            create_row(None, create_button("Close", self.reject), self.primary_button),
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)
        for signal in (self.table.itemChanged, self.title_field.textChanged, self.job_widget.changed):
            signal.connect(self._update_controls)

    @property
    def checked_sources(self) -> list[PackSource]:
        return [source for tree_item, source, _ in self._rows if tree_item.checkState(0) == _CHECKED]

    def show_choices(self, *added_sources: PackSource) -> None:
        """Refill the table, keeping the check marks and checking `added_sources`.

        At first the loaded model is checked.
        """
        checked_sources = [*self.checked_sources, *added_sources]
        model = self._session.model
        if model and not self._rows:
            with suppress(OSError):
                checked_sources.append(build_model_source(model.entry))
        available_sources = _list_available_sources(self._list_open_files())
        self._added_sources += [source for source in added_sources if source not in self._added_sources]
        available_sources += [source for source in self._added_sources if source not in available_sources]
        self._rows = []
        rows = []
        self.table.clear()
        # The models come last, since their long list would hide the other kinds.
        for kind, heading in reversed(TITLE_BY_ITEM_KIND.items()):
            branch = add_branch(self.table, [heading])
            branch.setFlags(Qt.ItemFlag.ItemIsEnabled)
            for source in available_sources:
                if source.item.kind != kind:
                    continue
                with suppress(OSError):
                    byte_count = source.size
                    tree_item = add_row(
                        branch,
                        [source.item.title, truncate_text(source.item.licence, 44), format_byte_count(byte_count)],
                    )
                    tree_item.setCheckState(0, _CHECKED if source in checked_sources else Qt.CheckState.Unchecked)
                    tree_item.setToolTip(
                        0, format_tooltip(source.item.origin or str(next(iter(source.content_by_name.values()))))
                    )
                    tree_item.setToolTip(1, format_tooltip(source.item.licence))
                    rows.append((tree_item, source, byte_count))
                    if source in added_sources:
                        self.table.setCurrentItem(tree_item)
            if not branch.childCount():
                add_row(branch, [_PLACEHOLDERS_BY_KIND.get(kind, "Add your own below, or drop them here")]).setDisabled(
                    True
                )
        self._rows = rows
        self.title_field.setFocus()
        self._update_controls()

    def add_files(self, kind: str, paths: list[Path]) -> None:
        path_groups = [paths] if kind == "corpora" else [[path] for path in paths]
        try:
            self.show_choices(*(build_file_source(kind, group) for group in path_groups))
            self.job_widget.show_outcome("")
        except InputError as error:
            self.job_widget.show_outcome(str(error))

    def _browse_files(self, kind: str) -> None:
        name_filter = format_name_filter(TITLE_BY_ITEM_KIND[kind], SUFFIXES_BY_ITEM_KIND[kind])
        if file_names := QFileDialog.getOpenFileNames(self, _TITLES_BY_KIND[kind], str(Path.home()), name_filter)[0]:
            self.add_files(kind, list(map(Path, file_names)))

    def _update_controls(self) -> None:
        byte_counts = [byte_count for tree_item, _, byte_count in self._rows if tree_item.checkState(0) == _CHECKED]
        is_too_large = sum(byte_counts) > MAX_PACK_ARCHIVE_BYTES
        advice = ", more than many sticks take in one file" if is_too_large else ""
        self.total_label.setText(
            f"{len(byte_counts)} ticked: {format_byte_count(sum(byte_counts))}{advice}"
            if byte_counts
            else "Nothing is ticked"
        )
        self.file_button.setEnabled(not is_too_large)
        if is_too_large:
            self.directory_button.setChecked(True)
        for widget in (self.table, self.add_button, self._options_form):
            widget.setEnabled(not self.job_widget.is_running)
        self.primary_button.setEnabled(
            bool(byte_counts and self.title_field.text().strip()) and not self.job_widget.is_running
        )

    def _build_pack(self) -> None:
        title = self.title_field.text().strip()
        is_directory = self.directory_button.isChecked()
        if not (path := self._exporter.prompt_output_path(title, {PACK_SUFFIX: "Pack"})):
            return
        sources = [
            apply_licence_and_credit(source, self.licence_field.text(), self.credit_field.text())
            for source in self.checked_sources
        ]
        instruction = "Put it beside the program, or have students drop it" if is_directory else "Students drop it"

        def describe_pack(manifest: PackManifest) -> str:
            return f"Made {path}, with {manifest.summary}. {instruction} on the window."

        self.job_widget.start_job(
            "Making the pack", partial(make_pack, title, sources, path, is_directory), describe_pack
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if not self.job_widget.is_running and get_dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths_by_kind: dict[str, list[Path]] = {}
        for path in get_dropped_paths(event):
            kind = next((kind for kind in _TITLES_BY_KIND if path.suffix.lower() in SUFFIXES_BY_ITEM_KIND[kind]), "")
            paths_by_kind.setdefault(kind, []).append(path)
        unsupported_paths = paths_by_kind.pop("", [])
        for kind, paths in paths_by_kind.items():
            self.add_files(kind, paths)
        if unsupported_paths:
            self.job_widget.show_outcome(
                f"{unsupported_paths[0].name} is not a lesson, stimuli, a corpus or probes, and was left out."
            )

    def reject(self) -> None:
        """Cancel a running job instead of closing, which would hide that a pack is still being written to a drive."""
        if self.job_widget.is_running:
            self.job_widget.cancel_job()
        else:
            super().reject()
