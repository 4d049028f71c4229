"""The one job manager, which starts, finds and drops every run of an analysis in the window."""

from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from bertology_gui.engine.inputs import HeadId
from bertology_gui.formats.corpora.example_corpus import load_example_corpus
from bertology_gui.formats.corpus import Corpus
from bertology_gui.framework.spec import AnySpec, Execution
from bertology_gui.text.formatting import format_heads
from bertology_gui.widgets.jobs.corpus_run import CorpusRun
from bertology_gui.widgets.jobs.job import AnalysisJob, RunFunction
from bertology_gui.widgets.state.session import Session


class LongJob(AnalysisJob[Any, Any]):
    """A job of a data set or corpus, which goes on whatever the window shows."""

    spec: AnySpec
    corpus_run: CorpusRun | None = None
    # The probes behind a result that the job took over or restored.
    inherited_probes_path: Path | None = None
    # Set if the job restores a run from a project: what the project stored.
    saved_document: Any = None

    @property
    def probes_path(self) -> Path | None:
        """The file of the probes that the job tested or trained."""
        if not self.spec.trains_probes:
            return None
        trained_path = self.corpus_run.probes_path if self.corpus_run else None
        return self.request.probe_path or trained_path or self.inherited_probes_path


class JobManager(QObject):
    """Holds interactive jobs by their owner, and long jobs by spec, model and subject. See `Execution`."""

    # Emitted for long jobs. An interactive job reports to its owner alone.
    changed = Signal()
    # The path of newly saved probes, and the request of the job that trained them.
    probes_trained = Signal(object, object)

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._interactive_jobs: dict[Hashable, AnalysisJob[Any, Any]] = {}
        self._long_jobs: list[LongJob] = []
        self._announced_probes: set[Path] = set()
        session.model_changed.connect(self._drop_jobs_of_replaced_weights)

    def get_interactive_job(self, owner: Hashable) -> AnalysisJob[Any, Any] | None:
        return self._interactive_jobs.get(owner)

    def submit_interactive_job(
        self, owner: Hashable, run: RunFunction[Any, Any], request: Any, priority: int, on_change: Callable[[], None]
    ) -> None:
        """Replace the job of `owner`, unless it already has this request on the current model."""
        session = self._session
        job = self._interactive_jobs.get(owner)
        if job and job.generation == session.generation and job.request == request:
            session.set_job_priority(job, priority)
            return
        self.drop_interactive_job(owner)
        job = AnalysisJob(session, request, session.model_name, session.ablated_heads, on_change)
        self._interactive_jobs[owner] = job
        job.start_interactive(run, priority)

    def drop_interactive_job(self, owner: Hashable) -> None:
        if job := self._interactive_jobs.pop(owner, None):
            self._session.cancel_job(job)

    @property
    def running_jobs(self) -> list[LongJob]:
        """The long jobs that are running, in the order in which they will finish."""
        return [job for job in self._long_jobs if job.is_running]

    def list_jobs(self, spec: AnySpec | None = None) -> list[LongJob]:
        """Return the long jobs of `spec`, or all of them."""
        return [job for job in self._long_jobs if spec in (None, job.spec)]

    def find_job(
        self, spec: AnySpec, request: Any, model_name: str, ablated_heads: tuple[HeadId, ...] | None = None
    ) -> LongJob | None:
        """Return the long job that answers `request`. `ablated_heads` defaults to those ablated now.

        A corpus job answers any request with its corpus and subject, so that changing an option discards no result.
        """
        if ablated_heads is None:
            ablated_heads = self._session.get_ablated_heads(model_name)
        for job in self.list_jobs(spec):
            if job.model_name != model_name or job.ablated_heads != ablated_heads:
                continue
            if spec.execution is Execution.DATASET:
                if job.request == request:
                    return job
            elif job.request.corpus is request.corpus and spec.get_subject(job.request) == spec.get_subject(request):
                return job
        return None

    def start_job(
        self, spec: AnySpec, request: Any, model_name: str, ablated_heads: tuple[HeadId, ...] | None = None
    ) -> LongJob:
        """Start a long job in place of the one that it supersedes."""
        if ablated_heads is None:
            ablated_heads = self._session.get_ablated_heads(model_name)
        if spec.execution is Execution.DATASET:
            self.drop_jobs(job for job in self.list_jobs(spec) if job.model_name == model_name)
            job = self._create_job(spec, request, model_name, ablated_heads)
            job.start_in_background(spec.run)
            return job
        previous_job = self.find_job(spec, request, model_name, ablated_heads)
        job = self._create_job(spec, request, model_name, ablated_heads)
        if previous_job:
            self.drop_jobs([previous_job])
            # An earlier result for the whole corpus is a better placeholder than a sample's.
            if previous_job.result and not previous_job.result.corpus_sample.is_sample:
                job.result = previous_job.result
                job.inherited_probes_path = previous_job.probes_path
        job.corpus_run = CorpusRun(spec, has_preview=job.result is None)
        job.start_in_background(job.corpus_run)
        self.changed.emit()
        return job

    def restore_job(
        self,
        spec: AnySpec,
        request: Any,
        model_name: str,
        restore_result: RunFunction[Any, Any],
        saved_document: Any,
        probes_path: Path | None,
    ) -> None:
        """Add a finished corpus job from a project, whose result `restore_result` rebuilds."""
        job = self._create_job(spec, request, model_name, ())
        job.saved_document = saved_document
        job.inherited_probes_path = probes_path
        job.start_in_background(restore_result)
        self.changed.emit()

    def drop_jobs(self, jobs: Iterable[LongJob]) -> None:
        """Cancel `jobs` and discard their results."""
        for job in list(jobs):
            self._long_jobs.remove(job)
            self._session.cancel_job(job)

    def drop_superseded_jobs(self, spec: AnySpec, request: Any, model_name: str) -> None:
        """Drop the running jobs of `spec` whose settings have changed, and which would delay the new one."""
        if spec.trains_probes:
            return
        current_job = self.find_job(spec, request, model_name)
        ablated_heads = self._session.get_ablated_heads(model_name)
        for job in self.list_jobs(spec):
            if job is current_job or not job.is_running or job.model_name != model_name:
                continue
            if spec.execution is Execution.DATASET or job.ablated_heads == ablated_heads:
                self.drop_jobs([job])

    def drop_jobs_of_other_corpora(self, corpus: Corpus | None) -> None:
        """Drop the jobs of corpora that are no longer open, except running ones that have probes to save."""
        for job in self.list_jobs():
            if job.spec.execution is not Execution.CORPUS or job.request.corpus in (corpus, load_example_corpus()):
                continue
            if not (job.is_running and job.spec.trains_probes):
                self.drop_jobs([job])

    def _create_job(self, spec: AnySpec, request: Any, model_name: str, ablated_heads: tuple[HeadId, ...]) -> LongJob:
        job = LongJob(self._session, request, model_name, ablated_heads, self._report_change)
        job.spec = spec
        preposition = "with" if spec.execution is Execution.DATASET else "in"
        job.title = f"{spec.get_job_title(request)} {preposition} {job.short_model_name}"
        if ablated_heads:
            job.title += f" without {format_heads(ablated_heads, 3)}"
        self._long_jobs.append(job)
        return job

    def _drop_jobs_of_replaced_weights(self) -> None:
        """Drop the loaded model's jobs if its directory now holds other weights than they ran on."""
        if model := self._session.model:
            model_jobs = [job for job in self._long_jobs if job.model_name == model.entry.name]
            self.drop_jobs(job for job in model_jobs if job.fingerprint not in ("", model.fingerprint))

    def _report_change(self) -> None:
        for job in self.list_jobs():
            trained_path = job.corpus_run.probes_path if job.corpus_run else None
            if trained_path and job.result and trained_path not in self._announced_probes:
                self._announced_probes.add(trained_path)
                self.probes_trained.emit(trained_path, job.request)
        self.changed.emit()
