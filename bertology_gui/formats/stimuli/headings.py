"""The conventional meanings of column headings and factor levels in a table of stimuli."""

import re

from bertology_gui.formats.stimuli.sheets import ColumnRole

# Stems that most European languages share, such as those of grammatisch, accettabile and correcto.
_POSITIVE_PATTERN = (
    r"gramm?(?:a[tk]\w*(?:al|ale|isch|isk|y[cč]n\w+))?|a[ck][cz]?e[pt]t(?:ab\w+(?<!ity)(?<!ität))?|[ck]orr?e[ckt]t[aeo]?"
    r"|felicitous|plausible|licensed"
)
_GOOD_PATTERN = rf"good|wellformed|{_POSITIVE_PATTERN}"
_BAD_PATTERN = rf"bad|wrong|illformed|(?:un|in|im|non|not|nicht|ne|nie|a|o|on)(?:{_POSITIVE_PATTERN})"
_BINARY_LEVELS = {"1": True, "10": True, "true": True, "yes": True, "y": True}
_BINARY_LEVELS |= {"0": False, "00": False, "false": False, "no": False, "n": False}
_JUDGEMENT_HEADING = re.compile(r"(?:gold)?labels?|grammaticality|acceptability|judge?ment")
_SENTENCE_PATTERN = (
    r"(?:full|whole|target|stimulus)?(?:sentences?|sent|sen|text|stimulus|stimuli|stim|string|satz|frase)"
)
_NUMBER_SUFFIX = r"(?:id|no|nr|num|number|name)?"
_HEADING_PATTERNS = {
    ColumnRole.GOOD: rf"{_SENTENCE_PATTERN}?(?:{_GOOD_PATTERN}){_SENTENCE_PATTERN}?",
    ColumnRole.BAD: rf"{_SENTENCE_PATTERN}?(?:{_BAD_PATTERN}){_SENTENCE_PATTERN}?",
    ColumnRole.ITEM: rf"(?:items?|pair|set|itemset){_NUMBER_SUFFIX}|id|no|nr",
    ColumnRole.FACTOR: rf"(?:conditions?|cond|bedingung|condizione){_NUMBER_SUFFIX}|factor.*|grammaticality",
    ColumnRole.SENTENCE: rf"{_SENTENCE_PATTERN}|content",
    ColumnRole.GROUP: rf"group|paradigm|uid|suite|(?:experiment|expt?){_NUMBER_SUFFIX}",
    ColumnRole.PHENOMENON: r"phenomenon|phenomena|linguisticsterm",
    ColumnRole.ATTRACTORS: r"(?:n|num|numberof)?attractors|nattr",
    ColumnRole.REGION_NAME: rf"(?:region|roi|segment){_NUMBER_SUFFIX}",
    ColumnRole.REGION: r"(?:r|reg|region|roi|w|word|seg|segment)\d+.*|(?:pre|post)?critical|spill(?:over)?\d*|wrapup"
    r"|context|kontext|contesto|preamble|prefix|target|ending|continuation",
    ColumnRole.PREDICTION: r"predictions?|formula",
    ColumnRole.OTHER: r".*(?:question|frage|domanda|answer|antwort|response|liste?).*"
    r"|(?:notes?|comments?|remarks?|compq|resp|model|surprisal|gloss|translation)\d*",
}
_OTHER_CONVENTIONAL_HEADINGS = re.compile(
    r"(?:word|token|form|label|participant|subject|premise|hypothesis|rating|rt|zone)s?"
)
_LEVEL_PATTERN = re.compile(
    rf"{_GOOD_PATTERN}|{_BAD_PATTERN}|sg|pl|sing|plur|singular|plural|(?:mis)?match(?:ing|ed)?|(?:un)?ambig(?:uous)?|(?:un)?reduced"
    r"|yes|no|true|false|high|low|long|short|present|absent|masc|fem|(?:in)?animate|(?:no)?gap|[a-z]|\d+"
)
CRITICAL_ROLE = "critical"
_ROLE_ANNOTATION = re.compile(rf"(.*?) ?\[({'|'.join([*ColumnRole, CRITICAL_ROLE])})\]")
_FULL_WIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(ord("0"), ord("z") + 1) if chr(code).isalnum()}


def normalize_width(label: str) -> str:
    """Convert full-width letters and digits, which Chinese and Japanese input methods often produce, to ASCII."""
    return label if label.isascii() else label.translate(_FULL_WIDTH_TO_ASCII)


def normalize_level(label: str) -> str:
    """Return a key that is equal for all spellings of one factor level."""
    return normalize_width(label).casefold().removesuffix(".")


def normalize_heading(text: str) -> str:
    """Return the letters and digits of the text, in lower case."""
    return re.sub(r"[\W_]", "", normalize_width(text)).lower()


def match_heading_role(heading: str) -> ColumnRole | None:
    """Return the role that the heading conventionally names, or None."""
    return next(
        (role for role, pattern in _HEADING_PATTERNS.items() if re.fullmatch(pattern, normalize_heading(heading))), None
    )


def split_heading(heading: str) -> list[str]:
    """Return the lower-case words of a heading such as verb_gram or sentenceGood."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def is_conventional_heading(cell: str) -> bool:
    """Return whether the cell is one of the words that usually head a column."""
    is_conventional = match_heading_role(cell) or _OTHER_CONVENTIONAL_HEADINGS.fullmatch(normalize_heading(cell))
    return bool((is_conventional and cell.count(" ") < 3) or parse_role_annotation(cell)[1])


def parse_role_annotation(heading: str) -> tuple[str, str | None]:
    """Split a heading such as “Bias [other]” into its name and its role, which is None without an annotation."""
    return (match[1], match[2]) if (match := _ROLE_ANNOTATION.fullmatch(heading)) else (heading, None)


def classify_level_name(level: str) -> bool | None:
    """Return True if the name means grammatical, False if it means ungrammatical, and None otherwise."""
    if re.fullmatch(_GOOD_PATTERN, normalize_heading(level)):
        return True
    return False if re.fullmatch(_BAD_PATTERN, normalize_heading(level)) else None


def classify_heading(heading: str) -> bool | None:
    """Return whether a heading such as sentence_good or wrong_sen names the good or the bad version, or None."""
    if match_heading_role(heading) in (ColumnRole.GOOD, ColumnRole.BAD):
        return match_heading_role(heading) == ColumnRole.GOOD
    judgements = {classify_level_name(word) for word in split_heading(heading)} - {None}
    return judgements.pop() if len(judgements) == 1 else None


def classify_level(heading: str, level: str) -> bool | None:
    """Return whether a level of the factor `heading` is good. 1, yes and true are so under headings such as “label”."""
    value = _BINARY_LEVELS.get(normalize_heading(level))
    if value is None or level.startswith("-") or level in ("10", "00"):
        return classify_level_name(level)
    polarity = True if _JUDGEMENT_HEADING.fullmatch(normalize_heading(heading)) else classify_heading(heading)
    return None if polarity is None else value == polarity


def is_level(text: str) -> bool:
    """Return whether the text is a conventional level name, such as “sg”, “mismatch” or “b”."""
    return bool(_LEVEL_PATTERN.fullmatch(normalize_heading(text))) and not text.endswith((".", "!", "?"))
