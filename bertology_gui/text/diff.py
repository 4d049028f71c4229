"""Word-level differences between a text and its edited version."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal

ChangeType = Literal["same", "gone", "new"]


def compute_word_diff(
    original_texts: Sequence[str], edited_texts: Sequence[str], context_word_count: int = 14
) -> list[tuple[str, ChangeType]]:
    """Return the words of the texts that differ, each with its change type.

    A long unchanged run is shortened with … to `context_word_count` words on each side of a change.
    """
    diff: list[tuple[str, ChangeType]] = []
    for original_text, edited_text in zip(original_texts, edited_texts, strict=True):
        if original_text == edited_text:
            continue
        old_words = original_text.split()
        new_words = edited_text.split()
        opcodes = SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes()
        for operation, old_start, old_stop, new_start, new_stop in opcodes:
            words = old_words[old_start:old_stop]
            if operation != "equal":
                diff += [(word, "gone") for word in words]
                diff += [(word, "new") for word in new_words[new_start:new_stop]]
                continue
            leading_count = context_word_count if old_start > 0 else 0
            trailing_count = context_word_count if old_stop < len(old_words) or new_stop < len(new_words) else 0
            if len(words) > leading_count + trailing_count + 1:
                words = [*words[:leading_count], "…", *words[len(words) - trailing_count :]]
            diff += [(word, "same") for word in words]
    return diff


# The text between two words, by their change types. Any other pair has a space.
_SEPARATORS_BY_TRANSITION = {
    ("same", "gone"): " [",
    ("same", "new"): " [",
    ("gone", "new"): " → ",
    ("gone", "same"): " → ] ",
    ("new", "same"): "] ",
}


def format_inline_diff(original_texts: Sequence[str], edited_texts: Sequence[str]) -> str:
    """Return the differences on one line, as in: a good [movie → film] indeed."""
    sentinel = ("", "same")
    diff = compute_word_diff(original_texts, edited_texts, context_word_count=7)
    text = ""
    for (_, previous_type), (word, change_type) in pairwise([sentinel, *diff, sentinel]):
        text += _SEPARATORS_BY_TRANSITION.get((previous_type, change_type), " ") + word
    return text.strip()
