"""Perturbations of a text that should preserve its meaning, and whether they change the model's answer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple

from bertology_gui.analyses.decisions.answers import (
    Decision,
    TaskInput,
    describe_decision_rule,
    get_editable_segment_index,
    predict_texts,
)
from bertology_gui.analyses.perturbation.config import PerturbationConfig
from bertology_gui.analyses.perturbation.substitution import (
    describe_substitutions,
    load_substitution_model,
    propose_substitutions,
)
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.hub.library import QA_MODEL
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import FOCUS_POSITION
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.distractors import generate_distractor
from bertology_gui.text.rewrites import TYPO_NAMES, insert_typo, parse_rewrite_rules
from bertology_gui.text.segmentation import normalize_text
from bertology_gui.text.sentence import BLANK, Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

TYPED_DISTRACTOR_RULE = "Distractor: typed"
GENERATED_DISTRACTOR_RULE = "Distractor: from the question"
_SUBSTITUTION_RULE = "Substitution"
MEANING_WARNING = "No edit is checked for keeping the meaning: read the examples before you call a change an error."

# The name of a rule, and the sentence or pair that it produced.
_Edit = tuple[str, tuple[str, ...]]


class VariantAnswer(NamedTuple):
    """The model's answer to one variant of a text. `rule` is empty for the original text."""

    rule: str
    segment_texts: Sequence[str]
    answer: str
    confidence: float
    is_flip: bool = False


def _replace_segment(segment_texts: Sequence[str], segment_index: int, text: str) -> tuple[str, ...]:
    return *segment_texts[:segment_index], text, *segment_texts[segment_index + 1 :]


