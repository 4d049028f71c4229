"""The importer for sentences that are scored separately: the lines of a text file, or the sentences in a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.importing import reshaping
from bertology_gui.formats.importing.column_checks import check_alternative_regions, check_text_columns
from bertology_gui.formats.importing.column_profiles import select_columns
from bertology_gui.formats.importing.importer import OTHER_ROLE, PREVIEW_ROW_COUNT, Importer, ImportProposal
from bertology_gui.formats.importing.loading import load_sentence_table
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan, ImportQuestion, PreviewRow
from bertology_gui.formats.importing.source import SourceTable
from bertology_gui.formats.importing.stimulus_import import build_sheet, find_text_columns
from bertology_gui.formats.importing.stimulus_roles import (
    IMPORT_ROLE_TITLES,
    IMPORT_TEXT_ROLES,
    WORD_ROLE,
    has_role,
)
from bertology_gui.formats.importing.text_checks import check_markup
from bertology_gui.formats.stimuli.layouts import LayoutError, SheetLayout
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.formats.tables.delimited_text import check_cells
from bertology_gui.formats.tables.output import Cell, Table, disambiguate_heading, parse_numeric_cell
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.detokenization import join_segments
from bertology_gui.text.formatting import format_count, format_list
from bertology_gui.text.sentence import Sentence


@dataclass(frozen=True, eq=False)
class SentenceFile:
    """The sentences of a file. `rows` has, for each sentence, the cells under `headings` that results include."""

    sentences: Sequence[Sentence]
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    warnings: Sequence[str] = ()

    def append_columns(self, table: Table, is_by_word: bool) -> Table:
        """Return a table that has a row for each sentence, or for each word, with the carried columns added."""
        if not self.headings:
            return table

        def generate_rows() -> Iterator[Sequence[Cell]]:
            carried_cells = (
                [*map(parse_numeric_cell, row)]
                for sentence, row in zip(self.sentences, self.rows, strict=True)
                for _ in range(len(sentence.words) if is_by_word else 1)
            )
            return ((*row, *cells) for row, cells in zip(table.rows, carried_cells, strict=True))

        carried_columns = [disambiguate_heading(heading, table.columns) for heading in self.headings]
        return Table((*table.columns, *carried_columns), generate_rows)


def _propose_lines(table: SourceTable, plan: ImportPlan) -> ImportProposal[SentenceFile]:
    """Propose the lines of a one-column table as sentences, exactly as they are written."""
    texts = [text for (text,) in table.rows]
    proposal = _build_proposal(table, [ColumnRole.SENTENCE], texts, table.line_numbers, SentenceFile(()))
    proposal.questions += check_markup(texts, plan, allows_blanks=True)
    return proposal


def _propose_sentences(table: SourceTable, plan: ImportPlan, progress: Progress) -> ImportProposal[SentenceFile]:
    """Infer the text columns, and build a sentence for each row and version, with the other columns as extra data."""
    if not table.rows:
        raise InputError(f"{table.source.name} is empty.")
    is_marked = table.markings.hidden_rows or table.markings.struck_cells
    if len(table.headings) == 1 and not is_marked and plan.markup != "remove":
        return _propose_lines(table, plan)
    table, columns, explicit_indices = find_text_columns(table, plan)
    roles = [column.role or OTHER_ROLE for column in columns]
    if select_columns(columns, WORD_ROLE):
        message = (
            "It has a word on each row. Read it as running text (--running), or say which column has the sentences."
        )
        return ImportProposal(table, roles, questions=[ImportQuestion(message)])
    has_region_names = has_role(columns, ColumnRole.REGION_NAME)
    if has_region_names and not any(column.has_sentences for column in select_columns(columns, *IMPORT_TEXT_ROLES)):
        message = "It has a region on each row. Score it with the command experiment, which joins the regions."
        return ImportProposal(table, roles, questions=[ImportQuestion(message)])
    text_columns = select_columns(columns, *IMPORT_TEXT_ROLES)
    try:
        sheet = build_sheet("", reshaping.split_template(reshaping.move_context_first(text_columns), table), plan)
        layout = SheetLayout(sheet)
    except LayoutError as error:
        return ImportProposal(table, roles, questions=[ImportQuestion(str(error))])
    texts = []
    row_indices = []
    versions = []
    for row_index, row in enumerate(sheet.rows):
        check_cells(row, f"{table.source.name}, line {table.line_numbers[row_index]}")
        for fragment in layout.iter_fragments(row, ()):
            texts.append(join_segments([*fragment.texts.values()])[0])
            row_indices.append(row_index)
            versions.append("".join(fragment.levels))
    progress.yield_to_scheduler()
    extra_columns = [
        replace(column, cells=[column.cells[row_index] for row_index in row_indices])
        for column in columns
        if column not in text_columns
    ]
    if layout.factors:
        extra_columns.insert(0, reshaping.build_column("version", versions, OTHER_ROLE, extra_columns))
    rows = list(zip(*(column.cells for column in extra_columns), strict=True))
    line_numbers = [table.line_numbers[row_index] for row_index in row_indices]
    proposal = _build_proposal(
        table,
        roles,
        texts,
        line_numbers,
        SentenceFile((), [column.heading for column in extra_columns], rows, [*layout.warnings]),
    )
    proposal.questions += check_text_columns(table, columns, explicit_indices)
    if any(column.index not in explicit_indices for column in select_columns(columns, ColumnRole.REGION)):
        proposal.questions += check_alternative_regions(table, columns, has_one_condition=False)
    proposal.questions += check_markup(texts, plan, allows_blanks=True)
    return proposal


def _build_proposal(
    table: SourceTable,
    roles: Sequence[str],
    texts: Sequence[str],
    line_numbers: Sequence[int],
    extra_data: SentenceFile,
) -> ImportProposal[SentenceFile]:
    """Return a proposal of the non-empty `texts`. `extra_data` supplies their headings, rows and warnings."""
    sentences = []
    empty_lines = []
    for text, line_number in zip(texts, line_numbers, strict=True):
        try:
            if text:
                sentences.append(Sentence.typed(text))
            else:
                empty_lines.append(str(line_number))
        except InputError as error:
            raise InputError(f"{table.source.name}, line {line_number}: {error}") from error
    if not sentences:
        raise InputError(f"{table.source.name} has no sentences.")
    rows = [row for row, text in zip(extra_data.rows, texts, strict=False) if text]
    warnings = [*table.source.warnings, *extra_data.warnings]
    if empty_lines:
        warnings.append(f"Left out for lack of a sentence: line {format_list(empty_lines)}.")
    proposal = ImportProposal(
        table, roles, SentenceFile(sentences, extra_data.headings, rows, warnings), warnings=warnings
    )
    proposal.summary = f"{format_count(len(sentences), 'sentence')}."
    proposal.preview = [
        PreviewRow(str(sentence_number), sentence.text)
        for sentence_number, sentence in enumerate(sentences[:PREVIEW_ROW_COUNT], 1)
    ]
    return proposal


SENTENCE_IMPORTER = Importer(
    IMPORT_ROLE_TITLES, IMPORT_TEXT_ROLES, load_sentence_table, _propose_sentences, ("markup", "read_hidden_rows")
)


def read_sentences(path: Path, plan: ImportPlan = DEFAULT_PLAN) -> Sequence[Sentence]:
    return SENTENCE_IMPORTER.read_files([path], plan, NULL_PROGRESS).sentences
