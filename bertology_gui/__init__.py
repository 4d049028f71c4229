"""BERTology: a desktop workbench for finding out what a language model knows about language.

These names are its Python API, which docs/python.md describes. Each is imported when it is first used.
"""

from bertology_gui.version import __version__
lazy from bertology_gui.api.experiments import run_experiment
lazy from bertology_gui.api.loading import load_model
lazy from bertology_gui.api.model import Model
lazy from bertology_gui.api.readers import read_corpus, read_dataset, read_stimuli, read_texts
lazy from bertology_gui.api.report import Analysis, compare
lazy from bertology_gui.api.table import ResultTable
lazy from bertology_gui.errors import InputError
lazy from bertology_gui.warning import AnalysisWarning

__all__ = [
    "Analysis",
    "AnalysisWarning",
    "InputError",
    "Model",
    "ResultTable",
    "__version__",
    "compare",
    "load_model",
    "read_corpus",
    "read_dataset",
    "read_stimuli",
    "read_texts",
    "run_experiment",
]
