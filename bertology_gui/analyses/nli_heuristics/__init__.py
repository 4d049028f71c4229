"""Whether an inference model relies on the syntactic heuristics of HANS (McCoy et al. 2019)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np

from bertology_gui.analyses.decisions.answers import predict_texts
from bertology_gui.analyses.nli_heuristics.inputs import ChallengePairsInput, OrdinaryPairsInput
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.hub.library import NLI_MODEL
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.formats.datasets.heuristic_pairs import (
    DEFAULT_PAIR_COUNT,
    MAX_PAIRS,
    generate_heuristic_pairs,
    load_control_pairs,
)
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import SAMPLE_SIZE, SEED
from bertology_gui.framework.inputs import TextFileInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.resumable import run_resumable
from bertology_gui.framework.sampling import describe_sample, draw_sample, report_skipped_examples
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.estimates import CLUSTERED_INTERVALS_TEXT, Estimate, estimate_proportion
from bertology_gui.text.formatting import format_list
from bertology_gui.text.nli_labels import (
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    NON_ENTAILMENT,
    binarize_nli_label,
    has_nli_labels,
    parse_nli_label,
)

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

# The heuristic of pairs that test none, and that of challenge pairs whose file does not name one.
ORDINARY_HEURISTIC = "ordinary"
_UNNAMED_HEURISTIC = "unnamed"
_HANS_HEURISTICS = ("lexical_overlap", "subsequence", "constituent")
# The label of a score that pools all gold labels.
ALL_LABELS = "all"
# The first item of the control for `entailment_label`. The view appends the model's labels.
ENTAILMENT_PLACEHOLDER = {"": "Choose one"}


@dataclass(frozen=True)
class HeuristicsRequest(Options):
    """A request to score challenge `pairs`, and optionally `ordinary_pairs` for comparison.

    Without `pairs`, the built-in templates are filled with the words of `lexicon`, and `ordinary_pairs` defaults to a
    built-in set. `sample_size` is the maximum number of pairs from each set. `entailment_label` says which of the
    model's labels means entailment, if their names do not.
    """

    pairs: Annotated[
        ExampleDataset | None, ChallengePairsInput("HANS or your own pairs (default: the built-in templates)")
    ] = None
    _: KW_ONLY
    ordinary_pairs: Annotated[ExampleDataset | None, OrdinaryPairsInput("pairs to compare with, such as MNLI's")] = None
    lexicon: Annotated[
        str, TextFileInput("--lexicon", "your own words for the templates", "the lexicon", "lexicon.txt")
    ] = ""
    sample_size: Annotated[int | None, SAMPLE_SIZE] = None
    seed: Annotated[int, SEED] = 0
    pairs_per_template: Annotated[
        int,
        Option(
            "--pairs",
            "for each template",
            key="Pairs for each template",
            bounds=(1, MAX_PAIRS),
            presets=(DEFAULT_PAIR_COUNT, 30, 100, 300),
            is_advanced=True,
        ),
    ] = DEFAULT_PAIR_COUNT
    entailment_label: Annotated[
        str,
        Option(
            "--entailment",
            "for a model with labels like LABEL_0",
            key="Label that means entailment",
            presets=ENTAILMENT_PLACEHOLDER,
            metavar="LABEL",
        ),
    ] = ""


# A view loads the pairs at every refresh, to count them.
_generate_cached_pairs = lru_cache(maxsize=1)(generate_heuristic_pairs)


def load_pair_sets(request: HeuristicsRequest) -> tuple[ExampleDataset, ExampleDataset | None]:
    """Return the challenge pairs and any ordinary pairs, with the built-in sets where `request` has no `pairs`."""
    if request.pairs is None:
        pairs = _generate_cached_pairs(request.lexicon, request.pairs_per_template, request.seed)
        return pairs, request.ordinary_pairs or load_control_pairs()
    if request.lexicon:
        raise InputError(
            f"A lexicon fills the built-in templates, so it cannot be used with the pairs of {request.pairs.title}."
        )
    return request.pairs, request.ordinary_pairs


class InferenceTrial(NamedTuple):
    """The model's answer to one pair. `predicted_relation` is `answer` mapped to the classes of `gold_relation`."""

    example: Example
    heuristic: str
    gold_relation: str
    answer: str
    predicted_relation: str
    confidence: float

    @property
    def is_correct(self) -> bool:
        return self.predicted_relation == self.gold_relation


class HeuristicScore(NamedTuple):
    """The accuracy on the pairs of one heuristic and gold label, and of one subcase if that is not empty."""

    heuristic: str
    label: str
    subcase: str
    accuracy: Estimate
    trials: list[InferenceTrial]

    @property
    def key(self) -> tuple[str, str, str]:
        """The heuristic, label and subcase, which identify the score's bar."""
        return self.heuristic, self.label, self.subcase


