"""The importer for one corpus file: CoNLL-U, another tagged format, a table of words, or plain text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.plain_text import is_running_text, parse_running_text
from bertology_gui.formats.corpora.tagged_formats import detect_tagged_format
from bertology_gui.formats.corpora.treebank import Treebank, parse_treebank
from bertology_gui.formats.corpora.word_columns import WORD_ROLE_TITLES, WordRole, has_word_heading, infer_word_columns
from bertology_gui.formats.corpora.word_tables import parse_word_table, sample_word_rows
from bertology_gui.formats.files import split_lines
from bertology_gui.formats.importing.column_profiles import TableColumn, compute_proportion, is_sentence, select_columns
from bertology_gui.formats.importing.importer import (
    PREVIEW_ROW_COUNT,
    Importer,
    ImportProposal,
    build_planned_columns,
    build_role_plan,
)
from bertology_gui.formats.importing.loading import load_text, load_worksheet
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportCheck, ImportPlan, ImportQuestion, PreviewRow
from bertology_gui.formats.importing.source import ImportSource, SourceTable
from bertology_gui.formats.importing.text_checks import check_markup
from bertology_gui.formats.tables.delimited_text import NumberedRow, detect_delimiter, parse_delimited_rows
from bertology_gui.formats.tables.workbooks import SPREADSHEET_SUFFIXES
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import format_count
from bertology_gui.text.markup import remove_unknown_markup

TREEBANK_SUFFIXES = (".conllu", ".conllup", ".conllulex")

_PLAIN_SUFFIXES = (".txt", ".text", ".md", "")
_WORD_LINE = re.compile(r"\s*\d+\s+(?:\S+\s+){5}(?:\d+|_)\s+\S+\s+\S+\s+\S+")


@dataclass(frozen=True, eq=False, kw_only=True)
class _CorpusTable(SourceTable):
    """A corpus file, of which `rows` is a sample.

    A table of words has `read_rows`. A format without column roles has `parse` instead.
    """

    read_rows: Callable[[], Iterator[NumberedRow]] | None = None
    sample: Sequence[NumberedRow] = ()
    header: list[str] | None = None
    parse: Callable[[ImportPlan, Progress], Treebank] | None = None


def _is_markup_line(line: str) -> bool:
    """Return whether the line is only XML or SGML. A sentence between tags counts as text with markup."""
    return (
        line.lstrip().startswith("<") and line.rstrip().endswith(">") and not is_sentence(re.sub("<[^<>]*>", "", line))
    )


def _parse_conllu(text: str, source_name: str, _: ImportPlan, progress: Progress) -> Treebank:
    return parse_treebank(text, source_name, progress)


def _parse_plain_text(text: str, source_name: str, plan: ImportPlan, progress: Progress) -> Treebank:
    if plan.markup == "remove":
        text = "\n".join(map(remove_unknown_markup, split_lines(text)))
    return parse_running_text(text, source_name, progress)


def _load_corpus_table(paths: Sequence[Path], plan: ImportPlan, _: Progress) -> SourceTable:
    """Detect the format of `paths[0]`, and return a sample of it with the function that reads the whole file."""
    path = paths[0]
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        rows, source, _markings = load_worksheet(path, plan, has_word_heading)
        return _sample_table(list(rows).__iter__, source, plan.header_row)
    text, source = load_text(path, plan)
    lines = list(islice((line[:2000] for line in split_lines(text) if line.strip() and line[0] != "#"), 20))
    if compute_proportion(_is_markup_line(line) for line in lines) > 0.8:
        raise InputError(
            f"{path.name} is XML or SGML, which cannot be read. Convert it to CoNLL-U, or to a table of words."
        )
    is_treebank = path.suffix.lower() in TREEBANK_SUFFIXES
    parse = None
    if not plan.delimiter and not is_treebank and (tagged_format := detect_tagged_format(lines)):
        warning = f"{path.name} is read as {tagged_format.name}, with its own tags as the parts of speech."
        source = replace(source, warnings=[warning])
        return _sample_table(partial(tagged_format.read_rows, text), source, 0, [*tagged_format.headings])
    if is_treebank or (not plan.delimiter and 2 * sum(bool(_WORD_LINE.match(line)) for line in lines) > len(lines)):
        parse = partial(_parse_conllu, text, path.name)
    elif plan.delimiter == "none" or (
        not plan.delimiter and path.suffix.lower() in _PLAIN_SUFFIXES and is_running_text(text)
    ):
        parse = partial(_parse_plain_text, text, path.name)
    if parse:
        return _CorpusTable(source, [path.name], [(line,) for line in lines], range(1, len(lines) + 1), parse=parse)
    delimiter = plan.delimiter or detect_delimiter(text, path.name, has_sentences=False)
    read_rows = partial(parse_delimited_rows, text, path.name, delimiter=delimiter)
    return _sample_table(read_rows, replace(source, delimiter=delimiter), plan.header_row)


def _sample_table(
    read_rows: Callable[[], Iterator[NumberedRow]],
    source: ImportSource,
    header_row: int | None,
    header: list[str] | None = None,
) -> _CorpusTable:
    """Return a table of the first rows of words. `header` replaces the file's headings."""
    header_row, header_cells, sample = sample_word_rows(read_rows(), header_row)
    header = header or header_cells
    column_count = len(header) if header else max((len(cells) for _, cells in sample), default=0)
    headings = [header[index] if header and header[index] else f"Column {index + 1}" for index in range(column_count)]
    rows = [(*cells[:column_count], *[""] * (column_count - len(cells))) for _, cells in sample]
    line_numbers = [line_number for line_number, _ in sample]
    return _CorpusTable(
        source, headings, rows, line_numbers, header_row, read_rows=read_rows, sample=sample, header=header
    )


