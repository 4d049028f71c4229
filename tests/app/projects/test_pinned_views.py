"""“Go to its view” restores a figure's settings and its data."""

import pytest
from PySide6.QtWidgets import QApplication, QMessageBox
from support import get_panel_records
from toy_treebank import write_toy_treebank

from bertology_gui.engine.hub.library import register_model_directory
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet
from bertology_gui.formats.stimuli.sheet_conversion import build_sheet_table
from bertology_gui.formats.tables.output import save_table

StandardButton = QMessageBox.StandardButton


@pytest.fixture
def user(tiny_user):
    return tiny_user


def write_stimuli(path, name):
    sheet = build_builtin_sheet(name)
    path.parent.mkdir(exist_ok=True)
    save_table(build_sheet_table(sheet.remove_rows(set(range(8, len(sheet.rows))))), path)
    return path


def pin_figure(user, panel):
    user.wait_for_long_jobs()
    user.window.project_figures.pin_figure(panel.figure)
    return get_panel_records(panel)


def go_to_first_pin(user):
    board = user.window.board_controller.board
    board.show_and_raise()
    board.record_list.setCurrentRow(1)
    user.click_button(board.go_to_view_link)
    user.wait_for_long_jobs()


def wait_for_table(user, panel):
    user.qtbot.waitUntil(lambda: user.context.session.is_idle and panel.figure is not None)
    return get_panel_records(panel)


def test_a_pin_restores_its_stimuli_region_and_models(user, launch_app, create_tiny_model, tmp_path):
    # The first region is not the default one.
    region = "subject"
    compared_model = register_model_directory(create_tiny_model("gpt2"))
    user.drop_files(write_stimuli(tmp_path / "first" / "items.csv", "attraction"))
    user.open_view(user.results)
    user.wait_for_long_jobs()
    user.select_option(user.results.model_comparison, compared_model.title, stays_selected=False)
    user.wait_for_long_jobs()
    user.select_option(user.results.region_choice, region)
    expected = pin_figure(user, user.results.contrast_panel)
    assert len({row["model"] for row in expected}) == 2

    user.results.controls.reset_button.click()
    user.drop_files(write_stimuli(tmp_path / "items.csv", "reflexives"))
    user.save_project(tmp_path / "study.bertology")
    next_user = launch_app()
    next_user.drop_files(tmp_path / "study.bertology")
    next_user.answer_message_box(StandardButton.Yes)
    go_to_first_pin(next_user)
    assert next_user.results.contrast_panel.figure.title == f"Contrasts at “{region}”"
    assert get_panel_records(next_user.results.contrast_panel) == expected
    assert not next_user.window.warning_box.warnings


def test_a_pin_without_checksums_opens_by_name_with_a_warning(user, tmp_path):
    user.drop_files(write_stimuli(tmp_path / "items.csv", "attraction"))
    user.open_view(user.results)
    user.wait_for_long_jobs()
    user.select_option(user.results.region_choice, "spillover")
    expected = pin_figure(user, user.results.contrast_panel)
    user.window.project.content.figures[0].stimuli_blob = ""
    user.context.stimuli.replace_sheet(build_builtin_sheet("reflexives"))
    user.save_project(tmp_path / "study.bertology")
    go_to_first_pin(user)
    assert user.results.contrast_panel.figure.title == "Contrasts at “spillover”"
    assert get_panel_records(user.results.contrast_panel) == expected
    assert "only the name of “items.csv”" in user.window.warning_box.warnings[0]


def test_pin_resolves_its_file_by_checksum(user, tmp_path):
    paths = [tmp_path / directory / "story.txt" for directory in ("first", "second")]
    for path, text in zip(paths, ("Owls hunt at night.", "Herons fish at dawn."), strict=True):
        path.parent.mkdir()
        path.write_text(text)
    user.open_view(user.texts)
    user.drop_files(paths[0])
    expected = wait_for_table(user, user.texts.surprisal_panel)
    pin_figure(user, user.texts.surprisal_panel)
    user.drop_files(paths[1])
    assert wait_for_table(user, user.texts.surprisal_panel) != expected
    go_to_first_pin(user)
    assert wait_for_table(user, user.texts.surprisal_panel) == expected

    paths[0].write_text("Bats fly at dusk.")
    user.drop_files(paths[0])
    wait_for_table(user, user.texts.surprisal_panel)
    user.open_view(user.sentence)
    go_to_first_pin(user)
    message_box = QApplication.activeModalWidget()
    assert "“story.txt” that is not at hand" in message_box.text()
    assert user.window.tabs.current_view is user.sentence
    next(button for button in message_box.buttons() if button.text().startswith("Show the view")).click()
    assert user.window.tabs.current_view is user.texts


def test_pin_resolves_its_corpus_by_checksum(user, tmp_path):
    view = user.get_view("Maps", "Layers")
    (tmp_path / "other").mkdir()
    user.drop_files(write_toy_treebank(tmp_path, sentence_count=10))
    user.open_view(view)
    expected = pin_figure(user, view.heatmap_panel)
    user.drop_files(write_toy_treebank(tmp_path / "other", sentence_count=10, seed=1))
    assert wait_for_table(user, view.heatmap_panel) != expected
    go_to_first_pin(user)
    assert wait_for_table(user, view.heatmap_panel) == expected
