"""The packed backend: forward and backward passes of one model on one device. Results are numpy arrays."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from bertology_gui.engine.architectures import ArchitectureSpec, ModelTask
from bertology_gui.engine.backends.attention import AttentionContext, AttentionRecord
from bertology_gui.engine.backends.forward_pass import BatchPosition, ForwardPass
from bertology_gui.engine.backends.log_probs import compute_chunked_log_probs
from bertology_gui.engine.backends.packing import append_patch_sources, plan_layers
from bertology_gui.engine.inputs import (
    GenerationStep,
    HeadId,
    LogProbQuery,
    ModelInput,
    batch_by_length,
    batch_inputs,
    merge_common_prefixes,
)
from bertology_gui.progress import Progress

# Tokens in one batch: enough for matrix multiplication to reach full speed, and few enough to keep memory use small.
_TOKEN_BUDGET_BY_DEVICE = {"cpu": 1024, "mps": 4096, "cuda": 16384}
_GENERATION_TOP_K = 8


def _to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _stack_and_clear(layer_tensors: list[Tensor]) -> np.ndarray:
    """Stack the first row of each tensor, emptying the list: a long text's attention is too large to hold twice."""
    stacked_array = np.empty((len(layer_tensors), *layer_tensors[0].shape[1:]), np.float32)
    for layer_array in stacked_array[::-1]:
        layer_array[:] = _to_numpy(layer_tensors.pop()[0])
    return stacked_array


