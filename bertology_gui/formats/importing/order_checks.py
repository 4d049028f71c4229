"""Plausibility checks for stimuli whose items no column names, so that only the order of the rows can give them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean, median
from string import ascii_lowercase

from bertology_gui.formats.importing.column_profiles import compute_proportion, compute_similarity, sample_evenly
from bertology_gui.formats.importing.design_columns import MIN_COHESION, compute_cohesion
from bertology_gui.formats.importing.plan import ImportCheck, ImportPlan, ImportQuestion
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.formats.stimuli.suites import BAD, GOOD, Stimuli
from bertology_gui.text.formatting import format_count

_MAX_PERIOD = 8
# Divisible by every period.
_ORDER_SAMPLE_SIZE = 840
_ACCEPT_ONE_CONDITION = ImportPlan(accept=(ImportCheck.ONE_CONDITION,))


def _find_periods(texts: Sequence[str]) -> list[int]:
    """Return the numbers of consecutive rows that may make an item, the most clearly delimited first."""
    contrasts = {}
    for period in range(2, min(_MAX_PERIOD, len(texts) // 2) + 1):
        boundaries = range(period, len(texts), period)
        boundary_similarity = fmean(compute_similarity(texts[index - 1], texts[index]) for index in boundaries)
        item_cohesion = compute_cohesion([index // period for index in range(len(texts))], texts)
        if item_cohesion >= MIN_COHESION and item_cohesion > boundary_similarity + 0.1:
            contrasts[period] = item_cohesion - boundary_similarity
    return sorted(contrasts, key=contrasts.__getitem__, reverse=True)


def _has_similar_neighbours(texts: Sequence[str]) -> bool:
    """Return whether consecutive texts are nearly the same much more often than distant ones are."""
    adjacent_similarities = [
        compute_similarity(first_text, second_text)
        for first_text, second_text in pairwise(texts)
        if first_text != second_text
    ]
    distant_similarities = list(map(compute_similarity, texts, texts[len(texts) // 2 :], strict=False))
    adjacent_proportion = compute_proportion(similarity > 0.75 for similarity in adjacent_similarities)
    return adjacent_proportion >= compute_proportion(similarity > 0.75 for similarity in distant_similarities) + 0.4


def _check_blocks(texts: Sequence[str]) -> Iterator[ImportQuestion]:
    """Ask if the rows fall into equally long blocks, whose sentences are versions of each other in the same order."""
    for block_count in range(_MAX_PERIOD, 1, -1):
        block_size, remainder = divmod(len(texts), block_count)
        if remainder or block_size < 3:
            continue
        indices = sample_evenly(range(len(texts) - block_size - 1), 100)
        aligned_similarity = fmean(compute_similarity(texts[index], texts[index + block_size]) for index in indices)
        shifted_similarity = fmean(compute_similarity(texts[index], texts[index + block_size + 1]) for index in indices)
        if aligned_similarity >= MIN_COHESION and aligned_similarity > shifted_similarity + 0.2:
            choices = {f"They are {block_count} conditions": ImportPlan(blocks=tuple(ascii_lowercase[:block_count]))}
            message = (
                f"Its rows look like {block_count} blocks of the same items, as “{texts[0][:60]}” and "
                f"“{texts[block_size][:60]}” do, but no column says which condition each is."
            )
            yield ImportQuestion(message, choices | {"They are unrelated sentences": _ACCEPT_ONE_CONDITION})
            return


def check_row_order(texts: Sequence[str], plan: ImportPlan) -> Iterator[ImportQuestion]:
    """For a table without conditions: ask if neighbouring rows look like versions of one item."""
    if ImportCheck.ONE_CONDITION in plan.accept or len(texts) < 4:
        return
    periods = _find_periods(texts[:_ORDER_SAMPLE_SIZE])[:1]
    if not periods and not _has_similar_neighbours(texts[:_ORDER_SAMPLE_SIZE]):
        yield from _check_blocks(texts)
        return
    choices = {}
    # An item of 4 or 8 similar rows may well be several pairs.
    if all(period % 2 == 0 for period in periods) and len(texts) % 2 == 0:
        choices["The first of each two is good"] = ImportPlan(alternate=(GOOD, BAD))
        choices["The second is good"] = ImportPlan(alternate=(BAD, GOOD))
    for period in periods:
        label = f"Every {period} rows are the conditions of an item"
        choices[label] = ImportPlan(alternate=tuple(ascii_lowercase[:period]))
    message = (
        f"Neighbouring rows look like versions of one item, as “{texts[0][:60]}” and “{texts[1][:60]}” do, but no "
        "column says which condition each is."
    )
    yield ImportQuestion(message, choices | {"They are unrelated sentences": _ACCEPT_ONE_CONDITION})


def check_item_cohesion(stimuli: Stimuli, plan: ImportPlan) -> Iterator[ImportQuestion]:
    """For items that come from the order of rows: ask if one joins sentences that are not versions of each other."""
    if ImportCheck.DISSIMILAR_VERSIONS in plan.accept:
        return
    items = [
        [stimuli.join_regions(regions) for regions in item.versions.values()]
        for item in stimuli.items
        if len(item.versions) > 1
    ]
    similarities = [min(compute_similarity(texts[0], text) for text in texts[1:]) for texts in items]
    median_similarity = median(similarities or [0])
    dissimilar_items = []
    for texts, next_texts, similarity in zip(items, [*items[1:], [""]], similarities, strict=False):
        # After a lost row, each item's last sentence belongs with the next item's first.
        reference_similarity = max(median_similarity, compute_similarity(texts[-1], next_texts[0]))
        if similarity < min(0.5, reference_similarity - 0.3):
            dissimilar_items.append(texts)
    if dissimilar_items:
        first_text, *_, last_text = dissimilar_items[0]
        message = (
            f"By the order of the rows, “{first_text[:60]}” and “{last_text[:60]}” are one item, though they "
            f"have little in common ({format_count(len(dissimilar_items), 'item')} in all). "
            "Correct the order, or add a column “item”."
        )
        yield ImportQuestion(message, {"The order is right": ImportPlan(accept=(ImportCheck.DISSIMILAR_VERSIONS,))})


def check_unpaired_conditions(stimuli: Stimuli, plan: ImportPlan) -> Iterator[ImportQuestion]:
    """For a table without a column of items: ask if it has conditions, but no two rows were found to be one item."""
    sheet = stimuli.sheet
    has_levels = any(len({row[index] for row in sheet.rows}) > 1 for index in sheet.find_columns(ColumnRole.FACTOR))
    if has_levels and ImportCheck.ONE_CONDITION not in plan.accept:
        message = "It has conditions, but no column says which rows are one item. Add one headed “item”."
        yield ImportQuestion(message, {"They are unrelated sentences": _ACCEPT_ONE_CONDITION})
