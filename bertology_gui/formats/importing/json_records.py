"""Converting JSON records to a table."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.source import MAX_LINES, ImportSource, SourceTable, check_column_count
from bertology_gui.text.segmentation import normalize_text

_TOKENS_KEY = re.compile(r"(?i)(?!.*answer).*(?:tokens|words|lines|text)")


def parse_json_values(text: str, source_name: str) -> Iterator[Any]:
    """Yield the top-level values of JSON or JSON Lines."""
    decoder = json.JSONDecoder()
    non_space = re.compile(r"[^\s\ufeff]")
    end = 0
    while start := non_space.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(f"{source_name}, line {error.lineno}: this is not JSON ({error.msg}).") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{source_name} is not JSON that can be read: a value is too deep or too long.") from error
        yield value


def _find_records(value: Any) -> list[Any]:
    """Return the records of a list, of an object that wraps one list, or of an object that maps ids to records."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if (
        any(isinstance(child_value, str) and child_value.count(" ") > 1 for child_value in value.values())
        and len(value) > 1
    ):
        candidate_lists = [
            child_value for child_value in value.values() if isinstance(child_value, list) and len(child_value) > 20
        ]
    else:
        candidate_lists = [child_value for child_value in value.values() if isinstance(child_value, list)]
    if (
        len(candidate_lists) == 1
        and candidate_lists[0]
        and all(isinstance(child_value, dict) for child_value in candidate_lists[0])
    ):
        return candidate_lists[0]
    if len(value) > 1 and all(isinstance(child_value, dict) for child_value in value.values()):
        return [{"id": key, **child_value} for key, child_value in value.items()]
    return [value]


def _flatten_record(record: Mapping[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield (heading, cell) pairs. A nested object's keys are joined with dots, and any list but tokens stays JSON."""
    for key, value in record.items():
        if isinstance(value, dict) and depth < 3:
            yield from _flatten_record(value, f"{prefix}{key}.", depth + 1)
        elif isinstance(value, str):
            yield normalize_text(prefix + key), normalize_text(value)
        elif (
            _TOKENS_KEY.fullmatch(prefix + key)
            and isinstance(value, list)
            and all(isinstance(word, str) for word in value)
        ):
            yield normalize_text(prefix + key), normalize_text(" ".join(value))
        else:
            yield (
                normalize_text(prefix + key),
                "" if value is None else normalize_text(json.dumps(value, ensure_ascii=False)),
            )


def _to_named_fields(record: Any, location: str) -> dict[str, Any]:
    """Return a record as a dictionary.

    A bare string is a sentence. A list, or a list of lists, is a row of numbered columns.
    """
    if isinstance(record, dict):
        return record
    if isinstance(record, str):
        return {"sentence": record}
    if not isinstance(record, list):
        raise InputError(f"{location}: it is not a JSON object with named fields.")
    cells = (cell for element in record for cell in (element if isinstance(element, list) else [element]))
    return {f"Column {column_number}": cell for column_number, cell in enumerate(cells, 1)}


def build_record_table(values: Iterable[Any], source: ImportSource) -> SourceTable:
    """Make a table of JSON objects, with their keys as headings."""
    records: list[dict[str, str]] = []
    headings: dict[str, Any] = {}
    for value in values:
        for record in _find_records(value):
            records.append(dict(_flatten_record(_to_named_fields(record, f"{source.name}, record {len(records) + 1}"))))
            headings |= records[-1]
            check_column_count(len(headings), source)
            if len(records) > MAX_LINES:
                raise InputError(f"{source.name} has more than {MAX_LINES:,} records. Split it.")
    rows = [tuple(record.get(heading, "") for heading in headings) for record in records]
    return SourceTable(source, [*headings], rows, range(1, len(rows) + 1))
