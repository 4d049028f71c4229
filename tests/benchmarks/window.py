"""Times the real window with the default model. Needs a display, such as that of xvfb-run.

python tests/benchmarks/window.py [WORD_COUNT]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from importlib import import_module
from itertools import pairwise

lazy import psutil
lazy from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, QObject, Qt, QTimer
lazy from PySide6.QtTest import QTest
lazy from PySide6.QtWidgets import QApplication

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.app.launch import open_window

LAUNCH_COUNT = 5
REPEAT_COUNT = 15
# Longer sentences get two repeats, and only the time to their first figures is measured.
MAX_SHORT_WORD_COUNT = 50
# The window computes its first tabs ahead, for sentences up to this length.
MAX_PREFETCH_WORD_COUNT = 40
PREFETCHED_TAB_COUNT = 4
CLAUSES = [
    "the tired ferryman mended his oldest net",
    "several curious herons watched from the reeds",
    "her uncle had promised them a lantern",
    "nobody in the village remembered that song",
    "two surveyors were measuring the flooded meadow",
    "a stubborn mule blocked the narrow bridge",
    "the apprentices quietly polished every brass bell",
]


def generate_sentences(word_count):
    """Yield distinct sentences of `word_count` words and a full stop, so that none is found in a cache."""
    rng = random.Random(0)
    previous_texts = set()
    while True:
        words = " and ".join(rng.choices(CLAUSES, k=word_count)).split()[:word_count]
        words[rng.randrange(word_count)] = rng.choice(["yesterday", "again", "there", "perhaps", "still"])
        text = " ".join(words).capitalize() + "."
        if text not in previous_texts:
            previous_texts.add(text)
            yield text


def wait_until(predicate):
    """Run the event loop until `predicate` holds, polling every millisecond, and then let the window paint."""
    event_loop = QEventLoop()

    def quit_if_condition_met():
        if predicate():
            event_loop.quit()

    poll_timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    poll_timer.timeout.connect(quit_if_condition_met)
    poll_timer.start()
    if not predicate():
        event_loop.exec()
    poll_timer.stop()
    # Twice, since the layout pass posts the paint event.
    QCoreApplication.processEvents()
    QCoreApplication.processEvents()


def has_figures(window):
    """Return whether every visible panel of the current view has its figure."""
    return all(panel.figure for panel in window.tabs.current_view.panels if panel.isVisible())


def enter_sentence(window, text):
    text_field = window.sentence_bar.first_field
    text_field.setText(text)
    QTest.keyClick(text_field, Qt.Key.Key_Return)


class InteractionBenchmark:
    """Times interactions with `window` on sentences of `word_count` words. Samples are in ms, or in MB for memory."""

    def __init__(self, window, word_count):
        self.window = window
        self.word_count = word_count
        self.repeat_count = REPEAT_COUNT if word_count <= MAX_SHORT_WORD_COUNT else 2
        self.sentences = generate_sentences(word_count)
        self.has_figures = partial(has_figures, window)
        self.samples_by_metric = defaultdict(list)

    def measure_all(self):
        """Run every measurement, and return the samples by metric."""
        self.window.resize(1366, 768)
        import_module("PySide6.QtTest")  # Otherwise the first sample would include this lazy import.
        process = psutil.Process()
        resident_megabytes = []
        memory_timer = QTimer(interval=20)
        memory_timer.timeout.connect(lambda: resident_megabytes.append(process.memory_info().rss / 1e6))
        memory_timer.start()
        sentence_views = [view for view in self.window.tabs.build_all_views() if view.mode_name == "This sentence"]
        for tab_index, view in enumerate(sentence_views):
            self.measure_new_sentences(tab_index, view)
        self.measure_selection_changes("Change of head", tab_index=1)
        self.measure_selection_changes("Change of layer, Probes", tab_index=2)
        self.measure_selection_changes("Change of layer, Syntax", tab_index=3, tree_method="labelled")
        self.measure_selection_changes("Change of layer, structural probe", tab_index=3, tree_method="structural")
        if self.word_count <= MAX_PREFETCH_WORD_COUNT:
            self.measure_tab_changes()
        self.samples_by_metric["Peak memory (MB)"].append(max(resident_megabytes))
        return self.samples_by_metric

    def measure_latency(self, metric, perform_action, is_complete):
        """Record under `metric` the time from the start of `perform_action` until `is_complete` holds."""
        start_time = time.perf_counter()
        perform_action()
        wait_until(is_complete)
        self.samples_by_metric[metric].append(1000 * (time.perf_counter() - start_time))

    def enter_next_sentence(self):
        enter_sentence(self.window, next(self.sentences))

    def wait_until_idle(self):
        wait_until(lambda: self.window.context.session.is_idle)

    def measure_new_sentences(self, tab_index, view):
        """Time `view` from Enter to its figures, and record the longest stall of the event loop meanwhile."""
        self.window.tabs.show_tab(tab_index)
        wait_until(self.has_figures)
        heartbeat_times = []
        heartbeat_timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        heartbeat_timer.timeout.connect(lambda: heartbeat_times.append(time.perf_counter()))
        heartbeat_timer.start()
        # Each sentence arrives while the other tabs are still computing the previous one.
        for _ in range(self.repeat_count):
            self.measure_latency(f"New sentence to {view.tab_title} tab", self.enter_next_sentence, self.has_figures)
        if self.word_count <= MAX_SHORT_WORD_COUNT:
            metric = f"New sentence to all of {view.tab_title} tab"
            self.measure_latency(metric, self.enter_next_sentence, lambda: not view.list_running_tasks())
            self.wait_until_idle()
        heartbeat_timer.stop()
        max_stall_seconds = max(end - start for start, end in pairwise(heartbeat_times))
        self.samples_by_metric["Longest pause during analysis"].append(1000 * max_stall_seconds)

    def measure_selection_changes(self, metric, tab_index, tree_method=""):
        """Time the redrawing of a tab when the selected layer and head change."""
        self.window.tabs.show_tab(tab_index)
        if tree_method:
            self.window.tabs.current_view.options["method"].select_value(tree_method)
        wait_until(self.has_figures)
        self.wait_until_idle()
        selection = self.window.context.selection
        for repeat_index in range(REPEAT_COUNT):
            select_head = partial(selection.set_indices, layer=repeat_index % 12 + 1, head=repeat_index % 7 + 1)
            self.measure_latency(metric, select_head, self.has_figures)

    def measure_tab_changes(self):
        """Time the first drawing of results that were computed ahead."""
        for _ in range(self.repeat_count // 3):
            self.enter_next_sentence()
            self.wait_until_idle()
            for tab_index in range(PREFETCHED_TAB_COUNT):
                show_tab = partial(self.window.tabs.show_tab, tab_index)
                self.measure_latency("Change of tab, to a figure not yet drawn", show_tab, self.has_figures)


def measure_process(launch_time, word_count):
    """Open the window in this process, which was launched at `launch_time`, and print its samples as JSON.

    If `word_count` is 0, only the launch is timed.
    """
    configure_process([])
    application = QApplication([])

    class FirstPaintFilter(QObject):
        """Records the time at which the first paint event has been handled."""

        paint_time = None

        def eventFilter(self, _, event):
            if event.type() == QEvent.Type.Paint:
                application.removeEventFilter(self)
                QTimer.singleShot(0, self.record_paint_time)
            return False

        def record_paint_time(self):
            self.paint_time = time.time()

    paint_filter = FirstPaintFilter()
    application.installEventFilter(paint_filter)
    window = open_window()
    wait_until(lambda: paint_filter.paint_time)
    samples_by_metric = {"Launch to window": [1000 * (paint_filter.paint_time - launch_time)]}
    wait_until(lambda: window.tabs.isVisible() and has_figures(window))
    samples_by_metric["Launch to first analysis"] = [1000 * (time.time() - launch_time)]
    if word_count:
        samples_by_metric |= InteractionBenchmark(window, word_count).measure_all()
    print(json.dumps(samples_by_metric), flush=True)
    window.context.session.close_worker()


def main(word_count):
    """Launch the window several times, timing interactions in the first launch, and print a table of the samples."""
    samples_by_metric = defaultdict(list)
    for launch_index in range(LAUNCH_COUNT):
        launch_word_count = word_count if launch_index == 0 else 0
        with tempfile.TemporaryDirectory() as home_directory:
            command = [sys.executable, __file__, "--measure", str(time.time()), str(launch_word_count)]
            stdout = subprocess.check_output(command, env=os.environ | {"BERTOLOGY_HOME": home_directory})
        for metric, samples in json.loads(stdout).items():
            samples_by_metric[metric] += samples
    print(f"{f'{word_count} words, in ms':48}{'median':>8}{'worst':>8}")
    for metric, samples in samples_by_metric.items():
        print(f"{metric:48}{statistics.median(samples):8.0f}{max(samples):8.0f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure_process(float(sys.argv[2]), int(sys.argv[3]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 20)
