"""A corpus's words as matrix rows, in the order in which the probes cache their vectors, so both share one cache."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bertology_gui.errors import InputError, NoProbesError
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.formats.corpus import Corpus
from bertology_gui.framework.corpus_analysis import ExampleSentence, group_examples
from bertology_gui.probes.cache import VectorCache
from bertology_gui.probes.encodable import EncodableSentences, build_unknown_word_warnings
from bertology_gui.probes.library import load_model_probes
from bertology_gui.probes.splits import (
    Sentences,
    compute_word_offsets,
    shuffle_sentences,
    split_at_word_counts,
    split_train_dev_test,
)
from bertology_gui.probes.tasks import get_task_title, get_word_labels, list_corpus_tasks
from bertology_gui.probes.vectors import CorpusVectors, compute_shard_boundaries
from bertology_gui.progress import Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

GRAMMAR_TASKS = ("upos", "deprel")
NO_LABEL = -1
_PREDICTED_SUFFIX = " (predicted)"
# With fewer words, the means and standard deviations used for standardization are unreliable.
_MIN_RELIABLE_WORD_COUNT = 500
# The cost of reading one word's cached vector, where the model's forward pass over one word costs 1.
CACHED_READ_COST = 0.01


def normalize_form(form: str) -> str:
    """Lowercase `form` and unify its apostrophes, so that spelling variants count as one word type."""
    return form.lower().replace("’", "'")


class WordLabels(NamedTuple):
    """One categorical label per word. `codes` are indexes into `names`, which is sorted by descending frequency."""

    title: str
    names: list[str]
    codes: np.ndarray

    @classmethod
    def from_strings(cls, title: str, labels: Iterable[str]) -> WordLabels:
        """Encode `labels`; an empty string becomes NO_LABEL."""
        ids_by_label = {"": 0}
        label_ids = np.array([ids_by_label.setdefault(label, len(ids_by_label)) for label in labels], np.int64)
        label_counts = np.bincount(label_ids, minlength=len(ids_by_label))
        sorted_ids = 1 + np.argsort(-label_counts[1:], kind="stable")
        codes_by_id = np.full(len(ids_by_label), NO_LABEL)
        codes_by_id[sorted_ids] = range(len(sorted_ids))
        names = list(ids_by_label)
        return cls(title, [names[label_id] for label_id in sorted_ids], codes_by_id[label_ids])

    def format_column_name(self, name: str) -> str:
        """Prefix `name` if a probe predicted these labels, so that a table does not present them as annotation."""
        return f"predicted_{name}" if self.title.endswith(_PREDICTED_SUFFIX) else name

    def get_label(self, row_index: int) -> str:
        """Return a word's label, or an empty string if it has none."""
        code = self.codes[row_index]
        return "" if code == NO_LABEL else self.names[code]


def _split_like_probes(corpus: Corpus) -> list[Sentences]:
    """Return the probes' non-empty splits for seed 0, followed by any sentences that are in none of them."""
    splits = []
    with suppress(InputError):
        probe_splits = split_train_dev_test(corpus, 0)
        splits = [probe_splits.train, probe_splits.dev, probe_splits.test]
    assigned_ids = {id(sentence) for split in splits for sentence in split}
    remainder = shuffle_sentences([sentence for sentence in corpus.sentences if id(sentence) not in assigned_ids])
    return [split for split in (*splits, remainder) if split]


