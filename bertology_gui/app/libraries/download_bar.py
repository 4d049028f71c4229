"""The progress bar of a download."""

from PySide6.QtWidgets import QProgressBar, QWidget

from bertology_gui.widgets.downloader import Downloader
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_row


class DownloadBar(QWidget):
    """Shows a download's progress with a Cancel button, or the error that ended it."""

    def __init__(self, downloader: Downloader) -> None:
        super().__init__()
        self._downloader = downloader
        self.status_label = create_label(word_wrap=True)
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.setAccessibleName("Download progress")
        self.cancel_button = create_button("Cancel", downloader.cancel_download)
        layout = create_column(self.status_label, create_row(self._progress_bar, self.cancel_button))
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        downloader.changed.connect(self._update_progress)
        self._update_progress()

    def _update_progress(self) -> None:
        self.status_label.setText(self._downloader.status_text)
        self._progress_bar.setMaximum(100 if self._downloader.has_total_size else 0)
        self._progress_bar.setValue(self._downloader.percent)
        for widget in (self._progress_bar, self.cancel_button):
            widget.setHidden(not self._downloader.active_download_name)
