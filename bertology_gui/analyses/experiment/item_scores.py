"""Scores encoded items by any method, and sums their word surprisal by region."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bertology_gui.analyses.experiment.options import SLOT_METHOD
from bertology_gui.analyses.experiment.stimulus_check import EncodedItem, EncodedVersion
from bertology_gui.analyses.surprisal import SentenceScore, describe_method, score_encodings
from bertology_gui.engine.inputs import LogProbQuery, ModelInput
from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.progress import Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MASKED_SLOT_DESCRIPTION = (
    "The one word in which the sentences differ is masked, and its forms are compared (Goldberg 2019)."
)
_CAUSAL_SLOT_DESCRIPTION = "Only the one word in which the sentences differ is compared."


class VersionScore(NamedTuple):
    """One sentence's log probability (nats), and the surprisal (bits) and token count of each of its regions."""

    logprob: float
    surprisal: list[float]
    token_counts: list[int]


def describe_item_method(engine: Engine, method: str, uses_correction: bool) -> str:
    """Return the methods sentences for a surprisal method or the slot method."""
    if method != SLOT_METHOD:
        return describe_method(engine, method, uses_correction)
    if engine.is_causal:
        return f"{describe_method(engine, 'causal', uses_correction)} {_CAUSAL_SLOT_DESCRIPTION}"
    return _MASKED_SLOT_DESCRIPTION


def score_items(
    engine: Engine, items: Sequence[EncodedItem], method: str, uses_correction: bool, progress: Progress
) -> list[SentenceScore]:
    """Return a score for each version of each item, in order.

    With the slot method only the slot word is scored, and its score is also the sentence's total.
    """
    slots = [(version.encoding, item.slot_index) for item in items for version in item.versions.values()]
    if method != SLOT_METHOD:
        return score_encodings(engine, [encoding for encoding, _ in slots], method, uses_correction, progress)
    if engine.is_causal:
        slot_surprisals = _score_causal_slots(engine, slots, uses_correction, progress)
    else:
        slot_surprisals = _score_masked_slots(engine, slots, progress)
    scores = []
    for (encoding, slot_index), slot_surprisal in zip(slots, slot_surprisals, strict=True):
        word_surprisal = np.full(len(encoding.sentence.words), np.nan)
        word_surprisal[slot_index] = slot_surprisal
        scores.append(SentenceScore(encoding.sentence, -slot_surprisal * math.log(2), word_surprisal))
    return scores


def _score_causal_slots(
    engine: Engine, slots: Sequence[tuple[EncodedSentence, int]], uses_correction: bool, progress: Progress
) -> list[float]:
    """Return the surprisal (bits) of each slot word, given the words before it."""
    prefixes = [
        engine.tokenizer.encode_sentence(encoding.sentence.get_prefix(slot_index + 1)) for encoding, slot_index in slots
    ]
    scores = score_encodings(engine, prefixes, "causal", uses_correction, progress)
    return [score.surprisal[slot_index] for score, (_, slot_index) in zip(scores, slots, strict=True)]


def _score_masked_slots(
    engine: Engine, slots: Sequence[tuple[EncodedSentence, int]], progress: Progress
) -> list[float]:
    """Return the surprisal (bits) of each slot word when it is masked. Each must be a single token."""
    queries = []
    for encoding, slot_index in slots:
        (position,) = encoding.alignment.positions_by_word[slot_index]
        input_ids = (*encoding.token_ids[:position], engine.tokenizer.mask_id, *encoding.token_ids[position + 1 :])
        queries.append(
            LogProbQuery(ModelInput(input_ids, encoding.segment_ids), position, encoding.token_ids[position])
        )
    return (engine.compute_log_probs(queries, progress)[:, 0] / -math.log(2)).tolist()


def sum_by_region(version: EncodedVersion, score: SentenceScore, region_count: int) -> VersionScore:
    """Sum word surprisal by region. A region with no scored word, or with an unknown word, gets NaN."""
    region_indices = np.array(version.region_indices)
    is_scored = ~np.isnan(score.surprisal)
    totals = np.bincount(region_indices[is_scored], score.surprisal[is_scored], region_count).astype(float)
    totals[np.bincount(region_indices[is_scored], minlength=region_count) == 0] = np.nan
    totals[region_indices[list(score.unknown_word_indices)]] = np.nan
    return VersionScore(score.logprob, totals.tolist(), version.count_region_tokens(region_count))
