"""View states: what the window shows, as “key: value” lines. Lessons, saved figures and projects all store them."""

import re
from collections.abc import Iterable

from bertology_gui.errors import InputError
from bertology_gui.text.sentence import SEGMENT_LABELS

ViewState = dict[str, str]

VIEW_STATE_KEYS = (
    *("model", "off", "corpus", "stimuli", "file", "ordinary"),
    *("sentence", "second", "words", "word", "layer", "head", "compare", "patch from", "target", "foil"),
    *("reading", "side", "gold"),
    *("edits", "rules", "append", "tab", "view"),
)
# The roles in which a view can have a data file open.
FILE_ROLES = ("file", "ordinary")
# A key of this prefix and a control's label holds the value of that control.
CONTROL_KEY_PREFIX = "set "
# A view state with `second` and no `reading` is one model input.
_ALLOWED_VALUES = {"reading": ("auto", "separately", "one input"), "side": SEGMENT_LABELS}
_MIN_INDEX_BY_KEY = {"word": 1, "layer": 0, "head": 1}
_MULTILINE_KEYS = ("rules", "gold")
_INDEX_PATTERN = re.compile(r"0|[1-9][0-9]{0,5}")
_HEAD_LIST_PATTERN = re.compile(r"(?:[0-9]{1,4}-[0-9]{1,4}+,? ?)*+")


def parse_list_value(value: str) -> list[str]:
    """Split a list value at its vertical bars. A backslash escapes a literal bar."""
    if not value:
        return []
    return [element.strip().replace("\\|", "|") for element in re.split(r"(?<!\\)\|", value)]


def format_list_value(elements: Iterable[str]) -> str:
    """Return the list value that `parse_list_value` splits into `elements`."""
    return " | ".join(element.replace("|", "\\|") for element in elements)


def validate_view_state(view_state: ViewState) -> None:
    """Raise InputError for an unknown key, or for a value that is invalid for its key."""
    for key, value in view_state.items():
        if key not in VIEW_STATE_KEYS and not key.startswith(CONTROL_KEY_PREFIX):
            raise InputError(
                f"“{key}” is not known. Use {', '.join(VIEW_STATE_KEYS)}, or “set” and the name of a control."
            )
        min_index = _MIN_INDEX_BY_KEY.get(key)
        if min_index is not None and not (_INDEX_PATTERN.fullmatch(value) and int(value) >= min_index):
            raise InputError(f"“{key}” must be a number, counted from {min_index}, not “{value}”.")
        if key == "off" and not _HEAD_LIST_PATTERN.fullmatch(value):
            raise InputError(f"“off” lists heads like this: 8-10, 8-11. It is “{value}”.")
        if key in _ALLOWED_VALUES and value not in _ALLOWED_VALUES[key]:
            raise InputError(f"“{key}” must be one of: {', '.join(_ALLOWED_VALUES[key])}. It is “{value}”.")


def parse_view_state(lines: Iterable[str]) -> ViewState:
    """Parse and validate “key: value” lines. An indented line continues a multi-line value."""
    view_state = ViewState()
    key = ""
    for line in filter(str.strip, lines):
        if line[0] in " \t" and (key.startswith(CONTROL_KEY_PREFIX) or key in _MULTILINE_KEYS):
            separator = "\n" if view_state[key] else ""
            view_state[key] += separator + line.strip()
            continue
        raw_key, colon, value = line.partition(":")
        if not colon:
            raise InputError(f"“{line.strip()}” needs a name and a colon, as in “layer: 8”.")
        key = _normalize_key(raw_key.strip())
        view_state[key] = value.strip()
    # An empty value is meaningful only for a control.
    view_state = {key: value for key, value in view_state.items() if value or key.startswith(CONTROL_KEY_PREFIX)}
    validate_view_state(view_state)
    return view_state


def _normalize_key(key: str) -> str:
    """Convert `key` to lower case, except for the label of a control."""
    if key.lower().startswith(CONTROL_KEY_PREFIX):
        return CONTROL_KEY_PREFIX + key[len(CONTROL_KEY_PREFIX) :].strip()
    return key.lower()


def format_view_state(view_state: ViewState) -> str:
    """Return the lines that `parse_view_state` parses, each ending in a newline."""
    return "".join(f"{key}: {value}".rstrip().replace("\n", "\n  ") + "\n" for key, value in view_state.items())
