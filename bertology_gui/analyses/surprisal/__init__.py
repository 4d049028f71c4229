"""Computes the log probability of sentences and the surprisal of their words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses.surprisal.causal_scoring import (
    CausalTextScorer,
    WordBoundary,
    compute_first_word_normalizers,
    get_boundary_ids,
)
from bertology_gui.analyses.surprisal.masked_scoring import MaskedTextScorer
from bertology_gui.analyses.surprisal.options import BOUNDARY_CORRECTION_OPTION, SCORING_METHOD_OPTION
from bertology_gui.analyses.surprisal.sentences_input import SentencesInput
from bertology_gui.engine.inputs import LogProbQuery, batch_inputs
from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.sentence_files import SentenceFile
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.batch_encoding import encode_sentences
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

DESCRIPTIONS_BY_METHOD = {
    "pll-word": "Scores are pseudo-log-likelihoods, masking each token together with the later tokens of its word "
    "(Kauf & Ivanova 2023); the model sees the context on both sides.",
    "pll": "Scores are pseudo-log-likelihoods, masking one token at a time (Salazar et al. 2020); the model sees "
    "the context on both sides.",
    "causal": "Scores are left-to-right log probabilities after the start token {start_token}.",
}
NOT_INCREMENTAL_WARNING = (
    "A masked model sees the words after a word too, so this is not the incremental surprisal of a reader. For that, "
    "use a left-to-right model such as GPT-2."
)
_DESCRIPTIONS_BY_BOUNDARY = {
    WordBoundary.SPACE: "Word surprisal is corrected for word boundaries (Pimentel & Meister 2024).",
    WordBoundary.SPACE_OR_PUNCTUATION: "Word surprisal is corrected for word boundaries (Pimentel & Meister 2024), "
    "with punctuation counted as a boundary.",
}
_CHUNK_TOKEN_COUNT = 4096
_MAX_CAUSAL_WINDOW_SIZE = 1024
# A masked model needs one forward pass for each token, so its window is short.
_MAX_MASKED_WINDOW_SIZE = 128

type _TextScorer = CausalTextScorer | MaskedTextScorer


@dataclass(frozen=True)
class SurprisalRequest(Options):
    """Requests scores for `sentences`: a string, a list of strings, or the Path of a text file or table.

    `method` defaults to "pll-word" for a masked model and "causal" for a causal one. `boundary_correction` applies to
    causal models only.
    """

    sentences: Annotated[SentenceFile, SentencesInput()]
    _: KW_ONLY
    method: Annotated[str | None, SCORING_METHOD_OPTION] = None
    boundary_correction: Annotated[bool, BOUNDARY_CORRECTION_OPTION] = True


@dataclass(frozen=True, eq=False)
class SentenceScore:
    """A sentence's log probability (nats) and each word's surprisal (bits), with NaN where there is no score."""

    sentence: Sentence
    logprob: float
    surprisal: np.ndarray
    unknown_word_indices: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class SurprisalResult(ResultWithDefinition[SurprisalRequest]):
    """One score for each requested sentence, in order. Both tables end with the other columns of an input file."""

    scores: list[SentenceScore]
    method_definition: str

    def build_table(self) -> Table:
        rows = [(score.sentence.text, score.logprob, len(score.unknown_word_indices)) for score in self.scores]
        table = Table(("text", "logprob", "unknown_words"), rows)
        return self.request.sentences.append_columns(table, is_by_word=False)

    def build_word_table(self) -> Table:
        """Return each word's surprisal (bits). Sentences and words count from 1."""

        def generate_rows() -> Iterator[Sequence[Cell]]:
            for sentence_number, score in enumerate(self.scores, 1):
                scored_words = zip(score.sentence.forms, score.surprisal.tolist(), strict=True)
                for word_index, (form, surprisal) in enumerate(scored_words):
                    is_unknown = word_index in score.unknown_word_indices
                    yield sentence_number, word_index + 1, form, surprisal, int(is_unknown)

        table = Table(("sentence", "index", "word", "surprisal", "unknown"), generate_rows)
        return self.request.sentences.append_columns(table, is_by_word=True)


