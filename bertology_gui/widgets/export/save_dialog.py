"""The save dialog, which confirms every overwrite under the name that is actually written."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from bertology_gui.widgets.message_boxes import confirm_action


def prompt_save_path(
    parent: QWidget,
    title: str,
    default_path: Path,
    formats: Mapping[str, str],
    other_suffixes: Sequence[str] = (),
) -> Path | None:
    """Return the output path, or None if the user cancels.

    `formats` maps suffixes to filter names. A name that ends in none of them and in none of `other_suffixes` gets the
    selected filter's suffix. QFileDialog's `defaultSuffix` is not used: it skips names with a dot, and native dialogs
    apply it after their overwrite check.
    """
    suffix_by_filter = {f"{name} (*{suffix})": suffix for suffix, name in formats.items()}
    accepted_suffixes = {suffix.lower() for suffix in (*formats, *other_suffixes)}
    dialog = QFileDialog(parent, f"Save “{title}”", str(default_path.parent))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(suffix_by_filter))
    dialog.selectFile(default_path.name)
    try:
        while dialog.exec():
            path = Path(dialog.selectedFiles()[0])
            if path.suffix.lower() in accepted_suffixes:
                return path
            suffix = suffix_by_filter.get(dialog.selectedNameFilter(), next(iter(formats)))
            path = path.with_name(path.name + suffix)
            if not path.is_file() or confirm_action(parent, "Replace file", f"{path.name} already exists. Replace it?"):
                return path
        return None
    finally:
        dialog.deleteLater()
