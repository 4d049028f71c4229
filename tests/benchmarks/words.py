"""Times the Words tab in the real window, and scores its methods. Needs ../shared, and a display for the timings.

python tests/benchmarks/words.py [speed] [analogies] [entities] [senses]

Set BERTOLOGY_HOME to a persistent directory to keep the 10 GB of word vectors between runs.
"""

import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

lazy import numpy as np
lazy from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
lazy from PySide6.QtTest import QTest
lazy from PySide6.QtWidgets import QApplication

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.analyses.entity_typing import evaluation
lazy from bertology_gui.analyses.static_embeddings import analogy_scores
lazy from bertology_gui.app.launch import open_window
lazy from bertology_gui.engine.core import Engine
lazy from bertology_gui.engine.hub.library import DEFAULT_MODEL
lazy from bertology_gui.framework.corpus_analysis import EncodedSplits
lazy from bertology_gui.framework.word_index import IndexRequest, index_corpus
lazy from bertology_gui.probes.cache import VectorCache
lazy from bertology_gui.probes.splits import split_train_dev_test
lazy from bertology_gui.progress import NULL_PROGRESS
lazy from bertology_gui.text.sentence import Sentence

DATA_DIRECTORY = Path(__file__).parents[3] / "shared" / "data"
QUERY_WORDS = [
    *("violin", "river", "seven", "angry", "between", "Paris", "swim", "copper"),
    *("yellow", "doctor", "winter", "slowly", "bread", "wolf", "theory"),
]


def print_durations(name, durations):
    """Print the median and maximum of `durations`, which are in seconds."""
    median_ms = 1000 * statistics.median(durations)
    print(f"{name}: median {median_ms:.0f} ms, maximum {1000 * max(durations):.0f} ms", flush=True)


def time_action(action, is_done, panel=None):
    """Return the seconds from calling `action` until `is_done` returns True and `panel` is painted."""
    start_time = time.perf_counter()
    event_loop = QEventLoop()

    def quit_if_done():
        if is_done():
            event_loop.quit()

    timer = QTimer(interval=1)
    action()
    timer.timeout.connect(quit_if_done)
    timer.start()
    event_loop.exec()
    if panel:
        panel.figure_view.viewport().repaint()
    return time.perf_counter() - start_time


def time_until_idle(window, action):
    return time_action(action, lambda: window.context.session.is_idle)


def time_query(view, action):
    """Return the seconds from calling `action` until `view` has painted the result of its last query."""
    query = view.queries[-1]
    duration = time_action(action, lambda: not query.is_running, view.active_panel)
    assert query.result, query.error
    return duration


def cache_probe_vectors(engine, corpus, progress):
    """Fill the vector cache as training a probe on `corpus` would."""
    splits = EncodedSplits.from_splits(engine, corpus, split_train_dev_test(corpus, 0), False, progress)
    for vectors in splits.open_vectors(engine):
        for _ in vectors.iter_blocks(0, progress):
            pass


def time_neighbours(window, view):
    def enter_word(word):
        view.word_input.field.setText(word)
        view.refresh_view()

    print_durations("Neighbours, the first", [time_query(view, partial(window.tabs.show_view, view))])
    print_durations("Neighbours", [time_query(view, partial(enter_word, word)) for word in QUERY_WORDS[1:]])


def time_search(window, view):
    selection = window.context.selection
    initial_cache_bytes = VectorCache().used_bytes
    window.tabs.show_view(view)
    duration = time_until_idle(window, view.run_button.click)
    added_megabytes = (VectorCache().used_bytes - initial_cache_bytes) / 1e6
    print(
        f"Index of {len(view.result.corpus_sample):,} words: "
        f"{duration:.0f} s; {added_megabytes:,.0f} MB added to {initial_cache_bytes / 1e6:,.0f}"
    )
    sentences = [Sentence.typed(f"Nobody in the village had ever mentioned the word {word}.") for word in QUERY_WORDS]
    actions_by_name = {
        "Search, another word": [partial(selection.set_indices, word=word_index) for word_index in range(10)],
        "Search, a new sentence": [partial(selection.set_sentence, sentence) for sentence in sentences],
        "Search, another layer": [partial(selection.set_indices, layer=layer) for layer in (6, 7, 8)],
    }
    for name, actions in actions_by_name.items():
        print_durations(name, [time_query(view, action) for action in actions])