class Perturber:
    """Applies the configured perturbations to texts, and records the model's answers.

    In a pair it edits the question or the hypothesis. A distractor is appended to the passage, or to the first text.
    `cache_settings` covers all that the answers depend on, apart from the text.
    """

    def __init__(self, engine: Engine, config: PerturbationConfig, can_abstain: bool = False) -> None:
        engine.require_output_head()
        self._engine = engine
        self._seed = config.seed
        self._can_abstain = can_abstain
        self._typo_types = list(TYPO_NAMES) if config.include_typos else []
        self._distractor = normalize_text(config.distractor)
        self._rules = parse_rewrite_rules(config.effective_rules)
        self._generates_distractor = config.generate_distractor and engine.task == ModelTask.ANSWERS
        self._substitution_engine: Engine | None = None
        if config.include_substitutions:
            self._substitution_engine = load_substitution_model(engine, config.substitution_model)
        if self._distractor and engine.is_causal:
            message = "A left-to-right model never reads what follows the blank, so a distractor cannot reach it."
            raise UnsuitableModelError(message, QA_MODEL)
        self.rule_names = self._list_rule_names()
        self.cache_settings = (
            engine.cache_key,
            self.rule_names,
            self._rules,
            self._distractor,
            self._substitution_engine.cache_key if self._substitution_engine else None,
            config.seed,
            can_abstain,
        )

    def _list_rule_names(self) -> list[str]:
        """Return the names of all enabled perturbations; raise InputError if there are none, or two are equal."""
        rule_names = [*self._typo_types, *(rule.name for rule in self._rules)]
        if self._distractor:
            rule_names.append(TYPED_DISTRACTOR_RULE)
        if self._generates_distractor:
            rule_names.append(GENERATED_DISTRACTOR_RULE)
        if self._substitution_engine:
            rule_names.append(_SUBSTITUTION_RULE)
        if not rule_names:
            raise InputError("No kind of edit is chosen.")
        for rule_name, count in Counter(rule_names).items():
            if count > 1:
                raise InputError(f"Your rule “{rule_name}” has the name of a built-in edit. Rename it.")
        return rule_names

    def describe_method(self) -> str:
        """Return the definition of the perturbations for a methods section."""
        sentences = [describe_decision_rule(self._engine)]
        if self._can_abstain:
            sentences.append("It gives no answer where its first token scores higher than that.")
        sentences.append(f"Each edit is made once, to the unedited text (seed {self._seed}).")
        if self._generates_distractor:
            sentences.append(
                "A built distractor is the question with its names, numbers or an adjective changed, worded as a "
                "statement with an invented answer, and appended to the passage (after Jia & Liang 2017)."
            )
        if self._substitution_engine:
            sentences.append(describe_substitutions(self._substitution_engine.entry.title))
        sentences.append("The edits were not checked for keeping the meaning.")
        return " ".join(sentences)

    def _generate_rewrites(self, sentence: Sentence) -> Iterator[_Edit]:
        """Yield the typos and rule applications that change `sentence`."""
        segment_texts = sentence.segment_texts
        segment_index = get_editable_segment_index(self._engine, sentence)
        editable_text = segment_texts[segment_index]
        if self._engine.is_causal and sentence.slot_indices:
            # A causal model never reads an edit after the blank, so such edits would overstate its robustness.
            segment_offset = (sentence.second_start or 0) if segment_index else 0
            editable_text = editable_text[: sentence.words[sentence.slot_indices[0]].start - segment_offset]
        editable_text = editable_text.rstrip()
        suffix = segment_texts[segment_index][len(editable_text) :]
        rewrites = [(typo_type, insert_typo(editable_text, typo_type, self._seed)) for typo_type in self._typo_types]
        rewrites += [(rule.name, rule.rewrite_text(editable_text)) for rule in self._rules]
        for rule_name, edited_text in rewrites:
            if edited_text and edited_text != editable_text:
                yield rule_name, _replace_segment(segment_texts, segment_index, edited_text + suffix)

    def _generate_distractor_edits(self, segment_texts: Sequence[str]) -> Iterator[_Edit]:
        distractors_by_rule: dict[str, str | None] = {TYPED_DISTRACTOR_RULE: self._distractor}
        if self._generates_distractor:
            distractors_by_rule[GENERATED_DISTRACTOR_RULE] = generate_distractor(
                segment_texts[0], segment_texts[1], self._seed
            )
        segment_index = 1 if self._engine.task == ModelTask.ANSWERS else 0
        for rule_name, distractor in distractors_by_rule.items():
            if distractor:
                yield (
                    rule_name,
                    _replace_segment(segment_texts, segment_index, f"{segment_texts[segment_index]} {distractor}"),
                )

    def evaluate_texts(self, texts: Sequence[Sequence[str]], progress: Progress) -> list[list[VariantAnswer] | str]:
        """Return, for each text, its original answer and one per applicable rule; or an error message."""
        substitution_cost = 9 if self._substitution_engine else 0
        original_progress, substitution_progress, edited_progress = progress.create_subtasks([1, substitution_cost, 5])
        predictions_or_errors = predict_texts(self._engine, texts, original_progress)
        original_predictions = [
            prediction_or_error
            for prediction_or_error in predictions_or_errors
            if not isinstance(prediction_or_error, str)
        ]
        edit_lists = [
            [
                *self._generate_rewrites(task_input.sentence),
                *self._generate_distractor_edits(task_input.sentence.segment_texts),
            ]
            for task_input, _ in original_predictions
        ]
        if self._substitution_engine:
            proposals = propose_substitutions(
                self._engine, self._substitution_engine, original_predictions, substitution_progress
            )
            for edits, proposed_texts in zip(edit_lists, proposals, strict=True):
                edits.extend((_SUBSTITUTION_RULE, segment_texts) for segment_texts in proposed_texts)
        edited_texts = [segment_texts for edits in edit_lists for _, segment_texts in edits]
        edited_predictions = iter(predict_texts(self._engine, edited_texts, edited_progress))
        answer_lists = []
        for (task_input, decision), edits in zip(original_predictions, edit_lists, strict=True):
            rule_predictions = [(rule_name, next(edited_predictions)) for rule_name, _ in edits]
            answer_lists.append(_compare_answers(task_input, decision, rule_predictions, self._can_abstain))
        answer_iterator = iter(answer_lists)
        return [
            prediction_or_error if isinstance(prediction_or_error, str) else next(answer_iterator)
            for prediction_or_error in predictions_or_errors
        ]


