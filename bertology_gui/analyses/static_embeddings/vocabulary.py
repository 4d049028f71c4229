"""A model's input embeddings: the tokenization and vector of any word, and the vectors of the vocabulary's entries."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bertology_gui.engine.inputs import ModelInput
from bertology_gui.engine.tokenization import EncodedSentence, SentenceTokenizer
from bertology_gui.errors import InputError
from bertology_gui.stats.geometry import Standardizer
from bertology_gui.text.formatting import format_list
from bertology_gui.text.segmentation import normalize_text
from bertology_gui.text.sentence import Sentence, Word

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_WORD_LENGTH = 200
MEAN_POOLING_DESCRIPTION = "A word of several tokens is the mean of their embeddings."


class WordTokenization(NamedTuple):
    """A word's tokens when it follows a space. `model_input` has the word alone, with its tokens at `positions`."""

    word: str
    token_ids: tuple[int, ...]
    token_labels: tuple[str, ...]
    model_input: ModelInput = ModelInput((), ())
    positions: range = range(0)

    @property
    def display_form(self) -> str:
        """The word with a dot between its tokens, or with their count if they do not end at character boundaries."""
        if len(self.token_ids) == 1:
            return self.word
        if "".join(self.token_labels) == self.word:
            return "·".join(self.token_labels)
        return f"{self.word} ({len(self.token_ids)} tokens)"


def _encode_after_prefix(encoder: SentenceTokenizer, word: str) -> EncodedSentence:
    """Encode `word` after the word “a”: at the start of a text, GPT-2 and RoBERTa would use a continuation token."""
    return encoder.encode_sentence(Sentence(f"a {word}", (Word("a", 0, 1), Word(word, 2, 2 + len(word)))))


def tokenize_word(encoder: SentenceTokenizer, word: str) -> WordTokenization:
    """Tokenize `word`; raise InputError if it is empty, too long, or has a character that the model lacks."""
    word = normalize_text(word)
    if not word:
        raise InputError("Type a word.")
    if len(word) > _MAX_WORD_LENGTH:
        raise InputError(f"A word can have at most {_MAX_WORD_LENGTH} characters; got {len(word):,}.")
    error_message = f"The model does not know “{word}”: it has no tokens for it. Is it made for this language?"
    try:
        encoding = _encode_after_prefix(encoder, word)
    except InputError as error:
        raise InputError(error_message) from error
    if encoding.unknown_word_indices:
        raise InputError(error_message)
    prefix_positions, word_positions = encoding.alignment.positions_by_word
    prefix_start = prefix_positions[0]
    word_slice = slice(word_positions[0], word_positions[-1] + 1)
    input_ids = encoding.token_ids[:prefix_start] + encoding.token_ids[word_slice.start :]
    token_ids = encoding.token_ids[word_slice]
    model_input = ModelInput(input_ids, (0,) * len(input_ids))
    positions = range(prefix_start, prefix_start + len(token_ids))
    return WordTokenization(word, token_ids, encoding.token_labels[word_slice], model_input, positions)


def tokenize_encodable_words(
    encoder: SentenceTokenizer, words: Sequence[str]
) -> tuple[dict[str, WordTokenization], list[str]]:
    """Return the tokenization of each word that the model can read, and a warning that lists any others."""
    tokenizations_by_word = {}
    unknown_words = []
    for word in dict.fromkeys(words):
        try:
            tokenizations_by_word[word] = tokenize_word(encoder, word)
        except InputError:
            unknown_words.append(f"“{word[:_MAX_WORD_LENGTH]}”")
    if not unknown_words:
        return tokenizations_by_word, []
    return tokenizations_by_word, [f"Left out, since the model has no tokens for them: {format_list(unknown_words)}."]


def build_subword_warnings(tokenizations: Sequence[WordTokenization]) -> list[str]:
    """Return a warning that lists the words of several tokens, if there are any."""
    forms = list(dict.fromkeys(word.display_form for word in tokenizations if len(word.token_ids) > 1))
    if not forms:
        return []
    return [
        f"Not single entries of the vocabulary: {format_list(forms)}. Each is the mean of its tokens, a rough guide."
    ]


