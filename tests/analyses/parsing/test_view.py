"""The views of the Syntax tab."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox
from support import GOLD_CONLLU, get_panel_records, read_treebank
from toy_treebank import write_toy_treebank

from bertology_gui.probes import library

pytestmark = pytest.mark.usefixtures("short_training")


def test_syntax_view_updates_with_layer_method_and_overlay(user, qtbot):
    user.open_view(user.probes)
    user.click_figure(user.probes.labels_panel, word_index=1, layer=3)
    view = user.syntax
    user.open_view(view)
    assert view.tree_panel.figure.title == "Tree at layer 3"
    qtbot.keyClick(view.layer_slider, Qt.Key.Key_Right)
    user.select_option(view.options["method"], "Structural")
    assert [panel.figure.title for panel in view.panels] == ["Tree at layer 4", "Distances", "Depths", "Probe space"]
    for overlay_label, expected_title in (("Another layer", "layer 0"), ("An attention head", "attention head")):
        user.select_option(view.overlay_choice, overlay_label)
        assert f"Below: {expected_title}" in view.tree_panel.figure.caption


def test_pasted_gold_tree_sets_the_words_and_marks_differing_arcs(user, qtbot, tmp_path):
    view = user.syntax
    user.open_view(view)
    user.select_option(view.overlay_choice, "A gold tree")
    paste_dialog = user.context.corpus_opener.paste_dialog
    paste_dialog.editor.setPlainText(GOLD_CONLLU.replace("\tnsubj\t", "\tobj\t"))
    qtbot.waitUntil(paste_dialog.use_button.isEnabled, timeout=30_000)
    user.click_button(paste_dialog.use_button)
    user.wait_until_idle()
    assert user.window.sentence_bar.first_field.text() == "The heron didn't move."
    differing_arcs = [(row["word"], row["relation"]) for row in get_panel_records(view.tree_panel) if row["differs"]]
    assert differing_arcs == [("heron", "nsubj"), ("heron", "obj")]

    def export_conllu(export_dialog):
        export_dialog.format_box.setCurrentText("CoNLL-U")
        user.answer_save_dialog(tmp_path / "tree.conllu")
        user.click_button(export_dialog.save_button)

    user.handle_next_dialog(export_conllu)
    user.click_button(view.tree_panel.buttons_by_name["export"])
    assert read_treebank(tmp_path / "tree.conllu").sentences[0].sentence.forms[2:4] == ["did", "n't"]
    user.type_text("The heron moved.")
    assert "Below" not in view.tree_panel.figure.caption


def test_click_in_sentence_b_selects_the_aligned_word_of_sentence_a(user):
    view = user.two
    user.open_view(view)
    assert view.result.request.method == "structural"
    user.select_option(view.example_choice, "No attractor")
    assert [row["word"] for row in get_panel_records(view.trees_panel) if row["index"] == 3] == ["is", "beside"]
    user.type_text("The lamps are flickering.", view.second_field)
    user.click_figure(view.distances_panel, key="B", word_index=1)
    assert {row["other"] for row in get_panel_records(view.distances_panel)} >= {"lamp", "lamps"}
    assert user.context.selection.word == 1


def test_initial_probes_can_be_trained_exported_removed_and_imported(corpus_user, tmp_path, launch_app):
    user = corpus_user
    user.run_suggested_job(user.syntax)
    assert user.syntax.tree_panel.figure
    user.open_view(user.sentence)
    assert get_panel_records(user.sentence.tier_panel)[3]["upos"]

    user.window.libraries.open_probe_library()
    dialog = user.window.libraries.probe_dialog
    user.answer_save_dialog(tmp_path / "shared")
    user.click_button(dialog.share_button)
    user.answer_message_box(QMessageBox.StandardButton.Yes)
    user.click_button(dialog.remove_button)
    dialog.reject()
    user.open_view(user.syntax)
    assert library.list_user_probes() == {}
    assert "no probes" in user.syntax.message_pane.text_label.text()

    user.drop_files(tmp_path / "shared.safetensors")
    dialog.reject()
    user.window.close()
    relaunched_user = launch_app()
    relaunched_user.open_view(relaunched_user.syntax)
    assert "trained on toy" in relaunched_user.syntax.tree_panel.figure.methods_text


def test_corpus_view_lists_errors_and_tests_probes_on_another_treebank(corpus_user, tmp_path):
    user = corpus_user
    view = user.parsing
    sentence_list = user.window.corpus_pane.sentence_list
    user.run_suggested_job(view)
    user.select_option(view.options["measure"], "Heads and relations")
    user.click_figure(view.curve_panel, layer=3)
    worst_relation_row = min(get_panel_records(view.detail_panel), key=lambda row: row["score"])
    user.click_figure(view.detail_panel, key=worst_relation_row["relation"])
    expected_error_count = round((1 - worst_relation_row["score"]) * worst_relation_row["count"])
    assert sum(len(example.word_indexes) for example in sentence_list.examples) == expected_error_count

    user.click_button(view.worst_sentences_button)
    worst_example = sentence_list.examples[0]
    user.click_corpus_sentence(0)
    gold_rows = [row for row in get_panel_records(user.syntax.tree_panel) if row["tree"] == "gold tree"]
    assert tuple(row["index"] - 1 for row in gold_rows if row["differs"]) == worst_example.word_indexes

    user.drop_files(write_toy_treebank(tmp_path, "other.conllu", 20, seed=3))
    user.open_view(view)
    user.select_option(view.probe_source, "Test these: toy")
    user.run_suggested_job(view)
    assert "trained on toy, on other" in view.curve_panel.figure.caption
