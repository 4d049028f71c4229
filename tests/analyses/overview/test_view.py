"""The Sentence tab, and what the views of the sentence share."""

import csv

import openpyxl
import pypdf
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication
from support import SAMPLE_SENTENCE, get_panel_records


def test_a_typed_sentence_appears_in_all_five_tabs(user, qtbot):
    user.type_text("Owls hunt.")
    user.type_text(SAMPLE_SENTENCE)
    for tab_index, view in enumerate(user.sentence_views):
        qtbot.keyClick(user.window, Qt.Key(Qt.Key.Key_1 + tab_index), Qt.KeyboardModifier.ControlModifier)
        user.wait_until_idle()
        assert view.isVisible()
        assert all(panel.figure for panel in view.panels if panel.isVisible())
        assert any("conductors" in row.values() for row in get_panel_records(view.panels[0]))


def test_candidates_for_a_masked_word_are_compared_and_shared_with_saliency(user):
    view = user.sentence
    user.type_text("The keys to the cabinet are here.")
    user.click_figure(view.tier_panel, word_index=5)
    user.type_text("are/is", view.candidate_field)
    plural_row, singular_row = (row for row in get_panel_records(view.prediction_panel) if row["kind"] == "candidate")
    assert (plural_row["word"], singular_row["word"]) == ("are", "is")
    assert plural_row["probability"] > singular_row["probability"]
    assert {row["layer"] for row in get_panel_records(view.logit_lens_panel)} == set(range(13))

    user.open_view(user.saliency)
    assert user.saliency.result.target_info.score_formula == "log P(are) − log P(is)"
    user.type_text("were", user.saliency.target_fields.foil_field)
    assert len({row["method"] for row in get_panel_records(user.saliency.bar_panel)}) == 5
    assert "“are” rather than “were”" in user.saliency.bar_panel.figure.caption

    user.open_view(view)
    assert view.candidate_field.text() == "are, were"
    user.type_text("The keys to the cabinets are here.")
    assert user.context.selection.word == 5
    assert view.candidate_field.text() == "are, were"
    user.type_text("Owls are awake.")
    user.click_figure(view.tier_panel, word_index=1)
    assert view.candidate_field.text() == ""


def test_edited_word_boundaries_persist_after_typing_and_restart(user, qtbot, launch_app):
    user.type_text("New York sleeps")

    def join_words(dialog):
        dialog.editor.setPlainText("New Yor\nsleeps")
        assert not dialog.apply_button.isEnabled()
        dialog.editor.setPlainText("New York\nsleeps")
        user.click_button(dialog.apply_button)

    user.handle_next_dialog(join_words)
    user.click_button(user.window.sentence_bar.words_button)
    qtbot.keyClick(user.window.sentence_bar.first_field, Qt.Key.Key_Return)
    user.wait_until_idle()
    assert [row["word"] for row in get_panel_records(user.sentence.tier_panel)] == ["New York", "sleeps"]
    user.type_text("New York sleeps late")
    user.window.close()
    assert launch_app().window.context.selection.sentence.forms == ["New York", "sleeps", "late"]


def test_copy_and_export_have_a_white_background_in_the_dark_theme(user, qtbot, tmp_path):
    user.context.appearance.set_scheme("dark")
    panel = user.sentence.tier_panel
    user.click_button(panel.buttons_by_name["copy"])
    assert QApplication.clipboard().image().pixelColor(0, 0).name() == "#ffffff"
    QApplication.clipboard().clear()

    def save_at_column_width(dialog):
        user.click_button(dialog.preset_links["Column"])
        user.answer_save_dialog(tmp_path / "words")
        user.click_button(dialog.save_button)

    user.handle_next_dialog(save_at_column_width)
    user.click_button(panel.buttons_by_name["export"])
    (page,) = pypdf.PdfReader(tmp_path / "words.pdf").pages
    assert "violinist" in page.extract_text()
    assert float(page.mediabox.width) == pytest.approx(218, abs=1)
    for file_name in ("words.xlsx", "words.csv"):
        user.answer_save_dialog(tmp_path / file_name)
        user.click_button(panel.buttons_by_name["data"])
        qtbot.waitUntil((tmp_path / file_name).exists, timeout=30_000)
    assert openpyxl.load_workbook(tmp_path / "words.xlsx").active["B3"].value == "violinist"
    csv_rows = list(csv.reader((tmp_path / "words.csv").read_text("utf-8").splitlines()))
    assert csv_rows[6][2] == "conductor | s"


@pytest.mark.slow
def test_every_example_works_in_every_tab(user):
    user.saliency.options["methods"].set_value(("gradient-x-input",))
    for example_action in user.window.sentence_bar.examples_menu.actions():
        example_action.trigger()
        for view in user.sentence_views:
            user.open_view(view)
            assert all(panel.figure for panel in view.panels if panel.isVisible()), (
                example_action.text(),
                view.tab_title,
            )
            assert not view.message_pane.isVisible()
