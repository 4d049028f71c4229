"""Log probabilities of selected tokens, computed in vocabulary chunks so that the full logits are never in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bertology_gui.engine.backends.matmul import apply_linear

# The approximate number of logits in one chunk. On the CPU they then stay in the cache.
_CPU_CHUNK_LOGIT_COUNT = 2**20
_ACCELERATOR_CHUNK_LOGIT_COUNT = 2**26
_CHUNK_SIZE_MULTIPLE = 1024


def detach_output_projection(model: Any) -> None:
    """Move the last layer of the language-model head to `model.output_projection`; the head then returns its input."""
    projection = model.get_output_embeddings()
    module_name = next(name for name, module in model.named_modules() if module is projection)
    model.set_submodule(module_name, nn.Identity())
    model.output_projection = projection


def compute_chunked_log_probs(
    projection: Any, hidden_states: Tensor, state_indices: np.ndarray, token_ids: np.ndarray, token_set: Sequence[int]
) -> np.ndarray:
    """Return queries × 2, in nats: the log probability of each of `token_ids`, and that of all of `token_set`.

    Query i reads row `state_indices[i]` of `hidden_states`. The second column is 0 if `token_set` is empty.
    """
    vocabulary_size = len(projection.weight)
    device = hidden_states.device
    logit_count = _CPU_CHUNK_LOGIT_COUNT if device.type == "cpu" else _ACCELERATOR_CHUNK_LOGIT_COUNT
    chunk_size = max(1, logit_count // (len(hidden_states) * _CHUNK_SIZE_MULTIPLE)) * _CHUNK_SIZE_MULTIPLE
    set_mask = torch.zeros(vocabulary_size, device=device)
    set_mask.index_fill_(0, torch.tensor(token_set, device=device).long(), 1)
    token_logits = torch.empty(len(state_indices), device=device)
    chunk_statistics = []
    for start in range(0, vocabulary_size, chunk_size):
        chunk = slice(start, start + chunk_size)
        query_indices = np.flatnonzero(token_ids // chunk_size == start // chunk_size)
        bias = None if projection.bias is None else projection.bias[chunk]
        logits = apply_linear(hidden_states, projection.weight[chunk], bias)
        token_logits[torch.from_numpy(query_indices)] = logits[
            state_indices[query_indices], token_ids[query_indices] - start
        ]
        max_logits = logits.amax(1)
        exponentials = logits.sub_(max_logits[:, None]).exp_()
        chunk_totals = exponentials.sum(1)
        set_totals = exponentials.mul_(set_mask[chunk]).sum(1) if token_set else chunk_totals
        chunk_statistics.append(torch.stack([max_logits, chunk_totals, set_totals]))
    chunk_maxima, *chunk_exp_sums = torch.stack(chunk_statistics, 1).cpu().numpy().astype(np.float64)
    with np.errstate(divide="ignore"):
        log_sums = np.logaddexp.reduce(chunk_maxima + np.log(chunk_exp_sums), 1)
        log_normalizers, log_set_totals = log_sums[:, state_indices]
    return np.stack([token_logits.cpu().numpy() - log_normalizers, log_set_totals - log_normalizers], 1)
