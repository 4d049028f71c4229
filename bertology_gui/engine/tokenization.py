"""Tokenizing a sentence, and aligning its tokens with its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from bertology_gui.engine.chat import TURN_MARKERS, get_start_token_id
from bertology_gui.engine.inputs import ModelInput
from bertology_gui.errors import InputError, TextTooLongError
from bertology_gui.text.alignment import Alignment, align_tokens, label_tokens
from bertology_gui.text.formatting import format_list
from bertology_gui.text.segmentation import CharacterSpan, ends_with_word_character, is_alphabetic
from bertology_gui.text.sentence import Sentence

_DOCUMENT_SEPARATOR = "<|endoftext|>"
# How byte-level BPE and SentencePiece write a space.
_SPACE_MARKERS = ("Ġ", "▁")
# Punctuation outside ASCII, whose first token in a byte-level vocabulary may be only part of the character.
_MULTIBYTE_PUNCTUATION = "«»¡¿‘’“”„–—…、。「」！，？"


class _EncodedToken(NamedTuple):
    """One token. `span` is its character range in the sentence, or None for a special token."""

    token_id: int
    segment_id: int
    span: CharacterSpan | None


@dataclass(frozen=True)
class EncodedSentence:
    """A tokenized sentence. `token_labels` has each token's display text, and `spans` its character range."""

    sentence: Sentence
    token_ids: tuple[int, ...]
    segment_ids: tuple[int, ...]
    token_labels: tuple[str, ...]
    alignment: Alignment
    unknown_word_indices: tuple[int, ...]
    spans: tuple[CharacterSpan | None, ...]

    @property
    def model_input(self) -> ModelInput:
        return ModelInput(self.token_ids, self.segment_ids)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Messages about words with an unknown token, and about words that share a token."""
        messages = []
        if self.unknown_word_indices:
            messages.append(
                f"The model does not know {self._quote_words(self.unknown_word_indices)}: it reads all or part "
                "as “unknown”, so results for it mean little and it has no surprisal."
            )
        if word_indices := self.alignment.unassigned_word_indices:
            messages.append(
                f"The model reads {self._quote_words(word_indices)} in one token with a neighbouring word, which is "
                "credited with the saliency, attention received and pseudo-surprisal of both. Left to right, the later "
                "word has the surprisal that it adds, which can be negative."
            )
        return tuple(messages)

    def _quote_words(self, word_indices: Sequence[int]) -> str:
        return format_list(list(dict.fromkeys(f"“{self.sentence.words[index].form}”" for index in word_indices)))


class SentenceTokenizer:
    """Wraps a transformers tokenizer. A special token that the user types is tokenized as ordinary characters."""

    def __init__(self, tokenizer: Any, is_causal: bool, max_tokens: int) -> None:
        self._backend_tokenizer = tokenizer.backend_tokenizer
        self._backend_tokenizer.no_truncation()
        self._backend_tokenizer.no_padding()
        self._backend_tokenizer.encode_special_tokens = True
        self.is_causal = is_causal
        self.max_tokens = min(max_tokens, tokenizer.model_max_length)
        self.mask_id: int = tokenizer.mask_token_id
        self.end_id: int | None = self._replace_turn_marker(tokenizer.eos_token_id)
        self.start_id = self._replace_turn_marker(get_start_token_id(tokenizer))
        self.unknown_id: int | None = (
            None if is_causal and tokenizer.unk_token_id == self.start_id else tokenizer.unk_token_id
        )
        self._special_ids = set(tokenizer.all_special_ids) - {self.unknown_id}
        self._subword_prefix: str = getattr(self._backend_tokenizer.model, "continuing_subword_prefix", None) or ""
        if (self.start_id if is_causal else self.mask_id) is None:
            raise InputError(f"The model's tokenizer declares no {'start' if is_causal else 'mask'} token.")

    def _replace_turn_marker(self, token_id: Any) -> Any:
        """Return the document separator's id instead of a chat turn marker's, which never delimited plain text."""
        separator_id = self._backend_tokenizer.token_to_id(_DOCUMENT_SEPARATOR)
        if token_id is None or separator_id is None:
            return token_id
        return separator_id if self._backend_tokenizer.id_to_token(token_id) in TURN_MARKERS else token_id

    @property
    def start_token(self) -> str:
        return self._backend_tokenizer.id_to_token(self.start_id)

    def encode_sentence(self, sentence: Sentence, max_tokens: int | None = None) -> EncodedSentence:
        """Tokenize `sentence` and check its length. Blanks become mask tokens, so a causal model must get none."""
        tokens = self._tokenize_with_masks(sentence) if sentence.slot_indices else self._tokenize_sentence(sentence)
        self.check_length(len(tokens), max_tokens)
        return self._build_encoding(sentence, tokens)

    def encode_long_text(self, text: Sentence) -> EncodedSentence:
        """Tokenize a text of any length, to be read in windows. It must have no blanks."""
        return self._build_encoding(text, self._tokenize_sentence(text))

    def _build_encoding(self, sentence: Sentence, tokens: list[_EncodedToken]) -> EncodedSentence:
        token_ids, segment_ids, spans = zip(*tokens, strict=True)
        alignment = align_tokens(sentence, spans)
        token_strings = [self._backend_tokenizer.id_to_token(token_id) for token_id in token_ids]
        labels = label_tokens(sentence.text, spans, token_strings)
        unknown_positions = {position for position, token_id in enumerate(token_ids) if token_id == self.unknown_id}
        mask_positions = {alignment.positions_by_word[slot_index][0] for slot_index in sentence.slot_indices}
        for position in unknown_positions | mask_positions:
            labels[position] = token_strings[position]
        unknown_word_indices = [
            word_index
            for word_index, positions in enumerate(alignment.positions_by_word)
            if not unknown_positions.isdisjoint(positions)
        ]
        return EncodedSentence(
            sentence, token_ids, segment_ids, tuple(labels), alignment, tuple(unknown_word_indices), spans
        )

    def check_length(self, token_count: int, max_tokens: int | None = None) -> None:
        """Raise TextTooLongError if `token_count` exceeds the model's limit, or an analysis's lower `max_tokens`."""
        max_tokens = min(self.max_tokens, max_tokens or self.max_tokens)
        if token_count > max_tokens:
            raise TextTooLongError(f"{token_count:,} tokens, and the limit here is {max_tokens:,}. Shorten it.")

    def _tokenize_sentence(self, sentence: Sentence) -> list[_EncodedToken]:
        if self.is_causal:
            encoding = self._backend_tokenizer.encode(sentence.text, add_special_tokens=False)
            tokens = [_EncodedToken(self.start_id, 0, None)]
        else:
            encoding = self._backend_tokenizer.encode(*sentence.segment_texts)
            tokens = []
        for token_id, segment_id, sequence_id, (start, end) in zip(
            encoding.ids, encoding.type_ids, encoding.sequence_ids, encoding.offsets, strict=True
        ):
            if sequence_id is None:
                tokens.append(_EncodedToken(token_id, segment_id, None))
                continue
            if sequence_id == 1 and sentence.second_start:
                start += sentence.second_start
                end += sentence.second_start
            # GPT-2's offsets include the space before a word.
            if sentence.text.startswith(" ", start):
                start += 1
            # XLM-R gives a lone ▁ the offsets of the character after it.
            if self._backend_tokenizer.id_to_token(token_id) in _SPACE_MARKERS:
                end = start
            if token_id in self._special_ids:
                tokens += self._tokenize_characters(sentence.text, start, end, segment_id)
            else:
                tokens.append(_EncodedToken(token_id, segment_id, (start, end)))
        return tokens

    def _tokenize_characters(self, text: str, start: int, end: int, segment_id: int) -> list[_EncodedToken]:
        """Return a token for each character. XLM-R parses a typed <s> as a special token, whatever its settings."""
        tokens = []
        for offset in range(start, end):
            token_id = self._backend_tokenizer.token_to_id(text[offset]) or self.unknown_id or 0
            tokens.append(_EncodedToken(token_id, segment_id, (offset, offset + 1)))
        return tokens

    def _tokenize_with_masks(self, sentence: Sentence) -> list[_EncodedToken]:
        """Return the sentence's tokens, with one mask token for each blank."""
        # With a placeholder, adjacent tokens are those of a complete sentence. Digits do not merge with letters.
        filled_sentence = sentence
        for slot_index in sentence.slot_indices:
            start = sentence.words[slot_index].start
            end = sentence.words[slot_index].end
            is_adjacent_to_letter = sentence.text[start - 1 : start].isalpha() or sentence.text[end : end + 1].isalpha()
            filled_sentence = filled_sentence.replace_word(slot_index, "7" if is_adjacent_to_letter else "x")
        tokens = self._tokenize_sentence(filled_sentence)
        positions_by_word = align_tokens(filled_sentence, [token.span for token in tokens]).positions_by_word
        slots_by_position = {
            position: slot_index for slot_index in sentence.slot_indices for position in positions_by_word[slot_index]
        }
        for word_index, positions in enumerate(positions_by_word):
            if any(slots_by_position.get(position, word_index) != word_index for position in positions):
                raise InputError("A blank stands inside one of the model's tokens. Put spaces around it.")
        masked_tokens = []
        offset = 0
        for position, token in enumerate(tokens):
            if position not in slots_by_position:
                span = (token.span[0] + offset, token.span[1] + offset) if token.span else None
                masked_tokens.append(token._replace(span=span))
                continue
            slot_index = slots_by_position[position]
            if position == positions_by_word[slot_index][0]:
                blank = sentence.words[slot_index]
                masked_tokens.append(_EncodedToken(self.mask_id, token.segment_id, (blank.start, blank.end)))
                offset = blank.end - filled_sentence.words[slot_index].end
        return masked_tokens

    def encode_word(self, word: str, follows_space: bool) -> list[int]:
        """Return the token ids of `word` out of context, without special tokens."""
        return self._backend_tokenizer.encode(f" {word}" if follows_space else word, add_special_tokens=False).ids

    def format_token_label(self, token_id: int, follows_space: bool) -> str:
        """Return a token's display text in a blank. It starts with - if it would attach to the preceding word."""
        token = self._backend_tokenizer.id_to_token(token_id)
        if token is None or token_id in self._special_ids or token_id == self.unknown_id:
            return token or "(unused)"
        if self._subword_prefix:
            return f"-{token.removeprefix(self._subword_prefix)}" if token.startswith(self._subword_prefix) else token
        text = self._backend_tokenizer.decode([token_id]).strip()
        if "\ufffd" in text:
            return "(part of a character)"
        if not text or not text.isprintable():
            return "(line break)" if "Ċ" in token else "(space)"
        if token.startswith(_SPACE_MARKERS):
            is_space_expected = text[0].isalnum() and (follows_space or token.startswith("▁"))
            return text if is_space_expected else f"␣{text}"
        return f"-{text}" if follows_space and text[0].isalnum() else text

    @cached_property
    def words_by_token_id(self) -> dict[int, str]:
        """The text of each alphabetic token that can follow a space. Many of these are only prefixes of words."""
        if self._subword_prefix:
            vocabulary = self._backend_tokenizer.get_vocab(with_added_tokens=False)
            texts_by_id = {token_id: token for token, token_id in vocabulary.items()}
        else:
            texts_by_id = self._decode_tokens(sorted(self.space_initial_ids))
        return {token_id: text.strip() for token_id, text in sorted(texts_by_id.items()) if is_alphabetic(text.strip())}

    def _decode_tokens(self, token_ids: Sequence[int]) -> dict[int, str]:
        """Return the text of each token on its own, by id."""
        texts = self._backend_tokenizer.decode_batch([[token_id] for token_id in token_ids])
        return dict(zip(token_ids, texts, strict=True))

    @cached_property
    def space_initial_ids(self) -> frozenset[int]:
        """The ids of the tokens that begin with a space."""
        vocabulary = self._backend_tokenizer.get_vocab()
        return frozenset(token_id for token, token_id in vocabulary.items() if token.startswith(_SPACE_MARKERS))

    @cached_property
    def punctuation_initial_ids(self) -> frozenset[int]:
        """The ids of the tokens that begin with a punctuation mark, a symbol or a line break."""
        token_ids = sorted(self._backend_tokenizer.get_vocab(with_added_tokens=False).values())
        matching_ids = {
            token_id
            for token_id, text in self._decode_tokens(token_ids).items()
            if text and text[0] != "\ufffd" and not ends_with_word_character(text[0])
        }
        letter_token_count = len(self.encode_word("a", follows_space=False))
        for character in _MULTIBYTE_PUNCTUATION:
            matching_ids.update(self.encode_word(f"a{character}", follows_space=False)[letter_token_count:][:1])
        return frozenset(matching_ids - {self.unknown_id})

    def encode_sample_text(self) -> list[int]:
        """Return the token ids of a fixed text that distinguishes tokenizer settings. `Engine.fingerprint` uses it."""
        return self._backend_tokenizer.encode("Naïve Zoë isn't (yet) 42, 猫.").ids
