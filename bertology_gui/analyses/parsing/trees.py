"""Dependency trees of any number of sentences, decoded from one layer."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses.parsing.inputs import SentenceBatch, SentenceBatchInput
from bertology_gui.formats.corpora.arcs import ArcSet
from bertology_gui.formats.corpora.treebank import EMPTY_FIELD, AnnotatedSentence, format_treebank
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.batch_encoding import encode_sentences
from bertology_gui.framework.common_options import LAYER, PROBES
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.probe_validation import SEEN_SENTENCE_WARNING, build_probe_warnings, validate_probe_layer
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.probes.inference import LayerProbes
from bertology_gui.probes.library import load_model_probes
from bertology_gui.probes.store import ProbeSet
from bertology_gui.probes.tasks import TREE_TASK
from bertology_gui.probes.tree_algorithms import compute_squared_distances, find_minimum_spanning_tree
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.segmentation import is_punctuation
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

TITLES_BY_TREE_METHOD = {"labelled": "Labelled tree (bilinear probe)", "structural": "Structural probe (distances)"}
METRICS_BY_TREE_METHOD = {"labelled": "las", "structural": "uuas"}
_DESCRIPTIONS_BY_METHOD = {
    "labelled": "The tree is the best single-rooted tree under a bilinear probe that also knows where the words "
    "stand, with relations from a linear classifier on dependent and head",
    "structural": "The tree is the minimum spanning tree of the distances predicted by a structural probe (Hewitt & "
    "Manning 2019), with each punctuation mark joined to its nearest word",
}
TREE_METHOD = Option("--method", key="Method", choices=TITLES_BY_TREE_METHOD)


@dataclass(frozen=True)
class TreesRequest(Options):
    """Sentences to parse: a string, a list of them, or the Path of a CoNLL-U file.

    `method` is "labelled" or "structural". `layer` defaults to the best on development data; 0 is the embeddings.
    """

    sentences: Annotated[SentenceBatch, SentenceBatchInput()]
    _: KW_ONLY
    method: Annotated[str, TREE_METHOD] = "labelled"
    layer: Annotated[int | None, LAYER] = None
    probe_path: Annotated[Path | None, PROBES] = None


@dataclass(frozen=True, eq=False)
class TreesResult(Result[TreesRequest]):
    """The decoded trees, each with its sentence's number in the request, counted from 1."""

    trees: list[tuple[int, AnnotatedSentence]]
    tree_method: str
    layer: int
    probes: ProbeSet

    @property
    def method_description(self) -> str:
        corpora = self.probes.format_training_corpora(METRICS_BY_TREE_METHOD[self.tree_method])
        return f"{_DESCRIPTIONS_BY_METHOD[self.tree_method]}, at layer {self.layer}, trained on {corpora}."

    @property
    def is_directed(self) -> bool:
        return self.tree_method == "labelled"

    def get_arcs(self) -> ArcSet:
        """Return the arcs of all the trees, with word indexes running on from one sentence to the next."""
        return ArcSet.from_trees(f"layer {self.layer}", [tree for _, tree in self.trees], self.is_directed)

    def build_table(self) -> Table:
        def iter_rows() -> Iterator[Sequence[Cell]]:
            for sentence_number, tree in self.trees:
                for index, row in enumerate(zip(tree.sentence.forms, tree.heads or (), tree.relations, strict=True)):
                    yield sentence_number, index + 1, *row, tree.name

        return Table(("sentence", "index", "word", "head", "relation", "sent_id"), iter_rows)

    def to_conllu(self) -> str:
        source = f"{self.provenance.full_model_name}, layer {self.layer}, {TITLES_BY_TREE_METHOD[self.tree_method]}"
        source += f", trained on {self.probes.format_training_corpora(METRICS_BY_TREE_METHOD[self.tree_method])}"
        return format_treebank([tree for _, tree in self.trees], {"model_labelled_by": source})


def predict_pos_tags(probes: ProbeSet, vectors: np.ndarray) -> list[str]:
    """Return each word's part of speech at the tagger's best layer, or EMPTY_FIELD if there is no tagger.

    `vectors` is layers × words × hidden_size.
    """
    if "upos" not in probes.tasks:
        return [EMPTY_FIELD] * vectors.shape[1]
    layer = probes.get_best_layer("upos")
    tag_indexes = probes.layers[layer].apply_to_words("upos", vectors[layer]).argmax(1)
    return [probes.metadata["classes"]["upos"][tag_index] for tag_index in tag_indexes]


