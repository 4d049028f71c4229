"""Runs a psycholinguistic experiment on a model: scores every sentence of a set of stimuli, region by region."""

import random
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from bertology_gui.analyses.experiment.item_scores import VersionScore, describe_item_method, score_items, sum_by_region
from bertology_gui.analyses.experiment.long_table import build_long_table
from bertology_gui.analyses.experiment.options import ITEM_SCORING_METHOD_OPTION, SLOT_METHOD, STIMULUS_SEED_OPTION
from bertology_gui.analyses.experiment.pair_preferences import compute_preferences, supports_accuracy_only
from bertology_gui.analyses.experiment.stimuli_input import StimuliInput
from bertology_gui.analyses.experiment.stimulus_check import (
    FlaggedItem,
    encode_item,
    resolve_stimulus_method,
    summarize_flags,
)
from bertology_gui.analyses.experiment.suite_scores import SuiteScores
from bertology_gui.analyses.surprisal.options import BOUNDARY_CORRECTION_OPTION
from bertology_gui.errors import InputError
from bertology_gui.formats.stimuli.suites import Stimuli, StimulusItem
from bertology_gui.formats.stimulus_files import PAIR_IMPORTER
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import SAMPLE_SIZE
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.resumable import run_resumable
from bertology_gui.framework.score_store import compute_digest
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import disambiguate_names

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


_SAMPLE_SIZE_OPTION = replace(
    SAMPLE_SIZE,
    help="score only N items from each group",
    key="Items to score",
    presets={None: "All items"} | {count: f"{count} from each group" for count in (10, 30, 100, 300)},
)
_ACCURACY_ONLY_OPTION = Option(help="which sentence is preferred, without scores", key="Accuracy only (faster)")


@dataclass(frozen=True)
class ExperimentRequest(Options):
    """Requests scores for `stimuli`, which may be given as paths, or as the name of a library set or a built-in set.

    `method` defaults to the one that the stimuli specify, or else to "pll-word" or "causal". `sample_size` is the
    number of items to draw from each group. With `accuracy_only`, each pair gets a preference and no scores, which is
    faster with a causal model.
    """

    stimuli: Annotated[Stimuli, StimuliInput()]
    _: KW_ONLY
    method: Annotated[str | None, ITEM_SCORING_METHOD_OPTION] = None
    boundary_correction: Annotated[bool, BOUNDARY_CORRECTION_OPTION] = True
    sample_size: Annotated[int | None, _SAMPLE_SIZE_OPTION] = None
    seed: Annotated[int, STIMULUS_SEED_OPTION] = 0
    accuracy_only: Annotated[bool, _ACCURACY_ONLY_OPTION] = False


@dataclass(frozen=True)
class PairEvaluationRequest(ExperimentRequest):
    """Requests the accuracy on `stimuli`, whose table must identify the good sentences or state predictions.

    The options are those of `ExperimentRequest`.
    """

    stimuli: Annotated[Stimuli, StimuliInput(PAIR_IMPORTER)]
    _: KW_ONLY
    accuracy_only: Annotated[bool, replace(_ACCURACY_ONLY_OPTION, flag="--accuracy-only")] = False


@dataclass(frozen=True, eq=False)
class ExperimentResult(Result[ExperimentRequest]):
    """The scores of each suite. `remaining_count` is the number of items that a partial result lacks."""

    stimuli: Stimuli
    scores: list[SuiteScores]
    method_definition: str
    remaining_count: int = 0
    # The cache of `accuracy.compute_accuracies`.
    accuracies_by_grouping: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def method_description(self) -> str:
        item_count = sum(len(suite_scores.completed_indices) for suite_scores in self.scores)
        if self.remaining_count:
            return f"{self.method_definition} This is an unfinished run of {item_count:,} items."
        if item_count < self.stimuli.item_count:
            return (
                f"{self.method_definition} A sample of {self.request.sample_size} items from each group was scored "
                f"(seed {self.provenance.seed})."
            )
        return self.method_definition

    @cached_property
    def flagged_items(self) -> list[FlaggedItem]:
        """One entry for each flag of each completed item."""
        return [
            FlaggedItem(suite_scores.suite, suite_scores.suite.items[item_index], flag)
            for suite_scores in self.scores
            for item_index in suite_scores.completed_indices
            for flag in suite_scores.get_flags(item_index)
        ]

    def build_table(self) -> Table:
        return build_combined_table([self])


def get_model_names(results: Sequence[ExperimentResult]) -> list[str]:
    """Return a unique display name for each result's model."""
    return disambiguate_names([result.provenance.model_title for result in results])


def build_combined_table(results: Sequence[ExperimentResult]) -> Table:
    """Return one long table for several models' results on the same stimuli."""
    scores_by_model = {name: result.scores for name, result in zip(get_model_names(results), results, strict=True)}
    return build_long_table(results[0].stimuli, scores_by_model)


class _QueuedItem(NamedTuple):
    """An item to score, addressed by its index (from 0) in the suite of `suite_scores`."""

    suite_scores: SuiteScores
    item_index: int

    @property
    def item(self) -> StimulusItem:
        return self.suite_scores.suite.items[self.item_index]


