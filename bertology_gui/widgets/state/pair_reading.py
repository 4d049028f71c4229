"""Whether the two sentences in the bar are two inputs or one."""

import re
from enum import StrEnum
from pathlib import Path

from bertology_gui.engine.architectures import ModelTask
from bertology_gui.text.nli_labels import has_nli_labels
from bertology_gui.widgets.state.session import LoadedModel

_PAIR_LABEL_PATTERN = re.compile(r"(?i)entail|paraphras|duplicate|equivalen|similar|relevan|^refute|not.?next")
_PAIR_MODEL_NAME_PATTERN = re.compile(
    r"(?i)(?<![a-z])(?:[a-z]?nli|mrpc|qqp|rte|sts-?b|paws|rerank(?:er)?|ms-?marco)(?![a-z])"
)
_UNNAMED_LABEL_PATTERN = re.compile(r"(?i)(?:label)?[ _]?\d+")


class PairReading(StrEnum):
    """How a pair is read. With AUTO the model decides. The values are stored in view states and in the history."""

    AUTO = "auto"
    SEPARATELY = "separately"
    ONE_INPUT = "one input"


def requires_pair(model: LoadedModel) -> bool:
    """Return whether `model` refuses a single sentence."""
    return model.task == ModelTask.ANSWERS or (model.task == ModelTask.CLASSES and has_nli_labels(model.labels))


def is_pair_model(model: LoadedModel) -> bool:
    """Return whether `model` reads a pair as one input by default.

    A checkpoint does not record its number of inputs, so a classifier is judged by its labels and its name. One with
    unnamed labels counts as a pair model, as most similarity and relevance models have them.
    """
    if model.task != ModelTask.CLASSES:
        return requires_pair(model)
    return (
        any(map(_PAIR_LABEL_PATTERN.search, model.labels))
        or all(map(_UNNAMED_LABEL_PATTERN.fullmatch, model.labels))
        or bool(_PAIR_MODEL_NAME_PATTERN.search(Path(model.entry.name).name))
        or requires_pair(model)
    )
