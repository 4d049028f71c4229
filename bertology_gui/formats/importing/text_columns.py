"""Inferring which columns of a table of stimuli the model reads."""

import re
from collections.abc import Sequence

from bertology_gui.formats.importing.column_profiles import (
    TERMINATED_TEXT,
    TableColumn,
    compute_column_similarity,
    compute_proportion,
    find_word_spans,
    get_letters,
    is_contained,
    is_sentence,
    sample_cell_pairs,
    select_columns,
)
from bertology_gui.formats.importing.region_columns import (
    find_constituent_columns,
    find_frame,
    find_numbered_series,
    find_sentence_run,
)
from bertology_gui.formats.importing.stimulus_roles import (
    ANSWER_ROLE,
    CONTEXT_ROLE,
    IMPORT_TEXT_ROLES,
    TEMPLATE_ROLE,
    WORD_ROLE,
    get_effective_role,
    get_heading_role,
    has_role,
    is_context,
)
from bertology_gui.formats.stimuli.factors import parse_item_names
from bertology_gui.formats.stimuli.headings import classify_heading, normalize_heading, split_heading
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.text.markup import find_unknown_markup, has_judgement

# What stands for the critical word in a sentence frame.
PLACEHOLDER = re.compile(r"_{2,}|\[(?:MASK|mask|BLANK|blank)\]|<mask>|\*{3}mask\*{3}|\{\w*\}|\bMASK\b|\bBLANK\b")
# Sentences that share this proportion of their words are versions of one item.
MIN_VERSION_SIMILARITY = 0.5

_WORD_HEADING = re.compile(r"(?:word|token)s?")
RolesByColumn = dict[TableColumn, str]


def assign_text_roles(columns: Sequence[TableColumn]) -> None:
    """Give a role to each column that the model reads. If some have one already, only complete a pair."""
    candidates = [
        column
        for column in select_columns(columns, None)
        if get_heading_role(column) in (None, ColumnRole.REGION, ColumnRole.SENTENCE, ColumnRole.GOOD, ColumnRole.BAD)
        and (column.cell_counts or get_heading_role(column))
    ]
    explicit_columns = [column for column in select_columns(columns, *IMPORT_TEXT_ROLES) if column.role != CONTEXT_ROLE]
    if explicit_columns:
        roles = _complete_pair(explicit_columns, candidates)
    else:
        declarative_columns = [column for column in candidates if not column.has_questions or get_heading_role(column)]
        if not any(column.mean_word_count > 1.5 for column in declarative_columns):
            declarative_columns = candidates
        roles = (
            _find_fragment_rows(declarative_columns, columns)
            or _find_pair(declarative_columns)
            or _find_filled_template(declarative_columns)
            or _find_sentences(declarative_columns, columns)
        )
    for column, role in roles.items():
        column.role = role
    if not explicit_columns:
        _assign_context_role(columns, candidates)
    _assign_answer_role(columns)


def _assign_context_role(columns: Sequence[TableColumn], candidates: Sequence[TableColumn]) -> None:
    """Mark the remaining context columns. Regions are read in column order, which would misplace one on the right."""
    scored_columns = select_columns(columns, ColumnRole.SENTENCE, ColumnRole.GOOD, ColumnRole.BAD, TEMPLATE_ROLE)
    if not scored_columns:
        return
    for column in select_columns(candidates, None):
        if is_context(column) and column.has_complete_sentences and not is_contained(column, scored_columns[0]):
            column.role = CONTEXT_ROLE


def _assign_answer_role(columns: Sequence[TableColumn]) -> None:
    """If there are two columns of sentences, mark the first column whose cells name the good one."""
    versions = select_columns(columns, ColumnRole.SENTENCE)
    if len(versions) != 2 or select_columns(columns, ANSWER_ROLE):
        return
    for column in select_columns(columns, None):
        has_matching_heading = (
            re.search("label|answer|gold|correct|good|accept", column.heading_key) and column.cell_counts
        )
        if has_matching_heading and all(find_named_version(cell, versions) is not None for cell in column.cell_counts):
            column.role = ANSWER_ROLE
            return


