"""Checks an experiment's region scores, flags, resumption, accuracy and contrasts."""

import math
import shutil
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from causal_reference import compute_text_logprob
from support import ReferenceModel, get_table_records

from bertology_gui.analyses import effects, experiment, surprisal
from bertology_gui.analyses.experiment import ExperimentRequest, accuracy, stimulus_check
from bertology_gui.analyses.experiment.r_export import export_r_script
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet
from bertology_gui.progress import JobCancelled, Progress
from bertology_gui.text.sentence import Sentence

PAIR_COLUMNS = [("good", ColumnRole.GOOD), ("bad", ColumnRole.BAD)]
FLAG_KINDS_BY_UNSCORABLE_PAIR = {
    ("Il papa dorme.", "Il papà dorme."): "Erased contrast",
    ("Owls hunt.", "Owls hunt."): "Duplicate",
    ("Owls 🦉 hunt.", "Owls 🦉 hunts."): "Unknown piece",
    ("Owls " * 70 + "hunt.", "Owls hunts."): "Too long",
    ("What did she buy ___?", "What did she buy it?"): "Unreadable",
    ("Owls hunt.", ""): "Missing cell",
}


def build_pair_stimuli(*rows):
    return read_design(Sheet.from_rows("pairs", PAIR_COLUMNS, rows))


def load_first_items(design_name, item_count):
    """Return the first items of a built-in design with four conditions."""
    sheet = build_builtin_sheet(design_name)
    return read_design(replace(sheet, rows=sheet.rows[: 4 * item_count]))


@pytest.mark.parametrize("boundary_correction", [False, True])
def test_causal_region_surprisal_is_the_difference_between_prefixes(load_tiny_engine, boundary_correction):
    engine = load_tiny_engine("gpt2")
    reference = ReferenceModel(engine)
    boundary_ids = reference.get_boundary_ids(includes_punctuation=True)

    def compute_prefix_logprob(text):
        logprob = compute_text_logprob(reference, text)
        if boundary_correction and text[-1].isalnum():
            logprob += reference.compute_log_probs(reference.encode_text(text))[-1, boundary_ids].logsumexp(0).item()
        return logprob

    request = ExperimentRequest(load_first_items("filler-gap", 1), boundary_correction=boundary_correction)
    result = experiment.run(engine, request)
    surprisal_by_cell = {}
    prefixes_by_condition = {}
    for row in get_table_records(result.build_table()):
        prefix = prefixes_by_condition.get(row["condition"])
        text = f"{prefix} {row['text']}" if prefix else row["text"]
        prefixes_by_condition[row["condition"]] = text
        surprisal_by_cell[row["condition"], row["region"]] = row["surprisal"]
        if prefix:
            expected = (compute_prefix_logprob(prefix) - compute_prefix_logprob(text)) / math.log(2)
            assert row["surprisal"] == pytest.approx(expected, abs=1e-3)
    assert len(surprisal_by_cell) == 22
    assert ("what_gap", "object phrase") not in surprisal_by_cell
    satisfies_prediction = (
        surprisal_by_cell["what_filled", "object phrase"] > surprisal_by_cell["that_filled", "object phrase"]
        and surprisal_by_cell["what_gap", "critical ending"] < surprisal_by_cell["that_gap", "critical ending"]
    )
    assert get_table_records(accuracy.build_outcome_table([result]))[0]["correct"] == satisfies_prediction


@pytest.mark.parametrize("method", ["pll", "pll-word"])
def test_masked_region_surprisal_is_the_sum_over_its_words(load_tiny_engine, method):
    engine = load_tiny_engine("bert")
    (suite_scores,) = experiment.run(
        engine, ExperimentRequest(load_first_items("garden-paths", 1), method=method)
    ).scores
    sentence = Sentence.typed("While the tailor stitched, the jacket slid off the table.")
    (sentence_score,) = surprisal.run(engine, surprisal.SurprisalRequest((sentence,), method=method)).scores
    expected = np.add.reduceat(sentence_score.surprisal, [0, 3, 5, 7, 8])
    assert suite_scores.surprisal[0, 1] == pytest.approx(expected, abs=1e-3)
    assert suite_scores.logprob[0, 1] == pytest.approx(sentence_score.logprob, abs=1e-3)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "gpt2"])
