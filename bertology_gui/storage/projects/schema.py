"""The stored keys of project formats 1 and 2 and of recovery files. docs/formats.md describes the format."""

from typing import Annotated

from pydantic import Field, RootModel

from bertology_gui.formats.schema import JSON_ARRAY, Schema, StringTuple

# Recovery stores each blob in a file of this name, so the name must not be a path.
type BlobName = Annotated[str, Field(pattern=r"^([0-9a-f]{32}\.json\.z)?$")]


class StoredFigure(Schema):
    """A pinned or last-shown figure. Format 1 lacks `stimuli`, `checksums` and `plans`."""

    title: str
    caption: str
    methods: str
    command: str
    scene: dict[str, str]
    drawings: BlobName
    table: BlobName
    is_pinned: bool = True
    is_panel: bool = True
    stimuli: BlobName = ""
    checksums: dict[str, str] = Field(default_factory=dict)
    plans: dict[str, str] = Field(default_factory=dict)


class StoredProject(Schema):
    """The content of project.json. Format 1 lacks `runs` and `plans`."""

    format_version: int
    scene: dict[str, str] = Field(default_factory=dict)
    settings: dict[str, dict[str, str]] = Field(default_factory=dict)
    sentences: list[dict[str, str]] = Field(default_factory=list)
    corpus: list[str] = Field(default_factory=list)
    stimuli: BlobName = ""
    notes: str = ""
    lesson_notes: dict[str, dict[str, str]] = Field(default_factory=dict)
    lesson: list[str] = Field(default_factory=list)
    figures: list[StoredFigure] = Field(default_factory=list)
    columns: int = 2
    pasted: BlobName = ""
    runs: list[BlobName] = Field(default_factory=list)
    plans: dict[str, str] = Field(default_factory=dict)


class StoredSheet(Schema):
    """A table of stimuli. `plan` is a StoredImportPlan as JSON text. Format 1 lacks the last three keys."""

    title: str
    headings: StringTuple
    roles: StringTuple
    rows: Annotated[tuple[StringTuple, ...], JSON_ARRAY]
    benchmark: str = ""
    method: str | None = None
    region_names: dict[str, StringTuple]
    spaces_all_regions: bool = False
    plan: str = "{}"
    file_names: StringTuple = ()
    notices: StringTuple = ()


class StoredImportPlan(Schema):
    """An import plan. Only the values that differ from these defaults are written."""

    sheet: str = ""
    encoding: str = ""
    delimiter: str = ""
    header_row: int | None = None
    columns: Annotated[tuple[Annotated[tuple[str, str], JSON_ARRAY], ...], JSON_ARRAY] = ()
    conditions: Annotated[tuple[StringTuple, ...], JSON_ARRAY] = ()
    alternate: StringTuple = ()
    blocks: StringTuple = ()
    good: StringTuple = ()
    region_marker: str = ""
    critical_region: str = ""
    markup: str = ""
    read_hidden_rows: bool = False
    accept: StringTuple = ()


class StoredOrigin(RootModel[tuple[str, str]]):
    """A recovery directory's origin.json: the path and checksum of the project file, both empty if it has none."""
