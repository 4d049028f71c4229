"""Comparison of the trees of two sentences, each encoded separately."""

from dataclasses import KW_ONLY, dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.parsing import syntax
from bertology_gui.analyses.parsing.syntax import SyntaxResult
from bertology_gui.analyses.parsing.trees import TITLES_BY_TREE_METHOD, TREE_METHOD, TreesResult
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.arcs import Arc, ArcSet
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import PROBES
from bertology_gui.framework.inputs import OtherSentenceInput, SentenceInput
from bertology_gui.framework.options import Options
from bertology_gui.framework.probe_validation import validate_probe_layer
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


@dataclass(frozen=True)
class TreeComparisonRequest(Options):
    """Two single sentences to parse and compare. `method` is "labelled" or "structural"."""

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    other_sentence: Annotated[
        Sentence, OtherSentenceInput("--beside", "another sentence, read on its own, to compare with")
    ]
    method: Annotated[str, replace(TREE_METHOD, presets=dict(reversed(TITLES_BY_TREE_METHOD.items())))] = "labelled"
    probe_path: Annotated[Path | None, PROBES] = None


@dataclass(frozen=True, eq=False)
class TreeComparisonResult(Result[TreeComparisonRequest]):
    """The trees of two sentences at every layer. A `sentence_index` is 0 or 1."""

    sentence_results: tuple[SyntaxResult, SyntaxResult]

    @property
    def best_layer(self) -> int:
        return self.sentence_results[0].best_layer

    @property
    def method_description(self) -> str:
        return self.sentence_results[0].method_description

    @cached_property
    def word_alignments(self) -> tuple[dict[int, int], dict[int, int]]:
        """For each sentence, a map from its word indexes to those of the other sentence.

        Words are aligned if they are equal, or if they are in a substitution of equal length.
        """
        first_forms, second_forms = (
            [form.casefold() for form in result.sentence.forms] for result in self.sentence_results
        )
        matcher = SequenceMatcher(None, first_forms, second_forms, autojunk=False)
        alignment: dict[int, int] = {}
        for _, start, stop, other_start, other_stop in matcher.get_opcodes():
            if stop - start == other_stop - other_start:
                alignment.update(zip(range(start, stop), range(other_start, other_stop), strict=True))
        return alignment, {other_index: word_index for word_index, other_index in alignment.items()}

    def find_changed_words(self, sentence_index: int) -> set[int]:
        """Return the indexes of the words that have no identical aligned word in the other sentence."""
        forms = self.sentence_results[sentence_index].sentence.forms
        other_forms = self.sentence_results[1 - sentence_index].sentence.forms
        unchanged_indexes = {
            word_index
            for word_index, other_index in self.word_alignments[sentence_index].items()
            if forms[word_index].casefold() == other_forms[other_index].casefold()
        }
        return set(range(len(forms))) - unchanged_indexes

    def find_differing_arcs(self, sentence_index: int, layer: int) -> set[Arc]:
        """Return the arcs that the other tree lacks, among those whose dependent is aligned.

        For undirected trees, both words must be aligned.
        """
        arc_set = self.sentence_results[sentence_index].get_arcs(layer)
        other_arc_set = self.sentence_results[1 - sentence_index].get_arcs(layer)
        reverse_alignment = self.word_alignments[1 - sentence_index]
        aligned_arcs = (
            Arc(
                None if arc.head is None else reverse_alignment.get(arc.head, -1),
                reverse_alignment.get(arc.dependent, -1),
                arc.label,
            )
            for arc in other_arc_set.arcs
        )
        alignment = self.word_alignments[sentence_index]
        missing_arcs = arc_set.find_arcs_missing_from(ArcSet("", tuple(aligned_arcs), other_arc_set.is_directed))
        return {
            arc for arc in missing_arcs if arc.dependent in alignment and (arc_set.is_directed or arc.head in alignment)
        }

    def select_layer(self, layer: int) -> TreesResult:
        """Return the two trees at `layer`, numbered 1 and 2."""
        first_result = self.sentence_results[0]
        validate_probe_layer(first_result.probes, layer)
        trees = [
            (sentence_number, replace(result.trees_by_layer[layer][0], name=str(sentence_number)))
            for sentence_number, result in enumerate(self.sentence_results, 1)
        ]
        return TreesResult(self.provenance, self.notices, trees, first_result.tree_method, layer, first_result.probes)

    def build_table(self) -> Table:
        return self.select_layer(self.best_layer).build_table()

    def build_distance_table(self, layer: int) -> Table:
        tables = [result.build_distance_table(layer) for result in self.sentence_results]
        rows = [(sentence_number, *row) for sentence_number, table in enumerate(tables, 1) for row in table.rows]
        return Table(("sentence", *tables[0].columns), rows)


def run(engine: Engine, request: TreeComparisonRequest, progress: Progress = NULL_PROGRESS) -> TreeComparisonResult:
    """Parse both sentences at every layer."""
    sentences = request.sentence, request.other_sentence
    if any(sentence.second_start for sentence in sentences):
        raise InputError("Each of the two sentences to compare must be a single sentence, not a pair.")
    syntax_requests = [
        syntax.SyntaxRequest(sentence, method=request.method, probe_path=request.probe_path) for sentence in sentences
    ]
    first_result, second_result = (
        syntax.run(engine, syntax_request, subtask_progress)
        for syntax_request, subtask_progress in zip(syntax_requests, progress.create_subtasks([1, 1]), strict=True)
    )
    warnings = tuple(dict.fromkeys(first_result.notices + second_result.notices))
    return TreeComparisonResult(
        Provenance.from_request(engine, request, first_result.probes.seed), warnings, (first_result, second_result)
    )
