"""The user's decisions about how a file is read, and the questions that inference leaves open."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, NamedTuple

from bertology_gui.errors import InputError
from bertology_gui.formats.tables.delimited_text import DELIMITERS

MARKUP_POLICIES = ("remove", "keep")


class ImportCheck(StrEnum):
    """The plausibility checks that are not about one column, and that the user can overrule by name."""

    ONE_CONDITION = "one-condition"
    EXCLUDED_ROWS = "excluded-rows"
    SKIPPED_FILES = "skipped-files"
    MISSING_WORDS = "missing-words"
    DISSIMILAR_VERSIONS = "dissimilar-versions"
    STARRED_GOOD = "starred-good"
    SHIFTED_REGIONS = "shifted-regions"


@dataclass(frozen=True, kw_only=True)
class ImportPlan:
    """The user's decisions about how a file is read.

    Each field is a command-line option. Whatever is left at its default is inferred from the file.

    Columns are named by heading, or by their number counted from 1.
    """

    sheet: str = ""
    encoding: str = ""
    delimiter: str = ""
    # The line of the headings; 0 if there are none.
    header_row: int | None = None
    # (column, role) pairs.
    columns: tuple[tuple[str, str], ...] = ()
    # Each is a condition's name followed by the columns that make its sentence.
    conditions: tuple[tuple[str, ...], ...] = ()
    # The conditions that consecutive rows cycle through.
    alternate: tuple[str, ...] = ()
    # The conditions of equally long blocks of rows, each with the same items in the same order.
    blocks: tuple[str, ...] = ()
    # The levels of a factor whose sentences are the acceptable ones.
    good: tuple[str, ...] = ()
    region_marker: str = ""
    critical_region: str = ""
    markup: str = ""
    read_hidden_rows: bool = False
    accept: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        allowed_values: dict[str, Sequence[str]] = {"delimiter": [*DELIMITERS], "markup": MARKUP_POLICIES}
        for name, choices in allowed_values.items():
            if getattr(self, name) not in ("", *choices):
                raise InputError(f"{name} must be one of {', '.join(choices)}; got “{getattr(self, name)}”.")
        if any(len(condition) < 2 for condition in self.conditions):
            raise InputError("A condition needs a name, followed by the columns that make its sentence.")

    def merge_plan(self, other_plan: ImportPlan) -> ImportPlan:
        """Return this plan with the decisions of `other_plan` added, which take precedence."""
        changes = other_plan.get_non_default_options()
        changes["columns"] = tuple((dict(self.columns) | dict(other_plan.columns)).items())
        changes["accept"] = tuple(dict.fromkeys([*self.accept, *other_plan.accept]))
        return replace(self, **changes)

    def select_file_options(self) -> ImportPlan:
        """Return only the decisions that can affect how files become a table."""
        return ImportPlan(
            sheet=self.sheet,
            encoding=self.encoding,
            delimiter=self.delimiter,
            header_row=self.header_row,
            read_hidden_rows=self.read_hidden_rows,
            accept=tuple(check for check in self.accept if check == ImportCheck.SKIPPED_FILES),
        )

    def select_design_options(self) -> ImportPlan:
        """Return only the decisions that a saved sheet of stimuli does not express by itself."""
        return ImportPlan(
            good=self.good,
            region_marker=self.region_marker,
            critical_region=self.critical_region,
            markup=self.markup,
            accept=self.accept,
        )

    def get_non_default_options(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults."""
        values = asdict(self)
        return {option.name: values[option.name] for option in fields(self) if values[option.name] != option.default}

    def to_arguments(self) -> list[str]:
        """Return the command-line options that state this plan."""
        arguments = []
        for name, value in self.get_non_default_options().items():
            flag = f"--{name.replace('_', '-')}"
            if name == "columns":
                arguments += _format_option(flag, [f"{column}={role}" for column, role in value])
            elif name == "conditions":
                arguments += [argument for condition in value for argument in ("--condition", *condition)]
            elif value is True:
                arguments.append(flag)
            else:
                arguments += _format_option(flag, value if isinstance(value, tuple) else [str(value)])
        return arguments


DEFAULT_PLAN = ImportPlan()


def _format_option(flag: str, values: Sequence[str]) -> list[str]:
    """Return the command-line arguments for one option.

    A value that begins with a dash must be attached to its flag, or it would be taken for another option.
    """
    if any(value.startswith("-") for value in values):
        return [f"{flag}={value}" for value in values]
    return [flag, *values]


def build_column_plan(roles: Mapping[str, str]) -> ImportPlan:
    """Return a plan that only states the roles of some columns."""
    return ImportPlan(columns=tuple((column, str(role)) for column, role in roles.items()))


@dataclass(frozen=True)
class ImportQuestion:
    """A failed plausibility check. `choices` maps the label of each answer to the decisions that it stands for."""

    message: str
    choices: Mapping[str, ImportPlan] = field(default_factory=dict)


class PreviewRow(NamedTuple):
    """One input of the model, divided into `regions`. `critical_index` counts from 0."""

    label: str
    text: str
    regions: Sequence[str] = ()
    critical_index: int | None = None


class ImportQuestionError(InputError):
    """The file can be read in several ways, or the inferred reading is implausible."""

    def __init__(self, source_name: str, questions: Sequence[ImportQuestion], details: str = "") -> None:
        super().__init__(f"{source_name}: {' '.join(question.message for question in questions)}")
        self.source_name = source_name
        self.questions = questions
        self.details = details
