"""Keeps the views in step with the shared state, and provides the actions that apply to the current view."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from bertology_gui.analyses.probing import ProbingRequest
from bertology_gui.app.sentence_bar.bar import SentenceBar
from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.formats.corpus import Corpus
from bertology_gui.framework.corpus_analysis import ExampleSentence
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.registries import MenuAction, MenuGroup
from bertology_gui.widgets.views.view_frame import SENTENCE_MODE
lazy from bertology_gui.app.command_dialog import CommandDialog


class ViewController(QObject):
    """Refreshes the views when the context changes, and shows corpus sentences in them."""

    def __init__(self, context: AppContext, tabs: ViewTabs, sentence_bar: SentenceBar, parent: QWidget) -> None:
        super().__init__(parent)
        self._context = context
        self._tabs = tabs
        self._sentence_bar = sentence_bar
        self._parent_widget = parent
        for signal in (
            tabs.view_changed,
            context.selection.changed,
            context.session.heads_changed,
            context.corpus.changed,
            context.stimuli.changed,
            context.jobs.changed,
            context.probes.changed,
            context.initial_probe_trainer.changed,
        ):
            signal.connect(self._refresh_views)
        context.session.model_changed.connect(self._sync_with_model)
        context.jobs.probes_trained.connect(self._show_trained_task)
        context.corpus_opener.corpus_pasted.connect(self._show_pasted_sentence)
        context.command_requested.connect(self._show_command)
        self._register_actions()

    def _register_actions(self) -> None:
        copy_shortcuts = (QKeySequence.StandardKey.Copy, "Ctrl+Shift+C")
        for button_name, title, group, order, shortcuts in (
            ("export", "&Export Figure…", MenuGroup.EXPORT, 10, ["Ctrl+E"]),
            ("data", "Export &Data…", MenuGroup.EXPORT, 20, ["Ctrl+Shift+E"]),
            ("copy", "&Copy Figure", MenuGroup.FIGURE, 10, copy_shortcuts),
            ("pin", "&Pin Figure", MenuGroup.FIGURE, 20, ["Ctrl+P"]),
        ):
            callback = partial(self._click_panel_button, button_name)
            self._context.actions.add_records(
                MenuAction(f"figure.{button_name}", title, group, order, callback, shortcuts)
            )
        self._context.actions.add_records(
            MenuAction("view.command", "Show the Co&mmand Line…", MenuGroup.FIGURE, 30, self._show_command)
        )

    def _click_panel_button(self, button_name: str) -> None:
        if panel := self._tabs.current_view.active_panel:
            panel.buttons_by_name[button_name].click()

    def _show_command(self) -> None:
        CommandDialog(self._tabs.current_view.build_command_script(), self._parent_widget).open()

    def build_prefetching_views(self) -> None:
        """Build the views that compute their results before they are shown."""
        for view_class in self._tabs.view_classes:
            if view_class.is_prefetched:
                self._tabs.get_view(view_class)

    def _refresh_views(self) -> None:
        """Refresh every view that is built, the current one first."""
        current_view = self._tabs.current_view
        for view in sorted(self._tabs.views_by_class.values(), key=lambda view: view is not current_view):
            view.is_current = view is current_view
            view.refresh_view()

    def _sync_with_model(self) -> None:
        session = self._context.session
        if session.model:
            self._context.selection.sync_with_model(session.model)
        if session.is_loading:
            self._context.selection.set_indices(layer=None, head=None)
        self._refresh_views()

    def _show_trained_task(self, probes_path: Path, request: object) -> None:
        if isinstance(request, ProbingRequest):
            self._select_subject(request.task)

    def _select_subject(self, subject: str) -> None:
        """Select a probing task or tree method in every view that offers it."""
        for view in self._tabs.views_by_class.values():
            view.select_subject(subject)

    def show_corpus_example(self, example: ExampleSentence) -> None:
        """Show a sentence of the corpus pane, at the layer and head of the result that it is listed for, if any."""
        selection = self._context.selection
        if example_set := self._context.corpus.example_set:
            self._select_subject(example_set.subject)
            selection.set_indices(layer=example_set.layer, head=example_set.head or selection.head)
        self._show_annotated_sentence(example)

    def _show_pasted_sentence(self, corpus: Corpus) -> None:
        # A single sentence does not open as a corpus, so its source text is stored with the sentence.
        pasted_text = corpus.pasted_text if len(corpus.sentences) == 1 else ""
        self._show_annotated_sentence(ExampleSentence(corpus.sentences[0]), pasted_text)

    def _show_annotated_sentence(self, example: ExampleSentence, pasted_text: str = "") -> None:
        self._context.selection.set_gold_sentence(example.sentence, pasted_text)
        self._sentence_bar.show_sentence(example.sentence.sentence, next(iter(example.word_indexes), None))
        if self._tabs.current_view.uses_corpus:
            self._tabs.show_mode(SENTENCE_MODE)
