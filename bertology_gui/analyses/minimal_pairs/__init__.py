"""Compares a model's scores for a few minimally different sentences, as wholes and word by word."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from bertology_gui.analyses.experiment.item_scores import describe_item_method, score_items
from bertology_gui.analyses.experiment.options import ITEM_SCORING_METHOD_OPTION, SLOT_METHOD
from bertology_gui.analyses.experiment.stimulus_check import encode_item
from bertology_gui.analyses.surprisal import SentenceScore, resolve_method
from bertology_gui.analyses.surprisal.options import BOUNDARY_CORRECTION_OPTION
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.alternatives import MAX_VERSIONS, align_sentences, expand_alternatives
from bertology_gui.text.markup import remove_annotations
from bertology_gui.text.segmentation import normalize_text

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

SENTENCE_LABELS = "ABCDEFGH"


class _SentenceTextsOption(Option):
    """A tuple of texts, which a Python caller may give as a single string."""

    def convert_value(self, value: Any) -> Any:
        return super().convert_value((value,) if isinstance(value, str) else value)


_TEXTS_OPTION = _SentenceTextsOption("texts", 'two sentences, or one such as "Owls {hunt|hunts}."', metavar="TEXT")


@dataclass(frozen=True)
class MinimalPairRequest(Options):
    """Requests a comparison of `texts`. A text with alternatives, such as {is|are}, expands to several sentences."""

    texts: Annotated[tuple[str, ...], _TEXTS_OPTION]
    _: KW_ONLY
    method: Annotated[str | None, ITEM_SCORING_METHOD_OPTION] = None
    boundary_correction: Annotated[bool, BOUNDARY_CORRECTION_OPTION] = True


@dataclass(frozen=True, eq=False)
class MinimalPairResult(ResultWithDefinition[MinimalPairRequest]):
    """One score for each sentence. With the slot method, only the differing word is scored."""

    scores: list[SentenceScore]
    method_definition: str
    uses_slot_method: bool

    @cached_property
    def aligned_columns(self) -> list[tuple[int | None, ...]]:
        """The word alignment: for each column, every sentence's word index (from 0), or None for a gap."""
        return align_sentences([score.sentence.forms for score in self.scores])

    @cached_property
    def total_surprisal(self) -> np.ndarray:
        """Each sentence's surprisal, in bits."""
        return np.array([-score.logprob / math.log(2) for score in self.scores])

    def build_table(self) -> Table:
        """Return one row per sentence. `margin` is its surprisal minus the lowest sentence surprisal, in bits."""
        min_surprisal = float(self.total_surprisal.min())
        rows = [
            (label, score.sentence.text, score.logprob, surprisal, surprisal - min_surprisal)
            for label, score, surprisal in zip(
                SENTENCE_LABELS, self.scores, self.total_surprisal.tolist(), strict=False
            )
        ]
        return Table(("sentence", "text", "logprob", "surprisal", "margin"), rows)

    def build_word_table(self) -> Table:
        """Return each word's surprisal (bits) and alignment column. Words and columns count from 1."""

        def generate_rows() -> Iterator[Sequence[Cell]]:
            for sentence_index, score in enumerate(self.scores):
                label = SENTENCE_LABELS[sentence_index]
                for column_number, word_indices in enumerate(self.aligned_columns, 1):
                    if (word_index := word_indices[sentence_index]) is not None:
                        form = score.sentence.words[word_index].form
                        yield label, word_index + 1, form, float(score.surprisal[word_index]), column_number

        return Table(("sentence", "index", "word", "surprisal", "column"), generate_rows)


def run(engine: Engine, request: MinimalPairRequest, progress: Progress = NULL_PROGRESS) -> MinimalPairResult:
    """Score the sentences as one item. Raise `InputError` if the stimulus check excludes any of them."""
    engine.require_lm_head()
    method = resolve_method(engine, request.method, [SLOT_METHOD])
    sentences = [
        sentence
        for text in request.texts
        for sentence in expand_alternatives(remove_annotations(normalize_text(text)))
        if sentence
    ]
    if not 2 <= len(sentences) <= MAX_VERSIONS:
        raise InputError(
            f"Give 2 to {MAX_VERSIONS} sentences, not {len(sentences)}, or one with alternatives: "
            "The keys {is|are} here."
        )
    regions_by_label = {label: (sentence,) for label, sentence in zip(SENTENCE_LABELS, sentences, strict=False)}
    encoded_item = encode_item(engine.tokenizer, regions_by_label, method)
    for flag in encoded_item.flags:
        if flag.is_exclusion:
            raise InputError(f"The sentences cannot be compared. {flag.detail}")
    uses_correction = engine.is_causal and request.boundary_correction
    scores = score_items(engine, [encoded_item], method, uses_correction, progress)
    warnings = tuple(flag.detail for flag in encoded_item.flags)
    method_definition = describe_item_method(engine, method, uses_correction)
    return MinimalPairResult(
        Provenance.from_request(engine, request), warnings, scores, method_definition, method == SLOT_METHOD
    )
