"""A cloze task: one word of a sentence to be predicted by a masked or a causal model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bertology_gui.engine.inputs import LogProbQuery, ModelInput
from bertology_gui.engine.tokenization import SentenceTokenizer
from bertology_gui.errors import InputError
from bertology_gui.text.alignment import NO_WORD_ID
from bertology_gui.text.segmentation import is_punctuation
from bertology_gui.text.sentence import Sentence

LEFT_CONTEXT_WARNING = "A left-to-right model sees only the words before the one that it predicts."
_NO_FINAL_PUNCTUATION_WARNING = "A masked model expects the last place to be a full stop. Add one after the word."


@dataclass(frozen=True)
class Cloze:
    """The prediction of the word at `word_index`, counted from 0, by the model's output at `position`.

    `model_input` has one mask token instead of the word or, for a causal model, ends before it. `word_ids` has the
    word index of each of its tokens, and NO_WORD_ID for the mask and the special tokens.
    """

    tokenizer: SentenceTokenizer
    sentence: Sentence
    word_index: int
    model_input: ModelInput
    position: int
    word_ids: tuple[int, ...]
    warnings: tuple[str, ...]

    @classmethod
    def from_sentence(cls, tokenizer: SentenceTokenizer, sentence: Sentence, word_index: int) -> Cloze:
        """Return the cloze for the word at `word_index`, which for a causal model may be one past the last."""
        word_count = len(sentence.words)
        max_index = word_count if tokenizer.is_causal else word_count - 1
        if not 0 <= word_index <= max_index:
            raise InputError(f"There is no word {word_index + 1}: the sentence has {word_count}.")
        if tokenizer.is_causal:
            return cls._build_causal(tokenizer, sentence, word_index)
        return cls._build_masked(tokenizer, sentence, word_index)

    @classmethod
    def _build_causal(cls, tokenizer: SentenceTokenizer, sentence: Sentence, word_index: int) -> Cloze:
        if any(slot_index < word_index for slot_index in sentence.slot_indices):
            raise InputError("A left-to-right model cannot read past a blank. Fill in the earlier blank.")
        warnings = (LEFT_CONTEXT_WARNING,) if word_index + 1 < len(sentence.words) else ()
        if word_index == 0:
            return cls(tokenizer, sentence, 0, ModelInput((tokenizer.start_id,), (0,)), 0, (NO_WORD_ID,), warnings)
        encoding = tokenizer.encode_sentence(sentence.get_prefix(word_index))
        position = len(encoding.token_ids) - 1
        word_ids = encoding.alignment.word_ids
        return cls(
            tokenizer, sentence, word_index, encoding.model_input, position, word_ids, encoding.warnings + warnings
        )

    @classmethod
    def _build_masked(cls, tokenizer: SentenceTokenizer, sentence: Sentence, word_index: int) -> Cloze:
        encoding = tokenizer.encode_sentence(sentence)
        positions_by_word = encoding.alignment.positions_by_word
        target_positions = positions_by_word[word_index]
        form = sentence.words[word_index].form
        if sum(not set(positions).isdisjoint(target_positions) for positions in positions_by_word) > 1:
            raise InputError(
                f"“{form}” cannot be masked alone: the model reads it in one token with its "
                "neighbour. Join the two into one word, or pick another."
            )
        start = target_positions[0]
        stop = target_positions[-1] + 1

        def replace_target(values: tuple[int, ...], replacement: int) -> tuple[int, ...]:
            return (*values[:start], replacement, *values[stop:])

        token_ids = replace_target(encoding.token_ids, tokenizer.mask_id)
        segment_ids = replace_target(encoding.segment_ids, encoding.segment_ids[start])
        word_ids = replace_target(encoding.alignment.word_ids, NO_WORD_ID)
        warnings = encoding.warnings
        ends_segment = any(word_index in word_range[-1:] for word_range in sentence.segment_ranges)
        if ends_segment and not is_punctuation(form):
            warnings += (_NO_FINAL_PUNCTUATION_WARNING,)
        return cls(tokenizer, sentence, word_index, ModelInput(token_ids, segment_ids), start, word_ids, warnings)

    @property
    def original_word(self) -> str | None:
        """The sentence's word at `word_index`, or None if that is a blank or past the end."""
        words = self.sentence.words
        return (
            words[self.word_index].form if self.word_index < len(words) and not words[self.word_index].is_slot else None
        )

    @property
    def follows_space(self) -> bool:
        """Whether the model reads a space before the predicted word."""
        starts_last_segment = not self.tokenizer.is_causal and self.word_index == self.sentence.segment_ranges[-1].start
        return self.word_index > 0 and not starts_last_segment and self.sentence.has_space_after(self.word_index - 1)

    @property
    def _prefix_ids(self) -> tuple[int, ...]:
        """The token ids before the predicted word."""
        prefix_length = self.position + 1 if self.tokenizer.is_causal else self.position
        return self.model_input.token_ids[:prefix_length]

    def encode_candidate(self, candidate: str) -> tuple[int, ...]:
        """Return the token ids that `candidate` has in this context, including any leading space."""
        encoding = self.tokenizer.encode_sentence(
            self.sentence.replace_word(self.word_index, candidate).get_prefix(self.word_index + 1)
        )
        positions = encoding.alignment.positions_by_word[self.word_index]
        if encoding.token_ids[: positions[0]] != self._prefix_ids:
            raise InputError(f"“{candidate}” cannot be scored here: the model would merge it with the word before.")
        token_ids = encoding.token_ids[positions[0] : positions[-1] + 1]
        if self.tokenizer.unknown_id in token_ids:
            raise InputError(f"“{candidate}” cannot be scored: the model has no tokens for it.")
        self.tokenizer.check_length(len(self.model_input.token_ids) + len(token_ids) - 1)
        return token_ids

    def has_single_token_candidate(self, candidates: Sequence[str]) -> bool:
        """Return whether any of `candidates` is a single token here, so that the model could predict it."""
        for candidate in candidates:
            with suppress(InputError):
                if len(self.encode_candidate(candidate)) == 1:
                    return True
        return False

    def build_queries(self, token_ids: tuple[int, ...], weight: float = 1.0) -> list[LogProbQuery]:
        """Return the queries that sum to a word's log probability: each token, given only the word's earlier tokens."""
        prefix_ids = self._prefix_ids
        suffix_ids = self.model_input.token_ids[self.position + 1 :]
        segment_ids = (
            *self.model_input.segment_ids[: self.position],
            *[self.model_input.segment_ids[self.position]] * len(token_ids),
            *self.model_input.segment_ids[self.position + 1 :],
        )
        queries = []
        for token_index, token_id in enumerate(token_ids):
            if self.tokenizer.is_causal:
                visible_ids = token_ids[:-1]
            else:
                visible_ids = token_ids[:token_index] + (self.tokenizer.mask_id,) * (len(token_ids) - token_index)
            model_input = ModelInput(prefix_ids + visible_ids + suffix_ids, segment_ids)
            queries.append(LogProbQuery(model_input, self.position + token_index, token_id, weight))
        return queries

    @property
    def context_positions(self) -> list[int]:
        """The positions in `model_input` of the other words' tokens."""
        return [position for position, word_id in enumerate(self.word_ids) if word_id != NO_WORD_ID]

    def get_context_positions(self, query_input: ModelInput) -> list[int]:
        """Return `context_positions` for an input from `build_queries`, in which the word may have several tokens."""
        offset = len(query_input.token_ids) - len(self.model_input.token_ids)
        return [position + offset if position > self.position else position for position in self.context_positions]

    def occlude_word(self, word_index: int) -> Cloze:
        """Return this cloze with a context word replaced by one mask token or, for a causal model, deleted."""
        word_positions = [position for position, word_id in enumerate(self.word_ids) if word_id == word_index]
        deleted_positions = word_positions if self.tokenizer.is_causal else word_positions[1:]
        positions = [position for position in range(len(self.word_ids)) if position not in deleted_positions]
        token_ids = tuple(
            self.tokenizer.mask_id if position in word_positions else self.model_input.token_ids[position]
            for position in positions
        )
        return replace(
            self,
            model_input=ModelInput(token_ids, tuple(self.model_input.segment_ids[position] for position in positions)),
            position=sum(position <= self.position for position in positions) - 1,
            word_ids=tuple(self.word_ids[position] for position in positions),
        )
