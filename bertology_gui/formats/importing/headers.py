"""Finding a table's heading row, beneath any title."""

from collections import Counter
from collections.abc import Sequence

from bertology_gui.formats.importing.column_profiles import MISSING_VALUES, TableColumn, is_number, is_sentence
from bertology_gui.formats.stimuli.headings import is_conventional_heading
from bertology_gui.formats.tables.delimited_text import NumberedRow

MAX_TITLE_ROWS = 10
_SAMPLED_ROWS = 200


def find_header_index(rows: Sequence[NumberedRow]) -> int | None:
    """Return the index of the heading row among `rows`, none of which is empty, or None if there is none."""
    sample = [cells for _, cells in rows[:_SAMPLED_ROWS]]
    filled_counts = Counter(sum(map(bool, cells)) for cells in sample)
    modal_count = max(filled_counts, key=lambda count: (filled_counts[count], count), default=0)
    best_index = None
    best_score = 0
    for row_index, cells in enumerate(sample[:MAX_TITLE_ROWS]):
        filled_count = sum(map(bool, cells))
        if filled_count < min(modal_count, 2) or 2 * filled_count <= modal_count:
            continue
        score = _score_header(cells, [row for row in sample[row_index + 1 :] if row != cells])
        if score > best_score:
            best_index = row_index
            best_score = score
        elif modal_count > 1 and (best_index is not None or filled_count >= modal_count):
            break
    return best_index


def _score_header(cells: Sequence[str], body: Sequence[Sequence[str]]) -> int:
    """Return the evidence that `cells` are the headings of `body`: positive for, negative against."""
    score = 0
    is_single_column = len(cells) == 1
    for index, cell in enumerate(cells):
        column = TableColumn(index, cell, [row[index] for row in body if index < len(row)])
        if cell in MISSING_VALUES:
            continue
        if cell in column.cell_counts and (column.cell_counts[cell] > 1 or not is_conventional_heading(cell)):
            score -= 2
        elif is_conventional_heading(cell) and not cell.endswith((".", "!", "。")):
            score += 3
        elif is_single_column:
            continue
        elif column.is_numeric:
            score += -2 if is_number(cell) else 2
        elif column.has_sentences:
            score += -4 if is_sentence(cell) else 2
        elif 0 < 4 * len(column.cell_counts) <= len(body):
            score += 1
    return score
