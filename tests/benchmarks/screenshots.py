"""Regenerates docs/images from the real window. Needs a display, such as that of xvfb-run, and ../shared/data."""

from pathlib import Path

from harness import DATA_DIRECTORY, use_temporary_home
lazy from PySide6.QtCore import QEventLoop, QTimer
lazy from PySide6.QtWidgets import QApplication

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.app.launch import open_window
lazy from bertology_gui.engine.hub import library
lazy from bertology_gui.framework.options import matches_name
lazy from bertology_gui.storage.lessons import list_built_in_lessons

IMAGE_DIRECTORY = Path(__file__).parents[2] / "docs" / "images"
TREEBANK_PATH = DATA_DIRECTORY / "ud" / "en_ewt" / "en_ewt-ud-dev.conllu"
IDLE_POLL_INTERVAL_MS = 400
# The views that are captured with the default model and sentence, each identified as in `find_view`.
VIEW_NAMES_BY_IMAGE = {
    "sentence": ("Sentence",),
    "attention": ("Attention",),
    "attention-corpus": ("Attention", "Corpus"),
    "probes": ("Probes",),
    "syntax": ("Syntax",),
    "syntax-two-sentences": ("Two sentences",),
    "saliency": ("Saliency",),
    "saliency-can-i-trust-this": ("Can I trust this?",),
    "saliency-reduction": ("Reduction",),
    "experiments-stimuli": ("Stimuli",),
    "experiments-results": ("Results",),
    "experiments-interventions": ("Interventions",),
    "challenges-competence": ("Competence",),
    "words-similar": ("Words", "Similar"),
    "words-analogies": ("Words", "One"),
    "words-search": ("Words", "Like this one"),
    "words-senses": ("Words", "Senses"),
}
STIMULI_CSV = """\
Start,Ambiguous,Unambiguous,Modifier,Disambiguator,End,Notes
The clerk,sent,given,the parcel,frowned,at the label.,
The pilot,offered,shown,a new route,agreed,at once.,Check the norms
The child,told,sung,a long tale,dozed,in her chair.,
The tenant,handed,thrown,the keys,waved,from the porch.,
The judge,passed,written,a short note,adjourned,the hearing.,
"""


def wait_until_idle(window):
    """Run the event loop until the worker is idle, and for one more interval so that the results are painted."""
    was_idle = False
    while not was_idle:
        was_idle = window.context.session.is_idle
        event_loop = QEventLoop()
        QTimer.singleShot(IDLE_POLL_INTERVAL_MS, event_loop.quit)
        event_loop.exec()


def find_view(window, *names):
    """Return the first view whose tab, mode and scope include all of `names`, as labels or stable ids."""
    for view_class in window.tabs.view_classes:
        labels = (view_class.tab_title, view_class.mode_name, view_class.scope_name)
        if all(any(matches_name(label, name) for label in labels) for name in names):
            return window.tabs.get_view(view_class)
    raise LookupError(f"No view has the names {names}.")


def show_view(window, *names):
    """Show the view with `names`, wait for its results, and return it."""
    view = find_view(window, *names)
    window.tabs.show_view(view)
    wait_until_idle(window)
    return view


def save_screenshot(widget, image_name):
    widget.grab().save(str(IMAGE_DIRECTORY / f"{image_name}.png"))


def capture_view(window, image_name, *view_names):
    """Save a screenshot of the window, showing the view with `view_names`."""
    show_view(window, *view_names)
    assert window.context.session.model, f"Download {window.context.session.model_name} first."
    save_screenshot(window, image_name)


def load_example(window, model_name, example_title):
    """Load a model and one of the sentence bar's examples."""
    window.tabs.show_view(find_view(window, "Sentence"))
    window.model_bar.load_model(model_name)
    window.sentence_bar.show_example(example_title)
    wait_until_idle(window)


def capture_default_views(window):
    """Capture the views that need no other model and no file."""
    find_view(window, "Syntax").options["method"].select_value("structural")
    for image_name, view_names in VIEW_NAMES_BY_IMAGE.items():
        capture_view(window, image_name, *view_names)
    window.context.selection.set_indices(layer=4)
    capture_view(window, "words-map", "Words", "Corpus")
    window.context.selection.set_indices(layer=None)
    find_view(window, "A term").show_example()
    capture_view(window, "words-entities", "A term")


def capture_lesson(window):
    window.lesson_pane.open_lesson(next(path for path in list_built_in_lessons() if "heads" in path.name))
    window.lesson_pane.show_step(1)
    capture_view(window, "lesson", "Attention")
    window.lesson_pane.hide()


def capture_board(window):
    """Pin two figures and capture the board."""
    for tab_title in ("Attention", "Syntax"):
        window.project_figures.pin_figure(show_view(window, tab_title).panels[0].figure)
    board = window.board_controller.board
    board.show_and_raise()
    wait_until_idle(window)
    save_screenshot(board, "board")
    board.hide()


def capture_other_examples(window):
    """Capture the views that need another model or example than the default."""
    for image_name, model_name, example_title, view_name in (
        ("challenges-heuristics", library.NLI_MODEL, "A premise and a hypothesis", "Heuristics"),
        ("challenges-edits-data-set", library.QA_MODEL, "A question on a passage", "Data set"),
        ("challenges-questions-ask", library.CHAT_MODEL, "A blank to fill", "Ask"),
        ("challenges-context-a-text", library.CAUSAL_MODEL, "A blank to fill", "A text"),
        ("pair", library.DEFAULT_MODEL, "A garden path and its control", "Sentence"),
    ):
        load_example(window, model_name, example_title)
        capture_view(window, image_name, view_name)


def capture_import_dialog(window, temporary_directory):
    """Capture the import dialog after its first question is answered."""
    stimuli_path = temporary_directory / "relatives.csv"
    stimuli_path.write_text(STIMULI_CSV, encoding="utf-8")
    window.file_router.open_stimuli([stimuli_path])
    wait_until_idle(window)
    dialog = QApplication.activeModalWidget()
    dialog.question_box.buttons[0].click()
    wait_until_idle(window)
    save_screenshot(dialog, "import")
    dialog.reject()


def capture_corpus_views(window):
    """Train probes on the treebank, and capture the corpus views of Syntax and Probes."""
    window.file_router.open_paths([TREEBANK_PATH])
    wait_until_idle(window)
    window.corpus_pane.hide()  # We have no right to publish the treebank's sentences.
    parsing_view = find_view(window, "Syntax", "Corpus")
    window.tabs.show_view(parsing_view)
    parsing_view.run_button.click()
    wait_until_idle(window)
    parsing_view.options["measure"].select_value("las")
    parsing_view.detail_choice.select_value("length")
    capture_view(window, "syntax-corpus", "Syntax", "Corpus")
    probing_view = find_view(window, "Probes", "Corpus")
    window.tabs.show_view(probing_view)
    probing_view.run_button.click()
    capture_view(window, "probes-corpus", "Probes", "Corpus")


def main():
    with use_temporary_home() as home_directory:
        configure_process([])
        QApplication([])
        window = open_window()
        window.resize(1366, 768)
        window.sentence_bar.first_field.deselect()
        capture_default_views(window)
        capture_lesson(window)
        capture_board(window)
        capture_other_examples(window)
        load_example(window, library.DEFAULT_MODEL, "Agreement across a relative clause")
        capture_import_dialog(window, home_directory)
        capture_corpus_views(window)
        window.context.session.close_worker()


if __name__ == "__main__":
    main()
