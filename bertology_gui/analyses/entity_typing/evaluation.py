"""The accuracy of unsupervised typing on a corpus's entity spans, beside a majority baseline and a trained probe."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import batched
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bertology_gui.analyses.entity_typing.lexicon import (
    TypeLexicon,
    get_type_lexicon,
    parse_type_aliases,
    read_default_seeds,
)
from bertology_gui.analyses.entity_typing.term_typing import (
    DEFAULT_FRAME,
    DESCRIPTOR_COUNTS_BY_SOURCE,
    FRAME_OPTION,
    SEEDS_INPUT,
    SignatureExtractor,
    SignatureQueries,
    Signatures,
    compute_type_distributions,
    describe_typing_method,
    get_term_text,
    read_stop_words,
)
from bertology_gui.errors import InputError, NoProbesError
from bertology_gui.formats.corpora.spans import Mention, find_mentions
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.formats.corpus import Corpus
from bertology_gui.formats.datasets.word_lists import WordGroups
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import USE_SAMPLE
from bertology_gui.framework.corpus_analysis import CorpusSample, ExampleSentence, ExampleSet
from bertology_gui.framework.inputs import CorpusInput
from bertology_gui.framework.options import Options, StoredName
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.resumable import run_resumable
from bertology_gui.probes.encodable import EncodableSentences
from bertology_gui.probes.library import load_model_probes
from bertology_gui.probes.splits import shuffle_sentences
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.stats.bootstrap import RESAMPLE_COUNT, ScoreCurve, SentenceBootstrap
from bertology_gui.text.formatting import format_count, format_list

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

COMBINED_METHOD = "Both signatures"
MAJORITY_METHOD = "Commonest type"
_PROBE_METHOD = "Trained probe"
# In the order of the rows of `compute_type_distributions`.
_SIGNATURE_METHODS = ("Context alone", "Term alone", COMBINED_METHOD)
_PREVIEW_SPAN_COUNT = 150
_SPAN_CHUNK_SIZE = 64
# Predictions that are not types: no descriptor has a type, or the span is excluded from the method's score.
_UNTYPED_INDEX = -1
_UNSCORED_INDEX = -2


def get_method_label(method: str) -> str:
    """Return the name of `method` in figures and controls. Tables and projects use `method` itself."""
    return StoredName("Majority baseline", key=method) if method == MAJORITY_METHOD else method


@dataclass(frozen=True)
class EntityScoresRequest(Options):
    """A request to type the annotated entity spans of the last file of `corpus`, or a sample of them."""

    corpus: Annotated[Corpus, CorpusInput()]
    _: KW_ONLY
    seeds: Annotated[WordGroups, SEEDS_INPUT] = field(default_factory=read_default_seeds)
    frame: Annotated[str, FRAME_OPTION] = DEFAULT_FRAME
    use_sample: Annotated[bool, replace(USE_SAMPLE, flag="")] = False

    def to_preview(self) -> EntityScoresRequest:
        return replace(self, use_sample=True)


class EntitySpan(NamedTuple):
    """An annotated mention in its sentence, with the queries for its signatures."""

    sentence: AnnotatedSentence
    mention: Mention
    signature_queries: SignatureQueries

    @property
    def word_range(self) -> range:
        return range(self.mention.start, self.mention.stop)


@dataclass(frozen=True, eq=False)
class EntityScoresResult(Result[EntityScoresRequest]):
    """Each span's gold type and each method's prediction, as indexes into `type_names`.

    `accuracies` has one entry per method, in the order of `predictions_by_method`.
    """

    corpus_sample: CorpusSample
    spans: list[EntitySpan]
    type_names: list[str]
    gold_types: np.ndarray
    predictions_by_method: dict[str, np.ndarray]
    accuracies: ScoreCurve
    probe_description: str

    @property
    def method_description(self) -> str:
        return (
            f"{describe_typing_method(self.request.frame, self.request.seeds)} The {len(self.spans):,} spans of "
            f"{self.corpus_sample.title} ({self.corpus_sample.split_description}) are given, and each gets the "
            f"likeliest of the types {format_list(self.type_names, 30)}; one with no evidence counts as wrong. "
            f"{self.probe_description}Intervals are from {RESAMPLE_COUNT:,} resamplings of the sentences."
        )

    def get_type_name(self, type_index: int) -> str:
        """Return the name of a gold or predicted type: “(none)” for no prediction, and empty for an unscored span."""
        if type_index == _UNTYPED_INDEX:
            return "(none)"
        return "" if type_index == _UNSCORED_INDEX else self.type_names[type_index]

    def count_scored_spans(self, method: str) -> int:
        return int((self.predictions_by_method[method] != _UNSCORED_INDEX).sum())

    def compute_confusion_matrix(self, method: str) -> np.ndarray:
        """Return counts of shape (gold types, predicted types + 1). The last column is for no prediction."""
        type_count = len(self.type_names)
        predictions = self.predictions_by_method[method]
        is_scored = predictions != _UNSCORED_INDEX
        counts = np.zeros((type_count, type_count + 1), np.int64)
        # _UNTYPED is -1, so it indexes the last column.
        np.add.at(counts, (self.gold_types[is_scored], predictions[is_scored]), 1)
        return counts

    @property
    def majority_accuracy(self) -> float:
        return self.accuracies.score[list(self.predictions_by_method).index(MAJORITY_METHOD)]

    def build_table(self) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            sample_flag = int(self.corpus_sample.is_sample)
            for method_index, method in enumerate(self.predictions_by_method):
                accuracy, *interval = self.accuracies.at(method_index)
                yield method, accuracy, self.majority_accuracy, *interval, self.count_scored_spans(method), sample_flag

        return Table(("method", "accuracy", "baseline", "low", "high", "count", "sample"), generate_rows)

    def build_span_table(self) -> Table:
        type_arrays = (self.gold_types, *self.predictions_by_method.values())
        rows: list[Sequence[Cell]] = [
            (
                span.sentence.name,
                span.mention.start + 1,
                get_term_text(span.sentence.sentence, span.word_range),
                *(self.get_type_name(type_indexes[span_index]) for type_indexes in type_arrays),
            )
            for span_index, span in enumerate(self.spans)
        ]
        method_columns = (method.lower().replace(" ", "_") for method in self.predictions_by_method)
        return Table(("sent_id", "index", "term", "gold", *method_columns), rows)

    def find_examples(self, method: str, cell: tuple[int, ...] = ()) -> ExampleSet:
        """Return the spans in one `cell` of the method's confusion matrix, or by default all its errors."""
        predictions = self.predictions_by_method[method]
        if cell:
            gold_type, column_index = cell
            predicted_type = column_index if column_index < len(self.type_names) else _UNTYPED_INDEX
            is_selected = (self.gold_types == gold_type) & (predictions == predicted_type)
            description = self._describe_confusion(gold_type, predicted_type)
        else:
            is_selected = (predictions != self.gold_types) & (predictions != _UNSCORED_INDEX)
            description = "errors"
        examples = []
        for span_index in np.flatnonzero(is_selected).tolist():
            span = self.spans[span_index]
            confusion = self._describe_confusion(self.gold_types[span_index], predictions[span_index])
            examples.append(ExampleSentence(span.sentence, tuple(span.word_range), confusion))
        title = f"{get_method_label(method)}, {description}: {format_count(len(examples), 'span')}"
        return ExampleSet(title, examples, subject="ner")

    def _describe_confusion(self, gold_type: int, predicted_type: int) -> str:
        return f"{self.get_type_name(gold_type)} as {self.get_type_name(predicted_type)}"


