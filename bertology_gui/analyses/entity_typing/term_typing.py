"""Unsupervised typing of one term, from a masked model's predictions in its position and in a defining frame."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bertology_gui.analyses.entity_typing.lexicon import (
    SEED_NEIGHBOUR_COUNT,
    TypeLexicon,
    get_type_lexicon,
    read_default_seeds,
)
from bertology_gui.engine.cloze import Cloze
from bertology_gui.engine.inputs import ModelInput
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.datasets.word_lists import WordGroups
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.word_options import WORD_POSITION, WordGroupsInput, find_word_range
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.resources import read_toml
from bertology_gui.stats.geometry import find_top_indexes
from bertology_gui.text.segmentation import is_alphabetic, normalize_text
from bertology_gui.text.sentence import BLANK, Sentence, Word

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

DEFAULT_FRAME: str = read_toml("words.toml")["entities"]["frame"]
SEEDS_INPUT = WordGroupsInput("--seeds", "your own types and seed words", "your seed words", "seeds.txt")
FRAME_OPTION = Option("--frame", "a sentence with X for the term and one blank")
MAX_TERM_WORD_COUNT = 6
# The number of descriptors read in the term's slot, in the frame's blank, and at the frame's start token.
DESCRIPTOR_COUNTS_BY_SOURCE = {"slot": 20, "frame": 10, "start": 10}
# For each source, the token id and logit of each descriptor.
Signatures = Sequence[Sequence[tuple[int, float]]]
# For each source, a model input and the position whose logits are read.
SignatureQueries = list[tuple[ModelInput, int]]


@cache
def read_stop_words() -> frozenset[str]:
    return frozenset(read_toml("words.toml")["entities"]["stop_words"].split())


def is_content_word(form: str) -> bool:
    """Return whether `form` begins with a letter and is not a stop word."""
    return is_alphabetic(form[0]) and form.lower() not in read_stop_words()


def expand_to_proper_name(sentence: Sentence, word_index: int) -> range:
    """Return the 0-based indexes of the run of capitalized content words around this word, or of the word alone."""
    forms = sentence.forms
    segment_range = next(segment_range for segment_range in sentence.segment_ranges if word_index in segment_range)

    def is_name(index: int) -> bool:
        return index in segment_range and forms[index][0].isupper() and is_content_word(forms[index])

    start = word_index
    stop = word_index + 1
    if is_name(word_index):
        while is_name(stop) and stop - start < MAX_TERM_WORD_COUNT:
            stop += 1
        while is_name(start - 1) and stop - start < MAX_TERM_WORD_COUNT:
            start -= 1
    return range(start, stop)


def find_default_term_index(sentence: Sentence) -> int:
    """Return the index of the first non-initial capitalized content word, or else of the first content word."""
    forms = sentence.forms

    def compute_priority(word_index: int) -> tuple[bool, bool]:
        return is_content_word(forms[word_index]), word_index > 0 and forms[word_index][0].isupper()

    return max(range(len(forms)), key=compute_priority)


def get_term_text(sentence: Sentence, term: range) -> str:
    return sentence.text[sentence.words[term.start].start : sentence.words[term[-1]].end]


def describe_typing_method(frame: str, seeds: WordGroups) -> str:
    """Return the definition of unsupervised typing for a methods section."""
    seed_origin = "the program's model-labelled" if seeds == read_default_seeds() else "the user's"
    descriptor_counts = DESCRIPTOR_COUNTS_BY_SOURCE
    return (
        f"Typing follows Rajasekharan's unsupervised method. Each of {seed_origin} seed words gives its type to itself "
        f"and its {SEED_NEIGHBOUR_COUNT} nearest neighbours in the input embeddings. The context-sensitive signature "
        f"is the best {descriptor_counts['slot']} predictions with the term behind one mask; the "
        "context-independent one is the "
        f"best {descriptor_counts['frame']} at the blank of “{frame}” and the best {descriptor_counts['start']} "
        "at its start token. Stop "
        "words, single letters and parts of words are skipped. In each signature the predictions' types are weighted "
        "by their logits, and the two distributions are averaged."
    )


def parse_frame(text: str) -> Sentence:
    """Parse a frame such as “X is a ___ .”; raise InputError unless it has exactly one X and one blank."""
    frame = Sentence.typed(normalize_text(text) or BLANK)
    if frame.forms.count("X") != 1 or len(frame.slot_indices) != 1:
        raise InputError(f"The frame needs one X for the term and one blank, as in “{DEFAULT_FRAME}”; got “{text}”.")
    return frame


_descriptor_ids_by_model: dict[str, np.ndarray] = {}


def _is_descriptor(word: str) -> bool:
    # A single letter is excluded, but not a single character of a caseless script, such as Chinese, where it is a word.
    is_single_letter = len(word) == 1 and word.upper() != word.lower()
    return not is_single_letter and is_content_word(word)


def _get_descriptor_ids(engine: Engine) -> np.ndarray:
    """Return the token ids of the whole words that can be descriptors."""
    if engine.fingerprint not in _descriptor_ids_by_model:
        token_ids = [token_id for token_id, word in engine.tokenizer.words_by_token_id.items() if _is_descriptor(word)]
        _descriptor_ids_by_model[engine.fingerprint] = np.array(token_ids)
    return _descriptor_ids_by_model[engine.fingerprint]


class SignatureExtractor:
    """Computes terms' signatures with a masked model."""

    def __init__(self, engine: Engine, frame: str) -> None:
        engine.require_lm_head()
        if engine.is_causal:
            raise UnsuitableModelError(
                f"{engine.entry.title} reads from left to right, and this needs a model that sees both sides of a term."
            )
        self._engine = engine
        self._frame = parse_frame(frame)
        self._descriptor_ids = _get_descriptor_ids(engine)

    def build_queries(self, sentence: Sentence, term: range) -> SignatureQueries:
        """Encode `sentence` with the whole `term` behind one mask, and the frame with the term capitalized."""
        encoder = self._engine.tokenizer
        text = get_term_text(sentence, term)
        merged_word = Word(text, sentence.words[term.start].start, sentence.words[term[-1]].end)
        words = (*sentence.words[: term.start], merged_word, *sentence.words[term.stop :])
        slot_cloze = Cloze.from_sentence(encoder, Sentence(sentence.text, words, sentence.second_start), term.start)
        capitalized_text = " ".join(word[0].upper() + word[1:] for word in text.split())
        frame = self._frame.replace_word(self._frame.forms.index("X"), capitalized_text)
        frame_cloze = Cloze.from_sentence(encoder, frame, frame.slot_indices[0])
        return [
            (slot_cloze.model_input, slot_cloze.position),
            (frame_cloze.model_input, frame_cloze.position),
            (frame_cloze.model_input, 0),
        ]

    def compute_signatures(self, term_queries: Sequence[SignatureQueries], progress: Progress) -> list[Signatures]:
        """Return each term's top descriptors from each source."""
        all_logits = self._engine.compute_logits(list(chain.from_iterable(term_queries)), progress)
        descriptor_counts = DESCRIPTOR_COUNTS_BY_SOURCE.values()
        return [
            list(map(self._select_descriptors, term_logits, descriptor_counts, strict=True))
            for term_logits in all_logits.reshape(len(term_queries), len(descriptor_counts), -1)
        ]

    def _select_descriptors(self, logits: np.ndarray, descriptor_count: int) -> list[tuple[int, float]]:
        token_ids = self._descriptor_ids[find_top_indexes(logits[self._descriptor_ids], descriptor_count)]
        return list(zip(token_ids.tolist(), logits[token_ids].tolist(), strict=True))


