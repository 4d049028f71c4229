"""Short descriptions of the attention heads, derived from their evaluation on a corpus."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bertology_gui.analyses.heads import ARC_DIRECTIONS, HeadsResult, RelationHead
from bertology_gui.analyses.heads.evaluation import ALL_GROUPS

# How a label refers to a relation's dependents and to their heads.
_WORD_DESCRIPTIONS_BY_RELATION = {
    "obj": ("objects", "verbs"),
    "iobj": ("indirect objects", "verbs"),
    "nsubj": ("subjects", "predicates"),
    "nsubj:pass": ("passive subjects", "verbs"),
    "det": ("determiners", "nouns"),
    "amod": ("adjectives", "nouns"),
    "nummod": ("numerals", "nouns"),
    "nmod:poss": ("possessors", "nouns"),
    "nmod": ("noun modifiers", "nouns"),
    "case": ("adpositions", "nouns"),
    "aux": ("auxiliaries", "verbs"),
    "aux:pass": ("passive auxiliaries", "verbs"),
    "cop": ("copulas", "predicates"),
    "mark": ("subordinators", "verbs"),
    "cc": ("conjunctions", "conjuncts"),
    "conj": ("later conjuncts", "first conjuncts"),
    "compound:prt": ("particles", "verbs"),
    "obl": ("obliques", "verbs"),
    "advmod": ("adverbs", "heads"),
    "xcomp": ("open complements", "verbs"),
    "ccomp": ("complement clauses", "verbs"),
    "acl:relcl": ("relative clauses", "nouns"),
    "expl": ("expletives", "verbs"),
}
# A head has a pattern if it gives more than this proportion of its attention to the target (Clark et al. 2019).
_LABEL_AND_THRESHOLD_BY_PATTERN = {
    "previous": ("previous token", 0.5),
    "next": ("next token", 0.5),
    "start": ("start token", 0.6),
    "separator": ("separator", 0.6),
    "punctuation": ("punctuation", 0.6),
}
_MIN_CASE_COUNT = 50
_MIN_ACCURACY = 0.5


class HeadLabel(NamedTuple):
    """A description of one head. `layer` and `head` count from 1."""

    layer: int
    head: int
    text: str


def describe_relation_head(row: RelationHead) -> str:
    """Return a description such as "objects → their verbs", in the direction of the attention."""
    dependents, heads = _WORD_DESCRIPTIONS_BY_RELATION.get(row.relation, (f"{row.relation} words", "heads"))
    return f"{dependents} → their {heads}" if row.direction == ARC_DIRECTIONS[0] else f"{heads} → their {dependents}"


@lru_cache(4)
def build_head_labels(result: HeadsResult) -> list[HeadLabel]:
    """Return the relation labels, largest margin over the baseline first, and then the attention-pattern labels.

    A relation labels its best head only if that head is mostly correct and its interval is above the fixed-offset
    baseline.
    """
    labels = [
        HeadLabel(row.layer, row.head, f"{describe_relation_head(row)}, {row.accuracy:.0%}")
        for row in sorted(result.relation_heads, key=lambda row: row.baseline - row.accuracy)
        if row.relation != ALL_GROUPS
        and row.case_count >= _MIN_CASE_COUNT
        and row.accuracy >= _MIN_ACCURACY
        and row.low > row.baseline
    ]
    for layer_index, head_index in np.ndindex(np.shape(result.statistics["broad"])):
        if pattern := find_attention_pattern(result, layer_index + 1, head_index + 1):
            pattern_label, _ = _LABEL_AND_THRESHOLD_BY_PATTERN[pattern]
            text = f"{pattern_label}, {result.statistics[pattern][layer_index][head_index]:.0%}"
            labels.append(HeadLabel(layer_index + 1, head_index + 1, text))
    return labels


def find_attention_pattern(result: HeadsResult, layer: int, head: int) -> str:
    """Return the kind of target that gets most of a head's attention, or "". `layer` and `head` count from 1."""
    for pattern, (_, threshold) in _LABEL_AND_THRESHOLD_BY_PATTERN.items():
        if result.statistics[pattern][layer - 1][head - 1] > threshold:
            return pattern
    return ""


def get_head_label_texts(result: HeadsResult | None, layer: int, head: int) -> list[str]:
    """Return the descriptions of one head. `layer` and `head` count from 1."""
    if result is None:
        return []
    return [label.text for label in build_head_labels(result) if (label.layer, label.head) == (layer, head)]
