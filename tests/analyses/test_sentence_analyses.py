"""Checks the sentence analyses against known values, and their handling of edge cases."""

import math

import numpy as np
import pytest
from support import SAMPLE_SENTENCE, ReferenceModel, ensure_model_installed

from bertology_gui.analyses import attention, input_reduction, overview, prediction, surprisal
from bertology_gui.analyses.attribution import saliency
from bertology_gui.analyses.parsing import syntax, trees
from bertology_gui.analyses.probing import tags
from bertology_gui.engine.core import Engine
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.corpora.arcs import Arc, ArcSet
from bertology_gui.progress import JobCancelled, Progress
from bertology_gui.text.sentence import Sentence


def test_scores_equal_those_of_minicons():
    engine = Engine(ensure_model_installed("bert-base-uncased"), "cpu")
    for method, expected in (("pll", -18.015), ("pll-word", -32.780)):
        request = surprisal.SurprisalRequest((Sentence.typed("The traveler lost the souvenir."),), method=method)
        assert surprisal.run(engine, request).scores[0].logprob == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("architecture", "words"), [("distilbert", ("papa", "papà")), ("xlm-roberta", ("kha", "kʰa"))])
def test_candidates_with_identical_tokens_are_reported_and_not_compared(load_tiny_engine, architecture, words):
    result = prediction.run(
        load_tiny_engine(architecture), prediction.PredictionRequest(Sentence.typed("Il ___ dorme"), candidates=words)
    )
    assert len(result.slots[0].candidates) == 1
    assert "identical input" in result.notices[0]
    with pytest.raises(InputError, match="identical input"):
        saliency.run(
            load_tiny_engine(architecture),
            saliency.SaliencyRequest(Sentence.typed("Il ___ dorme"), target=words[0], foil=words[1]),
        )


def test_unknown_candidates_and_unequal_token_counts_cause_warnings(load_tiny_engine):
    request = prediction.PredictionRequest(Sentence.typed("I bake a ___ ."), candidates=("pie", "quince", "😀"))
    result = prediction.run(load_tiny_engine("bert"), request)
    assert [candidate.word for candidate in result.slots[0].candidates] == ["pie", "quince"]
    assert "“😀” cannot be scored" in result.notices[0]
    assert "unequal numbers of tokens" in result.notices[1]


def test_word_that_shares_a_token_cannot_be_masked_alone(load_tiny_engine):
    with pytest.raises(InputError, match="cannot be masked alone"):
        prediction.run(
            load_tiny_engine("roberta"), prediction.PredictionRequest(Sentence.typed('He said "no."'), word_index=4)
        )


def test_a_causal_model_stops_at_a_blank(load_tiny_engine):
    full_result = overview.run(
        load_tiny_engine("gpt2"), overview.OverviewRequest(Sentence.typed("Owls hunt ___ at night"))
    )
    prefix_result = overview.run(load_tiny_engine("gpt2"), overview.OverviewRequest(Sentence.typed("Owls hunt")))
    np.testing.assert_allclose(full_result.surprisal, [*prefix_result.surprisal, *[np.nan] * 3])
    assert "only the words before" in full_result.notices[0]
    first_word_result = prediction.run(
        load_tiny_engine("gpt2"),
        prediction.PredictionRequest(Sentence.typed("He slept."), word_index=0, candidates=("He", "She")),
    )
    assert all(candidate.logprobs[-1] < 0 for candidate in first_word_result.slots[0].candidates)


def test_overlong_sentence_is_skipped_without_affecting_the_batch(load_tiny_engine):
    result = surprisal.run(
        load_tiny_engine("bert"), surprisal.SurprisalRequest((Sentence.typed("a " * 70), Sentence.typed("Owls hunt.")))
    )
    assert [math.isnan(score.logprob) for score in result.scores] == [True, False]
    assert result.notices[0].startswith("Sentence 1: Left out. The text is too long")


def test_unknown_word_is_not_scored(load_tiny_engine):
    (score,) = surprisal.run(
        load_tiny_engine("bert"), surprisal.SurprisalRequest((Sentence.typed("Owls 😀 hunt"),))
    ).scores
    assert (math.isnan(score.logprob), np.isnan(score.surprisal).tolist()) == (True, [False, True, False])


def test_integrated_gradients_satisfy_completeness(bert_engine):
    result = saliency.run(
        bert_engine,
        saliency.SaliencyRequest(
            Sentence.typed(SAMPLE_SENTENCE), word_index=6, target="was", foil="were", methods="all"
        ),
    )
    scores = result.scores_by_method["integrated-gradients"]
    baseline_request = saliency.SaliencyRequest(
        Sentence.typed("___ " * 12), word_index=7, target="was", foil="were", methods=("gradient",)
    )
    assert np.nansum(scores) == pytest.approx(
        result.target_score - saliency.run(bert_engine, baseline_request).target_score, rel=0.02
    )
    assert result.target_info.sentence.forms[np.nanargmax(scores)] == "violinist"


