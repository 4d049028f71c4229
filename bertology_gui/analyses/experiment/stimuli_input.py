"""The stimuli as the input of an analysis: files, a set of the corpus library, or a built-in set."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.importing.importer import Importer
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan
from bertology_gui.formats.stimuli.builtin_sets import (
    DEFAULT_ITEM_COUNT,
    build_builtin_sheet,
    find_builtin_name,
    get_builtin_titles,
)
from bertology_gui.formats.stimuli.sheets import Sheet
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.formats.stimulus_files import STIMULUS_IMPORTER, wrap_sheet
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments
from bertology_gui.framework.command_line.import_arguments import build_plan, import_files, list_import_arguments
from bertology_gui.framework.inputs import build_type_error
from bertology_gui.framework.library_corpora import PathLike, resolve_paths
from bertology_gui.framework.options import Parameter


def _match_builtin_name(paths: Sequence[PathLike]) -> str:
    """Return the built-in set that `paths` name, or an empty string. A file with that name takes precedence."""
    name = os.fspath(paths[0])
    if name not in get_builtin_titles() or Path(name).exists():
        return ""
    if len(paths) > 1:
        raise InputError(f"The built-in set {name} cannot be combined with other stimuli; got also {paths[1]}.")
    return name


def _bind_importer(importer: Importer[Sheet], sheet: Sheet) -> Importer[Sheet]:
    """Return an importer that applies its plan to `sheet`, and reads no file."""
    return replace(importer, load_table=lambda *_: wrap_sheet(sheet))


def load_stimuli(
    source: Stimuli | PathLike | Sequence[PathLike],
    plan: ImportPlan = DEFAULT_PLAN,
    *,
    importer: Importer[Sheet] = STIMULUS_IMPORTER,
) -> Stimuli:
    """Return the stimuli of a path, a list of paths, a name in the corpus library or the name of a built-in set.

    A `Stimuli` is returned unchanged. Raises an ImportQuestionError if `plan` leaves the reading in doubt.
    """
    if isinstance(source, Stimuli):
        return source
    paths: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise build_type_error("stimuli", "one or more paths, or the name of a library set or a built-in set", source)
    if builtin_name := _match_builtin_name(paths):
        sheet = build_builtin_sheet(builtin_name)
        if plan != DEFAULT_PLAN:
            sheet = _bind_importer(importer, sheet).read_files([], plan)
    else:
        sheet = importer.read_files(resolve_paths(paths, as_directory=True), plan)
    return read_design(sheet)


@dataclass(frozen=True, eq=False)
class StimuliInput(Parameter):
    """`Stimuli`: --file with its import options. A generated set also reads --items and --generator-seed."""

    importer: Importer[Sheet] = STIMULUS_IMPORTER

    def list_arguments(self) -> list[Argument]:
        builtin_names = ", ".join(get_builtin_titles())
        file_help = f"a table, a published set's files, folder or library name, or one of: {builtin_names}"
        items_help = "to generate for each attractor count"
        return [
            Argument("--file", type=Path, nargs="+", help=file_help),
            Argument("--items", type=int, default=DEFAULT_ITEM_COUNT, metavar="N", help=items_help),
            Argument("--generator-seed", type=int, metavar="N", help="of the generated items (default: --seed)"),
            *list_import_arguments(self.importer),
        ]

    def read_value(self, arguments: ParsedArguments) -> Stimuli:
        paths = arguments["--file"]
        if not paths:
            raise InputError("Name the stimuli with --file.")
        if builtin_name := _match_builtin_name(paths):
            seed_flag = "--generator-seed" if arguments.is_overridden("--generator-seed") else "--seed"
            sheet = build_builtin_sheet(builtin_name, arguments["--items"], arguments[seed_flag])
            if build_plan(arguments.namespace) != DEFAULT_PLAN:
                sheet = import_files(_bind_importer(self.importer, sheet), [], arguments)
        else:
            sheet = import_files(self.importer, resolve_paths(paths, arguments.warn, as_directory=True), arguments)
        # These include the files inside a directory.
        arguments.input_paths += sheet.paths
        return read_design(sheet)

    def write_value(self, value: Stimuli, command_line: CommandLine) -> None:
        sheet = value.sheet
        if sheet.file_names:
            if not sheet.paths:
                command_line.notes.append(
                    "Run it in the folder of the file that the project's table was imported from."
                )
            command_line.add_argument("--file", sheet.paths or sheet.file_names)
            command_line.add_plan(sheet.plan)
        elif builtin_name := find_builtin_name(sheet):
            command_line.add_argument("--file", builtin_name)
        else:
            command_line.add_unsaved_file("--file", "the table in the Stimuli view", "stimuli.xlsx")
            command_line.add_plan(sheet.plan.select_design_options())

    def convert_value(self, value: Any) -> Stimuli:
        return load_stimuli(value, importer=self.importer)
