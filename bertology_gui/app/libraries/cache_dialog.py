"""The dialog of the word vector cache."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QProgressBar, QWidget

from bertology_gui.errors import InputError
from bertology_gui.probes.cache import MAX_LIMIT_GB, VectorCache, set_cache_limit
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_row


class CacheDialog(QDialog):
    """Shows the cache's size, and lets the user set its limit in GB or clear it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Stored word vectors")
        self.setMinimumWidth(520)
        explanation = (
            "A model's vectors for a corpus are kept on disk, so that the next probe on it is quick. They take about "
            "4 GB for 100,000 words in BERT. When the limit is reached, the oldest go. Clearing them loses no result "
            "and no probe, but a stopped experiment then starts afresh."
        )
        self.usage_label = create_label(style="heading")
        self._directory_label = create_label(style="muted", word_wrap=True)
        self._directory_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._usage_bar = QProgressBar(textVisible=False)
        self._usage_bar.setAccessibleName("Share of the limit in use")
        self.limit_field = QDoubleSpinBox(decimals=1, minimum=0.1, maximum=MAX_LIMIT_GB, suffix=" GB")
        self.limit_field.setAccessibleName("Limit")
        self.limit_field.findChildren(QWidget)[0].setAccessibleName("Limit")
        self.apply_button = create_button(
            "Set the limit", lambda: self._apply_change(lambda: set_cache_limit(self.limit_field.value()))
        )
        self.clear_button = create_button("Clear now", lambda: self._apply_change(VectorCache().delete_all_files))
        self._error_label = create_label(style="notice", word_wrap=True)
        buttons = create_row(
            create_label("Limit"),
            self.limit_field,
            self.apply_button,
            None,
            self.clear_button,
            create_button("Close", self.reject),
        )
        self.setLayout(
            create_column(
                create_label(explanation, word_wrap=True),
                self.usage_label,
                self._usage_bar,
                self._directory_label,
                self._error_label,
                buttons,
            )
        )
        self._timer = QTimer(self, interval=1000)
        self._timer.timeout.connect(self._update_usage)
        self.finished.connect(self._timer.stop)

    def open(self) -> None:
        self.limit_field.setValue(VectorCache().limit_bytes / 1e9)
        self._error_label.hide()
        self._update_usage()
        self._timer.start()
        super().open()

    def _apply_change(self, action: Callable[[], None]) -> None:
        try:
            action()
            self._error_label.hide()
        except InputError as error:
            self._error_label.setText(str(error))
            self._error_label.show()
        self._update_usage()

    def _update_usage(self) -> None:
        cache = VectorCache()
        used_bytes = cache.used_bytes
        self.usage_label.setText(f"{used_bytes / 1e9:,.2f} GB in use, of {cache.limit_bytes / 1e9:,.1f} GB")
        self._usage_bar.setValue(min(100, round(100 * used_bytes / max(1, cache.limit_bytes))))
        self._directory_label.setText(f"In {cache.directory}")
        self.clear_button.setEnabled(used_bytes > 0)
