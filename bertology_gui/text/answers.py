"""Comparing an answer with reference answers."""

import string
from collections import Counter
from collections.abc import Sequence

import regex

# The reference answer to a question that its passage does not answer, as in SQuAD 2.0.
NO_ANSWER = "(no answer)"

_PUNCTUATION_DELETION_TABLE = str.maketrans("", "", string.punctuation)
_WORD_CHARACTER_EXCEPT_HAN = regex.compile(r"(?!\p{Han})\w")


def normalize_answer(answer: str) -> str:
    """Return `answer` as SQuAD's evaluation compares it: in lower case, without ASCII punctuation or articles."""
    return " ".join(regex.sub(r"\b(?:a|an|the)\b", " ", answer.lower().translate(_PUNCTUATION_DELETION_TABLE)).split())


def compute_answer_f1(answer: str, references: Sequence[str]) -> float:
    """Return SQuAD's word-level F1 score, from 0 to 1, against the best-matching reference."""
    if answer == NO_ANSWER or NO_ANSWER in references:
        return float(answer in references)
    answer_counts = Counter(normalize_answer(answer).split())
    scores = []
    for reference in references:
        reference_counts = Counter(normalize_answer(reference).split())
        total_count = answer_counts.total() + reference_counts.total()
        scores.append(2 * (answer_counts & reference_counts).total() / max(total_count, 1))
    return max(scores)


def build_whole_word_pattern(phrase: str) -> str:
    """Return a regular expression that matches `phrase` with either apostrophe, but not inside a word or number."""
    pattern = regex.sub("['’]", "['’]", regex.escape(phrase))
    if _WORD_CHARACTER_EXCEPT_HAN.match(phrase[0]):
        pattern = r"(?<!\w|\d[.,](?=\d))" + pattern
    if _WORD_CHARACTER_EXCEPT_HAN.match(phrase[-1]):
        pattern += r"(?!\w|(?<=\d)[.,]\d|['’]t\b)"
    return pattern


def contains_phrase(text: str, phrase: str) -> bool:
    """Return whether `text` has `phrase` as whole words. Case matters only in capitals such as "US"; −5 is not 5."""
    pattern = build_whole_word_pattern(phrase)
    if phrase[0].isdecimal():
        pattern = r"(?<!(?<!\w)[-−])" + pattern
    return bool(regex.search(pattern, text, 0 if phrase.isupper() else regex.IGNORECASE))
