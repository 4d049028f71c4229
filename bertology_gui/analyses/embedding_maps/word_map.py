"""2D maps of word vectors at every layer: a corpus's words in context, or a list's words in isolation."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bertology_gui.analyses.embedding_maps.projection import (
    MIN_WORD_TYPE_COUNT,
    PCA_COMPONENT_COUNT,
    PROJECTION_METHODS,
    LayerProjection,
    LayerProjector,
)
from bertology_gui.analyses.static_embeddings.vocabulary import WordTokenization, tokenize_encodable_words
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.datasets.word_lists import WordGroups
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import USE_SAMPLE
from bertology_gui.framework.corpus_analysis import ExampleSet
from bertology_gui.framework.corpus_words import NO_LABEL, CorpusWords, WordLabels
from bertology_gui.framework.inputs import CorpusInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.word_options import RAW_VECTORS, WordGroupsInput
from bertology_gui.probes.splits import SAMPLE_WORD_COUNTS
from bertology_gui.probes.tasks import get_task_title, get_task_unit, list_corpus_tasks
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.estimates import Estimate, estimate_proportion
from bertology_gui.stats.geometry import Standardizer, describe_standardization
from bertology_gui.stats.tsne import PERPLEXITY
from bertology_gui.text.formatting import format_count

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

MAX_POINT_COUNT = 50_000
# The key of the labels that a word list's headings give.
LIST_GROUP_TASK = "group"
_MAX_LANDMARK_COUNT = 2000
_MAX_PREVIEW_LANDMARK_COUNT = 1000
_REFERENCE_WORD_COUNT = 300
_WORD_CHUNK_SIZE = 300
_PROJECTION_METHOD_OPTION = Option("--method", key="Layout", choices=PROJECTION_METHODS, is_advanced=True)


@dataclass(frozen=True)
class MapRequest(Options):
    """A request to map the words of `corpus`, or of a small sample, by the `method` "tsne" or "pca"."""

    corpus: Annotated[Corpus, CorpusInput()]
    _: KW_ONLY
    method: Annotated[str, _PROJECTION_METHOD_OPTION] = "tsne"
    standardize: Annotated[bool, RAW_VECTORS] = True
    use_sample: Annotated[bool, USE_SAMPLE] = False

    def to_preview(self) -> MapRequest:
        return replace(self, use_sample=True)


@dataclass(frozen=True)
class ListMapRequest(Options):
    """A request to map the words of `groups`, each read in isolation, by the `method` "tsne" or "pca"."""

    groups: Annotated[WordGroups, WordGroupsInput("--list", "words, optionally in groups", "the words", "words.txt")]
    _: KW_ONLY
    method: Annotated[str, _PROJECTION_METHOD_OPTION] = "tsne"
    standardize: Annotated[bool, RAW_VECTORS] = True


class LabelAgreement(NamedTuple):
    """How often a word's nearest eligible neighbour has its label at each layer, and how often a random one has."""

    layer_estimates: list[Estimate]
    chance_level: float


