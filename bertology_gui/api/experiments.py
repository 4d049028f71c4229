"""Running an experiment, whose result has three tables."""

from typing import Any

from bertology_gui.analyses.experiment import ExperimentRequest, ExperimentResult
from bertology_gui.analyses.experiment.spec import EXPERIMENT
from bertology_gui.analyses.experiment.stimuli_input import load_stimuli
from bertology_gui.api.model import Model
from bertology_gui.api.readers import Paths
from bertology_gui.api.report import Analysis
from bertology_gui.api.table import ResultTable
from bertology_gui.formats.stimuli.suites import Stimuli


class ExperimentAnalysis(Analysis[ExperimentResult]):
    """A finished experiment. Surprisal is in bits."""

    @property
    def items(self) -> ResultTable:
        """The long table, with a row for each item, condition and region."""
        return self.to_table(level="item")

    @property
    def means(self) -> ResultTable:
        """The mean of each condition in each region, with its 95% interval."""
        return self.to_table(level="mean")

    @property
    def contrasts(self) -> ResultTable:
        """The within-item contrasts between conditions in each region, with their 95% intervals."""
        return self.to_table(level="contrast")


def run_experiment(model: Model, stimuli: Stimuli | Paths, **options: Any) -> ExperimentAnalysis:
    """Score every item, condition and region of `stimuli`. `options` are the fields of `ExperimentRequest`."""
    request = ExperimentRequest(load_stimuli(stimuli), **options)
    return ExperimentAnalysis(EXPERIMENT, model.compute_result(EXPERIMENT, request))
