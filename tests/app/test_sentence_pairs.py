"""Two sentences in the bar: read separately by default, and as one input by choice or for a pair model."""

import json

import pytest
from command_checks import check_commands, format_csv, parse_rounded_rows
from PySide6.QtCore import QSettings
from support import TINY_NLI_MODEL, TINY_QA_MODEL, TINY_SENTIMENT_MODEL, get_panel_records

from bertology_gui.cli.main import run_command
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.storage.projects import project_file
from bertology_gui.storage.projects.project_file import BlobStore, Project

FIRST_TEXT = "The dog raced past the gate fell."
SECOND_TEXT = "The dog that raced past the gate fell."


def type_pair(user, first_text=FIRST_TEXT, second_text=SECOND_TEXT):
    """Enter two sentences in the sentence bar, and return its pair pair_controls."""
    sentence_bar = user.window.sentence_bar
    user.type_text(first_text)
    if not sentence_bar.pair_button.isChecked():
        user.click_button(sentence_bar.pair_button)
    user.type_text(second_text, sentence_bar.second_field)
    return sentence_bar.pair_controls


def get_tables(user, views):
    """Open each view and return one rounded table of it: the logit lens of the Sentence tab, or else the first."""
    tables = []
    for view in views:
        user.open_view(view)
        panel = view.logit_lens_panel if view is user.sentence else view.panels[0]
        tables.append(parse_rounded_rows(format_csv(panel.figure.build_table())))
    return tables


def test_separate_reading_matches_single_sentence_results(launch_app, create_tiny_model, capsys):
    user = launch_app(create_tiny_model("gpt2"))
    views = [user.attention, user.get_view("Context", "One word"), user.sentence]
    user.context.selection.set_indices(layer=2, head=1)
    expected_tables_by_side = []
    expected_word_records = []
    for side_name, text in (("A", FIRST_TEXT), ("B", SECOND_TEXT)):
        user.type_text("Owls")
        user.type_text(text)
        expected_tables_by_side.append(get_tables(user, views))
        expected_word_records += [{"sentence": side_name} | row for row in get_panel_records(user.sentence.tier_panel)]

    pair_controls = type_pair(user)
    assert pair_controls.separately_button.isChecked()
    assert get_panel_records(user.sentence.tier_panel) == expected_word_records
    for side_button, expected_tables in zip(pair_controls.side_buttons, expected_tables_by_side, strict=True):
        user.click_button(side_button)
        assert get_tables(user, views) == expected_tables
    check_commands(user, views, capsys)
    surprisals = []
    for command_line in user.sentence.build_command_script().command_lines[1:]:
        assert run_command(command_line.arguments) == 0
        header, *rows = parse_rounded_rows(capsys.readouterr().out)
        surprisals += [row[header.index("surprisal")] for row in rows]
    assert surprisals == pytest.approx([row["surprisal"] for row in expected_word_records], abs=0.011)


def test_selected_word_determines_the_selected_sentence(launch_app, create_tiny_model):
    user = launch_app(create_tiny_model("gpt2"))
    selection = user.context.selection
    pair_controls = type_pair(user)
    user.click_figure(user.sentence.tier_panel, key=1, word_index=3)
    assert pair_controls.side_buttons[1].isChecked()
    assert selection.sentence.text == SECOND_TEXT
    assert user.sentence.prediction_panel.figure.title == "In the place of “raced”"
    user.click_button(pair_controls.side_buttons[0])
    assert (selection.sentence.text, selection.word) == (FIRST_TEXT, 2)


def test_one_input_reading_is_stored_in_the_project(launch_app, create_tiny_model, tmp_path, capsys):
    user = launch_app(create_tiny_model("gpt2"))
    pair_controls = type_pair(user)
    user.click_figure(user.sentence.tier_panel, key=1, word_index=3)
    separate_state = user.window.view_states.capture_state()
    separate_predictions = get_panel_records(user.sentence.prediction_panel)
    user.click_button(pair_controls.one_input_button)
    user.wait_until_idle()
    assert user.sentence.prediction_panel.figure.title == "In the place of “raced”"
    assert get_panel_records(user.sentence.prediction_panel) != separate_predictions
    assert "--second" in user.sentence.build_command_script().command_lines[0].arguments
    check_commands(user, [user.sentence], capsys)
    user.save_project(tmp_path / "pair.bertology")

    user.window.view_states.apply_state(separate_state)
    user.wait_until_idle()
    assert get_panel_records(user.sentence.prediction_panel) == separate_predictions
    user.drop_files(tmp_path / "pair.bertology")
    assert user.context.selection.sentence.segment_texts == (FIRST_TEXT, SECOND_TEXT)


@pytest.mark.parametrize("source", ["project", "lesson", "history", "example"])
def test_pair_stored_without_a_reading_is_one_input(launch_app, create_tiny_model, tmp_path, source):
    view_state = {"sentence": FIRST_TEXT, "second": SECOND_TEXT, "word": "10"}
    if source == "history":
        settings = QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat)
        settings.setValue("history", json.dumps([{"text": FIRST_TEXT, "second": SECOND_TEXT, "word": 10}]))
    user = launch_app(create_tiny_model("bert"))
    if source == "project":
        project_file.write_project(tmp_path / "old.bertology", Project(view_state=view_state), BlobStore())
        user.drop_files(tmp_path / "old.bertology")
    elif source == "lesson":
        type_pair(user, FIRST_TEXT, "Owls hunt.")
        (tmp_path / "old.md").write_text(f"## A\n```view\nsecond: {SECOND_TEXT}\nword: 10\n```")
        user.drop_files(tmp_path / "old.md")
    elif source == "example":
        user.window.sentence_bar.show_example("A pair of sentences")
        user.wait_until_idle()
    assert len(user.context.selection.sentence.segment_texts) == 2
    assert user.context.selection.word == (7 if source == "example" else 9)
    assert user.window.sentence_bar.pair_controls.one_input_button.isChecked()

    pair_controls = type_pair(user, "Owls hunt.", "Owls hunts.")
    assert pair_controls.separately_button.isChecked()
    assert user.context.selection.sentence.second_start is None


def test_model_determines_the_default_reading(launch_app, create_tiny_model):
    user = launch_app(create_tiny_model("bert"))
    pair_controls = type_pair(user)
    for model_arguments, segment_count, can_separate in (
        (TINY_NLI_MODEL, 2, False),
        (TINY_QA_MODEL, 2, False),
        (("bert", ModelTask.CLASSES, ("not_equivalent", "equivalent")), 2, True),
        (("bert", ModelTask.CLASSES, ("LABEL_0", "LABEL_1")), 2, True),
        (TINY_SENTIMENT_MODEL, 1, True),
    ):
        user.window.model_bar.load_model(str(create_tiny_model(*model_arguments)))
        user.wait_until_idle()
        assert len(user.sentence.prediction_query.result.sentence.segment_texts) == segment_count
        assert pair_controls.separately_button.isEnabled() == can_separate


def test_tree_contrast_keeps_pair_order_when_the_second_sentence_is_selected(user):
    pair_controls = type_pair(user)
    user.click_button(pair_controls.side_buttons[1])
    view = user.open_view_by_name("Two sentences")
    assert [result.sentence.text for result in view.result.sentence_results] == [FIRST_TEXT, SECOND_TEXT]
    user.click_figure(view.trees_panel, key="B", word_index=2)
    assert user.context.selection.sentence.forms[user.context.selection.word] == "that"
