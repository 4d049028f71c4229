"""The views of search by example and of sense clustering."""

from command_checks import check_commands
from support import get_panel_records
from toy_treebank import write_toy_treebank
from word_view_support import assert_figures_are_exportable, list_highlighted_forms, open_word_view

SCOPE_NAMES = ("Like this one", "Senses")


def test_views_open_on_exportable_examples(tiny_user):
    for scope in SCOPE_NAMES:
        assert_figures_are_exportable(open_word_view(tiny_user, scope))


def test_commands_reproduce_the_tables(tiny_user, tmp_path, capsys):
    tiny_user.drop_files(write_toy_treebank(tmp_path, sentence_count=15))
    tiny_user.type_text("the", open_word_view(tiny_user, "Senses").word_input.field)
    check_commands(tiny_user, [tiny_user.get_view("Words", scope) for scope in SCOPE_NAMES], capsys)


def test_plain_text_is_searched_and_clustered_and_an_empty_one_is_rejected(tiny_user, tmp_path):
    text_path = tmp_path / "text.txt"
    text_path.write_text("The owl saw a fox. An owl slept. No fox saw the owl.", "utf-8")
    search_view = open_word_view(tiny_user, "Like this one")
    tiny_user.drop_files(text_path)
    tiny_user.wait_for_long_jobs()
    tiny_user.type_text("One fox hunts.")
    tiny_user.click_figure(search_view.sentence_panel, word_index=1)
    tiny_user.select_option(search_view.options["form_filter"], "Only the same")
    assert {row["right"] for row in get_panel_records(search_view.lines_panel)} == {".", "saw the owl."}
    tiny_user.click_figure(search_view.lines_panel, key=("use", search_view.query.result.row_indexes[0]))
    assert len(get_panel_records(search_view.lines_panel)) == 1
    assert tiny_user.context.selection.sentence.text != "One fox hunts."

    senses_view = open_word_view(tiny_user, "Senses")
    assert [row["word"] for row in get_panel_records(senses_view.lines_panel)] == ["fox", "fox"]
    tiny_user.type_text("owl", senses_view.word_input.field)
    tiny_user.click_figure(senses_view.lines_panel, key=("group", 0))
    assert list_highlighted_forms(tiny_user) == ["owl"] * 3
    tiny_user.type_text("heron", senses_view.word_input.field)
    assert "“heron” does not occur as one word in text" in senses_view.lines_panel.message_pane.text_label.text()

    text_path.write_text("", "utf-8")
    tiny_user.drop_files(text_path)
    assert "text is empty" in senses_view.message_pane.text_label.text()
    assert senses_view.message_pane.isVisible()
