"""Inferring the column roles and sentence boundaries of a corpus table with one word on each row."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby, pairwise

from bertology_gui.errors import InputError
from bertology_gui.formats.stimuli.headings import normalize_heading
from bertology_gui.formats.tables.delimited_text import NumberedRow

ENTITY_TAG = re.compile(r"O|[BIESLU]-.+")


class WordRole(StrEnum):
    """The role of a column in a table of words. The values are those of the `--columns` option."""

    WORD = "word"
    SENTENCE = "sentence"
    POSITION = "position"
    TEXT = "text"
    LABEL = "label"
    UPOS = "upos"
    XPOS = "xpos"
    HEAD = "head"
    DEPREL = "deprel"
    OTHER = "other"


WORD_ROLE_TITLES: dict[str, str] = {
    WordRole.WORD: "Word",
    WordRole.SENTENCE: "Separates sentences",
    WordRole.POSITION: "Position in the sentence",
    WordRole.TEXT: "Whole sentence",
    WordRole.LABEL: "Label",
    WordRole.UPOS: "Part of speech",
    WordRole.XPOS: "Fine part of speech",
    WordRole.HEAD: "Number of the head",
    WordRole.DEPREL: "Relation to the head",
    WordRole.OTHER: "Not used",
}
_HEADING_PATTERNS = {
    "word": re.compile(r"(word|token|form|wordform|target|targetword|wort|parola|palabra|mot)s?"),
    "sentence": re.compile(r"(sent|sentence|satz|frase|utterance|item)s?(id|no|nr|num|number)?"),
    "position": re.compile(r"(word|token)?(id|index|no|nr|number|position)"),
    "label": re.compile(r"(label|tag|class|category|pos|upos|xpos|ner)s?"),
}
_STANDARD_LABELS = ("upos", "xpos", "deprel")
_MAX_TITLE_ROWS = 5
_MIN_INFERENCE_ROWS = 20
ColumnCells = Sequence[str]


@dataclass(frozen=True)
class WordColumns:
    """The layout of a table of words, as 0-based column indices.

    The column at `text_index` has whole sentences. `labels` maps a column index to its name in an AnnotatedSentence.
    """

    word_index: int
    sentence_index: int | None
    position_index: int | None
    text_index: int | None
    labels: dict[int, str]
    column_count: int
    header: list[str] | None
    ends_at_empty_rows: bool

    def list_roles(self) -> list[str]:
        """Return each column's WordRole."""
        roles: dict[int | None, str] = {
            index: name if name in WORD_ROLE_TITLES else WordRole.LABEL for index, name in self.labels.items()
        }
        roles |= {self.sentence_index: WordRole.SENTENCE, self.position_index: WordRole.POSITION}
        roles |= {self.text_index: WordRole.TEXT, self.word_index: WordRole.WORD}
        return [roles.get(index, WordRole.OTHER) for index in range(self.column_count)]


def get_optional_cell(cells: list[str], column_index: int | None) -> str:
    """Return the cell at `column_index`, or an empty string if the index is None or beyond the row."""
    return cells[column_index] if column_index is not None and column_index < len(cells) else ""


def _match_heading_role(cell: str) -> str | None:
    return next(
        (role for role, pattern in _HEADING_PATTERNS.items() if pattern.fullmatch(normalize_heading(cell))), None
    )


def has_word_heading(rows: Sequence[NumberedRow]) -> bool:
    """Return whether one of the first rows has several cells, one of which is a heading such as “word”."""
    return any(len(cells) > 1 and "word" in map(_match_heading_role, cells) for _, cells in rows[:_MAX_TITLE_ROWS])


