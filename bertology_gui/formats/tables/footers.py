"""Detection of totals and notes beneath a table, which are not data rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten

from bertology_gui.errors import InputError
from bertology_gui.formats.tables.delimited_text import NumberedRow

_TOTAL_LABEL_PATTERN = re.compile(r"(?:Grand )?(?:Total|TOTAL|Sum|SUM) ?:?")
_NUMBER_PATTERN = re.compile(r"-?[\d.,]+%?")
_NOTE_PATTERN = re.compile(r"\w+: .+|\S+(?: \S+){3,}")
_MAX_FOOTER_ROWS = 5


def is_total_row(cells: Sequence[str]) -> bool:
    """Return whether the filled cells are a label such as “Total” followed only by numbers."""
    label, *numbers = [*filter(None, cells)] or [""]
    return bool(_TOTAL_LABEL_PATTERN.fullmatch(label)) and all(map(_NUMBER_PATTERN.fullmatch, numbers))


def format_footer_warning(cells: Sequence[str]) -> str:
    return f"“{shorten(' '.join(filter(None, cells)), 60)}” is left out, as a total or a note beneath the table."


def strip_footer(rows: Iterable[NumberedRow], footer: list[NumberedRow]) -> Iterator[NumberedRow]:
    """Yield the rows above the footer. Once the iterator is exhausted, `footer` holds the footer's rows.

    A note is a single phrase after an empty row. A one-column table has no footer, since its totals and notes cannot
    be distinguished from data.
    """
    pending_rows: list[NumberedRow] = []
    last_filled_line = 0
    has_columns = False
    for line_number, cells in rows:
        is_separated = bool(footer) or line_number > last_filled_line + 1
        is_note = is_separated and sum(map(bool, cells)) == 1 and _NOTE_PATTERN.fullmatch(cells[-1])
        if has_columns and len(footer) < _MAX_FOOTER_ROWS and (is_note or is_total_row(cells)):
            footer.append((line_number, cells))
            pending_rows.append((line_number, cells))
        elif footer and not cells:
            pending_rows.append((line_number, cells))
        else:
            # More data follows, so the pending rows were not a footer.
            yield from pending_rows
            yield line_number, cells
            pending_rows.clear()
            footer.clear()
            if cells:
                last_filled_line = line_number
            has_columns = has_columns or len(cells) > 1


def reject_footer(rows: Iterable[NumberedRow], source: str) -> Iterator[NumberedRow]:
    """Yield the rows, and raise InputError at a footer. This is for readers that cannot warn about a skipped row."""
    footer: list[NumberedRow] = []
    yield from strip_footer(rows, footer)
    if footer:
        line_number, _ = footer[0]
        raise InputError(
            f"{source}, line {line_number}: this looks like a total or a note beneath the table. Delete it."
        )
