"""Division of a corpus into training, development and test splits that have no sentence in common."""

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.formats.corpus import UNSPLIT, Corpus

Sentences = list[AnnotatedSentence]

# The size of a preview's development and test splits, and that of its training split.
SAMPLE_WORD_COUNTS = (1500, 5000)
_MAX_SELECTION_WORD_COUNT = 50_000


@lru_cache(100_000)
def hash_text(text: str) -> int:
    """Return a 63-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def hash_normalized_text(text: str) -> int:
    """Return a hash of `text` that ignores spaces and case."""
    return hash_text(text.casefold().replace(" ", ""))


def hash_sentence(sentence: AnnotatedSentence) -> int:
    """Return a hash of the sentence's text that ignores spaces and case."""
    return hash_normalized_text(sentence.sentence.text)


def partition_randomly[T](
    items: Sequence[T], key: Callable[[T], Hashable], proportions: Sequence[float], seed: int
) -> list[list[T]]:
    """Partition `items` at random, dividing their distinct keys in `proportions`.

    Items with equal keys stay together. Each partition gets at least one key if there are enough.
    """
    item_keys = [key(item) for item in items]
    unique_keys = list(dict.fromkeys(item_keys))
    held_out_counts = [max(1, round(proportion * len(unique_keys))) for proportion in proportions[1:]]
    key_counts = [max(1, len(unique_keys) - sum(held_out_counts)), *held_out_counts]
    partition_indexes = np.repeat(range(len(proportions)), key_counts)[: len(unique_keys)]
    shuffled_indexes = np.random.default_rng(seed).permutation(partition_indexes).tolist()
    indexes_by_key = dict(zip(unique_keys, shuffled_indexes, strict=True))
    partitions: list[list[T]] = [[] for _ in proportions]
    for item, item_key in zip(items, item_keys, strict=True):
        partitions[indexes_by_key[item_key]].append(item)
    return partitions


def shuffle_sentences(sentences: Sentences) -> Sentences:
    """Return `sentences` in a random order, so that any prefix is a random sample.

    The seed is fixed, so that every run finds the same shards in the vector cache.
    """
    return [sentences[index] for index in np.random.default_rng(0).permutation(len(sentences))]


def compute_word_offsets(sentences: Sequence[AnnotatedSentence]) -> np.ndarray:
    """Return the index of each sentence's first word among all the words, followed by the total word count."""
    return np.fromiter(accumulate((len(sentence.upos) for sentence in sentences), initial=0), np.int64)


def split_at_word_counts(sentences: Sentences, word_counts: Sequence[int]) -> list[Sentences]:
    """Split `sentences` after each sentence at which the running total reaches one of `word_counts`."""
    boundaries = np.searchsorted(compute_word_offsets(sentences), word_counts).tolist()
    return [sentences[start:stop] for start, stop in pairwise([0, *boundaries, len(sentences)])]


def _exclude_sentences(sentences: Sentences, *held_out_splits: Sentences) -> Sentences:
    held_out_hashes = {hash_sentence(sentence) for split in held_out_splits for sentence in split}
    return [sentence for sentence in sentences if hash_sentence(sentence) not in held_out_hashes]


@dataclass(frozen=True)
class CorpusSplits:
    """The splits of a corpus. Layers and heads are selected on `dev`. `description` says how the splits were made."""

    train: Sentences
    dev: Sentences
    test: Sentences
    description: str
    warnings: tuple[str, ...] = ()
    is_sample: bool = False

    def take_sample(self) -> CorpusSplits:
        """Return the splits truncated to the sizes of a preview."""
        held_out_word_count, train_word_count = SAMPLE_WORD_COUNTS
        train = split_at_word_counts(self.train, [train_word_count])[0]
        dev = split_at_word_counts(self.dev, [held_out_word_count])[0]
        test = split_at_word_counts(self.test, [held_out_word_count])[0]
        is_sample = len(train + dev + test) < len(self.train) + len(self.dev) + len(self.test)
        return replace(self, train=train, dev=dev, test=test, is_sample=is_sample)


def _build_disjoint_splits(
    corpus: Corpus, train: Sentences, dev: Sentences, test: Sentences, description: str
) -> CorpusSplits:
    """Return shuffled splits. A duplicate is removed from the earlier split, so a published test set stays complete."""
    unique_dev = _exclude_sentences(dev, test)
    unique_train = _exclude_sentences(train, dev, test)
    if not unique_dev or not test or (train and not unique_train):
        raise InputError(
            f"{corpus.title} has too few different sentences to keep some apart for testing. If you gave several "
            "files, check that they differ; one file alone is split for you."
        )
    duplicate_count = len(train) + len(dev) - len(unique_train) - len(unique_dev)
    warning = f"Sentences that recur in a later split were left out of the earlier one: {duplicate_count:,}."
    warnings = (warning,) if duplicate_count else ()
    return CorpusSplits(
        shuffle_sentences(unique_train), shuffle_sentences(unique_dev), shuffle_sentences(test), description, warnings
    )


