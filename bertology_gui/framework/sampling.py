"""Draws a seeded sample from a data set, and describes the examples that a run used and skipped."""

import random
from collections.abc import Sequence

from bertology_gui.errors import InputError
from bertology_gui.text.formatting import format_count

_MAX_EXAMPLE_WARNINGS = 20


def draw_sample[T](items: Sequence[T], sample_size: int | None, seed: int) -> list[T]:
    """Return `sample_size` of `items`, or all of them for None, in random order.

    The order makes a partial result an unbiased sample, and a larger sample a superset of a smaller one.
    """
    if sample_size is not None and sample_size < 1:
        raise InputError(f"The sample size must be at least one example; got {sample_size}.")
    return random.Random(seed).sample(items, len(items))[:sample_size]


def describe_sample(completed_count: int, total_count: int, remaining_count: int, seed: int | None) -> str:
    """Return a methods sentence, with a leading space, for an unfinished or sampled run; otherwise an empty string."""
    if remaining_count:
        return f" This is an unfinished run of {format_count(completed_count, 'example')}."
    if completed_count < total_count:
        return f" A random sample of {completed_count:,} of the {total_count:,} examples was used (seed {seed})."
    return ""


def report_skipped_examples(
    errors_by_example: dict[str, str], usable_count: int, remaining_count: int = 0
) -> tuple[str, ...]:
    """Return warnings that name the skipped examples. Raise `InputError` if a finished run has no usable example."""
    if errors_by_example and not usable_count and not remaining_count:
        raise InputError(next(iter(errors_by_example.values())))
    warnings = [f"Example {name} is left out. {error_message}" for name, error_message in errors_by_example.items()]
    if len(warnings) > 1:
        return f"{format_count(len(warnings), 'example')} could not be used.", *warnings[:_MAX_EXAMPLE_WARNINGS]
    return tuple(warnings)
