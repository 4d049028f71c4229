"""A loaded model that runs any registered analysis, and the typed methods that are built on it."""

import inspect
from typing import TYPE_CHECKING, Any, Protocol, cast

from bertology_gui.analyses.registry import list_specs
from bertology_gui.api.report import Analysis
from bertology_gui.errors import InputError
from bertology_gui.framework.command_line.terminal_progress import open_terminal_progress
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Result
from bertology_gui.framework.spec import AnalysisSpec, AnySpec

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


class AnalysisRunner:
    """Runs analyses on `engine`. `files_owner` is an object whose deletion would remove the model's files."""

    def __init__(self, engine: Engine, files_owner: object = None) -> None:
        self.engine = engine
        self._files_owner = files_owner

    def run(self, analysis_name: str, /, *inputs: Any, **options: Any) -> Analysis[Any]:
        """Run the analysis whose spec has this name, also one that has no method of its own."""
        specs_by_name = {spec.name: spec for spec in list_specs()}
        if analysis_name not in specs_by_name:
            raise InputError(f"analysis_name must be one of {', '.join(specs_by_name)}; got {analysis_name!r}.")
        spec = specs_by_name[analysis_name]
        return Analysis(spec, self.compute_result(spec, spec.request_type(*inputs, **options)))

    def compute_result(self, spec: AnySpec, request: Options) -> Any:
        """Run `request` and return its Result. A progress bar appears after three seconds."""
        display_options = spec.display_type()
        spec.validate_options(request, display_options)
        with open_terminal_progress() as progress:
            return spec.run(self.engine, spec.complete_request(self.engine, request, display_options), progress)


class AnalysisMethod[ResultT: Result[Any]](Protocol):
    """A method of `Model`. Its arguments are converted and validated when it is called."""

    def __call__(self, *inputs: Any, **options: Any) -> Analysis[ResultT]: ...


def create_method[ResultT: Result[Any]](spec: AnalysisSpec[Any, ResultT, Any]) -> AnalysisMethod[ResultT]:
    """Return a method that runs `spec`, with the parameters and documentation of its Request for `help`."""
    request_type = spec.request_type

    def run_analysis(self: AnalysisRunner, /, *inputs: Any, **options: Any) -> Analysis[ResultT]:
        return self.run(spec.name, *inputs, **options)

    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(request_type).parameters.values()
    ]
    self_parameter = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    run_analysis.__signature__ = inspect.Signature([self_parameter, *parameters])  # type: ignore[attr-defined]
    run_analysis.__name__ = spec.name
    run_analysis.__doc__ = "\n\n".join(filter(None, (inspect.getdoc(spec), inspect.getdoc(request_type))))
    return cast(AnalysisMethod[ResultT], run_analysis)
