"""A corpus's word vectors, loaded one layer of one block at a time, so that memory use is bounded.

The model runs on one shard of sentences at a time. Each layer of a shard is one cache file: float32 rows, then a
checksum. A block is as many shards as fit in memory at one layer.
"""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.formats.files import atomic_write
from bertology_gui.probes.cache import VECTORS_SUFFIX, VectorCache
from bertology_gui.probes.encodable import EncodableSentences
from bertology_gui.probes.splits import SAMPLE_WORD_COUNTS, compute_word_offsets, split_at_word_counts
from bertology_gui.progress import Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

MAX_BLOCK_BYTES = 640_000_000
# The limit covers all layers of a shard, which a scalar mix loads together.
_MAX_SHARD_BYTES = 500_000_000
_MAX_SHARD_WORD_COUNT = 20_000
# Increment this whenever the same sentences and model would give different vectors.
_CACHE_VERSION = 2


def _compute_checksum(vectors: np.ndarray) -> int:
    return int(vectors.view(np.uint32).sum(dtype=np.uint64))


def compute_shard_boundaries(engine: Engine, word_count: int) -> list[int]:
    """Return the cumulative word counts at which shards end.

    The first shards are those of a preview, so that a full run reuses the preview's vectors.
    """
    shard_word_count = min(
        _MAX_SHARD_WORD_COUNT, _MAX_SHARD_BYTES // (4 * engine.hidden_size) // (engine.layer_count + 1)
    )
    return [*SAMPLE_WORD_COUNTS, *range(SAMPLE_WORD_COUNTS[-1] + shard_word_count, word_count, shard_word_count)]


@dataclass(frozen=True)
class _Shard:
    """Consecutive sentences whose vectors are cached together, in files named after `key`."""

    sentence_range: range
    row_range: range
    key: str


@dataclass(frozen=True)
class VectorBlock:
    """Consecutive shards that are loaded together. `corpus_interval` is their start and end, from 0 to 1."""

    shards: Sequence[_Shard]
    corpus_interval: tuple[float, float]

    @property
    def sentence_range(self) -> range:
        return range(self.shards[0].sentence_range.start, self.shards[-1].sentence_range.stop)

    @property
    def row_range(self) -> range:
        return range(self.shards[0].row_range.start, self.shards[-1].row_range.stop)


