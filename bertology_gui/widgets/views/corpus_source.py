"""The corpus of a view that falls back on the built-in example sentences, and the rule for starting its job."""

from typing import Any

from bertology_gui.formats.corpora.example_corpus import load_example_corpus
from bertology_gui.formats.corpus import Corpus
from bertology_gui.probes.splits import SAMPLE_WORD_COUNTS
from bertology_gui.widgets.primitives import create_label
from bertology_gui.widgets.views.analysis_view import AnyView
from bertology_gui.widgets.views.corpus_controls import build_corpus_error, build_corpus_prompt
from bertology_gui.widgets.views.messages import RunPrompt

_MAX_AUTOMATIC_WORD_COUNT = SAMPLE_WORD_COUNTS[-1]


class CorpusSource:
    """Provides the open corpus or else the examples. It adds a note about them, and the run button, to `view`."""

    def __init__(self, view: AnyView) -> None:
        self._view = view
        self._example_note = create_label(
            "These are built-in example sentences. Open your own treebank or text.", "muted", word_wrap=True
        )
        view.controls.add_control("", self._example_note)
        view.controls.add_control("", view.run_button)

    @property
    def corpus(self) -> Corpus:
        return self._view.context.corpus.corpus or load_example_corpus()

    def require_corpus(self, prompt_text: str = "Open a treebank or a plain text.") -> Corpus:
        """Update the note and return `corpus`. If that is empty, raise an error that shows `prompt_text`."""
        corpus = self.corpus
        self._example_note.setVisible(corpus is load_example_corpus())
        if not corpus.sentences:
            raise build_corpus_error(self._view.context, f"{corpus.title} is empty: it has no sentences. {prompt_text}")
        return corpus

    def build_run_prompt(self, request: Any, question: str, button_label: str) -> RunPrompt | None:
        """Return the prompt before a job, or None if its corpus is small or the user has only changed an option."""
        if request.corpus.word_count <= _MAX_AUTOMATIC_WORD_COUNT or self._has_job_on(request.corpus):
            return None
        return build_corpus_prompt(self._view, request, question, button_label)

    def describe_activity(self) -> str:
        """Return what the view's job does before its first result."""
        if self.corpus.word_count > _MAX_AUTOMATIC_WORD_COUNT:
            return "Taking a quick look at a sample."
        return f"Reading {self.corpus.title}."

    def _has_job_on(self, corpus: Corpus) -> bool:
        """Return whether the view's analysis has a job on `corpus` with the current model and ablated heads."""
        context = self._view.context
        return any(
            job.request.corpus is corpus
            and job.model_name == self._view.model.entry.name
            and job.ablated_heads == context.session.ablated_heads
            for job in context.jobs.list_jobs(self._view.spec)
        )