def _list_typed_mentions(annotation: AnnotatedSentence) -> list[Mention]:
    return [mention for mention in find_mentions(annotation) if mention.kind]


def _collect_spans(
    engine: Engine, extractor: SignatureExtractor, request: EntityScoresRequest, progress: Progress
) -> tuple[list[EntitySpan], CorpusSample, list[str]]:
    """Return the spans of the corpus's last file whose types have seeds, a description of that sample, and warnings."""
    corpus = request.corpus
    split_name, split_sentences = list(corpus.splits.items())[-1]
    sentences = [annotation for annotation in shuffle_sentences(split_sentences) if _list_typed_mentions(annotation)]
    if not sentences:
        raise InputError(f"{corpus.title} has no entities. This needs IOB2 tags, or Entity brackets in MISC.")
    seeded_types = {alias for heading, _ in request.seeds for alias in parse_type_aliases(heading)}
    encoded_split = EncodableSentences.from_split(sentences, engine.tokenizer, progress)
    spans: list[EntitySpan] = []
    error_messages = list(encoded_split.exclusion_messages)
    unseeded_counts = Counter[str]()
    is_sample = False
    for annotation in encoded_split.sentences:
        if request.use_sample and len(spans) >= _PREVIEW_SPAN_COUNT:
            is_sample = True
            break
        progress.yield_to_scheduler()
        for mention in _list_typed_mentions(annotation):
            if mention.kind.casefold() not in seeded_types:
                unseeded_counts[mention.kind] += 1
                continue
            try:
                queries = extractor.build_queries(annotation.sentence, range(mention.start, mention.stop))
                spans.append(EntitySpan(annotation, mention, queries))
            except InputError as error:
                error_messages.append(f"A span of sentence {annotation.name}: {error}")
    unseeded_summary = format_list([f"{type_name} {count:,}" for type_name, count in unseeded_counts.most_common()])
    hint = "To score a type, give it a line of seed words, or add its name in brackets, as in “Person (PER)”."
    if len({span.mention.kind.casefold() for span in spans}) < 2:
        reason = "All its spans have one."
        if unseeded_counts:
            reason = f"Spans of types without seed words: {unseeded_summary}. {hint}"
        raise InputError(f"Scoring needs spans of at least two types in {corpus.title}. {reason}")
    warnings = []
    if is_sample:
        warnings.append(f"A quick look at a sample of {len(spans):,} spans.")
    if unseeded_counts:
        warnings.append(f"Spans of types without seed words are left out: {unseeded_summary}. {hint}")
    warnings += [f"Left out: {message}" for message in error_messages]
    origin = f"its {split_name} file" if len(corpus.splits) > 1 else "all of it"
    return spans, CorpusSample(corpus.title, origin, {}, is_sample), warnings


