"""Overwrite confirmation, suffixes and the parent window of save dialogs."""

import pytest
from PySide6.QtWidgets import QMessageBox

from bertology_gui.storage.projects import project_file

StandardButton = QMessageBox.StandardButton


@pytest.fixture
def user(tiny_user):
    return tiny_user


def decline_overwrite(user, path):
    """Enter `path`, decline the overwrite, and cancel the file dialog when it reopens."""
    user.answer_save_dialog(
        path,
        lambda: user.answer_message_box(
            StandardButton.Cancel, lambda: user.handle_next_dialog(lambda dialog: dialog.reject())
        ),
    )


def test_saving_a_project_confirms_overwriting_the_suffixed_name(user, tmp_path):
    name = "study 1.2"
    existing_path = tmp_path / f"{name}.bertology"
    existing_path.write_text("earlier work")
    decline_overwrite(user, tmp_path / name)
    assert not user.window.project_files.save_project()
    assert existing_path.name in user.message_box_text
    assert existing_path.read_text() == "earlier work"

    user.answer_save_dialog(tmp_path / name, lambda: user.answer_message_box(StandardButton.Yes))
    assert user.window.project_files.save_project()
    assert project_file.read_project(existing_path)[0].view_state["tab"] == "Sentence"


def test_suffix_is_appended_to_an_export_name_with_a_dot(user, tmp_path):
    user.answer_save_dialog(tmp_path / "table 1.2")
    user.context.exporter.export_data(user.sentence.tier_panel.figure)
    user.qtbot.waitUntil((tmp_path / "table 1.2.xlsx").exists)
    user.answer_save_dialog(tmp_path / "table.csv")
    user.context.exporter.export_data(user.sentence.tier_panel.figure)
    user.qtbot.waitUntil((tmp_path / "table.csv").exists)


def test_board_export_dialogs_are_parented_to_the_board(user):
    user.click_button(user.sentence.tier_panel.buttons_by_name["pin"])
    board = user.window.board_controller.board
    with user.qtbot.waitActive(board):
        board.show_and_raise()
    parents = []

    def cancel_file_dialog(dialog):
        parents.append(dialog.parent())
        dialog.reject()

    def accept_options(dialog):
        user.qtbot.waitUntil(dialog.isActiveWindow)
        dialog.accept()
        user.handle_next_dialog(cancel_file_dialog)

    user.handle_next_dialog(accept_options)
    user.click_button(board.preview_panel.buttons_by_name["export"])
    assert parents == [board]


def test_a_project_is_saved_when_the_data_directory_is_not_writable(user, tmp_path, monkeypatch):
    # A path below a regular file cannot be created even by root.
    (tmp_path / "file").touch()
    monkeypatch.setenv("BERTOLOGY_HOME", str(tmp_path / "file" / "home"))
    user.answer_save_dialog(tmp_path / "study.bertology")
    assert user.window.project_files.save_project()
