"""The views of entity typing."""

from support import get_panel_records
from word_view_support import assert_figures_are_exportable, list_highlighted_forms, open_word_view

from bertology_gui.analyses.entity_typing.evaluation import MAJORITY_METHOD


def test_views_open_on_exportable_examples(tiny_user):
    for scope in ("A term", "Accuracy"):
        assert_figures_are_exportable(open_word_view(tiny_user, scope))


def test_edited_seed_words_apply_to_both_views(tiny_user):
    term_view = open_word_view(tiny_user, "A term")
    tiny_user.type_text("We met Ada Vole today.")
    assert get_panel_records(term_view.types_panel)[0]["term"] == "Ada Vole"
    tiny_user.select_option(term_view.term_choice, "met Ada")
    assert get_panel_records(term_view.types_panel)[0]["term"] == "met Ada"

    def edit_seeds(dialog):
        dialog.editor.setPlainText("Somebody (PER): John")
        tiny_user.click_button(dialog.use_button)
        assert "from 2 to" in dialog.error_box.warnings[0]
        dialog.editor.appendPlainText("Somewhere (LOC): Paris")
        tiny_user.click_button(dialog.use_button)

    tiny_user.handle_next_dialog(edit_seeds)
    tiny_user.click_button(term_view.seeds_control.button)
    tiny_user.wait_until_idle()
    assert {row["type"] for row in get_panel_records(term_view.types_panel)} == {"Somebody", "Somewhere"}
    assert "First save your seed words as seeds.txt." in term_view.build_command_script().notes

    accuracy_view = open_word_view(tiny_user, "Accuracy")
    assert {row["gold"] for row in get_panel_records(accuracy_view.confusions_panel)} == {"Somebody", "Somewhere"}
    tiny_user.click_figure(accuracy_view.accuracy_panel, key=MAJORITY_METHOD)
    assert accuracy_view.method_choice.stored_value == "Commonest type"
    assert "Halvorsen" in list_highlighted_forms(tiny_user)
    assert "Bergen" not in list_highlighted_forms(tiny_user)
