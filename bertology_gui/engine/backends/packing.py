"""Packing a padded batch into one sequence, without padding and without tokens whose hidden states are duplicates."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bertology_gui.engine.inputs import ModelInput, assign_prefix_ids


class PackedBatch:
    """The mapping between a padded batch and its packed sequence.

    Outside attention, a layer treats each token independently, so it can process the packed sequence as one row.

    `packed_indices` is rows × positions: each token's index in the packed sequence, or -1 for padding. For each packed
    token, `flat_indices` has its first occurrence in the flattened batch, and `positions` its position in that row.
    """

    def __init__(self, packed_indices: np.ndarray, device: str) -> None:
        unique_indices, first_occurrences = np.unique(packed_indices, return_index=True)
        row_length = packed_indices.shape[1]
        self.packed_indices = packed_indices
        self.flat_indices = first_occurrences[unique_indices >= 0]
        self.positions = torch.as_tensor(self.flat_indices % row_length, device=device)
        # A row is active if it has the first occurrence of any token. Attention is computed for active rows only.
        active_rows, active_row_indices = np.unique(self.flat_indices // row_length, return_inverse=True)
        self._is_dense = len(self.flat_indices) == len(active_rows) * row_length
        self._active_rows = torch.as_tensor(active_rows, device=device)
        self._active_row_indices = torch.as_tensor(active_row_indices, device=device)
        self._unpack_indices = torch.as_tensor(packed_indices[active_rows].clip(0), device=device)

    def unpack_rows(self, values: Tensor) -> Tensor:
        """Convert 1 × heads × packed tokens × head size to active rows × heads × positions × head size."""
        token_values = values[0].transpose(0, 1)
        if not self._is_dense:
            token_values = token_values.index_select(0, self._unpack_indices.ravel())
        return token_values.unflatten(0, self._unpack_indices.shape).transpose(1, 2)

    def pack_rows(self, values: Tensor) -> Tensor:
        """Convert active rows × positions × heads × head size to 1 × packed tokens × heads × head size."""
        token_values = values.flatten(0, 1)
        if not self._is_dense:
            token_values = token_values.index_select(0, self._active_row_indices * values.shape[1] + self.positions)
        return token_values[None]

    def select_rows(self, mask: Tensor | None) -> Tensor | None:
        """Return the active rows of `mask`, whose first axis is the batch's rows, or 1 if it is broadcast."""
        if mask is None or len(mask) <= len(self._active_rows):
            return mask
        return mask[self._active_rows]


class LayerPlan(NamedTuple):
    """One layer's packing. `source_indices` has each packed token's index in the layer below, or None if unchanged."""

    packed_batch: PackedBatch
    source_indices: Tensor | None


def append_patch_sources(inputs: Sequence[ModelInput]) -> list[ModelInput]:
    """Return `inputs`, followed by the distinct inputs from which their patches take activations."""
    return [*inputs, *dict.fromkeys(_get_source_input(model_input) for model_input in inputs if model_input.patch)]


def _get_source_input(model_input: ModelInput) -> ModelInput:
    assert model_input.patch
    return ModelInput(model_input.patch.source_token_ids, model_input.segment_ids, model_input.ablated_head)


def _drop_later_interventions(model_input: ModelInput, layer: int) -> ModelInput:
    """Return `model_input` without an ablation or a patch that affects only the layers above `layer`."""
    ablated_head = model_input.ablated_head
    if ablated_head and ablated_head[0] > layer:
        ablated_head = None
    patch = model_input.patch
    if patch and patch.layer >= layer:
        patch = None
    return ModelInput(model_input.token_ids, model_input.segment_ids, ablated_head, patch)


def _assign_packed_indices(inputs: Sequence[ModelInput], is_causal: bool, deduplicates: bool) -> np.ndarray:
    """Return `PackedBatch.packed_indices`. Tokens share an index if their context and interventions are equal."""
    group_keys: Sequence[Hashable]
    if not deduplicates:
        group_keys = [(row_index,) for row_index in range(len(inputs))]
    elif is_causal:
        group_keys = [model_input.interventions for model_input in inputs]
    else:
        group_keys = inputs
    packed_indices = np.full((len(inputs), max(len(model_input.token_ids) for model_input in inputs)), -1)
    for row, prefix_ids in zip(packed_indices, assign_prefix_ids(inputs, group_keys), strict=True):
        row[: len(prefix_ids)] = prefix_ids
    return packed_indices


def plan_layers(
    batch: Sequence[ModelInput], layer_count: int, is_causal: bool, deduplicates: bool, device: str
) -> list[LayerPlan]:
    """Return a plan for each of the first `layer_count` layers. `batch` must include the sources of its patches."""
    max_length = max(len(model_input.token_ids) for model_input in batch)
    previous_indices = np.arange(len(batch) * max_length).reshape(len(batch), max_length)
    previous_inputs: list[ModelInput] = []
    plans: list[LayerPlan] = []
    for layer in range(1, layer_count + 1):
        inputs = [_drop_later_interventions(model_input, layer) for model_input in batch]
        if inputs == previous_inputs:
            plans.append(LayerPlan(plans[-1].packed_batch, None))
            continue
        packed_batch = PackedBatch(_assign_packed_indices(inputs, is_causal, deduplicates), device)
        source_indices = previous_indices.copy()
        for row_index, model_input in enumerate(batch):
            if model_input.patch and model_input.patch.layer == layer - 1:
                positions = list(model_input.patch.positions)
                source_row_index = batch.index(_get_source_input(model_input))
                source_indices[row_index, positions] = previous_indices[source_row_index, positions]
        packed_sources = source_indices.ravel()[packed_batch.flat_indices]
        plans.append(LayerPlan(packed_batch, torch.as_tensor(packed_sources, device=device)))
        previous_indices = packed_batch.packed_indices
        previous_inputs = inputs
    return plans
