"""Tests of the built-in probe files and their stored scores."""

import copy
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from support import (
    SAMPLES_DIRECTORY,
    SHARED_DATA_DIRECTORY,
    ensure_model_installed,
    read_treebank,
    requires_shared_data,
)

from bertology_gui.analyses import attention
from bertology_gui.analyses.parsing import trees
from bertology_gui.analyses.parsing.plot import plot_stored_tree_scores
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub.library import MULTILINGUAL_MODEL, load_model_catalog
from bertology_gui.framework.probe_validation import build_probe_warnings
from bertology_gui.probes.library import list_builtin_probes, load_model_probes
from bertology_gui.probes.store import load_probes
from bertology_gui.text.sentence import Sentence

MODEL_NAMES = ["bert-base-cased", "bert-base-uncased", "bert-base-multilingual-cased"]


def test_builtin_probes_are_small_and_openly_licensed():
    assert sum(path.stat().st_size for path in list_builtin_probes()) < 30_000_000
    licences = {
        source["licence"] for description in list_builtin_probes().values() for source in description.metadata["data"]
    }
    assert licences == {"CC BY 4.0", "CC BY-SA 4.0"}


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_each_model_loads_its_matching_probes(name):
    engine = Engine(ensure_model_installed(name), "cpu")
    metadata = load_model_probes(engine).metadata
    assert (metadata["model"], metadata["revision"]) == (
        engine.entry.name,
        load_model_catalog()[engine.entry.name].revision,
    )
    ((_, tree),) = trees.run(engine, trees.TreesRequest((Sentence.typed("The old owl caught a mouse."),))).trees
    assert tree.heads == (3, 3, 4, 0, 6, 4, 4)


def test_multilingual_model_parses_german_chinese_and_hebrew():
    engine = Engine(ensure_model_installed(MODEL_NAMES[2]), "cpu")
    for text, word_count in (
        ("Donaudampfer überqueren selten Grenzflüsse", 4),
        ("我 喜欢 语言学", 3),
        ("הילדה כתבה מכתב", 3),
    ):
        sentence = Sentence.typed(text)
        assert (
            len(
                attention.run(engine, attention.AttentionRequest(sentence, include_special_tokens=False)).source_indices
            )
            == word_count
        )
        assert trees.run(engine, trees.TreesRequest((sentence,))).trees[0][1].heads.index(0) == 1


def test_multilingual_entities_are_credited_to_english_alone():
    probes = load_probes(next(path for path in list_builtin_probes() if path.stem == MODEL_NAMES[2]))
    assert (probes.list_languages("ner"), len(probes.list_languages("las"))) == (["English"], 7)


def test_the_default_models_stored_scores_meet_the_targets():
    probes = load_probes(next(path for path in list_builtin_probes() if path.stem == MODEL_NAMES[0]))
    curves = probes.get_test_curves("UD English-EWT")
    for metric, selection_metric, min_percentage in (
        ("upos", "upos", 96),
        ("uuas", "uuas", 80),
        ("uas", "las", 87),
        ("las", "las", 84),
    ):
        assert 100 * curves[metric].score[probes.get_best_layer(selection_metric)] >= min_percentage


@pytest.fixture(scope="module")
def ewt_predictions(bert_engine):
    """Return the EWT test sentences, their predicted trees, and the structural probe's input vectors, from one pass."""
    gold_sentences = read_treebank(SHARED_DATA_DIRECTORY / "ud/en_ewt/en_ewt-ud-test.conllu").sentences
    engine = copy.copy(bert_engine)
    layer = load_model_probes(bert_engine).get_best_layer("uuas")
    vectors_by_sentence = {}

    def record_word_vectors(*arguments):
        for sentence_index, vectors in bert_engine.iter_word_vectors(*arguments):
            vectors_by_sentence[sentence_index] = vectors[layer].copy()
            yield sentence_index, vectors

    engine.iter_word_vectors = record_word_vectors
    return (
        gold_sentences,
        trees.run(engine, trees.TreesRequest(tuple(sentence.sentence for sentence in gold_sentences))),
        vectors_by_sentence,
    )


