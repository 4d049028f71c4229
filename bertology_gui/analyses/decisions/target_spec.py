"""The base class of the analyses that are about one prediction."""

from typing import TYPE_CHECKING, Any

from bertology_gui.analyses.decisions.target_options import TargetRequest, locate_target
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Result
from bertology_gui.framework.spec import AnalysisSpec

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


class TargetSpec[RequestT: TargetRequest, ResultT: Result[Any], DisplayT: Options](
    AnalysisSpec[RequestT, ResultT, DisplayT]
):
    """An analysis whose command and Python method infer a missing `word_index` from `target`."""

    def complete_request(self, engine: Engine, request: RequestT, display_options: DisplayT) -> RequestT:
        return locate_target(engine, request)
