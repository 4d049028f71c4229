"""The options and inputs that the analyses of word vectors share."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.word_lists import MAX_WORDS, WordGroups, read_word_groups
from bertology_gui.framework.common_options import declare_word_index
from bertology_gui.framework.inputs import FileInput, build_type_error
from bertology_gui.framework.options import Option
from bertology_gui.text.segmentation import normalize_text, normalize_text_cached, split_list
from bertology_gui.text.sentence import Sentence

# For a field `standardize` that is false by default, and for one that is true by default.
STANDARDIZE = Option(
    "--standardise", "each dimension, before taking cosines", key="Standardise dimensions", is_advanced=True
)
RAW_VECTORS = Option(
    "--raw", "do not standardise the dimensions", key="Do not standardise dimensions", is_advanced=True
)
VECTOR_LAYER = Option("--layer", "default: two thirds of the way up")
WORD_POSITION = declare_word_index("--position", "which word, counted from 1")


def parse_word_list(value: str | Sequence[str]) -> list[str]:
    """Return the words of a comma-separated text, or of several command-line arguments."""
    return split_list(value if isinstance(value, str) else ", ".join(value))


class WordListOption(Option):
    """A tuple of words, which Python may also give as one comma-separated string."""

    def convert_value(self, value: Any) -> Any:
        return super().convert_value(parse_word_list(value) if isinstance(value, str) else value)


def is_string_sequence(value: object) -> bool:
    """Return whether `value` is a list or tuple of strings."""
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


class WordGroupsInput(FileInput):
    """`WordGroups`. Python may give a path, a list of words, a dict of words by group name, or (name, words) pairs."""

    def read_file(self, path: Path) -> WordGroups:
        return read_word_groups(path)

    def convert_value(self, value: Any) -> WordGroups:
        if isinstance(value, str | os.PathLike):
            return read_word_groups(Path(value))
        if isinstance(value, Mapping):
            value = list(value.items())
        elif is_string_sequence(value):
            value = [("", value)]
        if not isinstance(value, list | tuple):
            raise build_type_error(self.name, "a path, a list of words or a dict of words by group", value)
        groups = tuple(map(self._convert_group, value))
        word_count = sum(len(words) for _, words in groups)
        if not 1 <= word_count <= MAX_WORDS:
            raise InputError(f"{self.name} must have from 1 to {MAX_WORDS:,} words; got {word_count:,}.")
        return groups

    def _convert_group(self, group: Any) -> tuple[str, tuple[str, ...]]:
        """Return a (name, words) pair in normalized form, without duplicate words."""
        match group:
            case (str(name), words) if is_string_sequence(words):
                unique_words = tuple(dict.fromkeys(filter(None, map(normalize_text_cached, words))))
                if unique_words:
                    return normalize_text(name), unique_words
        raise build_type_error(f"Each item of {self.name}", "a name with a non-empty list of words", group)


def find_word_range(sentence: Sentence, text: str, word_index: int | None) -> range | None:
    """Return the indexes of the whole words that spell `text` and begin at `word_index`. Indexes count from 0.

    Either may be omitted, and with neither the result is None. Raise an InputError unless there is exactly one match.
    """
    if word_index is not None and not 0 <= word_index < len(sentence.words):
        raise InputError(f"There is no word {word_index + 1}: the sentence has {len(sentence.words)}.")
    text = normalize_text(text)
    if not text:
        return None if word_index is None else range(word_index, word_index + 1)
    stop_indexes_by_offset = {word.end: index + 1 for index, word in enumerate(sentence.words)}
    matches = []
    for start_index, word in enumerate(sentence.words):
        stop_index = stop_indexes_by_offset.get(word.start + len(text))
        if stop_index and sentence.text.startswith(text, word.start) and word_index in (None, start_index):
            matches.append(range(start_index, stop_index))
    if len(matches) > 1:
        positions = " and ".join(str(match.start + 1) for match in matches)
        raise InputError(
            f"“{text}” occurs at words {positions}. Select one with --position (in Python, word_index, from 0)."
        )
    if not matches:
        location = "" if word_index is None else f" at word {word_index + 1}"
        raise InputError(f"“{text}” is not in the sentence as whole words{location}.")
    return matches[0]
