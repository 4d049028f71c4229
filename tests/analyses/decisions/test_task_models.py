"""Fine-tuned models' answers and the gradients of their scores, against plain transformers."""

import json
import shutil
from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest
import torch
from analysis_support import INFERENCE_PAIR, QUESTION_AND_PASSAGE, REVIEW_TEXT, compute_reference_gradient
from support import (
    TINY_NLI_MODEL,
    TINY_QA_MODEL,
    TINY_SENTIMENT_MODEL,
    TINY_TAGGER_MODEL,
    ReferenceTaskModel,
    ensure_model_installed,
    get_table_records,
)

from bertology_gui.analyses import attention, overview, prediction
from bertology_gui.analyses.attribution import saliency
from bertology_gui.analyses.attribution.saliency import SaliencyRequest, SaliencyResult
from bertology_gui.analyses.decisions import task_prediction
from bertology_gui.analyses.decisions.passages import split_into_windows
from bertology_gui.analyses.decisions.target_resolution import RUNNER_UP
from bertology_gui.analyses.decisions.task_prediction import TaskPredictionRequest
from bertology_gui.engine.architectures import ARCHITECTURES, ModelTask
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub.library import load_model_catalog
from bertology_gui.errors import InputError, PairRequiredError, UnsuitableModelError
from bertology_gui.text.sentence import Sentence

ENCODER_FAMILIES = [name for name, family in ARCHITECTURES.items() if not family.is_causal]
CATALOGUE_INFERENCE_MODELS = [
    pytest.param(name, marks=pytest.mark.all_models)
    for name, entry in load_model_catalog().items()
    if entry.purpose == "inference"
]
INFERENCE_LABELS = TINY_NLI_MODEL[2]


def get_word_positions(reference: ReferenceTaskModel, *texts):
    """Return each word's token positions. The texts must have no punctuation, so that word boundaries agree."""
    encoding = reference.encode_texts(*texts)
    positions_by_word = {}
    for position, (sequence_id, word_id) in enumerate(zip(encoding.sequence_ids(), encoding.word_ids(), strict=True)):
        if sequence_id is not None:
            positions_by_word.setdefault((sequence_id, word_id), []).append(position)
    return list(positions_by_word.values())


def assert_gradient_scores_match(result: SaliencyResult, reference: ReferenceTaskModel, compute_score, *texts):
    score, embeddings, gradient = compute_reference_gradient(reference, compute_score, *texts)
    word_positions = get_word_positions(reference, *texts)
    assert result.target_score == pytest.approx(score, abs=1e-3)
    for method, expected in (
        ("gradient", [gradient[positions].norm() for positions in word_positions]),
        ("gradient-x-input", [(gradient * embeddings)[positions].sum() for positions in word_positions]),
    ):
        np.testing.assert_allclose(result.scores_by_method[method], expected, atol=1e-3, rtol=1e-3)


def find_reference_answer(reference: ReferenceTaskModel, question, passage):
    """Return the summed logits, probability and text of the best span of whole words, by exhaustive search."""
    output = reference.run_forward(question, passage)
    start_logits = output.start_logits[0]
    end_logits = output.end_logits[0]
    word_positions = get_word_positions(reference, question, passage)[len(question.split()) :]
    candidates = []
    for first_index, last_index in combinations_with_replacement(range(len(word_positions)), 2):
        start = word_positions[first_index][0]
        end = word_positions[last_index][-1]
        if end - start < 30:
            probability = (start_logits.softmax(0)[start] * end_logits.softmax(0)[end]).item()
            text = " ".join(passage.split()[first_index : last_index + 1])
            candidates.append(((start_logits[start] + end_logits[end]).item(), probability, text))
    return max(candidates)


