"""The base result of a search and of sense clustering: concordance lines, and their tags and relations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.corpus_analysis import ExampleSentence, ExampleSet
from bertology_gui.framework.corpus_words import GRAMMAR_TASKS, NO_LABEL
from bertology_gui.framework.result import Result
from bertology_gui.framework.word_index import IndexRequest, WordIndex, index_corpus
from bertology_gui.progress import Progress
from bertology_gui.stats.estimates import Estimate, estimate_proportion
from bertology_gui.stats.geometry import Standardizer, describe_standardization
from bertology_gui.text.formatting import format_count

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


def build_index(engine: Engine, corpus: Corpus, use_sample: bool, progress: Progress) -> tuple[WordIndex, Progress]:
    """Index `corpus`, and return the index with the part of `progress` that remains for a query on it."""
    index_progress, query_progress = progress.create_subtasks([19, 1])
    return index_corpus(engine, IndexRequest(corpus, use_sample=use_sample), index_progress), query_progress


class LabelFrequency(NamedTuple):
    """One label's proportion among some occurrences and in the whole corpus, and the occurrences that have it."""

    task: str
    label: str
    estimate: Estimate
    corpus_proportion: float
    row_indexes: np.ndarray


@dataclass(frozen=True, eq=False)
class ConcordanceResult[RequestT](Result[RequestT]):
    """Occurrences of words: `row_indexes` are rows of the index, in the order of the lines, each with a cosine.

    `statistics` describes the raw vectors of `layer`.
    """

    index: WordIndex
    layer: int
    is_standardized: bool
    statistics: Standardizer
    row_indexes: np.ndarray
    cosines: np.ndarray

    @property
    def standardization_note(self) -> str:
        return self.statistics.describe_outlier_dimensions(self.is_standardized)

    def _describe_vectors(self) -> str:
        return f"{self.index.corpus_sample.describe_vectors()} {describe_standardization(self.is_standardized)}"

    def get_context(self, row_index: int) -> tuple[str, str, str]:
        """Return the text before the word, the word as it is written, and the text after it."""
        annotation, word_index = self.index.corpus_sample.locate_row(row_index)
        text = annotation.sentence.text
        word = annotation.sentence.words[word_index]
        return text[: word.start], text[word.start : word.end], text[word.end :]

    def _build_line_table(self, key_column: str, keys: Sequence[Cell]) -> Table:
        """Return one row per line, with `keys` in a first column called `key_column`."""
        words = self.index.corpus_sample
        labels_by_task = self.index.labels_by_task

        def build_row(key: Cell, row_index: int, cosine: float) -> list[Cell]:
            annotation, word_index = words.locate_row(row_index)
            left_context, _, right_context = self.get_context(row_index)
            line = (left_context.strip(), words.get_form(row_index), right_context.strip())
            labels = [
                labels_by_task[task].get_label(row_index) if task in labels_by_task else "" for task in GRAMMAR_TASKS
            ]
            return [key, cosine, *line, annotation.name, word_index + 1, *labels, self.layer]

        label_columns = [
            labels_by_task[task].format_column_name(task) if task in labels_by_task else task for task in GRAMMAR_TASKS
        ]
        rows = list(map(build_row, keys, self.row_indexes.tolist(), self.cosines.tolist(), strict=True))
        return Table((key_column, "cosine", "left", "word", "right", "sent_id", "index", *label_columns, "layer"), rows)

    def compute_label_frequencies(self, row_indexes: np.ndarray) -> list[LabelFrequency]:
        """Return the tags and then the relations of these rows, most frequent first. Unlabelled rows are ignored."""
        frequencies = []
        for task, labels in self.index.labels_by_task.items():
            corpus_counts = np.bincount(labels.codes[labels.codes != NO_LABEL], minlength=len(labels.names))
            labelled_rows = row_indexes[labels.codes[row_indexes] != NO_LABEL]
            codes = labels.codes[labelled_rows]
            unique_codes, counts = np.unique(codes, return_counts=True)
            for code in unique_codes[np.argsort(-counts, kind="stable")]:
                has_label = codes == code
                estimate = estimate_proportion(has_label.astype(float))
                corpus_proportion = float(corpus_counts[code] / corpus_counts.sum())
                frequencies.append(
                    LabelFrequency(task, labels.names[code], estimate, corpus_proportion, labelled_rows[has_label])
                )
        return frequencies

    def build_summary_table(self) -> Table:
        frequencies = self.compute_label_frequencies(self.row_indexes)
        rows = [
            (self.index.labels_by_task[task].title, label, len(row_indexes), *estimate[:3], corpus_proportion)
            for task, label, estimate, corpus_proportion, row_indexes in frequencies
        ]
        return Table(("kind", "label", "count", "share", "low", "high", "baseline"), rows)

    def find_examples(self, title: str, row_indexes: np.ndarray) -> ExampleSet:
        """Return one example per row, in the order given."""
        locations = map(self.index.corpus_sample.locate_row, row_indexes.tolist())
        examples = [ExampleSentence(annotation, (word_index,)) for annotation, word_index in locations]
        return ExampleSet(
            f"{title} at layer {self.layer}: {format_count(len(row_indexes), 'use')}", examples, self.layer
        )
