"""Determines which sentence of a pair a model prefers, at a lower cost than computing both scores."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bertology_gui.analyses.decisions.targets import compute_query_sums
from bertology_gui.analyses.experiment.item_scores import score_items
from bertology_gui.analyses.experiment.stimulus_check import EncodedItem
from bertology_gui.engine.inputs import LogProbQuery
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.progress import Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


def supports_accuracy_only(stimuli: Stimuli) -> bool:
    """Return whether every item is a pair with a predicted preference."""
    return stimuli.are_pairs and all(suite.predictions for suite in stimuli.suites)


def _build_difference_queries(item: EncodedItem) -> list[LogProbQuery]:
    """Return signed queries that sum to the pair's log probability difference. The common prefix cancels."""
    first_input, second_input = (version.encoding.model_input for version in item.versions.values())
    prefix_length = 0
    for first_id, second_id in zip(first_input.token_ids, second_input.token_ids, strict=False):
        if first_id != second_id:
            break
        prefix_length += 1
    return [
        LogProbQuery(model_input, position - 1, model_input.token_ids[position], sign)
        for model_input, sign in ((first_input, 1), (second_input, -1))
        for position in range(prefix_length, len(model_input.token_ids))
    ]


def compute_preferences(
    engine: Engine, items: Sequence[EncodedItem], method: str, uses_correction: bool, progress: Progress
) -> np.ndarray:
    """Return, for each pair, 1 if its first version is more probable, −1 if its second, 0 if tied, NaN if excluded."""
    usable_indices = [
        index
        for index, item in enumerate(items)
        if len(item.versions) == 2 and not any(flag.is_exclusion for flag in item.flags)
    ]
    pairs = [items[index] for index in usable_indices]
    preferences = np.full(len(items), np.nan)
    if not pairs:
        return preferences
    if method == "causal":
        margins = compute_query_sums(engine, [_build_difference_queries(pair) for pair in pairs], progress)
    else:
        logprobs = np.array([score.logprob for score in score_items(engine, pairs, method, uses_correction, progress)])
        margins = logprobs[::2] - logprobs[1::2]
    preferences[usable_indices] = np.sign(margins)
    return preferences
