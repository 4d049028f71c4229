"""Plausibility checks on what the model would read: all the sentences, and nothing else."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bertology_gui.formats.importing.column_profiles import (
    TERMINATED_TEXT,
    TableColumn,
    compute_column_similarity,
    compute_overlap,
    compute_proportion,
    get_roles_by_column,
    is_contained,
    sample_cell_pairs,
    sample_evenly,
)
from bertology_gui.formats.importing.importer import OTHER_ROLE, build_role_plan, quote_headings
from bertology_gui.formats.importing.plan import ImportPlan, ImportQuestion
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.importing.stimulus_roles import CONTEXT_ROLE
from bertology_gui.formats.importing.text_columns import PLACEHOLDER
from bertology_gui.formats.stimuli.headings import match_heading_role, split_heading
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.text.markup import NUMBERING_DESCRIPTION, find_unknown_markup
from bertology_gui.text.segmentation import BLANK_PATTERN

# Words in the headings of auxiliary columns, which are not part of the stimulus.
_AUXILIARY_HEADING_WORDS = re.compile(
    r"(?:comment|note|remark|gloss|translation|description|explanation|option|choice|distractor|citation|"
    r"reference|parse|templ(?:ate)?)s?\d*"
)
_QUESTION_HEADING = re.compile(r"q\d*$|qu|probe|comp|pregunta|vraag|вопрос|问题|質問")
_NESTED_SENTENCE = re.compile(r'\[\{.{0,500}?: "(?:[^" ]++ ){5}')
# Their symbols are part of what people wrote.
_HANDLE_OR_LINK = re.compile(r"(?<!\S)(?:[@#]\w+|https?://\S+)")
# The characters that can separate the regions of a sentence within one cell.
REGION_MARKERS = "|/*#@^~_\\"


def is_auxiliary_column(column: TableColumn) -> bool:
    """Return whether the heading says that the column is not part of the stimulus."""
    words = split_heading(column.heading)
    if match_heading_role(column.heading) == ColumnRole.OTHER or any(map(_AUXILIARY_HEADING_WORDS.fullmatch, words)):
        return True
    return not column.has_complete_sentences and not {"source", "frame"}.isdisjoint(words)


def _has_comprehension_questions(column: TableColumn, columns: Sequence[TableColumn]) -> bool:
    """Return whether the column holds comprehension questions, by its heading or by the answers that follow it."""
    answer_columns = [candidate for candidate in columns if candidate.index == column.index + 1]
    has_answers = any(
        len(candidate.cell_counts) == 2 or match_heading_role(candidate.heading) == ColumnRole.OTHER
        for candidate in answer_columns
    )
    return column.has_questions and (has_answers or bool(_QUESTION_HEADING.match(column.heading_key)))


def _is_excerpt(column: TableColumn, sentence_column: TableColumn) -> bool:
    """Return whether the column only lists some words of the sentences in `sentence_column`."""
    if column.matches_most_cells(TERMINATED_TEXT) or not sentence_column.matches_most_cells(TERMINATED_TEXT):
        return False
    pairs = sample_cell_pairs(column, sentence_column)
    is_short = compute_proportion(len(excerpt) < 0.8 * len(text) for excerpt, text in pairs) > 0.8
    return is_short and compute_proportion(compute_overlap(excerpt, text) >= 0.5 for excerpt, text in pairs) > 0.8


def find_unread_sentence_columns(
    candidates: Sequence[TableColumn], read_columns: Sequence[TableColumn]
) -> list[TableColumn]:
    """Return the columns of sentences among `candidates` that neither their heading nor their cells explain."""
    if not read_columns:
        return []
    rows = zip(*(column.cells for column in read_columns), strict=True)
    joined_column = TableColumn(-1, "", [" ".join(row) for row in rows])
    reads_questions = any(column.has_questions for column in read_columns)
    unread_columns = []
    for column in filter(lambda column: column.has_sentences, candidates):
        is_ignorable = (
            is_auxiliary_column(column)
            or (
                not reads_questions
                and _has_comprehension_questions(column, candidates)
                and compute_column_similarity(column, joined_column) < 0.8
            )
            or _is_excerpt(column, joined_column)
            # A few descriptions that recur are labels.
            or (
                10 * len(column.cell_counts) <= len(joined_column.cell_counts)
                and compute_column_similarity(column, joined_column) < 0.4
            )
            or is_contained(column, joined_column)
            or column.cell_counts.keys() <= joined_column.cell_counts.keys()
            # The distractors of a Maze task.
            or column.matches_most_cells("(?i)x-x-x .*")
            or (
                column.matches_most_cells(PLACEHOLDER.search)
                and compute_column_similarity(column, read_columns[-1]) > 0.6
            )
        )
        if not is_ignorable:
            unread_columns.append(column)
    return unread_columns


def check_unread_columns(
    table: SourceTable,
    unread_columns: Sequence[TableColumn],
    read_columns: Sequence[TableColumn],
    roles_by_label: dict[str, str],
) -> Iterator[ImportQuestion]:
    """Ask how to use the columns of sentences that the model would not read.

    `roles_by_label` maps the label of each further choice to the role that it gives those columns.
    """
    if not unread_columns:
        return
    current_roles = get_roles_by_column(read_columns)
    choices = {"Do not score": build_role_plan(table, dict.fromkeys(unread_columns, OTHER_ROLE))}
    for label, role in roles_by_label.items():
        choices[label] = build_role_plan(table, current_roles | dict.fromkeys(unread_columns, role))
    if (
        len(unread_columns) == 1
        and [column.role for column in read_columns] == [ColumnRole.SENTENCE]
        and CONTEXT_ROLE in roles_by_label.values()
    ):
        label = f"Score it, after “{read_columns[0].heading}” as context"
        choices[label] = build_role_plan(table, {read_columns[0]: CONTEXT_ROLE, unread_columns[0]: ColumnRole.SENTENCE})
    subject = "The columns {} hold" if len(unread_columns) > 1 else "The column {} holds"
    example = unread_columns[0].sampled_cells[0][:80]
    headings = quote_headings(unread_columns)
    message = f"{subject.format(headings)} sentences, such as “{example}”, which the model would not read."
    yield ImportQuestion(message, choices)


def check_nested_text(table: SourceTable, unread_columns: Sequence[TableColumn]) -> Iterator[ImportQuestion]:
    """Ask if a column that is not read holds lists of JSON records with sentences in them."""
    nested_columns = [
        column
        for column in unread_columns
        if not is_auxiliary_column(column) and column.matches_most_cells(_NESTED_SENTENCE.match)
    ]
    if nested_columns:
        headings = quote_headings(nested_columns)
        message = f"Lists inside {headings} hold text that cannot be read. Give each text its own record."
        yield ImportQuestion(
            message, {"Do not score": build_role_plan(table, dict.fromkeys(nested_columns, OTHER_ROLE))}
        )


def check_markup(
    texts: Sequence[str],
    plan: ImportPlan,
    can_split: bool = False,
    allows_blanks: bool = False,
    min_proportion: float = 0.05,
) -> Iterator[ImportQuestion]:
    """Ask if one kind of markup is in at least `min_proportion` of the texts that the model would read."""
    if plan.markup:
        return
    sample = [_HANDLE_OR_LINK.sub("", text[:2000]) for text in sample_evenly(texts, 2000)]
    if allows_blanks:
        sample = [BLANK_PATTERN.sub("", text) for text in sample]
    marked_texts = [(description, text) for text in sample if (description := find_unknown_markup(text))]
    if not marked_texts:
        return
    description, count = Counter(description for description, _ in marked_texts).most_common(1)[0]
    # Running text has numbered lists of its own.
    required_proportion = 0.5 if description == NUMBERING_DESCRIPTION else min_proportion
    if count < max(2, required_proportion * len(sample)):
        return
    example = next(text for markup_type, text in marked_texts if markup_type == description)
    choices = {"Remove the markup": ImportPlan(markup="remove"), "Keep it as text": ImportPlan(markup="keep")}
    if can_split and description == "symbols":
        for marker in REGION_MARKERS:
            if 2 * sum(marker in text for _, text in marked_texts) > len(marked_texts):
                choices = {f"{marker} separates regions": ImportPlan(region_marker=marker)} | choices
    yield ImportQuestion(f"The model would read {description}, as in “{example[:120]}”.", choices)
