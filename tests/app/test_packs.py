"""Using, installing, making and removing packs in the window."""

import shutil
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox
from sample_pack import SAMPLE_PACK_PATH, WEIGHTS_MEMBER_PATH, extract_sample_pack, flip_bit

from bertology_gui.formats.packs import pack_library
from bertology_gui.formats.packs.reader import PackReader, open_pack


@pytest.fixture(autouse=True)
def pack_directory(tmp_path, monkeypatch):
    """The empty directory in which the program looks for packs. The model cache is empty too."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("BERTOLOGY_PACKS", str(tmp_path / "stick"))
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


def wait_for_packs(user, dialog=None):
    user.qtbot.waitUntil(lambda: not (dialog and dialog.job_widget.is_running) and not user.window.packs.is_verifying)
    user.wait_until_idle()


def click_row(user, table, title):
    (item,) = table.findItems(title, Qt.MatchFlag.MatchRecursive | Qt.MatchFlag.MatchCaseSensitive)
    user.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualItemRect(item).center())


def test_bundled_pack_loads_at_first_launch_and_can_be_repacked(launch_app, pack_directory, tmp_path, monkeypatch):
    original_read = PackReader.read_file
    threads = set()

    def record_thread(*arguments):
        threads.add(threading.current_thread())
        return original_read(*arguments)

    monkeypatch.setattr(PackReader, "read_file", record_thread)
    directory = extract_sample_pack(pack_directory)
    user = launch_app()
    window = user.window
    packs = user.window.packs
    wait_for_packs(user)
    assert window.context.session.model.entry.directory == directory / "models/owlet"
    assert threads and threading.main_thread() not in threads

    user.open_view(user.stimuli)
    user.stimuli.pack_button.menu().popup(user.stimuli.pos())
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        user.qtbot.keyClick(user.stimuli.pack_button.menu(), key)
    user.wait_until_idle()
    assert (user.stimuli.pack_button.isVisible(), window.context.stimuli.sheet.title) == (True, "Owl agreement")

    user.click_button(packs.status_link)
    wait_for_packs(user)
    dialog = packs.library_dialog
    click_row(user, dialog.table, "birds")
    assert (dialog.details_form.labels_by_heading["Licence"].text(), dialog.remove_button.isEnabled()) == (
        "CC0-1.0",
        False,
    )
    user.click_button(dialog.primary_button)
    user.wait_until_idle()
    assert window.context.corpus.corpus.title == "birds"

    packs.open_builder()
    builder = packs.builder_dialog
    lesson_path = tmp_path / "heads.md"
    lesson_path.write_text("# Heads")
    builder.add_files("lessons", [lesson_path])
    click_row(user, builder.table, "birds")
    user.qtbot.keyClick(builder.table, Qt.Key.Key_Space)
    click_row(user, builder.table, "owls")
    user.qtbot.keyClick(builder.table, Qt.Key.Key_Space)
    user.type_text("<b>Day 2</b>", builder.title_field, should_wait=False)
    user.type_text("CC BY 4.0", builder.licence_field, should_wait=False)
    user.answer_save_dialog(tmp_path / "day2")
    user.click_button(builder.primary_button)
    wait_for_packs(user, builder)
    with open_pack(tmp_path / "day2.bertology-pack") as reader:
        licences = {item.title: item.licence for item in reader.manifest.items}
        assert reader.manifest.title == "<b>Day 2</b>"
    assert licences == {"owlet": "CC0-1.0", "birds": "CC0-1.0", "owls": "CC0-1.0", "heads": "CC BY 4.0"}


def test_pack_archive_is_detected_installed_and_removed(launch_app, pack_directory):
    shutil.copy(SAMPLE_PACK_PATH, pack_directory)
    user = launch_app()
    wait_for_packs(user)
    page = user.window.model_page
    dialog = user.window.packs.library_dialog
    assert page.primary_button.text() == "Install the pack (15 kB)"
    user.click_button(page.primary_button)
    wait_for_packs(user, dialog)
    assert user.context.session.model.entry.original_name == "owlet"

    click_row(user, dialog.table, "Owl agreement")
    user.click_button(dialog.primary_button)
    menu = QApplication.activePopupWidget()
    menu.setActiveAction(next(action for action in menu.actions() if action.text() == "Experiments: Reading times"))
    user.qtbot.keyClick(menu, Qt.Key.Key_Return)
    assert user.window.tabs.current_view is user.texts
    # The file has two columns of sentences, so the import asks which is the text.
    user.qtbot.waitUntil(lambda: QApplication.activeModalWidget() is not None)
    user.qtbot.keyClick(QApplication.activeModalWidget(), Qt.Key.Key_Escape)

    user.click_button(user.window.packs.status_link)
    user.handle_next_dialog(lambda message_box: message_box.button(QMessageBox.StandardButton.Yes).click())
    user.click_button(dialog.remove_button)
    wait_for_packs(user, dialog)
    assert (pack_library.list_packs(), dialog.table.topLevelItem(0).text(3)) == ([], "Not installed")


def test_corrupt_pack_is_neither_used_in_place_nor_installed(launch_app, pack_directory):
    directory = extract_sample_pack(pack_directory)
    flip_bit(directory / WEIGHTS_MEMBER_PATH)
    user = launch_app()
    wait_for_packs(user)
    packs = user.window.packs
    assert "does not match its checksum" in user.window.model_page.text_label.text()
    assert (user.context.session.model, packs.status_link.text()) == (None, "A pack is damaged or refused. Details…")
    user.drop_files(directory)
    wait_for_packs(user, packs.library_dialog)
    assert "Copy it again" in packs.library_dialog.job_widget.outcome_label.text()
    assert not any(pack.is_installed for pack in pack_library.list_packs())