def test_slot_method_compares_two_log_probabilities(load_tiny_engine, architecture):
    engine = load_tiny_engine(architecture)
    reference = ReferenceModel(engine)
    stimuli = build_pair_stimuli(("This thistle is sharp.", "This thistle are sharp."))
    result = experiment.run(engine, ExperimentRequest(stimuli, method="slot", boundary_correction=False))
    (row,) = get_table_records(accuracy.build_outcome_table([result]))
    input_ids = reference.encode_text("This thistle" if engine.is_causal else "This thistle ___ sharp.")
    logprobs = reference.compute_log_probs(input_ids)[reference.find_slot_position(input_ids)]
    good_logprob = logprobs[reference.encode_word("is")[0]].item()
    bad_logprob = logprobs[reference.encode_word("are")[0]].item()
    assert row["good_logprob"] == pytest.approx(good_logprob, abs=1e-3)
    assert row["bad_logprob"] == pytest.approx(bad_logprob, abs=1e-3)
    assert row["correct"] == (good_logprob > bad_logprob)


def test_unscorable_items_are_flagged_and_excluded_from_accuracy(load_tiny_engine):
    engine = load_tiny_engine("distilbert")
    stimuli = build_pair_stimuli(*FLAG_KINDS_BY_UNSCORABLE_PAIR, ("The quince fell.", "The pear fell."))
    result = experiment.run(engine, ExperimentRequest(stimuli))
    rows = get_table_records(accuracy.build_outcome_table([result]))
    assert [row["correct"] is None for row in rows] == [True] * 6 + [False]
    assert [row["note"].split(":")[0] for row in rows] == [*FLAG_KINDS_BY_UNSCORABLE_PAIR.values(), "Unequal pieces"]
    (group,) = accuracy.compute_accuracies(result, "group")
    assert (group.accuracy.item_count, group.unscored_count) == (1, 6)
    assert len(result.notices) == 7

    check_rows = get_table_records(
        stimulus_check.run(engine, stimulus_check.StimulusCheckRequest(stimuli)).build_table()
    )
    flag_rows = get_table_records(stimulus_check.build_flag_table(result.flagged_items))
    assert sorted(check_rows, key=str) == sorted(flag_rows, key=str)

    slot_rows = get_table_records(
        accuracy.build_outcome_table([experiment.run(engine, ExperimentRequest(stimuli, method="slot"))])
    )
    assert [row["correct"] is None for row in slot_rows] == [True, True, False, True, True, True, True]


def test_cancelled_run_resumes_with_the_same_scores(load_tiny_engine, monkeypatch, tmp_path):
    engine = load_tiny_engine("gpt2")
    stimuli = read_design(build_builtin_sheet("agreement-en", 20))
    request = ExperimentRequest(stimuli)
    fractions = []
    with pytest.raises(JobCancelled):
        progress = Progress(fractions.append, is_cancelled=lambda: max(fractions, default=0) > 0.3)
        experiment.run(engine, request, progress)

    scored_items = []
    score_items = experiment.score_items

    def record_and_score_items(scoring_engine, items, *arguments):
        scored_items.extend(items)
        return score_items(scoring_engine, items, *arguments)

    monkeypatch.setattr(experiment, "score_items", record_and_score_items)
    partial_results = []
    resumed_result = experiment.run(engine, request, Progress(on_partial_result=partial_results.append))
    assert 0 < len(scored_items) == partial_results[0].remaining_count < 100
    assert "unfinished" in partial_results[0].method_description

    # Neither an ablated model nor another method may reuse the cached scores.
    for scoring_engine, method in ((engine.without([(1, 1)]), None), (engine, "slot")):
        scored_items.clear()
        experiment.run(scoring_engine, ExperimentRequest(stimuli, method=method))
        assert len(scored_items) == 100

    home_directory = tmp_path / "empty-home"
    monkeypatch.setenv("BERTOLOGY_HOME", str(home_directory))
    uncached_result = experiment.run(engine, request)
    for resumed_scores, uncached_scores in zip(resumed_result.scores, uncached_result.scores, strict=True):
        assert resumed_scores.logprob == pytest.approx(uncached_scores.logprob, abs=1e-3)

    (store_path,) = home_directory.glob("vectors/*")
    store_path.write_bytes(b"damaged" * 200)
    recomputed_scores = experiment.run(engine, request).scores[0]
    assert recomputed_scores.logprob == pytest.approx(resumed_result.scores[0].logprob, abs=1e-3)


