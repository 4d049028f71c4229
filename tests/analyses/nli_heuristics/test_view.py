"""The Heuristics view of the Challenges tab."""

from command_checks import check_commands
from support import TINY_NLI_MODEL, get_panel_records


def test_pairs_are_generated_from_the_lexicon_or_read_from_a_file(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("bert"))
    view = user.open_view_by_name("Heuristics")
    assert view.message_pane.primary_button.text() == "Switch to nli-MiniLM2-L6-H768"
    assert not view.run_button.isVisible()
    user.window.model_bar.load_model(str(create_tiny_model(*TINY_NLI_MODEL)))
    user.wait_for_long_jobs()
    assert [row["count"] for row in get_panel_records(view.accuracy_panel)] == [30, *[50] * 6]
    job = view.job
    view.refresh_view()
    assert view.job is job

    user.click_button(view.lexicon_link)
    user.replace_multiline_text("people elf", view.lexicon_field)
    assert "needs a kind of word and a colon" in view.message_pane.text_label.text()
    user.replace_multiline_text("people: elf, troll, witch", view.lexicon_field)
    assert view.build_command_script().command_lines[0].notes == ["First save the lexicon as lexicon.txt."]
    user.click_figure(view.accuracy_panel, key=("subsequence", "entailment", ""))
    assert view.pair_pane.title_label.text().startswith("Subsequence, entailed")
    assert len(view.pair_pane.entries) == 50
    view.pair_pane.table.selectRow(0)
    assert {"elf", "troll", "witch"} & set(user.context.selection.sentence.forms)
    assert user.window.sentence_bar.second_field.text()

    path = tmp_path / "mine.csv"
    path.write_text("premise,hypothesis\nA.,\n")
    user.drop_files(path)
    user.qtbot.waitUntil(lambda: "line 2" in view.message_pane.text_label.text())
    path.write_text("premise,hypothesis,label,heuristic\nIt rained.,It was wet.,entailment,weather\n")
    user.drop_files(path)
    user.qtbot.waitUntil(lambda: view.dataset.has_files)
    user.wait_for_long_jobs()
    assert [row["heuristic"] for row in get_panel_records(view.accuracy_panel)] == ["weather"]
    user.click_button(view.dataset.close_link)
    user.wait_for_long_jobs()
    assert len(get_panel_records(view.accuracy_panel)) == 7


def test_dropped_mnli_file_is_loaded_and_scored(launch_app, create_tiny_model, tmp_path, capsys):
    user = launch_app(create_tiny_model(*TINY_NLI_MODEL))
    view = user.open_view_by_name("Heuristics")
    path = tmp_path / "mnli.csv"
    path.write_text("premise,hypothesis,label\nIt rained.,It was wet.,entailment\n")
    user.drop_files(path)
    user.qtbot.waitUntil(lambda: view.dataset.has_files)
    user.wait_for_long_jobs()
    assert view.files == {"ordinary": path}
    assert [row["count"] for row in get_panel_records(view.accuracy_panel)] == [1, *[50] * 6]
    check_commands(user, [view], capsys)
