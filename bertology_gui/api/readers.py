"""Reading files once, with the import options of the command line as keyword arguments."""

from collections.abc import Mapping, Sequence
from typing import Any

from bertology_gui.analyses.experiment.stimuli_input import load_stimuli
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.datasets.examples import ExampleDataset, read_examples
from bertology_gui.formats.datasets.running_texts import RunningTextSet, read_running_texts
from bertology_gui.formats.importing.plan import ImportPlan
from bertology_gui.formats.stimuli.suites import Stimuli
from bertology_gui.framework.inputs import load_corpus
from bertology_gui.framework.library_corpora import PathLike, resolve_paths

type Paths = PathLike | Sequence[PathLike]


def _freeze_value(value: Any) -> Any:
    """Return `value` with tuples in place of lists, and of a dictionary's items."""
    if isinstance(value, Mapping):
        value = list(value.items())
    return tuple(map(_freeze_value, value)) if isinstance(value, list | tuple) else value


def _build_plan(import_options: Mapping[str, Any]) -> ImportPlan:
    return ImportPlan(**{name: _freeze_value(value) for name, value in import_options.items()})


def read_stimuli(source: Paths, **import_options: Any) -> Stimuli:
    """Read a table of stimuli, a published set, or a set of the library or of the program by its name."""
    return load_stimuli(source, _build_plan(import_options))


def read_corpus(source: Paths, **import_options: Any) -> Corpus:
    """Read a treebank, a table of words, plain text, or a corpus of the library by its name."""
    return load_corpus(source, _build_plan(import_options))


def read_dataset(source: PathLike, **import_options: Any) -> ExampleDataset:
    """Read a data set of sentences, pairs or questions."""
    return read_examples(resolve_paths(source)[0], _build_plan(import_options))


def read_texts(source: PathLike, **import_options: Any) -> RunningTextSet:
    """Read running text, or a table with one word on each row."""
    return read_running_texts(resolve_paths(source)[0], _build_plan(import_options))
