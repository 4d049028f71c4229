"""Downloading, opening and removing corpora in the corpus library's dialog."""

from pathlib import Path

import pytest
from corpus_server import FINNISH_TREEBANK_NAME, TEST_FILE_NAME, TRAIN_FILE_NAME, serve_corpora
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

from bertology_gui.app.libraries.corpus_dialog import CorpusLibraryDialog
from bertology_gui.formats.corpora.corpus_library import find_corpus, load_corpus_catalogue
from bertology_gui.widgets.downloader import Downloader

LEFT_BUTTON = Qt.MouseButton.LeftButton


class CorpusDialogDriver:
    """Operates the dialog without a main window or a model."""

    def __init__(self, qtbot, window):
        self.qtbot = qtbot
        self.downloader = Downloader(window, "corpora")
        self.dialog = CorpusLibraryDialog(self.downloader, window)
        self.dialog.show_corpora()
        with qtbot.waitExposed(self.dialog):
            self.dialog.open()

    @property
    def selected_row(self):
        return [self.dialog.table.currentItem().text(column_index) for column_index in range(5)]

    def select_row(self, title):
        table = self.dialog.table
        [item] = table.findItems(title, Qt.MatchFlag.MatchExactly)
        self.qtbot.mouseClick(table.viewport(), LEFT_BUTTON, pos=table.visualItemRect(item).center())

    def click_button(self, button, text=None):
        assert button.isVisible() and button.isEnabled() and text in (None, button.text())
        self.qtbot.mouseClick(button, LEFT_BUTTON)

    def download_entry(self):
        with self.qtbot.waitSignal(self.downloader.finished, timeout=60_000):
            self.click_button(self.dialog.primary_button, "Download")

    def download_by_name(self, name):
        self.dialog.name_field.selectAll()
        self.qtbot.keyClicks(self.dialog.name_field, name)
        self.click_button(self.dialog.download_button)
        self.qtbot.waitUntil(lambda: not self.downloader.active_download_name, timeout=60_000)

    def remove_entry(self, answer):
        QTimer.singleShot(0, lambda: self.click_button(QApplication.activeModalWidget().button(answer)))
        self.click_button(self.dialog.remove_button)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serve_corpora(tmp_path, monkeypatch) as server:
        yield server


@pytest.fixture
def driver(server, qtbot):
    window = QWidget()
    qtbot.addWidget(window)
    driver = CorpusDialogDriver(qtbot, window)
    yield driver
    driver.downloader.cancel_download()
    driver.dialog.close()


def test_licence_is_shown_before_download_and_corpus_opens_after_it(driver, server, qtbot):
    dialog = driver.dialog
    assert driver.selected_row == ["UD Birds", "English", "2.0 MB", "CC BY-NC 4.0 (non-commercial)", "Not downloaded"]
    assert [text.text() for text in dialog.detail_labels.values()] == [
        "Herons",
        "CC BY-NC 4.0 (non-commercial). For research only.",
        "Heron & <Owl>",
        "github.com/UniversalDependencies/UD_English-Birds aaaaaaaaaaaa",
    ]
    assert (server.requested_names, dialog.remove_button.isEnabled()) == ([], False)
    driver.download_entry()
    assert driver.selected_row[4] == "On this computer"
    with qtbot.waitSignal(dialog.entry_selected) as signal_blocker:
        driver.click_button(dialog.primary_button, "Open")
    assert (signal_blocker.args, dialog.isVisible()) == ([load_corpus_catalogue()["xx_birds"]], False)


def test_cancelled_download_is_not_installed_and_retains_completed_files(driver, server, qtbot):
    dialog = driver.dialog
    server.fault = "stall"
    driver.click_button(dialog.primary_button, "Download")
    qtbot.waitUntil(lambda: driver.downloader.percent > 20, timeout=60_000)
    assert not dialog.primary_button.isEnabled() and not dialog.remove_button.isEnabled()
    driver.click_button(dialog.download_bar.cancel_button)
    assert "was stopped" in dialog.download_bar.status_label.text()
    assert not load_corpus_catalogue()["xx_birds"].directory.exists()
    assert dialog.remove_button.isEnabled()
    server.fault = None
    driver.download_entry()
    assert server.requested_names == [TRAIN_FILE_NAME, TEST_FILE_NAME, TEST_FILE_NAME, "LICENSE.txt"]
    assert not load_corpus_catalogue()["xx_birds"].staging_directory.exists()


def test_benchmark_opens_its_directory_and_can_be_removed(driver, monkeypatch, qtbot):
    dialog = driver.dialog
    corpus_entry = load_corpus_catalogue()["pairs"]
    opened_paths = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened_paths.append(Path(url.toLocalFile())))
    driver.select_row("Benchmark sets")
    assert not dialog.primary_button.isEnabled()
    driver.select_row("Pairs")
    driver.download_entry()
    with qtbot.assertNotEmitted(dialog.entry_selected):
        driver.click_button(dialog.primary_button, "Show folder")
    assert opened_paths == [corpus_entry.directory]
    assert str(corpus_entry.directory) in dialog.error_box.text_label.text()
    driver.remove_entry(QMessageBox.StandardButton.Cancel)
    assert corpus_entry.is_installed
    driver.remove_entry(QMessageBox.StandardButton.Yes)
    assert (corpus_entry.directory.exists(), driver.selected_row[0], driver.selected_row[4]) == (
        False,
        "Pairs",
        "Not downloaded",
    )


def test_treebank_can_be_downloaded_by_name(driver):
    dialog = driver.dialog
    driver.download_by_name("UD Finnish-TTD")
    assert "has no treebank “UD_Finnish-TTD”" in dialog.download_bar.status_label.text()
    driver.download_by_name(f"https://github.com/UniversalDependencies/{FINNISH_TREEBANK_NAME}/")
    assert driver.selected_row == [
        "UD Finnish-TDT",
        "Finnish",
        "0.1 MB",
        "CC BY-NC-SA 4.0 (non-commercial)",
        "On this computer",
    ]
    assert (dialog.detail_labels["Credit"].text(), dialog.primary_button.text()) == (
        "Haikara, Hilja; Pöllö, Pekka",
        "Open",
    )
    driver.remove_entry(QMessageBox.StandardButton.Yes)
    assert (find_corpus(FINNISH_TREEBANK_NAME), driver.selected_row[0]) == (None, "UD Birds")
