"""Shared parts of corpus analyses: encoded splits, previews, and the example sentences for a score."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.formats.corpus import Corpus
from bertology_gui.probes.cache import VectorCache
from bertology_gui.probes.encodable import EncodableSentences, build_unknown_word_warnings
from bertology_gui.probes.splits import CorpusSplits, shuffle_sentences
from bertology_gui.probes.store import SEEN_HASHES_TENSOR, ProbeSet
from bertology_gui.probes.vectors import CorpusVectors
from bertology_gui.progress import Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MIN_RELIABLE_TEST_WORD_COUNT = 500
_TITLES_BY_SPLIT = {"train": "training", "dev": "development", "test": "test"}


class ExampleSentence(NamedTuple):
    """A sentence, the indexes of its words to highlight (from 0), and a note."""

    sentence: AnnotatedSentence
    word_indexes: tuple[int, ...] = ()
    note: str = ""


@dataclass(frozen=True, eq=False)
class ExampleSet:
    """The sentences that a score was computed from.

    `layer`, `head` and `subject` (a task or a tree method) select the view in which a sentence opens.
    """

    title: str
    examples: Sequence[ExampleSentence]
    layer: int | None = None
    head: int | None = None
    subject: str = ""


def group_examples(
    sentences: Sequence[AnnotatedSentence], word_positions: Iterable[tuple[int, int]]
) -> list[ExampleSentence]:
    """Group (sentence index, word index) pairs into one example for each sentence, in order of first occurrence."""
    words_by_sentence: dict[int, dict[int, None]] = {}
    for sentence_index, word_index in word_positions:
        words_by_sentence.setdefault(sentence_index, {})[word_index] = None
    return [
        ExampleSentence(sentences[sentence_index], tuple(word_indexes))
        for sentence_index, word_indexes in words_by_sentence.items()
    ]


def group_examples_by_length(
    sentences: Sequence[AnnotatedSentence], word_positions: Iterable[tuple[int, int]]
) -> list[ExampleSentence]:
    """Return the examples of `group_examples`, shortest sentence first, since those are the quickest to check."""
    return sorted(group_examples(sentences, word_positions), key=lambda example: len(example.sentence.upos))


@dataclass(frozen=True)
class CorpusSample:
    """A description of the corpus splits that a result was computed on."""

    corpus_title: str
    split_description: str
    word_counts_by_split: dict[str, int]
    is_sample: bool

    @property
    def title(self) -> str:
        return f"a sample of {self.corpus_title}" if self.is_sample else self.corpus_title

    @property
    def methods_text(self) -> str:
        sizes = ", ".join(
            f"{word_count:,} {_TITLES_BY_SPLIT[split]}" for split, word_count in self.word_counts_by_split.items()
        )
        return f"The corpus is {self.title} ({self.split_description}): {sizes} words."


def build_exclusion_warnings(splits: Iterable[EncodableSentences]) -> tuple[str, ...]:
    """Return a warning for each sentence that the model could not encode."""
    return tuple(f"Left out: {message}" for split in splits for message in split.exclusion_messages)


@dataclass(frozen=True)
class EncodedSplits:
    """The non-empty splits of a corpus, restricted to the sentences that one model can encode."""

    corpus_sample: CorpusSample
    splits_by_name: dict[str, EncodableSentences]
    warnings: tuple[str, ...]

    @classmethod
    def from_splits(
        cls, engine: Engine, corpus: Corpus, splits: CorpusSplits, is_preview: bool, progress: Progress
    ) -> EncodedSplits:
        """Filter `splits` for the model of `engine`. With `is_preview`, take a sample of them first."""
        if is_preview:
            splits = splits.take_sample()
        splits_by_name = {
            name: EncodableSentences.from_split(sentences, engine.tokenizer, progress)
            for name, sentences in (("train", splits.train), ("dev", splits.dev), ("test", splits.test))
            if sentences
        }
        word_counts = {
            name: sum(len(sentence.upos) for sentence in split.sentences) for name, split in splits_by_name.items()
        }
        warnings: list[str] = []
        if splits.is_sample:
            warnings.append(
                f"A quick look at a sample of {sum(word_counts.values()):,} words. Scores on the whole corpus will "
                f"{'mostly be higher' if 'train' in word_counts else 'differ'}."
            )
        if word_counts["test"] < _MIN_RELIABLE_TEST_WORD_COUNT:
            warnings.append(f"The test has only {word_counts['test']:,} words, so the scores are rough.")
        warnings += build_unknown_word_warnings(list(splits_by_name.values()))
        warnings += splits.warnings
        warnings += build_exclusion_warnings(splits_by_name.values())
        return cls(
            CorpusSample(corpus.title, splits.description, word_counts, splits.is_sample),
            splits_by_name,
            tuple(warnings),
        )

    def open_vectors(self, engine: Engine) -> list[CorpusVectors]:
        """Return the word vectors of each split, in order. They are computed and cached when first read."""
        return [CorpusVectors(engine, split, VectorCache()) for split in self.splits_by_name.values()]

    def build_source_metadata(self, corpus: Corpus) -> dict[str, Any]:
        """Return the corpus's entry in the `data` list of a probe file."""
        return {**corpus.source, "title": self.corpus_sample.title, "is_sample": self.corpus_sample.is_sample}


def run_with_preview(run_analysis: Callable[..., Any], engine: Engine, request: Any, progress: Progress) -> Any:
    """Run a corpus analysis, after reporting its result on a sample as a partial result."""
    if (preview_request := request.to_preview()) != request:
        # A label may be too rare for the sample, and the full run raises any other error again.
        with suppress(InputError):
            preview_result = run_analysis(engine, preview_request, progress.create_subtask(0, 1))
            if not preview_result.corpus_sample.is_sample and replace(request, use_sample=True) == preview_request:
                # The sample was the whole corpus, so this is the answer to `request` itself.
                return replace(preview_result, provenance=replace(preview_result.provenance, request=request))
            progress.on_partial_result(preview_result)
    return run_analysis(engine, request, progress)


def build_unseen_test_split(corpus: Corpus, probes: ProbeSet, probes_path: Path) -> CorpusSplits:
    """Return a test split for saved probes: the corpus's last file, without their training and tuning sentences."""
    role, sentences = list(corpus.splits.items())[-1]
    if SEEN_HASHES_TENSOR not in probes.tensors:
        raise InputError(
            f"{probes_path.name} does not record its training sentences, so it cannot be tested fairly. Train it again."
        )
    test_sentences = [sentence for sentence in sentences if not probes.has_seen_sentence(sentence.sentence.text)]
    if not test_sentences:
        raise InputError(f"These probes were trained or tuned on all of {corpus.title}, so nothing is left to test on.")
    description = f"its {role} file" if len(corpus.splits) > 1 else "all of it"
    warnings: tuple[str, ...] = ()
    if seen_count := len(sentences) - len(test_sentences):
        warnings = (f"Sentences that trained or tuned the probes were left out of the test: {seen_count:,}.",)
        description += f", less {seen_count:,} sentences that the probes had seen"
    return CorpusSplits([], [], shuffle_sentences(test_sentences), description, warnings)
