"""The main window: invalid input, long jobs, model downloads, the history, accessibility and offline use."""

import itertools
import shutil
import socket

import pytest
from hub_server import MOCK_MODEL_NAME, WEIGHTS_FILE_NAME
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit, QMessageBox, QWidget

from bertology_gui.app.main_window import MainWindow
from bertology_gui.engine.hub import library
from bertology_gui.formats.tables.output import Table


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("owl " * 600, "too long"), ("a" * 200_000, "too long")],
    ids=["empty", "long", "huge"],
)
def test_invalid_text_shows_error_and_is_preserved(launch_app, create_tiny_model, text, cause):
    user = launch_app(create_tiny_model("bert"))
    user.type_text(text)
    for view in (user.sentence, user.attention, user.saliency):
        user.open_view(view)
        assert (view.message_pane.isVisible(), cause in view.message_pane.text_label.text()) == (True, True)
        assert not any(panel.figure for panel in view.panels)
    assert user.window.sentence_bar.first_field.text() == text
    user.type_text("Owls hunt mice")
    assert user.saliency.highlight_panel.isVisible()


def test_only_latest_sentence_is_drawn(user, monkeypatch):
    captions = []
    view = user.sentence.tier_panel.figure_view
    set_figure = view.set_figure

    def record_figure(figure):
        captions.append(figure.caption)
        set_figure(figure)

    monkeypatch.setattr(view, "set_figure", record_figure)
    for text in ("owl " * 300, "An older sentence.", "The newest sentence."):
        user.type_text(text, should_wait=False)
        assert user.sentence.tier_panel.figure is None
    user.wait_until_idle()
    assert captions
    assert all("newest" in caption for caption in captions)


def test_a_long_job_shows_partial_results_and_can_be_stopped(user, qtbot):
    user.type_text("owl " * 509, should_wait=False)
    stop_link = user.window.activity_indicator.stop_link
    qtbot.waitUntil(lambda: stop_link.isVisible() and user.sentence.tier_panel.figure is not None, timeout=60_000)
    user.click_button(stop_link)
    assert user.context.session.is_idle
    qtbot.waitUntil(user.window.activity_indicator.rerun_link.isVisible)
    user.click_button(user.window.activity_indicator.rerun_link)
    assert user.sentence.job.is_running


def test_view_suggests_a_compatible_model_when_unsupported(launch_app, create_tiny_model, bert_engine):
    user = launch_app(create_tiny_model("gpt2"))
    user.type_text("The keys to the cabinet ___")
    assert len(user.sentence.prediction_query.result.slots[0].top_predictions) == 10
    user.open_view(user.syntax)
    assert "no probes" in user.syntax.message_pane.text_label.text()
    user.click_button(user.syntax.message_pane.secondary_link)
    user.wait_until_idle()
    assert "bert-base-cased" in user.syntax.tree_panel.figure.caption
    assert user.window.model_bar.device_box.currentText().startswith("Auto: ")


def test_corrupt_model_directory_shows_error_and_preserves_text(launch_app, create_tiny_model, tmp_path):
    corrupt_directory = shutil.copytree(create_tiny_model("bert"), tmp_path / "broken")
    (corrupt_directory / "model.safetensors").write_bytes(b"cut")
    user = launch_app(create_tiny_model("bert"))
    user.type_text("My own <b>sentence</b>")
    user.drop_files(corrupt_directory)
    user.click_button(user.window.libraries.model_dialog.primary_button)
    user.wait_until_idle()
    assert "weights" in user.window.model_page.text_label.text()
    assert user.window.sentence_bar.first_field.text() == "My own <b>sentence</b>"

    user.window.close()
    next_user = launch_app()
    assert next_user.context.session.model_name == str(create_tiny_model("bert"))
    assert "My own <b>sentence</b>" in next_user.sentence.tier_panel.figure.caption


