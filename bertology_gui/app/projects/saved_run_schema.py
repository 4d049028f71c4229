"""The stored keys of a finished probe run in a project."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bertology_gui.formats.schema import JSON_ARRAY, Number, Schema
from bertology_gui.probes.schema import StoredCurve

_OMIT_IF_NONE = Field(exclude_if=lambda value: value is None)


class StoredProbingOptions(Schema):
    """The options of a run of label probes."""

    task: str
    seed: int
    quick: bool
    untrained: bool
    description_length: bool
    mlp: bool
    mix: bool


class StoredParsingOptions(Schema):
    """The options of a run of tree probes."""

    seed: int
    quick: bool
    ranks: bool


class StoredDescriptionLength(Schema):
    """The code length at each layer and those of two baseline codes, in bits, for `items` labelled items."""

    bits: list[Number]
    uniform_bits: Number
    prior_bits: Number
    items: int


class StoredScalarMix(Schema):
    """A scalar mix. `expected_layer` is an estimate followed by the bounds of its interval."""

    weights: list[Number]
    cumulative: StoredCurve
    expected_layer: Annotated[tuple[Number, Number, Number], JSON_ARRAY] | None


class StoredRankScores(Schema):
    """The structural probe's scores at one layer, for each of `ranks`."""

    layer: int
    ranks: list[int]
    curves: dict[str, StoredCurve]


class StoredProbeRun(Schema, extra="ignore"):
    """A run's options and results. The window adds the keys model, corpus_checksum, probes and is_in_use."""

    kind: Literal["labels", "trees"]
    options: StoredProbingOptions | StoredParsingOptions
    is_trained: bool
    word_counts: dict[str, int]
    notices: list[str]
    curves: dict[str, StoredCurve]
    code: Annotated[StoredDescriptionLength | None, _OMIT_IF_NONE] = None
    mix: Annotated[StoredScalarMix | None, _OMIT_IF_NONE] = None
    ranks: Annotated[StoredRankScores | None, _OMIT_IF_NONE] = None

    @model_validator(mode="after")
    def _check_options_match_kind(self) -> Self:
        if (self.kind == "labels") != isinstance(self.options, StoredProbingOptions):
            raise ValueError(f"options do not belong to a run of kind {self.kind!r}")
        return self
