"""Corpus formats besides CoNLL-U, as the rows of a table of words: CoNLL-2009 and 2012, brackets, and word/TAG."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bertology_gui.formats.files import split_lines
from bertology_gui.formats.importing.column_profiles import compute_proportion
from bertology_gui.formats.tables.delimited_text import NumberedRow
from bertology_gui.text.segmentation import normalize_text_cached

_LEAF_OR_BRACKET = re.compile(r"\(([^\s()]+)\s+([^\s()]+)\)|[()]")
# Leaves that are no words: empty categories, and the metadata of the historical corpora.
_NON_WORD_TAGS = frozenset({"-NONE-", "ID", "CODE", "META"})
_EMPTY_CATEGORY = re.compile(r"\*[\w?*-]*|0(?:-\d+)?")
_TAGGED_WORD = re.compile(r"(\S+)[/_]([^\s/_a-z]{1,10}|[a-z$+*-]{1,10})")
# Between the tagged parts of a compound.
_COMPOUND_BAR = re.compile(r"(/\w+)\|(?=\S+/)")


class TaggedFormat(NamedTuple):
    """A corpus format that is converted to a table of words.

    `read_rows` yields cells under `headings`, with an empty row after each sentence.
    """

    name: str
    headings: Sequence[str]
    read_rows: Callable[[str], Iterator[NumberedRow]]


def _read_conll_columns(text: str, word_index: int, label_indices: Sequence[int]) -> Iterator[NumberedRow]:
    """Yield the word and the labels at these 0-based column indices, for each line of a CoNLL file."""
    for line_number, line in enumerate(split_lines(text), 1):
        cells = line.split("\t") if line.count("\t") > word_index else line.split()
        if line.startswith("#begin document"):
            yield line_number, ["# newdoc"]
        elif not line.strip() or line.startswith("#"):
            yield line_number, []
        else:
            cells += [""] * (max(label_indices) + 1 - len(cells))
            yield (
                line_number,
                [normalize_text_cached(cells[word_index]), *(cells[index].strip() for index in label_indices)],
            )


def _read_brackets(text: str) -> Iterator[NumberedRow]:
    """Yield the word and tag of each leaf of Penn-style trees, with an empty row after each tree."""
    leaves = [match[2] for match in _LEAF_OR_BRACKET.finditer(text[:100_000]) if match[2]]
    # The historical corpora write word-lemma, and $ where they split a word.
    has_lemmas = compute_proportion("-" in leaf[1:] for leaf in leaves) > 0.5
    depth = 0
    for line_number, line in enumerate(split_lines(text), 1):
        for match in _LEAF_OR_BRACKET.finditer(line):
            tag, word = match.groups()
            if tag is None:
                depth = max(0, depth + (1 if match[0] == "(" else -1))
                if not depth:
                    yield line_number, []
            elif tag not in _NON_WORD_TAGS and not (
                _EMPTY_CATEGORY.fullmatch(word) and tag not in ("CD", "SYM", "NFP", "NUM")
            ):
                if has_lemmas:
                    word = (word[0] + word[1:].partition("-")[0]).strip("$") or word
                yield line_number, [normalize_text_cached(word), tag]


def _read_tagged_text(text: str) -> Iterator[NumberedRow]:
    """Yield the word and tag of each word/TAG token, with an empty row after each line."""
    for line_number, line in enumerate(split_lines(text), 1):
        for token in _COMPOUND_BAR.sub(r"\1 ", line).split():
            match = _TAGGED_WORD.fullmatch(token) or re.fullmatch(r"(\S+)[/_](\S+)", token)
            yield line_number, [normalize_text_cached(match[1]), match[2]] if match else [normalize_text_cached(token)]
        yield line_number, []


_TAGGED_HEADINGS = ("word", "upos")
_CONLL_2009 = TaggedFormat(
    "CoNLL-2009", (*_TAGGED_HEADINGS, "head", "deprel"), lambda text: _read_conll_columns(text, 1, (4, 8, 10))
)
_CONLL_2012 = TaggedFormat("CoNLL-2012", _TAGGED_HEADINGS, lambda text: _read_conll_columns(text, 3, (4,)))
_BRACKETED_TREES = TaggedFormat("bracketed trees", _TAGGED_HEADINGS, _read_brackets)
_TAGGED_TEXT = TaggedFormat("word/TAG text", _TAGGED_HEADINGS, _read_tagged_text)


def _is_conll_2009_row(cells: Sequence[str]) -> bool:
    return len(cells) > 11 and cells[0].isdecimal() and cells[8].isdecimal() and not cells[6].isdecimal()


def _is_conll_2012_row(cells: Sequence[str]) -> bool:
    return len(cells) > 9 and cells[1].isdecimal() and cells[2].isdecimal() and not cells[0].isdecimal()


def _has_bracketed_trees(lines: Sequence[str]) -> bool:
    has_leaves = any(match[2] for match in _LEAF_OR_BRACKET.finditer(" ".join(lines)))
    is_nested = "))" in "".join(lines).replace(" ", "")
    return has_leaves and is_nested and compute_proportion(line.lstrip().startswith("(") for line in lines) > 0.9


def detect_tagged_format(lines: Sequence[str]) -> TaggedFormat | None:
    """Return the format of a file, or None. `lines` are its first lines, without comments and empty lines."""
    rows = [line.split() for line in lines]
    tokens = [token for row in rows for token in row]
    if compute_proportion(map(_is_conll_2009_row, rows)) > 0.7:
        return _CONLL_2009
    if compute_proportion(map(_is_conll_2012_row, rows)) > 0.9:
        return _CONLL_2012
    if _has_bracketed_trees(lines):
        return _BRACKETED_TREES
    if len(tokens) > len(rows) and compute_proportion(map(_TAGGED_WORD.fullmatch, tokens)) > 0.8:
        return _TAGGED_TEXT
    return None
