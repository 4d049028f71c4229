"""The importer for data sets of sentences, sentence pairs or questions, with their reference answers if known."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.published_examples import convert_published_records
from bertology_gui.formats.importing.column_profiles import TableColumn, select_columns
from bertology_gui.formats.importing.importer import (
    OTHER_ROLE,
    PREVIEW_ROW_COUNT,
    Importer,
    ImportProposal,
    build_planned_columns,
    build_role_plan,
    quote_headings,
)
from bertology_gui.formats.importing.json_records import build_record_table, parse_json_values
from bertology_gui.formats.importing.loading import JSON_SUFFIXES, load_sentence_table, load_text
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan, ImportQuestion, PreviewRow
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.importing.text_checks import (
    check_markup,
    check_unread_columns,
    find_unread_sentence_columns,
)
from bertology_gui.formats.stimuli.headings import normalize_heading, split_heading
from bertology_gui.formats.tables.delimited_text import check_cells
from bertology_gui.formats.tables.output import parse_non_negative_integer
from bertology_gui.formats.tables.workbooks import SPREADSHEET_SUFFIXES
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.answers import NO_ANSWER
from bertology_gui.text.formatting import format_count, format_list
from bertology_gui.text.markup import remove_annotations, remove_unknown_markup
from bertology_gui.text.segmentation import normalize_text
from bertology_gui.text.sentence import Sentence

MAX_EXAMPLES = 100_000
# Higher than MAX_EXAMPLES, to allow for empty lines between the examples.
MAX_LINES = 300_000
EXAMPLE_SUFFIXES = (*SPREADSHEET_SUFFIXES, ".csv", ".tsv", ".txt", *JSON_SUFFIXES)


class ExampleRole(StrEnum):
    """The role of a column in a data set. The values are those of the `--columns` option."""

    SENTENCE = "sentence"
    SECOND = "second"
    LABEL = "label"
    GROUP = "group"
    SUBGROUP = "subgroup"
    REPHRASING = "rephrasing"
    TARGET = "target"
    FOIL = "foil"
    ID = "id"


_ROLE_TITLES: dict[str, str] = {
    ExampleRole.SENTENCE: "Sentence, premise or question",
    ExampleRole.SECOND: "Hypothesis or passage",
    ExampleRole.LABEL: "Right label or answer",
    ExampleRole.GROUP: "Group",
    ExampleRole.SUBGROUP: "Subgroup",
    ExampleRole.REPHRASING: "Another wording",
    ExampleRole.TARGET: "Target to explain",
    ExampleRole.FOIL: "Foil",
    ExampleRole.ID: "Name",
    OTHER_ROLE: "Not used",
}
_HEADING_PATTERNS = {
    ExampleRole.SENTENCE: r"sentence[1a]?|premise|question1?|text1?|review|prompt|cloze|statement",
    ExampleRole.SECOND: r"sentence[2b]|text2|hypothesis|passage|context|paragraph",
    ExampleRole.LABEL: r"(?:gold|correct|right|reference)?(?:label|answers?(?:text)?|class)|gold|reference|sentiment",
    ExampleRole.GROUP: r"heuristic|group|category",
    ExampleRole.SUBGROUP: r"subcase",
    ExampleRole.REPHRASING: r"(?:rephras|paraphras|reword)\w*|question[2-9]",
    ExampleRole.TARGET: r"target",
    ExampleRole.FOIL: r"foil",
    ExampleRole.ID: r"(?:pair|item)?id|item|index",
}
_TEXT_ROLES = (ExampleRole.SENTENCE, ExampleRole.SECOND, ExampleRole.REPHRASING)
_CLASS_HEADING = re.compile("(?i)label|class|sentiment")


@dataclass(frozen=True, slots=True)
class Example:
    """One example of a data set.

    `text` is the sentence, premise or question, and `second_text` the hypothesis or passage. Any one of `answers` is
    correct.
    """

    name: str
    text: str
    second_text: str = ""
    answers: tuple[str, ...] = ()
    group: str = ""
    subgroup: str = ""
    rephrasings: tuple[str, ...] = ()
    target: str = ""
    foil: str = ""

    @property
    def sentence(self) -> Sentence:
        return Sentence.typed(self.text, self.second_text)

    @property
    def cluster(self) -> str:
        """The template, passage or premise. Examples that share it are not statistically independent."""
        return self.subgroup or max(self.text, self.second_text, key=len)


@dataclass(frozen=True, eq=False)
class ExampleDataset:
    """A titled list of examples, with the warnings from its import."""

    title: str
    items: Sequence[Example]
    warnings: tuple[str, ...] = ()


def _load_example_table(paths: Sequence[Path], plan: ImportPlan, progress: Progress) -> SourceTable:
    if paths[0].suffix.lower() not in JSON_SUFFIXES:
        table = load_sentence_table(paths, plan, progress, MAX_LINES)
    else:
        text, source = load_text(paths[0], plan)
        values = parse_json_values(text, source.name)
        records = chain.from_iterable(convert_published_records(value, source.name) for value in values)
        table = build_record_table(islice(records, MAX_EXAMPLES + 1), source)
    if len(table.rows) > MAX_EXAMPLES:
        raise InputError(f"{table.source.name} has more than {MAX_EXAMPLES:,} examples. Split it.")
    return table


def _assign_roles(table: SourceTable, columns: Sequence[TableColumn]) -> Iterator[ImportQuestion]:
    """Infer the roles that the plan leaves open, and yield a question for each that several columns could have."""
    explicit_roles = {column.role for column in columns}
    for role, pattern in _HEADING_PATTERNS.items():
        named_columns = [
            column for column in select_columns(columns, None) if re.fullmatch(pattern, column.heading_key)
        ]
        if role == ExampleRole.LABEL and not named_columns:
            named_columns = [
                column for column in select_columns(columns, None) if "label" in split_heading(column.heading)
            ]
        elif role in _TEXT_ROLES:
            named_columns = [column for column in named_columns if not column.is_numeric]
        elif role in (ExampleRole.TARGET, ExampleRole.FOIL):
            named_columns = [column for column in named_columns if not column.has_complete_sentences]
        if role in explicit_roles:
            continue
        if len(named_columns) > 1 and role not in (ExampleRole.ID, ExampleRole.REPHRASING):
            choices = {column.heading: build_role_plan(table, {column: role}) for column in named_columns}
            yield ImportQuestion(
                f"The columns {quote_headings(named_columns)} would have the same use. Which is meant?", choices
            )
        if role != ExampleRole.REPHRASING:
            named_columns = named_columns[:1]
        for column in named_columns:
            column.role = role
    if not select_columns(columns, ExampleRole.SENTENCE):
        candidates = [column for column in select_columns(columns, None) if column.has_sentences or len(columns) == 1]
        if candidates:
            candidates[0].role = ExampleRole.SENTENCE
    unassigned_columns = select_columns(columns, None)
    if (
        not table.header_row
        and len(columns) == 2
        and len(unassigned_columns) == 1
        and 1 < len(unassigned_columns[0].cell_counts) <= 5
    ):
        unassigned_columns[0].role = ExampleRole.LABEL
    read_columns = select_columns(columns, *_TEXT_ROLES)
    unread_columns = find_unread_sentence_columns(select_columns(columns, None), read_columns)
    second_columns = select_columns(columns, ExampleRole.SECOND)
    roles_by_label: dict[str, str] = (
        {} if second_columns or len(unread_columns) > 1 else {"It is the second text": ExampleRole.SECOND}
    )
    yield from check_unread_columns(table, unread_columns, read_columns, roles_by_label)


def _parse_answers(cell: str, is_class: bool) -> tuple[str, ...]:
    """Return the answers in a cell: separated by bars, or a JSON list, which is empty if there is no answer."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if cell.startswith("["):
            texts = (
                answer_value["text"] if isinstance(answer_value, dict) else answer_value
                for answer_value in json.loads(cell)
            )
            return tuple(dict.fromkeys(normalize_text(str(text)) for text in texts)) or (NO_ANSWER,)
    # pandas writes the labels of a column with gaps as 0.0 and 1.0.
    if is_class and (label := parse_non_negative_integer(cell)) is not None:
        return (str(label),)
    return tuple(filter(None, map(str.strip, cell.split("|"))))


def _build_examples(table: SourceTable, columns: Sequence[TableColumn], plan: ImportPlan) -> Iterator[Example]:
    """Yield an example for each row of the table, including the rows whose texts are empty."""
    indices_by_role = {
        column.role: column.index for column in reversed(columns) if column.role not in (None, OTHER_ROLE)
    }
    checked_indices = [column.index for column in columns if column.role not in (None, OTHER_ROLE, ExampleRole.ID)]
    rephrasing_indices = [column.index for column in select_columns(columns, ExampleRole.REPHRASING)]
    is_class = ExampleRole.LABEL in indices_by_role and bool(
        _CLASS_HEADING.search(table.headings[indices_by_role[ExampleRole.LABEL]])
    )
    # A group is the same with a capital letter, or with spaces for its underscores.
    group_spellings: dict[str, str] = {}
    for row_number, (row, line_number) in enumerate(zip(table.rows, table.line_numbers, strict=True), 1):
        check_cells((row[index] for index in checked_indices), f"{table.source.name}, line {line_number}")
        cells_by_role: dict[Any, str] = dict.fromkeys(ExampleRole, "") | {
            role: row[index] for role, index in indices_by_role.items()
        }
        texts = [cells_by_role[ExampleRole.SENTENCE], cells_by_role[ExampleRole.SECOND]]
        if plan.markup == "remove":
            texts = [remove_unknown_markup(remove_annotations(text)) for text in texts]
        group = cells_by_role[ExampleRole.GROUP]
        yield Example(
            cells_by_role[ExampleRole.ID] or str(row_number),
            texts[0],
            texts[1],
            _parse_answers(cells_by_role[ExampleRole.LABEL], is_class),
            group_spellings.setdefault(normalize_heading(group) or group, group),
            cells_by_role[ExampleRole.SUBGROUP],
            tuple(row[index] for index in rephrasing_indices if row[index]),
            cells_by_role[ExampleRole.TARGET],
            cells_by_role[ExampleRole.FOIL],
        )


def _propose_examples(table: SourceTable, plan: ImportPlan, progress: Progress) -> ImportProposal[ExampleDataset]:
    """Infer the column roles, and build a data set from the rows that are complete."""
    if not plan.read_hidden_rows:
        table = table.drop_marked_rows(range(len(table.headings)))
    if not table.rows:
        raise InputError(f"{table.source.name} has no examples.")
    columns = build_planned_columns(table, plan, _ROLE_TITLES)
    questions = list(_assign_roles(table, columns))
    proposal: ImportProposal[ExampleDataset] = ImportProposal(
        table, [column.role or OTHER_ROLE for column in columns], None, questions
    )
    if len(select_columns(columns, ExampleRole.SENTENCE)) != 1:
        questions.append(ImportQuestion("Say which one column has the sentences, premises or questions."))
        return proposal
    progress.yield_to_scheduler()
    requires_second_text = bool(select_columns(columns, ExampleRole.SECOND))
    examples = []
    incomplete_lines = []
    no_consensus_count = 0
    for example, line_number in zip(_build_examples(table, columns, plan), table.line_numbers, strict=True):
        if not example.text or (requires_second_text and not example.second_text):
            incomplete_lines.append(str(line_number))
        elif example.answers == ("-",):
            # The inference corpora write a dash where their annotators did not agree.
            no_consensus_count += 1
        else:
            examples.append(example)
    if unused_columns := [column for column in select_columns(columns, None) if column.cell_counts]:
        proposal.warnings.append(
            f"Not used: {format_count(len(unused_columns), 'column')} ({quote_headings(unused_columns)})."
        )
    if no_consensus_count:
        proposal.warnings.append(f"Left out: {format_count(no_consensus_count, 'example')} labelled “-”.")
    if incomplete_lines:
        proposal.warnings.append(f"Left out, since a text is empty: line {format_list(incomplete_lines)}.")
    if not examples:
        raise InputError(" ".join([f"{table.source.name} has no examples.", *proposal.warnings]))
    questions += check_markup([example.text for example in examples], plan, allows_blanks=True, min_proportion=0.3)
    proposal.value = ExampleDataset(Path(table.source.name).stem, examples, tuple(proposal.all_warnings))
    proposal.summary = f"{format_count(len(examples), 'example')}."
    proposal.preview = [
        PreviewRow(
            ", ".join([example.name, *example.answers[:1]]),
            f"{example.text} {example.second_text}".strip(),
            (example.text, example.second_text),
        )
        for example in examples[:PREVIEW_ROW_COUNT]
    ]
    return proposal


EXAMPLE_IMPORTER = Importer(
    _ROLE_TITLES,
    _TEXT_ROLES,
    _load_example_table,
    _propose_examples,
    ("markup", "read_hidden_rows"),
    [role for role in ExampleRole if role != ExampleRole.REPHRASING],
)


def read_examples(path: Path, plan: ImportPlan = DEFAULT_PLAN) -> ExampleDataset:
    """Read a table, SQuAD's JSON, JSON Lines with a table's headings as keys, or one sentence on each line."""
    return EXAMPLE_IMPORTER.read_files([path], plan, NULL_PROGRESS)
