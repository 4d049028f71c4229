"""The state and services that the views and the controllers of one window share."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QWidget

from bertology_gui.framework.spec import AnySpec
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.corpus_opener import CorpusOpener
from bertology_gui.widgets.export.exporter import Exporter
from bertology_gui.widgets.importing.plans import ImportPlanStore
from bertology_gui.widgets.initial_probe_trainer import InitialProbeTrainer
from bertology_gui.widgets.jobs.manager import JobManager
from bertology_gui.widgets.registries import FileHandler, MenuAction, RecordRegistry
from bertology_gui.widgets.state.corpus import CorpusState
from bertology_gui.widgets.state.probes import ProbeRegistry
from bertology_gui.widgets.state.recent_files import RecentFiles
from bertology_gui.widgets.state.selection import Selection
from bertology_gui.widgets.state.sentence_entries import SentenceEntry
from bertology_gui.widgets.state.session import Session
from bertology_gui.widgets.state.stimuli import StimulusState


class AppContext(QObject):
    """Holds the session, selection, corpus, stimuli, jobs and probes, and the registries of actions and file handlers.

    A method such as `show_sentence` emits a `*_requested` signal, which the widget that does the work connects to. So
    the caller needs no reference to that widget. `initial_probe_spec` is the analysis that trains a model's
    initial probes on a treebank. `parent` is the parent of dialogs.
    """

    contrast_requested = Signal(object)
    entry_requested = Signal(object)
    sentence_requested = Signal(object)
    example_requested = Signal(str)
    view_requested = Signal(str, str)
    model_requested = Signal(str)
    model_library_requested = Signal()
    probe_library_requested = Signal()
    cache_dialog_requested = Signal()
    command_requested = Signal()
    status_requested = Signal(str)

    def __init__(self, settings: QSettings, initial_probe_spec: AnySpec, parent: QWidget) -> None:
        super().__init__(parent)
        self.settings = settings
        self.actions = RecordRegistry[MenuAction]()
        self.file_handlers = RecordRegistry[FileHandler]()
        self.recent_files = RecentFiles(settings)
        self.appearance = Appearance(settings, self)
        self.session = Session(self)
        self.selection = Selection(self)
        self.exporter = Exporter(parent, self.session, settings)
        self.import_plans = ImportPlanStore(self.session, self.appearance, parent)
        self.corpus = CorpusState(self.session, self.import_plans, self)
        self.corpus_opener = CorpusOpener(self.corpus, self.session, self.recent_files, parent)
        self.stimuli = StimulusState(self.session, self.import_plans, parent)
        self.jobs = JobManager(self.session, self)
        self.probes = ProbeRegistry(self.session, self)
        self.initial_probe_trainer = InitialProbeTrainer(
            self.session, self.corpus, self.corpus_opener, self.jobs, initial_probe_spec
        )

        self.actions.add_records(*self.appearance.build_actions(), *self.corpus_opener.build_actions())
        self.exporter.status_reported.connect(self.status_requested)
        self.corpus.changed.connect(lambda: self.jobs.drop_jobs_of_other_corpora(self.corpus.corpus))
        self.corpus.corpus_closed.connect(self.probes.clear_temporary_preferences)
        self.stimuli.replaced.connect(lambda: self.recent_files.add_paths(self.stimuli.sheet.paths))
        self.jobs.probes_trained.connect(lambda path, _: self.probes.prefer_probes(path, is_temporary=True))

    def show_contrast(self, texts: Sequence[str]) -> None:
        """Show `texts[0]` in the sentence bar, and select the word in which it differs from another text."""
        self.contrast_requested.emit(texts)

    def show_entry(self, sentence_entry: SentenceEntry) -> None:
        """Show `sentence_entry` in the sentence bar."""
        self.entry_requested.emit(sentence_entry)

    def show_sentence(self, sentence: Sentence) -> None:
        """Show `sentence` in the sentence bar, with its word boundaries."""
        self.sentence_requested.emit(sentence)

    def show_example(self, title: str) -> None:
        """Show the built-in example with `title` in the sentence bar."""
        self.example_requested.emit(title)

    def show_view(self, title: str, mode: str) -> None:
        """Switch to the tab with `title` and to its view with `mode`, or to its first view if `mode` is empty."""
        self.view_requested.emit(title, mode)

    def load_model(self, name: str) -> None:
        self.model_requested.emit(name)

    def open_model_library(self) -> None:
        self.model_library_requested.emit()

    def open_probe_library(self) -> None:
        self.probe_library_requested.emit()

    def open_cache_dialog(self) -> None:
        self.cache_dialog_requested.emit()

    def show_command(self) -> None:
        """Show the command line that reproduces the current view."""
        self.command_requested.emit()

    def show_status(self, message: str) -> None:
        """Show `message` in the status bar."""
        self.status_requested.emit(message)