def _predict_with_probe(
    engine: Engine, spans: Sequence[EntitySpan], type_aliases: Sequence[set[str]], progress: Progress
) -> tuple[np.ndarray, str]:
    """Return the entity probe's predictions, as indexes into `type_aliases`, and its description.

    Spans in sentences that the probe was trained on are _UNSCORED. If the probe cannot be used, the message of the
    InputError completes the sentence “There is no score for a trained probe, since …”.
    """
    probes = load_model_probes(engine, "ner")
    class_names = [name.casefold() for name in probes.metadata["classes"]["ner"]]
    layer = probes.get_best_layer("ner_f1")
    if engine.ablated_heads:
        raise InputError("it was trained on the intact model.")
    class_indexes = []
    for aliases in type_aliases:
        class_index = next((index for index, name in enumerate(class_names) if name in aliases), None)
        if class_index is None:
            raise InputError("it lacks some of these types.")
        class_indexes.append(class_index)
    span_indexes_by_sentence: dict[int, list[int]] = {}
    for span_index, span in enumerate(spans):
        if not probes.has_seen_sentence(span.sentence.sentence.text):
            span_indexes_by_sentence.setdefault(id(span.sentence), []).append(span_index)
    span_groups = list(span_indexes_by_sentence.values())
    if 2 * sum(map(len, span_groups)) < len(spans):
        raise InputError("it was trained on most of these sentences.")
    predictions = np.full(len(spans), _UNSCORED_INDEX)
    encodings = [
        engine.tokenizer.encode_sentence(spans[span_indexes[0]].sentence.sentence) for span_indexes in span_groups
    ]
    for sentence_index, vectors in engine.iter_word_vectors(encodings, progress, layer):
        log_probabilities = probes.layers[layer].apply_to_words("ner", vectors[layer])[:, class_indexes]
        for span_index in span_groups[sentence_index]:
            predictions[span_index] = log_probabilities[spans[span_index].word_range].sum(0).argmax()
    description = (
        f"The probe is a linear classifier of words at layer {layer}, trained on "
        f"{probes.format_training_corpora('ner')}; a span gets the type with the highest summed log probability. "
    )
    return predictions, description