@pytest.mark.parametrize("model", [*ENCODER_FAMILIES, "bart", *CATALOGUE_INFERENCE_MODELS])
def test_class_probabilities_and_saliency_match_transformers(model, load_tiny_engine):
    engine = (
        Engine(ensure_model_installed(model), "cpu")
        if "/" in model
        else load_tiny_engine(model, ModelTask.CLASSES, INFERENCE_LABELS)
    )
    reference = ReferenceTaskModel(engine)
    sentence = Sentence.typed(*INFERENCE_PAIR)
    rows = get_table_records(task_prediction.run(engine, TaskPredictionRequest(sentence)).build_table())
    probabilities_by_label = {row["word"]: row["probability"] for row in rows}
    assert probabilities_by_label == pytest.approx(reference.compute_class_probabilities(*INFERENCE_PAIR), abs=1e-4)

    result = saliency.run(engine, SaliencyRequest(sentence, target="Neutral", foil="entailment", methods="all"))

    def compute_score(output):
        return output.logits[0, engine.labels.index("neutral")] - output.logits[0, engine.labels.index("entailment")]

    assert_gradient_scores_match(result, reference, compute_score, *INFERENCE_PAIR)
    occluded_probabilities = reference.compute_class_probabilities("The tuner sneezed twice", INFERENCE_PAIR[1])
    occluded_score = np.log(occluded_probabilities["neutral"] / occluded_probabilities["entailment"])
    assert result.scores_by_method["occlusion"][1] == pytest.approx(result.target_score - occluded_score, abs=1e-3)
    attributions = result.scores_by_method["integrated-gradients"]
    assert attributions.sum() == pytest.approx(result.completeness.score_change + result.completeness.gap, abs=1e-3)
    assert abs(result.completeness.gap) < 0.03 * np.abs(attributions).sum() + 0.01
    weights = attention.run(engine, attention.AttentionRequest(sentence)).weights
    assert weights.shape[:2] == (engine.layer_count, engine.head_count)


def test_bart_trace_has_encoder_attention(load_tiny_engine):
    engine: Engine = load_tiny_engine("bart", ModelTask.CLASSES, INFERENCE_LABELS)
    reference = ReferenceTaskModel(engine)
    trace = engine.compute_trace(Sentence.typed(*INFERENCE_PAIR))
    expected = reference.model(**reference.encode_texts(*INFERENCE_PAIR), output_attentions=True).encoder_attentions
    np.testing.assert_allclose(trace.attention, torch.cat(expected).detach(), atol=1e-5)
    assert "encoder" in trace.warnings[0]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_word_tag_is_predicted_from_its_first_token(family, load_tiny_engine):
    engine: Engine = load_tiny_engine(family, *TINY_TAGGER_MODEL[1:])
    reference = ReferenceTaskModel(engine)
    text = INFERENCE_PAIR[0]
    sentence = Sentence.typed(text)
    first_positions = [positions[0] for positions in get_word_positions(reference, text)]
    expected = [engine.labels[index] for index in reference.run_forward(text).logits[0, first_positions].argmax(1)]
    assert [
        row["word"]
        for row in get_table_records(task_prediction.run(engine, TaskPredictionRequest(sentence)).build_table())
    ] == expected
    assert overview.run(engine, overview.OverviewRequest(sentence)).tags == expected
    result = saliency.run(engine, SaliencyRequest(sentence, word_index=1, target="B-LOC", step_count=2, methods="all"))

    def compute_score(output):
        return output.logits[0, first_positions[1]].log_softmax(0)[3]

    assert_gradient_scores_match(result, reference, compute_score, text)
    assert np.isnan(result.scores_by_method["occlusion"]).tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_answer_is_highest_scoring_span_of_whole_words(family, load_tiny_engine):
    engine = load_tiny_engine(family, ModelTask.ANSWERS)
    reference = ReferenceTaskModel(engine)
    sentence = Sentence.typed(*QUESTION_AND_PASSAGE)
    answer = task_prediction.run(engine, TaskPredictionRequest(sentence)).decision.answer
    _, probability, text = find_reference_answer(reference, *QUESTION_AND_PASSAGE)
    assert (answer.name, answer.probability) == (text, pytest.approx(probability, rel=1e-3))

    result = saliency.run(engine, SaliencyRequest(sentence, target="old sexton", step_count=2, methods="all"))
    word_positions = get_word_positions(reference, *QUESTION_AND_PASSAGE)

    def compute_score(output):
        start_score = output.start_logits.log_softmax(1)[0, word_positions[5][0]]
        return start_score + output.end_logits.log_softmax(1)[0, word_positions[6][-1]]

    assert_gradient_scores_match(result, reference, compute_score, *QUESTION_AND_PASSAGE)
    assert result.target_info.answer_words == (5, 6)
    with pytest.raises(InputError, match="does not stand in the passage"):
        saliency.run(engine, SaliencyRequest(sentence, target="sex", methods="all"))


