"""How often each perturbation changes the model's answers on a data set."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np

from bertology_gui.analyses.decisions.answers import TaskInput
from bertology_gui.analyses.perturbation.config import PerturbationConfig
from bertology_gui.analyses.perturbation.edits import Perturber, VariantAnswer, build_text_cells
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.hub.library import NLI_MODEL, QA_MODEL, SENTIMENT_MODEL
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.formats.tables.output import Table, parse_non_negative_integer
from bertology_gui.framework.common_options import SAMPLE_SIZE
from bertology_gui.framework.inputs import ExamplesInput
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.framework.resumable import run_resumable
from bertology_gui.framework.sampling import describe_sample, draw_sample, report_skipped_examples
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.estimates import CLUSTERED_INTERVALS_TEXT, Estimate, estimate_mean, estimate_proportion
from bertology_gui.text.answers import NO_ANSWER, compute_answer_f1
from bertology_gui.text.formatting import format_list
from bertology_gui.text.nli_labels import NON_ENTAILMENT, binarize_nli_label, has_nli_labels, parse_nli_label
from bertology_gui.text.segmentation import BLANK_PATTERN

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_GROUP_COUNT = 12
# Scores an answer from 0 to 1 against the reference answers.
_AnswerMetric = Callable[[str, Sequence[str]], float]


@dataclass(frozen=True)
class FlipRateRequest(PerturbationConfig):
    """A request to perturb every example, or a random sample of `sample_size`."""

    examples: Annotated[ExampleDataset, ExamplesInput("a data set, for each rule's flip rate")]
    _: KW_ONLY
    sample_size: Annotated[int | None, SAMPLE_SIZE] = None


class PerturbedExample(NamedTuple):
    """An example's answers before and after one rule. `scores` are their accuracy or F1: NaN without a reference."""

    example: Example
    original_answer: VariantAnswer
    perturbed_answer: VariantAnswer
    scores: tuple[float, float]


class RuleScore(NamedTuple):
    """One rule's flip rate, and the accuracy or F1 before and after it, over the examples to which it applies."""

    rule: str
    flip_rate: Estimate
    original_score: Estimate
    perturbed_score: Estimate
    perturbed_examples: list[PerturbedExample]


def _score_rule(rule_name: str, perturbed_examples: list[PerturbedExample], measure: str) -> RuleScore:
    # Questions on one passage, and pairs from one template, are not independent.
    clusters = [perturbed_example.example.cluster for perturbed_example in perturbed_examples]
    estimate_score = estimate_mean if measure == "F1" else estimate_proportion
    original_scores, perturbed_scores = (
        np.array([perturbed_example.scores for perturbed_example in perturbed_examples]).reshape(-1, 2).T
    )
    flips = np.array([perturbed_example.perturbed_answer.is_flip for perturbed_example in perturbed_examples], float)
    return RuleScore(
        rule_name,
        estimate_proportion(flips, clusters),
        estimate_score(original_scores, clusters),
        estimate_score(perturbed_scores, clusters),
        perturbed_examples,
    )


def _score_groups(original_examples: list[PerturbedExample], measure: str) -> list[RuleScore]:
    """Score the unperturbed examples by the data set's groups, if it has from 2 to _MAX_GROUP_COUNT."""
    examples_by_group: dict[str, list[PerturbedExample]] = {}
    for original_example in original_examples:
        examples_by_group.setdefault(original_example.example.group or "other", []).append(original_example)
    if not 1 < len(examples_by_group) <= _MAX_GROUP_COUNT:
        return []
    return [_score_rule(group, group_examples, measure) for group, group_examples in examples_by_group.items()]


