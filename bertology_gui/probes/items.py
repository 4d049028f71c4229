"""The labelled items of a task as arrays, their feature vectors, and the baselines that need no model."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import NO_LABEL, AnnotatedSentence
from bertology_gui.probes.splits import compute_word_offsets, hash_text
from bertology_gui.probes.tasks import get_task_title, get_task_unit, iter_annotations

UNLABELLED = -100
MAX_CLASS_COUNT = 2000


def compute_member_vectors(vectors: np.ndarray, spans: np.ndarray) -> list[np.ndarray]:
    """Return the mean word vectors (… × items × hidden_size) of each member of the items.

    `vectors` is … × words × hidden_size, and `spans` is items × members × (start, stop).
    """
    members = []
    for starts, stops in spans.transpose(1, 2, 0):
        if (lengths := stops - starts).max() == 1:
            members.append(vectors.take(starts, -2))
            continue
        # With the longest spans first, the spans that have a word at `offset` are a prefix of the array.
        length_order = np.argsort(-lengths)
        pooled_vectors = vectors.take(starts[length_order], -2)
        for offset in range(1, lengths.max()):
            span_count = np.count_nonzero(lengths > offset)
            pooled_vectors[..., :span_count, :] += vectors.take(starts[length_order[:span_count]] + offset, -2)
        pooled_vectors /= lengths[length_order, None].astype(np.float32)
        members.append(pooled_vectors.take(np.argsort(length_order), -2))
    return members


def concatenate_members(members: list[Any], concatenate: Callable[..., Any] = np.concatenate) -> Any:
    """Return a single member unchanged, or a pair's two members and their elementwise product (Liu et al. 2019)."""
    return members[0] if len(members) == 1 else concatenate([*members, members[0] * members[1]], -1)