class VocabularyEmbeddings:
    """The normalized input embeddings of the vocabulary's whole words, or of all its tokens.

    An entry is a row of `unit_vectors`, whose shape is (entries, embedding size). `token_ids` and `words` have the same
    order.
    """

    def __init__(self, engine: Engine, whole_words_only: bool, standardize: bool) -> None:
        self.cache_key = (engine.fingerprint, whole_words_only, standardize)
        self._embedding_table = engine.get_embedding_matrix()
        encoder = engine.tokenizer
        if whole_words_only:
            words_by_id = encoder.words_by_token_id
        else:
            token_count = len(self._embedding_table)
            words_by_id = {token_id: encoder.format_token_label(token_id, True) for token_id in range(token_count)}
        if not words_by_id:
            raise InputError(f"The vocabulary of {engine.entry.title} has no whole words.")
        self.token_ids = np.array(list(words_by_id))
        self.words = list(words_by_id.values())
        vectors = self._embedding_table[self.token_ids]
        self._standardizer = (
            Standardizer.from_vectors(vectors) if standardize else Standardizer.build_identity(vectors.shape[1])
        )
        self.unit_vectors = self._standardizer.to_unit_vectors(vectors, in_place=True)
        self._entry_indexes_by_id = {token_id: entry_index for entry_index, token_id in enumerate(words_by_id)}

    def compute_unit_vector(self, tokenization: WordTokenization) -> np.ndarray:
        """Return the normalized mean of the embeddings of a word's tokens."""
        mean_vector = self._embedding_table[list(tokenization.token_ids)].mean(0, keepdims=True)
        return self._standardizer.to_unit_vectors(mean_vector)[0]

    def get_tokenization(self, entry_index: int) -> WordTokenization:
        word = self.words[entry_index]
        return WordTokenization(word, (int(self.token_ids[entry_index]),), (word,))

    def find_token_entries(self, tokenization: WordTokenization) -> list[int]:
        """Return the entry index of each of the word's tokens that is an entry."""
        indexes_by_id = self._entry_indexes_by_id
        return [indexes_by_id[token_id] for token_id in tokenization.token_ids if token_id in indexes_by_id]

    def find_entry(self, tokenization: WordTokenization) -> int | None:
        """Return the word's entry index, or None unless it is a single token that is an entry."""
        return self._entry_indexes_by_id.get(tokenization.token_ids[0]) if len(tokenization.token_ids) == 1 else None

    def find_word_entries(self, encoder: SentenceTokenizer, words: Sequence[str]) -> dict[str, int]:
        """Return the entry index, by word, of those `words` that are single entries."""
        tokenizations_by_word, _ = tokenize_encodable_words(encoder, words)
        return {
            word: entry_index
            for word, tokenization in tokenizations_by_word.items()
            if (entry_index := self.find_entry(tokenization)) is not None
        }

    @cached_property
    def _entry_indexes_by_casefolded_word(self) -> dict[str, list[int]]:
        indexes_by_word: dict[str, list[int]] = {}
        for entry_index, word in enumerate(self.words):
            indexes_by_word.setdefault(word.casefold(), []).append(entry_index)
        return indexes_by_word

    def get_case_variants(self, entry_index: int) -> list[int]:
        """Return the indexes of this entry and of those that differ from it only in case."""
        return self._entry_indexes_by_casefolded_word[self.words[entry_index].casefold()]


_embeddings_by_encoder: WeakKeyDictionary[SentenceTokenizer, VocabularyEmbeddings] = WeakKeyDictionary()


def get_vocabulary_embeddings(
    engine: Engine, whole_words_only: bool = True, standardize: bool = False
) -> VocabularyEmbeddings:
    """Return the model's normalized embeddings. The latest are cached for as long as the model is loaded."""
    encoder = engine.tokenizer
    cache_key = (engine.fingerprint, whole_words_only, standardize)
    if encoder in _embeddings_by_encoder and _embeddings_by_encoder[encoder].cache_key != cache_key:
        # Free the previous matrix before allocating the next.
        del _embeddings_by_encoder[encoder]
    if encoder not in _embeddings_by_encoder:
        _embeddings_by_encoder[encoder] = VocabularyEmbeddings(engine, whole_words_only, standardize)
    return _embeddings_by_encoder[encoder]