def _has_document_markers(corpus: Corpus) -> bool:
    """Return whether marks such as `# newdoc` delimit several documents. An unmarked file's document is its name."""
    documents = {sentence.document for sentence in corpus.sentences}
    return len(documents) > 1 and not documents <= {path.name for path in corpus.paths}


def _hold_out_documents(sentences: Sentences, target_word_count: float, seed: int) -> tuple[Sentences, Sentences]:
    """Return the remaining sentences and those of random whole documents with about `target_word_count` words.

    `sentences` must have at least two documents, and each result has at least one.
    """
    word_counts = Counter[str]()
    for sentence in sentences:
        word_counts[sentence.document] += len(sentence.upos)
    documents = list(word_counts)
    held_out_documents: set[str] = set()
    missing_word_count = target_word_count
    for index in np.random.default_rng(seed).permutation(len(documents)):
        word_count = word_counts[documents[index]]
        is_closer_to_target = word_count < 2 * missing_word_count
        if is_closer_to_target and len(held_out_documents) + 1 < len(documents):
            held_out_documents.add(documents[index])
            missing_word_count -= word_count
    if not held_out_documents:
        smallest_count = min(word_counts.values())
        smallest_documents = [document for document in documents if word_counts[document] == smallest_count]
        held_out_documents.add(smallest_documents[np.random.default_rng(seed).integers(len(smallest_documents))])
    return (
        [sentence for sentence in sentences if sentence.document not in held_out_documents],
        [sentence for sentence in sentences if sentence.document in held_out_documents],
    )


def _describe_document_split(splits: Sequence[Sentences], seed: int) -> str:
    word_counts = [compute_word_offsets(split)[-1] for split in splits]
    percentages = "/".join(f"{100 * word_count / sum(word_counts):.0f}" for word_count in word_counts)
    return f"split {percentages} by document with seed {seed}"


def _split_by_document(corpus: Corpus, seed: int) -> tuple[Sentences, Sentences, Sentences, str]:
    """Return training, development and test sentences, and their description. No test document is in the others."""
    remaining_sentences, test = _hold_out_documents(corpus.sentences, 0.1 * corpus.word_count, seed)
    if len({sentence.document for sentence in remaining_sentences}) > 1:
        train, dev = _hold_out_documents(remaining_sentences, 0.1 * corpus.word_count, seed)
        return train, dev, test, _describe_document_split([train, dev, test], seed)
    train, dev = partition_randomly(remaining_sentences, hash_sentence, (0.9, 0.1), seed)
    description = f"tested on the shorter of its two documents, with the other split 90/10 by sentence with seed {seed}"
    return train, dev, test, description


def split_train_dev_test(corpus: Corpus, seed: int) -> CorpusSplits:
    """Return training, development and test splits, using the corpus's own files where it has several."""
    file_splits = list(corpus.splits.values())
    if UNSPLIT in corpus.splits and _has_document_markers(corpus):
        train, dev, test, description = _split_by_document(corpus, seed)
    elif UNSPLIT in corpus.splits:
        train, dev, test = partition_randomly(file_splits[0], hash_sentence, (0.8, 0.1, 0.1), seed)
        description = f"split 80/10/10 by sentence with seed {seed}"
    elif len(file_splits) == 2:
        train, dev = partition_randomly(file_splits[0], hash_sentence, (0.9, 0.1), seed)
        test = file_splits[1]
        train_role, test_role = corpus.splits
        description = (
            f"a tenth of its {train_role} file held out for development with seed {seed}, "
            f"and tested on its {test_role} file"
        )
    else:
        train, dev, test = file_splits
        description = "its own train, dev and test files"
    if not train:
        raise InputError(f"{corpus.title} has too few different sentences to train on some and test on others.")
    return _build_disjoint_splits(corpus, train, dev, test, description)


def split_dev_test(
    corpus: Corpus, seed: int, key: Callable[[AnnotatedSentence], Hashable] | None = None
) -> CorpusSplits:
    """Return development and test splits, for an analysis that trains nothing.

    An unsplit corpus is halved. Sentences with the same `key` stay together; by default, those of a marked document do.
    """
    if UNSPLIT in corpus.splits and key is None and _has_document_markers(corpus):
        dev, test = _hold_out_documents(corpus.sentences, 0.5 * corpus.word_count, seed)
        description = _describe_document_split([dev, test], seed)
    elif UNSPLIT in corpus.splits:
        dev, test = partition_randomly(corpus.sentences, key or hash_sentence, (0.5, 0.5), seed)
        description = f"halved at random with seed {seed}"
    else:
        *_, (dev_role, dev), (test_role, test) = corpus.splits.items()
        description = f"chosen on its {dev_role} file and scored on its {test_role} file"
    splits = _build_disjoint_splits(corpus, [], dev, test, description)
    return replace(splits, dev=split_at_word_counts(splits.dev, [_MAX_SELECTION_WORD_COUNT])[0])
