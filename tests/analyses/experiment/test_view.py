"""The Stimuli and Results views."""

import csv
from dataclasses import replace

import pytest
from command_checks import check_commands
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox
from support import get_panel_records

from bertology_gui.engine.hub.library import register_model_directory
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet
from bertology_gui.formats.stimuli.sheet_conversion import build_sheet_table
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.formats.tables.output import save_table

CONTROL_MODIFIER = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def user(launch_app, create_tiny_model):
    return launch_app(create_tiny_model("bert"))


def click_cell(user, table, row_index, column_index):
    cell_centre = table.visualRect(table.model().index(row_index, column_index)).center()
    user.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell_centre)
    user.wait_until_idle()


def open_results(user, sheet):
    """Open `sheet` and return the Results view, which is then visible."""
    user.context.stimuli.replace_sheet(sheet)
    user.open_view(user.results)
    return user.results


def compute_accuracy_rows(user):
    """Show the Results view, wait for its job, and return the table of its main figure."""
    user.open_view(user.results)
    user.wait_for_long_jobs()
    return get_panel_records(user.results.main_panel)


def test_a_dropped_spreadsheet_is_scored_listed_and_exported(user, tmp_path):
    sheet = build_builtin_sheet("attraction").remove_rows(set(range(16, 96)))
    workbook_path = tmp_path / "stimuli.xlsx"
    save_table(build_sheet_table(sheet), workbook_path)
    user.drop_files(workbook_path)
    assert user.window.tabs.current_view is user.stimuli
    assert "4 items: attractor" in user.stimuli.design_label.text()

    user.click_button(user.stimuli.score_button)
    user.wait_for_long_jobs()
    view = user.results
    assert view.contrast_panel.figure.title == "Contrasts at “critical verb”"
    user.click_figure(view.main_panel, word_index=4)
    user.click_figure(view.contrast_panel, key=2)
    (interaction_row,) = (
        row
        for row in get_panel_records(view.contrast_panel)
        if (row["region"], row["kind"]) == ("spillover", "interaction")
    )
    assert sum(item_entry.sort_score for item_entry in view.item_pane.entries) / 4 == pytest.approx(
        interaction_row["difference"]
    )
    click_cell(user, view.item_pane.table, 0, 2)
    assert user.context.selection.candidates in (("was", "were"), ("is", "are"))
    assert user.context.selection.patch_source_text

    script_path = tmp_path / "model.R"
    user.answer_save_dialog(script_path)
    user.click_button(view.script_export_link)
    user.qtbot.waitUntil(script_path.exists)
    assert 'region <- "spillover"' in script_path.read_text()
    with (tmp_path / "model-surprisal.csv").open(encoding="utf-8") as table_file:
        assert len(list(csv.reader(table_file))) == 1 + 16 * 6


def test_sheet_supports_typing_paste_and_undo(user):
    view = user.stimuli
    table = view.sheet_table
    state = user.context.stimuli
    user.open_view(view)
    user.click_button(view.new_table_button)
    click_cell(user, table, 0, 0)
    QApplication.clipboard().setText("Bad\tGood\nOwls hunts.\tOwls hunt.\nIt rain.\t\n")
    user.qtbot.keyClick(table, Qt.Key.Key_V, CONTROL_MODIFIER)
    user.wait_until_idle()
    assert state.sheet.roles == (ColumnRole.BAD, ColumnRole.GOOD)
    assert "1 item cannot be scored" in view.flag_table.title_label.text()
    assert table.highlighted_rows == {1}

    click_cell(user, table, 1, 1)
    user.qtbot.keyClick(table, "I")
    user.qtbot.keyClicks(QApplication.focusWidget(), "t rains.")
    user.qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    user.qtbot.waitUntil(lambda: state.sheet.rows[1][1] == "It rains.")
    assert compute_accuracy_rows(user)[0]["scored"] == 2

    user.open_view(view)
    next(action for action in table.build_column_menu(0).actions() if action.text() == "Covariate").trigger()
    assert "needs one of bad sentences" in view.warning_list.warnings[0]
    assert not view.score_button.isEnabled()
    for _ in range(2):
        user.qtbot.keyClick(table, Qt.Key.Key_Z, CONTROL_MODIFIER)
    accuracy_row = compute_accuracy_rows(user)[0]
    assert (accuracy_row["scored"], accuracy_row["not_scored"]) == (1, 1)

    user.handle_next_dialog(lambda message_box: message_box.button(QMessageBox.StandardButton.Cancel).click())
    assert not user.window.close()


