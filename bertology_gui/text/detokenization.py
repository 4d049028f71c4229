"""Joining words or regions into a text, with the spacing of its language."""

import re
from collections.abc import Sequence

_PUNCTUATION_OR_CLITIC_PATTERN = re.compile(
    r"[,.;:!?)\]”…，。、！？](?![^\W_])|\.\.\.|(?:['’](?:s|re|ve|ll|d|m)|n['’]t)\b"
)
_ELISION_PATTERN = re.compile(
    r"(?i)(?<![\w'’])(?:[cdjlmnst]|(?:jus|lors|puis|quoi|pres|quel)?qu|aujourd|(?:ness|ciasc|alc|qualc)?un|(?:a|da|de|ne|su|co|que|be)ll|quest)['’]$"
)
_OPENING_QUOTE_PATTERN = re.compile(r"(?<!\S)['‘]\w")
UNSPACED_SCRIPT_PATTERN = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")


def is_unspaced_text(segments: Sequence[str]) -> bool:
    """Return whether most `segments` are in a script that is written without spaces."""
    unspaced_count = sum(
        not segment.isascii() and bool(UNSPACED_SCRIPT_PATTERN.search(segment)) for segment in segments
    )
    return 2 * unspaced_count > sum(map(bool, segments))


def join_segments(segments: Sequence[str], always_adds_space: bool = False) -> tuple[str, list[int]]:
    """Return the joined text, and the character offset of each segment.

    Unless `always_adds_space`, there is no space before punctuation or 's, after l', or within Chinese or Japanese.
    """
    text = ""
    start_offsets = []
    # Within Chinese or Japanese, numbers and Latin words have no spaces around them either.
    min_unspaced_sides = 1 if is_unspaced_text(segments) else 2
    for segment in segments:
        is_unspaced = len(UNSPACED_SCRIPT_PATTERN.findall(text[-1:] + segment[:1])) >= min_unspaced_sides
        # After an opening quotation mark, the apostrophe is more likely to close it.
        is_elided = _ELISION_PATTERN.search(text[-12:]) and not _OPENING_QUOTE_PATTERN.search(text[-200:])
        is_attached = (
            is_unspaced or is_elided or _PUNCTUATION_OR_CLITIC_PATTERN.match(segment) or text.endswith(("(", "["))
        )
        if text and segment and (always_adds_space or not is_attached):
            text += " "
        start_offsets.append(len(text))
        text += segment
    return text, start_offsets
