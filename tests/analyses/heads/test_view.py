"""The Attention tab's view of the corpus."""

from PySide6.QtCore import Qt
from support import get_panel_records
from toy_treebank import write_toy_treebank


def test_view_shows_built_in_results_and_then_those_of_a_treebank(user, tmp_path, qtbot):
    user.open_view(user.attention)
    ranking_list = user.attention.ranking_list
    first_item_centre = ranking_list.visualItemRect(ranking_list.item(0)).center()
    qtbot.mouseClick(ranking_list.viewport(), Qt.MouseButton.LeftButton, pos=first_item_centre)
    assert "In UD English-EWT: objects → their verbs, 82%" in user.attention.head_panel.figure.caption
    view = user.heads
    user.open_view(view)
    assert view.summary_panel.figure.title == "Best heads in UD English-EWT"

    user.drop_files(write_toy_treebank(tmp_path, sentence_count=40))
    user.run_suggested_job(view)
    user.click_button(view.correct_cases_check_box)
    user.click_figure(view.summary_panel, key="obj")
    (object_row,) = (row for row in get_panel_records(view.summary_panel) if row["relation"] == "obj")
    assert len(user.window.corpus_pane.sentence_list.examples) == round(object_row["accuracy"] * object_row["count"])
    for level_label, expected_title in (("Coreference", "Coreference in toy"), ("Attention patterns", "Map of heads")):
        user.select_option(view.options["level"], level_label)
        assert view.summary_panel.figure.title == expected_title
    user.click_corpus_sentence(0)
    assert user.attention.head_panel.figure.title == f"Head {object_row['layer']}-{object_row['head']}"


def test_prompt_warns_of_an_english_model_on_a_corpus_in_another_language(user, tmp_path):
    for file_name, expects_warning in (("it_toy-ud-dev.conllu", True), ("en_toy-ud-dev.conllu", False)):
        user.drop_files(write_toy_treebank(tmp_path, file_name, 5))
        user.open_view(user.heads)
        assert ("trained on English" in user.heads.message_pane.text_label.text()) == expects_warning
