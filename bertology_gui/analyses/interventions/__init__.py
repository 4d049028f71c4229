"""Measures how head ablation and activation patching change a model's preference between two words."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses.prediction import format_identical_input_message, get_token_count_warnings
from bertology_gui.engine.cloze import Cloze
from bertology_gui.engine.inputs import ActivationPatch, ModelInput
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import FOCUS_POSITION
from bertology_gui.framework.inputs import OtherSentenceInput, SentenceInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.alignment import NO_WORD_ID
from bertology_gui.text.formatting import format_count
from bertology_gui.text.segmentation import normalize_text
from bertology_gui.text.sentence import BLANK, Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

MAX_TOKEN_COUNT = 128
MISSING_WORD_MESSAGE = "Name the two words to compare, such as “was” rather than “were”."
INVALID_SOURCE_MESSAGE = "Patching needs a sentence B with as many words as A, which differs in a word or two."

# Maps a query's index and model input to the input with the intervention applied.
type _Intervention = Callable[[int, ModelInput], ModelInput]


@dataclass(frozen=True)
class InterventionRequest(Options):
    """A request to intervene on the preference for `target` over `foil` at `word_index` (from 0).

    `word_index` defaults to that of the sentence's only blank. An empty `target` means the word at that index.
    """

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    word_index: Annotated[int | None, FOCUS_POSITION] = None
    target: Annotated[str, Option("--target", "default: the word at --position", metavar="WORD")] = ""
    foil: Annotated[str, Option("--foil", "the word to compare the target with", metavar="WORD")]

    def resolve_word_index(self) -> int:
        """Return `word_index`, or else the index of the sentence's only blank."""
        if self.word_index is not None:
            return self.word_index
        if len(self.sentence.slot_indices) != 1:
            raise InputError("Say which word to predict, with one blank (___) or with --position.")
        return self.sentence.slot_indices[0]


@dataclass(frozen=True, kw_only=True)
class PatchingRequest(InterventionRequest):
    """A request to patch `sentence` with the hidden states of `source_sentence`, which must have as many words.

    The preference for `target` over `foil` is measured at `word_index` (from 0), by default that of the only blank.
    """

    source_sentence: Annotated[
        Sentence, OtherSentenceInput("--patch-from", "activation patching: take hidden states from this sentence")
    ]


@dataclass(frozen=True, eq=False)
class InterventionResult[RequestT](Result[RequestT]):
    """The contrast log P(target) − log P(foil) without intervention, and each intervention's change to it, in bits."""

    sentence: Sentence
    word_index: int
    target: str
    foil: str
    baseline_contrast: float
    changes: np.ndarray

    @property
    def contrast_definition(self) -> str:
        return f"The contrast is log₂ P({self.target}) − log₂ P({self.foil})."


@dataclass(frozen=True, eq=False)
class AblationResult(InterventionResult[InterventionRequest]):
    """The effect of ablating each head separately. `changes` has shape layers × heads."""

    @property
    def method_description(self) -> str:
        return f"{self.contrast_definition} One head at a time has its output set to zero, at every position."

    def build_table(self) -> Table:
        rows = [
            (layer_index + 1, head_index + 1, float(change), self.baseline_contrast + float(change))
            for (layer_index, head_index), change in np.ndenumerate(self.changes)
        ]
        return Table(("layer", "head", "change", "contrast"), rows)


