"""The base class of every analysis result, and the record of how a result was computed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bertology_gui.engine.inputs import HeadId
from bertology_gui.formats.tables.output import Table
from bertology_gui.text.formatting import format_heads
from bertology_gui.version import __version__

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_TITLE_HEADS = 6
_REVISION_LENGTH = 12


@dataclass(frozen=True)
class Provenance:
    """The model, device and request that produced a result.

    `request` is None for a result that was read from a file.
    `seed` is the seed of any sampling, splits and probe training.
    """

    model: str
    revision: str
    device: str
    is_causal: bool
    request: Any
    seed: int | None = None
    version: str = __version__
    ablated_heads: tuple[HeadId, ...] = ()

    @classmethod
    def from_request(cls, engine: Engine, request: Any, seed: int | None = None) -> Provenance:
        """Return the provenance of running `request` on `engine`."""
        model_entry = engine.entry
        model_name = model_entry.title if model_entry.is_local_directory else model_entry.name
        revision = model_entry.revision or f"weights {engine.fingerprint}"
        return cls(
            model_name, revision, engine.device, engine.is_causal, request, seed, ablated_heads=engine.ablated_heads
        )

    @property
    def full_model_name(self) -> str:
        """The model's full name followed by all ablated heads, for a table."""
        if not self.ablated_heads:
            return self.model
        return f"{self.model} without {format_heads(self.ablated_heads)}"

    @property
    def model_title(self) -> str:
        """The model's short name followed by the first few ablated heads, for a title or caption."""
        short_name = Path(self.model).name
        if not self.ablated_heads:
            return short_name
        return f"{short_name} without {format_heads(self.ablated_heads, _MAX_TITLE_HEADS)}"

    def __str__(self) -> str:
        revision_kind, _, revision_hash = self.revision.rpartition(" ")
        description = (
            f"Computed with {self.model} ({revision_kind or 'revision'} {revision_hash[:_REVISION_LENGTH]}) in float32 "
            f"on the {self.device.upper()} by BERTology {self.version}."
        )
        if self.ablated_heads:
            description += f" The output of {format_heads(self.ablated_heads)} was set to zero."
        return description


@dataclass(frozen=True, eq=False)
class Result[RequestT](ABC):
    """The output of an analysis. `notices` are warnings that the user should read with the numbers."""

    provenance: Provenance
    notices: tuple[str, ...]

    @property
    def request(self) -> RequestT:
        """The request that this result answers."""
        return self.provenance.request

    @abstractmethod
    def build_table(self) -> Table:
        """Return the main numbers as a tidy table."""

    @property
    @abstractmethod
    def method_description(self) -> str:
        """The definition of the numbers, for a paper's methods section."""

    @property
    def methods_text(self) -> str:
        """The definition of the numbers, followed by their provenance."""
        return f"{self.method_description} {self.provenance}"


class ResultWithDefinition[RequestT](Result[RequestT]):
    """A result whose `method_description` is composed by its analysis and stored in its `method_definition` field."""

    method_definition: str

    @property
    def method_description(self) -> str:
        return self.method_definition
