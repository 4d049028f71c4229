"""Computes the surprisal of every word in texts of any length, for reading-time studies."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses import surprisal
from bertology_gui.analyses.surprisal.causal_scoring import WordBoundary
from bertology_gui.analyses.surprisal.options import BOUNDARY_CORRECTION_OPTION, SCORING_METHOD_OPTION
from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.running_texts import RunningTextSet
from bertology_gui.formats.datasets.word_rows import RunningText
from bertology_gui.formats.tables.output import Cell, Table, disambiguate_heading, parse_numeric_cell
from bertology_gui.framework.inputs import TextsInput
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.detokenization import join_segments
from bertology_gui.text.sentence import Sentence, Word

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_STANDARD_COLUMNS = ("sentence", "index", "word", "surprisal", "unknown")


@dataclass(frozen=True)
class ReadingRequest(Options):
    """Requests word surprisal for `texts`: a string, or the Path of a text file or of a table with a word on each row.

    `method` and `boundary_correction` are as in `SurprisalRequest`.
    """

    texts: Annotated[RunningTextSet, TextsInput("with --running, a text or a table of words", accepts_typed_text=True)]
    _: KW_ONLY
    method: Annotated[str | None, SCORING_METHOD_OPTION] = None
    boundary_correction: Annotated[bool, BOUNDARY_CORRECTION_OPTION] = True


@dataclass(frozen=True, eq=False)
class ReadingResult(ResultWithDefinition[ReadingRequest]):
    """One score for each text, in order."""

    texts: RunningTextSet
    scores: list[surprisal.SentenceScore]
    method_definition: str

    def build_table(self) -> Table:
        """Return each word's surprisal (bits), once for each of the user's rows for it, followed by that row's cells.

        The first columns are those of the surprisal analysis's word table, so "sentence" holds the text's name.
        """
        headings = self.texts.headings
        covariate_indices = [index for index in range(len(headings)) if not self._is_duplicate_word_column(index)]
        empty_row = [""] * len(headings)

        def generate_rows() -> Iterator[Sequence[Cell]]:
            for text, score in zip(self.texts.texts, self.scores, strict=False):
                unknown_indices = set(score.unknown_word_indices)
                scored_words = zip(text.words, score.surprisal.tolist(), strict=True)
                for word_index, (word, word_surprisal) in enumerate(scored_words):
                    is_unknown = word_index in unknown_indices
                    source_rows = text.rows[word_index] if text.rows else []
                    for row in source_rows or [empty_row]:
                        covariates = (parse_numeric_cell(row[index]) for index in covariate_indices)
                        yield text.name, word_index + 1, word, word_surprisal, int(is_unknown), *covariates

        covariate_headings = (disambiguate_heading(headings[index], _STANDARD_COLUMNS) for index in covariate_indices)
        return Table((*_STANDARD_COLUMNS, *covariate_headings), generate_rows)

    def _is_duplicate_word_column(self, column_index: int) -> bool:
        """Return whether the user's column is headed “word” and duplicates the result's word column."""
        return self.texts.headings[column_index].lower() == "word" and all(
            row[column_index] == word
            for text in self.texts.texts
            for word, rows in zip(text.words, text.rows, strict=True)
            for row in rows
        )


def _select_boundary(text: RunningText) -> WordBoundary:
    return WordBoundary.SPACE if text.is_space_delimited else WordBoundary.SPACE_OR_PUNCTUATION


def _encode_text(engine: Engine, text: RunningText) -> EncodedSentence:
    """Tokenize `text` with its word boundaries unchanged. An error names the text."""
    sentence = Sentence.from_words(text.words)
    if not text.is_space_delimited:
        joined_text, word_starts = join_segments(text.words)
        words = (Word(form, start, start + len(form)) for form, start in zip(text.words, word_starts, strict=True))
        sentence = Sentence(joined_text, tuple(words))
    try:
        return engine.tokenizer.encode_long_text(sentence)
    except InputError as error:
        raise InputError(f"Text {text.name}: {error}") from error


def run(engine: Engine, request: ReadingRequest, progress: Progress = NULL_PROGRESS) -> ReadingResult:
    """Score each text in sliding windows."""
    engine.require_lm_head()
    method = surprisal.resolve_method(engine, request.method)
    texts = request.texts.texts
    uses_correction = engine.is_causal and request.boundary_correction
    scores = []
    warnings = list(request.texts.warnings)
    if not engine.is_causal:
        warnings.append(surprisal.NOT_INCREMENTAL_WARNING)
    window_size = surprisal.get_window_size(engine)
    exceeds_window = False
    for text, text_progress in zip(texts, progress.create_subtasks([len(text.words) for text in texts]), strict=True):
        encoding = _encode_text(engine, text)
        boundary = _select_boundary(text) if uses_correction else WordBoundary.NONE
        scores.append(surprisal.score_in_windows(engine, encoding, method, boundary, text_progress))
        warnings += encoding.warnings
        if len(encoding.token_ids) > window_size:
            exceeds_window = True
    method_definition = surprisal.describe_method(engine, method, uses_correction, _select_boundary(texts[0]))
    if exceeds_window:
        window_description = surprisal.describe_window(engine, window_size)
        method_definition += f" {window_description}"
        warnings.append(window_description)
    unique_warnings = tuple(dict.fromkeys(filter(None, warnings)))
    return ReadingResult(
        Provenance.from_request(engine, request), unique_warnings, request.texts, scores, method_definition
    )