@dataclass(frozen=True, eq=False)
class PatchingResult(InterventionResult[PatchingRequest]):
    """The effect of patching each word at each layer separately.

    `changes` has shape layers × `patched_word_indices`, from the embeddings up to the penultimate layer.
    `source_contrast` is the contrast in `source_sentence`, in bits.
    """

    source_sentence: Sentence
    source_contrast: float
    patched_word_indices: list[int]

    @property
    def method_description(self) -> str:
        return (
            f"{self.contrast_definition} One word's vectors at one layer are replaced by those that the other "
            "sentence has there (activation patching)."
        )

    def get_forms(self, word_index: int) -> tuple[str, str]:
        """Return the word in the sentence and in the source sentence. The predicted word is a blank in both."""
        if word_index == self.word_index:
            return BLANK, BLANK
        return self.sentence.forms[word_index], self.source_sentence.forms[word_index]

    def build_table(self) -> Table:
        """Return each change, in bits and as a proportion of the difference between the two sentences' contrasts."""
        total_effect = (
            math.nan
            if self.source_contrast == self.baseline_contrast
            else self.source_contrast - self.baseline_contrast
        )

        def generate_rows() -> Iterator[Sequence[Cell]]:
            for layer, layer_changes in enumerate(self.changes.tolist()):
                for word_index, change in zip(self.patched_word_indices, layer_changes, strict=True):
                    yield layer, word_index + 1, *self.get_forms(word_index), change, change / total_effect

        return Table(("layer", "index", "word", "other_word", "change", "share"), generate_rows)


class _ContrastScorer:
    """Computes log P(target) − log P(foil) in one sentence. A non-empty `target` overrides the request's."""

    def __init__(self, engine: Engine, sentence: Sentence, request: InterventionRequest, target: str = "") -> None:
        engine.require_lm_head()
        self._engine = engine
        self.cloze = Cloze.from_sentence(engine.tokenizer, sentence, request.resolve_word_index())
        engine.tokenizer.check_length(len(self.cloze.model_input.token_ids), MAX_TOKEN_COUNT)
        self.target = target or normalize_text(request.target) or self.cloze.original_word or ""
        self.foil = normalize_text(request.foil)
        if not (self.target and self.foil):
            raise InputError(MISSING_WORD_MESSAGE)
        target_ids = self.cloze.encode_candidate(self.target)
        foil_ids = self.cloze.encode_candidate(self.foil)
        if target_ids == foil_ids:
            raise InputError(f"{format_identical_input_message(self.target, self.foil)} There is no contrast.")
        self.queries = [*self.cloze.build_queries(target_ids), *self.cloze.build_queries(foil_ids, -1)]
        self.warnings = (
            *self.cloze.warnings,
            *get_token_count_warnings({self.target: target_ids, self.foil: foil_ids}),
        )

    def compute_contrasts(self, interventions: Sequence[_Intervention], progress: Progress) -> np.ndarray:
        """Return the contrast under each intervention, in bits."""
        queries = [
            query._replace(model_input=intervention(query_index, query.model_input))
            for intervention in interventions
            for query_index, query in enumerate(self.queries)
        ]
        logprobs = self._engine.compute_log_probs(queries, progress)[:, 0].reshape(len(interventions), -1)
        return logprobs @ [query.weight for query in self.queries] / math.log(2)

    def compute_baseline(self) -> float:
        """Return the contrast without intervention, in bits."""
        return float(self.compute_contrasts([lambda _, model_input: model_input], NULL_PROGRESS)[0])


def run_ablation(engine: Engine, request: InterventionRequest, progress: Progress = NULL_PROGRESS) -> AblationResult:
    """Measure the change in the contrast when each head's output is set to zero."""
    scorer = _ContrastScorer(engine, request.sentence, request)

    def build_ablation(layer_index: int, head_index: int) -> _Intervention:
        return lambda _, model_input: model_input._replace(ablated_head=(layer_index + 1, head_index + 1))

    baseline = scorer.compute_baseline()
    shape = (engine.layer_count, engine.head_count)
    ablations = [build_ablation(layer_index, head_index) for layer_index, head_index in np.ndindex(shape)]
    changes = scorer.compute_contrasts(ablations, progress).reshape(shape) - baseline
    provenance = Provenance.from_request(engine, request)
    word_index = scorer.cloze.word_index
    return AblationResult(
        provenance, scorer.warnings, request.sentence, word_index, scorer.target, scorer.foil, baseline, changes
    )


