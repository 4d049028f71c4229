"""Loading one file, or several with the same headings, as a table."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.files import ENCODINGS, FileDecoder, decode_file
from bertology_gui.formats.importing.column_profiles import TERMINATED_TEXT, build_columns
from bertology_gui.formats.importing.headers import find_header_index
from bertology_gui.formats.importing.json_records import build_record_table, parse_json_values
from bertology_gui.formats.importing.plan import ImportCheck, ImportPlan, ImportQuestion
from bertology_gui.formats.importing.source import MAX_LINES, ImportSource, SourceTable
from bertology_gui.formats.importing.table_building import build_table, parse_table
from bertology_gui.formats.stimuli.headings import is_conventional_heading
from bertology_gui.formats.tables.delimited_text import NumberedRow, is_delimited_table, sample_lines
from bertology_gui.formats.tables.markings import WorksheetMarkings
from bertology_gui.formats.tables.workbooks import SPREADSHEET_SUFFIXES, Workbook
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import format_count, format_list

JSON_SUFFIXES = (".json", ".jsonl")
FILE_HEADING = "file"
_LIST_HEADING = re.compile(r"(?i)\W*(?:sentences?|text|review|question|prompt)[\s\",;]*")


def load_text(path: Path, plan: ImportPlan, decoder: FileDecoder | None = None) -> tuple[str, ImportSource]:
    """Return a file's text, and a source that has a question if the encoding is ambiguous.

    `decoder`, if given, must have been created for `plan.encoding`.
    """
    decoded_file = decoder.decode_file(path) if decoder else decode_file(path, plan.encoding)
    questions = []
    if decoded_file.samples:
        choices = {
            f"{ENCODINGS.get(encoding, encoding)}: {sample}": ImportPlan(encoding=encoding)
            for encoding, sample in decoded_file.samples.items()
        }
        questions.append(ImportQuestion("It is not Unicode text. Which encoding gives the right letters?", choices))
    return decoded_file.text, ImportSource(path.name, decoded_file.encoding, questions=questions)


def _has_conventional_headings(top_rows: Sequence[NumberedRow]) -> bool:
    header_index = find_header_index(top_rows)
    return header_index is not None and sum(map(is_conventional_heading, top_rows[header_index][1])) > 1


def load_worksheet(
    path: Path, plan: ImportPlan, is_table: Callable[[Sequence[NumberedRow]], bool] = _has_conventional_headings
) -> tuple[Iterator[NumberedRow], ImportSource, WorksheetMarkings]:
    """Return the rows of the sheet that the plan names or, with a question if there are several, of the likeliest."""
    workbook = Workbook(path)
    names = [*workbook.sheets]
    if not names:
        return iter(()), ImportSource(path.name), WorksheetMarkings()
    candidates = [plan.sheet] if plan.sheet in names else workbook.find_candidates(is_table)
    questions = []
    warnings = []
    if len(candidates) > 1 or plan.sheet not in ("", *names):
        description = f"no sheet “{plan.sheet}”, but" if plan.sheet else "several sheets:"
        sheet_choices = list(dict.fromkeys([*candidates, *names]))
        message = f"It has {description} {format_list([f'“{name}”' for name in sheet_choices])}. Which is meant?"
        questions.append(ImportQuestion(message, {name: ImportPlan(sheet=name) for name in sheet_choices}))
    elif len(names) > 1:
        other_names = format_list([f"“{name}”" for name in names if name != candidates[0]])
        warnings.append(f"Of {path.name}, only the sheet “{candidates[0]}” is read, and not {other_names}.")
    sheet = workbook.sheets[candidates[0]]
    struck_cells = {
        (line_number, column_index - sheet.first_column) for line_number, column_index in sheet.markings.struck_cells
    }
    source = ImportSource(path.name, sheet=candidates[0], sheet_names=names, questions=questions, warnings=warnings)
    return sheet.rows, source, WorksheetMarkings(sheet.markings.hidden_rows, struck_cells)


def is_text_table(path: Path) -> bool:
    """Return whether the file is read as delimited text or lines, and not as a workbook or JSON."""
    return path.suffix.lower() not in (*SPREADSHEET_SUFFIXES, *JSON_SUFFIXES)


def load_sentence_table(
    paths: Sequence[Path], plan: ImportPlan, _: Progress, max_lines: int = MAX_LINES
) -> SourceTable:
    """Load a table or, from a text file that holds none, a column with a sentence from each line."""
    if not is_text_table(paths[0]):
        return load_table(paths[0], plan)
    text, source = load_text(paths[0], plan)
    first_line = "".join(sample_lines(text)[:1])
    heading_count = (
        sum(map(is_conventional_heading, re.split("[,;\t]", first_line[:1000]))) if not first_line.endswith(".") else 0
    )
    if not plan.delimiter and heading_count < 2 and not is_delimited_table(text):
        # A spreadsheet puts quotation marks around a lone cell with a comma; in plain text they are the user's.
        plan = replace(plan, delimiter="tab" if paths[0].suffix.lower() == ".csv" and "\t" not in text else "none")
        if plan.header_row is None and not _LIST_HEADING.fullmatch(first_line):
            plan = replace(plan, header_row=0)
    table = parse_table(text, source, plan, max_lines)
    if not plan.delimiter and paths[0].suffix.lower() != ".csv" and _has_split_sentences(table):
        return parse_table(text, source, replace(plan, delimiter="none", header_row=0), max_lines)
    return table


def _has_split_sentences(table: SourceTable) -> bool:
    """Return whether the cells are the clauses of sentences whose commas have no space after them."""
    if table.header_row or table.source.delimiter not in ("comma", "semicolon") or not table.rows:
        return False
    first_column, *other_columns = build_columns(table.headings, table.rows[:200])
    has_labels = any(column.is_categorical for column in (first_column, *other_columns))
    return (
        not has_labels
        and not first_column.matches_most_cells(TERMINATED_TEXT)
        and not first_column.matches_most_cells("[a-z][a-z_-]*")
    )


def load_table(path: Path, plan: ImportPlan, decoder: FileDecoder | None = None) -> SourceTable:
    """Load a workbook, JSON records or delimited text, according to the file's suffix."""
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        rows, source, markings = load_worksheet(path, plan)
        return build_table(rows, source, plan, markings)
    text, source = load_text(path, plan, decoder)
    if path.suffix.lower() in JSON_SUFFIXES:
        return build_record_table(parse_json_values(text, path.name), source)
    return parse_table(text, source, plan)


