"""One run of an analysis on one model."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from bertology_gui.engine.inputs import HeadId
from bertology_gui.progress import Progress
from bertology_gui.widgets.jobs.task import BackgroundTask
from bertology_gui.widgets.state.session import Priority, Session

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

type RunFunction[RequestT, ResultT] = Callable[[Engine, RequestT, Progress], ResultT]


class AnalysisJob[RequestT, ResultT](BackgroundTask[ResultT]):
    """`request` on the model `model_name` with `ablated_heads`. A long job sets `fingerprint` once it has loaded."""

    def __init__(
        self,
        session: Session,
        request: RequestT,
        model_name: str,
        ablated_heads: tuple[HeadId, ...],
        on_change: Callable[[], None],
    ) -> None:
        super().__init__(session, on_change)
        self.request = request
        self.model_name = model_name
        self.ablated_heads = ablated_heads
        self.generation = session.generation
        self.fingerprint = ""

    @property
    def short_model_name(self) -> str:
        return Path(self.model_name).name

    def start_interactive(self, run: RunFunction[RequestT, ResultT], priority: int) -> None:
        """Run on the window's engine, whose cached forward pass the views share."""
        self.is_running = True
        self._session.submit_analysis(self, run, self.request, self._handle_event, priority)

    def start_in_background(self, run: RunFunction[RequestT, ResultT]) -> None:
        """Run with a reference of its own to the engine, so that the job survives a change of the window's model."""
        create_engine = self._session.get_engine_factory(self.model_name)

        def run_job(progress: Progress) -> ResultT:
            engine = create_engine().without(self.ablated_heads)
            self.fingerprint = engine.fingerprint
            return run(engine, self.request, progress)

        self.is_running = True
        self.keeps_partial_result = True
        self._session.submit_job(self, run_job, self._handle_event, Priority.LONG_RUN)