@dataclass(frozen=True, eq=False)
class FlipRateResult(ResultWithDefinition[FlipRateRequest]):
    """The scores of each rule, by the `measure` "accuracy" or "F1".

    `baseline_score` has every example unperturbed, under the rule name "none". `group_scores` splits it by the data
    set's groups, with the group as the rule name.
    """

    title: str
    measure: str
    baseline_score: RuleScore
    rule_scores: list[RuleScore]
    group_scores: list[RuleScore]
    method_definition: str

    def build_table(self) -> Table:
        rows = [
            (
                rule_name,
                flip_rate.value,
                flip_rate.item_count,
                flip_rate.low,
                flip_rate.high,
                original_score.value,
                perturbed_score.value,
                self.measure,
            )
            for rule_name, flip_rate, original_score, perturbed_score, _ in (self.baseline_score, *self.rule_scores)
        ]
        return Table(("rule", "flip_rate", "count", "low", "high", "before", "after", "measure"), rows)

    def build_example_table(self) -> Table:
        rows = [
            (
                example.name,
                rule_score.rule,
                *build_text_cells(perturbed_answer),
                original_answer.answer,
                original_answer.confidence,
                perturbed_answer.answer,
                perturbed_answer.confidence,
                int(perturbed_answer.is_flip),
                *scores,
                "|".join(example.answers),
                example.group,
            )
            for rule_score in (self.baseline_score, *self.rule_scores)
            for example, original_answer, perturbed_answer, scores in rule_score.perturbed_examples
        ]
        columns = "id rule text second answer_before confidence_before answer confidence flipped score_before score"
        return Table((*columns.split(), "reference", "group"), rows)


def _match_inference_labels(labels: Sequence[str], reference: str) -> set[str]:
    """Return the model's labels that express the inference relation named by `reference`.

    Neutral and contradiction are merged into non-entailment if either the model or the reference uses two classes.
    """
    relation = parse_nli_label(reference) if has_nli_labels(labels) else None
    if not relation:
        return set()
    relations_by_label = {label: parse_nli_label(label) or "" for label in labels}
    if relation not in relations_by_label.values():
        relation = binarize_nli_label(relation)
    return {
        label
        for label, label_relation in relations_by_label.items()
        if label_relation == relation or (relation == NON_ENTAILMENT and binarize_nli_label(label_relation) == relation)
    }


def _build_label_metric(engine: Engine, examples: ExampleDataset) -> _AnswerMetric:
    """Return a metric that matches labels by name. A number is accepted only where its meaning is unambiguous."""
    labels_by_reference = {label.casefold(): {label} for label in engine.labels}
    if set(labels_by_reference) == {"negative", "positive"}:
        numbered_labels = ["negative", "positive"]
    else:
        numbered_labels = [f"label_{index}" for index in range(len(labels_by_reference))]
    for label_index, label in enumerate(numbered_labels):
        if label in labels_by_reference:
            labels_by_reference[str(label_index)] = labels_by_reference[label]
    references = {answer.casefold() for example in examples.items for answer in example.answers}
    for reference in references - set(labels_by_reference):
        numeric_reference = str(parse_non_negative_integer(reference))
        labels = labels_by_reference.get(numeric_reference) or _match_inference_labels(engine.labels, reference)
        if not labels:
            raise InputError(
                f"{examples.title} has the label “{reference}”, but the model's labels are "
                f"{format_list(engine.labels, 20)}. Use these names, or remove the column of labels."
            )
        labels_by_reference[reference] = labels

    def score_label(answer: str, references: Sequence[str]) -> float:
        return float(any(answer in labels_by_reference[reference.casefold()] for reference in references))

    return score_label


def _build_metric(engine: Engine, examples: ExampleDataset) -> _AnswerMetric:
    if engine.task == ModelTask.CLASSES:
        return _build_label_metric(engine, examples)
    if engine.task == ModelTask.TAGS:
        return lambda *_: math.nan
    if engine.task == ModelTask.ANSWERS:
        return compute_answer_f1
    return lambda answer, references: float(answer.casefold() in map(str.casefold, references))


def _check_model_compatibility(engine: Engine, examples: ExampleDataset) -> None:
    """Raise UnsuitableModelError if the first example shows that the data set is for another kind of model."""
    example = examples.items[0]
    is_pair = bool(example.second_text)
    is_inference = bool(is_pair and example.answers and parse_nli_label(example.answers[0]))
    is_question = is_pair and not is_inference and example.text.endswith("?")
    has_blank = bool(BLANK_PATTERN.search(f"{example.text} {example.second_text}"))
    if engine.task == ModelTask.ANSWERS:
        is_compatible = is_pair and not is_inference
    elif engine.task:
        needs_pair = {"inference": True, "sentiment": False}.get(engine.entry.purpose)
        # A question can be the premise of a pair, but then its label is not a span of the second text.
        has_span_answer = is_question and bool(example.answers) and example.answers[0] in example.second_text
        is_compatible = needs_pair in (None, is_pair) and not (needs_pair and has_span_answer)
    else:
        is_compatible = has_blank or (engine.is_causal and not is_pair and not example.answers)
    if is_compatible:
        return
    if has_blank:
        data_type = "sentences with blanks"
        suggested_model = ""
    elif is_inference:
        data_type = "inference pairs"
        suggested_model = NLI_MODEL
    elif is_question:
        data_type = "questions on passages"
        suggested_model = QA_MODEL
    else:
        data_type = "sentences to classify"
        suggested_model = SENTIMENT_MODEL
    message = f"{engine.entry.title} was not made for the {data_type} in {examples.title}."
    raise UnsuitableModelError(message, suggested_model)


