"""The views of the Probes tab."""

import threading

import corpus_server
import pytest
from support import get_panel_records
from toy_treebank import generate_toy_conllu, write_toy_treebank

from bertology_gui.engine.hub.library import register_model_directory
from bertology_gui.probes import library, scalar_mix
from bertology_gui.probes.cache import VectorCache
from bertology_gui.widgets import initial_probe_trainer

pytestmark = pytest.mark.usefixtures("short_training")


def test_stored_scores_preserve_their_measure_names(user):
    view = user.probes
    user.open_view(view)
    user.select_option(view.options["task"], "Dependency")
    measures = {row["measure"] for row in get_panel_records(view.accuracy_panel)}
    assert measures >= {"Probe", "Control task", "Word type alone", "Commonest label"}


def test_confusion_cell_lists_sentences_that_open_with_the_trained_probes(corpus_user):
    user = corpus_user
    view = user.probing
    pane = user.window.corpus_pane
    user.open_view(view)
    user.select_option(view.options["task"], "Number")
    user.run_suggested_job(view)
    assert {"control", "selectivity", "word_type", "baseline", "low"} <= set(get_panel_records(view.curve_panel)[0])

    user.click_figure(view.curve_panel, layer=3)
    assert view.confusion_panel.figure.title == "Confusions at layer 3"
    cell = get_panel_records(view.confusion_panel)[0]
    cell_labels = (cell["gold"], cell["predicted"])
    user.click_figure(view.confusion_panel, key=tuple(map(view.result.class_names.index, cell_labels)))
    examples = pane.sentence_list.examples
    assert sum(len(example.word_indexes) for example in examples) == cell["count"]

    user.click_corpus_sentence(0)
    assert user.probes.isVisible()
    word_id = examples[0].word_indexes[0] + 1
    label_rows = get_panel_records(user.probes.labels_panel)
    (label_row,) = (row for row in label_rows if (row["layer"], row["index"]) == (3, word_id))
    assert (label_row["gold"], label_row["label"]) == cell_labels

    user.type_text("the owls met the king")
    assert get_panel_records(user.probes.labels_panel)[1]["label"] in ("Sing", "Plur")
    user.click_button(pane.show_all_link)
    assert len(pane.sentence_list.examples) == 120


def test_chart_compares_several_models_or_several_tasks(corpus_user, create_tiny_model):
    user = corpus_user
    view = user.probing
    library_entry = register_model_directory(create_tiny_model("gpt2"))
    user.run_suggested_job(view)
    user.select_option(view.chart_choice, "Several models")
    user.select_option(view.add_series_choice, library_entry.title, stays_selected=False)
    user.wait_for_long_jobs()
    assert len({row["model"] for row in get_panel_records(view.curve_panel)}) == 2

    user.select_option(view.chart_choice, "Several labels")
    user.select_option(view.add_series_choice, "Relation of an arc", stays_selected=False)
    user.wait_for_long_jobs()
    assert {row["task"] for row in get_panel_records(view.curve_panel) if row["mix_weight"]} == {"upos", "arc"}

    user.click_figure(view.curve_panel, key="arc")
    user.select_option(view.case_choice, "det as det")
    user.click_corpus_sentence(0)
    selection = user.context.selection
    assert user.probes.options.get_value("partner_index") == selection.gold_sentence.heads[selection.word] - 1


def test_corpus_job_yields_to_interactive_requests_and_can_be_stopped(corpus_user, qtbot, monkeypatch):
    def run_until_cancelled(*arguments):
        progress = arguments[-1]
        while True:
            progress.report_fraction(0.5)
            threading.Event().wait(0.01)

    user = corpus_user
    view = user.probing
    monkeypatch.setattr(scalar_mix, "fit_scalar_mix", run_until_cancelled)
    user.open_view(view)
    user.select_option(view.chart_choice, "Several labels")
    user.click_button(view.run_button)
    qtbot.waitUntil(lambda: view.result is not None, timeout=60_000)
    user.open_view(user.attention)
    user.type_text("Owls hunt")
    assert "Owls hunt" in user.attention.head_panel.figure.caption
    assert view.job.is_running

    stop_link = user.window.activity_indicator.stop_link
    qtbot.waitUntil(stop_link.isVisible)
    user.click_button(stop_link)
    user.open_view(view)
    assert not view.job.is_running
    assert "was stopped" in view.warning_list.text_label.text()
    assert view.confusion_panel.figure is not None


def test_initial_training_downloads_a_treebank_if_none_is_open(
    launch_app, create_tiny_model, tmp_path, monkeypatch, qtbot
):
    contents_by_name = {
        corpus_server.TRAIN_FILE_NAME: generate_toy_conllu(60).encode(),
        corpus_server.TEST_FILE_NAME: generate_toy_conllu(9, seed=1).encode(),
    }
    monkeypatch.setitem(corpus_server.CATALOGUE[0], "files", corpus_server.format_file_listing(contents_by_name))
    monkeypatch.setattr(corpus_server, "TREEBANK_FILES", contents_by_name)
    monkeypatch.setattr(initial_probe_trainer, "_DEFAULT_TREEBANK", "xx_birds")
    with corpus_server.serve_corpora(tmp_path, monkeypatch) as server:
        user = launch_app(create_tiny_model("gpt2"))
        view = user.probes
        user.open_view(view)
        assert "CC BY-NC 4.0" in view.message_pane.text_label.text()
        assert server.requested_names == []
        user.click_button(view.message_pane.primary_button)
        qtbot.waitUntil(lambda: view.labels_panel.figure is not None, timeout=60_000)
    assert view.accuracy_panel.figure.title == "Accuracy on Birds"


def test_sample_preview_is_labelled_and_then_replaced(corpus_user, tmp_path, monkeypatch):
    user = corpus_user
    view = user.probing
    user.drop_files(write_toy_treebank(tmp_path, "large.conllu", 900))
    titles = []
    set_figure = view.curve_panel.figure_view.set_figure

    def record_title(figure):
        titles.append(figure.title)
        set_figure(figure)

    monkeypatch.setattr(view.curve_panel.figure_view, "set_figure", record_title)
    user.run_suggested_job(view)
    assert list(dict.fromkeys(titles)) == ["Part of speech in a sample of large", "Part of speech in large"]
    assert [probes.is_sample for probes in library.list_user_probes().values()] == [False]

    cache_dialog = user.window.libraries.cache_dialog
    cache_dialog.open()
    assert VectorCache().used_bytes > 0
    user.click_button(cache_dialog.clear_button)
    assert VectorCache().used_bytes == 0
    assert cache_dialog.usage_label.text() == "0.00 GB in use, of 20.0 GB"


def test_closing_the_corpus_reactivates_the_built_in_probes(user, tmp_path):
    user.drop_files(write_toy_treebank(tmp_path, sentence_count=30))
    user.run_suggested_job(user.probing)
    assert user.context.probes.get_active_path("upos") in library.list_user_probes()
    user.context.corpus.close_corpus()
    assert user.context.probes.get_active_path("upos") in library.list_builtin_probes()
