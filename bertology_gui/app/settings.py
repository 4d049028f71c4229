"""Validation of settings.ini, which a crash or an editor can leave with any value under any key."""

import json
import math
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QByteArray, QSettings

from bertology_gui.widgets.appearance import TITLES_BY_SCHEME
from bertology_gui.widgets.state.sentence_entries import is_valid_entry


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and "\0" not in value


_VALUE_VALIDATORS: dict[str, Callable[[Any], bool]] = {
    "geometry": lambda value: isinstance(value, QByteArray),
    "scheme": lambda value: value in TITLES_BY_SCHEME,
    "zoom": lambda value: math.isfinite(float(value)),
    "model": _is_name,
    "folder": _is_name,
}
# These keys hold a JSON list. The validator applies to each item.
_ITEM_VALIDATORS: dict[str, Callable[[Any], bool]] = {
    "history": is_valid_entry,
    "recent": _is_name,
    "trusted_references": _is_name,
}


def discard_invalid_settings(settings: QSettings) -> None:
    """Remove invalid values and list items, so that their readers fall back to the defaults."""
    for key in filter(settings.contains, (*_VALUE_VALIDATORS, *_ITEM_VALIDATORS)):
        try:
            _validate_setting(settings, key)
        except Exception:  # PySide decodes a damaged value with almost any exception type.
            settings.remove(key)


def _validate_setting(settings: QSettings, key: str) -> None:
    value: Any = settings.value(key)
    if key in _VALUE_VALIDATORS:
        if not _VALUE_VALIDATORS[key](value):
            settings.remove(key)
        return
    items = json.loads(value)
    valid_items = list(filter(_ITEM_VALIDATORS[key], items)) if isinstance(items, list) else []
    if valid_items != items:
        settings.setValue(key, json.dumps(valid_items))
