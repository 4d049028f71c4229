"""The similarity of two models' layers on the same words, by linear centred kernel alignment (CKA)."""

from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import USE_SAMPLE
from bertology_gui.framework.corpus_analysis import ExampleSet
from bertology_gui.framework.corpus_words import CACHED_READ_COST, CorpusWords
from bertology_gui.framework.inputs import CorpusInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.word_options import RAW_VECTORS
from bertology_gui.probes.splits import SAMPLE_WORD_COUNTS
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.geometry import Standardizer, describe_standardization, find_top_indexes
from bertology_gui.text.formatting import format_count

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MIN_SENTENCE_COUNT = 5
_GRAM_CHUNK_SIZE = 200
_EXAMPLE_WORD_COUNT = 100
SAME_MODEL_PRESET = {"": "The same model"}


@dataclass(frozen=True)
class SimilarityRequest(Options):
    """A request to compare the model's layers with those of `other_model`, or by default with each other."""

    corpus: Annotated[Corpus, CorpusInput()]
    _: KW_ONLY
    other_model: Annotated[
        str,
        Option("--other", "default: the same model", key="Compare with", presets=SAME_MODEL_PRESET, metavar="MODEL"),
    ] = ""
    use_sample: Annotated[bool, USE_SAMPLE] = False
    standardize: Annotated[bool, RAW_VECTORS] = True

    def to_preview(self) -> SimilarityRequest:
        return replace(self, use_sample=True)


@dataclass(frozen=True, eq=False)
class SimilarityResult(Result[SimilarityRequest]):
    """CKA with its 95% bounds and its baseline, each of shape (layers, other model's layers), from layer 0.

    `word_similarities` has an extra first axis: the cosine between each word's rows of the two Gram matrices.
    """

    corpus_sample: CorpusWords
    other_provenance: Provenance
    cka: np.ndarray
    lower_bounds: np.ndarray
    upper_bounds: np.ndarray
    shuffled_baseline: np.ndarray
    word_similarities: np.ndarray

    @property
    def method_description(self) -> str:
        return (
            "Similarity is linear centred kernel alignment (Kornblith et al. 2019). "
            f"{self.corpus_sample.describe_vectors()} {describe_standardization(self.request.standardize)} The "
            "baseline is the value expected if one layer's words were shuffled. Intervals are by the delta method, "
            "with sentences as the units."
        )

    @property
    def methods_text(self) -> str:
        if self.other_provenance is self.provenance:
            return super().methods_text
        return f"{super().methods_text} The second model: {self.other_provenance}"

    def build_table(self) -> Table:
        model_names = (self.provenance.full_model_name, self.other_provenance.full_model_name)
        matrices = (self.cka, self.shuffled_baseline, self.lower_bounds, self.upper_bounds)
        rows = [
            (*layer_pair, *(float(matrix[layer_pair]) for matrix in matrices), *model_names)
            for layer_pair in np.ndindex(self.cka.shape)
        ]
        return Table(("layer", "other_layer", "cka", "baseline", "low", "high", "model", "other_model"), rows)

    def find_examples(self, layer: int, other_layer: int) -> ExampleSet:
        """Return the words whose similarities to all others differ most between the two layers."""
        row_indexes = find_top_indexes(-self.word_similarities[:, layer, other_layer], _EXAMPLE_WORD_COUNT)
        title = (
            f"The {len(row_indexes)} words that layer {layer} and layer {other_layer} of "
            f"{Path(self.other_provenance.model).name} place most differently"
        )
        return ExampleSet(title, self.corpus_sample.list_occurrences(row_indexes), layer)


def _read_centred_layers(engine: Engine, words: CorpusWords, standardize: bool, progress: Progress) -> list[np.ndarray]:
    layers = []
    for vectors, _ in words.create_reader(engine).iterate_layers(1, progress):
        mean, std = Standardizer.from_vectors(vectors)
        layers.append((vectors - mean) / std if standardize else vectors - mean)
    return layers