def _pool_descriptors(lexicon: TypeLexicon, descriptors: Sequence[tuple[int, float]]) -> np.ndarray:
    """Return the descriptors' distribution over types, weighted by their positive logits; zeros if none has a type."""
    weights = np.zeros(len(lexicon.type_names))
    for token_id, logit in descriptors:
        weights += max(logit, 0) * lexicon.distributions[token_id].astype(np.float64)
    return weights / max(weights.sum(), 1e-12)


def compute_type_distributions(lexicon: TypeLexicon, signatures: Signatures) -> np.ndarray:
    """Return an array of shape (3, types): the distribution from the context, from the term alone, and their mean.

    A distribution is all zeros if none of its descriptors has a type, and is then excluded from the mean.
    """
    slot_descriptors, frame_descriptors, start_descriptors = signatures
    context_distribution = _pool_descriptors(lexicon, slot_descriptors)
    term_distribution = _pool_descriptors(lexicon, [*frame_descriptors, *start_descriptors])
    distribution_sum = context_distribution + term_distribution
    nonzero_count = round(distribution_sum.sum())
    return np.array([context_distribution, term_distribution, distribution_sum / max(1, nonzero_count)])


@dataclass(frozen=True)
class EntityRequest(Options):
    """A request to type a term of `sentence`, by default its first name. `frame` has X for the term.

    `term` is the term's text, or the range of its words. `word_index` selects the word at which a text begins, or
    without a text that one word. Indexes count from 0.
    """

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    term: Annotated[str | range, Option("--term", "one or more words of the text (default: its first name)")] = ""
    word_index: Annotated[int | None, WORD_POSITION] = None
    seeds: Annotated[WordGroups, SEEDS_INPUT] = field(default_factory=read_default_seeds)
    frame: Annotated[str, FRAME_OPTION] = DEFAULT_FRAME

    def find_term_range(self) -> range:
        """Return the 0-based indexes of the term's words, or raise an InputError if the sentence has no such term."""
        sentence = self.sentence
        if isinstance(self.term, range):
            term = self.term
        else:
            selected_range = find_word_range(sentence, self.term, self.word_index)
            term = selected_range or expand_to_proper_name(sentence, find_default_term_index(sentence))
        if not term or not any(term.start in segment and term[-1] in segment for segment in sentence.segment_ranges):
            raise InputError(
                f"The term must be some of the sentence's {len(sentence.words)} words; got words {term.start + 1} to "
                f"{term.stop}."
            )
        if any(sentence.words[word_index].is_slot for word_index in term):
            raise InputError(f"A blank ({BLANK}) is no term. Select a word, or type a name in its place.")
        return term


