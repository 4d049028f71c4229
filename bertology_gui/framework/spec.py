"""The one declaration of an analysis, from which its command, jobs, Python method and self-test follow."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments, SourceFile
from bertology_gui.framework.options import Options, list_parameters
from bertology_gui.framework.result import Result
from bertology_gui.progress import Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine
    from bertology_gui.plotting.figure import Figure


class Execution(Enum):
    """How the window schedules an analysis."""

    # Runs at once, is interrupted by more urgent work, and is cancelled by the view's next request.
    INTERACTIVE = auto()
    # Pauses for more urgent work and reports partial results. There is one job for each model, until its input changes.
    DATASET = auto()
    # Likewise, but previews a sample first, and the result of each subject stays until the corpus is closed.
    CORPUS = auto()


@dataclass(frozen=True)
class Command:
    """A subcommand. Several analyses may share one, and their `selector_flag` flags tell them apart."""

    name: str
    summary: str


class AnalysisSpec[RequestT: Options, ResultT: Result[Any], DisplayT: Options](ABC):
    """An analysis: its Request, how to run it, and its table and figure.

    The docstring of a subclass is that of its method in the Python API. `DisplayT` holds the options that choose among
    the tables and figures of a finished result, such as `--by`.
    """

    # The stable id, and the name of the method in the Python API.
    name: ClassVar[str]
    request_type: type[RequestT]
    display_type: type[DisplayT] = cast(Any, Options)
    execution: ClassVar[Execution] = Execution.INTERACTIVE
    # Whether a corpus job saves probes, and so is worth finishing after its corpus is closed.
    trains_probes: ClassVar[bool] = False

    command: ClassVar[Command | None] = None
    # The flag, flag and value, or positional argument that selects this analysis. Empty for its command's default.
    selector_flag: ClassVar[str] = ""
    # Arguments that are no field of the request or the display options, such as a bare selector or --save.
    extra_arguments: ClassVar[Sequence[Argument]] = ()
    # Flags of the command's other analyses that are harmless here. Any other is an error, not silently ignored.
    ignored_flags: ClassVar[Sequence[str]] = ()
    # Each runs on miniature models, for its table and for its figure. One may use what an earlier one saved.
    self_test_commands: ClassVar[Sequence[str]] = ()

    @abstractmethod
    def run(self, engine: Engine, request: RequestT, progress: Progress) -> ResultT:
        """Compute the result."""

    def build_table(self, result: ResultT, display_options: DisplayT) -> Table:
        return result.build_table()

    def plot_result(self, result: ResultT, display_options: DisplayT) -> Figure:
        raise InputError("This analysis gives a table and no figure. Save it as .csv or .xlsx.")

    def list_warnings(self, result: ResultT, display_options: DisplayT) -> list[str]:
        """Return what a reader of the table or figure must know, for standard error and Python's `warnings`."""
        return list(result.notices)

    def list_notes(self, result: ResultT, display_options: DisplayT) -> list[str]:
        """Return facts that a command adds on standard error, such as the method. They are no warnings in Python."""
        return []

    def list_source_suffixes(self, display_options: DisplayT) -> Sequence[str]:
        """Return the suffixes, such as .tex, that --out accepts besides those of tables and pictures."""
        return ()

    def validate_options(self, request: RequestT, display_options: DisplayT) -> None:
        """Raise an InputError if the options conflict. Commands call this before they load a model."""
        return

    def complete_request(self, engine: Engine, request: RequestT, display_options: DisplayT) -> RequestT:
        """Return `request` with what the window's controls would have filled in, for commands and Python."""
        return request

    def get_subject(self, request: RequestT) -> object:
        """Return what a corpus job is about. A new job replaces one with an equal subject, corpus and model."""
        return None

    def get_job_title(self, request: RequestT) -> str:
        """Return the name of a long job in the status bar."""
        return "Scoring"

    def list_arguments(self) -> list[Argument]:
        """Return the command-line arguments of the request, of the display options and of `extra_arguments`."""
        parameters = (*list_parameters(self.request_type), *list_parameters(self.display_type))
        arguments = [argument for parameter in parameters for argument in parameter.list_arguments()]
        return [*arguments, *self.extra_arguments]

    def is_selected(self, arguments: ParsedArguments) -> bool:
        """Return whether `arguments` ask for this analysis rather than for the command's default."""
        return arguments.is_overridden(self.selector_flag)

    def read_requests(self, arguments: ParsedArguments) -> list[RequestT]:
        """Return the requests that the command states. Only a `ComparisonSpec` may return several."""
        return [self.request_type.from_arguments(arguments)]

    def save_files(
        self, results: Sequence[ResultT], display_options: DisplayT, arguments: ParsedArguments
    ) -> list[Path]:
        """Write what `extra_arguments` or --out ask for that is no table or figure, and return the paths written."""
        return []


class ComparisonSpec[RequestT: Options, ResultT: Result[Any], DisplayT: Options](
    AnalysisSpec[RequestT, ResultT, DisplayT]
):
    """An analysis whose table and figure can hold the results of several models. Its command takes --compare."""

    @abstractmethod
    def build_joint_table(self, results: Sequence[ResultT], display_options: DisplayT) -> Table: ...

    @abstractmethod
    def plot_comparison(self, results: Sequence[ResultT], display_options: DisplayT) -> Figure: ...

    @abstractmethod
    def validate_comparison(self, results: Sequence[ResultT]) -> None:
        """Raise an InputError unless `results`, which a script has collected, are about the same data."""

    def build_table(self, result: ResultT, display_options: DisplayT) -> Table:
        return self.build_joint_table([result], display_options)

    def plot_result(self, result: ResultT, display_options: DisplayT) -> Figure:
        return self.plot_comparison([result], display_options)

    def list_arguments(self) -> list[Argument]:
        compare_argument = Argument("--compare", nargs="+", default=[], metavar="MODEL", help="more models to run")
        return [*super().list_arguments(), compare_argument]


type AnySpec = AnalysisSpec[Any, Any, Any]


@dataclass(frozen=True)
class Invocation:
    """An analysis with the options that reproduce a figure. `extra_flags` holds values for `extra_arguments`.

    It runs on the window's model with its ablated heads, or else on the intact model `other_model_name`.
    """

    spec: AnySpec
    request: Options
    display_options: Options = field(default_factory=Options)
    extra_flags: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    other_model_name: str = ""

    def build_command_line(self, source_files: Mapping[str, SourceFile]) -> CommandLine:
        """Return the command line, without the model. Options at their default are left out."""
        assert self.spec.command
        command_line = CommandLine(self.spec.command.name, source_files)
        for options in (self.request, self.display_options):
            for parameter in list_parameters(type(options)):
                parameter.write_value(getattr(options, parameter.name), command_line)
        selector_flag = self.spec.selector_flag.partition(" ")[0]
        if any(argument.flag == selector_flag for argument in self.spec.extra_arguments):
            command_line.options += self.spec.selector_flag.split()
        for flag, value in self.extra_flags.items():
            if value:
                command_line.add_argument(flag, value)
        command_line.notes += self.notes
        return command_line