def _score_answers(
    engine: Engine, metric: _AnswerMetric, example: Example, variants: list[VariantAnswer]
) -> list[PerturbedExample]:
    """Score each variant's answer. The first variant is the original text."""
    scores = [metric(variant.answer, example.answers) if example.answers else math.nan for variant in variants]
    # A language model cannot produce a reference of several tokens, so such an example is not scored.
    if not (
        engine.task
        or any(scores)
        or TaskInput(engine, example.sentence).cloze.has_single_token_candidate(example.answers)
    ):
        scores = [math.nan] * len(scores)
    return [
        PerturbedExample(example, variants[0], variant, (scores[0], score))
        for variant, score in zip(variants, scores, strict=True)
    ]


def run(engine: Engine, request: FlipRateRequest, progress: Progress = NULL_PROGRESS) -> FlipRateResult:
    """Perturb each example and score each rule. An interrupted run resumes from the score cache."""
    examples = request.examples
    seed = request.seed
    engine.require_output_head()
    _check_model_compatibility(engine, examples)
    metric = _build_metric(engine, examples)
    measure = "F1" if engine.task == ModelTask.ANSWERS else "accuracy"
    can_abstain = any(NO_ANSWER in example.answers for example in examples.items)
    perturber = Perturber(engine, request, can_abstain)
    queue = draw_sample(range(len(examples.items)), request.sample_size, seed)
    results_by_index: dict[int, list[PerturbedExample]] = {}
    errors_by_name: dict[str, str] = {}

    def get_texts(example_index: int) -> tuple[str, str]:
        example = examples.items[example_index]
        return example.text, example.second_text

    def compute_chunk(example_indexes: Sequence[int], chunk_progress: Progress) -> list[Any]:
        return perturber.evaluate_texts([get_texts(index) for index in example_indexes], chunk_progress)

    def collect_record(example_index: int, record: Any) -> None:
        example = examples.items[example_index]
        if isinstance(record, str):
            errors_by_name[example.name] = record
        else:
            variants = [VariantAnswer(*fields) for fields in record]
            results_by_index[example_index] = _score_answers(engine, metric, example, variants)

    def build_result(remaining_count: int) -> FlipRateResult:
        examples_by_rule: dict[str, list[PerturbedExample]] = {name: [] for name in ("", *perturber.rule_names)}
        for example_index in sorted(results_by_index):
            for perturbed_example in results_by_index[example_index]:
                examples_by_rule[perturbed_example.perturbed_answer.rule].append(perturbed_example)
        original_examples = examples_by_rule.pop("")
        description = (
            f"{perturber.describe_method()} A rule's flip rate is the share of the examples that it fits whose answer "
            f"changes, with a 95% interval. {CLUSTERED_INTERVALS_TEXT}"
            f"{describe_sample(len(queue) - remaining_count, len(examples.items), remaining_count, seed)}"
        )
        return FlipRateResult(
            Provenance.from_request(engine, request, seed),
            (*report_skipped_examples(errors_by_name, len(results_by_index), remaining_count), *examples.warnings),
            examples.title,
            measure,
            _score_rule("none", original_examples, measure),
            [_score_rule(rule_name, rule_examples, measure) for rule_name, rule_examples in examples_by_rule.items()],
            _score_groups(original_examples, measure),
            description,
        )

    run_resumable(
        queue,
        perturber.cache_settings,
        get_texts,
        compute_chunk,
        collect_record,
        build_result,
        progress,
        initial_chunk_size=2,
    )
    return build_result(0)
