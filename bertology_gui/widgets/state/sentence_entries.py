"""The content of the sentence bar, as it is stored in the history, in the examples and in view states."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import AnnotatedSentence, parse_treebank
from bertology_gui.storage.view_state import ViewState, format_list_value, parse_list_value
from bertology_gui.text.sentence import SEGMENT_LABELS, Sentence
from bertology_gui.widgets.state.pair_reading import PairReading

# The keys are those of _FIELD_VALIDATORS. Only "text" is required.
SentenceEntry = dict[str, Any]


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_text_list(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


_FIELD_VALIDATORS: dict[str, Callable[[Any], bool]] = {
    "text": _is_text,
    "second": _is_text,
    "words": _is_text_list,
    "word": lambda value: isinstance(value, int) and value >= 1,
    "candidates": _is_text_list,
    "other": _is_text,
    "reading": lambda value: value in PairReading,
    "side": lambda value: value in SEGMENT_LABELS,
    "gold": _is_text,
}
# The keys that have the same name and value in a view state.
_VERBATIM_KEYS = ("reading", "side", "gold")


def is_valid_entry(entry: Any) -> bool:
    if not isinstance(entry, dict) or "text" not in entry:
        return False
    return all(is_valid(entry[key]) for key, is_valid in _FIELD_VALIDATORS.items() if key in entry)


def get_reading(entry: SentenceEntry) -> PairReading:
    """Return how the entry is read. A pair without a reading dates from when every pair was one input."""
    return PairReading(entry.get("reading", PairReading.ONE_INPUT if "second" in entry else PairReading.AUTO))


def parse_gold(entry: SentenceEntry) -> AnnotatedSentence | None:
    """Return the entry's gold tree, provided that it annotates the entry's text."""
    with suppress(InputError):
        for gold in parse_treebank(entry.get("gold", "")).sentences[:1]:
            if gold.sentence.text == entry["text"] and "second" not in entry:
                return gold
    return None


def entry_to_view_state(entry: SentenceEntry) -> ViewState:
    """Convert `entry` to a view state, which has word boundaries only if the user has corrected them."""
    view_state = {"sentence": entry["text"], "second": entry.get("second", ""), "word": str(entry.get("word", ""))}
    with suppress(InputError):
        default_words = Sentence.typed(view_state["sentence"], view_state["second"]).forms
        words = entry.get("words", default_words)
        if words != default_words:
            view_state["words"] = format_list_value(words)
    view_state |= {"compare": format_list_value(entry.get("candidates", ())), "patch from": entry.get("other", "")}
    view_state |= {name: entry.get(name, "") for name in _VERBATIM_KEYS}
    return {name: value for name, value in view_state.items() if value}


def entry_from_view_state(view_state: ViewState) -> SentenceEntry:
    entry: SentenceEntry = {"text": view_state.get("sentence", ""), "other": view_state.get("patch from", "")}
    entry["candidates"] = parse_list_value(view_state.get("compare", ""))
    entry |= {name: view_state[name] for name in _VERBATIM_KEYS if name in view_state}
    parsers_by_key: dict[str, Callable[[str], object]] = {"second": str, "words": parse_list_value, "word": int}
    return entry | {
        name: parse_value(view_state[name]) for name, parse_value in parsers_by_key.items() if name in view_state
    }
