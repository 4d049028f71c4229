"""The accuracy of inference models on heuristics, against plain transformers."""

from collections import Counter

import pytest
from support import TINY_NLI_MODEL, TINY_SENTIMENT_MODEL, ReferenceTaskModel, get_table_records

from bertology_gui.analyses import nli_heuristics
from bertology_gui.analyses.nli_heuristics import HeuristicsRequest
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub import library
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.formats.datasets.heuristic_pairs import generate_heuristic_pairs, load_control_pairs
from bertology_gui.progress import JobCancelled, Progress


@pytest.mark.parametrize("family", ["roberta", "bart"])
def test_argmax_is_computed_before_classes_are_merged(family, load_tiny_engine):
    engine = load_tiny_engine(family, *TINY_NLI_MODEL[1:])
    pairs = generate_heuristic_pairs(count=1)
    reference = ReferenceTaskModel(engine)
    expected_counts = Counter()
    for pair in pairs.items:
        predicts_entailment = reference.predict_class(pair.text, pair.second_text)[0] == "entailment"
        expected_counts[pair.group, pair.answers[0]] += predicts_entailment == (pair.answers[0] == "entailment")
    for pair in load_control_pairs().items:
        expected_counts["ordinary", "all"] += reference.predict_class(pair.text, pair.second_text)[0] == pair.answers[0]
    result = nli_heuristics.run(engine, HeuristicsRequest(pairs_per_template=1))
    rows = get_table_records(result.build_table())
    correct_counts = {(row["heuristic"], row["label"]): row["accuracy"] * row["count"] for row in rows}
    assert correct_counts == pytest.approx(dict(expected_counts))
    assert len(result.subcase_scores) == 33
    assert result.get_chance_accuracy(result.heuristic_scores[0]) == 1 / 3


def test_labels_are_mapped_by_name_or_by_entailment_label(load_tiny_engine):
    pairs = generate_heuristic_pairs(count=1)
    generic_engine = load_tiny_engine("roberta", ModelTask.CLASSES, ("LABEL_0", "LABEL_1", "LABEL_2"))
    with pytest.raises(InputError, match="which of them means entailment"):
        nli_heuristics.run(generic_engine, HeuristicsRequest(pairs))
    result = nli_heuristics.run(generic_engine, HeuristicsRequest(pairs, entailment_label="LABEL_1"))
    assert get_table_records(result.build_table()) == get_table_records(
        nli_heuristics.run(load_tiny_engine(*TINY_NLI_MODEL), HeuristicsRequest(pairs)).build_table()
    )
    for model_spec in (TINY_SENTIMENT_MODEL, ("bert",)):
        with pytest.raises(UnsuitableModelError) as error:
            nli_heuristics.run(load_tiny_engine(*model_spec), HeuristicsRequest(pairs))
        assert error.value.suggested_model == library.NLI_MODEL


def test_numeric_gold_label_is_rejected(load_tiny_engine):
    pairs = ExampleDataset("mine", [Example("7", "It rained.", "It was wet.", ("0",))])
    with pytest.raises(InputError, match="pair 7 has the label “0”"):
        nli_heuristics.run(load_tiny_engine(*TINY_NLI_MODEL), HeuristicsRequest(pairs))


def test_unreadable_pair_is_reported_and_cancelled_run_resumes(load_tiny_engine, monkeypatch):
    engine: Engine = load_tiny_engine(*TINY_NLI_MODEL)
    long_pair = Example("long", "word " * 90, "Yes.", ("neutral",))
    request = HeuristicsRequest(ExampleDataset("mine", [*generate_heuristic_pairs(count=2).items, long_pair]))
    batch_sizes = []
    compute_logits = engine.compute_task_logits

    def record_batch_size(rows, progress):
        logits = compute_logits(rows, progress)
        batch_sizes.append(len(rows))
        return logits

    monkeypatch.setattr(engine, compute_logits.__name__, record_batch_size)
    with pytest.raises(JobCancelled):
        nli_heuristics.run(engine, request, Progress(is_cancelled=lambda: len(batch_sizes) > 1))
    result = nli_heuristics.run(engine, request)
    assert sum(batch_sizes) == len(result.trials) == 60
    assert "Example long is left out" in result.notices[0]