def run(engine: Engine, request: SurprisalRequest, progress: Progress = NULL_PROGRESS) -> SurprisalResult:
    """Score every sentence. A sentence that cannot be encoded gets NaN scores and a warning."""
    engine.require_lm_head()
    method = resolve_method(engine, request.method)
    uses_correction = engine.is_causal and request.boundary_correction
    sentences = request.sentences.sentences
    scores = [SentenceScore(sentence, math.nan, np.full(len(sentence.words), np.nan)) for sentence in sentences]
    encodings_by_index, warnings = encode_sentences(engine, sentences, (), progress, allow_any_length=engine.is_causal)
    encoded_indices = list(encodings_by_index)
    model_inputs = [encoding.model_input for encoding in encodings_by_index.values()]
    for input_indices, chunk_progress in batch_inputs(model_inputs, engine.is_causal, _CHUNK_TOKEN_COUNT, progress):
        sentence_indices = [encoded_indices[input_index] for input_index in input_indices]
        encodings = [encodings_by_index[sentence_index] for sentence_index in sentence_indices]
        chunk_scores = score_encodings(engine, encodings, method, uses_correction, chunk_progress)
        for sentence_index, score in zip(sentence_indices, chunk_scores, strict=True):
            scores[sentence_index] = _pad_score(sentences[sentence_index], score)
    if any(math.isnan(scores[sentence_index].logprob) for sentence_index in encoded_indices):
        warnings += ("A blank or an unknown word has no score, and a sentence with one has no total.",)
    method_definition = describe_method(engine, method, uses_correction)
    max_token_count = engine.tokenizer.max_tokens
    if any(len(encoding.token_ids) > max_token_count for encoding in encodings_by_index.values()):
        window_description = describe_window(engine, max_token_count)
        warnings += (window_description,)
        method_definition += f" {window_description}"
    warnings = (*request.sentences.warnings, *warnings)
    return SurprisalResult(Provenance.from_request(engine, request), warnings, scores, method_definition)


def _pad_score(sentence: Sentence, score: SentenceScore) -> SentenceScore:
    """Pad `score` with NaN to the length of `sentence`, since a causal model reads only the words before a blank."""
    padding = np.full(len(sentence.words) - len(score.surprisal), np.nan)
    logprob = math.nan if sentence.slot_indices else score.logprob
    return SentenceScore(sentence, logprob, np.concatenate([score.surprisal, padding]), score.unknown_word_indices)


def resolve_method(engine: Engine, method: str | None, extra_methods: Sequence[str] = ()) -> str:
    """Return `method`, or the model's default for None. Raise `InputError` if the model does not support it."""
    supported_methods = ["causal"] if engine.is_causal else ["pll-word", "pll"]
    supported_methods += extra_methods
    if method is not None and method not in supported_methods:
        model_kind = "left-to-right" if engine.is_causal else "masked"
        raise InputError(
            f"{engine.entry.title} is a {model_kind} model: its methods are {' and '.join(supported_methods)}, "
            f"not {method}."
        )
    return method or supported_methods[0]


def describe_method(
    engine: Engine, method: str, uses_correction: bool, boundary: WordBoundary = WordBoundary.SPACE_OR_PUNCTUATION
) -> str:
    """Return the methods sentences for `method` and, if `uses_correction`, for the boundary correction."""
    method_definition = DESCRIPTIONS_BY_METHOD[method]
    if engine.is_causal:
        method_definition = method_definition.format(start_token=engine.tokenizer.start_token)
    return f"{method_definition} {_DESCRIPTIONS_BY_BOUNDARY[boundary]}" if uses_correction else method_definition