def find_header_line(rows: Sequence[NumberedRow]) -> int:
    """Return the line number of the header, beneath any title, or 0 if there is none."""
    for row_index, (line_number, cells) in enumerate(rows[:_MAX_TITLE_ROWS]):
        roles = [_match_heading_role(cell) for cell in cells]
        # In a table without a header, “word” may well be one of the first words; then its label recurs.
        if (
            len(cells) > 1
            and "word" in roles
            and not _has_recurring_cells(rows, row_index, [index for index, role in enumerate(roles) if role != "word"])
        ):
            return line_number
    first_cells = rows[0][1] if rows else []
    if len(first_cells) > 1 and len(rows) > _MIN_INFERENCE_ROWS and _is_first_row_distinct(rows):
        return rows[0][0]
    if (
        len(first_cells) > 1
        and {"label", "sentence"} & {*map(_match_heading_role, first_cells[1:])}
        and not first_cells[-1].isupper()
    ):
        return rows[0][0]
    return 0


def _has_recurring_cells(rows: Sequence[NumberedRow], row_index: int, column_indices: Sequence[int]) -> bool:
    """Return whether each of the row's cells at `column_indices` is a number, is empty, or recurs in its column."""
    other_cells = {
        (index, get_optional_cell(cells, index))
        for _, cells in rows
        if cells != rows[row_index][1]
        for index in column_indices
    }
    return all(
        (index, rows[row_index][1][index]) in other_cells or not rows[row_index][1][index].strip("0123456789")
        for index in column_indices
    )


def _is_first_row_distinct(rows: Sequence[NumberedRow]) -> bool:
    """Return whether no cell of the first row recurs in its column, although some column has only a few values."""
    first_cells = rows[0][1]
    columns = [{get_optional_cell(cells, index) for _, cells in rows[1:]} for index in range(len(first_cells))]
    has_unique_values = all(
        cell not in column_values and cell[:1].isalpha() and not ENTITY_TAG.fullmatch(cell)
        for cell, column_values in zip(first_cells, columns, strict=True)
        if cell
    )
    return has_unique_values and 4 * min(map(len, columns)) < len(rows)


def _is_mostly_numeric(values: ColumnCells) -> bool:
    return sum(value.isdecimal() for value in values) > 0.9 * len(values)


def _is_counter(values: ColumnCells) -> bool:
    """Return whether the values are mostly numbers, of which at least half exceed the previous one by 1."""
    numbers = [int(value[:9]) for value in values if value.isdecimal()]
    return (
        _is_mostly_numeric(values)
        and 2 * sum(number == previous_number + 1 for previous_number, number in pairwise(numbers)) >= len(numbers) - 1
    )


def _has_sentence_ids(values: ColumnCells) -> bool:
    """Return whether each value occupies one contiguous run of rows, of at least two rows on average."""
    runs = [value for value, _ in groupby(filter(None, values))]
    return len(runs) == len({*runs}) > 1 and 2 * len(runs) <= len(values)


def _has_entity_tags(values: ColumnCells) -> bool:
    tags = [value for value in values if value]
    is_tagged = sum(bool(ENTITY_TAG.fullmatch(tag)) for tag in tags) > 0.9 * len(tags)
    return is_tagged and (any(tag[1:2] == "-" for tag in tags) or {*values} == {"O"})


def _rank_entity_column(heading: str, values: ColumnCells) -> tuple[bool, bool, int]:
    """Return a sort key that is highest for the main column of entity tags.

    Chunks share the notation of entities, and so does a sparse column of nested entities.
    """
    has_matching_heading = normalize_heading(heading).startswith(("ne", "ent"))
    has_chunks = any(value[1:] == "-NP" for value in values)
    return has_matching_heading, not has_chunks, sum(value not in ("", "O") for value in values)