def _validate_patch_source(scorer: _ContrastScorer, source_scorer: _ContrastScorer) -> None:
    """Raise `InputError` unless the two sentences' inputs differ and are aligned token by token."""
    cloze = scorer.cloze
    source_cloze = source_scorer.cloze
    if cloze.model_input.token_ids == source_cloze.model_input.token_ids:
        preposition = "before" if cloze.tokenizer.is_causal else "apart from"
        raise InputError(
            f"The model reads the same in both sentences, {preposition} the word that it predicts. In sentence B, "
            "change a word that the choice depends on, such as the number of the subject."
        )
    form_pairs = zip(cloze.sentence.forms, source_cloze.sentence.forms, strict=True)
    for word_index, (form, source_form) in enumerate(form_pairs):
        token_count = cloze.word_ids.count(word_index)
        source_token_count = source_cloze.word_ids.count(word_index)
        if token_count != source_token_count:
            raise InputError(
                f"Vectors can be swapped only token for token, but “{form}” has "
                f"{format_count(token_count, 'token')} and "
                f"“{source_form}” has {format_count(source_token_count, 'token')}. Choose other words."
            )
    if [len(query.model_input.token_ids) for query in scorer.queries] != [
        len(query.model_input.token_ids) for query in source_scorer.queries
    ]:
        raise InputError(
            f"“{scorer.target}” and “{scorer.foil}” have other tokens in sentence B than in A, so vectors cannot be "
            "swapped."
        )


def _find_word_positions(cloze: Cloze, model_input: ModelInput, word_index: int) -> tuple[int, ...]:
    """Return a word's token positions in `model_input`, in which the predicted word may have several tokens."""
    if word_index == cloze.word_index:
        extra_token_count = len(model_input.token_ids) - len(cloze.model_input.token_ids)
        return tuple(range(cloze.position, cloze.position + 1 + extra_token_count))
    position_pairs = zip(cloze.get_context_positions(model_input), cloze.context_positions, strict=True)
    return tuple(
        position for position, cloze_position in position_pairs if cloze.word_ids[cloze_position] == word_index
    )


def run_patching(engine: Engine, request: PatchingRequest, progress: Progress = NULL_PROGRESS) -> PatchingResult:
    """Measure the change in the contrast when one word's hidden states at one layer come from the source sentence."""
    sentence = request.sentence
    source_sentence = request.source_sentence
    if len(source_sentence.words) != len(sentence.words):
        raise InputError(INVALID_SOURCE_MESSAGE)
    scorer = _ContrastScorer(engine, sentence, request)
    source_scorer = _ContrastScorer(engine, source_sentence, request, scorer.target)
    _validate_patch_source(scorer, source_scorer)
    input_word_indices = set(scorer.cloze.word_ids) - {NO_WORD_ID}
    if not engine.is_causal:
        input_word_indices.add(scorer.cloze.word_index)
    word_indices = sorted(input_word_indices)

    def build_patch(layer: int, word_index: int) -> _Intervention:
        def apply_patch(query_index: int, model_input: ModelInput) -> ModelInput:
            positions = _find_word_positions(scorer.cloze, model_input, word_index)
            return model_input._replace(
                patch=ActivationPatch(source_scorer.queries[query_index].model_input.token_ids, layer, positions)
            )

        return apply_patch

    baseline = scorer.compute_baseline()
    patches = [build_patch(layer, word_index) for layer, word_index in product(range(engine.layer_count), word_indices)]
    changes = scorer.compute_contrasts(patches, progress).reshape(engine.layer_count, -1) - baseline
    return PatchingResult(
        Provenance.from_request(engine, request),
        tuple(dict.fromkeys(scorer.warnings + source_scorer.warnings)),
        sentence,
        scorer.cloze.word_index,
        scorer.target,
        scorer.foil,
        baseline,
        changes,
        source_sentence,
        source_scorer.compute_baseline(),
        word_indices,
    )
