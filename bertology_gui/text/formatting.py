"""Formatting numbers and lists for messages and labels."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

# math.exp overflows a little above this.
_MAX_EXPONENT = 700


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun` in the singular or the regular plural, as in "1,200 words"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capitalize_first(text: str) -> str:
    """Return `text` with its first character in upper case, and the rest unchanged."""
    return text[:1].upper() + text[1:]


def format_list(names: Sequence[str], max_count: int = 8) -> str:
    """Join up to `max_count` names with commas, and state how many more there are."""
    return ", ".join(names[:max_count]) + (f" and {len(names) - max_count:,} more" if len(names) > max_count else "")


def format_heads(heads: Sequence[tuple[int, int]], max_count: int | None = None) -> str:
    """Return (layer, head) pairs as text, as in "heads 8-10, 9-6"."""
    names = [f"{layer}-{head}" for layer, head in heads]
    noun = "head" if len(heads) == 1 else "heads"
    return f"{noun} {format_list(names, max_count or len(names))}"


def format_probability_ratio(log_ratio: float) -> str:
    """Return a log probability ratio, in nats, as text such as "7.39 times as probable"."""
    ratio = math.exp(min(log_ratio, _MAX_EXPONENT))
    if ratio < 100:
        factor = f"{ratio:.3g}"
    elif ratio < 1e6:
        factor = f"{ratio:,.0f}"
    else:
        factor = "over a million"
    return f"{factor} times as probable"


def format_percent(probability: float) -> str:
    """Return `probability` as a percentage that is never rounded to 0% or 100%."""
    if probability >= 0.01:
        return f"{probability:.1%}" if probability < 0.9995 else ">99.9%"
    percentage = np.format_float_positional(100 * probability, 2, fractional=False, trim="-")
    return f"{percentage}%" if probability > 1e-11 else "almost 0"


def format_signed(value: float, digits: int = 2) -> str:
    """Return `value` with `digits` decimals, after a plus sign or a typographic minus sign."""
    return f"{value:+.{digits}f}".replace("-", "−")


def disambiguate_names(names: Sequence[str]) -> list[str]:
    """Return `names`, with its position (from 1) appended to each name that occurs more than once."""
    counts_by_name = Counter(names)
    return [f"{name} ({index + 1})" if counts_by_name[name] > 1 else name for index, name in enumerate(names)]