@dataclass(frozen=True, eq=False)
class CorpusWords:
    """The words of the first `sentence_counts[i]` sentences of each `splits[i]`. Row indexes count words from 0."""

    corpus: Corpus
    splits: list[EncodableSentences]
    sentence_counts: list[int]
    is_sample: bool
    warnings: tuple[str, ...]
    _labels_by_task: dict[str, WordLabels] = field(default_factory=dict)

    @classmethod
    def from_corpus(
        cls, engines: Sequence[Engine], corpus: Corpus, progress: Progress, max_word_count: int | None = None
    ) -> CorpusWords:
        """Select the sentences that all `engines` can read, sampled randomly to about `max_word_count` words."""
        if not corpus.sentences:
            raise InputError(f"{corpus.title} is empty: it has no sentences. Open a treebank or a text.")
        proportion = min(1, (max_word_count or corpus.word_count) / corpus.word_count)
        splits = []
        sentence_counts = []
        error_messages: list[str] = []
        for sentences in _split_like_probes(corpus):
            word_count = int(compute_word_offsets(sentences)[-1])
            sample_size = proportion * word_count
            # The cut is at a shard boundary, since otherwise the probes' cached shards would not match.
            boundaries = [end for end in compute_shard_boundaries(engines[0], word_count) if end >= sample_size]
            sentences = split_at_word_counts(sentences, boundaries)[0]
            for engine in engines:
                split = EncodableSentences.from_sentences(sentences, engine.tokenizer, progress)
                sentences = split.sentences
                error_messages += split.exclusion_messages
            if sentences:
                splits.append(split)
                sentence_counts.append(len(split_at_word_counts(sentences, [max(1, round(sample_size))])[0]))
        if not splits:
            raise InputError(f"The model can read no sentence of {corpus.title}. {error_messages[0]}")
        warnings = (*build_unknown_word_warnings(splits), *(f"Left out: {message}" for message in error_messages))
        return cls(corpus, splits, sentence_counts, proportion < 1, warnings)

    @cached_property
    def sentences(self) -> list[AnnotatedSentence]:
        sentences: list[AnnotatedSentence] = []
        for split, sentence_count in zip(self.splits, self.sentence_counts, strict=True):
            sentences += split.sentences[:sentence_count]
        return sentences

    @cached_property
    def sentence_offsets(self) -> np.ndarray:
        """The first row of each sentence, followed by the total number of rows."""
        return compute_word_offsets(self.sentences)

    @cached_property
    def sentence_ids(self) -> np.ndarray:
        """The index in `sentences` of each row."""
        return np.repeat(np.arange(len(self.sentences)), np.diff(self.sentence_offsets))

    @cached_property
    def forms(self) -> WordLabels:
        """The normalized form of each row."""
        words = (word for annotation in self.sentences for word in annotation.sentence.words)
        return WordLabels.from_strings("Word", (normalize_form(word.form) for word in words))

    def find_occurrence_rows(self, sentence: Sentence, word_index: int) -> list[int]:
        """Return the rows that overlap this word in each copy of `sentence`, whose segmentation may differ."""
        query_word = sentence.words[word_index]
        row_indexes = []
        for annotation, offset in zip(self.sentences, self.sentence_offsets.tolist(), strict=False):
            if annotation.sentence.text == sentence.text:
                for row_index, word in enumerate(annotation.sentence.words, offset):
                    if word.start < query_word.end and query_word.start < word.end:
                        row_indexes.append(row_index)
        return row_indexes

    @cached_property
    def _codes_by_form(self) -> dict[str, int]:
        return {form: code for code, form in enumerate(self.forms.names)}

    def build_form_mask(self, forms: Sequence[str]) -> np.ndarray:
        """Return whether each row has one of `forms`, after normalization."""
        return np.isin(self.forms.codes, [self._codes_by_form.get(normalize_form(form), NO_LABEL) for form in forms])

    def __len__(self) -> int:
        return int(self.sentence_offsets[-1])

    @property
    def title(self) -> str:
        return f"a sample of {self.corpus.title}" if self.is_sample else self.corpus.title

    def describe_vectors(self) -> str:
        """Return the definition of the words and their vectors for a methods section."""
        return (
            f"The words are the {len(self):,} of {self.title}. A word's vector is the mean of its tokens' vectors, "
            "with each sentence read on its own."
        )

    def build_size_warnings(self) -> list[str]:
        """Return a warning if the words are a sample, and one if they are too few for standardization."""
        warnings = []
        if self.is_sample:
            warnings.append(f"Only a sample is used: {len(self):,} of the {self.corpus.word_count:,} words.")
        if len(self) < _MIN_RELIABLE_WORD_COUNT:
            warnings.append(f"With only {len(self):,} words to standardise by, the numbers are rough.")
        return warnings

    def locate_row(self, row_index: int) -> tuple[AnnotatedSentence, int]:
        """Return a row's sentence and its 0-based word index there."""
        sentence_id = self.sentence_ids[row_index]
        return self.sentences[sentence_id], int(row_index - self.sentence_offsets[sentence_id])

    def get_form(self, row_index: int) -> str:
        """Return a row's form as written, without normalization."""
        annotation, word_index = self.locate_row(row_index)
        return annotation.sentence.words[word_index].form

    def list_occurrences(self, row_indexes: np.ndarray) -> list[ExampleSentence]:
        """Return the sentences of these rows, with their words marked."""
        sentence_ids = self.sentence_ids[row_indexes]
        word_indexes = row_indexes - self.sentence_offsets[sentence_ids]
        return group_examples(self.sentences, zip(sentence_ids.tolist(), word_indexes.tolist(), strict=True))

    def get_labels(self, task: str) -> WordLabels:
        """Return the corpus's annotation for a word-level probing task."""
        if task not in self._labels_by_task:
            labels = (label for annotation in self.sentences for label in get_word_labels(task, annotation))
            self._labels_by_task[task] = WordLabels.from_strings(get_task_title(task), labels)
        return self._labels_by_task[task]

    def create_reader(self, engine: Engine) -> LayerReader:
        return LayerReader([CorpusVectors(engine, split, VectorCache()) for split in self.splits], self.sentence_counts)

    def compute_grammar_labels(self, engine: Engine, progress: Progress) -> tuple[dict[str, WordLabels], list[str]]:
        """Return the labels of each of GRAMMAR_TASKS, and a warning for each that is predicted.

        A task that the corpus lacks is predicted by the model's probes, or omitted if there are none.
        """
        labels_by_task = {}
        warnings = []
        for task, task_progress in zip(GRAMMAR_TASKS, progress.create_subtasks([1] * len(GRAMMAR_TASKS)), strict=True):
            if task in list_corpus_tasks(self.corpus):
                labels_by_task[task] = self.get_labels(task)
            elif not engine.ablated_heads:
                with suppress(NoProbesError):
                    probes = load_model_probes(engine, task)
                    class_names = probes.metadata["classes"][task]
                    layer = probes.get_best_layer(task)
                    vectors = self.create_reader(engine).read_layer(layer, task_progress)
                    class_indexes = probes.layers[layer].apply_to_words(task, vectors).argmax(1)
                    labels = (class_names[class_index] for class_index in class_indexes)
                    labels_by_task[task] = WordLabels.from_strings(get_task_title(task) + _PREDICTED_SUFFIX, labels)
                    warnings.append(
                        "Labels marked “predicted” are not the corpus's own: they come from this model's probes, "
                        f"trained on {probes.format_training_corpora(task)}."
                    )
        return labels_by_task, warnings