def _infer_roles_with_header(
    header: list[str], columns: Sequence[ColumnCells], has_explicit_word_column: bool
) -> list[str | None]:
    """Return each column's role, or None.

    A heading counts only if its cells agree with it, since “Number” and “position” also name labels.
    """
    roles: list[str | None] = []
    for heading, values in zip(header, columns, strict=True):
        role = _match_heading_role(heading)
        filled_values = [*filter(None, values)]
        has_sentences = 2 * sum(value.count(" ") > 1 for value in filled_values) > len(filled_values)
        if (role == "sentence" or normalize_heading(heading) in ("text", "context")) and has_sentences:
            role = "text"
        elif role == "position" or (_is_mostly_numeric(values) and (role == "word" or not heading)):
            is_numbered = _is_mostly_numeric(values) and len({*values}) > 2
            if is_numbered and _has_sentence_ids(values):
                role = "sentence"
            elif is_numbered or _is_counter(values):
                role = "position"
            else:
                role = None
        roles.append(role)
    if has_explicit_word_column:
        return [None if role == "word" else role for role in roles]
    if "word" not in roles:
        candidate_indices = [
            index for index, role in enumerate(roles) if role is None and not _is_mostly_numeric(columns[index])
        ]
        if not candidate_indices:
            raise InputError("Say which column has the words, or head the column of words “word”.")
        roles[max(candidate_indices, key=lambda index: len({*columns[index]}))] = "word"
    if roles.count("word") > 1:
        raise InputError("Two columns are headed as words. Say which one the model reads.")
    return roles


def _infer_roles_without_header(columns: Sequence[ColumnCells]) -> list[str | None]:
    """Return each column's role, or None. The words are the first non-numbering column with many distinct values."""
    max_type_count = max((len({*values}) for values in columns if not _is_mostly_numeric(values)), default=0)
    roles: list[str | None] = []
    for values in columns[:-1]:
        has_enough_rows = len(values) > _MIN_INFERENCE_ROWS
        if _is_mostly_numeric(values) or (has_enough_rows and _has_sentence_ids(values)):
            roles.append("position" if 2 * len([*groupby(values)]) > len(values) else "sentence")
        elif has_enough_rows and 4 * len({*values}) < max_type_count:
            roles.append(None)
        else:
            break
    return [*roles, "word", *[None] * (len(columns) - len(roles) - 1)]


def _has_head_indices(values: ColumnCells, positions: ColumnCells) -> bool:
    """Return whether the values are word numbers, with a 0 for the root in about every sentence."""
    sentence_count = positions.count("1")
    has_roots = 0.9 * sentence_count <= values.count("0") <= 1.5 * sentence_count
    return _is_mostly_numeric(values) and has_roots and not any(map(str.__eq__, values, positions, strict=True))


def _check_order(sentences: ColumnCells, positions: ColumnCells | None) -> None:
    """Raise InputError if the rows of a sentence are not contiguous."""
    runs = [name for name, _ in groupby(filter(None, sentences))]
    is_noncontiguous = len(runs) > len({*runs}) and (
        not _is_counter(positions) if positions else 3 * len(runs) > len(sentences)
    )
    if is_noncontiguous:
        raise InputError("The words of a sentence do not stand together. Sort the rows by sentence and position.")


def _infer_roles(
    columns: Sequence[ColumnCells], header: list[str] | None, explicit_roles: Mapping[int, str]
) -> list[str | None]:
    """Return each column's role, or None. Raises InputError unless exactly one column has the words."""
    has_explicit_word_column = WordRole.WORD in explicit_roles.values()
    roles = (
        _infer_roles_with_header(header, columns, has_explicit_word_column)
        if header
        else _infer_roles_without_header(columns)
    )
    for role in (WordRole.WORD, WordRole.SENTENCE, WordRole.POSITION, WordRole.TEXT):
        if role in explicit_roles.values():
            roles = [None if inferred_role == role else inferred_role for inferred_role in roles]
    roles = [explicit_roles.get(index, role) for index, role in enumerate(roles)]
    if roles.count(WordRole.WORD) != 1:
        raise InputError("Say which one column has the words.")
    return roles


