"""A result's table, for scripts and notebooks."""

import html
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

lazy import pandas

from bertology_gui.formats.tables.output import Cell, Table, save_table, write_csv
from bertology_gui.framework.library_corpora import PathLike

_PREVIEW_ROW_COUNT = 20


def _format_cell(cell: Cell) -> str:
    if cell is None:
        return ""
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)


class ResultTable:
    """The columns and rows that the command prints. Iterating yields a dictionary for each row, as often as needed."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.columns = table.columns

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return [tuple(row) for row in self._table.rows]

    def __iter__(self) -> Iterator[dict[str, Cell]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self._table.rows)

    def to_pandas(self) -> pandas.DataFrame:
        """Return the table as a DataFrame. This needs the `pandas` extra."""
        return pandas.DataFrame(self.rows, columns=self.columns)

    def to_csv(self) -> str:
        stream = io.StringIO()
        write_csv(self._table, stream)
        return stream.getvalue()

    def save(self, path: PathLike) -> None:
        """Write the table to a .csv or .xlsx file."""
        save_table(self._table, Path(path))

    def __repr__(self) -> str:
        rows = [self.columns, *self._format_preview()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)

    def _repr_html_(self) -> str:
        def format_row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f'<{tag} dir="auto">{html.escape(cell)}</{tag}>' for cell in cells) + "</tr>"

        body = "".join(format_row("td", row) for row in self._format_preview())
        # The classes keep a notebook from typesetting the user's dollar signs as mathematics.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead>{format_row('th', self.columns)}</thead><tbody>{body}</tbody></table>"
        )

    def _format_preview(self) -> list[list[str]]:
        """Return the first rows as text, and a row of ellipses if there are more."""
        rows = [list(map(_format_cell, row)) for row in islice(self._table.rows, _PREVIEW_ROW_COUNT + 1)]
        if len(rows) > _PREVIEW_ROW_COUNT:
            rows[-1] = ["…"] * len(self.columns)
        return rows