def load_tables(
    paths: Sequence[Path],
    plan: ImportPlan,
    name: str,
    progress: Progress = NULL_PROGRESS,
    decoder: FileDecoder | None = None,
) -> SourceTable:
    """Join the files that share their headings into one table, with a last column that names each row's file."""
    if len(paths) == 1:
        return load_table(paths[0], plan, decoder)
    tables = {}
    skip_reasons = {}
    for path in paths:
        progress.yield_to_scheduler()
        try:
            tables[path] = load_table(path, plan, decoder)
        except InputError as error:
            skip_reasons[path] = str(error)
    if not tables:
        raise InputError(skip_reasons[paths[0]])
    heading_counts = Counter(frozenset(table.headings) for table in tables.values())
    common_headings = max(heading_counts, key=heading_counts.__getitem__)
    for path, table in list(tables.items()):
        if 2 * len(common_headings.intersection(table.headings)) <= len(common_headings) or len(
            {*table.headings}
        ) < len(table.headings):
            skip_reasons[path] = f"{path.name} has other headings than the rest."
            del tables[path]
    if not tables:
        raise InputError("Several files can be opened together only if each has the same, distinct headings.")
    headings = list(dict.fromkeys(heading for table in tables.values() for heading in table.headings))
    has_unique_stems = len({path.stem for path in tables}) == len(tables)
    rows = []
    line_numbers: list[int] = []
    warnings: list[str] = []
    questions: dict[str, ImportQuestion] = {}
    for path, table in tables.items():
        if not plan.read_hidden_rows:
            table = table.propagate_labels().drop_marked_rows(range(len(table.headings)))
        indices = [table.headings.index(heading) if heading in table.headings else None for heading in headings]
        file_name = path.stem if has_unique_stems else f"{path.parent.name}/{path.stem}"
        rows += [(*("" if index is None else row[index] for index in indices), file_name) for row in table.rows]
        line_numbers += table.line_numbers
        warnings += table.source.warnings
        questions |= {question.message: question for question in table.source.questions}
        if len(rows) > MAX_LINES:
            raise InputError(f"The files of {name} have more than {MAX_LINES:,} rows. Open fewer.")
    first_table = next(iter(tables.values()))
    source = replace(first_table.source, name=name, questions=[*questions.values()], warnings=warnings)
    table = SourceTable(source, [*headings, FILE_HEADING], rows, line_numbers, first_table.header_row)
    return report_skipped_files(table, [*skip_reasons.values()], plan)


def report_skipped_files(table: SourceTable, reasons: Sequence[str], plan: ImportPlan) -> SourceTable:
    """Return the table with a question about the files that were not read, or with warnings once that is accepted."""
    if not reasons or ImportCheck.SKIPPED_FILES in plan.accept:
        return table.add_warnings(*(f"Left out: {reason}" for reason in reasons))
    message = f"{format_count(len(reasons), 'file')} cannot be read with the others. {' '.join(reasons[:3])}"
    question = ImportQuestion(message, {"Leave them out": ImportPlan(accept=(ImportCheck.SKIPPED_FILES,))})
    return replace(table, source=replace(table.source, questions=[*table.source.questions, question]))
