"""Perturbations and flip rates, against plain transformers."""

import math

import numpy as np
import pytest
from analysis_support import CAPITALS_CSV
from support import (
    TINY_NLI_MODEL,
    TINY_QA_MODEL,
    TINY_SENTIMENT_MODEL,
    ReferenceModel,
    ReferenceTaskModel,
    ensure_model_installed,
    get_table_records,
)

from bertology_gui.analyses.perturbation import edits, flip_rates
from bertology_gui.analyses.perturbation.edits import (
    GENERATED_DISTRACTOR_RULE,
    TYPED_DISTRACTOR_RULE,
    PerturbationRequest,
)
from bertology_gui.analyses.perturbation.flip_rates import FlipRateRequest
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub import library
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.datasets.builtin_datasets import load_builtin_examples
from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.text.sentence import Sentence


def test_flip_rates_and_accuracies_match_transformers(load_tiny_engine):
    engine = load_tiny_engine(*TINY_SENTIMENT_MODEL)
    examples = load_builtin_examples("sentiment")
    reference = ReferenceTaskModel(engine)
    request = FlipRateRequest(examples, include_typos=False, rules="movie -> harpsichord", distractor="So be it.")
    rows_by_rule = {row["rule"]: row for row in get_table_records(flip_rates.run(engine, request).build_table())}
    for rule_name, apply_edit in (
        ("movie → harpsichord", lambda text: text.replace("movie", "harpsichord")),
        (TYPED_DISTRACTOR_RULE, "{} So be it.".format),
    ):
        edited_examples = [example for example in examples.items if apply_edit(example.text) != example.text]
        original_labels = np.array([reference.predict_class(example.text)[0] for example in edited_examples])
        perturbed_labels = np.array(
            [reference.predict_class(apply_edit(example.text))[0] for example in edited_examples]
        )
        gold_labels = [example.answers[0].upper() for example in edited_examples]
        expected = {
            "count": len(edited_examples),
            "flip_rate": (original_labels != perturbed_labels).mean(),
            "before": (original_labels == gold_labels).mean(),
            "after": (perturbed_labels == gold_labels).mean(),
        }
        assert {column: rows_by_rule[rule_name][column] for column in expected} == pytest.approx(expected)
    numeric_examples = [
        Example(example.name, example.text, "", ("1" if example.answers == ("positive",) else "0",))
        for example in examples.items
    ]
    numeric_result = flip_rates.run(engine, FlipRateRequest(ExampleDataset("n", numeric_examples)))
    assert numeric_result.baseline_score.original_score.value == rows_by_rule["none"]["before"]


def test_rules_are_accepted_as_a_string_a_list_or_a_path(tmp_path):
    rules = ["film -> show", "movie -> play"]
    path = tmp_path / "rules.txt"
    path.write_text("\n".join(rules))
    expected = PerturbationRequest("A film.", rules="\n".join(rules))
    assert PerturbationRequest("A film.", rules=rules) == expected
    assert PerturbationRequest("A film.", rules=path) == expected
    with pytest.raises(InputError, match=r"rules must be a string.*; got \[1\]"):
        PerturbationRequest("A film.", rules=[1])


def test_numeric_inference_label_is_rejected(load_tiny_engine):
    examples = ExampleDataset("mine", [Example("7", "It rained.", "It was wet.", ("0",))])
    with pytest.raises(InputError, match="has the label “0”"):
        flip_rates.run(load_tiny_engine(*TINY_NLI_MODEL), FlipRateRequest(examples))


def test_incompatible_data_set_suggests_a_model(load_tiny_engine):
    for model_spec, purpose, expected_model in (
        (("bert",), "sentiment", library.SENTIMENT_MODEL),
        (TINY_QA_MODEL, "inference", library.NLI_MODEL),
        (TINY_SENTIMENT_MODEL, "question answering", library.QA_MODEL),
        (TINY_NLI_MODEL, "question answering", library.QA_MODEL),
    ):
        with pytest.raises(UnsuitableModelError) as error:
            flip_rates.run(load_tiny_engine(*model_spec), FlipRateRequest(load_builtin_examples(purpose)))
        assert error.value.suggested_model == expected_model


