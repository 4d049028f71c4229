"""Plain text as a corpus: distinguishing it from a table of words, and splitting it into sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from statistics import median

import regex

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import EMPTY_FIELD, AnnotatedSentence, Treebank
from bertology_gui.formats.files import split_lines
from bertology_gui.progress import Progress
from bertology_gui.text.segmentation import find_word_spans, normalize_text
from bertology_gui.text.sentence import Sentence, Word

MAX_CHARACTERS = 20_000_000
_SAMPLE_LINE_COUNT = 200
_CLOSING_PUNCTUATION = r"[\"'’”»)\]」』]*"
_SENTENCE_END = regex.compile(rf"[.?!…。？！؟।]{_CLOSING_PUNCTUATION}$")
_PROSE_LINE_END = regex.compile(rf"(?:\p{{L}}\p{{M}}*[.?!…؟।]|\p{{L}}[。？！]){_CLOSING_PUNCTUATION}$")
_NOT_AFTER_ABBREVIATION = r"(?<!\b(?:\p{Lu}|\p{L}\.\p{L}|Mrs?|Ms|Dr|Prof|St|vs|cf))"
_SENTENCE_BOUNDARY = regex.compile(
    rf"(?:{_NOT_AFTER_ABBREVIATION}\.|[?!…؟।]){_CLOSING_PUNCTUATION}(?= [\"'‘“„«(\[¿¡]*[\p{{Lu}}\p{{Lo}}])"
    rf"|[。？！]++{_CLOSING_PUNCTUATION}"
)
_WORD_HEADING = re.compile(r"(?i)(?:^|[\t;,])\W?(?:word|token|form)s?\W?(?:[\t;,]|$)")
# The widths at which editors and mail programs break lines.
_WRAP_WIDTHS = range(50, 133)
_MAX_TABLE_COLUMNS = 16


def _sample_lines(text: str) -> list[str]:
    return list(islice(filter(None, (line.strip() for line in split_lines(text))), _SAMPLE_LINE_COUNT))


def is_running_text(text: str) -> bool:
    """Return whether the text is prose. A table's rows have tabs or headings, or else few cells and equally many."""
    lines = [line for line in _sample_lines(text) if line[0] != "#"]
    if not lines or any(_WORD_HEADING.search(line) and line.count(" ") < 3 for line in lines[:5]):
        return False
    if 2 * sum(bool(_PROSE_LINE_END.search(line)) for line in lines) >= len(lines):
        return True
    if 2 * sum("\t" in line for line in lines) > len(lines):
        return False
    word_counts = [len(line.split()) for line in lines]
    is_uneven = Counter(word_counts).most_common(1)[0][1] < 0.7 * len(lines)
    return median(word_counts) > _MAX_TABLE_COLUMNS or (is_uneven and median(word_counts) >= 3)


def _is_wrapped(text: str) -> bool:
    """Return whether the lines are hard-wrapped: broken in mid-sentence, just where the next word would not fit."""
    lines = [line.strip() for line in islice(split_lines(text), _SAMPLE_LINE_COUNT)]
    width = max(map(len, lines))
    wrap_flags = [
        len(line) + len(next_line.split()[0]) >= 0.85 * width and not _SENTENCE_END.search(line)
        for line, next_line in pairwise(lines)
        if line and next_line
    ]
    return width in _WRAP_WIDTHS and 2 * sum(wrap_flags) > len(wrap_flags)


def _split_paragraphs(text: str, is_wrapped: bool) -> Iterator[str]:
    for block in re.split(r"\n\s*\n" if is_wrapped else r"\n", "\n".join(split_lines(text))):
        yield normalize_text(block)


def split_sentences(paragraph: str) -> list[str]:
    """Split a paragraph at sentence-final punctuation, except after initials and common abbreviations."""
    boundaries = [0, *(match.end() for match in _SENTENCE_BOUNDARY.finditer(paragraph)), len(paragraph)]
    return [text for start, end in pairwise(boundaries) if (text := paragraph[start:end].strip())]


def build_unlabelled_sentence(text: str, name: str, document: str = "") -> AnnotatedSentence:
    """Return a sentence without tags or a tree. In a corpus, ___ is an ordinary word and not a blank to predict."""
    words = tuple(Word(text[start:end], start, end) for start, end in find_word_spans(text))
    empty_labels = (EMPTY_FIELD,) * len(words)
    return AnnotatedSentence(Sentence(text, words), name, empty_labels, None, empty_labels, {}, document)


def parse_running_text(text: str, source: str, progress: Progress) -> Treebank:
    """Split plain text into unlabelled sentences. `source` names the file in messages."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{source} has more than {MAX_CHARACTERS:,} characters. Split it.")
    is_wrapped = _is_wrapped(text)
    boundary_description = "an empty line" if is_wrapped else "the end of a line"
    treebank = Treebank(
        warnings=[f"{source} is read as plain text. A sentence ends at its full stop, or at {boundary_description}."]
    )
    for paragraph in _split_paragraphs(text, is_wrapped):
        for sentence in split_sentences(paragraph):
            progress.yield_to_scheduler()
            treebank.sentences.append(build_unlabelled_sentence(sentence, str(len(treebank.sentences) + 1), source))
    return treebank
