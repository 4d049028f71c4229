"""The page that replaces the tabs while no model is loaded."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar

from bertology_gui.app.libraries.download_bar import DownloadBar
from bertology_gui.engine.hub.library import load_model_catalog
from bertology_gui.errors import ModelNotInstalledError
from bertology_gui.formats.packs.manifest import format_byte_count
from bertology_gui.formats.packs.pack_library import Pack
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.downloader import Downloader
from bertology_gui.widgets.primitives import MessagePane, create_label, create_link, create_row
from bertology_gui.widgets.state.session import describe_error


class ModelPage(MessagePane):
    """Shows the welcome text, the progress of a download, or why the model could not be loaded."""

    pack_requested = Signal(Path)

    def __init__(self, context: AppContext, downloader: Downloader) -> None:
        super().__init__()
        self._context = context
        self._session = context.session
        self._downloader = downloader
        self._title_label = create_label(style="title")
        self._model_pack: Pack | None = None
        self._pack_error_message = ""
        self._last_model_name = ""
        self._verification_bar = QProgressBar(textVisible=False)
        self._verification_bar.setAccessibleName("Checking the model")
        self.download_bar = DownloadBar(downloader)
        for text_label in (self._title_label, self.download_bar.status_label):
            text_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._library_link = create_link("Choose another model, or one from a folder…", context.open_model_library)
        self.body_layout.insertWidget(0, self._title_label)
        self.body_layout.addWidget(self._verification_bar)
        self.body_layout.addWidget(self.download_bar)
        self.body_layout.addLayout(create_row(None, self._library_link, None))
        context.session.model_changed.connect(self._update_message)
        downloader.changed.connect(self._update_message)
        self._update_message()

    def set_installable_packs(self, installable_packs: list[Pack], error_messages: list[str]) -> None:
        """Offer the first of `installable_packs` that has a model, and show the first error message."""
        self._model_pack = next(
            (
                pack
                for pack in installable_packs
                if any(pack_item.kind == "models" for pack_item in pack.manifest.items)
            ),
            None,
        )
        self._pack_error_message = f"\n\n{error_messages[0]}" if error_messages else ""
        if self._session.load_error:
            self._update_message()

    def show_verification_progress(self, fraction: float) -> None:
        """Show the progress, from 0 to 1, of verifying a pack's model."""
        if fraction < 0.999:
            self.show_message("Checking that its pack is whole. This is needed only once, and you can type meanwhile.")
            self._verification_bar.setValue(round(100 * fraction))
            self._verification_bar.show()
        else:
            self._update_message()

    def _update_message(self) -> None:
        self._verification_bar.hide()
        error = self._session.load_error
        title = Path(self._session.model_name).name
        is_missing = isinstance(error, ModelNotInstalledError)
        if self._session.model:
            self._last_model_name = self._session.model_name
        last_model_name = self._last_model_name
        go_back_action = (
            (f"Go back to {Path(last_model_name).name}", partial(self._context.load_model, last_model_name))
            if last_model_name
            else None
        )
        self.download_bar.setVisible(is_missing)
        self._library_link.setVisible(is_missing)
        if error is None:
            self._title_label.setText(f"Loading {title or 'the model'}…")
            self.show_message("This takes a few seconds. You can type meanwhile.")
        elif is_missing and (pack := self._model_pack):
            self._title_label.setText("Welcome to BERTology")
            self.show_message(
                f"The pack “{pack.title}” lies beside the program, with {pack.manifest.summary}.\n"
                "Installing it needs no network.",
                (
                    f"Install the pack ({format_byte_count(pack.manifest.size)})",
                    partial(self.pack_requested.emit, pack.path),
                ),
            )
        elif isinstance(error, ModelNotInstalledError):
            size = (
                f" ({load_model_catalog()[error.name].size_megabytes:,} MB)"
                if error.name in load_model_catalog()
                else ""
            )
            download_action = f"Download {title}{size}", partial(self._downloader.start_download, error.name)
            self._title_label.setText(f"{title} is not on this computer" if last_model_name else "Welcome to BERTology")
            introduction = "BERTology" if last_model_name else "To begin, BERTology needs a language model. It"
            self.show_message(
                f"{introduction} downloads {title} once, from huggingface.co.\n"
                "After that it works without a network, and what you type never leaves this computer.\n"
                f"If you were given a pack, drop it on this window instead.{self._pack_error_message}",
                None if self._downloader.active_download_name else download_action,
                go_back_action,
            )
        else:
            self._title_label.setText(f"{title} could not be loaded")
            self.show_message(
                describe_error(error), ("Open the model library…", self._context.open_model_library), go_back_action
            )
