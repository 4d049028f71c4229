"""The bridge to the worker thread, which holds the engine and delivers results to the GUI thread."""

import traceback
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.hub.library import ModelEntry, load_model_catalog, locate_model
from bertology_gui.engine.inputs import HeadId
from bertology_gui.engine.worker import Job, JobEvent, Worker
from bertology_gui.errors import InputError
from bertology_gui.progress import Progress
lazy from bertology_gui.engine.core import Engine

JobListener = Callable[[JobEvent, Any], None]


class Priority(IntEnum):
    """The priority of a job. A higher value runs first."""

    PREFETCH = 0
    LONG_RUN = 1
    FILE_LOAD = 2
    VISIBLE = 3
    IMMEDIATE = 4


# Jobs with these priorities take too long to restart, so they pause for more urgent ones.
_PAUSABLE_PRIORITIES = (Priority.LONG_RUN, Priority.FILE_LOAD)


@dataclass(frozen=True)
class LoadedModel:
    """The properties of the engine that the GUI thread may read."""

    entry: ModelEntry
    layer_count: int
    head_count: int
    device: str
    available_devices: list[str]
    fingerprint: str
    task: ModelTask | None
    labels: tuple[str, ...]
    is_chat_model: bool


def describe_error(error: BaseException) -> str:
    """Return a message for the user. The traceback of an unexpected error is also printed."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
        return "This computer ran out of memory. Close other programs, or use a shorter text or a smaller model."
    traceback.print_exception(error)
    return f"Something went wrong inside BERTology ({type(error).__name__}: {error}). Your text is safe; try again."


class Session(QObject):
    """Owns the worker thread and the loaded model.

    `generation` increases with each load and each change of the ablated heads, which identifies outdated results.
    """

    model_changed = Signal()
    heads_changed = Signal()
    device_failed = Signal(str)
    _job_event_received = Signal(object, str, object)
    _fallback_received = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.model: LoadedModel | None = None
        self.model_name = ""
        self.load_error: Exception | None = None
        self.generation = 0
        self.ablated_heads: tuple[HeadId, ...] = ()
        self._engine: Engine | None = None
        self._listeners: dict[Hashable, tuple[Job, JobListener]] = {}
        self._job_event_received.connect(self._dispatch_event, Qt.ConnectionType.QueuedConnection)
        self._fallback_received.connect(self._handle_fallback, Qt.ConnectionType.QueuedConnection)
        self._worker = Worker(self._job_event_received.emit)

    @property
    def is_loading(self) -> bool:
        return self.model is None and self.load_error is None

    @property
    def is_idle(self) -> bool:
        return not self._listeners

    def load_model(self, name: str, device: str) -> None:
        def load_engine(_: Progress) -> LoadedModel:
            self._engine = None
            locate_model(name)  # A missing model is reported before the seconds that importing torch takes.
            engine = Engine(name, device, on_fallback=self._fallback_received.emit)
            self._engine = engine
            return LoadedModel(
                engine.entry,
                engine.layer_count,
                engine.head_count,
                engine.device,
                engine.available_devices,
                engine.fingerprint,
                engine.task,
                engine.labels,
                engine.supports_chat,
            )

        def handle_result(event: JobEvent, payload: Any) -> None:
            self.model = payload if event == "done" else None
            self.load_error = None if event == "done" else payload
            self.model_changed.emit()

        self.model = None
        self.load_error = None
        self.model_name = name
        self.ablated_heads = ()
        self.generation += 1
        self.model_changed.emit()
        self.submit_job("model", load_engine, handle_result, Priority.IMMEDIATE)

    @property
    def short_name(self) -> str:
        """The model's name as a command or a lesson gives it."""
        name = self.model.entry.name if self.model else self.model_name
        return Path(name).name if name in load_model_catalog() else name

    @property
    def ablated_head_names(self) -> list[str]:
        return [f"{layer}-{head}" for layer, head in self.ablated_heads]

    def set_ablated_heads(self, heads: Iterable[HeadId]) -> None:
        """Replace the set of ablated heads with `heads`."""
        self.ablated_heads = tuple(sorted(set(heads)))
        self.generation += 1
        self.heads_changed.emit()

    def get_ablated_heads(self, name: str) -> tuple[HeadId, ...]:
        """Return the ablated heads if `name` is the loaded model, and else none."""
        return self.ablated_heads if self.model and name == self.model.entry.name else ()

    def submit_analysis(
        self, key: Hashable, analysis_function: Callable[..., Any], request: Any, listener: JobListener, priority: int
    ) -> None:
        """Submit a job that calls `analysis_function` with the current engine, `request` and a `Progress`."""
        ablated_heads = self.ablated_heads

        def run_analysis(progress: Progress) -> Any:
            assert self._engine
            self._engine = self._engine.without(ablated_heads)
            return analysis_function(self._engine, request, progress)

        self.submit_job(key, run_analysis, listener, priority)

    def get_engine_factory(self, name: str) -> Callable[[], Engine]:
        """Return a function that gives the engine of the model `name`. Call that function on the worker thread.

        A long job uses it to keep its model when the window changes to another.
        """
        assert self.model
        loaded_engine = self._engine if name == self.model.entry.name else None
        device = self.model.device
        ablated_heads = self.get_ablated_heads(name)

        def create_engine() -> Engine:
            engine = loaded_engine or Engine(name, device, on_fallback=self._fallback_received.emit)
            return engine.without(ablated_heads)

        return create_engine

    def submit_job(self, key: Hashable, task: Callable[[Progress], Any], listener: JobListener, priority: int) -> None:
        """Queue `task`, replacing any job with the same `key`. `listener` receives its events on the GUI thread."""
        job = Job(key, task, priority, priority in _PAUSABLE_PRIORITIES)
        self._listeners[key] = job, listener
        self._worker.submit_job(job)

    def set_job_priority(self, key: Hashable, priority: int) -> None:
        if key in self._listeners:
            self._worker.set_priority(self._listeners[key][0], priority)

    def cancel_job(self, key: Hashable) -> None:
        self._listeners.pop(key, None)
        self._worker.cancel_job(key)

    def close_worker(self) -> None:
        self._listeners.clear()
        self._worker.close()
        self._engine = None

    def _dispatch_event(self, job: Job, event: JobEvent, payload: Any) -> None:
        # A job can finish, and be replaced, before its report is delivered.
        current_job, listener = self._listeners.get(job.key, (None, None))
        if current_job is job and listener:
            if event in ("done", "failed"):
                del self._listeners[job.key]
            listener(event, payload)

    def _handle_fallback(self, message: str) -> None:
        if self.model:
            self.model = replace(self.model, device="cpu")
        self.device_failed.emit(message)
