"""Normalizing the natural language inference (NLI) labels of data sets and models."""

import re
from collections.abc import Sequence

ENTAILMENT = "entailment"
NON_ENTAILMENT = "non-entailment"
NEUTRAL = "neutral"
CONTRADICTION = "contradiction"
_PATTERNS_BY_RELATION = {
    ENTAILMENT: "entail(?:ment|s|ed)?",
    NON_ENTAILMENT: "(?:no[nt]?|doesnot)entail(?:ment|ed)?",
    NEUTRAL: "neutral",
    CONTRADICTION: "contradict(?:ion|s|ed|ory)?",
}


def parse_nli_label(label: str) -> str | None:
    """Return the NLI relation that `label` names, in any common spelling, or None."""
    normalized_label = re.sub(r"[\W_]", "", label).lower()
    return next(
        (relation for relation, pattern in _PATTERNS_BY_RELATION.items() if re.fullmatch(pattern, normalized_label)),
        None,
    )


def has_nli_labels(labels: Sequence[str]) -> bool:
    """Return whether `labels` are those of an NLI task: one of them must mean entailment."""
    return ENTAILMENT in map(parse_nli_label, labels)


def binarize_nli_label(relation: str) -> str:
    """Return `relation`, with neutral and contradiction collapsed into non-entailment."""
    return relation if relation == ENTAILMENT else NON_ENTAILMENT