def test_accuracy_by_attractor_count_and_seeded_sampling(load_tiny_engine):
    engine = load_tiny_engine("gpt2")
    stimuli = read_design(build_builtin_sheet("agreement-en", 8))
    result = experiment.run(engine, ExperimentRequest(stimuli))
    compute_logprob = partial(compute_text_logprob, ReferenceModel(engine))
    is_correct = [compute_logprob(row[3]) > compute_logprob(row[4]) for row in stimuli.sheet.rows]
    expected = [*np.reshape(is_correct, (5, 8)).mean(1), np.mean(is_correct)]
    rows = get_table_records(accuracy.build_accuracy_table([result], "attractors"))
    assert [row["accuracy"] for row in rows] == pytest.approx(expected)

    def sample_item_indices(seed):
        sample_result = experiment.run(engine, ExperimentRequest(stimuli, sample_size=3, seed=seed))
        return [suite_scores.completed_indices for suite_scores in sample_result.scores]

    indices_by_suite = sample_item_indices(0)
    assert indices_by_suite == sample_item_indices(0)
    assert indices_by_suite != sample_item_indices(1)
    assert [len(indices) for indices in indices_by_suite] == [3, 3]


def test_contrasts_are_paired_and_exclude_incomplete_items(load_tiny_engine):
    sheet = load_first_items("attraction", 6).sheet.remove_rows({23})
    result = experiment.run(load_tiny_engine("gpt2"), ExperimentRequest(read_design(sheet)))
    surprisal_by_condition = result.scores[0].surprisal[:, :, 3].T
    # Two main effects, the interaction, and four simple effects. Zero weights are omitted, because 0 × NaN is NaN.
    weights_by_contrast = [
        {0: -0.5, 1: -0.5, 2: 0.5, 3: 0.5},
        {0: -0.5, 1: 0.5, 2: -0.5, 3: 0.5},
        {0: 1, 1: -1, 2: -1, 3: 1},
        {0: -1, 2: 1},
        {1: -1, 3: 1},
        {0: -1, 1: 1},
        {2: -1, 3: 1},
    ]
    expected = [
        np.nanmean(sum(weight * surprisal_by_condition[index] for index, weight in weights.items()))
        for weights in weights_by_contrast
    ]
    rows = [row for row in get_table_records(effects.contrast_table([result])) if row["region"] == "critical verb"]
    assert [row["difference"] for row in rows] == pytest.approx(expected)
    assert [row["items"] for row in rows] == [5, 5, 5, 6, 5, 6, 5]
    means = [estimate.value for estimate in effects.compute_condition_means(result.scores[0], 3)]
    assert means == pytest.approx(surprisal_by_condition[:, :5].mean(1))


def test_causal_model_has_no_effect_before_the_conditions_diverge(load_tiny_engine):
    result = experiment.run(
        load_tiny_engine("gpt2"), ExperimentRequest(read_design(build_builtin_sheet("garden-paths")))
    )
    rows = [row for row in get_table_records(effects.contrast_table([result])) if row["region"] == "opening"]
    assert len(rows) == 7
    assert all(row["difference"] == 0 and math.isnan(row["p"]) for row in rows)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with lme4")
@pytest.mark.parametrize(("region_index", "region_name"), [(3, "=V"), (6, "whole sentence")])
def test_r_fixed_effects_equal_the_contrasts_with_special_characters(
    load_tiny_engine, tmp_path, region_index, region_name
):
    sheet = load_first_items("attraction", 12).sheet
    replacements_by_level = {
        "singular": "-sg",
        "plural": 'pl"); stop("\\',
        "grammatical": "NA",
        "ungrammatical": "ungrammatiçal",
    }
    rows = tuple((f"1-{row[0]}", *map(replacements_by_level.get, row[1:3]), *row[3:]) for row in sheet.rows)
    headings = ("item", "if", "verb form", *sheet.headings[3:6], "=V", "x", "y")
    sheet = replace(sheet, title="50% `q()`", rows=rows, headings=headings)
    results = [experiment.run(load_tiny_engine("gpt2"), ExperimentRequest(read_design(sheet)))]
    script_path = tmp_path / "my directory" / "start.R"
    script_path.parent.mkdir()
    export_r_script(results, results[0].stimuli.suites[0], region_index, script_path)
    script_path.write_text(script_path.read_text() + 'cat("FIXED", fixef(fit), nrow(own))\n')
    process = subprocess.run(["Rscript", script_path], capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stderr
    differences = [
        row["difference"] for row in get_table_records(effects.contrast_table(results)) if row["region"] == region_name
    ]
    _intercept, *actual_effects = map(float, process.stdout.split("FIXED")[1].split())
    assert actual_effects == pytest.approx([*differences[:3], 48], abs=1e-4)


def test_covariate_with_a_conflicting_heading_is_renamed(load_tiny_engine):
    sheet = Sheet.from_rows("pairs", [*PAIR_COLUMNS, ("Text", ColumnRole.OTHER)], [("It is.", "It are.", "x")])
    result = experiment.run(load_tiny_engine("gpt2"), ExperimentRequest(read_design(sheet)))
    assert get_table_records(result.build_table())[0]["Text (yours)"] == "x"
