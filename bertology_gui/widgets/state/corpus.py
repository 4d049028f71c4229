"""The open corpus, and the subset of its sentences that a view has asked to list."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from bertology_gui.engine.worker import JobEvent
from bertology_gui.formats.corpora.corpus_files import CORPUS_IMPORTER
from bertology_gui.formats.corpus import UNSPLIT, Corpus, list_corpus_files, open_corpus
from bertology_gui.formats.importing.plan import ImportQuestionError
from bertology_gui.framework.corpus_analysis import ExampleSentence, ExampleSet
from bertology_gui.probes.tasks import list_corpus_tasks
from bertology_gui.progress import Progress
from bertology_gui.widgets.importing.plans import ImportPlanStore
from bertology_gui.widgets.state.session import Priority, Session, describe_error


class CorpusState(QObject):
    """Loads and holds the corpus. If a file cannot be read, the corpus stays and `error_message` says why."""

    changed = Signal()
    corpus_closed = Signal()
    example_set_changed = Signal()

    def __init__(self, session: Session, import_plans: ImportPlanStore, parent: QObject) -> None:
        super().__init__(parent)
        self._import_plans = import_plans
        self._session = session
        self.corpus: Corpus | None = None
        self.tasks: list[str] = []
        self.all_examples: list[ExampleSentence] = []
        self.example_set: ExampleSet | None = None
        self.loading_name = ""
        self.error_message = ""

    def open_paths(self, paths: Sequence[Path], on_opened: Callable[[Corpus], None]) -> None:
        """Read `paths` with their stored plan, and open the import dialog if another plan could resolve an error."""

        def prompt_import_plan(error: Exception) -> None:
            if self._import_plans.can_resolve_error(error, CORPUS_IMPORTER, paths):
                # Of several files, the dialog shows the one that the question is about.
                name = error.source_name if isinstance(error, ImportQuestionError) else ""
                preview_path = max(list_corpus_files(paths), key=lambda path: path.name == name)
                self._import_plans.edit_plan(
                    CORPUS_IMPORTER, paths, partial(self.open_paths, paths, on_opened), [preview_path]
                )

        plan = self._import_plans.get_plan(CORPUS_IMPORTER, paths)
        self.load_corpus(
            paths[0].name, lambda progress: open_corpus(paths, (), progress, plan), on_opened, prompt_import_plan
        )

    def edit_plan(self) -> None:
        """Open the import dialog on the corpus's files, and read them again if it is accepted."""
        if corpus := self.corpus:
            self._import_plans.edit_plan(
                CORPUS_IMPORTER, corpus.paths, partial(self.open_paths, corpus.paths, lambda _: None)
            )

    def load_corpus(
        self,
        name: str,
        read_corpus: Callable[[Progress], Corpus],
        on_opened: Callable[[Corpus], None],
        on_error: Callable[[Exception], None] = lambda _: None,
    ) -> None:
        """Call `read_corpus` on the worker thread. `name` is shown meanwhile."""

        def load_with_examples(progress: Progress) -> tuple[Corpus, list[str], list[ExampleSentence]]:
            corpus = read_corpus(progress)
            examples = []
            for split_name, sentences in corpus.splits.items():
                note = "" if split_name == UNSPLIT else split_name
                examples += [ExampleSentence(sentence, (), note) for sentence in sentences]
            return corpus, list_corpus_tasks(corpus), examples

        def handle_result(event: JobEvent, payload: Any) -> None:
            self.loading_name = ""
            if event == "done":
                corpus, tasks, examples = payload
                # A directory's plan is stored again under its files, by which a project refers to it.
                self._import_plans.set_plan(CORPUS_IMPORTER, corpus.paths, corpus.plan)
                self._set_corpus(corpus, tasks, examples)
                on_opened(corpus)
            else:
                self.error_message = describe_error(payload)
                self.changed.emit()
                on_error(payload)

        self.loading_name = name
        self.error_message = ""
        self._session.submit_job(self, load_with_examples, handle_result, Priority.FILE_LOAD)
        self.changed.emit()

    def close_corpus(self) -> None:
        """Cancel a pending load or clear its error, if there is one, and else close the corpus."""
        self._session.cancel_job(self)
        if self.loading_name or self.error_message:
            self.loading_name = ""
            self.error_message = ""
            self.changed.emit()
        else:
            self._set_corpus(None, [], [])

    def _set_corpus(self, corpus: Corpus | None, tasks: list[str], examples: list[ExampleSentence]) -> None:
        if self.corpus:
            self.corpus_closed.emit()
        self.corpus = corpus
        self.tasks = tasks
        self.all_examples = examples
        self.set_example_set(None)
        self.changed.emit()

    def set_example_set(self, example_set: ExampleSet | None) -> None:
        """Make the corpus pane list only `example_set`, or every sentence if that is None."""
        self.example_set = example_set
        self.example_set_changed.emit()
