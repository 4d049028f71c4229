"""Tests of intervals and totals against simulation and published definitions."""

import json

import numpy as np
import pytest

from bertology_gui.analyses import experiment
from bertology_gui.analyses.experiment.accuracy import compute_accuracies
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimulus_files import open_sheet
from bertology_gui.stats.estimates import estimate_proportion
from bertology_gui.text.answers import NO_ANSWER, compute_answer_f1


@pytest.mark.parametrize(("cluster_count", "concentration"), [(10, 2), (30, 2), (30, 10), (30, 1e6)])
def test_intervals_cover_the_true_proportion_of_clustered_items(cluster_count, concentration):
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(cluster_count), 20)
    coverage_outcomes = []
    for _ in range(1000):
        proportions = rng.beta(0.7 * concentration, 0.3 * concentration, cluster_count)
        estimate = estimate_proportion(rng.binomial(1, proportions[clusters]).astype(float), clusters.tolist())
        coverage_outcomes.append(estimate.low <= 0.7 <= estimate.high)
    assert 0.93 < np.mean(coverage_outcomes) < 0.98


def test_syntaxgym_total_is_the_mean_of_suites_without_those_that_hu_et_al_exclude(load_tiny_engine, tmp_path):
    true_formula = "(1;%a%) > -1"
    false_formula = "(1;%a%) < -1"
    suites = {
        "one": (2, [true_formula]),
        "fgd_hierarchy": (8, [false_formula, true_formula]),
        "fgd-embed3": (4, [true_formula]),
    }
    for name, (item_count, formulas) in suites.items():
        items = [
            {
                "item_number": item_number,
                "conditions": [
                    {
                        "condition_name": level,
                        "regions": [{"region_number": 1, "content": f"Take {item_number} {level}"}],
                    }
                    for level in "ab"
                ],
            }
            for item_number in range(item_count)
        ]
        predictions = [{"type": "formula", "formula": formula} for formula in formulas]
        suite = {"meta": {"name": name}, "region_meta": {"1": "all"}, "predictions": predictions, "items": items}
        (tmp_path / f"{name}.json").write_text(json.dumps(suite))
    result = experiment.run(load_tiny_engine("gpt2"), experiment.ExperimentRequest(read_design(open_sheet([tmp_path]))))
    total = compute_accuracies(result, "group")[-1].accuracy
    assert (total.value, total.item_count) == (0.5, 10)


def test_f1_of_an_unanswerable_question_is_that_of_squad_2():
    assert compute_answer_f1(NO_ANSWER, [NO_ANSWER]) == 1
    assert compute_answer_f1("no answer", [NO_ANSWER]) == compute_answer_f1(NO_ANSWER, ["no answer"]) == 0
