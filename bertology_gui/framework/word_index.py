"""A corpus indexed for similarity search: its vectors are cached on disk, and one layer is held in memory."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import USE_SAMPLE
from bertology_gui.framework.corpus_words import CACHED_READ_COST, CorpusWords, WordLabels
from bertology_gui.framework.inputs import CorpusInput
from bertology_gui.framework.layer_validation import validate_layer
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.probes.splits import SAMPLE_WORD_COUNTS
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.geometry import Standardizer

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

# In BERT-base, one layer of this many words takes 3 GB of memory.
_MAX_WORD_COUNT = 1_000_000
_DEFAULT_RELATIVE_DEPTH = 2 / 3


def get_default_layer(layer_count: int) -> int:
    return round(_DEFAULT_RELATIVE_DEPTH * layer_count)


def resolve_layer(layer_count: int, layer: int | None) -> int:
    """Return `layer` after checking its range, or the default layer for None. Layer 0 is the embeddings."""
    return get_default_layer(layer_count) if layer is None else validate_layer(layer, layer_count)


@dataclass(frozen=True)
class IndexRequest(Options):
    """A request to index `corpus`, or only a sample of it."""

    corpus: Annotated[Corpus, CorpusInput()]
    _: KW_ONLY
    use_sample: Annotated[bool, USE_SAMPLE] = False

    def to_preview(self) -> IndexRequest:
        return replace(self, use_sample=True)


class LayerSpace(NamedTuple):
    """One layer's `unit_vectors`, with shape (words, hidden size).

    `statistics` describes the raw vectors. `standardizer` was applied to them: `statistics`, or else the identity.
    """

    unit_vectors: np.ndarray
    statistics: Standardizer
    standardizer: Standardizer


@dataclass(frozen=True, eq=False)
class WordIndex(Result[IndexRequest]):
    """The words of an indexed corpus, with their tags and relations. It holds no model and no vectors."""

    corpus_sample: CorpusWords
    labels_by_task: dict[str, WordLabels]

    @property
    def method_description(self) -> str:
        return self.corpus_sample.describe_vectors()

    def build_table(self) -> Table:
        """Return each indexed word with its sentence, its position counted from 1, and its labels."""

        def build_row(row_index: int) -> list[Cell]:
            annotation, word_index = self.corpus_sample.locate_row(row_index)
            row_labels = [labels.get_label(row_index) for labels in self.labels_by_task.values()]
            return [self.corpus_sample.get_form(row_index), annotation.name, word_index + 1, *row_labels]

        label_columns = [labels.format_column_name(task) for task, labels in self.labels_by_task.items()]
        return Table(
            ("word", "sent_id", "index", *label_columns), lambda: map(build_row, range(len(self.corpus_sample)))
        )

    def load_layer(self, engine: Engine, layer: int, standardize: bool, progress: Progress) -> LayerSpace:
        """Return one layer's vectors. Only the layer loaded last, over all indexes, stays in memory."""
        cache_key = (engine.cache_key, layer, standardize)
        if self not in _loaded_layer_by_index or _loaded_layer_by_index[self][0] != cache_key:
            _loaded_layer_by_index.clear()
            vectors = self.corpus_sample.create_reader(engine).read_layer(layer, progress)
            statistics = Standardizer.from_vectors(vectors)
            standardizer = statistics if standardize else Standardizer.build_identity(engine.hidden_size)
            unit_vectors = standardizer.to_unit_vectors(vectors, in_place=True)
            _loaded_layer_by_index[self] = (cache_key, LayerSpace(unit_vectors, statistics, standardizer))
        return _loaded_layer_by_index[self][1]


_loaded_layer_by_index: WeakKeyDictionary[WordIndex, tuple[object, LayerSpace]] = WeakKeyDictionary()


def index_corpus(engine: Engine, request: IndexRequest, progress: Progress = NULL_PROGRESS) -> WordIndex:
    """Run the model over the corpus to cache its vectors, and label its words."""
    corpus = request.corpus
    if corpus.word_count > _MAX_WORD_COUNT and not request.use_sample:
        raise InputError(
            f"{corpus.title} has {corpus.word_count:,} words, and the limit is {_MAX_WORD_COUNT:,}. Split it."
        )
    words = CorpusWords.from_corpus([engine], corpus, progress, SAMPLE_WORD_COUNTS[-1] if request.use_sample else None)
    reader = words.create_reader(engine)
    read_progress, label_progress = progress.create_subtasks(
        [reader.estimate_cost(CACHED_READ_COST), CACHED_READ_COST * len(words)]
    )
    _loaded_layer_by_index.clear()
    reader.read_layer(get_default_layer(engine.layer_count), read_progress)
    labels_by_task, warnings = words.compute_grammar_labels(engine, label_progress)
    if reader.max_cached_layer_count <= engine.layer_count:
        warnings.append(
            f"The stored word vectors have room for only {reader.max_cached_layer_count} layers of this corpus, so "
            "another layer may make the model read it again. Raise their limit under File → Stored Word Vectors."
        )
    all_warnings = (*words.build_size_warnings(), *warnings, *words.warnings)
    return WordIndex(Provenance.from_request(engine, request), all_warnings, words, labels_by_task)
