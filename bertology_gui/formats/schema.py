"""The base of the schemas of stored documents.

A schema's field names and their order are the keys of a file format, and must not be renamed or reordered. Runtime
classes are converted to and from schemas field by field, so that their own names are free to change. Schema modules
load pydantic, so import them with `lazy import`.
"""

import reprlib
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Strict, ValidationError

# Makes a tuple field accept a JSON array. Its elements are still validated strictly.
JSON_ARRAY = Strict(False)

type StringTuple = Annotated[tuple[str, ...], JSON_ARRAY]
# Unlike `float`, this writes an integer without a decimal point.
type Number = int | float


class Schema(BaseModel):
    """A stored JSON object. Values are never coerced to another type, and unknown keys are rejected."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def from_document(cls, document: object) -> Self:
        """Validate parsed JSON. Raise ValueError with the key and the value of the first invalid entry."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            details = error.errors()[0]
            key = ".".join(map(str, details["loc"]))[:80] or "document"
            raise ValueError(f"{key}: {details['msg']}; got {reprlib.repr(details['input'])}") from error

    def to_document(self) -> dict[str, Any]:
        """Return the fields in their declared order, ready for `json.dumps`."""
        return self.model_dump()


class FormatHeader(Schema, extra="ignore"):
    """The version of a document, which is checked before the rest because a newer format can have any other keys."""

    format_version: int