def compute_features(vectors: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return the classifier input of each item. The arguments are those of `compute_member_vectors`."""
    return concatenate_members(compute_member_vectors(vectors, spans))


@dataclass(frozen=True, eq=False)
class TaskItems:
    """The words, spans or pairs that a task labels, in sentence order.

    `spans` (items × members × 2) has start and stop indexes among the words of all the sentences. `labels` has indexes
    into `class_names`, or UNLABELLED.
    """

    sentence_indexes: np.ndarray
    spans: np.ndarray
    labels: np.ndarray
    class_names: list[str]
    type_hashes: np.ndarray  # items × 2: hashes of the first member's words, and of all its words

    @classmethod
    def from_sentences(
        cls, task: str, sentences: Sequence[AnnotatedSentence], predefined_classes: Sequence[str] = ()
    ) -> TaskItems:
        """Collect the items of `task`. `class_names` is `predefined_classes`, then any other labels alphabetically."""
        default_label = NO_LABEL if NO_LABEL in predefined_classes else ""
        ids_by_label: dict[str, int] = {}
        sentence_indexes = array("i")
        span_bounds = array("i")
        label_ids = array("i")
        type_hashes = array("q")
        for sentence_index, sentence in enumerate(sentences):
            forms = sentence.sentence.forms
            for spans, label in iter_annotations(task, sentence):
                member_texts = [" ".join(forms[start:stop]) for start, stop in spans]
                sentence_indexes.append(sentence_index)
                span_bounds.extend(sum(spans, ()))
                label_ids.append(ids_by_label.setdefault(label or default_label, len(ids_by_label)))
                type_hashes.extend((hash_text(member_texts[0]), hash_text("\t".join(member_texts))))
        class_names = [*predefined_classes, *sorted(set(ids_by_label) - {"", *predefined_classes})]
        indexes_by_class = {name: index for index, name in enumerate(class_names)}
        class_indexes = np.array([indexes_by_class.get(label, UNLABELLED) for label in ids_by_label], np.int64)
        member_count = 2 if get_task_unit(task) == "pair" else 1
        sentence_starts = compute_word_offsets(sentences)[np.array(sentence_indexes), None, None]
        corpus_spans = np.array(span_bounds).reshape(-1, member_count, 2) + sentence_starts
        return cls(
            np.array(sentence_indexes),
            corpus_spans.astype(np.int32),
            class_indexes[np.array(label_ids)],
            class_names,
            np.array(type_hashes).reshape(-1, 2),
        )

    def drop_unlabelled(self) -> TaskItems:
        """Return a copy without the items that have no label."""
        is_labelled = self.labels != UNLABELLED
        return replace(
            self,
            sentence_indexes=self.sentence_indexes[is_labelled],
            spans=self.spans[is_labelled],
            labels=self.labels[is_labelled],
            type_hashes=self.type_hashes[is_labelled],
        )

    def find_indexes(self, sentence_range: range) -> np.ndarray:
        """Return the indexes of the items in the sentences of `sentence_range`."""
        return np.arange(*np.searchsorted(self.sentence_indexes, (sentence_range.start, sentence_range.stop)))


@dataclass(frozen=True, eq=False)
class TrainingLabels:
    """A task with its training items, which define its classes, baselines and control task."""

    task: str
    items: TaskItems
    seed: int

    @classmethod
    def from_sentences(cls, task: str, sentences: Sequence[AnnotatedSentence], seed: int) -> TrainingLabels:
        """Collect the training items of `task`. Raise InputError if it has too few or too many classes."""
        items = TaskItems.from_sentences(task, sentences)
        if len(items.class_names) == 1 and (items.labels == UNLABELLED).any():
            # A feature with one value, such as Poss=Yes, becomes a binary task: present or absent.
            items = TaskItems.from_sentences(task, sentences, (NO_LABEL, *items.class_names))
        if not 2 <= len(items.class_names) <= MAX_CLASS_COUNT:
            raise InputError(
                f"“{get_task_title(task)}” has {len(items.class_names):,} different labels in the "
                f"{len(sentences):,} training "
                f"sentences, and a probe needs from 2 to {MAX_CLASS_COUNT:,}."
            )
        return cls(task, items, seed)

    @property
    def class_names(self) -> list[str]:
        return self.items.class_names

    @cached_property
    def _labelled_items(self) -> TaskItems:
        return self.items.drop_unlabelled()

    def predict_per_word_majority(self, items: TaskItems) -> np.ndarray:
        """Return the most frequent training label of each item's word type.

        An item whose words are unseen backs off to its first member, and then to the majority label.
        """
        train_labels = self._labelled_items.labels
        predictions = np.full(len(items.labels), self.majority_label)
        for train_hashes, query_hashes in zip(self._labelled_items.type_hashes.T, items.type_hashes.T, strict=True):
            unique_hashes, type_indexes = np.unique(train_hashes, return_inverse=True)
            pair_codes, pair_counts = np.unique(type_indexes * MAX_CLASS_COUNT + train_labels, return_counts=True)
            # The last write to a type takes effect, so sort by pair count, and break ties by label frequency.
            sorted_codes = pair_codes[
                np.lexsort((np.bincount(train_labels)[pair_codes % MAX_CLASS_COUNT], pair_counts))
            ]
            labels_by_type = np.empty(len(unique_hashes), np.int64)
            labels_by_type[sorted_codes // MAX_CLASS_COUNT] = sorted_codes % MAX_CLASS_COUNT
            query_indexes = np.searchsorted(unique_hashes, query_hashes).clip(max=len(unique_hashes) - 1)
            is_seen = unique_hashes[query_indexes] == query_hashes
            predictions = np.where(is_seen, labels_by_type[query_indexes], predictions)
        return predictions

    @property
    def majority_label(self) -> int:
        """The index of the most frequent training label."""
        return int(np.bincount(self._labelled_items.labels).argmax())

    def compute_control_labels(self, items: TaskItems) -> np.ndarray:
        """Return the labels of Hewitt & Liang's control task.

        Each word type gets one random training label, which is the same in every split.
        """
        train_labels = self._labelled_items.labels
        control_labels = train_labels[(items.type_hashes[:, 0] ^ hash_text(str(self.seed))) % len(train_labels)]
        return np.where(items.labels == UNLABELLED, UNLABELLED, control_labels)
