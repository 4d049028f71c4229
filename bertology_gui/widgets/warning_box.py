"""A box for warnings, of which a corpus can produce hundreds."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFrame, QPlainTextEdit

from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.text.segmentation import add_ltr_mark
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_link, create_row


class WarningBox(QFrame):
    """Shows the first `max_line_count` warnings, and a link to a dialog with all of them."""

    def __init__(self, max_line_count: int, can_close: bool = False) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._max_line_count = max_line_count
        self.warnings: list[str] = []
        self.text_label = create_label(word_wrap=True)
        self.more_link = create_link("Show more…", self._show_all_warnings)
        self.close_link = create_link("Close", lambda: self.set_warnings(()))
        text_row = create_row(self.text_label)
        if can_close:
            text_row.addWidget(self.close_link)
        text_row.setStretch(0, 1)
        layout = create_column(text_row, self.more_link)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        self.setLayout(layout)
        self.hide()

    def set_warnings(self, warnings: Iterable[str]) -> None:
        """Replace the warnings, dropping duplicates. The box is hidden while there are none."""
        self.warnings = list(dict.fromkeys(warnings))
        lines = (add_ltr_mark(truncate_text(warning, 400)) for warning in self.warnings[: self._max_line_count])
        self.text_label.setText("\n".join(lines))
        self.more_link.setText(f"Show {len(self.warnings) - self._max_line_count:,} more…")
        self.more_link.setVisible(len(self.warnings) > self._max_line_count)
        self.setVisible(bool(self.warnings))

    def _show_all_warnings(self) -> None:
        dialog = QDialog(self.window())
        dialog.setWindowTitle("Notices")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        editor = QPlainTextEdit(plainText="\n".join(self.warnings), readOnly=True)
        editor.setAccessibleName("Notices")
        dialog.setLayout(create_column(editor, create_row(None, create_button("Close", dialog.reject))))
        dialog.resize(820, 460)
        dialog.open()