class LayerReader:
    """Reads the word vectors of a CorpusWords one layer at a time, from the cache or else from the model.

    Costs are in words of the model's forward pass. Layer 0 is the embeddings.
    """

    def __init__(self, splits: list[CorpusVectors], sentence_counts: list[int]) -> None:
        self._splits = splits
        word_counts = [split.word_offsets[count] for split, count in zip(splits, sentence_counts, strict=True)]
        self._offsets = np.cumsum([0, *word_counts])
        # With more layers, each split of a large corpus would evict the splits before it from the cache.
        self.max_cached_layer_count = max(1, VectorCache().capacity_bytes // sum(split.layer_bytes for split in splits))

    def estimate_cost(self, cost_per_word: float) -> float:
        """Return the cost of computing the vectors that are not cached, plus `cost_per_word` for every word."""
        return sum(split.estimate_cost(cost_per_word) for split in self._splits)

    def read_layer(self, layer: int, progress: Progress) -> np.ndarray:
        """Return a new array of shape (words, hidden size), which the caller may modify."""
        ends = [offset + split.word_count for offset, split in zip(self._offsets, self._splits, strict=False)]
        buffer = np.empty((max(ends), self._splits[0].engine.hidden_size), np.float32)
        subtasks = progress.create_subtasks([split.estimate_cost(CACHED_READ_COST) for split in self._splits])
        # Each split overwrites the rows that the previous split has beyond its sample.
        for split, start, end, split_progress in zip(self._splits, self._offsets, ends, subtasks, strict=False):
            split.read_layer_into(buffer[start:end], layer, self.max_cached_layer_count, split_progress)
        return buffer[: self._offsets[-1]]

    def iterate_layers(self, processing_cost: float, progress: Progress) -> Iterator[tuple[np.ndarray, Progress]]:
        """Yield each layer's vectors, with the progress for processing them. `processing_cost` is over all layers."""
        layers = self._splits[0].layers
        layer_costs = [processing_cost / len(layers)] * len(layers)
        model_progress, *subtasks = progress.create_subtasks([self.estimate_cost(0), *layer_costs])
        for layer, layer_progress in zip(layers, subtasks, strict=True):
            # Reading layer 0 runs the model, which caches the other layers too.
            read_progress = model_progress if layer == 0 else layer_progress.create_subtask(0, 0)
            yield self.read_layer(layer, read_progress), layer_progress