class CorpusVectors:
    """The cached word vectors of a list of sentences. A row is one word, indexed from 0 across all the sentences."""

    def __init__(
        self,
        engine: Engine,
        encodable_sentences: EncodableSentences,
        cache: VectorCache,
        block_bytes: int = MAX_BLOCK_BYTES,
    ) -> None:
        self.engine = engine
        self.sentences = encodable_sentences.sentences
        self._cache = cache
        self.word_offsets = compute_word_offsets(self.sentences)
        self.word_count = int(self.word_offsets[-1])
        self.layers = range(engine.layer_count + 1)
        self._row_bytes = 4 * engine.hidden_size
        sentence_groups = filter(
            None, split_at_word_counts(self.sentences, compute_shard_boundaries(engine, self.word_count))
        )
        boundaries = np.cumsum([0, *map(len, sentence_groups)]).tolist()
        self._shards = [self._create_shard(range(start, stop)) for start, stop in pairwise(boundaries)]
        block_count = math.ceil(self.word_count * self._row_bytes / block_bytes)
        shard_groups = groupby(self._shards, key=lambda shard: block_count * shard.row_range.start // self.word_count)
        self.blocks = [self._create_block(list(shards)) for _, shards in shard_groups]

    def _create_shard(self, sentence_range: range) -> _Shard:
        """Create a shard whose key hashes every input of its vectors, so that stale files are never matched."""
        digest = hashlib.sha256(f"{_CACHE_VERSION} {self.engine.cache_key}".encode())
        for sentence in self.sentences[sentence_range.start : sentence_range.stop]:
            word_spans = [(word.start, word.end) for word in sentence.sentence.words]
            digest.update(repr((sentence.sentence.text, word_spans)).encode())
        row_range = range(self.word_offsets[sentence_range.start], self.word_offsets[sentence_range.stop])
        return _Shard(sentence_range, row_range, digest.hexdigest()[:32])

    def _create_block(self, shards: list[_Shard]) -> VectorBlock:
        return VectorBlock(
            shards, (shards[0].row_range.start / self.word_count, shards[-1].row_range.stop / self.word_count)
        )

    def _get_cache_path(self, shard: _Shard, layer: int) -> Path:
        return self._cache.directory / f"{shard.key}-{layer}{VECTORS_SUFFIX}"

    def _find_uncached_shards(self, shards: Sequence[_Shard], layers: Sequence[int]) -> list[_Shard]:
        return [shard for shard in shards if not all(self._get_cache_path(shard, layer).exists() for layer in layers)]

    def estimate_cost(self, relative_cost: float) -> float:
        """Return the cost of `iter_blocks`, in units of one word's forward pass.

        `relative_cost` is the caller's work on one word at all layers, in the same unit.
        """
        return self._count_uncached_words(self._shards, self.layers) + relative_cost * self.word_count

    def _count_uncached_words(self, shards: Sequence[_Shard], layers: Sequence[int]) -> int:
        return sum(len(shard.row_range) for shard in self._find_uncached_shards(shards, layers))

    def iter_blocks(
        self,
        relative_cost: float,
        progress: Progress,
        layers: Sequence[int] | None = None,
        blocks: Sequence[VectorBlock] = (),
    ) -> Iterator[tuple[VectorBlock, int, np.ndarray, Progress]]:
        """Yield (block, layer, vectors, progress) for each of `blocks` at each of `layers`; by default, for all.

        `vectors` (words × hidden_size) is a buffer that the next iteration overwrites.
        """
        steps = []
        for block in blocks or self.blocks:
            layer_cost = relative_cost * len(block.row_range) / len(self.layers)
            for layer_group in self._group_layers(block, layers or self.layers):
                model_cost = self._count_uncached_words(block.shards, layer_group)
                steps.append((block, layer_group, [model_cost, *[layer_cost] * len(layer_group)]))
        step_progresses = progress.create_subtasks([sum(costs) for _, _, costs in steps])
        buffer = np.empty((max(len(block.row_range) for block, _, _ in steps), self.engine.hidden_size), np.float32)
        for (block, layer_group, costs), step_progress in zip(steps, step_progresses, strict=True):
            model_progress, *layer_progresses = step_progress.create_subtasks(costs)
            self._ensure_cached(block, layer_group, model_progress)
            vectors = buffer[: len(block.row_range)]
            for layer, layer_progress in zip(layer_group, layer_progresses, strict=True):
                layer_progress.report_fraction(0)
                self._load_block(vectors, block, layer, layer_group, layer_progress)
                yield block, layer, vectors, layer_progress

    @property
    def layer_bytes(self) -> int:
        """The size on disk of one layer of all the words."""
        return sum(map(self._get_file_size, self._shards))

    def read_layer_into(self, buffer: np.ndarray, layer: int, cached_layer_count: int, progress: Progress) -> None:
        """Load `layer` of all the words into `buffer` (words × hidden_size).

        If the model has to run, `cached_layer_count` layers around `layer` are cached.
        """
        first_layer = max(0, min(layer - cached_layer_count // 2, len(self.layers) - cached_layer_count))
        for block in self.blocks:
            block_progress = progress.create_subtask(*block.corpus_interval)
            layer_groups = self._group_layers(block, self.layers[first_layer : first_layer + cached_layer_count])
            layer_group = next(layer_group for layer_group in layer_groups if layer in layer_group)
            if self._find_uncached_shards(block.shards, [layer]):
                self._ensure_cached(block, layer_group, block_progress)
            self._load_block(
                buffer[block.row_range.start : block.row_range.stop], block, layer, layer_group, block_progress
            )
            block_progress.report_fraction(1)

    def iter_shards_with_all_layers(self, progress: Progress) -> Iterator[tuple[VectorBlock, np.ndarray, Progress]]:
        """Yield (block, vectors, progress) for each shard.

        `vectors` (layers × words × hidden_size) is a buffer that the next iteration overwrites.
        """
        buffer = np.empty(
            (len(self.layers), max(len(shard.row_range) for shard in self._shards), self.engine.hidden_size), np.float32
        )
        for shard, shard_progress in zip(
            self._shards, progress.create_subtasks([len(shard.row_range) for shard in self._shards]), strict=True
        ):
            block = self._create_block([shard])
            vectors = buffer[:, : len(shard.row_range)]
            for layer_group in self._group_layers(block, self.layers):
                self._ensure_cached(block, layer_group, shard_progress.create_subtask(0, 0))
                for layer in layer_group:
                    self._load_block(vectors[layer], block, layer, layer_group, shard_progress)
            yield block, vectors, shard_progress

    def _group_layers(self, block: VectorBlock, layers: Sequence[int]) -> list[Sequence[int]]:
        """Divide `layers` into groups that fit in the cache. The model runs on `block` once for each group."""
        required_bytes = sum(map(self._get_file_size, block.shards))
        if not (group_size := self._cache.capacity_bytes // required_bytes):
            hint = (
                "Raise the cache's limit"
                if self._cache.limit_bytes < required_bytes
                else f"Free some space on the disk of {self._cache.directory}"
            )
            raise InputError(f"The word vectors of even one layer need {required_bytes / 1e6:,.0f} MB on disk. {hint}.")
        return [layers[start : start + group_size] for start in range(0, len(layers), group_size)]

    def _get_file_size(self, shard: _Shard) -> int:
        """Return the size in bytes of one layer of `shard`, including its checksum."""
        return len(shard.row_range) * self._row_bytes + 8

    def _ensure_cached(self, block: VectorBlock, layers: Sequence[int], progress: Progress) -> None:
        """Compute and cache whichever of `layers` are missing for the shards of `block`."""
        required_paths = {self._get_cache_path(shard, layer) for shard in block.shards for layer in layers}
        uncached_shards = self._find_uncached_shards(block.shards, layers)
        for shard, shard_progress in zip(
            uncached_shards, progress.create_subtasks([len(shard.row_range) for shard in uncached_shards]), strict=True
        ):
            uncached_layers = [layer for layer in layers if not self._get_cache_path(shard, layer).exists()]
            self._cache.evict(len(uncached_layers) * self._get_file_size(shard), required_paths)
            self._write_shard(shard, uncached_layers, shard_progress)

    def _write_shard(self, shard: _Shard, layers: Sequence[int], progress: Progress) -> None:
        """Run the model on `shard`, and write one cache file for each of `layers` atomically."""
        sentences: list[AnnotatedSentence] = self.sentences[shard.sentence_range.start : shard.sentence_range.stop]
        encodings = [self.engine.tokenizer.encode_sentence(sentence.sentence) for sentence in sentences]
        byte_offsets = compute_word_offsets(sentences) * self._row_bytes
        checksums_by_layer = dict.fromkeys(layers, 0)
        with ExitStack() as stack:
            files_by_layer = {
                layer: stack.enter_context(
                    stack.enter_context(atomic_write(self._get_cache_path(shard, layer))).open("wb")
                )
                for layer in layers
            }
            for sentence_index, vectors in self.engine.iter_word_vectors(encodings, progress, max(layers)):
                for layer, file in files_by_layer.items():
                    file.seek(byte_offsets[sentence_index])
                    file.write(vectors[layer])
                    checksums_by_layer[layer] += _compute_checksum(vectors[layer])
            for layer, file in files_by_layer.items():
                file.seek(byte_offsets[-1])
                file.write(checksums_by_layer[layer].to_bytes(8))

    def _load_block(
        self, vectors: np.ndarray, block: VectorBlock, layer: int, layer_group: Sequence[int], progress: Progress
    ) -> None:
        """Read `layer` of `block` into `vectors`, recomputing any file that is missing or corrupt."""
        for shard in block.shards:
            rows = vectors[shard.row_range.start - block.row_range.start : shard.row_range.stop - block.row_range.start]
            if not self._read_file(self._get_cache_path(shard, layer), rows):
                # The file was deleted or corrupted after it was written.
                self._get_cache_path(shard, layer).unlink(missing_ok=True)
                self._ensure_cached(block, layer_group, progress.create_subtask(0, 0))
                if not self._read_file(self._get_cache_path(shard, layer), rows):
                    raise InputError(
                        f"Word vectors written to {self._cache.directory} cannot be read back. Check the disk."
                    )

    @staticmethod
    def _read_file(path: Path, rows: np.ndarray) -> bool:
        """Read `path` into `rows`, and return whether it was complete and matched its checksum."""
        with suppress(OSError), path.open("rb") as file:
            os.utime(path)
            is_intact = file.readinto(rows.data) == rows.nbytes and file.read() == _compute_checksum(rows).to_bytes(8)
            # A crash can leave a file of zeros, whose checksum is zero too.
            return is_intact and bool(rows.any())
        return False
