"""Finding the run of columns whose cells, joined, make a sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from bertology_gui.formats.importing.column_profiles import (
    TERMINATED_TEXT,
    TableColumn,
    compute_proportion,
    get_letters,
    sample_evenly,
)
from bertology_gui.formats.importing.stimulus_roles import get_heading_role, is_context
from bertology_gui.formats.stimuli.factors import fill_down
from bertology_gui.formats.stimuli.headings import normalize_level
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.formats.stimuli.suite_building import MAX_CONDITIONS

# With a capital, these open a sentence; a name or a German noun need not.
_SENTENCE_START = re.compile(
    r"[*?#%\"“„«¿]*(?:The|An?|No|Every|Some|That|This|These|Those|What|Who|Which|When|While|Because|Although|After|"
    r"If|He|She|It|We|They|There|My|His|Her|De[rnm]|Die|Das|Eine?[nr]?|Ich|Il|L[aeo]s?|Gli|Un[aeo]?|El)(?: .*)?"
)
# A run of columns that spells out a sentence must start within this many columns.
_MAX_START_COLUMNS = 16


def find_numbered_series(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Return R1, R2, R3 and the like; of several series, the longest."""

    def get_stem(column: TableColumn) -> object:
        is_numbered = re.search(r"\d", column.heading) and not re.fullmatch(r"Column \d+", column.heading)
        return re.split(r"\d", column.heading.lower())[0] if is_numbered else column

    runs = [list(run) for _, run in groupby(columns, get_stem)]
    runs = [run for run in runs if not all(column.is_categorical for column in run)]
    # pandas numbers the columns of any table from 0.
    runs = [run for run in runs if run[0].heading != "0"]
    # NP1 and NP2 are only two of a sentence's regions.
    series = (run for run in runs if len(run) > 2 or (len(run) == 2 and get_heading_role(run[0])))
    return max(series, key=len, default=[])


def find_constituent_columns(columns: Sequence[TableColumn], sentence_column: TableColumn) -> list[TableColumn]:
    """Return the consecutive columns whose joined cells equal the sentences of `sentence_column`, if any do."""
    run_counts: Counter[tuple[int, int]] = Counter()
    row_indices = sample_evenly(range(len(sentence_column.cells)), 20)
    for row_index in row_indices:
        sentence = get_letters(sentence_column.cells[row_index])
        segments = [get_letters(column.cells[row_index]) for column in columns]
        for start in range(min(len(columns), _MAX_START_COLUMNS)):
            joined_text = segments[start]
            for stop in range(start + 2, len(columns) + 1):
                joined_text += segments[stop - 1]
                if not sentence.startswith(joined_text):
                    break
                if joined_text == sentence and sentence not in segments[start:stop]:
                    run_counts[start, stop] += 1
    runs = [run for run, count in run_counts.items() if count >= 0.9 * len(row_indices)]
    start, stop = max(runs, key=lambda run: (run_counts[run], run[1] - run[0]), default=(0, 0))
    return list(columns[start:stop])


def list_terminated_rows(columns: Sequence[TableColumn]) -> list[bool]:
    """Return, for some rows, whether the last filled cell ends as a sentence does."""
    rows = zip(*(sample_evenly(column.cells) for column in columns), strict=True)
    return [bool(TERMINATED_TEXT.fullmatch(next(filter(None, reversed(row)), ""))) for row in rows]