def decode_trees(
    probes: LayerProbes, method: str, sentence: Sentence, vectors: np.ndarray, tags: Sequence[str]
) -> list[AnnotatedSentence]:
    """Return the tree of `sentence`, or one for each half of a pair. `vectors` is words × hidden_size."""
    trees = []
    for sentence_number, (segment, word_range) in enumerate(
        zip(sentence.split_segments(), sentence.segment_ranges, strict=True), 1
    ):
        segment_vectors = vectors[word_range.start : word_range.stop]
        if method == "labelled":
            parse = probes.parse_sentence(segment_vectors)
            heads = parse.heads
            relations = parse.relations
        else:
            heads = _decode_structural_heads(
                segment,
                compute_squared_distances(probes.project_words(segment_vectors)),
                probes.predict_depths(segment_vectors),
            )
            relations = ["dep" if head else "root" for head in heads]
        upos = tuple(tags[word_range.start : word_range.stop])
        trees.append(AnnotatedSentence(segment, str(sentence_number), upos, tuple(heads), tuple(relations)))
    return trees


def _decode_structural_heads(sentence: Sentence, distances: np.ndarray, depths: np.ndarray) -> list[int]:
    """Return the heads, from 1, of the minimum spanning tree rooted at the shallowest word.

    Punctuation is excluded from the spanning tree, as in evaluation, and attached to its nearest word.
    """
    is_word = np.array([not is_punctuation(form) for form in sentence.forms])
    word_indexes = np.flatnonzero(is_word if is_word.any() else ~is_word)
    heads = word_indexes[distances[:, word_indexes].argmin(1)] + 1
    spanning_heads = np.array(
        find_minimum_spanning_tree(distances[np.ix_(word_indexes, word_indexes)], int(depths[word_indexes].argmin()))
    )
    heads[word_indexes] = np.where(spanning_heads > 0, word_indexes[spanning_heads - 1] + 1, 0)
    return heads.tolist()


def run(engine: Engine, request: TreesRequest, progress: Progress = NULL_PROGRESS) -> TreesResult:
    """Parse each sentence that the model can encode, and warn about the others."""
    batch = request.sentences
    probes = load_model_probes(engine, TREE_TASK, request.probe_path)
    if request.layer is None:
        layer = probes.get_best_layer(METRICS_BY_TREE_METHOD[request.method])
    else:
        layer = validate_probe_layer(probes, request.layer)
    encodings_by_index, warnings = encode_sentences(engine, batch.sentences, batch.sentence_ids, progress)
    sentence_indexes = list(encodings_by_index)
    encodings = list(encodings_by_index.values())
    last_layer = max(layer, probes.get_best_layer("upos") if "upos" in probes.tasks else 0)
    trees_by_index = {}
    for encoding_index, vectors in engine.iter_word_vectors(encodings, progress, last_layer):
        sentence = encodings[encoding_index].sentence
        trees_by_index[sentence_indexes[encoding_index]] = decode_trees(
            probes.layers[layer], request.method, sentence, vectors[layer], predict_pos_tags(probes, vectors)
        )

    warnings += tuple(warning for encoding in encodings for warning in build_probe_warnings(probes, encoding.sentence))
    if len(encodings) > 1 and SEEN_SENTENCE_WARNING in warnings:
        seen_count = sum(probes.has_seen_sentence(encoding.sentence.text) for encoding in encodings)
        summary = f"The probes saw {seen_count:,} of these sentences in training or tuning, and may do better on them."
        warnings = tuple(summary if warning == SEEN_SENTENCE_WARNING else warning for warning in warnings)

    trees: list[tuple[int, AnnotatedSentence]] = []
    # The second sentence of a pair gets a number of its own, which shifts all later numbers.
    pair_count = 0
    for sentence_index in sentence_indexes:
        for segment_index, tree in enumerate(trees_by_index[sentence_index]):
            pair_count += segment_index
            sentence_number = sentence_index + pair_count + 1
            name = batch.sentence_ids[sentence_index] if batch.sentence_ids else str(sentence_number)
            trees.append((sentence_number, replace(tree, name=name)))
    provenance = Provenance.from_request(engine, request, probes.seed)
    return TreesResult(
        provenance, tuple(dict.fromkeys(batch.warnings + warnings)), trees, request.method, layer, probes
    )
