"""The import dialog, from an ambiguous file to a result, a project and a command."""

import pytest
from command_checks import check_commands
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication
from sample_stimuli import PAIRS, SENTENCES, STIMULUS_ITEMS, list_pairs, list_sentences, write_rows
from sample_workbooks import write_workbook
from support import TINY_SENTIMENT_MODEL

from bertology_gui.widgets.importing.dialog import ImportDialog


def wait_for_dialog(user):
    def is_ready():
        dialog = QApplication.activeModalWidget()
        return isinstance(dialog, ImportDialog) and not dialog.is_reading

    user.qtbot.waitUntil(is_ready, timeout=60_000)
    user.qtbot.wait(20)
    return QApplication.activeModalWidget()


def answer_question(user, text):
    dialog = wait_for_dialog(user)
    user.click_button(next(button for button in dialog.question_box.buttons if button.text().startswith(text)))
    return wait_for_dialog(user)


def choose_role(user, column_index, title):
    header = wait_for_dialog(user).table.horizontalHeader()
    position = QPoint(header.sectionViewportPosition(column_index) + 12, 8)
    user.qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=position)
    menu = QApplication.activePopupWidget()
    action = next(action for action in menu.actions() if action.text() == title)
    user.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
    return wait_for_dialog(user)


def finish_import(user):
    user.click_button(wait_for_dialog(user).import_button)
    user.qtbot.waitUntil(lambda: user.context.session.is_idle, timeout=60_000)
    user.wait_until_idle()


def list_preview(dialog):
    return [row.text for row in dialog.preview.entries]


def reopen_project(user, start, tmp_path):
    user.save_project(path := tmp_path / "study.bertology")
    user = start()
    user.window.project_files.open_project(path)
    user.qtbot.waitUntil(lambda: user.context.session.is_idle, timeout=60_000)
    user.wait_until_idle()
    assert QApplication.activeModalWidget() is None
    return user


def test_answered_import_is_reproduced_by_command_and_project(tiny_user, launch_app, tmp_path, capsys, monkeypatch):
    user = tiny_user
    user.open_view(user.stimuli)
    user.drop_files(write_rows(tmp_path / "lines.txt", [[text] for pair in PAIRS for text in pair[::-1]]))
    assert not wait_for_dialog(user).import_button.isEnabled()
    dialog = answer_question(user, "The second is good")
    assert [row.label for row in dialog.preview.entries[:2]] == ["1, bad", "1, good"]
    finish_import(user)
    assert list_pairs(user.context.stimuli.stimuli) == PAIRS
    check_commands(user, [user.results], capsys)
    user = reopen_project(user, launch_app, tmp_path)
    assert list_pairs(user.context.stimuli.stimuli) == PAIRS
    monkeypatch.chdir(tmp_path)
    check_commands(user, [user.results], capsys)
    assert "--file lines.txt --alternate bad good" in user.results.build_command_script().text


def test_cancelling_preserves_the_open_stimuli(tiny_user, tmp_path):
    user = tiny_user
    sheet = user.context.stimuli.sheet
    user.open_view(user.stimuli)
    user.drop_files(write_rows(tmp_path / "lines.txt", [[text] for text in SENTENCES]))
    user.qtbot.keyClick(wait_for_dialog(user), Qt.Key.Key_Escape)
    assert user.context.stimuli.sheet is sheet and user.stimuli.warning_list.warnings[0].startswith("Not opened.")


def test_condition_editor_selects_columns_of_each_condition(tiny_user, tmp_path):
    user = tiny_user
    rows = [[f"The {noun}", "sold", "given", end] for _, noun, _, end in STIMULUS_ITEMS]
    table = [["Start", "Ambiguous", "Unambiguous", "End"], *rows]
    user.open_view(user.stimuli)
    user.drop_files(write_workbook(tmp_path / "items.xlsx", Pilot=table[:3], Final=table))
    dialog = answer_question(user, "Final")
    user.select_option(dialog.layout_controls.layout_choice, "Chosen columns")
    assert not wait_for_dialog(user).import_button.isEnabled()
    grid = dialog.layout_controls.condition_editor.grid
    for row_index, column_index in ((0, 3), (1, 2)):
        cell = grid.visualItemRect(grid.item(row_index, column_index))
        user.qtbot.mouseClick(
            grid.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(cell.left() + 9, cell.center().y())
        )
        wait_for_dialog(user)
    assert list_preview(dialog)[:2] == ["The heron sold hungry.", "The heron given hungry."]
    user.select_option(dialog.layout_controls.critical_region_choice, "End")
    finish_import(user)
    stimuli = user.context.stimuli.stimuli
    assert (stimuli.item_count, stimuli.suites[0].critical_region) == (6, 2)
    assert "--sheet Final --condition a Start Ambiguous End" in user.stimuli.build_command_script().text


