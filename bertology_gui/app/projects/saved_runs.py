"""Collects a project's finished probe runs for a save, and restores them once the corpus is open."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from bertology_gui.analyses.parsing.spec import PARSING
from bertology_gui.analyses.probing import ProbingRequest
from bertology_gui.analyses.probing.spec import PROBING
from bertology_gui.app.projects.data_sources import DataSources
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.framework.spec import AnySpec
from bertology_gui.probes.library import list_all_probes
from bertology_gui.probes.tasks import TREE_TASK
from bertology_gui.progress import Progress
from bertology_gui.storage.projects.project_file import is_network_path
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.jobs.manager import LongJob
lazy from bertology_gui.app.projects.run_serialization import (
    ProbeRequest,
    RunDocument,
    build_request,
    restore_result,
    serialize_run,
)
lazy from bertology_gui.engine.core import Engine


class SavedRuns(QObject):
    """Serializes and restores probe runs. A run that cannot be restored on this computer stays in the project."""

    restore_failed = Signal(str)

    def __init__(self, context: AppContext, sources: DataSources) -> None:
        super().__init__(context)
        self._context = context
        self._sources = sources
        self._pending_documents: list[RunDocument] = []
        context.corpus.changed.connect(self._restore_pending_runs)
        context.session.model_changed.connect(self._restore_pending_runs)

    def set_documents(self, documents: list[RunDocument]) -> None:
        """Store `documents`, to be restored when the corpus and the model are available."""
        self._pending_documents = documents

    def collect_documents(self) -> list[RunDocument]:
        corpus = self._context.corpus.corpus
        jobs = [
            job for job in self._context.jobs.list_jobs() if job.spec.trains_probes and job.request.corpus is corpus
        ]
        return [*self._pending_documents, *filter(None, map(self._serialize_job, jobs))]

    def list_keys(self) -> set[str]:
        """Return a value that changes when a run is added, replaced or dropped."""
        return {
            str([document.get(key) for key in ("model", "probes", "options")]) for document in self.collect_documents()
        }

    def _serialize_job(self, job: LongJob) -> RunDocument | None:
        """Return the document of `job`, or None unless it has finished on the intact model."""
        if job.is_running or job.error or not job.result:
            return job.saved_document
        if not job.probes_path or job.ablated_heads:
            return None
        task = job.request.task if isinstance(job.request, ProbingRequest) else TREE_TASK
        return serialize_run(job.request, job.result) | {
            "model": job.model_name,
            "corpus_checksum": self._sources.corpus_checksum,
            "probes": job.probes_path.name,
            "is_in_use": self._context.probes.get_active_path(task) == job.probes_path,
        }

    def _restore_pending_runs(self) -> None:
        context = self._context
        corpus = context.corpus.corpus
        if not (self._pending_documents and corpus and context.session.model):
            return
        documents = self._pending_documents
        self._pending_documents = []
        for document in documents:
            try:
                self._restore_run(document, corpus)
            except InputError as error:
                self.restore_failed.emit(f"A probe run was not restored. {error}")

    def _restore_run(self, document: RunDocument, corpus: Corpus) -> None:
        if document.get("corpus_checksum") != self._sources.corpus_checksum:
            raise InputError(f"“{corpus.title}” differs from the corpus that it used.")
        model = str(document.get("model"))
        if is_network_path(model):
            raise InputError(f"Its model, {model}, is on a network.")
        probes_path = next((path for path in list_all_probes() if path.name == document.get("probes")), None)
        request = build_request(document, corpus, probes_path or Path(str(document.get("probes"))))
        spec: AnySpec = PROBING if isinstance(request, ProbingRequest) else PARSING

        def restore_run_result(engine: Engine, request: ProbeRequest, progress: Progress) -> Any:
            if probes_path is None:
                raise InputError("The project has a finished run, but its probes are not on this computer.")
            if request.probe_path:
                return spec.run(engine, request, progress)
            return restore_result(engine, request, document, probes_path, progress)

        self._context.jobs.restore_job(spec, request, model, restore_run_result, document, probes_path)
        if probes_path and document.get("is_in_use"):
            self._context.probes.prefer_probes(probes_path, is_temporary=True)
