"""Arcs between words, from a tree or an attention head, and the comparison of two sets of arcs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bertology_gui.formats.corpora.treebank import AnnotatedSentence, strip_relation_subtype


class Arc(NamedTuple):
    """An arc between word indexes, counted from 0. `head` is None for the root."""

    head: int | None
    dependent: int
    label: str = ""


@dataclass(frozen=True)
class ArcSet:
    """A titled set of arcs over the words of one sentence or of consecutive sentences."""

    title: str
    arcs: tuple[Arc, ...]
    is_directed: bool = True

    @classmethod
    def from_trees(cls, title: str, trees: Sequence[AnnotatedSentence], is_directed: bool = True) -> ArcSet:
        """Collect the arcs of consecutive sentences. Undirected trees have no root arc and no relations."""
        arcs = []
        word_offset = 0
        for tree in trees:
            for word_index, (head, relation) in enumerate(zip(tree.heads or (), tree.relations, strict=False)):
                label = relation if is_directed and relation != "_" else ""
                if head or is_directed:
                    arcs.append(Arc(word_offset + head - 1 if head else None, word_offset + word_index, label))
            word_offset += len(tree.relations)
        return cls(title, tuple(arcs), is_directed)

    def compute_levels(self) -> dict[Arc, int]:
        """Return the height of each non-root arc, from 1, at which it clears the shorter arcs that it overlaps."""
        spans_by_arc = {arc: sorted((arc.head, arc.dependent)) for arc in self.arcs if arc.head is not None}
        levels_by_gap = [0] * max((stop for _, stop in spans_by_arc.values()), default=0)
        levels_by_arc = {}
        for arc, (start, stop) in sorted(
            spans_by_arc.items(), key=lambda arc_and_span: arc_and_span[1][1] - arc_and_span[1][0]
        ):
            levels_by_arc[arc] = max(levels_by_gap[start:stop]) + 1
            levels_by_gap[start:stop] = [levels_by_arc[arc]] * (stop - start)
        return levels_by_arc

    def find_arcs_missing_from(self, reference: ArcSet) -> set[Arc]:
        """Return the arcs that `reference` lacks.

        Direction and relation are compared only if both sets have them. Relation subtypes are ignored.
        """
        is_directed = self.is_directed and reference.is_directed
        is_labelled = all(any(arc.label for arc in arc_set.arcs) for arc_set in (self, reference))

        def get_key(arc: Arc) -> object:
            endpoints = (arc.head, arc.dependent) if is_directed else frozenset(arc[:2])
            return endpoints, strip_relation_subtype(arc.label) if is_labelled else ""

        reference_keys = set(map(get_key, reference.arcs))
        return {
            arc for arc in self.arcs if get_key(arc) not in reference_keys and (is_directed or arc.head is not None)
        }

    def count_shared_arcs(self, reference: ArcSet) -> tuple[int, int]:
        """Return the number of arcs that `reference` also has, and the number that can be compared."""
        comparable_count = sum(arc.head is not None or reference.is_directed for arc in self.arcs)
        return comparable_count - len(self.find_arcs_missing_from(reference)), comparable_count
