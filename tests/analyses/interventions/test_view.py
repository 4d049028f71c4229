"""The Interventions view, and the effect of an ablated head on the other views."""

import pytest
from command_checks import check_commands
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton
from support import GOLD_CONLLU, get_panel_records
from toy_treebank import write_toy_treebank

from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet


@pytest.mark.parametrize(
    ("set_name", "region_name", "expected_target", "expected_foil"),
    [("garden-paths", "critical verb", "slid", None), ("attraction", "local noun", "house", "houses")],
)
def test_item_link_opens_interventions_on_the_selected_region(
    tiny_user, capsys, set_name, region_name, expected_target, expected_foil
):
    user = tiny_user
    sheet = build_builtin_sheet(set_name)
    user.context.stimuli.replace_sheet(sheet.remove_rows(set(range(8, len(sheet.rows)))))
    user.open_view(user.results)
    user.wait_for_long_jobs()
    user.select_option(user.results.region_choice, region_name)
    item_pane = user.results.item_pane
    row_index = [item_entry.item_index for item_entry in item_pane.entries].index(0)
    cell_centre = item_pane.table.visualRect(item_pane.table.model().index(row_index, 0)).center()
    user.qtbot.mouseClick(item_pane.table.viewport(), Qt.MouseButton.LeftButton, pos=cell_centre)
    user.click_button(
        next(link for link in item_pane.findChildren(QToolButton) if link.text() == "Find what causes it")
    )
    user.wait_until_idle()
    view = user.causes
    result = view.result
    assert result.sentence.forms[result.word_index] == result.target == expected_target
    if expected_foil:
        assert result.foil == expected_foil
    else:
        assert f"“{result.foil}”, the model's most probable other word" in view.warning_list.warnings[0]
        check_commands(user, [view], capsys)


def test_patching_panel_prompts_for_sentence_b_until_it_is_typed(tiny_user):
    view = tiny_user.causes
    tiny_user.open_view(view)
    tiny_user.type_text("The dog ___ here.")
    tiny_user.context.selection.set_candidates(["is", "are"])
    tiny_user.type_text("", view.source_field)
    assert "needs a sentence B" in view.patching_panel.message_pane.text_label.text()
    tiny_user.type_text("The men ___ here.", view.source_field)
    assert ("dog", "men") in {(row["word"], row["other_word"]) for row in get_panel_records(view.patching_panel)}


def test_ablated_head_affects_every_view_until_it_is_restored(tiny_user, tmp_path):
    user = tiny_user

    def read_first_values():
        """Return a value from each of three views, and whether its caption names the ablated head."""
        readings = []
        for view, panel, column in (
            (user.sentence, user.sentence.prediction_panel, "probability"),
            (user.pair, user.pair.preference_panel, "logprob"),
            (user.texts, user.texts.surprisal_panel, "surprisal"),
        ):
            user.open_view(view)
            user.wait_for_long_jobs()
            readings.append((get_panel_records(panel)[0][column], "without head 1-2" in panel.figure.caption))
        return readings

    user.texts.editor.setPlainText("The lamp was lit.")
    user.texts.editor.commit_edit()
    intact_view_values = read_first_values()
    user.open_view(user.causes)
    head_rows = get_panel_records(user.causes.ablation_panel)
    (expected_contrast,) = (row["contrast"] for row in head_rows if (row["layer"], row["head"]) == (1, 2))
    user.click_figure(user.causes.ablation_panel, layer=1, head=2)
    user.open_view(user.attention)
    user.click_button(user.attention.ablation_box)
    banner = user.window.ablation_banner
    assert banner.isVisible()
    assert "head 1-2" in banner.text_label.text()
    for (ablated_value, has_ablation_label), (intact_value, _) in zip(
        read_first_values(), intact_view_values, strict=True
    ):
        assert ablated_value != intact_value
        assert has_ablation_label
    user.open_view(user.causes)
    assert user.causes.result.baseline_contrast == pytest.approx(expected_contrast, abs=1e-3)

    corpus_path = tmp_path / "gold.conllu"
    corpus_text = "".join(GOLD_CONLLU.replace("heron", f"heron{index}") for index in range(20))
    corpus_path.write_text(corpus_text, encoding="utf-8")
    user.drop_files(corpus_path)
    user.open_view(user.probing)
    user.click_button(user.probing.run_button)
    user.wait_for_long_jobs()
    assert "not saved" in user.probing.warning_list.warnings[0]
    job_states = [(job.ablated_heads, job.probes_path) for job in user.context.jobs.list_jobs(user.probing.spec)]
    assert job_states == [(((1, 2),), None), ((), *user.context.probes.descriptions_by_path)]

    user.click_button(banner.restore_button)
    assert user.probing.result.provenance.ablated_heads == ()
    assert not banner.isVisible()
    assert read_first_values() == intact_view_values


@pytest.mark.usefixtures("short_training")
@pytest.mark.parametrize(("view_name", "column"), [("parsing", "uuas_all_heads"), ("probing", "score_all_heads")])
def test_corpus_result_with_an_ablated_head_includes_the_intact_model(tiny_user, tmp_path, view_name, column):
    tiny_user.drop_files(write_toy_treebank(tmp_path, sentence_count=40))
    view = getattr(tiny_user, view_name)
    tiny_user.context.session.set_ablated_heads([(2, 1)])
    tiny_user.run_suggested_job(view)
    ablated_rows = get_panel_records(view.curve_panel)
    tiny_user.click_button(tiny_user.window.ablation_banner.restore_button)
    intact_rows = get_panel_records(view.curve_panel)
    intact_scores = [row["score"] for row in intact_rows]
    assert [row[column] for row in ablated_rows] == intact_scores
    assert [row["score"] for row in ablated_rows] != intact_scores
    assert column not in intact_rows[0]
