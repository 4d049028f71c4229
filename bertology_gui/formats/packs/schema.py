"""The stored keys of a pack's manifest. A pack's id is the hash of this JSON, so the order of the keys matters."""

from typing import Self

from pydantic import Field, model_validator

from bertology_gui.formats.schema import Schema


class StoredPackFile(Schema):
    """A file of an item. `name` is relative to the item's directory, and `size` is in bytes."""

    name: str
    size: int = Field(ge=0)
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class StoredPackItem(Schema):
    """A model, a corpus, or one file of another kind."""

    kind: str
    name: str
    title: str
    folder: str
    licence: str = "Not stated"
    credit: str = ""
    source: str = ""
    details: dict[str, str] = Field(default_factory=dict)
    files: list[StoredPackFile] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        is_single_file = self.kind in ("probes", "stimuli", "lessons") and len(self.files) == 1
        if self.kind not in ("models", "corpora") and not is_single_file:
            raise ValueError(f"an item of kind {self.kind[:20]!r} cannot have {len(self.files)} files")
        return self


class StoredPackManifest(Schema, extra="ignore"):
    """The content of bertology-pack.json."""

    format_version: int
    title: str
    items: list[StoredPackItem]