def test_an_unreadable_file_does_not_replace_the_sheet(user, tmp_path):
    user.open_view(user.stimuli)
    path = tmp_path / "invalid.xlsx"
    path.write_text("no")
    user.drop_files(path)
    assert "Not opened" in user.stimuli.warning_list.warnings[0]
    assert len(user.context.stimuli.sheet.rows) == 96


def test_a_long_job_starts_on_request_and_can_be_stopped_and_resumed(user):
    view = open_results(user, build_builtin_sheet("agreement-en", 60))
    assert view.message_pane.primary_button.text() == "Score 600 sentences"
    assert not user.context.jobs.running_jobs
    user.select_option(view.options["method"], "Only the word")
    user.click_button(view.message_pane.primary_button)
    user.click_button(view.run_button)
    assert not user.context.jobs.running_jobs
    assert view.run_button.text() == "Go on"

    user.click_button(view.run_button)
    user.wait_for_long_jobs()
    accuracy_rows = get_panel_records(view.main_panel)
    assert [row["attractors"] for row in accuracy_rows] == [*"01234", "All items"]
    user.click_figure(view.main_panel, key=(0, "3"))
    outcomes = [item_entry.outcome for item_entry in view.item_pane.entries]
    assert outcomes == sorted(outcomes)
    assert sum(outcomes) / 60 == pytest.approx(accuracy_rows[3]["accuracy"])


def test_accuracy_only_preserves_accuracies_and_adds_its_flag(launch_app, create_tiny_model):
    user = launch_app(create_tiny_model("gpt2"))
    view = open_results(user, build_builtin_sheet("agreement-en", 60))
    user.select_option(view.options["sample_size"], "10 from each")
    expected_rows = compute_accuracy_rows(user)
    user.click_button(view.options["accuracy_only"])
    assert compute_accuracy_rows(user) == expected_rows
    assert not view.table_export_link.isEnabled()
    assert view.result.scores[0].preferences is not None
    assert "--accuracy-only" in view.build_command_script().command_lines[0].arguments


def test_accuracy_only_is_hidden_for_a_masked_model(user):
    view = open_results(user, build_builtin_sheet("agreement-en", 60))
    assert view.options["sample_size"].isVisible()
    assert not view.options["accuracy_only"].isVisible()


def test_a_causal_model_is_compared_with_a_masked_model(user, create_tiny_model, capsys):
    register_model_directory(create_tiny_model("gpt2"))
    view = open_results(user, build_builtin_sheet("polarity"))
    user.select_option(view.model_comparison, "tiny-gpt2", stays_selected=False)
    user.wait_for_long_jobs()
    assert len({row["model"] for row in get_panel_records(view.contrast_panel)}) == 2
    check_commands(user, [view], capsys)
    user.select_option(view.model_comparison, "Take out", stays_selected=False)
    assert len({row["model"] for row in get_panel_records(view.main_panel)}) == 1


def test_reset_restores_the_method_of_a_published_set(user):
    view = open_results(user, replace(build_builtin_sheet("agreement-en", 2), method="slot"))
    user.select_option(view.options["method"], "Whole sentence, by word")
    view.reset_to_defaults()
    user.wait_for_long_jobs()
    assert view.result.request.method == "slot"


def test_the_command_fixes_the_generator_seed_beside_a_sample_seed(user):
    view = open_results(user, build_builtin_sheet("agreement-en"))
    view.options["sample_size"].select_value(10)
    user.wait_for_long_jobs()
    assert "--generator-seed" not in view.build_command_script().text
    view.options["seed"].setValue(7)
    user.wait_for_long_jobs()
    assert "--generator-seed 0" in view.build_command_script().text
