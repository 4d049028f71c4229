"""The declarations of the analyses of input embeddings: neighbours, one analogy, and a set of analogies."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.static_embeddings import analogies, analogy_scores, neighbours
from bertology_gui.analyses.static_embeddings.analogies import AnalogyRequest, AnalogyResult
from bertology_gui.analyses.static_embeddings.analogy_scores import AnalogyScoresRequest, AnalogyScoresResult
from bertology_gui.analyses.static_embeddings.neighbours import NeighboursRequest, NeighboursResult
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command
lazy from bertology_gui.analyses.static_embeddings.plot import (
    plot_analogy_offsets,
    plot_analogy_scores,
    plot_cosine_matrix,
    plot_neighbours,
)

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

_ANALOGY_COMMAND = Command("analogy", "a is to b as c is to what; or accuracy on a file")


@dataclass(frozen=True, kw_only=True)
class NeighboursDisplayOptions(Options):
    """`level` is what a row of the table is about. It defaults to "pair" if the request has comparison words."""

    level: Annotated[str | None, Option(choices=("neighbour", "pair"))] = None

    def shows_pairs(self, request: NeighboursRequest) -> bool:
        return self.level == "pair" if self.level else bool(request.comparison_words)


def _require_word_pairs(result: NeighboursResult) -> None:
    if len(result.compared_words) < 2:
        raise InputError(" ".join(["There is nothing to compare it with.", *result.notices]))


class NeighboursSpec(AnalysisSpec[NeighboursRequest, NeighboursResult, NeighboursDisplayOptions]):
    """Find a word's nearest neighbours in the input embeddings, or its cosines with other words."""

    name = "find_neighbours"
    request_type = NeighboursRequest
    display_type = NeighboursDisplayOptions
    run = staticmethod(neighbours.run)
    command = Command("neighbours", "a word's neighbours in the input embeddings")
    self_test_commands = ("neighbours owl --top 3 --model tiny-bert",)

    def build_table(self, result: NeighboursResult, display_options: NeighboursDisplayOptions) -> Table:
        if not display_options.shows_pairs(result.request):
            return result.build_table()
        _require_word_pairs(result)
        return result.build_similarity_table()

    def plot_result(self, result: NeighboursResult, display_options: NeighboursDisplayOptions) -> Figure:
        if not display_options.shows_pairs(result.request):
            return plot_neighbours(result)
        _require_word_pairs(result)
        return plot_cosine_matrix(result)


class AnalogySpec(AnalysisSpec[AnalogyRequest, AnalogyResult, Options]):
    """Solve "a is to b as c is to ?" by the offset between input embeddings."""

    name = "solve_analogy"
    request_type = AnalogyRequest
    run = staticmethod(analogies.run)
    command = _ANALOGY_COMMAND
    self_test_commands = ("analogy man woman king --model tiny-roberta",)

    def plot_result(self, result: AnalogyResult, display_options: Options) -> Figure:
        return plot_analogy_offsets(result)


@dataclass(frozen=True, kw_only=True)
class AnalogyScoresDisplayOptions(Options):
    """`level` is what a row of the table is about."""

    level: Annotated[str, Option("--by", "with --file", choices=("section", "question"))] = "section"


class AnalogyScoresSpec(AnalysisSpec[AnalogyScoresRequest, AnalogyScoresResult, AnalogyScoresDisplayOptions]):
    """Measure the accuracy of the offset method on a set of analogy questions."""

    name = "evaluate_analogies"
    request_type = AnalogyScoresRequest
    display_type = AnalogyScoresDisplayOptions
    run = staticmethod(analogy_scores.run)
    command = _ANALOGY_COMMAND
    selector_flag = "--file"
    ignored_flags = ("--top",)

    def build_table(self, result: AnalogyScoresResult, display_options: AnalogyScoresDisplayOptions) -> Table:
        return result.build_question_table() if display_options.level == "question" else result.build_table()

    def plot_result(self, result: AnalogyScoresResult, display_options: AnalogyScoresDisplayOptions) -> Figure:
        return plot_analogy_scores(result)


NEIGHBOURS = NeighboursSpec()
ANALOGY = AnalogySpec()
ANALOGY_SCORES = AnalogyScoresSpec()
SPECS = (NEIGHBOURS, ANALOGY, ANALOGY_SCORES)
