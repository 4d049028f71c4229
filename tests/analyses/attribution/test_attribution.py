"""SmoothGrad, faithfulness, interpolation paths and saliency tables, against plain transformers."""

import math

import numpy as np
import pytest
import torch
from analysis_support import REVIEW_TEXT, compute_reference_gradient
from support import TINY_SENTIMENT_MODEL, ReferenceTaskModel

from bertology_gui.analyses.attribution import faithfulness, interpolation, saliency, saliency_table
from bertology_gui.analyses.attribution.faithfulness import FaithfulnessRequest, compute_rank_correlation
from bertology_gui.analyses.attribution.interpolation import InterpolationRequest
from bertology_gui.analyses.attribution.saliency import SaliencyRequest
from bertology_gui.analyses.attribution.saliency_table import SaliencyTableRequest
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.text.sentence import Sentence


def test_smoothgrad_is_norm_of_mean_noisy_gradient(load_tiny_engine):
    engine = load_tiny_engine(*TINY_SENTIMENT_MODEL)
    reference = ReferenceTaskModel(engine)
    request = SaliencyRequest(Sentence.typed(REVIEW_TEXT), target="POSITIVE", methods=("smoothgrad",), seed=3)
    result = saliency.run(engine, request)
    inputs = (
        reference.model.get_input_embeddings()(reference.encode_texts(REVIEW_TEXT).input_ids).detach().repeat(20, 1, 1)
    )
    noise = np.random.default_rng(3).standard_normal(inputs[:, 1:-1].shape, np.float32)
    inputs[:, 1:-1] += 0.05 * (inputs[0, 1:-1].max() - inputs[0, 1:-1].min()) * torch.tensor(noise)
    reference.model(inputs_embeds=inputs.requires_grad_()).logits.log_softmax(1)[:, 1].sum().backward()
    expected = inputs.grad.mean(0)[1:-1].norm(dim=1)
    np.testing.assert_allclose(result.scores_by_method["smoothgrad"], expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ()}, "methods must name at least one method"),
        ({"methods": "lime"}, "methods must be one of gradient, .*; got 'lime'"),
        ({"step_count": 0}, "step_count must be from 1 to 512; got 0"),
        ({"seed": -1}, "seed must be from 0"),
    ],
)
def test_request_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        SaliencyRequest(REVIEW_TEXT, **options)


def test_faithfulness_measures_match_their_definitions(load_tiny_engine):
    engine = load_tiny_engine(*TINY_SENTIMENT_MODEL)
    words = REVIEW_TEXT.split()
    reference = ReferenceTaskModel(engine)
    result = faithfulness.run(engine, FaithfulnessRequest(Sentence.typed(REVIEW_TEXT), target="POSITIVE", step_count=4))

    def compute_probability(word_indexes):
        return reference.compute_class_probabilities(" ".join(words[index] for index in sorted(word_indexes)))[
            "POSITIVE"
        ]

    ranking = np.argsort(-result.saliency.scores_by_method["gradient-x-input"]).tolist()
    scores = result.faithfulness_by_method["gradient-x-input"]
    expected_curve = [compute_probability(ranking[removal_count:]) for removal_count in range(7)]
    assert [estimate.value for estimate in scores.deletion_curve] == pytest.approx(expected_curve, abs=1e-4)
    top_counts = (1, 1, 1, 2, 3)
    full_probability = compute_probability(ranking)
    comprehensiveness = full_probability - np.mean(
        [compute_probability(ranking[word_count:]) for word_count in top_counts]
    )
    sufficiency = full_probability - np.mean([compute_probability(ranking[:word_count]) for word_count in top_counts])
    assert scores.comprehensiveness.value == pytest.approx(comprehensiveness, abs=1e-4)
    assert scores.sufficiency.value == pytest.approx(sufficiency, abs=1e-4)
    baseline = result.faithfulness_by_method["random"].comprehensiveness
    assert baseline.item_count == 10
    assert baseline.low < baseline.value < baseline.high
    ranks = [result.saliency.scores_by_method[method].argsort().argsort() for method in ("gradient", "occlusion")]
    assert result.correlations_by_pair["gradient", "occlusion"] == pytest.approx(np.corrcoef(ranks)[0, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("first_scores", "second_scores", "expected"),
    [
        ([1, 2], [5, 7], 1),
        ([1, 2], [7, 5], -1),
        # The mean ranks are (1, 2.5, 2.5, 4) and (1, 2, 3, 4).
        ([1, 2, 2, 9], [1, 2, 3, 4], math.sqrt(0.9)),
        ([3, 3, 3], [1, 2, 3], math.nan),
        ([1, 2, 3], [0, 0, 0], math.nan),
    ],
)
def test_rank_correlation_handles_ties_and_constant_input_without_warnings(first_scores, second_scores, expected):
    correlation = compute_rank_correlation(np.array(first_scores, float), np.array(second_scores, float))
    assert correlation == pytest.approx(expected, nan_ok=True)


def test_interpolation_starts_at_mask_embedding_and_ends_at_word(load_tiny_engine):
    engine = load_tiny_engine(*TINY_SENTIMENT_MODEL)
    reference = ReferenceTaskModel(engine)
    request = InterpolationRequest(Sentence.typed(REVIEW_TEXT), target="POSITIVE", interpolated_word_index=1)
    result = interpolation.run(engine, request)
    masked_score = np.log(reference.compute_class_probabilities(REVIEW_TEXT.replace("dull", "[MASK]"))["POSITIVE"])
    full_score = np.log(reference.compute_class_probabilities(REVIEW_TEXT)["POSITIVE"])
    assert result.true_scores[[0, -1]] == pytest.approx([masked_score, full_score], abs=1e-4)
    _, embeddings, gradient = compute_reference_gradient(
        reference, lambda output: output.logits.log_softmax(1)[0, 1], REVIEW_TEXT
    )
    mask_embedding = reference.model.get_input_embeddings().weight[reference.tokenizer.mask_token_id]
    slope = gradient[2] @ (embeddings[2] - mask_embedding)
    assert result.tangent_scores[[0, -1]] == pytest.approx([full_score - slope.item(), full_score], abs=1e-4)


def test_saliency_table_matches_single_sentence_scores_with_and_without_cache(load_tiny_engine):
    engine = load_tiny_engine("bert")
    examples = [
        Example("a", "The keys are here.", target="are", foil="is"),
        Example("b", "No blank."),
        Example("c", "Owls ___ mice."),
    ]
    request = SaliencyTableRequest(
        ExampleDataset("mine", examples), methods=("occlusion", "integrated-gradients"), step_count=2
    )
    single_result = saliency.run(
        engine,
        SaliencyRequest(
            examples[0].sentence, word_index=2, target="are", foil="is", methods=request.methods, step_count=2
        ),
    )
    for result in (saliency_table.run(engine, request), saliency_table.run(engine, request)):
        rows = list(result.build_table().rows)
        assert [row[1:5] for row in rows if row[0] == "a"] == list(single_result.build_table().rows)
        assert {row[0] for row in rows} == {"a", "c"}
        assert "Example b is left out" in result.notices[0]