def _build_label_names(
    columns: Sequence[ColumnCells], headings: Mapping[int, str], explicit_roles: Mapping[int, str]
) -> dict[int, str]:
    """Return the AnnotatedSentence name of each label column, by index. `headings` has the label columns only."""
    labels = {}
    for index, heading in headings.items():
        is_feature_column = heading.lower() == "feats" and "=" in "".join(columns[index])
        labels[index] = (
            heading.lower() if is_feature_column or heading.lower() in _STANDARD_LABELS else f"column:{heading}"
        )
    entity_indices = [index for index in headings if _has_entity_tags(columns[index])]
    if entity_indices:
        labels[max(entity_indices, key=lambda index: _rank_entity_column(headings[index], columns[index]))] = "ner"
    explicit_labels = {
        index: role for index, role in explicit_roles.items() if role in (*_STANDARD_LABELS, WordRole.HEAD)
    }
    for index, name in labels.items():
        if name in explicit_labels.values():
            labels[index] = f"column:{headings[index]}"
    return labels | explicit_labels


def _find_head_index(
    columns: Sequence[ColumnCells], headings: Mapping[int, str], position_index: int | None
) -> int | None:
    """Return the index of the first column in `headings` that holds dependency heads, or None."""
    for index, heading in headings.items():
        values = columns[index]
        if heading.lower() == WordRole.HEAD and "0" in values and _is_mostly_numeric(values):
            return index
        if position_index is not None and _has_head_indices(values, columns[position_index]):
            return index
    return None


def _has_empty_row_boundaries(sample: Sequence[NumberedRow], sentence_index: int) -> bool:
    """Return whether most changes of sentence follow an empty row. Otherwise an empty row is accidental."""
    boundary_counts = Counter(
        line_number > previous_line + 1
        for (previous_line, previous_cells), (line_number, cells) in pairwise(sample)
        if get_optional_cell(cells, sentence_index) not in ("", get_optional_cell(previous_cells, sentence_index))
    )
    return boundary_counts[True] > boundary_counts[False]


def infer_word_columns(
    sample: Sequence[NumberedRow], header: list[str] | None, explicit_roles: Mapping[int, str]
) -> WordColumns:
    """Infer the layout from the first rows of words. `explicit_roles` has the user's WordRoles, by column index."""
    column_count = len(header) if header else max(len(cells) for _, cells in sample)
    columns = [[get_optional_cell(cells, index) for _, cells in sample] for index in range(column_count)]
    if header and len({*filter(None, header)}) < len([*filter(None, header)]):
        raise InputError("Two columns have the same heading. Rename one.")
    roles = _infer_roles(columns, header, explicit_roles)
    # An empty column without a heading is a margin, and holds no labels.
    headings = {
        index: get_optional_cell(header or [], index) or str(index + 1)
        for index, role in enumerate(roles)
        if role in ("label", None) and (not header or header[index] or any(columns[index]))
    }
    labels = _build_label_names(columns, headings, explicit_roles)
    if not labels:
        raise InputError(
            "It has no labels. It should be CoNLL-U, or have one word on each row with its labels beside it."
        )

    def find_indices(role: str) -> list[int]:
        return [index for index in range(column_count) if roles[index] == role]

    def count_runs(index: int) -> int:
        return len([*groupby(columns[index])])

    text_index = max(find_indices("text"), key=count_runs, default=None)
    position_index = min(find_indices("position"), key=lambda index: len({*columns[index]}), default=None)
    sentence_index = text_index
    if text_index is None:
        sentence_index = max(find_indices("sentence"), key=count_runs, default=None)
        if sentence_index is not None:
            _check_order(columns[sentence_index], None if position_index is None else columns[position_index])
    if WordRole.HEAD not in labels.values():
        unassigned_headings = {index: heading for index, heading in headings.items() if index not in explicit_roles}
        head_index = _find_head_index(columns, unassigned_headings, position_index)
        if head_index is not None:
            labels[head_index] = WordRole.HEAD
            if not header and head_index + 1 in unassigned_headings:
                labels[head_index + 1] = WordRole.DEPREL
    ends_at_empty_rows = sentence_index is None or _has_empty_row_boundaries(sample, sentence_index)
    word_index = roles.index("word")
    return WordColumns(
        word_index, sentence_index, position_index, text_index, labels, column_count, header, ends_at_empty_rows
    )
