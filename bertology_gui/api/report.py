"""What an analysis returns in Python: its result, with the tables and figures that its command offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING, Any

from bertology_gui.api.table import ResultTable
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Result
from bertology_gui.framework.spec import AnySpec, ComparisonSpec
from bertology_gui.warning import issue_warning
lazy from bertology_gui.api.figure import ResultFigure

if TYPE_CHECKING:
    import pandas

    from bertology_gui.plotting.figure import Figure


class Report(ABC):
    """Tables and figures. Their keyword arguments are the display options of the analysis, such as `level`."""

    def __init__(self, spec: AnySpec, results: Sequence[Result[Any]]) -> None:
        self._spec = spec
        self._results = results
        # Every warning issued so far. Some concern one table or figure, and come when that is asked for.
        self.warnings: list[str] = []

    def to_table(self, **options: Any) -> ResultTable:
        return ResultTable(self._build_table(self._create_display(options)))

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """Return the command's table as a DataFrame. This needs the `pandas` extra."""
        return self.to_table(**options).to_pandas()

    def plot(self, **options: Any) -> ResultFigure:
        return ResultFigure(partial(self._build_figure, self._create_display(options)))

    @property
    def methods_text(self) -> str:
        """How the numbers were computed, for a paper's methods section."""
        return " ".join(dict.fromkeys(result.methods_text for result in self._results))

    def __repr__(self) -> str:
        return repr(self.to_table())

    def _repr_html_(self) -> str:
        return self.to_table()._repr_html_()

    def _create_display(self, options: Mapping[str, Any]) -> Options:
        """Return the validated options, and issue the warnings that are new with them."""
        option_names = [field.name for field in fields(self._spec.display_type)]
        for name in options.keys() - set(option_names):
            raise TypeError(f"{self._spec.name} has no display option {name!r}. It has: {option_names}.")
        display_options = self._spec.display_type(**options)
        for result in self._results:
            self._spec.validate_options(result.request, display_options)
            for message in self._spec.list_warnings(result, display_options):
                if message not in self.warnings:
                    self.warnings.append(message)
                    issue_warning(message)
        return display_options

    @abstractmethod
    def _build_table(self, display_options: Options) -> Table: ...

    @abstractmethod
    def _build_figure(self, display_options: Options) -> Figure: ...


class Analysis[ResultT: Result[Any]](Report):
    """One finished analysis. `result` holds its arrays and its provenance."""

    def __init__(self, spec: AnySpec, result: ResultT) -> None:
        super().__init__(spec, [result])
        self.result = result
        self._create_display({})

    def _build_table(self, display_options: Options) -> Table:
        return self._spec.build_table(self.result, display_options)

    def _build_figure(self, display_options: Options) -> Figure:
        return self._spec.plot_result(self.result, display_options)


class Comparison(Report):
    """The same analysis on several models, in one table and one figure."""

    _spec: ComparisonSpec[Any, Any, Any]

    def _build_table(self, display_options: Options) -> Table:
        return self._spec.build_joint_table(self._results, display_options)

    def _build_figure(self, display_options: Options) -> Figure:
        return self._spec.plot_comparison(self._results, display_options)


def compare(first_analysis: Analysis[Any], *other_analyses: Analysis[Any]) -> Comparison:
    """Join experiments on the same stimuli, or label probes on the same corpus, as `--compare` does."""
    spec = first_analysis._spec
    analyses = [first_analysis, *other_analyses]
    if not isinstance(spec, ComparisonSpec) or any(analysis._spec is not spec for analysis in analyses):
        names = [analysis._spec.name for analysis in analyses]
        raise InputError(f"compare takes results of one analysis whose command has --compare; got {names}.")
    results = [analysis.result for analysis in analyses]
    spec.validate_comparison(results)
    return Comparison(spec, results)