def _compute_span_distributions(
    engine: Engine, extractor: SignatureExtractor, lexicon: TypeLexicon, spans: Sequence[EntitySpan], progress: Progress
) -> np.ndarray:
    """Return an array of shape (spans, signature methods, types). An interrupted run resumes from the score cache."""
    distributions = np.empty((len(spans), len(_SIGNATURE_METHODS), len(lexicon.type_names)))

    def get_queries(span_index: int) -> SignatureQueries:
        return spans[span_index].signature_queries

    def compute_chunk(span_indexes: Sequence[int], chunk_progress: Progress) -> list[Signatures]:
        query_batches = list(batched(map(get_queries, span_indexes), _SPAN_CHUNK_SIZE, strict=False))
        subtasks = chunk_progress.create_subtasks([len(batch) for batch in query_batches])
        signatures = []
        for batch, batch_progress in zip(query_batches, subtasks, strict=True):
            signatures += extractor.compute_signatures(batch, batch_progress)
        return signatures

    def collect_record(span_index: int, signatures: Signatures) -> None:
        distributions[span_index] = compute_type_distributions(lexicon, signatures)

    settings = ("entities", engine.cache_key, DESCRIPTOR_COUNTS_BY_SOURCE, sorted(read_stop_words()))
    run_resumable(
        range(len(spans)),
        settings,
        get_queries,
        compute_chunk,
        collect_record,
        lambda _: None,
        progress,
        _SPAN_CHUNK_SIZE,
    )
    return distributions


def _bootstrap_accuracies(spans: Sequence[EntitySpan], gold_types: np.ndarray, predictions: np.ndarray) -> ScoreCurve:
    """Return the accuracy of each row of `predictions`, with intervals from resampling the sentences."""
    indexes_by_sentence: dict[int, int] = {}
    sentence_ids = [indexes_by_sentence.setdefault(id(span.sentence), len(indexes_by_sentence)) for span in spans]
    resampler = SentenceBootstrap(np.array(sentence_ids), len(indexes_by_sentence), 0)
    return resampler.compute_curve(
        (predictions == gold_types).astype(float), (predictions != _UNSCORED_INDEX).astype(float)
    )


def run(engine: Engine, request: EntityScoresRequest, progress: Progress = NULL_PROGRESS) -> EntityScoresResult:
    """Type each annotated span by every method, choosing only among the types that occur in the corpus."""
    extractor = SignatureExtractor(engine, request.frame)
    lexicon = get_type_lexicon(engine, request.seeds, progress)
    spans, corpus_sample, warnings = _collect_spans(engine, extractor, request, progress)
    type_aliases = [parse_type_aliases(heading) for heading, _ in request.seeds]

    def find_type_index(mention: Mention) -> int:
        return next(index for index, aliases in enumerate(type_aliases) if mention.kind.casefold() in aliases)

    attested_types, gold_types = np.unique([find_type_index(span.mention) for span in spans], return_inverse=True)
    typing_progress, probe_progress = progress.create_subtasks([3, 1])
    distributions = _compute_span_distributions(engine, extractor, lexicon, spans, typing_progress)[..., attested_types]
    signature_predictions = np.where(distributions.any(2), distributions.argmax(2), _UNTYPED_INDEX)
    # Reversed, so that the combined method is first.
    predictions_by_method = dict(zip(_SIGNATURE_METHODS[::-1], signature_predictions.T[::-1], strict=True))
    probe_description = ""
    try:
        attested_aliases = [type_aliases[type_index] for type_index in attested_types]
        probe_predictions, probe_description = _predict_with_probe(engine, spans, attested_aliases, probe_progress)
    except InputError as error:
        reason = "this model has none for entities." if isinstance(error, NoProbesError) else str(error)
        warnings.append(f"There is no score for a trained probe, since {reason}")
    else:
        predictions_by_method[_PROBE_METHOD] = probe_predictions
        if unscored_count := int((probe_predictions == _UNSCORED_INDEX).sum()):
            warning = (
                f"The probe is not scored on {format_count(unscored_count, 'span')} in sentences that it was trained "
                "on."
            )
            warnings.append(warning)
            probe_description += f"{warning} "
    predictions_by_method[MAJORITY_METHOD] = np.full(len(gold_types), np.bincount(gold_types).argmax())
    return EntityScoresResult(
        Provenance.from_request(engine, request, 0),
        (*warnings, *lexicon.warnings),
        corpus_sample,
        spans,
        [lexicon.type_names[type_index] for type_index in attested_types],
        gold_types,
        predictions_by_method,
        _bootstrap_accuracies(spans, gold_types, np.array(list(predictions_by_method.values()))),
        probe_description,
    )