def _estimate_accuracy(trials: Sequence[InferenceTrial]) -> Estimate:
    outcomes = np.array([trial.is_correct for trial in trials], float)
    return estimate_proportion(outcomes, [trial.example.cluster for trial in trials])


def _score_trials(trials: Sequence[InferenceTrial], by_subcase: bool) -> list[HeuristicScore]:
    """Group and score the trials: ordinary pairs first, then the heuristics of HANS, then any others."""
    trials_by_key: dict[tuple[str, str, str], list[InferenceTrial]] = {}
    for trial in trials:
        label = ALL_LABELS if trial.heuristic == ORDINARY_HEURISTIC and not by_subcase else trial.gold_relation
        subcase = trial.example.subgroup if by_subcase else ""
        trials_by_key.setdefault((trial.heuristic, label, subcase), []).append(trial)
    heuristic_order = [ORDINARY_HEURISTIC, *_HANS_HEURISTICS, *(heuristic for heuristic, _, _ in trials_by_key)]
    return [
        HeuristicScore(*key, _estimate_accuracy(trials_by_key[key]), trials_by_key[key])
        for key in sorted(trials_by_key, key=lambda key: (heuristic_order.index(key[0]), key[1:]))
    ]


@dataclass(frozen=True, eq=False)
class HeuristicsResult(Result[HeuristicsRequest]):
    """The accuracy by heuristic and by subcase. `is_three_way` says whether ordinary pairs keep three classes.

    `challenge_pairs` and `ordinary_pairs` are the data sets that were used, which may be the built-in ones.
    """

    challenge_pairs: ExampleDataset
    ordinary_pairs: ExampleDataset | None
    trials: list[InferenceTrial]
    heuristic_scores: list[HeuristicScore]
    subcase_scores: list[HeuristicScore]
    is_three_way: bool
    sample_description: str

    @property
    def method_description(self) -> str:
        sources = self.challenge_pairs.title
        if self.ordinary_pairs:
            sources += f", beside ordinary pairs from {self.ordinary_pairs.title}"
        return (
            f"The pairs are from {sources}. The model's likeliest label is taken first, and "
            "neutral and contradiction then count as non-entailment (McCoy et al. 2019); ordinary pairs keep three "
            f"labels where both they and the model have them. {CLUSTERED_INTERVALS_TEXT}{self.sample_description}"
        )

    def get_scores(self, by_subcase: bool) -> list[HeuristicScore]:
        return self.subcase_scores if by_subcase else self.heuristic_scores

    def get_chance_accuracy(self, score: HeuristicScore) -> float:
        class_count = 3 if self.is_three_way and score.heuristic == ORDINARY_HEURISTIC else 2
        return 1 / class_count

    def build_table(self, by_subcase: bool = False) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            for heuristic, label, subcase, accuracy, trials in self.get_scores(by_subcase):
                row = (heuristic, label, accuracy.value, len(trials), accuracy.low, accuracy.high)
                yield (*row, subcase) if by_subcase else row

        columns = ("heuristic", "label", "accuracy", "count", "low", "high")
        return Table((*columns, "subcase") if by_subcase else columns, generate_rows)

    def build_pair_table(self) -> Table:
        rows = [
            (
                trial.example.name,
                trial.heuristic,
                trial.example.subgroup,
                trial.example.text,
                trial.example.second_text,
                trial.gold_relation,
                trial.answer,
                trial.confidence,
                int(trial.is_correct),
            )
            for trial in self.trials
        ]
        columns = "id heuristic subcase premise hypothesis label prediction confidence correct"
        return Table(tuple(columns.split()), rows)


def has_generic_labels(labels: Sequence[str]) -> bool:
    """Return whether there are two or three labels, and all are placeholders such as LABEL_0."""
    return len(labels) in (2, 3) and all(re.fullmatch(r"(?i)(label)?[ _]?\d", label) for label in labels)


def _map_labels_to_relations(engine: Engine, entailment_label: str) -> dict[str, str]:
    """Return the relation of each of the model's labels. Label order differs between models, so it is never used."""
    labels = engine.labels if engine.task == ModelTask.CLASSES else ()
    if has_nli_labels(labels):
        if entailment_label and parse_nli_label(entailment_label) != ENTAILMENT:
            raise InputError(
                f"{engine.entry.title} names its own label for entailment, so it cannot be “{entailment_label}”."
            )
        return {label: parse_nli_label(label) or NON_ENTAILMENT for label in labels}
    if entailment_label in labels:
        return {label: ENTAILMENT if label == entailment_label else NON_ENTAILMENT for label in labels}
    if has_generic_labels(labels) or (labels and entailment_label):
        raise InputError(f"The model's labels are {format_list(labels)}. Say which of them means entailment.")
    message = f"{engine.entry.title} does not judge whether one sentence follows from another."
    raise UnsuitableModelError(f"{message} This needs a model for inference.", NLI_MODEL)


