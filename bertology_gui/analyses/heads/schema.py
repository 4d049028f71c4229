"""The stored keys of a head analysis, as in resources/heads and the output of `heads --save`."""

from typing import Annotated, Any

from bertology_gui.formats.schema import JSON_ARRAY, Number, Schema, StringTuple

# relation, layer, head, accuracy, baseline, direction, offset, low, high, count, and then the layer, head and accuracy
# of the best head in the reverse direction. Layers and heads count from 1.
type StoredRelationRow = Annotated[
    tuple[str, int, int, Number, Number, str, int, Number, Number, int, int, int, Number], JSON_ARRAY
]
# mention type, layer, head, accuracy, nearest-mention baseline, head-match baseline, low, high, count.
type StoredMentionRow = Annotated[tuple[str, int, int, Number, Number, Number, Number, Number, int], JSON_ARRAY]
# (layers, heads)
type StoredHeadMatrix = list[list[Number]]


class StoredProvenance(Schema):
    """What computed the result. `options` is empty, and `heads_off` has (layer, head) pairs."""

    model: str
    revision: str
    device: str
    is_causal: bool
    options: dict[str, Any]
    seed: int | None
    version: str
    heads_off: Annotated[tuple[Annotated[tuple[int, int], JSON_ARRAY], ...], JSON_ARRAY] = ()


class StoredCorpusSample(Schema):
    """The sentences that were analysed. `words` has the word count of each split."""

    corpus: str
    origin: str
    words: dict[str, int]
    is_sample: bool


class StoredHeadsResult(Schema):
    """A head analysis without its sentences. `accuracies` has one matrix per direction for each relation."""

    provenance: StoredProvenance
    notices: StringTuple
    study: StoredCorpusSample
    fingerprint: str
    relations: list[StoredRelationRow]
    accuracies: dict[str, list[StoredHeadMatrix]]
    statistics: dict[str, StoredHeadMatrix]
    uniform: dict[str, Number]
    plane: list[list[Number]]
    mentions: list[StoredMentionRow]
    mention_accuracies: dict[str, StoredHeadMatrix]