def _hash_shared_words(queued_item: _QueuedItem) -> bytes:
    """Return a hash of the words that occur in all versions of the item."""
    word_lists = [" ".join(regions).split() for regions in queued_item.item.versions.values()]
    if not word_lists:
        return compute_digest([])
    first_words, *other_word_lists = word_lists
    return compute_digest([word for word in first_words if all(word in words for words in other_word_lists)])


def _build_queue(scores: Sequence[SuiteScores], request: ExperimentRequest) -> list[_QueuedItem]:
    """Return the sampled items in a pseudo-random order that keeps items with the same context adjacent.

    The order makes a partial result an unbiased sample.
    """
    queue = []
    for suite_scores in scores:
        item_count = len(suite_scores.suite.items)
        rng = random.Random(f"{request.seed} {suite_scores.suite.name}")
        item_indices = rng.sample(range(item_count), min(item_count, request.sample_size or item_count))
        queue += [_QueuedItem(suite_scores, item_index) for item_index in item_indices]
    return sorted(queue, key=_hash_shared_words)


def _equate_shared_prefixes(scores_by_condition: dict[str, VersionScore], item: StimulusItem) -> None:
    """Give regions that end the same prefix one surprisal, so that no test mistakes batch rounding for an effect."""
    surprisal_by_prefix: dict[tuple[str, ...], float] = {}
    for condition, score in scores_by_condition.items():
        for region_index, surprisal in enumerate(score.surprisal):
            prefix = item.versions[condition][: region_index + 1]
            score.surprisal[region_index] = surprisal_by_prefix.setdefault(prefix, surprisal)


class _ItemScorer:
    """Scores chunks of items. `cache_settings` covers everything but the item that a cached value depends on."""

    def __init__(self, engine: Engine, request: ExperimentRequest) -> None:
        self._engine = engine
        self._spaces_all_regions = request.stimuli.sheet.spaces_all_regions
        self._is_accuracy_only = request.accuracy_only
        self._method = resolve_stimulus_method(engine, request.stimuli, request.method)
        # Over a whole sentence the correction almost cancels, and published totals omit it.
        has_regions = self._method == SLOT_METHOD or any(len(suite.regions) > 1 for suite in request.stimuli.suites)
        self._uses_correction = engine.is_causal and request.boundary_correction and has_regions
        self.method_definition = describe_item_method(engine, self._method, self._uses_correction)
        self.cache_settings: tuple[object, ...] = (
            engine.cache_key,
            self._method,
            self._uses_correction,
            self._spaces_all_regions,
        )
        if request.accuracy_only:
            self.cache_settings += ("accuracy only",)

    def score_chunk(self, chunk: Sequence[_QueuedItem], progress: Progress) -> list[Any]:
        """Return (scores by condition, flags) for each item, or (preference, flags) in an accuracy-only run."""
        engine = self._engine
        encoded_items = [
            encode_item(engine.tokenizer, entry.item.versions, self._method, self._spaces_all_regions)
            for entry in chunk
        ]
        if self._is_accuracy_only:
            preferences = compute_preferences(engine, encoded_items, self._method, self._uses_correction, progress)
            return list(zip(preferences.tolist(), (item.flags for item in encoded_items), strict=True))
        sentence_scores = iter(score_items(engine, encoded_items, self._method, self._uses_correction, progress))
        item_records = []
        for queued_item, encoded_item in zip(chunk, encoded_items, strict=True):
            region_count = len(queued_item.suite_scores.suite.regions)
            scores_by_condition = {
                condition: sum_by_region(version, next(sentence_scores), region_count)
                for condition, version in encoded_item.versions.items()
            }
            if self._method == "causal":
                _equate_shared_prefixes(scores_by_condition, queued_item.item)
            item_records.append((scores_by_condition, encoded_item.flags))
        return item_records


def run(engine: Engine, request: ExperimentRequest, progress: Progress = NULL_PROGRESS) -> ExperimentResult:
    """Score the stimuli, reusing cached item scores and reporting partial results."""
    stimuli = request.stimuli
    if request.accuracy_only and not supports_accuracy_only(stimuli):
        raise InputError(f"Accuracy without scores needs pairs of a good and a bad sentence; got {stimuli.title}.")
    scorer = _ItemScorer(engine, request)
    scores = [SuiteScores.from_suite(suite, request.accuracy_only) for suite in stimuli.suites]
    provenance = Provenance.from_request(engine, request, request.seed)

    def build_result(remaining_count: int) -> ExperimentResult:
        snapshots = [suite_scores.copy() for suite_scores in scores]
        for snapshot in snapshots:
            # Evaluate these cached properties on the worker thread, so that the GUI thread does not.
            _ = snapshot.outcomes
            _ = snapshot.suite.template_keys
        return ExperimentResult(
            provenance, stimuli.warnings, stimuli, snapshots, scorer.method_definition, remaining_count
        )

    run_resumable(
        _build_queue(scores, request),
        scorer.cache_settings,
        lambda queued_item: queued_item.item.versions,
        scorer.score_chunk,
        lambda queued_item, item_record: queued_item.suite_scores.record_item(queued_item.item_index, *item_record),
        build_result,
        progress,
    )
    result = build_result(0)
    return replace(result, notices=(*summarize_flags(result.flagged_items), *result.notices))