def find_frame(candidates: Sequence[TableColumn], core_columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Return the context before `core_columns` and, if they are in mid-sentence, the columns around them."""
    other_columns = [column for column in candidates if column not in core_columns]
    preceding_columns = [column for column in other_columns if column.index < core_columns[0].index]
    following_columns = [column for column in other_columns if column.index > core_columns[-1].index]
    frame = [column for column in preceding_columns if is_context(column)]
    is_fragment = core_columns[0].matches_most_cells(r"[a-zà-ÿ']+( \S+)?")
    if is_fragment and all(column.matches_most_cells(TERMINATED_TEXT) for column in frame):
        start_indices = [
            index
            for index, column in enumerate(preceding_columns)
            if not column.matches_most_cells(TERMINATED_TEXT)
            and (column.matches_most_cells(_SENTENCE_START) or column.mean_word_count > 2.5)
        ]
        capitalized_indices = [
            index
            for index in start_indices
            if preceding_columns[index].matches_most_cells(lambda cell: cell[0].isupper())
        ]
        if start_indices:
            start = capitalized_indices[-1] if capitalized_indices else start_indices[0]
            frame += [
                column for column in preceding_columns[start:] if not column.is_categorical and column not in frame
            ]
    if compute_proportion(list_terminated_rows(core_columns)) > 0.5:
        return frame
    ending_index = next(
        (index for index, column in enumerate(following_columns) if column.matches_most_cells(TERMINATED_TEXT)), None
    )
    suffix_columns = [column for column in following_columns if get_heading_role(column) == ColumnRole.REGION]
    if (
        ending_index is not None
        and not following_columns[ending_index].has_complete_sentences
        and not any(column.is_categorical for column in following_columns[:ending_index])
    ):
        suffix_columns = following_columns[: ending_index + 1]
    return frame + [
        column for column in suffix_columns if len(core_columns) > 1 or not _is_repeated_word(column, core_columns[0])
    ]


def _is_repeated_word(column: TableColumn, sentence_column: TableColumn) -> bool:
    """Return whether the column only repeats the critical word of a whole sentence."""
    pairs = zip(sample_evenly(column.cells), sample_evenly(sentence_column.cells), strict=True)
    return compute_proportion(f" {word.casefold()} " in f" {text.casefold()} " for word, text in pairs) > 0.9


def find_sentence_run(
    candidates: Sequence[TableColumn], item_names: Sequence[str], has_factor: bool
) -> list[TableColumn]:
    """With no help from the headings, return the columns from where a sentence opens to where it ends."""
    contexts = [column for column in candidates if is_context(column)]
    run_columns = [column for column in candidates if column not in contexts]
    stop = next(
        (
            index + 1
            for index, column in enumerate(run_columns)
            if column.matches_most_cells(TERMINATED_TEXT) and not column.is_numeric
        ),
        None,
    )
    if stop is None:
        stop = max((index + 1 for index, column in enumerate(run_columns) if not column.is_categorical), default=0)
    else:
        while stop < len(run_columns) and _is_continuation(run_columns[:stop], run_columns[stop]):
            stop += 1
    run_columns = run_columns[:stop]
    start_indices = [
        index
        for index, column in enumerate(run_columns)
        if column.matches_most_cells(_SENTENCE_START)
        and not column.matches_most_cells(r"\w")
        and not (index and run_columns[index - 1].matches_most_cells(".*[,:]"))
    ]
    word_indices = [
        index
        for index, column in enumerate(run_columns)
        if not column.is_categorical and not is_factor_like(column.cells, item_names)
    ]
    capitalized_indices = [
        index
        for index in word_indices
        if run_columns[index].matches_most_cells(lambda cell: cell.lstrip("*?#%")[:1].isupper())
    ]
    if start_indices:
        start = start_indices[-1]
    elif capitalized_indices and not contexts:
        start = capitalized_indices[0]
    elif word_indices:
        start = word_indices[0]
    else:
        start = max(0, len(run_columns) - 1)
    # The first word may be what varies, as in “Some” against “Few”.
    if (
        has_factor
        and not start_indices
        and start
        and not run_columns[start - 1].is_categorical
        and run_columns[start - 1].matches_most_cells(str.istitle)
    ):
        start -= 1
    is_mid_sentence = bool(contexts) and not contexts[-1].matches_most_cells(TERMINATED_TEXT)
    regions = [
        column
        for index, column in enumerate(run_columns)
        if index >= start
        or get_heading_role(column) == ColumnRole.REGION
        or (is_mid_sentence and column.index > contexts[-1].index)
    ]
    named_columns = [column for column in regions if get_heading_role(column) == ColumnRole.REGION]
    if contexts and named_columns and any(column.is_numeric for column in regions):
        # Measurements stand between the context and the target, so the columns in between are no run of regions.
        return contexts + named_columns
    return contexts + regions


def _is_continuation(preceding_columns: Sequence[TableColumn], column: TableColumn) -> bool:
    """Return whether the column is a further region, of those sentences that have more regions than others."""
    cells = sample_evenly(column.cells)
    unfinished_cells = [
        cell
        for cell, is_terminated in zip(cells, list_terminated_rows(preceding_columns), strict=True)
        if not is_terminated
    ]
    return (
        any(unfinished_cells)
        and not column.is_categorical
        and sum(map(bool, cells)) <= 2 * sum(map(bool, unfinished_cells))
    )


def is_factor_like(cells: Sequence[str], items: Sequence[object]) -> bool:
    """Return whether the cells have few values, of which most items have several."""
    levels = [normalize_level(cell) for cell in fill_down(cells[: len(items)])]
    level_counts = Counter(item for item, _ in set(zip(items, levels, strict=True)))
    if compute_proportion(count > 1 for count in level_counts.values()) <= 0.5:
        return False
    return len({*levels} - {""}) <= min(
        MAX_CONDITIONS, max(level_counts.values()) + (1 if len(level_counts) > 2 else 0)
    )
