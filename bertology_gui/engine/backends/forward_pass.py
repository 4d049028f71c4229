"""A forward pass through transformers' own layers, each of which receives only the tokens that it must compute."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bertology_gui.engine.backends.attention import AttentionContext, AttentionRecord, EarlyExit
from bertology_gui.engine.backends.packing import LayerPlan
from bertology_gui.progress import Progress

# A row index in the batch and a position in that row, both counted from 0.
BatchPosition = tuple[int, int]


@dataclass
class ForwardPass:
    """The options and records of one pass. Layers beyond `layer_plans` are skipped; if it is None, nothing is packed.

    `head_mask` is layers × rows × heads. If `output_positions` is given, the last layer's output may be NaN elsewhere.
    If `hidden_states` is a list, each layer's input is appended to it, as rows × positions × hidden size.
    """

    progress: Progress
    layer_plans: Sequence[LayerPlan] | None = None
    head_mask: Tensor | None = None
    output_positions: Sequence[BatchPosition] | None = None
    attention_record: AttentionRecord | None = None
    hidden_states: list[Tensor] | None = None

    def run_layer(
        self, layer_index: int, block: Callable[..., Tensor], hidden_state: Tensor, rotary_embeddings: Sequence[Tensor]
    ) -> Tensor:
        """Return the output of `block`, the layer at `layer_index` (from 0). Only the last output is unpacked."""
        head_mask = None if self.head_mask is None else self.head_mask[layer_index]
        context = AttentionContext(self.progress, head_mask=head_mask, record=self.attention_record)

        def run_block(inputs: Tensor, positions: Tensor | slice, context: AttentionContext) -> Tensor:
            if not rotary_embeddings:
                return block(inputs, attention_context=context)
            position_embeddings = tuple(embedding[:, positions] for embedding in rotary_embeddings)
            return block(inputs, attention_context=context, position_embeddings=position_embeddings)

        plans = self.layer_plans
        if plans is None:
            return run_block(hidden_state, slice(None), context)
        if self.hidden_states is not None and layer_index <= len(plans):
            if 0 < layer_index < len(plans):
                self.hidden_states.append(
                    _unpack_hidden_state(hidden_state, plans[layer_index - 1].packed_batch.packed_indices)
                )
            else:
                self.hidden_states.append(hidden_state)
        if layer_index >= len(plans):
            return hidden_state

        packed_batch, source_indices = plans[layer_index]
        if source_indices is not None:
            hidden_state = hidden_state.flatten(0, 1).index_select(0, source_indices)[None]
        context = replace(context, packed_batch=packed_batch)
        if layer_index + 1 < len(plans):
            return run_block(hidden_state, packed_batch.positions, context)

        packed_indices = packed_batch.packed_indices
        if self.output_positions:
            output_indices = np.unique(packed_indices[tuple(np.transpose(self.output_positions))])
        else:
            output_indices = np.arange(len(packed_batch.flat_indices))
        if 2 * len(output_indices) > len(packed_batch.flat_indices):
            return _unpack_hidden_state(run_block(hidden_state, packed_batch.positions, context), packed_indices)

        # Attention needs every token's key and value. The rest of the layer runs only at the output positions.
        output_selector = torch.as_tensor(output_indices, device=hidden_state.device)
        try:
            run_block(hidden_state, packed_batch.positions, replace(context, exits_early=True))
        except EarlyExit as early_exit:
            context = replace(context, precomputed_output=early_exit.attention_output[:, output_selector])
        outputs = run_block(hidden_state[:, output_selector], packed_batch.positions[output_selector], context)
        # All other positions point to one appended vector of NaN.
        outputs = nn.functional.pad(outputs, (0, 0, 0, 1), value=torch.nan)
        is_output = np.isin(packed_indices, output_indices)
        unpack_indices = np.where(is_output, np.searchsorted(output_indices, packed_indices), len(output_indices))
        return _unpack_hidden_state(outputs, unpack_indices)


def _unpack_hidden_state(hidden_state: Tensor, packed_indices: np.ndarray) -> Tensor:
    """Convert 1 × packed tokens × hidden size to rows × positions × hidden size."""
    flat_indices = torch.as_tensor(packed_indices.clip(0).ravel(), device=hidden_state.device)
    return hidden_state[0].index_select(0, flat_indices).unflatten(0, packed_indices.shape)


class _LayerWrapper(nn.Module):
    """Routes the calls of one transformer layer through `ForwardPass.run_layer`."""

    def __init__(self, block: nn.Module, layer_index: int) -> None:
        super().__init__()
        self.block = block
        self._layer_index = layer_index
        # ModernBERT reads this attribute of each layer.
        self.attention_type = getattr(block, "attention_type", None)

    def forward(self, hidden_state: Tensor, *arguments: Any, forward_pass: ForwardPass, **options: Any) -> Tensor:
        def call_block(inputs: Tensor, **overrides: Any) -> Tensor:
            return self.block(inputs, *arguments, **options | overrides)

        rotary_embeddings = options.get("position_embeddings", ())
        return forward_pass.run_layer(self._layer_index, call_block, hidden_state, rotary_embeddings)


def wrap_layers(backbone: nn.Module) -> None:
    """Wrap each layer in place. Calls then need `forward_pass`, and `attention_context` for any other attention."""
    blocks = next(module for module in backbone.modules() if isinstance(module, nn.ModuleList))
    for layer_index, block in enumerate(blocks):
        blocks[layer_index] = _LayerWrapper(block, layer_index)
