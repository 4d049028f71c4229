"""The engine's inputs and queries, and their division into batches."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from bertology_gui.progress import Progress

# A layer and a head, both counted from 1.
HeadId = tuple[int, int]
# Attention pads each row to the longest. A padded batch may have this many times the token budget.
_MAX_PADDING_FACTOR = 6
# The last batch may exceed the budget by this factor, since a few remaining rows cost nearly as much as a full batch.
_MAX_LAST_BATCH_FACTOR = 1.25


class ActivationPatch(NamedTuple):
    """Replaces the output of `layer` (0 is the embeddings) at `positions` with its output for `source_token_ids`.

    The source must have as many tokens as the patched input.
    """

    source_token_ids: tuple[int, ...]
    layer: int
    positions: tuple[int, ...]


class ModelInput(NamedTuple):
    """One token sequence for the model, optionally with an ablated head or an activation patch."""

    token_ids: tuple[int, ...]
    segment_ids: tuple[int, ...]
    ablated_head: HeadId | None = None
    patch: ActivationPatch | None = None

    @property
    def interventions(self) -> tuple[HeadId | None, ActivationPatch | None]:
        return self.ablated_head, self.patch

    def get_prefix(self, length: int) -> ModelInput:
        """Return the first `length` tokens, with the same interventions."""
        patch = self.patch
        if patch:
            positions = tuple(position for position in patch.positions if position < length)
            patch = ActivationPatch(patch.source_token_ids[:length], patch.layer, positions)
        return ModelInput(self.token_ids[:length], self.segment_ids[:length], self.ablated_head, patch)


class LogProbQuery(NamedTuple):
    """A request for the log probability of `token_id` in the model's output at `position`, counted from 0.

    For a classifier or a tagger, `token_id` is a label index, and a classifier has only position 0. For a question
    answering model, `position` is 0 for the answer's start or 1 for its end, and `token_id` is a position in the input.
    """

    model_input: ModelInput
    position: int
    token_id: int
    weight: float = 1.0


class GenerationStep(NamedTuple):
    """The most probable tokens at one step of generation, with log probabilities in nats. The first is generated."""

    token_ids: tuple[int, ...]
    log_probs: tuple[float, ...]


def _report_batch_progress(
    index_batches: Sequence[list[int]], lengths: Sequence[int], progress: Progress
) -> Iterator[tuple[list[int], Progress]]:
    """Yield each batch with its subtask of `progress`, in proportion to its token count."""
    total_count = sum(lengths)
    completed_count = 0
    for batch in index_batches:
        progress.report_fraction(completed_count / total_count)
        token_count = sum(lengths[index] for index in batch)
        yield (
            batch,
            progress.create_subtask(completed_count / total_count, (completed_count + token_count) / total_count),
        )
        completed_count += token_count


def batch_by_length(
    lengths: Sequence[int], token_budget: int, progress: Progress
) -> Iterator[tuple[list[int], Progress]]:
    """Yield batches of indices into `lengths`, longest first to minimize padding, each with its subtask progress."""
    index_batches: list[list[int]] = []
    sorted_indices = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(sorted_indices):
        batch_size = max(1, token_budget // lengths[sorted_indices[start]])
        remaining_count = len(sorted_indices) - start
        if remaining_count <= _MAX_LAST_BATCH_FACTOR * batch_size:
            batch_size = remaining_count
        index_batches.append(sorted_indices[start : start + batch_size])
        start += batch_size
    return _report_batch_progress(index_batches, lengths, progress)


def _batch_by_prefix(
    inputs: Sequence[ModelInput], token_budget: int, progress: Progress
) -> Iterator[tuple[list[int], Progress]]:
    """Batch inputs with a common prefix together, counting the tokens of that prefix once."""
    index_batches: list[list[int]] = []
    previous_input = ModelInput((), ())
    token_count = token_budget
    max_length = 0
    for index in sorted(range(len(inputs)), key=lambda index: inputs[index].token_ids):
        model_input = inputs[index]
        length = len(model_input.token_ids)
        token_count += length
        if model_input.interventions == previous_input.interventions:
            token_count -= sum(takewhile(bool, map(eq, model_input.token_ids, previous_input.token_ids, strict=False)))
        previous_input = model_input
        max_length = max(max_length, length)
        if token_count > token_budget or max_length * (len(index_batches[-1]) + 1) > _MAX_PADDING_FACTOR * token_budget:
            index_batches.append([])
            token_count = length
            max_length = length
        index_batches[-1].append(index)
    return _report_batch_progress(index_batches, [len(model_input.token_ids) for model_input in inputs], progress)


def batch_inputs(
    inputs: Sequence[ModelInput], is_causal: bool, token_budget: int, progress: Progress
) -> Iterator[tuple[list[int], Progress]]:
    """Yield batches of indices into `inputs`: by common prefix if `is_causal`, otherwise by length."""
    if is_causal:
        return _batch_by_prefix(inputs, token_budget, progress)
    return batch_by_length([len(model_input.token_ids) for model_input in inputs], token_budget, progress)


def assign_prefix_ids(inputs: Sequence[ModelInput], group_keys: Iterable[Hashable]) -> list[list[int]]:
    """Return each token's node id in a prefix trie. Inputs with equal `group_keys` share their common prefix's ids."""
    node_ids_by_edge: dict[Hashable, int] = {}
    prefix_ids_by_input = []
    for model_input, group_key in zip(inputs, group_keys, strict=True):
        parent = group_key
        prefix_ids = []
        for token_id in model_input.token_ids:
            parent = node_ids_by_edge.setdefault((parent, token_id), len(node_ids_by_edge))
            prefix_ids.append(parent)
        prefix_ids_by_input.append(prefix_ids)
    return prefix_ids_by_input


def merge_common_prefixes(input_positions: Sequence[tuple[ModelInput, int]]) -> list[tuple[ModelInput, int]]:
    """Replace each input with the first input that is identical to it up to its position. For causal models only.

    Equal prefixes then get exactly equal scores, where rounding would leave a spurious difference to be tested.
    """
    inputs = list(dict.fromkeys(model_input for model_input, _ in input_positions))
    prefix_ids = assign_prefix_ids(inputs, (model_input.interventions for model_input in inputs))
    prefix_ids_by_input = dict(zip(inputs, prefix_ids, strict=True))
    first_input_by_prefix_id = {
        prefix_id: model_input for model_input in reversed(inputs) for prefix_id in prefix_ids_by_input[model_input]
    }
    return [
        (first_input_by_prefix_id[prefix_ids_by_input[model_input][position]], position)
        for model_input, position in input_positions
    ]
