"""Typed text is included in a save, and is not discarded without confirmation."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from bertology_gui.formats.stimulus_files import open_sheet
from bertology_gui.storage.projects import project_file

StandardButton = QMessageBox.StandardButton
CONTROL_MODIFIER = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def user(tiny_user):
    return tiny_user


def start_editing_cell(user, text):
    user.open_view(user.stimuli)
    table = user.stimuli.sheet_table
    table.setFocus()
    table.setCurrentIndex(table.model().index(0, 3))
    user.qtbot.keyClick(table, text[0])
    user.qtbot.keyClicks(QApplication.focusWidget(), text[1:])
    return QApplication.focusWidget()


def test_ctrl_s_saves_the_cell_that_is_being_edited(user, tmp_path):
    path = tmp_path / "study.bertology"
    user.save_project(path)
    user.qtbot.keyClick(start_editing_cell(user, "The rope"), Qt.Key.Key_S, CONTROL_MODIFIER)
    project, blobs, _ = project_file.read_project(path)
    assert project_file.load_sheet(blobs, project.stimuli_blob).rows[0][3] == "The rope"


def test_ctrl_s_saves_pending_rule_edits(user, tmp_path):
    path = tmp_path / "study.bertology"
    user.save_project(path)
    view = user.get_view("One example")
    user.open_view(view)
    view.perturbation_controls.rules_field.selectAll()
    user.qtbot.keyClicks(view.perturbation_controls.rules_field, "owl -> heron")
    user.qtbot.keyClick(view.perturbation_controls.rules_field, Qt.Key.Key_S, CONTROL_MODIFIER)
    assert project_file.read_project(path)[0].view_state["rules"] == "owl -> heron"


def test_saving_the_table_includes_the_cell_that_is_being_edited(user, tmp_path):
    start_editing_cell(user, "The rope")
    user.answer_save_dialog(tmp_path / "items.csv")
    user.stimuli.save_link.click()
    user.qtbot.waitUntil((tmp_path / "items.csv").exists)
    assert open_sheet([tmp_path / "items.csv"]).rows[0][3] == "The rope"


def test_closing_prompts_to_save_an_uncommitted_cell_edit(user):
    start_editing_cell(user, "The rope")
    user.answer_message_box(StandardButton.Cancel)
    assert not user.window.close()


@pytest.mark.parametrize(
    ("view_name", "field_name"),
    [("Reading times", "editor"), ("Quick pair", "first_field"), ("List", "editor"), ("Ask", "question_field")],
)
def test_closing_without_a_project_prompts_to_save_typed_text(user, view_name, field_name):
    view = user.get_view(view_name)
    user.open_view(view)
    user.type_text("Owls hunt at night", getattr(view, field_name))
    user.answer_message_box(StandardButton.Cancel)
    assert not user.window.close()
    assert view_name in user.message_box_text
    user.answer_message_box(StandardButton.Discard)
    assert user.window.close()


def test_closing_does_not_prompt_for_lesson_or_history_text(user):
    user.window.view_states.apply_state({"tab": "Experiments", "view": "Texts", "set Text": "Owls hunt at night."})
    user.window.view_states.apply_state({"tab": "Experiments", "view": "Quick pair", "set A": "Owls {hunt|hunts}."})
    user.open_view(user.sentence)
    user.type_text("Owls hunt at night.")
    user.type_text("night, noon", user.sentence.candidate_field)
    user.answer_message_box(StandardButton.Cancel)
    assert user.window.close()


def test_large_paste_is_parsed_on_the_worker_and_preserves_concurrent_edits(user):
    user.open_view(user.stimuli)
    user.click_button(user.stimuli.new_table_button)
    state = user.context.stimuli
    table = user.stimuli.sheet_table
    table.setCurrentIndex(table.model().index(0, 0))
    QApplication.clipboard().setText("The owls near the barn hunt.\tThe owls near the barn hunts.\n" * 2000)
    user.qtbot.keyClick(table, Qt.Key.Key_V, CONTROL_MODIFIER)
    assert state.is_busy and not state.sheet.rows
    state.apply_edit(state.sheet.replace_column(0, "grammatical", state.sheet.roles[0]))
    user.qtbot.waitUntil(lambda: len(state.sheet.rows) == 2000)
    assert state.sheet.headings[0] == "grammatical"
    user.qtbot.keyClick(table, Qt.Key.Key_Z, CONTROL_MODIFIER)
    assert not state.sheet.rows