@dataclass(frozen=True, eq=False)
class MapResult(Result[MapRequest | ListMapRequest]):
    """One projection per layer, starting with layer 0, the embeddings. Rows count words from 0.

    A map of a list has no `corpus_sample`, and has `display_forms`, which show the words' tokens. `landmark_rows` and
    `neighbour_mask` are those of LayerProjector. `corpus_tasks` are the annotations whose labels are read on demand.
    A colouring is the name of a task, or a number of clusters.
    """

    corpus_sample: CorpusWords | None
    forms: WordLabels
    labels_by_task: dict[str, WordLabels]
    corpus_tasks: Sequence[str]
    landmark_rows: np.ndarray
    neighbour_mask: np.ndarray
    projections: list[LayerProjection]
    display_forms: Sequence[str] = ()
    _agreements_by_task: dict[str, LabelAgreement] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.corpus_sample.title if self.corpus_sample else "the list"

    @property
    def method_description(self) -> str:
        if self.corpus_sample:
            vector_description = self.corpus_sample.describe_vectors()
        else:
            vector_description = (
                "Each word is read alone, as it is spelled after a space, and its vector is the mean of its tokens'. "
                f"Means and deviations are those of {_REFERENCE_WORD_COUNT} words of the vocabulary, read in the same "
                "way."
            )
        if self.request.method == "pca":
            projection_description = "The plane is that of the first two principal components"
        else:
            projection_description = (
                f"The plane is from t-SNE (perplexity up to {PERPLEXITY}) on {PCA_COMPONENT_COUNT} principal "
                f"components of {len(self.landmark_rows):,} words, started from the layer before; any other words are "
                "placed among their nearest neighbours. It is"
            )
        return (
            f"{vector_description} {describe_standardization(self.request.standardize)} Vectors are scaled to length "
            f"1. {projection_description} turned to match the layer before. Clusters are from spherical k-means in the "
            "full space."
        )

    def describe_layer(self, layer: int) -> str:
        """Return the note under one layer's map."""
        projection = self.projections[layer]
        if self.request.method == "pca":
            projection_note = f"PCA: the plane keeps {projection.explained_variance:.0%} of the variance."
        else:
            projection_note = "t-SNE: sizes of clusters and gaps between them mean little."
        return f"{projection_note} {projection.statistics.describe_outlier_dimensions(self.request.standardize)}"

    @cached_property
    def titles_by_colouring(self) -> dict[str | int, str]:
        titles: dict[str | int, str] = {task: labels.title for task, labels in self.labels_by_task.items()}
        for task in self.corpus_tasks:
            if get_task_unit(task) == "word":
                titles[task] = get_task_title(task)
        for cluster_count in self.projections[0].cluster_ids_by_count:
            titles[cluster_count] = f"{cluster_count} clusters"
        return titles

    def get_labels(self, colouring: str | int, layer: int) -> WordLabels:
        """Return each word's label for a task, or its cluster at `layer`."""
        if isinstance(colouring, int):
            names = [f"Cluster {cluster_id + 1}" for cluster_id in range(colouring)]
            return WordLabels("Cluster", names, self.projections[layer].cluster_ids_by_count[colouring])
        if colouring in self.labels_by_task or not self.corpus_sample:
            return self.labels_by_task[colouring]
        return self.corpus_sample.get_labels(colouring)

    def find_most_frequent_forms(self, row_indexes: np.ndarray, max_form_count: int) -> list[str]:
        codes, counts = np.unique(self.forms.codes[row_indexes], return_counts=True)
        return [self.forms.names[code] for code in codes[np.argsort(-counts, kind="stable")[:max_form_count]]]

    def _get_landmark_labels(self, task: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the landmarks' label codes, and a mask of those that have a label and an eligible neighbour."""
        codes = self.get_labels(task, 0).codes[self.landmark_rows]
        return codes, (codes != NO_LABEL) & self.neighbour_mask.any(1)

    def compute_agreement(self, task: str) -> LabelAgreement:
        """Return the nearest-neighbour agreement of the landmarks' labels. It is cached for each task."""
        if task not in self._agreements_by_task:
            codes, is_scored = self._get_landmark_labels(task)
            same_label_counts = (self.neighbour_mask & (codes[:, None] == codes))[is_scored].sum(1)
            chance_rates = same_label_counts / self.neighbour_mask[is_scored].sum(1)
            estimates = [
                estimate_proportion((codes == codes[projection.nearest_neighbours])[is_scored].astype(float))
                for projection in self.projections
            ]
            chance_level = float(chance_rates.mean()) if len(chance_rates) else np.nan
            self._agreements_by_task[task] = LabelAgreement(estimates, chance_level)
        return self._agreements_by_task[task]

    def build_agreement_table(self, task: str) -> Table:
        estimates, chance_level = self.compute_agreement(task)
        rows = [
            (layer, estimate.value, chance_level, estimate.low, estimate.high, estimate.item_count)
            for layer, estimate in enumerate(estimates)
        ]
        return Table(("layer", "score", "baseline", "low", "high", "count"), rows)

    def find_mismatched_rows(self, task: str, layer: int) -> np.ndarray:
        """Return the rows of the landmarks whose nearest eligible neighbour has a different label."""
        codes, is_scored = self._get_landmark_labels(task)
        return self.landmark_rows[is_scored & (codes != codes[self.projections[layer].nearest_neighbours])]

    def find_examples(self, title: str, row_indexes: np.ndarray, layer: int) -> ExampleSet:
        """Return the corpus sentences of these rows."""
        assert self.corpus_sample
        occurrences = self.corpus_sample.list_occurrences(row_indexes)
        return ExampleSet(f"{title}: {format_count(len(row_indexes), 'word')}", occurrences, layer)

    def get_word_form(self, row_index: int) -> str:
        return self.corpus_sample.get_form(row_index) if self.corpus_sample else self.forms.get_label(row_index)

    def build_table(self, colouring: str | int | None = None, layers: Sequence[int] = ()) -> Table:
        """Return each word's coordinates and label at `layers`, or by default at all layers."""

        def generate_rows() -> Iterator[Sequence[Cell]]:
            for layer in layers or range(len(self.projections)):
                labels = None if colouring is None else self.get_labels(colouring, layer)
                for row_index, (x, y) in enumerate(self.projections[layer].coordinates.tolist()):
                    sentence_name = None
                    word_index = row_index
                    if self.corpus_sample:
                        annotation, word_index = self.corpus_sample.locate_row(row_index)
                        sentence_name = annotation.name
                    label = labels.get_label(row_index) if labels else ""
                    yield layer, self.get_word_form(row_index), x, y, label, sentence_name, word_index + 1

        label_column = "label" if colouring is None else self.get_labels(colouring, 0).format_column_name("label")
        return Table(("layer", "word", "x", "y", label_column, "sent_id", "index"), generate_rows)


def run(engine: Engine, request: MapRequest, progress: Progress = NULL_PROGRESS) -> MapResult:
    """Map up to about MAX_POINT_COUNT words of the corpus at every layer."""
    max_word_count = SAMPLE_WORD_COUNTS[-1] if request.use_sample else MAX_POINT_COUNT
    words = CorpusWords.from_corpus([engine], request.corpus, progress, max_word_count)
    max_landmark_count = _MAX_PREVIEW_LANDMARK_COUNT if request.use_sample and words.is_sample else _MAX_LANDMARK_COUNT
    projector = LayerProjector(words.forms, words.sentence_ids, request.method, request.standardize, max_landmark_count)
    reader = words.create_reader(engine)
    for vectors, layer_progress in reader.iterate_layers(projector.estimated_cost, progress.create_subtask(0, 0.98)):
        projector.add_layer(vectors, Standardizer.from_vectors(vectors), layer_progress)
    labels_by_task, label_warnings = words.compute_grammar_labels(engine, progress.create_subtask(0.98, 1))
    return MapResult(
        Provenance.from_request(engine, request, 0),
        (*words.build_size_warnings(), *label_warnings, *words.warnings),
        words,
        words.forms,
        labels_by_task,
        list_corpus_tasks(request.corpus),
        projector.landmark_rows,
        projector.neighbour_mask,
        projector.projections,
    )


def _embed_isolated_words(engine: Engine, words: Sequence[WordTokenization], progress: Progress) -> np.ndarray:
    """Return each word's mean hidden state when it is read alone, with shape (layers + 1, words, hidden size)."""
    vectors = np.empty((engine.layer_count + 1, len(words), engine.hidden_size), np.float32)
    for start in range(0, len(words), _WORD_CHUNK_SIZE):
        chunk = words[start : start + _WORD_CHUNK_SIZE]
        chunk_progress = progress.create_subtask(start / len(words), (start + len(chunk)) / len(words))
        chunk_states = engine.compute_hidden_states([word.model_input for word in chunk], chunk_progress)
        for word_index, (word, hidden_states) in enumerate(zip(chunk, chunk_states, strict=True), start):
            vectors[:, word_index] = hidden_states[:, word.positions].mean(1)
    return vectors


_reference_statistics_by_model: dict[str, list[Standardizer]] = {}


def _get_reference_statistics(engine: Engine, progress: Progress) -> list[Standardizer]:
    """Return each layer's statistics over random vocabulary words; a list's own would change with every word added."""
    if engine.cache_key not in _reference_statistics_by_model:
        words = list(engine.tokenizer.words_by_token_id.values())
        sample_indexes = np.random.default_rng(0).permutation(len(words))[:_REFERENCE_WORD_COUNT]
        tokenizations_by_word, _ = tokenize_encodable_words(
            engine.tokenizer, [words[index] for index in sample_indexes]
        )
        layers = _embed_isolated_words(engine, list(tokenizations_by_word.values()), progress)
        _reference_statistics_by_model[engine.cache_key] = [Standardizer.from_vectors(vectors) for vectors in layers]
    return _reference_statistics_by_model[engine.cache_key]


def map_word_list(engine: Engine, request: ListMapRequest, progress: Progress = NULL_PROGRESS) -> MapResult:
    """Map the words of a list at every layer, with each word read in isolation."""
    group_word_pairs = [(group_name, word) for group_name, group_words in request.groups for word in group_words]
    tokenizations_by_word, warnings = tokenize_encodable_words(engine.tokenizer, [word for _, word in group_word_pairs])
    group_word_pairs = [(group_name, word) for group_name, word in group_word_pairs if word in tokenizations_by_word]
    words = [tokenizations_by_word[word] for _, word in group_word_pairs]
    forms = WordLabels.from_strings("Word", (word.word for word in words))
    if len(forms.names) < MIN_WORD_TYPE_COUNT:
        message = f"A map needs at least {MIN_WORD_TYPE_COUNT} words, with commas between them."
        raise InputError(" ".join([message, *warnings]))
    projector = LayerProjector(forms, np.arange(len(words)), request.method, request.standardize, _MAX_LANDMARK_COUNT)
    layer_count = engine.layer_count + 1
    layer_costs = [projector.estimated_cost / layer_count] * layer_count
    reference_progress, embedding_progress, *subtasks = progress.create_subtasks([1000, 4 * len(words), *layer_costs])
    layer_statistics = _get_reference_statistics(engine, reference_progress)
    layers = _embed_isolated_words(engine, words, embedding_progress)
    for vectors, statistics, layer_progress in zip(layers, layer_statistics, subtasks, strict=True):
        projector.add_layer(vectors, statistics, layer_progress)
    group_labels = WordLabels.from_strings("Group", (group_name for group_name, _ in group_word_pairs))
    return MapResult(
        Provenance.from_request(engine, request, 0),
        tuple(warnings),
        None,
        forms,
        {LIST_GROUP_TASK: group_labels} if group_labels.names else {},
        (),
        projector.landmark_rows,
        projector.neighbour_mask,
        projector.projections,
        [word.display_form for word in words],
    )
