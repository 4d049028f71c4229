"""Detecting and removing markup, such as example numbers and judgements, that a model must not read."""

import html
import re

NUMBERING_DESCRIPTION = "numbers or labels before the sentences"

_ASTERISKS = "*∗＊"
_EXAMPLE_NUMBER = re.compile(rf"^(?:\(\d{{1,4}}[a-z]?\) ?(?:[a-z][.)] )?|[a-h][.)] (?=[{_ASTERISKS}?#%A-Z]))(?=\S)")
_LEADING_JUDGEMENT = re.compile(
    rf"^(?:\([{_ASTERISKS}?#%]{{1,3}}\) ?|[?#%]{{0,2}}[{_ASTERISKS}][{_ASTERISKS}?]{{0,2}} ?(?=[^\s(])"
    r"|[?#%]{1,3}(?=[^\W\d_]|[\"“«„¿¡])|[?#%]{1,3} (?=[A-ZÀ-Þ]))"
)
_INNER_JUDGEMENT = re.compile(rf"(?<= )(?:\([{_ASTERISKS}]\) ?|[{_ASTERISKS}](?=\w))")
_EMPHASIS = re.compile(r"(?<![\w*])\*+(\w[^*]*)(?<! )\*+(?!\w)")
_BOUNDARY_TOKEN = re.compile(r"^(?:<(?:s|bos|sos|eos)>|\[CLS\]) | ?(?:<(?:/s|eos|EOS)>|\[SEP\])$")
_UNDERSCORE = re.compile(r"(?<=[^\s_])_(?=[^\s_])")
# Other markup that is unusual in plain text, by its description for the user.
_MARKUP_PATTERNS_BY_DESCRIPTION = {
    "tags": re.compile(r"</?[A-Za-z][\w-]*(?: \w+=[^<>]*)?(?: ?/)?>"),
    "escaped characters": re.compile(r"&(?:[a-z]{2,6}|#\d+);|%[0-9][0-9A-F](?<!%\d\d)"),
    "a blank": re.compile(r"_{3,}|\[MASK\]"),
    "brackets": re.compile(r"[\[\]{}]"),
    "symbols": re.compile(rf"[{_ASTERISKS}|^~Ġ▁]|\\n|\\|(?<!\w)_|[@#_](?!\w)|(?<=\w)[#_](?=\w)| / "),
    NUMBERING_DESCRIPTION: re.compile(r"^\d+[a-z]?[.):] (?=\D)|^\d+ \d+ |^(?:\d+|[a-z]+\d+) (?=[A-Z][a-z]* )|^\w+: "),
    "tags after the words": re.compile(r"(?<=\S)/[A-Z]{2,6}\$?(?= |$)"),
}

# The escape sequences of tokenized corpora, such as the Penn Treebank.
_ESCAPED_TOKENS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPED_TOKENS |= {"``": "“", "''": "”", '\\"': '"', "/.": ".", "/?": "?", "/-": "-"}


def unescape_token(token: str) -> str:
    """Return the text that a corpus token represents, such as ( for -LRB-."""
    return _ESCAPED_TOKENS.get(token) or token.replace("\\/", "/")


def has_judgement(text: str) -> bool:
    """Return whether a judgement such as * or ?? marks the text, or one of its words, as unacceptable."""
    text = _EMPHASIS.sub(r"\1", _EXAMPLE_NUMBER.sub("", text))
    return bool(_LEADING_JUDGEMENT.match(text) or _INNER_JUDGEMENT.search(text))


def has_star(text: str) -> bool:
    """Return whether a star marks the whole text as ungrammatical, and not one of its alternatives in braces."""
    return "*" in text and "{" not in text and has_judgement(text)


def remove_artifacts(text: str) -> str:
    """Return the text without other software's artifacts: boundary tokens such as <eos>, and Ibex's %2C."""
    return _BOUNDARY_TOKEN.sub("", text).replace("%2C", ",")


def remove_annotations(text: str) -> str:
    """Return the text without an example number, judgements, the stars of *emphasis*, and artifacts."""
    if text[:1].isupper() and not re.search(rf"[{_ASTERISKS}<\[%]", text):
        return text
    text = remove_artifacts(_EXAMPLE_NUMBER.sub("", text))
    return _INNER_JUDGEMENT.sub("", _LEADING_JUDGEMENT.sub("", _EMPHASIS.sub(r"\1", text)))


def has_joining_underscore(text: str) -> bool:
    """Return whether an underscore stands between two words."""
    return bool(_UNDERSCORE.search(text))


def replace_underscores(text: str) -> str:
    """Return the text with a space for each underscore between two words."""
    return _UNDERSCORE.sub(" ", text)


def find_unknown_markup(text: str) -> str:
    """Return a description of the first kind of markup in the text, or an empty string."""
    return next(
        (description for description, pattern in _MARKUP_PATTERNS_BY_DESCRIPTION.items() if pattern.search(text)), ""
    )


def remove_unknown_markup(text: str) -> str:
    """Return the text without anything that `find_unknown_markup` finds. Words that it separated stay apart."""
    text = html.unescape(text)
    for pattern in _MARKUP_PATTERNS_BY_DESCRIPTION.values():
        text = pattern.sub("\0", text)
    text = re.sub(r"(?<=[^\0 (\"“])\0+(?=\w)", " ", text)
    return " ".join(re.sub(r" \0+(?=[,.;:!?])|\0", "", text).split())
