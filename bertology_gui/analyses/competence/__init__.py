"""Compares formal and functional competence with one forced-choice task, on grammar and on world knowledge."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

from bertology_gui.analyses import experiment
from bertology_gui.analyses.experiment.accuracy import GroupAccuracy, compute_accuracies
from bertology_gui.analyses.experiment.options import SLOT_METHOD
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import SEED
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.estimates import CLUSTERED_INTERVALS_TEXT

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

FORMAL_COMPETENCE = "formal"
FUNCTIONAL_COMPETENCE = "functional"
# The competence, name and short title of each built-in stimulus set.
_SUITES = (
    (FORMAL_COMPETENCE, "agreement-en", "Agreement"),
    (FORMAL_COMPETENCE, "licensing", "Reflexives and polarity"),
    (FORMAL_COMPETENCE, "word-forms", "Word forms"),
    (FUNCTIONAL_COMPETENCE, "facts", "Facts"),
    (FUNCTIONAL_COMPETENCE, "negation", "Negation"),
    (FUNCTIONAL_COMPETENCE, "reasoning", "Reasoning"),
)
_AGREEMENT_ITEM_COUNT = 8


@dataclass(frozen=True)
class CompetenceRequest(Options):
    """Requests the built-in competence suites. `seed` determines the generated agreement items."""

    _: KW_ONLY
    seed: Annotated[int, replace(SEED, key="")] = 0


class CompetenceScore(NamedTuple):
    """The total accuracy on one built-in stimulus set, which tests formal or functional `competence`."""

    competence: str
    name: str
    stimuli: Stimuli
    group_accuracy: GroupAccuracy


@dataclass(frozen=True, eq=False)
class CompetenceResult(Result[CompetenceRequest]):
    """The accuracy on each completed suite."""

    suites: list[CompetenceScore]
    method_definition: str

    @property
    def method_description(self) -> str:
        return (
            "Each item is a pair of sentences that differ in one word, so chance is 50%. "
            f"{self.method_definition} The items "
            f"are English, model-written and model-labelled. {CLUSTERED_INTERVALS_TEXT}"
        )

    def build_table(self) -> Table:
        rows = [
            (suite.competence, suite.name, *suite.group_accuracy.accuracy[:4], suite.group_accuracy.unscored_count)
            for suite in self.suites
        ]
        return Table(("competence", "suite", "accuracy", "low", "high", "scored", "not_scored"), rows)


def run(engine: Engine, request: CompetenceRequest, progress: Progress = NULL_PROGRESS) -> CompetenceResult:
    """Score the suites in turn, reporting a partial result after each. A masked model uses the slot method."""
    engine.require_lm_head()
    method = None if engine.is_causal else SLOT_METHOD
    provenance = Provenance.from_request(engine, request, request.seed)
    suites: list[CompetenceScore] = []
    for (competence, name, title), suite_progress in zip(
        _SUITES, progress.create_subtasks([1] * len(_SUITES)), strict=True
    ):
        stimuli = read_design(build_builtin_sheet(name, _AGREEMENT_ITEM_COUNT, request.seed))
        experiment_result = experiment.run(engine, experiment.ExperimentRequest(stimuli, method=method), suite_progress)
        suites.append(CompetenceScore(competence, title, stimuli, compute_accuracies(experiment_result, "group")[-1]))
        result = CompetenceResult(provenance, (), list(suites), experiment_result.method_definition)
        progress.on_partial_result(result)
    return result