def test_roles_can_be_changed_and_undone_after_automatic_import(tiny_user, tmp_path):
    user = tiny_user
    user.open_view(user.stimuli)
    user.drop_files(write_rows(tmp_path / "pairs.csv", [["good", "bad"], *(pair[::-1] for pair in PAIRS)]))
    user.click_button(user.stimuli.import_options_link)
    dialog = choose_role(user, 1, "Covariate")
    assert not dialog.import_button.isEnabled() and "bad sentences" in dialog.question_box.message_label.text()
    user.click_button(dialog.undo_link)
    assert list_preview(choose_role(user, 1, "Good sentence")) == SENTENCES
    finish_import(user)
    assert list_pairs(user.context.stimuli.stimuli) == PAIRS


def test_encoding_choice_updates_preview_and_command(tiny_user, tmp_path):
    user = tiny_user
    pair = ["Çocuğu ışıkta gördüm.", "Çocuğa ışıkta gördüm."]
    user.open_view(user.stimuli)
    user.drop_files(write_rows(tmp_path / "pairs.csv", [["good", "bad"], pair], "cp1254"))
    dialog = wait_for_dialog(user)
    user.select_option(dialog.file_controls.encoding_choice, "Unicode (UTF-8)")
    assert "not text in utf_8" in wait_for_dialog(user).question_box.message_label.text()
    user.select_option(dialog.file_controls.encoding_choice, "Turkish")
    assert list_preview(wait_for_dialog(user)) == pair
    finish_import(user)
    assert list_sentences(user.context.stimuli.stimuli) == pair
    assert "--encoding cp1254" in user.stimuli.build_command_script().text


def test_text_import_plan_is_saved_in_the_project(tiny_user, launch_app, tmp_path, capsys):
    user = tiny_user
    words = [
        [sentence_index, word, word[::-1]] for sentence_index in (0, 2) for word in SENTENCES[sentence_index].split()
    ]
    user.open_view(user.texts)
    user.drop_files(write_rows(tmp_path / "words.csv", [["a", "b", "c"], *words]))
    answer_question(user, "b")
    assert list_preview(choose_role(user, 0, "Separates texts")) == SENTENCES[0:3:2]
    finish_import(user)
    user = reopen_project(user, launch_app, tmp_path)
    assert [" ".join(text.words) for text in user.texts.editor.texts.texts] == SENTENCES[0:3:2]
    check_commands(user, [user.texts], capsys)


def test_corpus_import_plan_is_saved_in_the_project(tiny_user, launch_app, tmp_path):
    user = tiny_user
    rows = [["word", "gloss", "kind"], ["Ugle", "owl", "n"], ["flyr", "flies", "v"]]
    user.drop_files(write_rows(tmp_path / "words.csv", rows))
    user.click_button(user.window.corpus_pane.import_options_link)
    assert list_preview(choose_role(user, 1, "Word")) == ["owl flies"]
    finish_import(user)
    user = reopen_project(user, launch_app, tmp_path)
    assert user.context.corpus.corpus.sentences[0].sentence.text == "owl flies"


@pytest.mark.parametrize("label", ["label_a", "label_b"])
def test_dataset_import_prompts_for_labels(launch_app, create_tiny_model, tmp_path, label):
    user = launch_app(create_tiny_model(*TINY_SENTIMENT_MODEL))
    view = user.get_view("Saliency", "File")
    user.open_view(view)
    rows = [["text", "label_a", "label_b"], *([text, "POSITIVE", "NEGATIVE"] for text in SENTENCES[:2])]
    user.drop_files(write_rows(tmp_path / "reviews.csv", rows))
    answer_question(user, label)
    finish_import(user)
    assert view.dataset.get_examples().items[0].answers == (rows[1][rows[0].index(label)],)
