"""Trains, with one click, the probes of a model that has none."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from bertology_gui.formats.corpora.corpus_library import CorpusEntry, load_corpus_catalogue
from bertology_gui.formats.corpus import Corpus
from bertology_gui.framework.spec import AnySpec
from bertology_gui.widgets.corpus_opener import CorpusOpener
from bertology_gui.widgets.jobs.manager import JobManager
from bertology_gui.widgets.jobs.task import StoppedError
from bertology_gui.widgets.primitives import SuggestedAction
from bertology_gui.widgets.state.corpus import CorpusState
from bertology_gui.widgets.state.session import Session, describe_error

_DEFAULT_TREEBANK = "en_ewt"


class InitialProbeTrainer(QObject):
    """Trains probes on the open treebank, or else on an English one from the corpus library."""

    changed = Signal()

    def __init__(
        self,
        session: Session,
        corpus_state: CorpusState,
        opener: CorpusOpener,
        jobs: JobManager,
        spec: AnySpec,
    ) -> None:
        super().__init__(opener)
        self._spec = spec
        self._session = session
        self._corpus_state = corpus_state
        self._opener = opener
        self._jobs = jobs
        self._pending_model_name = ""
        opener.downloader.changed.connect(self.changed)
        opener.downloader.finished.connect(self._handle_download)

    @property
    def _treebank_entry(self) -> CorpusEntry:
        return load_corpus_catalogue()[_DEFAULT_TREEBANK]

    def get_suggestion(self) -> tuple[str, SuggestedAction | None]:
        """Return the text, and the action if any, that follow the message that the model has no probes."""
        assert self._session.model
        model_name = self._session.model.entry.name
        corpus = self._corpus_state.corpus
        downloader = self._opener.downloader
        if self._session.ablated_heads:
            action = ("Restore all heads", partial(self._session.set_ablated_heads, ()))
            return "Probes are trained on the intact model.", action
        if downloader.active_download_name:
            return downloader.status_text, ("Cancel the download", downloader.cancel_download)
        if self._corpus_state.loading_name:
            return f"Opening {self._corpus_state.loading_name}…", None
        duration_text = (
            "A first version, from a sample, is ready within a minute or two; a large treebank takes ten or more."
        )
        if corpus and corpus.has_trees:
            job = self._jobs.find_job(self._spec, self._spec.request_type(corpus), model_name)
            if job and job.is_running:
                return f"Training them on {corpus.title}. {duration_text}", None
            message = duration_text
            if job and job.error and not isinstance(job.error, StoppedError):
                message = describe_error(job.error)
            return message, (f"Train probes on {corpus.title}", partial(self._train_probes, model_name, corpus))
        treebank_entry = self._treebank_entry
        text = f"{duration_text} For another language than English, open a treebank first."
        if treebank_entry.is_installed:
            return text, (f"Train probes on {treebank_entry.title}", partial(self._open_treebank, model_name))
        licence_text = (
            f"{treebank_entry.title} is from Universal Dependencies, at github.com, under the licence "
            f"{treebank_entry.licence}."
        )
        action_title = f"Download {treebank_entry.title} ({treebank_entry.size_mb:.0f} MB) and train probes"
        return f"{downloader.error_message or text}\n\n{licence_text}", (
            action_title,
            partial(self._download_treebank, model_name),
        )

    def _download_treebank(self, model_name: str) -> None:
        self._pending_model_name = model_name
        self._opener.downloader.start_download(_DEFAULT_TREEBANK)

    def _handle_download(self, name: str) -> None:
        model_name = self._pending_model_name
        self._pending_model_name = ""
        if model_name and name == _DEFAULT_TREEBANK:
            self._open_treebank(model_name)

    def _open_treebank(self, model_name: str) -> None:
        self._opener.open_paths(self._treebank_entry.paths, partial(self._train_probes, model_name))

    def _train_probes(self, model_name: str, corpus: Corpus) -> None:
        if self._session.model:
            self._jobs.start_job(self._spec, self._spec.request_type(corpus), model_name)
