"""Small perturbations of a text: typos, and rules that replace one phrase with another."""

import random
from typing import NamedTuple

import regex

from bertology_gui.errors import InputError
from bertology_gui.text.answers import build_whole_word_pattern
from bertology_gui.text.formatting import capitalize_first
from bertology_gui.text.segmentation import find_word_spans, is_alphabetic, normalize_text

# Each typo's name, and the replacement for a letter and its successor. The names are part of the random seed.
_TYPO_TEMPLATES = {
    "Typo: swapped letters": "{1}{0}",
    "Typo: missing letter": "{1}",
    "Typo: doubled letter": "{0}{0}{1}",
}
TYPO_NAMES = tuple(_TYPO_TEMPLATES)
MAX_REWRITES = 500

_ARROW = regex.compile(r"-+>|=>|→")
_WILDCARD = "*"


class RewriteRule(NamedTuple):
    """A named list of rewrites, each a phrase and its replacement."""

    name: str
    rewrites: tuple[tuple[str, str], ...]

    def rewrite_text(self, text: str) -> str | None:
        """Apply, once, the rewrite that matches earliest in `text`. Return None if none does or no text remains."""
        matches = [
            (match, phrase, replacement)
            for phrase, replacement in self.rewrites
            if (match := _compile_phrase(phrase).search(text))
        ]
        if not matches:
            return None
        match, phrase, replacement = min(matches, key=lambda candidate: (candidate[0].start(), -candidate[0].end()))
        wildcard_words = iter(match.groups())
        replacement = " ".join(next(wildcard_words) if word == _WILDCARD else word for word in replacement.split())
        prefix = text[: match.start()]
        suffix = text[match.end() :]
        # A capital is kept if only the text has it or if it starts a sentence, but not if it belongs to a name.
        if match[0][0].isupper() and (phrase[0].islower() or regex.search(r"(?:^|[.?!] )\W*$", prefix)):
            replacement = capitalize_first(replacement)
        elif match[0][0].islower() and phrase[0].isupper():
            replacement = replacement[:1].lower() + replacement[1:]
        if not replacement and not suffix[:1].isspace():
            prefix = prefix.rstrip()
        return normalize_text(prefix + replacement + suffix) or None


def _compile_phrase(phrase: str) -> regex.Pattern[str]:
    """Return a case-insensitive pattern for `phrase`, with a group for each wildcard."""
    word_patterns = (r"\b(\w+)\b" if word == _WILDCARD else build_whole_word_pattern(word) for word in phrase.split())
    return regex.compile(" ".join(word_patterns), regex.IGNORECASE)


def parse_rewrite_rules(text: str) -> list[RewriteRule]:
    """Parse lines of the form "old -> new" or "Name: old -> new; old -> new". A * matches any one word."""
    rewrites_by_name: dict[str, list[tuple[str, str]]] = {}
    for line in map(normalize_text, text.splitlines()):
        if not line or line.startswith("# "):
            continue
        if match := regex.fullmatch(r"(\w[^:>→]*): (\S.*?(?:>|→).*)", line):
            name, body = match.groups()
        else:
            name = _ARROW.sub("→", line)
            body = line
        for rewrite in filter(None, regex.split(r"(?<=\S);(?: |$)", body)):
            phrase, *replacements = map(str.strip, _ARROW.split(rewrite))
            if not phrase or len(replacements) != 1:
                raise InputError(f"The rule “{rewrite}” needs words and one arrow, as in “movie -> film”.")
            if replacements[0].split().count(_WILDCARD) > phrase.split().count(_WILDCARD):
                raise InputError(f"The rule “{rewrite}” has more stars after the arrow than before it.")
            rewrites_by_name.setdefault(name, []).append((phrase, replacements[0]))
    rewrite_count = sum(map(len, rewrites_by_name.values()))
    if rewrite_count > MAX_REWRITES:
        raise InputError(f"There are more than {MAX_REWRITES} rewrites ({rewrite_count:,}). Try them in parts.")
    return [RewriteRule(name, tuple(rewrites)) for name, rewrites in rewrites_by_name.items()]


def insert_typo(text: str, typo_name: str, seed: int) -> str | None:
    """Return `text` with a typo inside a word of at least four letters, or None. Equal arguments give equal results."""
    offsets: list[int] = []
    for start, end in find_word_spans(text):
        if is_alphabetic(text[start:end]):
            offsets += [
                offset
                for offset in range(start + 1, end - 2)
                if text[offset] != text[offset + 1] and text[offset : offset + 3].isalpha()
            ]
    if not offsets:
        return None
    offset = random.Random(f"{seed} {typo_name} {text}").choice(offsets)
    return text[:offset] + _TYPO_TEMPLATES[typo_name].format(text[offset], text[offset + 1]) + text[offset + 2 :]