def _compute_severity(variant: VariantAnswer) -> float:
    """Return a key that is highest for the most confident flip, or else for the least confident unchanged answer."""
    return variant.confidence if variant.is_flip else -variant.confidence


def _compare_answers(
    original_input: TaskInput,
    original_decision: Decision,
    rule_predictions: list[tuple[str, tuple[TaskInput, Decision] | str]],
    can_abstain: bool,
) -> list[VariantAnswer]:
    """Return the original answer, then the most severe variant of each rule. Unreadable variants are skipped."""
    if can_abstain:
        original_decision = original_decision.allow_abstention()
    sentence = original_input.sentence
    variants_by_rule: dict[str, list[VariantAnswer]] = {}
    for rule_name, prediction in rule_predictions:
        if isinstance(prediction, str):
            continue
        edited_input, decision = prediction
        if can_abstain:
            decision = decision.allow_abstention()
        if rule_name == TYPED_DISTRACTOR_RULE and original_decision.tags:
            # The appended sentence may contain entities, so only the tags of the original words are compared.
            word_count = len(sentence.segment_ranges[0])
            original_tags = [tag.name for tag in original_decision.tags[:word_count]]
            is_flip = original_tags != [tag.name for tag in decision.tags[:word_count]]
        else:
            is_flip = decision.equivalence_key != original_decision.equivalence_key
        answer = decision.answer
        variant = VariantAnswer(
            rule_name, edited_input.sentence.segment_texts, answer.name, answer.probability, is_flip
        )
        variants_by_rule.setdefault(rule_name, []).append(variant)
    original_answer = original_decision.answer
    return [
        VariantAnswer("", sentence.segment_texts, original_answer.name, original_answer.probability),
        *(max(variants, key=_compute_severity) for variants in variants_by_rule.values()),
    ]


def build_text_cells(variant: VariantAnswer) -> tuple[str, str]:
    """Return the `text` and `second` cells of a table; the second is empty unless the input is a pair."""
    return variant.segment_texts[0], variant.segment_texts[1] if len(variant.segment_texts) > 1 else ""


@dataclass(frozen=True)
class PerturbationRequest(PerturbationConfig):
    """A request to perturb one text. For a language model, the word at the 0-based `word_index` becomes the blank."""

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    word_index: Annotated[int | None, FOCUS_POSITION] = None


@dataclass(frozen=True, eq=False)
class PerturbationResult(ResultWithDefinition[PerturbationRequest]):
    """The answer to the original text, followed by one for each rule that is not among `inapplicable_rules`."""

    answers: list[VariantAnswer]
    inapplicable_rules: list[str]
    method_definition: str

    def build_table(self) -> Table:
        rows = [
            (
                variant.rule or "none",
                *build_text_cells(variant),
                variant.answer,
                variant.confidence,
                int(variant.is_flip),
            )
            for variant in self.answers
        ]
        return Table(("rule", "text", "second", "answer", "confidence", "flipped"), rows)


def run(engine: Engine, request: PerturbationRequest, progress: Progress = NULL_PROGRESS) -> PerturbationResult:
    """Apply each perturbation to the request's sentence, and compare the model's answers with the original."""
    perturber = Perturber(engine, request)
    task_input = TaskInput(engine, request.sentence, None if engine.task else request.word_index)
    sentence = task_input.sentence
    if task_input.focus_index is not None:
        sentence = sentence.replace_word(task_input.focus_index, BLANK, is_slot=True)
    (answers,) = perturber.evaluate_texts([sentence.segment_texts], progress)
    if isinstance(answers, str):
        raise InputError(answers)
    applied_rules = {variant.rule for variant in answers}
    inapplicable_rules = [rule_name for rule_name in perturber.rule_names if rule_name not in applied_rules]
    provenance = Provenance.from_request(engine, request, request.seed)
    return PerturbationResult(provenance, task_input.warnings, answers, inapplicable_rules, perturber.describe_method())
