"""Normalizing text, segmenting it into words, and detecting its script and direction."""

import unicodedata
from collections import Counter
from functools import lru_cache

import regex

from bertology_gui.errors import InputError

# Start and end character offsets, counted from 0. The end is exclusive.
CharacterSpan = tuple[int, int]

BLANK_PATTERN = regex.compile(r"_{3,}|\[MASK\]|<mask>")

# Soft hyphens, zero-width spaces, direction marks and control characters are invisible, but affect tokenization.
_INVISIBLE_CHARACTER = regex.compile(
    r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ufffe\uffff]|(?!\s)\p{Cc}"
)
_SURROGATE = regex.compile(r"\p{Cs}")
_LETTER = r"(?:[\p{L}\p{N}][\p{M}\u200c\u200d]*)"
_JOINER = r"(?:['’׳״\-‐‑·&@]|_(?!_)|(?<=\p{N})[.,:/](?=\p{N})|(?<=\p{Hebrew})\"(?=\p{Hebrew}))"
_ABBREVIATION = r"(?:\p{L}\.){2,}|(?:Mrs?|Ms|Dr|Prof|vs)\."
_WORD = regex.compile(
    rf"{BLANK_PATTERN.pattern}|{_ABBREVIATION}|{_LETTER}+(?:{_JOINER}{_LETTER}+)*|\.{{2,}}|-{{2,}}|(?! )\X"
)
_CONTRACTION = regex.compile(r"(\p{Latin}+?)(n['’]t|['’](?:s|re|ve|ll|d|m))", regex.IGNORECASE)
_SPACED_HAN = regex.compile(r"\p{Han} \p{Han}")
_HAN_CHARACTER_OR_NON_HAN_RUN = regex.compile(r"\p{Han}\p{M}*|\P{Han}+")
_RIGHT_TO_LEFT_CHARACTER = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LETTERS_PATTERN = regex.compile(r"(?:\p{L}\p{M}*)+")
_NON_LATIN_LETTER = regex.compile(r"(?!\p{Latin})\p{L}")


def normalize_text(text: str) -> str:
    """Return `text` in NFC, without invisible characters, and with single ASCII spaces between words."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split())
    if _SURROGATE.search(text):
        raise InputError("The text contains a damaged character. Delete it and type it again.")
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE_CHARACTER.sub("", text)).split())


# For corpora, which repeat their words and labels. Equal strings then also share memory.
normalize_text_cached = lru_cache(100_000)(normalize_text)


def find_word_spans(text: str) -> list[CharacterSpan]:
    """Return the spans of orthographic words and punctuation. Chinese without spaces is split into characters."""
    spans = [match.span() for match in _WORD.finditer(text)]
    if _SPACED_HAN.search(text):
        return spans
    return [match.span() for span in spans for match in _HAN_CHARACTER_OR_NON_HAN_RUN.finditer(text, *span)]


def locate_words(text: str, forms: list[str]) -> list[CharacterSpan]:
    """Return the span of each of `forms` in `text`. Raise InputError unless they match all of it, in order."""
    spans = []
    offset = 0
    for form in forms:
        if text.startswith(" ", offset):
            offset += 1
        if not text.startswith(form, offset):
            actual_text = f"“{text[offset : offset + len(form) + 10]}”" if offset < len(text) else "ended"
            raise InputError(f"The words must spell out the sentence, but “{form}” stands where it has {actual_text}.")
        spans.append((offset, offset + len(form)))
        offset += len(form)
    if remainder := text[offset:].strip():
        raise InputError(f"The words must spell out the sentence, but “{remainder}” is left over.")
    return spans


def split_list(text: str) -> list[str]:
    """Split a list at commas, slashes and the like. Spaces and the comma in 1,000 do not separate items."""
    return [word for word in map(normalize_text, regex.split(r"(?!(?<=\d)[,/]\d)[,/|;，、،]", text)) if word]


def split_contraction(form: str) -> list[str]:
    """Split an English contraction as Universal Dependencies does. Return any other word as a single item."""
    match = _CONTRACTION.fullmatch(form)
    return list(match.groups()) if match else [form]


def is_alphabetic(form: str) -> bool:
    """Return whether `form` consists of letters and their combining marks."""
    return bool(_LETTERS_PATTERN.fullmatch(form))


def ends_with_word_character(form: str) -> bool:
    """Return whether the last character is a letter, a digit or a combining mark."""
    return unicodedata.category(form[-1])[0] in "LNM"


def is_punctuation(form: str) -> bool:
    """Return whether `form` consists of punctuation and is not a blank."""
    return bool(regex.fullmatch(r"\p{P}+", form)) and not BLANK_PATTERN.fullmatch(form)


def _matches_most_letters(pattern: regex.Pattern[str], text: str) -> bool:
    return 2 * len(pattern.findall(text)) > sum(character.isalpha() for character in text)


def is_right_to_left(text: str) -> bool:
    """Return whether most letters of `text` are in a right-to-left script."""
    return _matches_most_letters(_RIGHT_TO_LEFT_CHARACTER, text)


def add_rtl_marks(text: str) -> str:
    """Enclose right-to-left text in U+200F, so that a left-to-right layout keeps its final punctuation at its end."""
    return f"\u200f{text}\u200f" if not text.isascii() and is_right_to_left(text) else text


def add_ltr_mark(text: str) -> str:
    """Prefix U+200E to a message that starts with a quotation, so that a Hebrew word cannot reverse its direction."""
    return f"\u200e{text}" if text.startswith("“") else text


def is_latin(text: str) -> bool:
    """Return whether at least half of the letters of `text` are Latin."""
    return not _matches_most_letters(_NON_LATIN_LETTER, text)


def detect_scripts(text: str, min_proportion: float) -> list[str]:
    """Return the scripts, such as LATIN or CJK, of at least `min_proportion` of the letters, most frequent first."""
    # A letter's script is the first word of its Unicode name.
    counts_by_script = Counter[str]()
    for letter, count in Counter(filter(str.isalpha, text)).items():
        counts_by_script[unicodedata.name(letter, "UNNAMED").split()[0]] += count
    return [
        script for script, count in counts_by_script.most_common() if count >= min_proportion * counts_by_script.total()
    ]
