"""Context ablation and incremental context, against plain transformers."""

import math

import pytest
from support import ReferenceModel, get_table_records

from bertology_gui.analyses import context_ablation
from bertology_gui.analyses.context_ablation import incremental_context
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.datasets.running_texts import parse_typed_text
from bertology_gui.text.sentence import Sentence

PASSAGE_TEXT = "The keeper of the lamp had not slept, and the boats were still out in the bay when it rained."


def compute_reference_surprisal(reference: ReferenceModel, prefix, word):
    """Return the surprisal of `word` after `prefix`, in bits."""
    prefix_ids = reference.encode_text(prefix)
    word_token_ids = reference.encode_word(word)
    log_probabilities = reference.compute_log_probs(prefix_ids + word_token_ids)
    targets = enumerate(word_token_ids, len(prefix_ids) - 1)
    return -sum(log_probabilities[position, token_id].item() for position, token_id in targets) / math.log(2)


def test_conditions_share_targets_and_match_transformers(load_tiny_engine):
    engine = load_tiny_engine("gpt2")
    reference = ReferenceModel(engine)
    result = context_ablation.run(
        engine,
        context_ablation.ContextAblationRequest(parse_typed_text(PASSAGE_TEXT), window_size=8, target_count=None),
    )
    assert result.distances == [1, 2, 5]
    assert [target.word for target in result.targets] == PASSAGE_TEXT[:-1].split()[8:]
    rows = [row for row in get_table_records(result.build_target_table()) if (row["index"], row["distance"]) == (9, 2)]
    increases_by_condition = {row["condition"]: row["increase"] for row in rows}
    distant_contexts_by_condition = {
        "removed": "",
        "reversed": "had lamp the of keeper The ",
        "no content words": "The of the had ",
        "no function words": "keeper lamp ",
    }
    baseline = compute_reference_surprisal(reference, "The keeper of the lamp had not slept,", "and")
    for condition, distant_context in distant_contexts_by_condition.items():
        surprisal = compute_reference_surprisal(reference, f"{distant_context}not slept,", "and")
        assert increases_by_condition[condition] == pytest.approx(surprisal - baseline, abs=1e-3)
    assert increases_by_condition["shuffled"] != 0
    assert {row["targets"] for row in get_table_records(result.build_table())} == {12}


def test_ablation_reports_missing_function_words_short_text_and_masked_model(load_tiny_engine):
    italian_text = parse_typed_text(
        "Il vecchio marinaio scrisse molte lettere alla figlia lontana durante quel lungo inverno freddo"
    )
    result = context_ablation.run(
        load_tiny_engine("gpt2"), context_ablation.ContextAblationRequest(italian_text, window_size=5, target_count=2)
    )
    assert result.conditions == ["removed", "shuffled", "reversed"]
    assert "function words" in result.notices[0]
    request = context_ablation.ContextAblationRequest(
        italian_text, window_size=5, target_count=2, function_words="il, alla"
    )
    assert len(context_ablation.run(load_tiny_engine("gpt2"), request).conditions) == 5
    with pytest.raises(InputError, match="longer text"):
        context_ablation.run(load_tiny_engine("gpt2"), context_ablation.ContextAblationRequest(italian_text))
    with pytest.raises(UnsuitableModelError, match="left-to-right"):
        context_ablation.run(
            load_tiny_engine("bert"), context_ablation.ContextAblationRequest(italian_text, window_size=5)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"conditions": ()}, "conditions must name at least one"),
        ({"conditions": ["sorted"]}, "conditions must be one of removed, .*; got 'sorted'"),
        ({"window_size": 2}, "window_size must be from 3 to 600; got 2"),
        ({"target_count": 0}, "target_count must be at least 1; got 0"),
    ],
)
def test_ablation_request_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        context_ablation.ContextAblationRequest(PASSAGE_TEXT, **options)


def test_incremental_context_probabilities_match_transformers(load_tiny_engine):
    request = incremental_context.IncrementalContextRequest(
        Sentence.typed("The old keys are here now"), word_index=3, foil="is"
    )
    causal_result = incremental_context.run(load_tiny_engine("gpt2"), request)
    reference = ReferenceModel(load_tiny_engine("gpt2"))
    prefixes = ("keys", "old keys", "The old keys")
    expected = [2 ** -compute_reference_surprisal(reference, prefix, "is") for prefix in prefixes]
    assert causal_result.probabilities_by_word["is"] == pytest.approx(expected, rel=1e-3)
    masked_result = incremental_context.run(load_tiny_engine("bert"), request)
    reference = ReferenceModel(load_tiny_engine("bert"))
    expected = (
        reference.compute_log_probs(reference.encode_text("keys ___ here"))[2, reference.encode_word("are")[0]]
        .exp()
        .item()
    )
    assert masked_result.probabilities_by_word["are"][0] == pytest.approx(expected, rel=1e-3)
    assert masked_result.get_added_indices(1) == [1, 5]