def test_heads_are_ranked_by_attention_pattern(bert_engine):
    result = attention.run(bert_engine, attention.AttentionRequest(Sentence.typed(SAMPLE_SENTENCE)))
    for pattern, offset in (("previous", -1), ("next", 1)):
        layer, head, mean_weight = attention.rank_heads(result.scores_by_pattern[pattern])[0]
        assert mean_weight == pytest.approx(
            np.diagonal(result.get_matrix("head", layer, head)[1:-1, 1:-1], offset).mean()
        )
        assert mean_weight > 0.8
    layer, head, mean_weight = attention.rank_heads(result.scores_by_pattern["separator"])[0]
    assert mean_weight == pytest.approx(result.get_matrix("head", layer, head)[1:-1, -1].mean())
    assert 2 < result.scores_by_pattern["broad"].max() <= math.log(13)


def test_a_blank_has_no_part_of_speech(bert_engine):
    assert overview.run(bert_engine, overview.OverviewRequest(Sentence.typed("Owls ___ mice."))).upos == [
        "NOUN",
        "",
        "NOUN",
        "PUNCT",
    ]


def test_default_probes_tag_and_parse_a_sentence(bert_engine):
    sentence = Sentence.typed("Pessoa didn't leave Lisbon.")
    for task, expected in (("upos", "PROPN AUX VERB PROPN PUNCT"), ("ner", "PER O O LOC O")):
        result = tags.run(bert_engine, tags.TagsRequest(sentence, task=task))
        assert result.labels[result.best_layer] == expected.split()
    ((_, tree),) = trees.run(bert_engine, trees.TreesRequest((sentence,))).trees
    assert (tree.heads, tree.relations) == ((3, 3, 0, 3, 3), ("nsubj", "aux", "root", "obj", "punct"))


@pytest.mark.parametrize("method", trees.TITLES_BY_TREE_METHOD)
def test_all_layer_and_single_layer_trees_are_equal(bert_engine, method):
    sentence = Sentence.typed("The goat got in.", "It ate every pear.")
    result = syntax.run(bert_engine, syntax.SyntaxRequest(sentence, method=method))
    assert (
        result.select_layer(5).trees
        == trees.run(bert_engine, trees.TreesRequest(sentence, method=method, layer=5)).trees
    )
    assert [tree.heads.count(0) for tree in result.trees_by_layer[5]] == [1, 1]


def test_a_probe_is_never_applied_to_another_model(load_tiny_engine):
    with pytest.raises(UnsuitableModelError, match="no probes"):
        tags.run(load_tiny_engine("bert"), tags.TagsRequest(Sentence.typed("Owls hunt.")))


def test_tree_comparison_uses_only_attributes_of_both_trees():
    gold_links = ArcSet("gold", (Arc(1, 0, "nmod:poss"), Arc(None, 1, "root"), Arc(1, 2, "obj")))
    parsed_links = ArcSet("parsed", (Arc(1, 0, "nmod"), Arc(None, 1, "root"), Arc(1, 2, "obl")))
    undirected_links = ArcSet("distances", (Arc(0, 1), Arc(0, 2)), is_directed=False)
    assert parsed_links.find_arcs_missing_from(gold_links) == {Arc(1, 2, "obl")}
    assert undirected_links.find_arcs_missing_from(gold_links) == {Arc(0, 2)}
    assert (parsed_links.count_shared_arcs(gold_links), gold_links.count_shared_arcs(undirected_links)) == (
        (2, 3),
        (1, 2),
    )


def test_forward_pass_can_be_cancelled_between_layers(load_tiny_engine):
    cancellation_states = iter([False, True])
    with pytest.raises(JobCancelled):
        load_tiny_engine("bert").compute_trace(
            Sentence.typed("Never finished"), Progress(is_cancelled=lambda: next(cancellation_states))
        )


def test_contrastive_reduction_warns_if_another_word_is_most_probable(bert_engine):
    sentence = Sentence.typed("The keys ___ here.")
    reference = ReferenceModel(bert_engine)
    top_word = reference.tokenizer.decode(reference.compute_log_probs(reference.encode_text(sentence.text))[3].argmax())
    for target, expected_count in (("seem", 1), (top_word, 0)):
        result = input_reduction.run(
            bert_engine, input_reduction.ReductionRequest(sentence, target=target, foil="seems", beam_size=1)
        )
        assert sum(f"but “{top_word}”" in warning for warning in result.notices) == expected_count
