"""Computes one word's probability as the context window around it widens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bertology_gui.analyses.attribution.saliency import build_saliency_target
from bertology_gui.analyses.decisions.target_options import TargetRequest
from bertology_gui.analyses.decisions.targets import TargetInfo, compute_query_sums
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_STEP_COUNT = 24


@dataclass(frozen=True)
class IncrementalContextRequest(TargetRequest):
    """A request for the probabilities of the words `target` and `foil` at `word_index`, as its context widens."""


@dataclass(frozen=True, eq=False)
class IncrementalContextResult(Result[IncrementalContextRequest]):
    """Each compared word's probability at each of `distances` (words). `contexts` has the visible word indices."""

    target_info: TargetInfo
    distances: list[int]
    contexts: list[list[int]]
    probabilities_by_word: dict[str, np.ndarray]

    @property
    def method_description(self) -> str:
        direction = "before it" if self.provenance.is_causal else "on each side"
        return f"A word's probability is given only the nearest k words {direction}, as if they were the whole text."

    def get_added_indices(self, step_index: int) -> list[int]:
        """Return the indices of the words that first become visible at `step_index` (from 0)."""
        previous_indices = self.contexts[step_index - 1] if step_index else self.target_info.answer_words
        return sorted(set(self.contexts[step_index]) - set(previous_indices))

    def build_table(self) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            forms = self.target_info.sentence.forms
            for word, curve in self.probabilities_by_word.items():
                for step_index, distance in enumerate(self.distances):
                    added_text = " ".join(forms[word_index] for word_index in self.get_added_indices(step_index))
                    yield distance, word, float(curve[step_index]), added_text

        return Table(("distance", "word", "probability", "added"), generate_rows)


def run(
    engine: Engine, request: IncrementalContextRequest, progress: Progress = NULL_PROGRESS
) -> IncrementalContextResult:
    """Score the words at every distance or, beyond `_MAX_STEP_COUNT` distances, at geometrically spaced ones."""
    engine.require_lm_head()
    target = build_saliency_target(engine, request, progress)
    word_index = target.focus_index or 0
    last_index = len(target.visible_words) - 1
    if engine.is_causal:
        last_index = min(word_index, last_index)
    max_distance = max(word_index, last_index - word_index)
    if max_distance <= _MAX_STEP_COUNT:
        distances = list(range(1, max_distance + 1))
    else:
        distances = sorted(set(np.geomspace(1, max_distance, _MAX_STEP_COUNT).round().astype(int).tolist()))
    contexts = [
        list(range(max(0, word_index - distance), min(last_index, word_index + distance) + 1)) for distance in distances
    ]
    query_lists = [
        replace(target, outcomes=(outcome,)).restrict_to_words(context).queries
        for outcome in target.outcomes
        for context in contexts
    ]
    curves = np.exp(compute_query_sums(engine, query_lists, progress)).reshape(len(target.outcomes), -1)
    probabilities_by_word = {outcome.name: curve for outcome, curve in zip(target.outcomes, curves, strict=True)}
    return IncrementalContextResult(
        Provenance.from_request(engine, request),
        target.warnings,
        target.target_info,
        distances,
        contexts,
        probabilities_by_word,
    )