@pytest.mark.slow
@requires_shared_data
def test_stored_scores_match_the_trees_analysis(ewt_predictions):
    """Recompute the scores on the whole test set without the evaluation code that produced them."""
    gold_sentences, result, _ = ewt_predictions
    word_outcomes = []
    for sentence, (_, tree) in zip(gold_sentences, result.trees, strict=True):
        for index, head in enumerate(sentence.heads):
            is_tag_correct = sentence.upos[index] == tree.upos[index]
            is_head_correct = head == tree.heads[index]
            is_relation_correct = sentence.relations[index].split(":")[0] == tree.relations[index]
            word_outcomes.append((is_tag_correct, is_head_correct, is_head_correct and is_relation_correct))
    curves = result.probes.get_test_curves("UD English-EWT")
    stored_scores = [
        curves["upos"].score[result.probes.get_best_layer("upos")],
        *(curves[metric].score[result.layer] for metric in ("uas", "las")),
    ]
    assert len(word_outcomes) == 25_094
    assert [sum(column) / len(word_outcomes) for column in zip(*word_outcomes, strict=True)] == pytest.approx(
        stored_scores, abs=3e-4
    )


@pytest.mark.slow
@requires_shared_data
def test_stored_uuas_matches_networkx(ewt_predictions):
    gold_sentences, result, vectors_by_sentence = ewt_predictions
    probes = result.probes
    layer = probes.get_best_layer("uuas")
    correct_count = 0
    edge_count = 0

    def find_spanning_edges(word_indexes, get_distance):
        graph = nx.Graph(
            (source, target, {"weight": get_distance(source, target)})
            for source, target in combinations(word_indexes, 2)
        )
        return set(map(frozenset, nx.minimum_spanning_tree(graph).edges))

    for sentence_index, vectors in vectors_by_sentence.items():
        word_indexes = [index for index, tag in enumerate(gold_sentences[sentence_index].upos) if tag != "PUNCT"]
        path_lengths = dict(
            nx.shortest_path_length(
                nx.Graph((index, head - 1) for index, head in enumerate(gold_sentences[sentence_index].heads))
            )
        )
        points = probes.layers[layer].project_words(vectors)
        expected_edges = find_spanning_edges(
            word_indexes, lambda source, target, path_lengths=path_lengths: path_lengths[source][target]
        )
        predicted_edges = find_spanning_edges(
            word_indexes, lambda source, target, points=points: ((points[source] - points[target]) ** 2).sum()
        )
        correct_count += len(expected_edges & predicted_edges)
        edge_count += len(expected_edges)
    assert correct_count / edge_count == pytest.approx(
        probes.get_test_curves("UD English-EWT")["uuas"].score[layer], abs=3e-4
    )


def test_format_1_probe_file_loads_completely():
    probes = load_probes(SAMPLES_DIRECTORY / "format-1.safetensors")
    assert probes.metadata["classes"] == {"upos": ["ADJ", "ADP", "DET", "NOUN", "PUNCT", "VERB"]}
    logits = [layer_probes.apply_to_words("upos", np.eye(32, dtype=np.float32)) for layer_probes in probes.layers]
    assert np.shape(logits) == (4, 32, 6) and np.abs(logits).sum() == pytest.approx(1063.03, rel=1e-4)


def test_a_verb_final_language_has_the_last_word_as_its_baseline(qapp):
    probes = next(
        description
        for description in list_builtin_probes().values()
        if description.metadata["model"] == MULTILINGUAL_MODEL
    )
    for corpus, label in (("UD Turkish-Atis", "Last word as root"), ("UD Welsh-CCG", "First word as root")):
        line_labels = {row[1] for row in plot_stored_tree_scores(probes, "structural", corpus, None).build_table().rows}
        assert {name for name in line_labels if name.endswith("as root")} == {label}


@pytest.mark.parametrize(
    ("text", "expected_advice"),
    [("老师昨天买了书。", "Chinese"), ("老师 昨天 买 了 书 。", None), ("הילדה כתבה מכתב.", "clitics")],
)
def test_word_segmentation_warning_matches_the_text(text, expected_advice):
    path = next(
        path
        for path, description in list_builtin_probes().items()
        if description.metadata["model"] == MULTILINGUAL_MODEL
    )
    warnings = build_probe_warnings(load_probes(path), Sentence.typed(text))
    assert [expected_advice in warning for warning in warnings] == ([True] if expected_advice else [])