def _parse_gold_relation(example: Example, source_title: str) -> str:
    if not example.second_text:
        raise InputError(f"{source_title} needs the columns “premise”, “hypothesis” and “label”.")
    relation = parse_nli_label(example.answers[0]) if len(example.answers) == 1 else None
    if not relation:
        label_description = f"the label “{'|'.join(example.answers)}”" if example.answers else "no label"
        raise InputError(
            f"{source_title}: pair {example.name} has {label_description}. Write entailment, non-entailment, neutral "
            "or contradiction; data sets disagree on what numbers mean."
        )
    return relation


def _label_pairs(
    challenge_pairs: ExampleDataset, ordinary_pairs: ExampleDataset | None
) -> list[tuple[Example, str, str]]:
    """Return each challenge pair and then each ordinary pair, with its gold relation and its heuristic."""
    # Pairs that name no heuristic count as ordinary, unless there is a separate set of ordinary pairs.
    default_heuristic = _UNNAMED_HEURISTIC if ordinary_pairs else ORDINARY_HEURISTIC
    labelled_pairs = []
    for example in challenge_pairs.items:
        heuristic = example.group.lower().replace(" ", "_") or default_heuristic
        labelled_pairs.append((example, _parse_gold_relation(example, challenge_pairs.title), heuristic))
    if ordinary_pairs:
        for example in ordinary_pairs.items:
            labelled_pairs.append((example, _parse_gold_relation(example, ordinary_pairs.title), ORDINARY_HEURISTIC))
    return labelled_pairs


def run(engine: Engine, request: HeuristicsRequest, progress: Progress = NULL_PROGRESS) -> HeuristicsResult:
    """Classify each pair and score each heuristic. An interrupted run resumes from the score cache."""
    relations_by_label = _map_labels_to_relations(engine, request.entailment_label)
    challenge_pairs, ordinary_pairs = load_pair_sets(request)
    pairs = _label_pairs(challenge_pairs, ordinary_pairs)
    ordinary_relations = {relation for _, relation, heuristic in pairs if heuristic == ORDINARY_HEURISTIC}
    has_three_classes = {NEUTRAL, CONTRADICTION} <= set(relations_by_label.values())
    is_three_way = has_three_classes and NON_ENTAILMENT not in ordinary_relations
    challenge_count = len(challenge_pairs.items)
    sampled_indexes = [
        *draw_sample(range(challenge_count), request.sample_size, request.seed),
        *draw_sample(range(challenge_count, len(pairs)), request.sample_size, request.seed),
    ]
    trials_by_index: dict[int, InferenceTrial] = {}
    errors_by_name: dict[str, str] = {}

    def get_texts(pair_index: int) -> tuple[str, str]:
        example, _, _ = pairs[pair_index]
        return example.text, example.second_text

    def compute_chunk(pair_indexes: Sequence[int], chunk_progress: Progress) -> list[Any]:
        records: list[Any] = []
        for prediction in predict_texts(engine, [get_texts(index) for index in pair_indexes], chunk_progress):
            if isinstance(prediction, str):
                records.append(prediction)
            else:
                _, decision = prediction
                records.append((decision.answer.name, decision.answer.probability))
        return records

    def collect_record(pair_index: int, record: Any) -> None:
        example, gold_relation, heuristic = pairs[pair_index]
        if isinstance(record, str):
            errors_by_name[example.name] = record
            return
        label, confidence = record
        relation = relations_by_label[label]
        if not (is_three_way and heuristic == ORDINARY_HEURISTIC):
            gold_relation = binarize_nli_label(gold_relation)
            relation = binarize_nli_label(relation)
        trials_by_index[pair_index] = InferenceTrial(example, heuristic, gold_relation, label, relation, confidence)

    def build_result(remaining_count: int) -> HeuristicsResult:
        trials = [trials_by_index[pair_index] for pair_index in sorted(trials_by_index)]
        warnings = [*report_skipped_examples(errors_by_name, len(trials), remaining_count), *challenge_pairs.warnings]
        if ordinary_pairs:
            warnings += ordinary_pairs.warnings
        return HeuristicsResult(
            Provenance.from_request(engine, request, request.seed),
            tuple(warnings),
            challenge_pairs,
            ordinary_pairs,
            trials,
            _score_trials(trials, by_subcase=False),
            _score_trials(trials, by_subcase=True),
            is_three_way,
            describe_sample(len(sampled_indexes) - remaining_count, len(pairs), remaining_count, request.seed),
        )

    queue = draw_sample(sampled_indexes, None, request.seed)
    settings = (engine.cache_key, "inference")
    run_resumable(queue, settings, get_texts, compute_chunk, collect_record, build_result, progress)
    return build_result(0)
