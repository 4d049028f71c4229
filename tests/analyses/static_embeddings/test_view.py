"""The views of neighbours and analogies."""

from command_checks import check_commands
from support import get_panel_records
from word_view_support import assert_figures_are_exportable, open_word_view

from bertology_gui.plotting.export.rendering import ExportOptions, FigureRenderer


def test_views_open_on_exportable_examples(tiny_user):
    for name in ("Similar", "One", "A set of them"):
        assert_figures_are_exportable(open_word_view(tiny_user, name))


def test_neighbours_update_on_selection_click_and_typing(tiny_user):
    tiny_user.click_figure(tiny_user.sentence.tier_panel, word_index=3)
    view = open_word_view(tiny_user, "Similar")
    assert get_panel_records(view.neighbours_panel)[0]["query"] == "thanked"

    neighbour = get_panel_records(view.neighbours_panel)[1]["word"]
    tiny_user.click_figure(view.neighbours_panel, key=neighbour)
    assert get_panel_records(view.neighbours_panel)[0]["query"] == neighbour

    tiny_user.type_text("<b>, river", view.options["comparison_words"])
    token_counts = [(row["other"], row["other_pieces"]) for row in get_panel_records(view.cosines_panel)[:2]]
    assert token_counts == [("<b>", 3), ("river", 1)]
    assert "&lt;·b·&gt;" in FigureRenderer(view.cosines_panel.figure, ExportOptions()).to_bytes(".svg").decode()
    command_lines = view.build_command_script().command_lines
    assert ["--compare" in command_line.arguments for command_line in command_lines] == [False, True]

    tiny_user.type_text("🦉", view.word_input.field)
    assert "does not know “🦉”" in view.message_pane.text_label.text()
    assert view.neighbours_panel.figure is None


def test_typed_analogy_replaces_the_example_pairs(tiny_user):
    view = open_word_view(tiny_user, "One")
    tiny_user.type_text("walk walked sing sang", view.analogy_field)
    assert [row["word"] for row in get_panel_records(view.offsets_panel)] == ["walk", "walked", "sing", "sang"]


def test_question_set_lists_a_section_and_handles_an_invalid_file(tiny_user, tmp_path, capsys):
    view = open_word_view(tiny_user, "A set of them")
    tiny_user.click_figure(view.accuracy_panel, key=1)
    assert {outcome.question.section for outcome in view.question_table.entries} == {"Capitals"}

    for file_name, content in (("valid.txt", ": royal\nman woman king queen\n"), ("invalid.txt", "man woman\n")):
        (tmp_path / file_name).write_text(content, "utf-8")
        view.open_file(tmp_path / file_name)
        tiny_user.qtbot.waitUntil(lambda: tiny_user.context.session.is_idle)
        assert [row["section"] for row in get_panel_records(view.accuracy_panel)] == ["royal", "All"]
    assert "Not opened. invalid.txt, line 1" in view.warning_list.warnings[0]
    check_commands(tiny_user, [view], capsys)