class PackedBackend:
    """Runs a model from `load_model` on packed batches. `Engine` documents the shapes and units of the results."""

    def __init__(self, model: Any, architecture: ArchitectureSpec, device: str) -> None:
        self._model = model.to(device)
        self._architecture = architecture
        self.device = device
        self.token_budget = _TOKEN_BUDGET_BY_DEVICE.get(device, _TOKEN_BUDGET_BY_DEVICE["cpu"])
        self._ablated_heads: tuple[HeadId, ...] = ()

    def ablate_heads(self, heads: tuple[HeadId, ...]) -> PackedBackend:
        """Return a clone that shares the weights, and in which exactly `heads` are ablated."""
        clone = copy.copy(self)
        clone._ablated_heads = heads
        return clone

    @property
    def _backbone(self) -> Any:
        return self._architecture.get_backbone(self._model)

    def _to_tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.device)

    def _pad_sequences(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """Return rows × positions, padded on the right with 0."""
        max_length = max(map(len, sequences))
        return self._to_tensor([[*sequence, *[0] * (max_length - len(sequence))] for sequence in sequences]).long()

    def _build_attention_mask(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """Return rows × positions: 1 for a token, and 0 for padding on the right."""
        return self._pad_sequences([[1] * len(sequence) for sequence in sequences])

    def _build_head_mask(self, inputs: Sequence[ModelInput]) -> Tensor | None:
        """Return layers × rows × heads, with 0 for each ablated head, or None if there is none."""
        if not self._ablated_heads and not any(model_input.ablated_head for model_input in inputs):
            return None
        config = self._model.config
        head_mask = np.ones((config.num_hidden_layers, len(inputs), config.num_attention_heads), np.float32)
        for layer, head in self._ablated_heads:
            head_mask[layer - 1, :, head - 1] = 0
        for row_index, model_input in enumerate(inputs):
            if model_input.ablated_head:
                layer, head = model_input.ablated_head
                head_mask[layer - 1, row_index, head - 1] = 0
        return self._to_tensor(head_mask)

    def _iter_batches(
        self, inputs: Sequence[ModelInput], progress: Progress
    ) -> Iterator[tuple[list[int], list[ModelInput]]]:
        """Yield each batch as indices into `inputs`, and as the inputs themselves."""
        for input_indices, _ in batch_inputs(inputs, self._architecture.is_causal, self.token_budget, progress):
            yield input_indices, [inputs[input_index] for input_index in input_indices]

    def _run_module(
        self,
        module: Any,
        inputs: Sequence[ModelInput],
        forward_pass: ForwardPass,
        embeddings: Tensor | None = None,
        max_layer: int | None = None,
    ) -> Any:
        """Return the output of `module`, the model or its backbone. `embeddings` replace the token embeddings."""
        inputs = append_patch_sources(inputs)
        layer_count = self._model.config.num_hidden_layers if max_layer is None else max_layer
        deduplicates = embeddings is None and forward_pass.attention_record is None
        forward_pass.layer_plans = plan_layers(
            inputs, layer_count, self._architecture.is_causal, deduplicates, self.device
        )
        forward_pass.head_mask = self._build_head_mask(inputs)
        sequences = [model_input.token_ids for model_input in inputs]
        arguments = {"input_ids": self._pad_sequences(sequences)}
        if self._architecture.uses_segment_ids:
            arguments["token_type_ids"] = self._pad_sequences([model_input.segment_ids for model_input in inputs])
        if len(set(map(len, sequences))) > 1:
            arguments["attention_mask"] = self._build_attention_mask(sequences)
        with ExitStack() as hooks:
            if embeddings is not None:
                self._override_embeddings(embeddings, hooks)
            context = AttentionContext(forward_pass.progress)
            return module(**arguments, forward_pass=forward_pass, attention_context=context)

    def _override_embeddings(self, embeddings: Tensor, hooks: ExitStack) -> None:
        """Make the token embedding layers return `embeddings` until `hooks` is closed."""

        def shift_right(_module: Any, _inputs: Any, output: Tensor) -> Tensor:
            return torch.cat([output[:, :1], embeddings[:, :-1]], 1)

        hooks.enter_context(self._backbone.get_input_embeddings().register_forward_hook(lambda *_: embeddings))
        if self._architecture.has_decoder:
            # The decoder reads the same tokens, one position later.
            decoder_embeddings = self._model.base_model.decoder.get_input_embeddings()
            hooks.enter_context(decoder_embeddings.register_forward_hook(shift_right))

    def _compute_outputs(
        self,
        inputs: Sequence[ModelInput],
        progress: Progress,
        output_positions: Sequence[BatchPosition],
        embeddings: Tensor | None = None,
    ) -> Tensor:
        """Return a row for each of `output_positions`: a task's logits, or the input of the output projection."""
        if self._architecture.task:
            outputs = self._run_task_model(inputs, progress, embeddings)
        else:
            forward_pass = ForwardPass(progress, output_positions=output_positions)
            outputs = self._run_module(self._backbone, inputs, forward_pass, embeddings).last_hidden_state
        return self._apply_lm_head(outputs[tuple(self._to_tensor(output_positions).T)])

    def _run_task_model(
        self, inputs: Sequence[ModelInput], progress: Progress, embeddings: Tensor | None = None
    ) -> Tensor:
        """Return a fine-tuned model's logits, indexed by row, `LogProbQuery.position` and `LogProbQuery.token_id`."""
        if self._architecture.has_decoder:
            return self._classify_with_decoder(inputs, progress, embeddings)
        task = self._architecture.task
        pools_tokens = getattr(self._model.config, "classifier_pooling", "cls") != "cls"
        forward_pass = ForwardPass(progress)
        if task == ModelTask.CLASSES and not pools_tokens:
            forward_pass.output_positions = [(row_index, 0) for row_index in range(len(inputs))]
        output = self._run_module(self._model, inputs, forward_pass, embeddings)
        if task == ModelTask.CLASSES:
            return output.logits[:, None]
        if task == ModelTask.TAGS:
            return output.logits
        is_padding = self._build_attention_mask([model_input.token_ids for model_input in inputs])[:, None] == 0
        return torch.stack([output.start_logits, output.end_logits], 1).masked_fill(is_padding, -torch.inf)

    def _classify_with_decoder(
        self, inputs: Sequence[ModelInput], progress: Progress, embeddings: Tensor | None
    ) -> Tensor:
        """Return rows × 1 × classes: BART's logits from the decoder's state at each row's final end token.

        The model's own `forward` rejects rows with different numbers of end tokens, such as a sentence and a pair.
        """
        output = self._run_module(self._model.base_model, inputs, ForwardPass(progress), embeddings)
        last_positions = [len(model_input.token_ids) - 1 for model_input in inputs]
        final_states = output.last_hidden_state[list(range(len(inputs))), last_positions]
        return self._model.classification_head(final_states)[:, None]

    def _apply_lm_head(self, hidden_states: Tensor) -> Tensor:
        """Apply the language-model head, up to its output projection. A fine-tuned model has none."""
        if not self._architecture.task:
            for module_name in self._architecture.lm_head_modules:
                hidden_states = getattr(self._model, module_name)(hidden_states)
        return hidden_states

    def _compute_log_distribution(self, outputs: Tensor) -> Tensor:
        logits = outputs if self._architecture.task else self._model.output_projection(outputs)
        return logits.log_softmax(-1)

    def _iter_outputs(
        self, input_positions: Sequence[tuple[ModelInput, int]], progress: Progress
    ) -> Iterator[tuple[list[int], np.ndarray, Tensor]]:
        """Yield for each batch: indices into `input_positions`, the row of each in the outputs, and the outputs."""
        if self._architecture.is_causal:
            input_positions = merge_common_prefixes(input_positions)
        queries_by_input: dict[ModelInput, dict[int, list[int]]] = {}
        for query_index, (model_input, position) in enumerate(input_positions):
            queries_by_input.setdefault(model_input, {}).setdefault(position, []).append(query_index)
        inputs = list(queries_by_input)
        queries_by_input_index = list(queries_by_input.values())
        if self._architecture.is_causal:
            inputs = [model_input.get_prefix(max(positions) + 1) for model_input, positions in queries_by_input.items()]
        for input_indices, batch in self._iter_batches(inputs, progress):
            output_positions: list[BatchPosition] = []
            query_indices: list[int] = []
            output_indices: list[int] = []
            for row_index, input_index in enumerate(input_indices):
                for position, position_queries in queries_by_input_index[input_index].items():
                    query_indices += position_queries
                    output_indices += [len(output_positions)] * len(position_queries)
                    output_positions.append((row_index, position))
            yield query_indices, np.array(output_indices), self._compute_outputs(batch, progress, output_positions)

    def _collect_hidden_states(
        self, inputs: Sequence[ModelInput], forward_pass: ForwardPass, max_layer: int | None = None
    ) -> np.ndarray:
        """Return rows × layers × positions × hidden size, from the embeddings up to and including `max_layer`."""
        forward_pass.hidden_states = []
        output = self._run_module(self._backbone, inputs, forward_pass, max_layer=max_layer)
        # The model's own output has passed through the final norm, so it is valid only for the model's last layer.
        if len(forward_pass.hidden_states) == len(forward_pass.layer_plans or ()):
            forward_pass.hidden_states.append(output.last_hidden_state)
        return _to_numpy(torch.stack(forward_pass.hidden_states, 1))

    @torch.no_grad()
    def compute_trace(self, model_input: ModelInput, progress: Progress) -> tuple[np.ndarray, ...]:
        """Return the hidden states, attention weights, scaled queries and keys, each with layers as its first axis."""
        record = AttentionRecord()
        hidden_states = self._collect_hidden_states([model_input], ForwardPass(progress, attention_record=record))[0]
        return hidden_states, *map(_stack_and_clear, (record.weights, record.queries, record.keys))

    @torch.no_grad()
    def compute_hidden_states(
        self, inputs: Sequence[ModelInput], progress: Progress, max_layer: int | None = None
    ) -> list[np.ndarray]:
        """Return layers × tokens × hidden size for each input."""
        states_by_index = {}
        for input_indices, batch in self._iter_batches(inputs, progress):
            batch_states = self._collect_hidden_states(batch, ForwardPass(progress), max_layer)
            for row_index, input_index in enumerate(input_indices):
                states_by_index[input_index] = batch_states[row_index, :, : len(inputs[input_index].token_ids)]
        return [states_by_index[input_index] for input_index in range(len(inputs))]

    @torch.no_grad()
    def compute_attention(self, inputs: Sequence[ModelInput], progress: Progress) -> list[np.ndarray]:
        """Return layers × heads × query tokens × key tokens for each input."""
        weights_by_index = {}
        for input_indices, batch in self._iter_batches(inputs, progress):
            record = AttentionRecord()
            # No hidden state is read, so a single output position minimizes the work of the last layer.
            forward_pass = ForwardPass(progress, output_positions=[(0, 0)], attention_record=record)
            self._run_module(self._backbone, batch, forward_pass)
            weights_by_layer = [_to_numpy(weights) for weights in record.weights]
            for row_index, input_index in enumerate(input_indices):
                length = len(inputs[input_index].token_ids)
                unpadded_weights = [weights[row_index, :, :length, :length] for weights in weights_by_layer]
                weights_by_index[input_index] = np.stack(unpadded_weights)
        return [weights_by_index[input_index] for input_index in range(len(inputs))]

    @torch.no_grad()
    def apply_logit_lens(self, hidden_states: np.ndarray) -> np.ndarray:
        """Return layers × vocabulary log probabilities from one position's layers × hidden size."""
        layer_states = self._to_tensor(hidden_states)
        if self._architecture.final_norm_module:
            # The last hidden state has already passed through the final norm.
            final_norm = getattr(self._model.base_model, self._architecture.final_norm_module)
            layer_states = torch.cat([final_norm(layer_states[:-1]), layer_states[-1:]])
        return _to_numpy(self._compute_log_distribution(self._apply_lm_head(layer_states)))

    @torch.no_grad()
    def compute_log_probs(
        self, queries: Sequence[LogProbQuery], progress: Progress, token_set: Sequence[int] = ()
    ) -> np.ndarray:
        """Return queries × 2: the log probability of each query's token, and that of all of `token_set`."""
        log_probs = np.zeros((len(queries), 2))
        token_ids = np.array([query.token_id for query in queries])
        input_positions = [(query.model_input, query.position) for query in queries]
        for query_indices, output_indices, outputs in self._iter_outputs(input_positions, progress):
            if self._architecture.task:
                distributions = _to_numpy(self._compute_log_distribution(outputs))
                log_probs[query_indices, 0] = distributions[output_indices, token_ids[query_indices]]
            else:
                log_probs[query_indices] = compute_chunked_log_probs(
                    self._model.output_projection, outputs, output_indices, token_ids[query_indices], token_set
                )
        return log_probs

    @torch.no_grad()
    def compute_logits(self, input_positions: Sequence[tuple[ModelInput, int]], progress: Progress) -> np.ndarray:
        """Return a row of vocabulary logits for each input and position."""
        logits = np.empty((len(input_positions), self._model.config.vocab_size), np.float32)
        for query_indices, output_indices, outputs in self._iter_outputs(input_positions, progress):
            logits[query_indices] = _to_numpy(self._model.output_projection(outputs))[output_indices]
        return logits

    @torch.no_grad()
    def compute_task_logits(self, inputs: Sequence[ModelInput], progress: Progress) -> list[np.ndarray]:
        """Return a fine-tuned model's logits for each input, without padding."""
        logits_by_index = {}
        for input_indices, batch in self._iter_batches(inputs, progress):
            batch_logits = _to_numpy(self._run_task_model(batch, progress))
            for logits, input_index in zip(batch_logits, input_indices, strict=True):
                length = len(inputs[input_index].token_ids)
                if self._architecture.task == ModelTask.ANSWERS:
                    logits_by_index[input_index] = logits[:, :length]
                else:
                    logits_by_index[input_index] = logits[:length]
        return [logits_by_index[input_index] for input_index in range(len(inputs))]

    @torch.no_grad()
    def generate_tokens(
        self, prompts: Sequence[Sequence[int]], max_new_tokens: int, stop_ids: frozenset[int], progress: Progress
    ) -> Iterator[list[GenerationStep | None]]:
        """Yield each prompt's most probable next token, step by step; None once it has reached one of `stop_ids`."""
        # Padding is on the left, so that all prompts end at the same position.
        input_ids = self._pad_sequences([prompt[::-1] for prompt in prompts]).flip(1)
        attention_mask = self._build_attention_mask(prompts).flip(1)
        key_value_cache = DynamicCache()
        finished_indices: set[int] = set()
        head_mask = self._build_head_mask([ModelInput((), ())] * len(prompts))
        for _ in range(max_new_tokens):
            output = self._backbone(
                input_ids=input_ids,
                attention_mask=attention_mask,
                position_ids=(attention_mask.cumsum(1) - 1).clamp(min=0)[:, -input_ids.shape[1] :],
                cache=key_value_cache,
                use_cache=True,
                forward_pass=ForwardPass(progress, head_mask=head_mask),
                attention_context=None,
            )
            distributions = self._compute_log_distribution(self._apply_lm_head(output.last_hidden_state[:, -1]))
            top_log_probs, top_token_ids = distributions.topk(_GENERATION_TOP_K)
            steps = [
                GenerationStep(tuple(token_ids), tuple(log_probs))
                for token_ids, log_probs in zip(top_token_ids.tolist(), top_log_probs.tolist(), strict=True)
            ]
            finished_indices.update(index for index, step in enumerate(steps) if step.token_ids[0] in stop_ids)
            if len(finished_indices) == len(prompts):
                return
            yield [None if index in finished_indices else step for index, step in enumerate(steps)]
            input_ids = top_token_ids[:, :1]
            attention_mask = torch.cat([attention_mask, torch.ones_like(attention_mask[:, :1])], 1)

    def get_embedding_matrix(self) -> np.ndarray:
        return _to_numpy(self._model.get_input_embeddings().weight)

    @torch.no_grad()
    def embed_tokens(self, token_ids: Sequence[int]) -> np.ndarray:
        return _to_numpy(self._model.get_input_embeddings()(self._to_tensor(token_ids).long()))

    @torch.no_grad()
    def compute_mean_embedding(self) -> np.ndarray:
        return _to_numpy(self._model.get_input_embeddings().weight.mean(0))

    def compute_gradients(
        self, objectives: Sequence[Sequence[LogProbQuery]], embeddings: Sequence[np.ndarray], progress: Progress
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the value of each objective, and its gradient with respect to its entry in `embeddings`."""
        values = np.zeros(len(objectives))
        gradients_by_index = {}
        lengths = [len(token_embeddings) for token_embeddings in embeddings]
        # The backward pass keeps every layer's activations, so these batches are smaller.
        for objective_indices, _ in batch_by_length(lengths, self.token_budget // 4, progress):
            values[objective_indices], gradients = self._compute_batch_gradients(
                [objectives[index] for index in objective_indices],
                [embeddings[index] for index in objective_indices],
                progress,
            )
            for gradient, objective_index in zip(gradients, objective_indices, strict=True):
                gradients_by_index[objective_index] = gradient[: lengths[objective_index]]
        return values, [gradients_by_index[objective_index] for objective_index in range(len(objectives))]

    @torch.enable_grad()
    def _compute_batch_gradients(
        self, objectives: Sequence[Sequence[LogProbQuery]], embeddings: Sequence[np.ndarray], progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the objectives' values, and their padded gradients as rows × positions × hidden size."""
        queries = [query for objective in objectives for query in objective]
        row_indices = [row_index for row_index, objective in enumerate(objectives) for _ in objective]
        query_positions = [(row_index, query.position) for row_index, query in zip(row_indices, queries, strict=True)]
        output_positions = list(dict.fromkeys(query_positions))
        tensors = [self._to_tensor(token_embeddings) for token_embeddings in embeddings]
        padded_embeddings = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True).requires_grad_()
        inputs = [objective[0].model_input for objective in objectives]
        outputs = self._compute_outputs(inputs, progress, output_positions, padded_embeddings)
        output_indices = [output_positions.index(position) for position in query_positions]
        log_probs = self._compute_log_distribution(outputs)[output_indices, [query.token_id for query in queries]]
        weighted_log_probs = log_probs * self._to_tensor(np.array([query.weight for query in queries], np.float32))
        (gradients,) = torch.autograd.grad(weighted_log_probs.sum(), padded_embeddings)
        return np.bincount(row_indices, _to_numpy(weighted_log_probs)), _to_numpy(gradients)

    def compute_weight_checksums(self) -> list[int]:
        """Return an exact checksum of each parameter below the head, sorted. This is far faster than a hash."""
        parameters = (weights for name, weights in self._model.base_model.named_parameters() if "pooler." not in name)
        return sorted(int(_to_numpy(weights).view(np.uint32).sum(dtype=np.uint32)) for weights in parameters)
