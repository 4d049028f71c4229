"""The engine: one loaded model, on the fastest device whose results match the CPU's."""

import copy
import hashlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from bertology_gui.engine import devices
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.backends.packed_backend import PackedBackend
from bertology_gui.engine.chat import ChatFormat
from bertology_gui.engine.cloze import LEFT_CONTEXT_WARNING
from bertology_gui.engine.hub.library import DEFAULT_MODEL, locate_model
from bertology_gui.engine.hub.model_directory import inspect_model_directory, stat_model_files
from bertology_gui.engine.inputs import GenerationStep, HeadId, LogProbQuery, ModelInput, batch_by_length
from bertology_gui.engine.loading import build_untrained_model, load_model, load_tokenizer
from bertology_gui.engine.tokenization import EncodedSentence, SentenceTokenizer
from bertology_gui.engine.trace import MAX_TRACE_TOKENS, Trace
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import disambiguate_names
from bertology_gui.text.sentence import Sentence

# A masked model needs one pass for each token that it scores, so 8,192 tokens would take days.
_MAX_MASKED_TOKENS = 1024
_MIN_TOKEN_BUDGET = 256
_ENCODER_ONLY_WARNING = "This model has an encoder and a decoder. The layers and heads shown are the encoder's."


class Engine:
    """A loaded model with its tokenizer. It is not thread-safe: the window uses it from one worker thread.

    `model` is a hub name or a directory, and `device` is "auto", "cpu", "cuda" or "mps". If an accelerator fails, the
    engine moves to the CPU and calls `on_fallback` with a message. Layers and heads count from 1, and layer 0 is the
    embeddings; token positions count from 0.
    """

    def __init__(
        self, model: str = DEFAULT_MODEL, device: str = "auto", on_fallback: Callable[[str], None] = warnings.warn
    ) -> None:
        self._on_fallback = on_fallback
        self.entry = locate_model(model)
        assert self.entry.directory
        self._model_directory = self.entry.directory
        self._architecture = inspect_model_directory(self._model_directory)
        self.available_devices = devices.list_available_devices()
        selected_device = devices.select_device(device)
        # The files may change while the model stays loaded, so their state is recorded first.
        self._file_stats = stat_model_files(self._model_directory)
        self._load_model: Callable[[], tuple[Any, bool]] = partial(
            load_model, self._model_directory, self._architecture
        )
        torch_model, has_head = self._load_model()
        self.predicts_words = has_head and self.entry.predicts_words

        config = torch_model.config
        # Regression and multi-label models give independent scores, not a distribution over labels.
        is_single_label = config.num_labels > 1 and config.problem_type in (None, "single_label_classification")
        self.task = self._architecture.task if has_head and is_single_label else None
        self.labels: tuple[str, ...] = ()
        if self.task in (ModelTask.CLASSES, ModelTask.TAGS):
            self.labels = tuple(disambiguate_names([str(config.id2label[index]) for index in range(config.num_labels)]))
        self.is_causal = self._architecture.is_causal
        self.layer_count: int = config.num_hidden_layers
        self.head_count: int = config.num_attention_heads
        self.hidden_size: int = config.hidden_size

        max_tokens = config.max_position_embeddings - self._architecture.position_offset
        if not self.is_causal:
            max_tokens = min(max_tokens, _MAX_MASKED_TOKENS)
        tokenizer = load_tokenizer(self._model_directory, config.vocab_size)
        self._check_files_unchanged()
        self.tokenizer = SentenceTokenizer(tokenizer, self.is_causal, max_tokens)
        self.chat_format = ChatFormat(tokenizer)
        self.supports_chat = self.is_causal and self.chat_format.is_chatml

        self._cached_trace: tuple[Sentence, Trace] | None = None
        self._auxiliary_engines: dict[str, Engine] = {}
        self.ablated_heads: tuple[HeadId, ...] = ()
        self._backend = PackedBackend(torch_model, self._architecture, "cpu")
        if selected_device != "cpu":
            self._move_to_accelerator(torch_model, selected_device)

    @property
    def device(self) -> str:
        return self._backend.device

    def _move_to_accelerator(self, torch_model: Any, device: str) -> None:
        """Move the model to `device`, and back to the CPU if it fails there or gives different outputs."""
        sample_ids = self.tokenizer.encode_sample_text()
        expected_outputs = devices.compute_sample_outputs(self._backend, sample_ids)
        try:
            self._backend = PackedBackend(torch_model, self._architecture, device)
            if not devices.are_outputs_close(
                expected_outputs, devices.compute_sample_outputs(self._backend, sample_ids)
            ):
                self._fall_back_to_cpu(device, "gave other numbers than the CPU")
        except RuntimeError as error:
            self._fall_back_to_cpu(device, devices.describe_failure(error))

    def _check_files_unchanged(self) -> None:
        """Raise InputError if the files on disk may no longer be those that `fingerprint` and `cache_key` describe."""
        if stat_model_files(self._model_directory) != self._file_stats:
            raise InputError(f"The files in {self._model_directory} have changed or are gone. Load the model again.")

    def _fall_back_to_cpu(self, failed_device: str, reason: str) -> None:
        self._check_files_unchanged()
        # The weights are reloaded from disk, since a device that has failed may return corrupt ones.
        torch_model, _ = self._load_model()
        self._backend = PackedBackend(torch_model, self._architecture, "cpu")
        self._on_fallback(f"The {failed_device.upper()} device {reason}, so the CPU is used instead.")

    def _run_on_backend[T](self, operation: Callable[[PackedBackend], T]) -> T:
        """Return the result of `operation`. If an accelerator fails, retry with smaller batches or on the CPU."""
        while True:
            try:
                return operation(self._backend.ablate_heads(self.ablated_heads))
            except RuntimeError as error:
                if self.device == "cpu":
                    raise
                reason = devices.describe_failure(error)
            # The traceback holds the failed batch's tensors until the except block ends.
            if reason == devices.OUT_OF_MEMORY and self._backend.token_budget > _MIN_TOKEN_BUDGET:
                self._backend.token_budget //= 2
            else:
                self._fall_back_to_cpu(self.device, reason)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the weights and tokenizer settings, independent of name and path. Saved probes store it."""
        checksums = self._run_on_backend(PackedBackend.compute_weight_checksums)
        hashed_values = (checksums, self.tokenizer.encode_sample_text(), self.head_count)
        return hashlib.sha256(repr(hashed_values).encode()).hexdigest()[:32]

    @property
    def cache_key(self) -> str:
        """A key for cached results. Unlike `fingerprint`, it also changes with the files, device and ablated heads."""
        return repr((self.fingerprint, self._file_stats, self.device, *self.ablated_heads))

    def without(self, heads: Iterable[HeadId]) -> Engine:
        """Return an engine that shares these weights, and in which exactly `heads` (layer, head) are ablated."""
        heads = tuple(sorted(set(heads)))
        for layer, head in heads:
            if not (1 <= layer <= self.layer_count and 1 <= head <= self.head_count):
                raise InputError(f"There is no head {layer}-{head}: the last is {self.layer_count}-{self.head_count}.")
        if heads == self.ablated_heads:
            return self
        clone = copy.copy(self)
        clone.ablated_heads = heads
        clone._cached_trace = None
        return clone

    def build_untrained_clone(self, seed: int) -> Engine:
        """Return an engine with the same architecture and tokenizer, and randomly initialized weights."""
        self._check_files_unchanged()
        clone = copy.copy(self)
        # Every cached property depends on the weights.
        for name, attribute in vars(Engine).items():
            if isinstance(attribute, cached_property):
                vars(clone).pop(name, None)
        clone._load_model = partial(build_untrained_model, self._model_directory, self._architecture, seed)
        clone._cached_trace = None
        try:
            clone._backend = PackedBackend(clone._load_model()[0], self._architecture, self.device)
        except RuntimeError as error:
            if self.device == "cpu":
                raise
            clone._fall_back_to_cpu(self.device, devices.describe_failure(error))
        return clone

    def load_auxiliary_model(self, model: str) -> Engine:
        """Return an engine for a second model that an analysis needs. The latest stays loaded with this engine."""
        if locate_model(model).name == self.entry.name:
            return self.without(())
        if model not in self._auxiliary_engines:
            self._auxiliary_engines.clear()
            self._auxiliary_engines[model] = Engine(model, self.device, self._on_fallback)
        return self._auxiliary_engines[model]

    def require_lm_head(self, suggested_model: str = "") -> None:
        """Raise UnsuitableModelError unless the model has a language-model head."""
        if self.predicts_words:
            return
        cause = (
            f"is a model for {self.entry.purpose}" if self.task else "was saved without the part that predicts words"
        )
        raise UnsuitableModelError(
            f"{self.entry.title} {cause}, so it gives no probabilities for words.", suggested_model
        )

    def require_output_head(self) -> None:
        """Raise UnsuitableModelError unless the model has a language-model head or a supported task head."""
        if not self.task and not self.predicts_words:
            cause = "makes no choice between labels that can be read" if self.entry.task else "was saved without a head"
            raise UnsuitableModelError(f"{self.entry.title} {cause}, so there is no prediction to explain or to test.")

    def encode_sentence(
        self, sentence: Sentence, max_tokens: int | None = None, allows_any_length: bool = False
    ) -> tuple[EncodedSentence, tuple[str, ...]]:
        """Return the tokenized sentence and warnings about it. For a causal model it ends before the first blank."""
        warning_messages: tuple[str, ...] = ()
        if self.is_causal and sentence.slot_indices:
            slot_index = sentence.slot_indices[0]
            if slot_index == 0:
                raise InputError("A left-to-right model stops at the blank, and no word comes before it.")
            if slot_index + 1 < len(sentence.words):
                warning_messages = (LEFT_CONTEXT_WARNING,)
            sentence = sentence.get_prefix(slot_index)
        encoding = (
            self.tokenizer.encode_long_text(sentence)
            if allows_any_length
            else self.tokenizer.encode_sentence(sentence, max_tokens)
        )
        return encoding, warning_messages + encoding.warnings

    def compute_trace(self, sentence: Sentence, progress: Progress = NULL_PROGRESS) -> Trace:
        """Return the activations of one forward pass. The latest is cached, so analyses of a sentence share it."""
        if self._cached_trace is None or self._cached_trace[0] != sentence:
            self._cached_trace = None
            encoding, warning_messages = self.encode_sentence(sentence, MAX_TRACE_TOKENS)
            hidden_states, attention, queries, keys = self._run_on_backend(
                lambda backend: backend.compute_trace(encoding.model_input, progress)
            )
            if self._architecture.has_decoder:
                warning_messages += (_ENCODER_ONLY_WARNING,)
            self._cached_trace = sentence, Trace(encoding, hidden_states, attention, queries, keys, warning_messages)
        return self._cached_trace[1]

    def compute_hidden_states(
        self, inputs: Sequence[ModelInput], progress: Progress = NULL_PROGRESS
    ) -> list[np.ndarray]:
        """Return (layers + 1) × tokens × hidden size for each input."""
        return self._run_on_backend(lambda backend: backend.compute_hidden_states(inputs, progress))

    def iter_word_vectors(
        self, encodings: Sequence[EncodedSentence], progress: Progress = NULL_PROGRESS, max_layer: int | None = None
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each sentence's index and layers × words × hidden size, for layers 0 to `max_layer`; longest first."""
        compute_batch = partial(PackedBackend.compute_hidden_states, max_layer=max_layer)
        for sentence_index, hidden_states in self._map_batches(encodings, compute_batch, progress):
            yield sentence_index, encodings[sentence_index].alignment.build_pooling_matrix() @ hidden_states

    def iter_attention(
        self, encodings: Sequence[EncodedSentence], progress: Progress = NULL_PROGRESS
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each sentence's index and its layers × heads × query tokens × key tokens weights; longest first."""
        return self._map_batches(encodings, PackedBackend.compute_attention, progress)

    def _map_batches(
        self, encodings: Sequence[EncodedSentence], compute_batch: Callable[..., list[np.ndarray]], progress: Progress
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each sentence's index with its result from `compute_batch`, holding one batch in memory at a time."""
        lengths = [len(encoding.token_ids) for encoding in encodings]
        for sentence_indices, batch_progress in batch_by_length(lengths, self._backend.token_budget, progress):
            inputs = [encodings[sentence_index].model_input for sentence_index in sentence_indices]
            operation = partial(compute_batch, inputs=inputs, progress=batch_progress)
            yield from zip(sentence_indices, self._run_on_backend(operation), strict=True)

    def apply_logit_lens(self, hidden_states: np.ndarray) -> np.ndarray:
        """Return layers × vocabulary log probabilities, in nats, from one position's layers × hidden size."""
        self.require_lm_head()
        return self._run_on_backend(lambda backend: backend.apply_logit_lens(hidden_states))

    def compute_log_probs(
        self, queries: Sequence[LogProbQuery], progress: Progress = NULL_PROGRESS, token_set: Sequence[int] = ()
    ) -> np.ndarray:
        """Return queries × 2, in nats: each query's log probability, and that of all of `token_set` at its position."""
        self.require_output_head()
        return self._run_on_backend(lambda backend: backend.compute_log_probs(queries, progress, token_set))

    def compute_logits(
        self, input_positions: Sequence[tuple[ModelInput, int]], progress: Progress = NULL_PROGRESS
    ) -> np.ndarray:
        """Return a row of vocabulary logits for each input and position. To bound memory, pass a few hundred."""
        self.require_lm_head()
        return self._run_on_backend(lambda backend: backend.compute_logits(input_positions, progress))

    def compute_task_logits(self, inputs: Sequence[ModelInput], progress: Progress = NULL_PROGRESS) -> list[np.ndarray]:
        """Return for each input 1 × classes, tokens × tags, or 2 × tokens for an answer's start and end."""
        assert self.task
        return self._run_on_backend(lambda backend: backend.compute_task_logits(inputs, progress))

    def compute_gradients(
        self,
        objectives: Sequence[Sequence[LogProbQuery]],
        embeddings: Sequence[np.ndarray],
        progress: Progress = NULL_PROGRESS,
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return each objective's value, in nats, and its gradient with respect to its entry in `embeddings`.

        An objective is the weighted sum of its queries' log probabilities. Its queries share one input, whose token
        embeddings are replaced by that entry, of shape tokens × hidden size.
        """
        self.require_output_head()
        return self._run_on_backend(lambda backend: backend.compute_gradients(objectives, embeddings, progress))

    def generate_tokens(
        self,
        prompts: Sequence[Sequence[int]],
        max_new_tokens: int,
        stop_ids: frozenset[int],
        progress: Progress = NULL_PROGRESS,
        on_step: Callable[[list[list[GenerationStep]]], None] = lambda _: None,
    ) -> list[list[GenerationStep]]:
        """Return each prompt's greedy continuation, up to `max_new_tokens` or to one of `stop_ids`, which is omitted.

        `on_step` receives the partial continuations after each token.
        """

        def collect_continuations(backend: PackedBackend) -> list[list[GenerationStep]]:
            continuations: list[list[GenerationStep]] = [[] for _ in prompts]
            for step_count, steps in enumerate(backend.generate_tokens(prompts, max_new_tokens, stop_ids, progress), 1):
                for continuation, step in zip(continuations, steps, strict=True):
                    if step:
                        continuation.append(step)
                on_step(continuations)
                progress.report_fraction(step_count / max_new_tokens)
            return continuations

        self.require_lm_head()
        return self._run_on_backend(collect_continuations)

    def get_embedding_matrix(self) -> np.ndarray:
        """Return vocabulary × hidden size. On the CPU this is a view of the weights, and must not be modified."""
        return self._run_on_backend(PackedBackend.get_embedding_matrix)

    def embed_tokens(self, token_ids: Sequence[int]) -> np.ndarray:
        """Return the token embeddings, tokens × hidden size, without position embeddings."""
        return self._run_on_backend(lambda backend: backend.embed_tokens(token_ids))

    @cached_property
    def baseline_embedding(self) -> np.ndarray:
        """The embedding of an absent word: the mask token's, or the vocabulary's mean for a causal model."""
        if self.is_causal:
            return self._run_on_backend(PackedBackend.compute_mean_embedding)
        return self.embed_tokens([self.tokenizer.mask_id])[0]