def _compute_gram_products(layers: list[np.ndarray], progress: Progress) -> np.ndarray:
    """Return the dot product of each word's rows in two layers' Gram matrices, with shape (words, layers, layers)."""
    word_count = len(layers[0])
    products = np.empty((word_count, len(layers), len(layers)), np.float32)
    for start in range(0, word_count, _GRAM_CHUNK_SIZE):
        progress.report_fraction(start / word_count)
        rows = slice(start, start + _GRAM_CHUNK_SIZE)
        gram_rows = np.stack([vectors[rows] @ vectors.T for vectors in layers], 1)
        products[rows] = gram_rows @ gram_rows.transpose(0, 2, 1)
    return products


def run(engine: Engine, request: SimilarityRequest, progress: Progress = NULL_PROGRESS) -> SimilarityResult:
    """Compute CKA between every two layers on a sample of the corpus."""
    other_engine = engine.load_auxiliary_model(request.other_model) if request.other_model else engine
    engines = [engine] if other_engine.cache_key == engine.cache_key else [engine, other_engine]
    words = CorpusWords.from_corpus(
        engines, request.corpus, progress, SAMPLE_WORD_COUNTS[0 if request.use_sample else -1]
    )
    if min(len(words.sentences), len(words.forms.names)) < _MIN_SENTENCE_COUNT:
        raise InputError(
            f"Comparing layers needs at least {_MIN_SENTENCE_COUNT} sentences, with different words; got "
            f"{format_count(len(words.sentences), 'sentence')} and "
            f"{format_count(len(words.forms.names), 'different word')}."
        )
    read_costs = [words.create_reader(source_engine).estimate_cost(CACHED_READ_COST) for source_engine in engines]
    *read_subtasks, comparison_progress = progress.create_subtasks([*read_costs, len(words)])
    layers = []
    for source_engine, read_progress in zip(engines, read_subtasks, strict=True):
        layers += _read_centred_layers(source_engine, words, request.standardize, read_progress)
    products = _compute_gram_products(layers, comparison_progress)
    row_layers = slice(engine.layer_count + 1)
    column_layers = slice(-other_engine.layer_count - 1, None)
    cross_products = products[:, row_layers, column_layers].astype(np.float64)
    self_products = products.diagonal(0, 1, 2).astype(np.float64)
    gram_norms = np.sqrt(self_products.sum(0))
    normalizer = np.outer(gram_norms[row_layers], gram_norms[column_layers])
    cka = cross_products.sum(0) / normalizer

    # The delta method. The factor is 2 because each word is both a row and a column of the Gram matrices.
    norm_proportions = self_products / self_products.sum(0)
    pair_proportions = norm_proportions[:, row_layers, None] + norm_proportions[:, None, column_layers]
    word_influences = 2 * cross_products / normalizer - cka * pair_proportions
    sentence_influences = np.add.reduceat(word_influences, words.sentence_offsets[:-1])
    margins = NormalDist().inv_cdf(0.975) * np.linalg.norm(sentence_influences, axis=0)

    traces = np.array([np.square(vectors).sum(dtype=np.float64) for vectors in layers])
    shuffled_baseline = np.outer(traces[row_layers], traces[column_layers]) / (len(words) - 1) / normalizer
    word_norms = np.sqrt(self_products[:, row_layers, None] * self_products[:, None, column_layers]).clip(min=1e-30)
    provenance = Provenance.from_request(engine, request, 0)
    return SimilarityResult(
        provenance,
        (*words.build_size_warnings(), *words.warnings),
        words,
        Provenance.from_request(other_engine, request, 0) if len(engines) > 1 else provenance,
        cka.clip(0, 1),
        (cka - margins).clip(0, 1),
        (cka + margins).clip(0, 1),
        shuffled_baseline,
        (cross_products / word_norms).astype(np.float32),
    )
