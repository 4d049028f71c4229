"""The declarations of typing one term without training, and of measuring that method's accuracy on a corpus."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.entity_typing import evaluation, term_typing
from bertology_gui.analyses.entity_typing.evaluation import EntityScoresRequest, EntityScoresResult
from bertology_gui.analyses.entity_typing.term_typing import EntityRequest, EntityResult
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
lazy from bertology_gui.analyses.entity_typing.plot import plot_type_distribution, plot_typing_accuracy

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

_ENTITY_COMMAND = Command("entity", "a term's entity type with no training; or accuracy")


@dataclass(frozen=True, kw_only=True)
class EntityDisplayOptions(Options):
    """`level` is what a row of the table is about."""

    level: Annotated[str, Option("--by", "with TEXT, type or descriptor", choices=("type", "descriptor"))] = "type"


class EntitySpec(AnalysisSpec[EntityRequest, EntityResult, EntityDisplayOptions]):
    """Give a term of a sentence an entity type, from a masked model's predictions and seed words, without training."""

    name = "type_entity"
    request_type = EntityRequest
    display_type = EntityDisplayOptions
    run = staticmethod(term_typing.run)
    command = _ENTITY_COMMAND
    self_test_commands = ("entity 'The owl sees Ann.' --term Ann --seeds types.txt --model tiny-bert",)

    def validate_options(self, request: EntityRequest, display_options: EntityDisplayOptions) -> None:
        request.find_term_range()

    def build_table(self, result: EntityResult, display_options: EntityDisplayOptions) -> Table:
        return result.build_signature_table() if display_options.level == "descriptor" else result.build_table()

    def plot_result(self, result: EntityResult, display_options: EntityDisplayOptions) -> Figure:
        return plot_type_distribution(result)


@dataclass(frozen=True, kw_only=True)
class EntityScoresDisplayOptions(Options):
    """`level` is what a row of the table is about."""

    level: Annotated[str, Option("--by", "with --file, method or span", choices=("method", "span"))] = "method"


class EntityScoresSpec(AnalysisSpec[EntityScoresRequest, EntityScoresResult, EntityScoresDisplayOptions]):
    """Measure the accuracy of typing without training on a corpus's entity spans, beside a baseline and a probe."""

    name = "evaluate_entity_typing"
    request_type = EntityScoresRequest
    display_type = EntityScoresDisplayOptions
    run = staticmethod(evaluation.run)
    execution = Execution.CORPUS
    command = _ENTITY_COMMAND
    selector_flag = "--file"

    def get_subject(self, request: EntityScoresRequest) -> object:
        return request.seeds, request.frame

    def get_job_title(self, request: EntityScoresRequest) -> str:
        return "Typing entities"

    def build_table(self, result: EntityScoresResult, display_options: EntityScoresDisplayOptions) -> Table:
        return result.build_span_table() if display_options.level == "span" else result.build_table()

    def plot_result(self, result: EntityScoresResult, display_options: EntityScoresDisplayOptions) -> Figure:
        return plot_typing_accuracy(result)


ENTITY = EntitySpec()
ENTITY_SCORES = EntityScoresSpec()
SPECS = (ENTITY, ENTITY_SCORES)