def find_named_version(cell: str, versions: Sequence[TableColumn]) -> int | None:
    """Return the index of the only column whose heading is, or ends with, the cell: “A” names sentence_A."""
    name = normalize_heading(cell)
    matches = [
        index
        for index, column in enumerate(versions)
        if name in (column.heading_key, *re.findall(r"\d+$", column.heading_key), *split_heading(column.heading)[-1:])
    ]
    return matches[0] if len(matches) == 1 else None


def _complete_pair(explicit_columns: Sequence[TableColumn], candidates: Sequence[TableColumn]) -> RolesByColumn:
    """If only one of the good and bad columns is stated, return the role of its only counterpart."""
    pair_columns = select_columns(explicit_columns, ColumnRole.GOOD, ColumnRole.BAD)
    versions = _find_versions(pair_columns[0], candidates) if len(pair_columns) == 1 else []
    if len(versions) != 1:
        return {}
    return {versions[0]: ColumnRole.BAD if pair_columns[0].role == ColumnRole.GOOD else ColumnRole.GOOD}


def _find_fragment_rows(candidates: Sequence[TableColumn], columns: Sequence[TableColumn]) -> RolesByColumn:
    """Return the text column of a table that has a region, or a word, on each row."""
    if has_role(columns, ColumnRole.REGION_NAME):
        for column in candidates:
            if (
                get_heading_role(column) == ColumnRole.SENTENCE
                and column.compute_proportion(_is_complete_sentence) < 0.6
            ):
                return {column: ColumnRole.SENTENCE}
    if any(column.has_sentences for column in candidates):
        return {}
    word_columns = [
        column for column in candidates if _WORD_HEADING.fullmatch(column.heading_key) and not column.is_categorical
    ]
    return dict.fromkeys(word_columns[:1], WORD_ROLE)


def _is_complete_sentence(text: str) -> bool:
    return not text[0].islower() and " " in text and bool(TERMINATED_TEXT.fullmatch(text))


def is_copy(first_column: TableColumn, second_column: TableColumn) -> bool:
    """Return whether the columns have the same words, one being the other tokenized, marked up or in lower case."""
    pairs = sample_cell_pairs(first_column, second_column)
    if (
        compute_proportion(get_letters(first_cell) == get_letters(second_cell) for first_cell, second_cell in pairs)
        < 0.9
    ):
        return False
    # Two conditions may differ in nothing but a comma.
    return (
        compute_proportion(
            first_cell.count(",") == second_cell.count(",")
            or not TERMINATED_TEXT.fullmatch(min(first_cell, second_cell, key=len))
            for first_cell, second_cell in pairs
        )
        > 0.5
    )


def _find_versions(main_column: TableColumn, candidates: Sequence[TableColumn]) -> list[TableColumn]:
    """Return the columns whose sentences are, row by row, other versions of those in `main_column`."""
    versions: list[TableColumn] = []
    for column in candidates:
        is_version = (
            column is not main_column
            and column.has_sentences
            and not column.matches_most_cells(PLACEHOLDER.search)
            and not is_context(column)
            and compute_column_similarity(main_column, column) >= MIN_VERSION_SIMILARITY
            and column.matches_most_cells(TERMINATED_TEXT) == main_column.matches_most_cells(TERMINATED_TEXT)
            and not any(is_copy(column, version) for version in (main_column, *versions))
            and 2 * len(column.cell_counts) > len(main_column.cell_counts)
        )
        if is_version and (
            column.matches_most_cells(TERMINATED_TEXT)
            or not (is_contained(column, main_column) or is_contained(main_column, column))
        ):
            versions.append(column)
    return versions


def _sort_by_counterpart(columns: Sequence[TableColumn], counterparts: Sequence[TableColumn]) -> list[TableColumn]:
    """Of equally long columns, put first one whose heading differs from a counterpart's in one word: good_x, bad_x."""

    def compute_sort_key(column: TableColumn) -> tuple[bool, bool]:
        words = set(split_heading(column.heading))
        has_counterpart = any(len(words ^ set(split_heading(counterpart.heading))) == 2 for counterpart in counterparts)
        return column.has_sentences != columns[0].has_sentences, not has_counterpart

    return sorted(columns, key=compute_sort_key)


