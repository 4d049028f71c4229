"""Checks that an accuracy-only run gives the outcomes of a full run, and no scores."""

from dataclasses import replace

import numpy as np
import pytest

from bertology_gui.analyses import experiment
from bertology_gui.analyses.experiment import ExperimentRequest, accuracy
from bertology_gui.analyses.experiment.item_lists import list_group_items
from bertology_gui.analyses.experiment.pair_preferences import supports_accuracy_only
from bertology_gui.engine.architectures import ARCHITECTURES
from bertology_gui.errors import InputError
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet

NOUNS = ["owl", "fox", "mule", "heron", "baker", "tailor", "sailor", "king"]
PAIRS = [
    *(
        (f"The {subject} near the {attractor}s is old.", f"The {subject} near the {attractor}s are old.")
        for subject in NOUNS
        for attractor in NOUNS[:3]
    ),
    ("Owls hunt", "Owls hunt voles the"),
    ("Owls hunt voles at night", "Owls hunt"),
    ("The same.", "The same."),
    ("A 猫 sleeps.", "A 猫 sleep."),
    ("One has a ___.", "One has a blank."),
]
STIMULI = read_design(Sheet.from_rows("pairs", [("good", ColumnRole.GOOD), ("bad", ColumnRole.BAD)], PAIRS))


def run_both_modes(engine, stimuli=STIMULI, method=None):
    """Return the results of an accuracy-only run and of a full run."""
    accuracy_result = experiment.run(engine, ExperimentRequest(stimuli, method=method, accuracy_only=True))
    return accuracy_result, experiment.run(engine, ExperimentRequest(stimuli, method=method))


def get_outcomes(result):
    return list(result.scores[0].outcomes.values())


def assert_equal_outcomes(accuracy_result, full_result):
    np.testing.assert_array_equal(get_outcomes(accuracy_result), get_outcomes(full_result))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_outcomes_and_warnings_equal_those_of_a_full_run(load_tiny_engine, architecture):
    accuracy_result, full_result = run_both_modes(load_tiny_engine(architecture))
    assert_equal_outcomes(accuracy_result, full_result)
    assert {0, 1} <= set(get_outcomes(accuracy_result)[0].tolist())
    assert accuracy_result.notices == full_result.notices


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_slot_method_outcomes_equal_those_of_a_full_run(load_tiny_engine, architecture):
    assert_equal_outcomes(*run_both_modes(load_tiny_engine(architecture), method="slot"))


def test_outcomes_do_not_depend_on_condition_order(load_tiny_engine):
    rows = []
    for item_index, (good_text, bad_text) in enumerate(PAIRS[:8]):
        item_rows = [(str(item_index), "grammatical", good_text), (str(item_index), "ungrammatical", bad_text)]
        if item_index % 3 == 1:
            item_rows.reverse()
        rows += item_rows
    columns = [("item", ColumnRole.ITEM), ("condition", ColumnRole.FACTOR), ("sentence", ColumnRole.REGION)]
    for sheet_rows in (rows, rows[2:]):
        assert_equal_outcomes(
            *run_both_modes(load_tiny_engine("gpt2"), read_design(Sheet.from_rows("long", columns, sheet_rows)))
        )


def test_no_score_is_displayed_or_exported(load_tiny_engine):
    result, _ = run_both_modes(load_tiny_engine("gpt2"))
    assert np.isnan([row[5:7] for row in accuracy.build_outcome_table([result]).rows]).all()
    item_list = list_group_items(accuracy.compute_accuracies(result, "group")[0], "All")
    assert {item_list.format_score(item_entry) for item_entry in item_list.item_rows} == {"right", "wrong"}


def test_factorial_design_is_rejected(load_tiny_engine):
    sheet = build_builtin_sheet("filler-gap")
    design = read_design(replace(sheet, rows=sheet.rows[:4]))
    assert not supports_accuracy_only(design)
    with pytest.raises(InputError, match="needs pairs"):
        run_both_modes(load_tiny_engine("gpt2"), design)
