"""Opening stimuli from files and directories."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.files import FileDecoder
from bertology_gui.formats.importing.column_profiles import build_columns
from bertology_gui.formats.importing.importer import Importer
from bertology_gui.formats.importing.loading import JSON_SUFFIXES, load_tables, report_skipped_files
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan
from bertology_gui.formats.importing.source import ImportSource, SourceTable
from bertology_gui.formats.importing.stimulus_import import propose_stimuli
from bertology_gui.formats.importing.stimulus_roles import IMPORT_ROLE_TITLES, IMPORT_SINGLE_ROLES, IMPORT_TEXT_ROLES
from bertology_gui.formats.stimuli.benchmarks import detect_published_format, get_published_roles
from bertology_gui.formats.stimuli.headings import match_heading_role
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet
from bertology_gui.formats.tables.workbooks import SPREADSHEET_SUFFIXES
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import format_count, format_list

TABLE_FILE_SUFFIXES = (*SPREADSHEET_SUFFIXES, ".csv", ".tsv", ".txt", ".tab")
STIMULUS_SUFFIXES = (*TABLE_FILE_SUFFIXES, *JSON_SUFFIXES, ".text", ".gold", ".eval")
MAX_DIRECTORY_ENTRIES = 20_000
_IGNORED_FILE_NAME = re.compile(r"(?i)licen[cs]e|readme|corpus\.json|.*summary|[.~]")
_STIMULUS_SPECIFIC_ROLES = {ColumnRole.FACTOR, ColumnRole.GOOD, ColumnRole.BAD, ColumnRole.REGION}


def _list_files(path: Path) -> tuple[list[Path], list[Path]]:
    """Return the files at any depth that may hold stimuli, and the other visible ones."""
    if not path.is_dir():
        return [path], []
    entries = list(islice(path.rglob("[!.]*"), MAX_DIRECTORY_ENTRIES + 1))
    if len(entries) > MAX_DIRECTORY_ENTRIES:
        raise InputError(f"{path} holds more than {MAX_DIRECTORY_ENTRIES:,} files. Open the folder with the stimuli.")
    stimulus_files: list[Path] = []
    other_files: list[Path] = []
    for file in sorted(entries):
        if file.is_file() and not any(component.startswith(".") for component in file.relative_to(path).parts):
            is_stimuli = file.suffix.lower() in STIMULUS_SUFFIXES and not _IGNORED_FILE_NAME.match(file.name)
            if is_stimuli:
                stimulus_files.append(file)
            else:
                other_files.append(file)
    return stimulus_files, other_files


def wrap_sheet(sheet: Sheet) -> SourceTable:
    """Return a published or built-in sheet as a table, so that a plan can change its roles."""
    line_numbers = range(1, len(sheet.rows) + 1)
    roles: dict[int, str] = dict(enumerate(sheet.roles))
    return SourceTable(
        ImportSource(sheet.title), sheet.headings, sheet.rows, line_numbers, 1, roles, published_sheet=sheet
    )


def load_stimulus_table(paths: Sequence[Path], plan: ImportPlan, progress: Progress) -> SourceTable:
    """Load one table, several with the same headings, or the files of one published set."""
    listings = [_list_files(path) for path in paths]
    files = [file for stimulus_files, _ in listings for file in stimulus_files]
    if not files:
        raise InputError(f"There are no stimuli in {paths[0]}.")
    decoder = FileDecoder(plan.encoding)
    sources = {file: None if plan.delimiter else detect_published_format(file, decoder) for file in files}
    readers = [source[0] for source in sources.values() if source]
    if 2 * len(readers) >= len(files):
        reader = max(readers, key=readers.count)
        set_files = dict.fromkeys(source[1] for source in sources.values() if source and source[0] == reader)
        sheet = reader([*set_files], decoder, progress)
        other_format_files = [file for file, source in sources.items() if not source or source[0] != reader]
        reasons = [f"{file.name} is not in the format of {sheet.title}." for file in other_format_files]
        table = report_skipped_files(wrap_sheet(sheet), reasons, plan)
    else:
        name = paths[0].resolve().name if len(paths) == 1 else paths[0].resolve().parent.name
        table = load_tables(files, plan, name, progress, decoder)
        table = replace(table, explicit_roles={**get_published_roles(table.headings), **table.explicit_roles})
    ignored_names = [
        file.name
        for _, other_files in listings
        for file in other_files
        if not re.match("(?i)licen|readme|corpus.json", file.name)
    ]
    if ignored_names:
        table = table.add_warnings(
            f"Not read as stimuli: {format_count(len(ignored_names), 'file')} ({format_list(ignored_names)})."
        )
    return replace(table, paths=tuple(files), path_names=[path.resolve().name for path in paths])


_PLAN_OPTIONS = (
    "conditions",
    "alternate",
    "blocks",
    "good",
    "region_marker",
    "critical_region",
    "markup",
    "read_hidden_rows",
)
STIMULUS_IMPORTER = Importer(
    IMPORT_ROLE_TITLES, IMPORT_TEXT_ROLES, load_stimulus_table, propose_stimuli, _PLAN_OPTIONS, IMPORT_SINGLE_ROLES
)
# As STIMULUS_IMPORTER, but the table or the plan must also identify the good sentences.
PAIR_IMPORTER = replace(STIMULUS_IMPORTER, propose_import=partial(propose_stimuli, needs_pairs=True))


def open_sheet(paths: Sequence[Path], progress: Progress = NULL_PROGRESS, plan: ImportPlan = DEFAULT_PLAN) -> Sheet:
    """Read a table or a published set. Raises ImportQuestionError if `plan` leaves the reading in doubt."""
    return STIMULUS_IMPORTER.read_files(paths, plan, progress)


def has_stimuli(path: Path) -> bool:
    """Return whether a file or directory is more likely to hold stimuli than a corpus."""
    with suppress(InputError, OSError):
        file = next(iter(_list_files(path)[0]), None)
        if file is None or file.suffix.lower() not in STIMULUS_SUFFIXES:
            return False
        decoder = FileDecoder()
        if detect_published_format(file, decoder) or file.suffix.lower() in JSON_SUFFIXES:
            return True
        table = load_tables([file], DEFAULT_PLAN, file.name, decoder=decoder)
        if any(re.fullmatch(r"(?i)(word|token|form)s?", heading) for heading in table.headings):
            return False
        has_sentences = any(column.has_sentences for column in build_columns(table.headings, table.rows[:200]))
        has_stimulus_heading = any(
            match_heading_role(heading) in _STIMULUS_SPECIFIC_ROLES or re.match("(?i)item", heading)
            for heading in table.headings
        )
        # Commas in plain text may be those of prose.
        is_table = bool(table.header_row) or table.source.delimiter != "comma" or file.suffix.lower() == ".csv"
        return has_stimulus_heading or (has_sentences and len(table.headings) > 1 and is_table)
    return False