def _find_pair(candidates: Sequence[TableColumn]) -> RolesByColumn:
    """Return the columns that are headed as the good and the bad version, with whatever frames them."""
    text_columns = [column for column in candidates if not column.lacks_text or not column.cell_counts]
    text_columns.sort(
        key=lambda column: (-round(column.mean_word_count / 3), column.matches_most_cells(find_unknown_markup))
    )
    good_columns = [column for column in text_columns if classify_heading(column.heading) is True]
    bad_columns = [column for column in text_columns if classify_heading(column.heading) is False]
    sentence_columns = [
        column for column in text_columns if column.has_sentences and column not in (*good_columns, *bad_columns)
    ]
    for marked_columns, unmarked_columns in ((bad_columns, good_columns), (good_columns, bad_columns)):
        if (
            marked_columns
            and marked_columns[0].has_sentences
            and not (unmarked_columns and unmarked_columns[0].compute_proportion(is_sentence) > 0.2)
        ):
            unmarked_columns[:] = (
                versions if len(versions := _find_versions(marked_columns[0], sentence_columns)) == 1 else []
            )
    if not good_columns or not bad_columns:
        return {}
    good_columns = _sort_by_counterpart(good_columns, bad_columns)
    bad_columns = _sort_by_counterpart(bad_columns, good_columns[:1])
    pair_roles: RolesByColumn = {good_columns[0]: ColumnRole.GOOD, bad_columns[0]: ColumnRole.BAD}
    other_columns = [column for column in candidates if column not in (*good_columns, *bad_columns)]
    if good_columns[0].has_sentences and sum(column.has_sentences for column in (*good_columns, *bad_columns)) > 2:
        extra_versions = [
            column
            for column in _find_versions(good_columns[0], [*good_columns, *bad_columns])
            if column not in pair_roles and not is_copy(column, bad_columns[0])
        ]
        if extra_versions:
            return dict.fromkeys([*pair_roles, *extra_versions], ColumnRole.SENTENCE)
    if not good_columns[0].has_sentences and not bad_columns[0].has_sentences:
        for column in sentence_columns:
            if column.matches_most_cells(PLACEHOLDER.search):
                return {column: TEMPLATE_ROLE} | pair_roles
        if find_numbered_series(other_columns):
            return {}
        for column in sentence_columns:
            if not column.matches_most_cells(TERMINATED_TEXT) and get_heading_role(column) != ColumnRole.SENTENCE:
                continue
            cell_pairs = sample_cell_pairs(good_columns[0], column)
            if compute_proportion(len(find_word_spans(word, text)) == 1 for word, text in cell_pairs) > 0.9:
                # If other columns hold the versions of these sentences in full, those are scored instead.
                return {} if _find_versions(column, sentence_columns) else {column: TEMPLATE_ROLE} | pair_roles
            if column.matches_most_cells(TERMINATED_TEXT) and not is_context(column):
                return {}
    frame = find_frame(other_columns, sorted(pair_roles, key=lambda column: column.index))
    return (
        dict.fromkeys(
            (column for column in frame if not _is_within_sentences(column, good_columns[0])), ColumnRole.REGION
        )
        | pair_roles
    )


def _find_filled_template(candidates: Sequence[TableColumn]) -> RolesByColumn:
    """Return the only column of sentences if each has one blank, with the only column that is headed as a target."""
    sentence_columns = [column for column in candidates if column.has_sentences]
    fillers = [
        column
        for column in candidates
        if column not in sentence_columns and get_heading_role(column) == ColumnRole.REGION
    ]
    if len(sentence_columns) == len(fillers) == 1 and sentence_columns[0].matches_most_cells(
        lambda cell: len(PLACEHOLDER.findall(cell)) == 1
    ):
        return {sentence_columns[0]: TEMPLATE_ROLE, fillers[0]: ColumnRole.SENTENCE}
    return {}


def _is_within_sentences(column: TableColumn, sentence_column: TableColumn) -> bool:
    return sentence_column.has_sentences and is_contained(column, sentence_column)


def _has_standalone_sentences(column: TableColumn) -> bool:
    """Return whether the column has whole sentences. In a script without capitals, only length shows that."""
    has_capitals = column.matches_most_cells(lambda cell: cell != cell.lower())
    return column.has_complete_sentences and (has_capitals or column.mean_word_count > 4)


