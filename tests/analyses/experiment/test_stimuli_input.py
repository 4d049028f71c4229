"""The conversion of a Python caller's stimuli, and the comparison of results."""

import pytest

from bertology_gui.analyses import experiment
from bertology_gui.analyses.experiment import ExperimentRequest
from bertology_gui.analyses.experiment.spec import EXPERIMENT
from bertology_gui.analyses.experiment.stimuli_input import load_stimuli
from bertology_gui.errors import InputError
from bertology_gui.formats.importing.plan import ImportPlan
from bertology_gui.formats.stimuli.sheets import ColumnRole


def test_stimuli_are_loaded_from_a_path_a_list_of_paths_or_a_name(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("good,bad\nOwls hunt.,Owls hunts.\n")
    for source in (path, str(path), [path]):
        assert ExperimentRequest(source).stimuli.item_count == 1
    stimuli = load_stimuli("attraction")
    assert stimuli.item_count == 24
    assert ExperimentRequest(stimuli).stimuli is stimuli


def test_the_plan_overrides_the_column_roles(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("left,right\nOwls hunts.,Owls hunt.\n")
    plan = ImportPlan(columns=(("left", "bad"), ("right", "good")))
    assert load_stimuli(path, plan).sheet.roles == (ColumnRole.BAD, ColumnRole.GOOD)


@pytest.mark.parametrize("source", [3, [], [None]])
def test_another_type_of_source_is_rejected(source):
    with pytest.raises(InputError, match="stimuli must be"):
        load_stimuli(source)


def test_only_results_for_the_same_items_can_be_compared(load_tiny_engine):
    def score_sample(name, seed):
        return experiment.run(load_tiny_engine("gpt2"), ExperimentRequest(name, sample_size=2, seed=seed))

    result = score_sample("polarity", 0)
    EXPERIMENT.validate_comparison([result, score_sample("polarity", 0)])
    for other_result in (score_sample("polarity", 1), score_sample("reflexives", 0)):
        with pytest.raises(InputError, match="same stimuli"):
            EXPERIMENT.validate_comparison([result, other_result])
