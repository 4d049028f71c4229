"""Predicts the word at one position of a sentence, at the output and at every earlier layer (the logit lens)."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses.prediction.candidates_input import CandidatesInput
from bertology_gui.engine.cloze import Cloze
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import FOCUS_POSITION
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.segmentation import normalize_text
from bertology_gui.text.sentence import BLANK, Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

MAX_TOP_K = 1000
MAX_CANDIDATES = 100


@dataclass(frozen=True)
class PredictionRequest(Options):
    """Requests the `top_k` most probable tokens at a position, and the probabilities of `candidates` there.

    `word_index` (from 0) is the word to mask. If it is None, every blank is predicted, or else the next word.
    `candidates` is a list of words, or one string in which commas separate them.
    """

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    word_index: Annotated[int | None, FOCUS_POSITION] = None
    candidates: Annotated[Sequence[str], CandidatesInput()] = ()
    top_k: Annotated[
        int,
        Option(
            "--top",
            "the number of predictions",
            key="Number of predictions",
            bounds=(1, MAX_TOP_K),
            presets=(10, 5, 20, 50),
            is_advanced=True,
        ),
    ] = 10


@dataclass(frozen=True, eq=False)
class WordPrediction:
    """One word's log probability (nats) and rank (from 1) among the model's single tokens.

    Both arrays are indexed by layer: 0 is the embeddings, and the last is the model's output.
    """

    word: str
    token_ids: tuple[int, ...]
    logprobs: np.ndarray
    ranks: np.ndarray

    @property
    def probability(self) -> float:
        return float(np.exp(self.logprobs[-1]))

    @property
    def rank(self) -> int:
        return int(self.ranks[-1])


@dataclass(frozen=True, eq=False)
class SlotPrediction:
    """The predictions at `word_index` (from 0). `masked_word` is None for a blank or the next word."""

    word_index: int
    masked_word: str | None
    top_predictions: list[WordPrediction]
    candidates: list[WordPrediction]


@dataclass(frozen=True, eq=False)
class PredictionResult(Result[PredictionRequest]):
    """The predictions for each slot of `sentence`, in word order."""

    sentence: Sentence
    slots: list[SlotPrediction]

    @property
    def method_description(self) -> str:
        context = "the words before it" if self.provenance.is_causal else "the sentence with the word masked"
        return (
            f"A word's probability is given {context}; for a word of several tokens it is the product over its "
            "tokens, from left to right. Earlier layers are read through the model's own output head (the logit lens)."
        )

    def build_table(self) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            for slot_number, slot in enumerate(self.slots, 1):
                for kind, predictions in (("top", slot.top_predictions), ("candidate", slot.candidates)):
                    for prediction in predictions:
                        token_count = len(prediction.token_ids)
                        yield slot_number, prediction.rank, prediction.word, prediction.probability, kind, token_count

        return Table(("slot", "rank", "word", "probability", "kind", "pieces"), generate_rows)

    def build_layer_table(self) -> Table:
        """Return the rank and probability of each distinct word at every layer."""

        def generate_rows() -> Iterator[Sequence[Cell]]:
            for slot_number, slot in enumerate(self.slots, 1):
                predictions_by_token_ids = {
                    prediction.token_ids: prediction for prediction in slot.top_predictions + slot.candidates
                }
                for prediction in predictions_by_token_ids.values():
                    for layer, (rank, logprob) in enumerate(zip(prediction.ranks, prediction.logprobs, strict=True)):
                        yield slot_number, layer, prediction.word, int(rank), float(np.exp(logprob))

        return Table(("slot", "layer", "word", "rank", "probability"), generate_rows)


def get_prediction_indices(engine: Engine, sentence: Sentence, word_index: int | None) -> list[int]:
    """Return the word indices to predict: `word_index`, or else the blanks, or else the index after the last word."""
    if word_index is not None:
        return [word_index]
    if not sentence.slot_indices and not engine.is_causal:
        raise InputError(f"There is nothing to predict. Put {BLANK} or [MASK] in the place of a word.")
    return sentence.slot_indices or [len(sentence.words)]


def get_token_count_warnings(token_ids_by_word: dict[str, tuple[int, ...]]) -> list[str]:
    """Return one warning if the compared words have unequal token counts, and otherwise none."""
    if len({len(token_ids) for token_ids in token_ids_by_word.values()}) <= 1:
        return []
    counts_text = ", ".join(f"“{word}” {len(token_ids)}" for word, token_ids in token_ids_by_word.items())
    return [f"The words have unequal numbers of tokens ({counts_text}); more tokens tend to mean a lower probability."]


def format_identical_input_message(first_word: str, second_word: str) -> str:
    """Return the message for two words that the tokenizer maps to the same tokens."""
    return f"The model cannot tell “{first_word}” from “{second_word}”: it gets identical input for both."


def run(engine: Engine, request: PredictionRequest, progress: Progress = NULL_PROGRESS) -> PredictionResult:
    """Predict each requested slot separately."""
    engine.require_lm_head()
    if len(request.candidates) > MAX_CANDIDATES:
        raise InputError(f"There can be at most {MAX_CANDIDATES} candidates; got {len(request.candidates):,}.")
    slots = []
    warnings = []
    for word_index in get_prediction_indices(engine, request.sentence, request.word_index):
        cloze = Cloze.from_sentence(engine.tokenizer, request.sentence, word_index)
        token_ids_by_candidate, candidate_warnings = _tokenize_candidates(cloze, request.candidates)
        warnings += [*cloze.warnings, *candidate_warnings, *get_token_count_warnings(token_ids_by_candidate)]
        slots.append(_predict_slot(engine, cloze, token_ids_by_candidate, request.top_k, progress))
    return PredictionResult(
        Provenance.from_request(engine, request), tuple(dict.fromkeys(warnings)), request.sentence, slots
    )


def _tokenize_candidates(cloze: Cloze, candidates: Sequence[str]) -> tuple[dict[str, tuple[int, ...]], list[str]]:
    """Return the token ids by candidate, and warnings. The masked word is added to fewer than two candidates."""
    words = [word for word in map(normalize_text, candidates) if word]
    warnings = [f"“{word}” is scored as one phrase. Commas separate candidates." for word in words if " " in word]
    if cloze.original_word and len(words) < 2:
        words.insert(0, cloze.original_word)
    words_by_token_ids: dict[tuple[int, ...], str] = {}
    for word in dict.fromkeys(words):
        try:
            token_ids = cloze.encode_candidate(word)
        except InputError as error:
            warnings.append(str(error))
            continue
        if token_ids in words_by_token_ids:
            warnings.append(format_identical_input_message(words_by_token_ids[token_ids], word))
        else:
            words_by_token_ids[token_ids] = word
    return {word: token_ids for token_ids, word in words_by_token_ids.items()}, warnings


def _predict_slot(
    engine: Engine, cloze: Cloze, token_ids_by_candidate: dict[str, tuple[int, ...]], top_k: int, progress: Progress
) -> SlotPrediction:
    """Apply the logit lens at the cloze position, and at each token of a multi-token candidate."""
    queries_by_candidate = {word: cloze.build_queries(token_ids) for word, token_ids in token_ids_by_candidate.items()}
    candidate_inputs = [query.model_input for queries in queries_by_candidate.values() for query in queries]
    model_inputs = list(dict.fromkeys([cloze.model_input, *candidate_inputs]))
    hidden_states_by_input = dict(zip(model_inputs, engine.compute_hidden_states(model_inputs, progress), strict=True))
    # Shape: layers × vocabulary.
    vocabulary_logprobs = engine.apply_logit_lens(hidden_states_by_input[cloze.model_input][:, cloze.position])

    def build_prediction(word: str, token_ids: tuple[int, ...]) -> WordPrediction:
        progress.raise_if_cancelled()
        if len(token_ids) == 1:
            logprobs = vocabulary_logprobs[:, token_ids[0]]
        else:
            token_logprobs = [
                engine.apply_logit_lens(hidden_states_by_input[query.model_input][:, query.position])[:, query.token_id]
                for query in queries_by_candidate[word]
            ]
            logprobs = np.sum(token_logprobs, 0)
        ranks = np.minimum(1 + (vocabulary_logprobs > logprobs[:, None]).sum(1), vocabulary_logprobs.shape[1])
        return WordPrediction(word, token_ids, logprobs.astype(np.float64), ranks)

    top_token_ids = np.argsort(-vocabulary_logprobs[-1], kind="stable")[:top_k].tolist()
    top_predictions = [
        build_prediction(engine.tokenizer.format_token_label(token_id, cloze.follows_space), (token_id,))
        for token_id in top_token_ids
    ]
    candidates = [build_prediction(word, token_ids) for word, token_ids in token_ids_by_candidate.items()]
    return SlotPrediction(cloze.word_index, cloze.original_word, top_predictions, candidates)