class EntityDescriptor(NamedTuple):
    """A word that the model predicts from one source, with its distribution over types."""

    source: str
    word: str
    logit: float
    type_distribution: np.ndarray


@dataclass(frozen=True, eq=False)
class EntityResult(Result[EntityRequest]):
    """A term's descriptors, and its `type_distributions` as `compute_type_distributions` returns them."""

    type_names: list[str]
    descriptors: list[EntityDescriptor]
    type_distributions: np.ndarray

    @property
    def sentence(self) -> Sentence:
        return self.request.sentence

    @property
    def term(self) -> range:
        return self.request.find_term_range()

    @property
    def term_text(self) -> str:
        return get_term_text(self.sentence, self.term)

    @property
    def method_description(self) -> str:
        return describe_typing_method(self.request.frame, self.request.seeds)

    def get_descriptor_type(self, descriptor: EntityDescriptor) -> str:
        """Return the descriptor's most probable type, or an empty string if it has none."""
        distribution = descriptor.type_distribution
        return self.type_names[distribution.argmax()] if distribution.any() else ""

    def rank_types(self) -> list[int]:
        """Return the indexes of `type_names` by descending mean probability."""
        return np.argsort(-self.type_distributions[2], kind="stable").tolist()

    def build_table(self) -> Table:
        rows = [
            (self.term_text, self.type_names[type_index], *self.type_distributions[[2, 0, 1], type_index].tolist())
            for type_index in self.rank_types()
        ]
        return Table(("term", "type", "share", "from_context", "from_term"), rows)

    def build_signature_table(self, sources: Sequence[str] = tuple(DESCRIPTOR_COUNTS_BY_SOURCE)) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            for source in sources:
                descriptors = [descriptor for descriptor in self.descriptors if descriptor.source == source]
                for rank, descriptor in enumerate(descriptors, 1):
                    type_name = self.get_descriptor_type(descriptor)
                    type_probability = float(descriptor.type_distribution.max())
                    yield source, rank, descriptor.word, descriptor.logit, type_name, type_probability

        return Table(("source", "rank", "word", "logit", "type", "type_share"), generate_rows)


def run(engine: Engine, request: EntityRequest, progress: Progress = NULL_PROGRESS) -> EntityResult:
    """Compute the term's two signatures and its distribution over the seeds' types."""
    extractor = SignatureExtractor(engine, request.frame)
    sentence = request.sentence
    term = request.find_term_range()
    lexicon = get_type_lexicon(engine, request.seeds, progress)
    (signatures,) = extractor.compute_signatures([extractor.build_queries(sentence, term)], progress)
    descriptors = [
        EntityDescriptor(source, engine.tokenizer.words_by_token_id[token_id], logit, lexicon.distributions[token_id])
        for source, signature in zip(DESCRIPTOR_COUNTS_BY_SOURCE, signatures, strict=True)
        for token_id, logit in signature
    ]
    distributions = compute_type_distributions(lexicon, signatures)
    empty_signature_warnings = [
        f"No prediction {location} is near a seed word, so that signature says nothing. Add seed words like them."
        for location, distribution in zip(("in the term's slot", "for the term alone"), distributions, strict=False)
        if not distribution.any()
    ]
    warnings = (*empty_signature_warnings, *engine.tokenizer.encode_sentence(sentence).warnings, *lexicon.warnings)
    provenance = Provenance.from_request(engine, request)
    return EntityResult(provenance, warnings, lexicon.type_names, descriptors, distributions)