def test_long_passage_is_split_into_overlapping_windows(load_tiny_engine):
    engine: Engine = load_tiny_engine(*TINY_QA_MODEL)
    question = QUESTION_AND_PASSAGE[0]
    question_length = len(question.split())
    words = np.random.default_rng(0).choice(["owl", "river", "stone", "lamp", "harpsichord", "north"], 150).tolist()
    sentence = Sentence.typed(question, " ".join([*words, "Lisbon"]))
    windows = split_into_windows(engine.tokenizer, sentence)
    assert len(windows) > 3
    assert set().union(*windows) == set(range(len(sentence.words)))
    assert all(len(set(window) & set(next_window)) > question_length + 3 for window, next_window in pairwise(windows))
    result = task_prediction.run(engine, TaskPredictionRequest(sentence))
    reference = ReferenceTaskModel(engine)
    passages = [" ".join(sentence.forms[index] for index in window[question_length:]) for window in windows]
    _, _, expected_text = max(find_reference_answer(reference, question, passage) for passage in passages)
    assert result.decision.answer.name == expected_text
    assert "windows" in result.notices[0]
    request = SaliencyRequest(sentence, target="Lisbon", methods=("gradient",))
    scores = saliency.run(engine, request).scores_by_method["gradient"]
    assert np.flatnonzero(~np.isnan(scores)).tolist() == list(windows[-1])
    assert len(overview.run(engine, overview.OverviewRequest(sentence)).tokens_by_word) == len(sentence.words)


def test_incompatible_model_raises_explanatory_error(load_tiny_engine, create_tiny_model, tmp_path):
    sentence = Sentence.typed(REVIEW_TEXT)
    for model_spec in (TINY_NLI_MODEL, TINY_QA_MODEL):
        with pytest.raises(PairRequiredError):
            task_prediction.run(load_tiny_engine(*model_spec), TaskPredictionRequest(sentence))
    with pytest.raises(UnsuitableModelError, match="no probabilities for words"):
        prediction.run(
            load_tiny_engine(*TINY_SENTIMENT_MODEL), prediction.PredictionRequest(Sentence.typed("A ___ film"))
        )
    with pytest.raises(InputError, match="NEGATIVE, POSITIVE"):
        saliency.run(load_tiny_engine(*TINY_SENTIMENT_MODEL), SaliencyRequest(sentence, target="good", methods="all"))
    # A multi-label classifier has no softmax, and a language model whose config names a task has no head for it.
    for model_spec, config_overrides in (
        (TINY_SENTIMENT_MODEL, {"problem_type": "multi_label_classification"}),
        (("bert",), {"architectures": ["BertForSequenceClassification"]}),
    ):
        model_directory = shutil.copytree(create_tiny_model(*model_spec), tmp_path / model_spec[0])
        config_path = model_directory / "config.json"
        config_path.write_text(json.dumps(json.loads(config_path.read_text()) | config_overrides))
        engine = Engine(str(model_directory), "cpu")
        assert engine.compute_trace(sentence).attention.shape[0] == 3
        with pytest.raises(UnsuitableModelError):
            saliency.run(engine, SaliencyRequest(sentence, methods="all"))


def test_runner_up_foil_is_second_most_probable_label(load_tiny_engine):
    engine = load_tiny_engine(*TINY_NLI_MODEL)
    probabilities_by_label = ReferenceTaskModel(engine).compute_class_probabilities(*INFERENCE_PAIR)
    ranked_labels = sorted(probabilities_by_label, key=probabilities_by_label.get, reverse=True)
    request = SaliencyRequest(Sentence.typed(*INFERENCE_PAIR), foil=RUNNER_UP, methods=("gradient",))
    target_info = saliency.run(engine, request).target_info
    assert [target_info.target, target_info.foil] == ranked_labels[:2]
