"""Tests of the tree probes on a generated treebank."""

import re
from collections import Counter, defaultdict
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from support import ReferenceModel, get_table_records
from toy_treebank import (
    FAST_PROBE_SETTINGS,
    NOUNS,
    compute_reference_word_vectors,
    create_toy_corpus,
    generate_toy_conllu,
    write_toy_treebank,
)

from bertology_gui.analyses import parsing
from bertology_gui.analyses.parsing import ParsingRequest, comparison, trees
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import open_corpus
from bertology_gui.probes import library
from bertology_gui.probes.splits import split_train_dev_test
from bertology_gui.text.sentence import Sentence

LAYER_INDEX = 3


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return create_toy_corpus(tmp_path_factory.mktemp("toy"), 200)


@pytest.fixture(scope="module")
def parsing_result(load_tiny_engine, corpus, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BERTOLOGY_HOME", str(tmp_path_factory.mktemp("home")))
        return parsing.run(
            load_tiny_engine("bert"), ParsingRequest(corpus, include_rank_sweep=True, settings=FAST_PROBE_SETTINGS)
        )


def compute_reference_spearman(first_values, second_values):
    def compute_ranks(values):
        return [
            np.mean([rank for rank, sorted_value in enumerate(sorted(values)) if sorted_value == value])
            for value in values
        ]

    return np.corrcoef(compute_ranks(list(first_values)), compute_ranks(list(second_values)))[0, 1]


@pytest.mark.parametrize("suffix", ["", "_chain", "_mirror"])
def test_structural_scores_match_reference_implementations(parsing_result, load_tiny_engine, corpus, suffix):
    reference_model = ReferenceModel(load_tiny_engine("bert"))
    probes = parsing_result.probes.layers[LAYER_INDEX]
    edge_outcomes = []
    root_outcomes = []
    correlations_by_length = defaultdict(list)
    for sentence in split_train_dev_test(corpus, 0).test:
        vectors = compute_reference_word_vectors(reference_model, sentence)[LAYER_INDEX]
        word_indexes = range(len(sentence.upos))
        points = probes.project_words(vectors)
        distances = ((points[:, None] - points) ** 2).sum(2)
        depths = probes.predict_depths(vectors)
        if suffix:
            distances = np.abs(np.subtract.outer(word_indexes, word_indexes))
            depths = np.array(word_indexes) * (1 if suffix == "_chain" else -1)
        tree = nx.Graph((word_index, head - 1) for word_index, head in enumerate(sentence.heads) if head)
        gold_distances = shortest_path(nx.to_numpy_array(tree, word_indexes), "D")
        root_index = sentence.heads.index(0)
        complete_graph = nx.Graph(
            (source, target, {"weight": distances[source, target]})
            for source, target in combinations(word_indexes[:-1], 2)
        )
        edge_outcomes += [tree.has_edge(*edge) for edge in nx.minimum_spanning_tree(complete_graph).edges]
        root_outcomes.append(depths[:-1].argmin() == root_index)
        correlations_by_length[len(word_indexes)].append(
            (
                np.mean(list(map(compute_reference_spearman, distances, gold_distances, strict=True))),
                compute_reference_spearman(depths, gold_distances[root_index]),
            )
        )
    expected_scores = (
        np.mean(edge_outcomes),
        np.mean(root_outcomes),
        *np.mean([np.mean(correlations, 0) for correlations in correlations_by_length.values()], 0),
    )
    undirected_suffix = suffix.replace("mirror", "chain")
    actual_scores = [
        parsing_result.curves[name].score[LAYER_INDEX]
        for name in ("uuas" + undirected_suffix, "root" + suffix, "dspr" + undirected_suffix, "nspr" + suffix)
    ]
    assert actual_scores == pytest.approx(expected_scores, abs=1e-6)


def test_labelled_scores_and_breakdowns_match_the_trees_analysis(parsing_result, load_tiny_engine, corpus):
    test_sentences = split_train_dev_test(corpus, 0).test
    sentences = tuple(sentence.sentence for sentence in test_sentences)
    request = trees.TreesRequest(
        sentences, layer=LAYER_INDEX, probe_path=library.save_to_library(parsing_result.probes)
    )
    outcomes = []
    for sentence, (_, tree) in zip(test_sentences, trees.run(load_tiny_engine("bert"), request).trees, strict=True):
        for index, head in enumerate(sentence.heads):
            relation = sentence.relations[index].split(":")[0]
            is_correct = head == tree.heads[index] and relation == tree.relations[index]
            outcomes.append((sentence.name, relation, abs(head - 1 - index), is_correct))
    expected_las = np.mean([is_correct for *_, is_correct in outcomes])
    assert 0.3 < parsing_result.curves["las"].score[LAYER_INDEX] == pytest.approx(expected_las)

    relation_breakdown = parsing_result.compute_breakdown("las", LAYER_INDEX, "relation")
    counts_by_relation = dict(zip(relation_breakdown.groups, relation_breakdown.arc_counts, strict=True))
    assert counts_by_relation == Counter(relation for _, relation, _, _ in outcomes)
    object_outcomes = [is_correct for _, relation, _, is_correct in outcomes if relation == "obj"]
    object_score = relation_breakdown.probe_curve.score[relation_breakdown.groups.index("obj")]
    assert object_score == pytest.approx(np.mean(object_outcomes))
    length_outcomes = [is_correct for _, relation, length, is_correct in outcomes if length == 2 and relation != "root"]
    assert parsing_result.compute_breakdown("las", LAYER_INDEX, "length").probe_curve.score[1] == pytest.approx(
        np.mean(length_outcomes)
    )

    object_examples = parsing_result.find_examples("las", LAYER_INDEX, "relation", "obj").examples
    assert sum(len(example.word_indexes) for example in object_examples) == object_outcomes.count(False)
    worst_examples = parsing_result.find_worst_sentences("las", LAYER_INDEX).examples
    expected_error_counts = Counter(name for name, *_, is_correct in outcomes if not is_correct)
    assert {example.sentence.name: len(example.word_indexes) for example in worst_examples} == expected_error_counts
    error_rates = [len(example.word_indexes) / len(example.sentence.upos) for example in worst_examples]
    assert error_rates == sorted(error_rates, reverse=True) != []


def test_rank_1_scores_below_the_highest_rank(parsing_result):
    ranks, scores, *_ = zip(*parsing_result.build_rank_table().rows, strict=True)
    assert (ranks, scores[0] < scores[-1]) == ((1, 2, 4, 8, 16, 32), True)


def test_probes_are_applied_to_another_treebank(parsing_result, load_tiny_engine, tmp_path):
    other_corpus = open_corpus([write_toy_treebank(tmp_path, "other.conllu", 40, seed=9)])
    transfer_result = parsing.run(
        load_tiny_engine("bert"),
        ParsingRequest(other_corpus, probe_path=library.save_to_library(parsing_result.probes)),
    )
    assert (
        transfer_result.is_newly_trained,
        "trained on toy" in transfer_result.method_description,
        list(transfer_result.corpus_sample.word_counts_by_split),
    ) == (
        False,
        True,
        ["test"],
    )
    assert transfer_result.curves["uuas"].score == pytest.approx(parsing_result.curves["uuas"].score, abs=0.12)


def test_corpus_without_trees_raises_an_error(load_tiny_engine, tmp_path):
    (tmp_path / "words.tsv").write_text("word\tlabel\nOwls\tyes\n")
    with pytest.raises(InputError, match="has no trees"):
        parsing.run(load_tiny_engine("bert"), ParsingRequest(open_corpus([tmp_path / "words.tsv"])))


def test_compared_sentences_are_encoded_separately_and_aligned(bert_engine):
    texts = "The lamp is flickering.", "The lamp beside the ladders is flickering."
    sentences = tuple(map(Sentence.typed, texts))
    result = comparison.run(bert_engine, comparison.TreeComparisonRequest(sentences[0], other_sentence=sentences[1]))
    separate_result = trees.run(bert_engine, trees.TreesRequest(sentences))
    assert list(result.build_table().rows) == list(separate_result.build_table().rows)
    assert (result.find_changed_words(1), result.word_alignments[0][2]) == ({2, 3, 4}, 5)
    assert (
        result.find_differing_arcs(0, separate_result.layer)
        == result.find_differing_arcs(1, separate_result.layer)
        == set()
    )

    substitution_result = comparison.run(
        bert_engine,
        comparison.TreeComparisonRequest("He ate fish.", other_sentence="He ate slowly."),
    )
    assert [
        arc.label
        for sentence_index in (0, 1)
        for arc in substitution_result.find_differing_arcs(sentence_index, separate_result.layer)
    ] == ["obj", "advmod"]


def test_chain_baseline_uses_the_head_direction_of_the_language(load_tiny_engine, parsing_result, tmp_path):
    """Use a treebank in which each word depends on the preceding word."""
    sentences = (
        f"1\t{head}\t_\tX\t_\t_\t0\troot\t_\t_\n2\t{dependent}\t_\tX\t_\t_\t1\tobj\t_\t_\n"
        for head, dependent in permutations(NOUNS, 2)
    )
    (tmp_path / "first.conllu").write_text("\n".join(sentences))
    request = ParsingRequest(
        open_corpus([tmp_path / "first.conllu"]), probe_path=library.save_to_library(parsing_result.probes)
    )
    transfer_result = parsing.run(load_tiny_engine("bert"), request)
    assert [get_table_records(transfer_result.build_table())[0][name] for name in ("uas_chain", "uas_mirror")] == [0, 1]
    assert transfer_result.compute_breakdown("las", LAYER_INDEX, "relation").baseline_curve.score == [1, 1]


def test_unseen_script_causes_a_warning(load_tiny_engine, parsing_result):
    for text, is_unseen in (("Owls hunt voles", False), ("Совы ловят мышей", True)):
        request = trees.TreesRequest((Sentence.typed(text),), probe_path=library.save_to_library(parsing_result.probes))
        assert (
            any("never saw this script" in warning for warning in trees.run(load_tiny_engine("bert"), request).notices)
            == is_unseen
        )


def test_sentence_table_sums_to_the_corpus_score(parsing_result):
    rows = get_table_records(parsing_result.build_sentence_table("uuas", LAYER_INDEX))
    assert len(rows) == len(parsing_result.evaluator.sentences)
    error_count, arc_count = (sum(row[name] for row in rows) for name in ("wrong", "links"))
    assert 1 - error_count / arc_count == pytest.approx(parsing_result.curves["uuas"].score[LAYER_INDEX])


def test_a_treebank_without_relations_has_no_las(load_tiny_engine, parsing_result, tmp_path):
    (tmp_path / "bare.conllu").write_text(re.sub(r"(?m)^((?:[^\t\n]*\t){7})[^\t]*", r"\1_", generate_toy_conllu(20, 1)))
    request = ParsingRequest(
        open_corpus([tmp_path / "bare.conllu"]), probe_path=library.save_to_library(parsing_result.probes)
    )
    transfer_result = parsing.run(load_tiny_engine("bert"), request)
    assert {"uas", "las"} & set(transfer_result.build_table().columns) == {"uas"}
    with pytest.raises(InputError, match="no LAS"):
        transfer_result.compute_breakdown("las", LAYER_INDEX, "length")


def test_trees_request_accepts_a_string_a_list_or_a_path(tmp_path):
    assert trees.TreesRequest("Owls hunt.").sentences.sentences == (Sentence.typed("Owls hunt."),)
    assert len(trees.TreesRequest(["Owls hunt.", "Mice hide."]).sentences.sentences) == 2
    batch = trees.TreesRequest(write_toy_treebank(tmp_path, sentence_count=3)).sentences
    assert len(batch.sentences) == len(batch.sentence_ids) == 3
