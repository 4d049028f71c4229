"""The options that make an import plan, and the report of what a plan leaves open."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.importer import Importer
from bertology_gui.formats.importing.plan import MARKUP_POLICIES, ImportCheck, ImportPlan, ImportQuestionError
from bertology_gui.formats.tables.delimited_text import DELIMITERS
from bertology_gui.framework.command_line.arguments import Argument, ParsedArguments
from bertology_gui.text.shell_quoting import get_platform_shells, join_arguments

_LIST_ARGUMENT_SETTINGS: dict[str, Any] = {"nargs": "+", "action": "extend"}
# By the name of the plan's field. An importer has those that its `options` list.
_OPTIONAL_ARGUMENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "conditions": (
        "--condition",
        {"nargs": "+", "action": "append", "metavar": ("NAME", "COLUMN"), "help": "the columns that make its sentence"},
    ),
    "alternate": (
        "--alternate",
        {**_LIST_ARGUMENT_SETTINGS, "metavar": "NAME", "help": "the conditions that the rows cycle through"},
    ),
    "blocks": (
        "--blocks",
        {**_LIST_ARGUMENT_SETTINGS, "metavar": "NAME", "help": "the conditions of equally long blocks of rows"},
    ),
    "good": (
        "--good",
        {**_LIST_ARGUMENT_SETTINGS, "metavar": "LEVEL", "help": "the condition or level whose sentences are good"},
    ),
    "region_marker": ("--region-marker", {"metavar": "TEXT", "help": "what separates regions in a sentence, or none"}),
    "critical_region": ("--critical-region", {"metavar": "NAME|N"}),
    "markup": ("--markup", {"choices": MARKUP_POLICIES, "help": "what to do with tags, brackets and other marks"}),
    "read_hidden_rows": ("--read-hidden-rows", {"action": "store_true", "help": "and those that are struck out"}),
}


def list_import_arguments(importer: Importer[Any]) -> list[Argument]:
    """Return the arguments of a command whose --file is read by `importer`."""
    create_argument = partial(Argument, group="how the file is read (inferred where not given)")
    roles = ", ".join(importer.roles)
    arguments = [
        create_argument(
            "--columns", **_LIST_ARGUMENT_SETTINGS, metavar="COLUMN=ROLE", help=f"by heading or number. Roles: {roles}"
        ),
        create_argument("--sheet", metavar="NAME", help="of a workbook that has several"),
        create_argument("--encoding", metavar="CODEC", help="such as cp1252 or shift_jis"),
        create_argument("--delimiter", choices=list(DELIMITERS)),
        create_argument("--header-row", type=int, metavar="N", help="the line of the headings; 0 if there are none"),
    ]
    for name in importer.options:
        flag, settings = _OPTIONAL_ARGUMENTS[name]
        arguments.append(create_argument(flag, dest=name, **settings))
    checks = [check.value for check in ImportCheck]
    accept_argument = create_argument(
        "--accept", **_LIST_ARGUMENT_SETTINGS, choices=checks, metavar="CHECK", help=f"overrule: {', '.join(checks)}"
    )
    return [*arguments, accept_argument]


def build_plan(options: Namespace) -> ImportPlan:
    """Return the plan that the options state. Roles without a column's name go to the columns in order."""
    values = {option.name: getattr(options, option.name, None) for option in fields(ImportPlan)}
    plan_fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in values.items() if value is not None
    }
    plan_fields["conditions"] = tuple(map(tuple, values["conditions"] or ()))
    columns = []
    for column_number, column_assignment in enumerate(values["columns"] or (), 1):
        heading, separator, role = column_assignment.rpartition("=")
        columns.append((heading if separator else str(column_number), role))
    plan_fields["columns"] = tuple(columns)
    return ImportPlan(**plan_fields)


def import_files[T](importer: Importer[T], paths: Sequence[Path], arguments: ParsedArguments) -> T:
    """Read the files as the arguments say, and report the roles of the columns as a warning."""
    options = arguments.namespace
    arguments.input_paths += paths
    proposal = importer.inspect_files(paths, build_plan(options))
    unnamed_count = sum("=" not in column_assignment for column_assignment in options.columns or ())
    if unnamed_count not in (0, len(proposal.table.headings)):
        raise InputError(
            f"--columns needs a role for each of the table's {len(proposal.table.headings)} columns, or the form "
            "HEADING=ROLE for some."
        )
    imported_data = proposal.require_value()
    if (roles := proposal.describe_roles()) and not proposal.table.published_sheet:
        arguments.warn(f"{roles} Change that with --columns HEADING=ROLE.")
    return imported_data


def describe_questions(error: ImportQuestionError) -> str:
    """Return each open question with the options that would settle it."""
    lines = []
    for question in error.questions:
        lines.append(f"{error.source_name}: {question.message}")
        for label, plan in question.choices.items():
            lines.append(f"  {label}: add {join_arguments(plan.to_arguments(), get_platform_shells()[0])}")
    lines += [error.details] if error.details else []
    lines.append("Nothing was scored. --columns HEADING=ROLE sets a column's role; --help lists the roles and layouts.")
    return "\n".join(lines)
