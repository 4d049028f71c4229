"""Input reduction, against plain transformers."""

import numpy as np
import pytest
from analysis_support import INFERENCE_PAIR, QUESTION_AND_PASSAGE, REVIEW_TEXT
from support import (
    TINY_NLI_MODEL,
    TINY_QA_MODEL,
    TINY_SENTIMENT_MODEL,
    TINY_TAGGER_MODEL,
    ReferenceTaskModel,
    get_table_records,
)

from bertology_gui.analyses import input_reduction
from bertology_gui.analyses.attribution import saliency
from bertology_gui.analyses.attribution.saliency import SaliencyRequest
from bertology_gui.analyses.input_reduction import ReductionRequest
from bertology_gui.progress import JobCancelled, Progress
from bertology_gui.text.sentence import Sentence


@pytest.mark.parametrize("beam_size", [1, 5])
@pytest.mark.parametrize(
    ("model_spec", "texts"), [(TINY_SENTIMENT_MODEL, (REVIEW_TEXT,)), (TINY_NLI_MODEL, INFERENCE_PAIR[::-1])]
)
def test_every_reduction_step_matches_transformers(model_spec, texts, beam_size, load_tiny_engine):
    engine = load_tiny_engine(*model_spec)
    reference = ReferenceTaskModel(engine)
    rows = get_table_records(
        input_reduction.run(engine, ReductionRequest(Sentence.typed(*texts), beam_size=beam_size)).build_table()
    )
    for step_index, row in enumerate(rows):
        assert reference.predict_class(*texts[:-1], row["text"]) == (
            row["answer"],
            pytest.approx(row["confidence"], abs=1e-4),
        )
        assert len(row["text"].split()) == len(texts[-1].split()) - step_index
        assert row["same"] == (row["answer"] == rows[0]["answer"])
    assert all(row["same"] for row in rows[:-1])
    assert not (rows[-1]["same"] and rows[-1]["text"])


def test_reduction_deletes_least_salient_word_first(load_tiny_engine):
    engine = load_tiny_engine(*TINY_SENTIMENT_MODEL)
    sentence = Sentence.typed(REVIEW_TEXT)
    reference = ReferenceTaskModel(engine)
    saliency_result = saliency.run(engine, SaliencyRequest(sentence, methods=("gradient-x-input",)))

    def preserves_answer(word_index):
        return (
            reference.predict_class(" ".join(np.delete(REVIEW_TEXT.split(), word_index)))[0]
            == reference.predict_class(REVIEW_TEXT)[0]
        )

    expected_index = next(filter(preserves_answer, saliency_result.scores_by_method["gradient-x-input"].argsort()))
    assert (
        input_reduction.run(engine, ReductionRequest(sentence, beam_size=1)).get_deleted_word_index(1) == expected_index
    )


@pytest.mark.parametrize("model_spec", [("roberta",), ("gpt2",), TINY_TAGGER_MODEL, TINY_QA_MODEL])
def test_reduction_preserves_answer_words_and_can_be_cancelled(model_spec, load_tiny_engine):
    engine = load_tiny_engine(*model_spec)
    texts = QUESTION_AND_PASSAGE if model_spec is TINY_QA_MODEL else ("The keys to the old door are here.",)
    is_language_model = len(model_spec) == 1
    contrast = {"target": "are", "foil": "is"} if is_language_model else {}
    request = ReductionRequest(Sentence.typed(*texts), word_index=6, **contrast)
    result = input_reduction.run(engine, request)
    assert len(result.reduction_path) > 1
    assert all(set(result.target_info.answer_words) <= set(step.visible_words) for step in result.reduction_path)
    if model_spec is TINY_QA_MODEL:
        assert set(range(4, 12)) <= set(result.reduction_path[-1].visible_words)
    partial_results = []
    progress = Progress(on_partial_result=partial_results.append, is_cancelled=lambda: bool(partial_results))
    with pytest.raises(JobCancelled):
        input_reduction.run(engine, request, progress)
    assert not partial_results[0].is_finished


def test_reduction_can_delete_every_word_of_one_text_of_a_pair(load_tiny_engine):
    for family in ("bert", "roberta", "distilbert"):
        request = ReductionRequest(Sentence.typed("Owls", "___ hunt"), target="We", foil="They", beam_size=20)
        assert len(input_reduction.run(load_tiny_engine(family), request).reduction_path) > 1