def _find_unterminated_sentences(candidates: Sequence[TableColumn]) -> list[TableColumn]:
    """Where no column ends with punctuation, return the most varied of those with “sentence” in their heading."""
    if any(column.matches_most_cells(TERMINATED_TEXT) for column in candidates):
        return []
    named_columns = [
        column for column in candidates if column.has_sentences and "sentence" in split_heading(column.heading)
    ]
    return sorted(named_columns, key=lambda column: -len(column.cell_counts))[:1]


def _find_sentences(candidates: Sequence[TableColumn], columns: Sequence[TableColumn]) -> RolesByColumn:
    """Return the roles of the columns that hold whole sentences or their regions, and of any context."""
    series = find_numbered_series(candidates)
    named_columns = [
        column
        for column in candidates
        if get_heading_role(column) == ColumnRole.SENTENCE and column.mean_word_count > 1.2
    ]
    core_columns = series or named_columns[:1] or _find_unterminated_sentences(candidates)
    if not core_columns:
        item_column = next((column for column in columns if get_effective_role(column) == ColumnRole.ITEM), None)
        has_factor = has_role(columns, ColumnRole.FACTOR)
        item_names = parse_item_names(item_column.cells[:2000]) if item_column else []
        run_columns = find_sentence_run(candidates, item_names, has_factor)
        core_columns = [column for column in run_columns if not is_context(column)] or run_columns
        sentence_columns = [column for column in core_columns if column.has_sentences]
        if sentence_columns and _has_standalone_sentences(sentence_columns[-1]):
            core_columns = sentence_columns[-1:]
        elif sentence_columns and _find_versions(sentence_columns[0], sentence_columns):
            core_columns = sentence_columns[:1]
        elif len(core_columns) > 1:
            return dict.fromkeys(run_columns, ColumnRole.REGION)
    if not core_columns:
        # A question and its answer may be all the stimulus there is.
        questions = [column for column in select_columns(columns, None) if column.has_complete_sentences]
        return dict.fromkeys(questions, ColumnRole.REGION if len(questions) > 1 else ColumnRole.SENTENCE)
    main_column = core_columns[0]
    constituent_columns = (
        []
        if series
        else find_constituent_columns([column for column in candidates if column is not main_column], main_column)
    )
    versions = _find_versions(main_column, candidates) if main_column.has_sentences else []
    if named_columns and not series and has_role(columns, ColumnRole.FACTOR):
        # Where the rows are the conditions, a similar sentence beside the stimulus may be a paraphrase or a probe.
        versions = [
            column
            for column in versions
            if main_column.heading_key in column.heading_key or column.matches_most_cells(has_judgement)
        ]
    if not series and not named_columns and not versions:
        # The first column of sentences may be a context or a gloss, beside the versions of an item.
        for column in candidates:
            if column.has_complete_sentences and (versions := _find_versions(column, candidates)):
                main_column = column
                break
    if versions and not constituent_columns and {*series} <= {main_column, *versions}:
        sentences = sorted([main_column, *versions], key=lambda column: column.index)
        contexts = [
            column for column in find_frame(candidates, sentences) if not _is_within_sentences(column, main_column)
        ]
        return dict.fromkeys(contexts, ColumnRole.REGION) | _assign_roles_by_stars(sentences)
    core_columns = constituent_columns or core_columns
    frame = (
        []
        if constituent_columns and not is_context(core_columns[0]) and not main_column.has_complete_sentences
        else find_frame(candidates, core_columns)
    )
    frame = [
        column
        for column in frame
        if column is not main_column and (series or not _is_within_sentences(column, main_column))
    ]
    if len(core_columns) == 1 and (main_column.has_complete_sentences or not frame):
        return dict.fromkeys(frame, ColumnRole.REGION) | {main_column: ColumnRole.SENTENCE}
    return dict.fromkeys([*core_columns, *frame], ColumnRole.REGION)


def _assign_roles_by_stars(sentences: Sequence[TableColumn]) -> RolesByColumn:
    """Return the roles of columns of sentences. Of two columns, the one whose sentences are starred is the bad one."""
    starred_columns = [column for column in sentences if column.matches_most_cells(has_judgement)]
    if len(sentences) == 2 and len(starred_columns) == 1:
        return {column: ColumnRole.BAD if column in starred_columns else ColumnRole.GOOD for column in sentences}
    return dict.fromkeys(sentences, ColumnRole.SENTENCE)
