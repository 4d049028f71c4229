"""Selects the word of an item's region to analyse, with its counterpart in another condition."""

from collections.abc import Sequence
from typing import NamedTuple

from bertology_gui.formats.stimuli.suites import Regions
from bertology_gui.text.alternatives import find_differing_indices
from bertology_gui.text.detokenization import join_segments
from bertology_gui.text.segmentation import is_punctuation
from bertology_gui.text.sentence import Sentence


class RegionContrast(NamedTuple):
    """A word of `text`, at `word_index` (from 0), and the inputs for interventions on it.

    `candidates` has the word and, if another condition differs there, its alternative.
    `patch_source` is the text of a condition with equally many words that differs elsewhere, or is empty.
    """

    text: str
    word_index: int
    candidates: list[str]
    patch_source: str


class _ParsedCondition(NamedTuple):
    """One condition of an item, split into words."""

    regions: Regions
    sentence: Sentence
    # The indices of the words that overlap the region.
    word_indices: list[int]


def find_region_contrast(
    versions: Sequence[Regions], region_index: int, spaces_all_regions: bool
) -> RegionContrast | None:
    """Use the first of `versions` in which the region has text. Return None if it is empty in all of them.

    The word is the first that differs in the most similar other condition, or else the region's first word.
    """
    conditions = [_parse_condition(regions, region_index, spaces_all_regions) for regions in versions if any(regions)]
    non_empty_conditions = [condition for condition in conditions if condition.word_indices]
    if not non_empty_conditions:
        return None
    condition, *other_conditions = non_empty_conditions
    forms = condition.sentence.forms
    word_index = min(condition.word_indices, key=lambda index: is_punctuation(forms[index]))
    candidates = [forms[word_index]]
    other_conditions.sort(
        key=lambda other_condition: len(find_differing_indices(condition.regions, other_condition.regions))
    )
    differences = (
        (index, other_condition.sentence.forms[other_index])
        for other_condition in other_conditions
        for index, other_index in zip(condition.word_indices, other_condition.word_indices, strict=False)
        if forms[index] != other_condition.sentence.forms[other_index]
    )
    if difference := next(differences, None):
        word_index, alternative = difference
        candidates = [forms[word_index], alternative]
    patch_sources = (
        other_condition.sentence.text
        for other_condition in other_conditions
        if set(find_differing_indices(forms, other_condition.sentence.forms)) - {word_index}
    )
    return RegionContrast(condition.sentence.text, word_index, candidates, next(patch_sources, ""))


def _parse_condition(regions: Regions, region_index: int, spaces_all_regions: bool) -> _ParsedCondition:
    text, region_starts = join_segments(regions, spaces_all_regions)
    sentence = Sentence.typed(text)
    start = region_starts[region_index]
    end = start + len(regions[region_index])
    word_indices = [index for index, word in enumerate(sentence.words) if max(start, word.start) < min(end, word.end)]
    return _ParsedCondition(regions, sentence, word_indices)