def time_map(window, view):
    pane = view.map_widgets.pane
    window.tabs.show_view(view)
    duration = time_until_idle(window, view.run_button.click)
    print(f"Map of {len(view.result.corpus_sample):,} words at every layer, with its preview: {duration:.0f} s")

    viewport = view.map_widgets.map_panel.figure_view.viewport()
    frame_durations = []
    QTest.mousePress(viewport, Qt.MouseButton.LeftButton, pos=QPoint(200, 200))
    for step in range(100):
        start_time = time.perf_counter()
        QTest.mouseMove(viewport, QPoint(210 + step % 50, 210 + step % 30))
        viewport.repaint()
        frame_durations.append(time.perf_counter() - start_time)
    assert any(pane.viewport.shift)
    QTest.mouseRelease(viewport, Qt.MouseButton.LeftButton, pos=QPoint(200, 200))
    print_durations("Panning, a frame", frame_durations)

    frame_times = []
    pane.animation.valueChanged.connect(lambda: frame_times.append(time.perf_counter()))
    time_action(partial(window.context.selection.set_indices, layer=4), lambda: pane.viewport.layer == 4)
    frame_rate = (len(frame_times) - 1) / (frame_times[-1] - frame_times[0])
    print(f"Animation between layers: {frame_rate:.0f} frames a second")


def time_views():
    QApplication([])
    window = open_window()
    window.resize(1366, 768)
    session = window.context.session
    time_until_idle(window, lambda: None)
    time_until_idle(window, partial(window.model_bar.load_model, DEFAULT_MODEL))
    assert session.model.entry.name == DEFAULT_MODEL
    views_by_name = {
        view.scope_name or view.mode_name: view for view in window.tabs.build_all_views() if view.tab_title == "Words"
    }
    time_neighbours(window, views_by_name["Similar"])

    time_until_idle(window, partial(window.file_router.open_paths, [DATA_DIRECTORY / "ud" / "en_ewt"]))
    corpus = window.context.corpus.corpus
    time_until_idle(window, lambda: session.submit_analysis("probes", cache_probe_vectors, corpus, lambda *_: None, 1))
    time_search(window, views_by_name["Like this one"])
    senses_view = views_by_name["Senses"]
    senses_view.word_input.field.setText("that")
    print_durations("Senses of “that”", [time_query(senses_view, partial(window.tabs.show_view, senses_view))])
    time_map(window, views_by_name["Corpus"])
    session.close_worker()


def print_result(result):
    print(*result.notices, sep="\n")
    table = result.build_table()
    for row in (table.columns, *table.rows):
        print(*(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row), sep="\t", flush=True)


def score_analogies():
    request = analogy_scores.AnalogyScoresRequest(DATA_DIRECTORY / "analogies" / "questions-words.txt")
    for model_name in ("bert-base-cased", "bert-base-uncased", "gpt2"):
        print(model_name)
        print_result(analogy_scores.run(Engine(model_name), request))


def score_entity_typing():
    request = evaluation.EntityScoresRequest(DATA_DIRECTORY / "ner" / "uner_en_ewt" / "en_ewt-ud-test.iob2")
    result = evaluation.run(Engine(), request)
    print_result(result)
    print(result.type_names, result.compute_confusion_matrix(evaluation.COMBINED_METHOD).tolist())


def score_senses():
    """For STREUSLE's words with several supersenses, print how often the word's nearest other use has the same one."""
    engine = Engine()
    for split in ("dev", "test"):
        corpus_path = DATA_DIRECTORY / "semantics" / "streusle" / f"streusle.ud_{split}.conllulex"
        index = index_corpus(engine, IndexRequest(corpus_path))
        words = index.corpus_sample
        all_sense_codes = words.get_labels("column:14").codes
        row_indexes = np.flatnonzero(all_sense_codes >= 0)
        form_codes = words.forms.codes[row_indexes]
        sentence_ids = words.sentence_ids[row_indexes]
        sense_codes = all_sense_codes[row_indexes]
        is_candidate = (form_codes[:, None] == form_codes) & (sentence_ids[:, None] != sentence_ids)
        has_same_sense = sense_codes[:, None] == sense_codes
        is_scored = (is_candidate & has_same_sense).any(1) & (is_candidate & ~has_same_sense).any(1)
        chance_level = ((is_candidate & has_same_sense)[is_scored].sum(1) / is_candidate[is_scored].sum(1)).mean()
        print(f"{split}: {is_scored.sum():,} uses, chance {100 * chance_level:.1f}")
        for standardize in (True, False):
            accuracies = []
            for layer in range(engine.layer_count + 1):
                unit_vectors = index.load_layer(engine, layer, standardize, NULL_PROGRESS).unit_vectors[row_indexes]
                nearest_indexes = np.where(is_candidate, unit_vectors @ unit_vectors.T, -np.inf).argmax(1)
                accuracies.append(f"{100 * (sense_codes == sense_codes[nearest_indexes])[is_scored].mean():.1f}")
            print("standardised" if standardize else "raw", *accuracies, flush=True)


BENCHMARKS_BY_NAME = {
    "speed": time_views,
    "analogies": score_analogies,
    "entities": score_entity_typing,
    "senses": score_senses,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home_directory:
        os.environ.setdefault("BERTOLOGY_HOME", home_directory)
        configure_process([])
        for benchmark_name in sys.argv[1:] or BENCHMARKS_BY_NAME:
            BENCHMARKS_BY_NAME[benchmark_name]()