def _check_word_column(
    table: SourceTable, columns: Sequence[TableColumn], word_column: TableColumn
) -> Iterator[ImportQuestion]:
    """Ask if the column that is taken for the words holds numbers, codes, whole sentences or only a few values."""
    max_type_count = max(
        len(column.cell_counts) for column in columns if column is word_column or not column.is_numeric
    )
    has_few_types = len(table.rows) > 20 and 4 * len(word_column.cell_counts) < max_type_count
    if has_few_types or word_column.has_sentences or word_column.matches_most_cells(r"[\d.,-]+|\(\S+.*|.*\w[/_]\w.*"):
        candidates = sorted(columns, key=lambda column: (column.is_categorical, -len(column.cell_counts)))[:5]
        choices = {column.heading: build_role_plan(table, {column: WordRole.WORD}) for column in candidates}
        example = " ".join(word_column.cells[:4])[:80]
        yield ImportQuestion(f"The words would be “{example}…”. Which column has one word on each row?", choices)


def _propose_corpus(table: SourceTable, plan: ImportPlan, progress: Progress) -> ImportProposal[Treebank]:
    """Parse the whole file, and collect questions about its markup, word column and unreadable sentences."""
    assert isinstance(table, _CorpusTable)
    proposal: ImportProposal[Treebank] = ImportProposal(table, [])
    if table.parse or not table.rows or not table.read_rows:
        treebank = table.parse(plan, progress) if table.parse else Treebank()
        if not any(
            annotated_sentence.heads or annotated_sentence.columns for annotated_sentence in treebank.sentences[:1]
        ):
            texts = [annotated_sentence.sentence.text for annotated_sentence in treebank.sentences]
            proposal.questions += check_markup(texts, plan, min_proportion=0.5)
    else:
        columns = build_planned_columns(table, plan, WORD_ROLE_TITLES)
        explicit_roles = {column.index: column.role for column in columns if column.role}
        proposal.roles = [column.role or WordRole.LABEL for column in columns]
        try:
            layout = infer_word_columns(table.sample, table.header, explicit_roles)
            proposal.roles = layout.list_roles()
            has_heading = table.header is not None and has_word_heading([(0, table.header)])
            if not select_columns(columns, WordRole.WORD) and not has_heading:
                proposal.questions += _check_word_column(table, columns, columns[layout.word_index])
            treebank = parse_word_table(table.read_rows(), table.source.name, layout, table.header_row, progress)
        except InputError as error:
            proposal.questions = proposal.questions or [
                ImportQuestion(str(error).removeprefix(f"{table.source.name}, "))
            ]
            return proposal
        if len(treebank.errors) > max(3, len(treebank.sentences) / 4) and ImportCheck.EXCLUDED_ROWS not in plan.accept:
            message = f"{format_count(len(treebank.errors), 'sentence')} cannot be read. {treebank.errors[0]}"
            proposal.questions.append(
                ImportQuestion(message, {"Use the rest": ImportPlan(accept=(ImportCheck.EXCLUDED_ROWS,))})
            )
    treebank.warnings[:0] = table.source.warnings
    proposal.value = treebank
    proposal.warnings = [*treebank.warnings, *(f"Left out: {error_message}" for error_message in treebank.errors)]
    proposal.summary = f"{format_count(len(treebank.sentences), 'sentence')}."
    proposal.preview = [
        PreviewRow(annotated_sentence.name, annotated_sentence.sentence.text, annotated_sentence.sentence.forms)
        for annotated_sentence in treebank.sentences[:PREVIEW_ROW_COUNT]
    ]
    return proposal


CORPUS_IMPORTER = Importer(
    WORD_ROLE_TITLES,
    (WordRole.WORD, WordRole.TEXT),
    _load_corpus_table,
    _propose_corpus,
    ("markup",),
    [role for role in WordRole if role not in (WordRole.LABEL, WordRole.OTHER)],
)


def read_corpus_file(path: Path, progress: Progress = NULL_PROGRESS, plan: ImportPlan = DEFAULT_PLAN) -> Treebank:
    """Read one corpus file. Raises ImportQuestionError if `plan` leaves its interpretation ambiguous."""
    return CORPUS_IMPORTER.read_files([path], plan, progress)