def test_first_download_can_be_cancelled_and_resumed(launch_app, mock_hub, qtbot):
    user = launch_app(MOCK_MODEL_NAME)
    page = user.window.model_page
    downloader = user.window.libraries.model_downloader
    user.type_text("Owls hunt mice")
    assert (page.primary_button.text(), mock_hub.request_log) == ("Download tiny", [])
    mock_hub.fault = "stall"
    user.click_button(page.primary_button)
    qtbot.waitUntil(lambda: downloader.percent > 20, timeout=60_000)
    user.click_button(page.download_bar.cancel_button)
    assert "was stopped" in page.download_bar.status_label.text()

    mock_hub.fault = None
    user.click_button(page.primary_button)
    qtbot.waitUntil(lambda: user.sentence.tier_panel.figure is not None, timeout=60_000)
    assert dict(mock_hub.request_log)[WEIGHTS_FILE_NAME] > 0
    assert "Owls hunt mice" in user.sentence.tier_panel.figure.caption


def test_library_downloads_a_model_by_name_and_removes_it(launch_app, mock_hub, qtbot, create_tiny_model):
    user = launch_app(create_tiny_model("bert"))
    user.window.libraries.open_model_library()
    dialog = user.window.libraries.model_dialog
    first_item = dialog.table.topLevelItem(0)
    assert [first_item.text(column_index) for column_index in (0, 1, 2, 4)] == [
        "bert-base-cased",
        "English",
        "436 MB",
        "Not downloaded",
    ]
    assert "syntax" in first_item.text(3)
    user.type_text("someone/else", dialog.name_field)
    qtbot.waitUntil(lambda: "no public model" in dialog.download_bar.status_label.text(), timeout=60_000)
    with qtbot.waitSignal(user.window.libraries.model_downloader.finished, timeout=60_000):
        user.type_text(MOCK_MODEL_NAME, dialog.name_field)
    assert dialog.table.currentItem().text(0) == "tiny"
    user.handle_next_dialog(lambda widget: user.click_button(widget.button(QMessageBox.StandardButton.Yes)))
    user.click_button(dialog.remove_button)
    assert not library.get_repository_directory(MOCK_MODEL_NAME).exists()


def test_history_menu_lists_and_restores_sentences(launch_app, create_tiny_model):
    user = launch_app(create_tiny_model("bert"))
    user.type_text("Salt & pepper")
    user.type_text("Owls hunt")
    menu = user.window.sentence_bar.history_menu
    menu.aboutToShow.emit()
    assert [action.text() for action in menu.actions()[:2]] == ["Owls hunt", "Salt && pepper"]
    menu.actions()[1].trigger()
    assert user.context.selection.sentence.text == "Salt & pepper"


def test_window_fits_small_screen_and_has_accessible_names(launch_app, create_tiny_model):
    window: MainWindow = launch_app(create_tiny_model("bert")).window
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in window.findChildren(QLabel))
    assert all(
        widget.accessibleName()
        for widget_class in (QComboBox, QLineEdit)
        for widget in window.findChildren(widget_class)
    )
    assert all(button.text() for button in window.findChildren(QAbstractButton, "link"))


def test_cancelled_export_preserves_existing_file(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("bert"))
    path = tmp_path / "out" / "table.csv"
    path.parent.mkdir()
    user.answer_save_dialog(path)
    user.context.exporter.export_table("Endless", lambda: Table(("number",), zip(itertools.count())))
    path.write_text("earlier")
    user.qtbot.waitUntil(user.window.activity_indicator.stop_link.isVisible)
    user.click_button(user.window.activity_indicator.stop_link)
    assert user.window.statusBar().currentMessage() == f"Stopped: {path} was not saved."
    user.type_text("Owls hunt ___.")
    assert user.sentence.prediction_panel.figure
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


def test_zoom_applies_to_every_widget(launch_app, create_tiny_model):
    window = launch_app(create_tiny_model("bert")).window
    window.context.appearance.set_zoom(1.6)
    sizes = {widget.font().pixelSize() for widget in window.findChildren(QWidget) if widget.isVisible()}
    window.context.appearance.set_zoom(1)
    assert min(sizes) == 21


def test_window_attempts_no_network_connection(launch_app, bert_engine, monkeypatch):
    attempted_addresses = []

    def record_lookup(host, *_, **__):
        attempted_addresses.append(host)
        return []

    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempted_addresses.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", record_lookup)
    user = launch_app()
    user.type_text("Owls hunt.")
    assert user.sentence.tier_panel.figure is not None
    assert attempted_addresses == []