def test_rules_edit_the_question_and_distractors_extend_the_passage(load_tiny_engine):
    question = "Who built the Selkirk tower?"
    passage = "A mason built it."
    request = PerturbationRequest((question, passage), distractor="Owls hoot.")
    result = edits.run(load_tiny_engine(*TINY_QA_MODEL), request)
    parts_by_rule = {variant.rule: tuple(variant.segment_texts) for variant in result.answers}
    assert parts_by_rule["? → ??"] == (f"{question}?", passage)
    assert parts_by_rule[TYPED_DISTRACTOR_RULE] == (question, f"{passage} Owls hoot.")
    _, extended_passage = parts_by_rule[GENERATED_DISTRACTOR_RULE]
    assert extended_passage.endswith(" tower.")
    assert "Selkirk" not in extended_passage
    assert "Contract" in result.inapplicable_rules


def test_causal_input_is_not_edited_after_the_blank(load_tiny_engine):
    request = PerturbationRequest(
        "The film was not a movie.", word_index=2, include_typos=False, rules=["film -> show", "movie -> play"]
    )
    result = edits.run(load_tiny_engine("gpt2"), request)
    texts = [variant.segment_texts[0] for variant in result.answers]
    assert texts == ["The film ___ not a movie.", "The show ___ not a movie."]


def test_substitution_is_a_probable_filler_that_flips_the_answer(bert_engine: Engine):
    engine = Engine(ensure_model_installed(library.SENTIMENT_MODEL), "cpu")
    sentence = Sentence.typed("The movie is not bad, although it drags.")
    request = PerturbationRequest(
        sentence, include_typos=False, rules=[], include_substitutions=True, substitution_model=bert_engine.entry.name
    )
    original_answer, perturbed_answer = edits.run(engine, request).answers
    edited_text = perturbed_answer.segment_texts[0]
    label, probability = ReferenceTaskModel(engine).predict_class(edited_text)
    assert (label, probability) == (perturbed_answer.answer, pytest.approx(perturbed_answer.confidence, abs=1e-4))
    assert (original_answer.answer, perturbed_answer.answer, perturbed_answer.is_flip) == ("NEGATIVE", "POSITIVE", True)
    edited_forms = Sentence.typed(edited_text).forms
    (word_index,) = (index for index, form in enumerate(edited_forms) if form != sentence.forms[index])
    reference = ReferenceModel(bert_engine)
    token_ids = reference.encode_text(sentence.replace_word(word_index, "___").text)
    top_token_ids = reference.compute_log_probs(token_ids)[reference.find_slot_position(token_ids)].topk(30).indices
    assert reference.encode_word(edited_forms[word_index])[0] in top_token_ids


def test_multi_token_reference_is_not_scored_for_flips(bert_engine, tmp_path):
    path = tmp_path / "capitals.csv"
    path.write_text(CAPITALS_CSV)
    result = flip_rates.run(bert_engine, FlipRateRequest(path))
    scores = [item.scores[0] for item in result.baseline_score.perturbed_examples]
    assert scores == pytest.approx([1, math.nan], nan_ok=True)


def test_data_set_groups_are_scored_and_exported(load_tiny_engine, tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("sentence,label,group\nIt is fun.,1,plain\nFun it is not.,0,negated\n")
    result = flip_rates.run(
        load_tiny_engine(*TINY_SENTIMENT_MODEL),
        FlipRateRequest(path, include_typos=False, rules="not ->"),
    )
    *original_rows, edited_row = get_table_records(result.build_example_table())
    group_accuracies = [(score.rule, score.original_score.value) for score in result.group_scores]
    assert group_accuracies == [(row["group"], row["score"]) for row in original_rows]
    assert (edited_row["text"], edited_row["reference"], edited_row["group"]) == ("Fun it is.", "0", "negated")


def test_bart_classifies_single_sentences_and_pairs_in_one_batch(load_tiny_engine):
    engine = load_tiny_engine("bart", ModelTask.CLASSES, ("news", "sport", "weather"))
    texts = [("It rained all day long.",), ("It rained.", "It was wet.")]
    examples = ExampleDataset("mixed", [Example(str(index), *parts) for index, parts in enumerate(texts)])
    result = flip_rates.run(engine, FlipRateRequest(examples))
    reference = ReferenceTaskModel(engine)
    for item, example_fields in zip(result.baseline_score.perturbed_examples, texts, strict=True):
        label, probability = reference.predict_class(*example_fields)
        assert item.original_answer.answer == label
        assert item.original_answer.confidence == pytest.approx(probability, abs=1e-5)