def score_encodings(
    engine: Engine, encodings: Sequence[EncodedSentence], method: str, uses_correction: bool, progress: Progress
) -> list[SentenceScore]:
    """Score sentences in which punctuation marks are separate words."""
    boundary = WordBoundary.SPACE_OR_PUNCTUATION if uses_correction else WordBoundary.NONE
    scorers = [
        _create_scorer(engine, encoding, method, boundary, engine.tokenizer.max_tokens) for encoding in encodings
    ]
    queries_by_text = [list(scorer.generate_queries()) for scorer in scorers]
    all_queries = [query for queries in queries_by_text for query in queries]
    all_logprobs = engine.compute_log_probs(all_queries, progress, get_boundary_ids(engine.tokenizer, boundary))
    logprobs_by_text = np.split(all_logprobs, np.cumsum([len(queries) for queries in queries_by_text]))
    normalizers = compute_first_word_normalizers(engine, boundary)
    return [
        _build_score(scorer, query_logprobs, normalizers)
        for scorer, query_logprobs in zip(scorers, logprobs_by_text, strict=False)
    ]


def get_window_size(engine: Engine) -> int:
    """Return the number of tokens in the windows that `score_in_windows` uses."""
    return min(engine.tokenizer.max_tokens, _MAX_CAUSAL_WINDOW_SIZE if engine.is_causal else _MAX_MASKED_WINDOW_SIZE)


def describe_window(engine: Engine, window_size: int) -> str:
    """Return the methods sentence for a text that is read in windows of `window_size` tokens."""
    if engine.is_causal:
        rule = f"moves on by half, so that a later word has at least {window_size // 2 - 1:,} before it"
    else:
        rule = "has each in its middle"
    return f"A long text is read in a window of {window_size:,} tokens that {rule}."


def score_in_windows(
    engine: Engine, encoding: EncodedSentence, method: str, boundary: WordBoundary, progress: Progress
) -> SentenceScore:
    """Score a text of any length, holding only a few windows in memory at a time."""
    scorer = _create_scorer(engine, encoding, method, boundary, get_window_size(engine))
    boundary_ids = get_boundary_ids(engine.tokenizer, boundary)
    logprobs_by_chunk = []
    scored_count = 0
    for chunk in _chunk_queries(scorer.generate_queries()):
        fractions = [min(1, count / len(encoding.token_ids)) for count in (scored_count, scored_count + len(chunk))]
        logprobs_by_chunk.append(engine.compute_log_probs(chunk, progress.create_subtask(*fractions), boundary_ids))
        scored_count += len(chunk)
    return _build_score(scorer, np.concatenate(logprobs_by_chunk), compute_first_word_normalizers(engine, boundary))


def _create_scorer(
    engine: Engine, encoding: EncodedSentence, method: str, boundary: WordBoundary, window_size: int
) -> _TextScorer:
    if method == "causal":
        return CausalTextScorer(engine.tokenizer, encoding, boundary, window_size)
    return MaskedTextScorer(engine.tokenizer, encoding, method, window_size)


def _build_score(scorer: _TextScorer, query_logprobs: np.ndarray, normalizers: dict[bool, float]) -> SentenceScore:
    if isinstance(scorer, CausalTextScorer):
        logprob, surprisal = scorer.compute_scores(query_logprobs, normalizers)
    else:
        logprob, surprisal = scorer.compute_scores(query_logprobs)
    return SentenceScore(scorer.encoding.sentence, logprob, surprisal, scorer.encoding.unknown_word_indices)


def _chunk_queries(queries: Iterator[LogProbQuery]) -> Iterator[list[LogProbQuery]]:
    """Yield chunks small enough to bound memory. Queries on one input stay together, so that it is computed once."""
    chunk = list[LogProbQuery]()
    token_count = 0
    for model_input, input_queries in groupby(queries, lambda query: query.model_input):
        if token_count >= _CHUNK_TOKEN_COUNT:
            yield chunk
            chunk = []
            token_count = 0
        chunk.extend(input_queries)
        token_count += len(model_input.token_ids)
    yield chunk
