"""The attention function that transformers calls in every layer: it records weights, ablates heads and cancels jobs."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers.masking_utils import eager_mask
lazy from transformers import AttentionInterface, AttentionMaskInterface

from bertology_gui.engine.backends.packing import PackedBatch
from bertology_gui.engine.deferred_scipy import import_loss_functions
from bertology_gui.progress import NULL_PROGRESS, Progress

ATTENTION_IMPLEMENTATION = "bertology"


@dataclass
class AttentionRecord:
    """One tensor for each layer. Queries are already scaled, so query · key is the score before the softmax."""

    weights: list[Tensor] = field(default_factory=list)
    queries: list[Tensor] = field(default_factory=list)
    keys: list[Tensor] = field(default_factory=list)


@dataclass
class AttentionContext:
    """The options for one layer's attention. `head_mask` is rows × heads: 0 for an ablated head, otherwise 1.

    If `exits_early`, the output is raised in `EarlyExit`. A `precomputed_output` is returned without any computation.
    """

    progress: Progress = NULL_PROGRESS
    packed_batch: PackedBatch | None = None
    head_mask: Tensor | None = None
    record: AttentionRecord | None = None
    exits_early: bool = False
    precomputed_output: Tensor | None = None


class EarlyExit(Exception):
    """Raised to leave a layer as soon as its attention output is computed."""

    def __init__(self, attention_output: Tensor) -> None:
        super().__init__()
        self.attention_output = attention_output


def _compute_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    *,
    attention_context: AttentionContext,
    **options: Any,
) -> tuple[Tensor, None]:
    """Return the attention output, rows × positions × heads × head size, and None in place of the weights."""
    attention_context.progress.raise_if_cancelled()
    if attention_context.precomputed_output is not None:
        return attention_context.precomputed_output, None
    scaling = options.get("scaling") or query.shape[-1] ** -0.5
    packed_batch = attention_context.packed_batch
    head_mask = attention_context.head_mask
    if packed_batch:
        query, key, value = map(packed_batch.unpack_rows, (query, key, value))
        mask = packed_batch.select_rows(mask)
        head_mask = packed_batch.select_rows(head_mask)
    queries_per_key = query.shape[1] // key.shape[1]
    if queries_per_key > 1:
        key = key.repeat_interleave(queries_per_key, 1)
        value = value.repeat_interleave(queries_per_key, 1)
    if record := attention_context.record:
        query = query * scaling
        scores = query @ key.transpose(2, 3)
        if mask is not None:
            scores.add_(mask)
        weights = scores.softmax(-1)
        record.weights.append(weights)
        record.queries.append(query)
        record.keys.append(key)
        output = weights @ value
    else:
        output = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask, scale=scaling)
    if head_mask is not None:
        output = output * head_mask[:, :, None, None]
    output = output.transpose(1, 2)
    if packed_batch:
        output = packed_batch.pack_rows(output)
    output = output.contiguous()
    if attention_context.exits_early:
        raise EarlyExit(output)
    return output, None


import_loss_functions()
AttentionInterface.register(ATTENTION_IMPLEMENTATION, _compute_attention)
AttentionMaskInterface.register(ATTENTION_IMPLEMENTATION, eager_mask)
