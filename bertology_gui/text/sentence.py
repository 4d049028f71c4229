"""A sentence, or a pair of sentences, segmented into words. Word indices and character offsets count from 0."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from bertology_gui.errors import InputError, TextTooLongError
from bertology_gui.text.detokenization import UNSPACED_SCRIPT_PATTERN
from bertology_gui.text.segmentation import (
    BLANK_PATTERN,
    find_word_spans,
    is_punctuation,
    is_right_to_left,
    locate_words,
    normalize_text,
)

MAX_CHARACTERS = 100_000
BLANK = "___"
SEGMENT_LABELS = ("A", "B")


@dataclass(frozen=True, slots=True)
class Word:
    """A word and its character span. `is_slot` marks a blank that the model is to fill.

    `form` is normally text[start:end], but the words of a multiword token (del = di + il) all have its whole span.
    """

    form: str
    start: int
    end: int
    is_slot: bool = False


@dataclass(frozen=True, slots=True)
class Sentence:
    """A text and its words. In a pair, the second segment follows a space and begins at offset `second_start`."""

    text: str
    words: tuple[Word, ...]
    second_start: int | None = None

    @classmethod
    def typed(cls, text: str, second_text: str = "") -> Sentence:
        """Normalize `text` and segment it into words; with `second_text`, return a pair. ___ or [MASK] is a blank."""
        if len(text) + len(second_text) > MAX_CHARACTERS:
            raise TextTooLongError(f"over {MAX_CHARACTERS:,} characters. Use one sentence.")
        text = normalize_text(text)
        second_text = normalize_text(second_text)
        if not text:
            raise InputError("The sentence is empty. Type a few words.")
        spans = find_word_spans(text)
        if not second_text:
            return cls(text, _build_words(text, spans))
        second_start = len(text) + 1
        spans += [(start + second_start, end + second_start) for start, end in find_word_spans(second_text)]
        pair_text = f"{text} {second_text}"
        return cls(pair_text, _build_words(pair_text, spans), second_start)

    @classmethod
    def from_words(cls, forms: Sequence[str]) -> Sentence:
        """Return the sentence that consists of `forms`, separated by spaces."""
        starts = accumulate((len(form) + 1 for form in forms), initial=0)
        words = (Word(form, start, start + len(form)) for form, start in zip(forms, starts, strict=False))
        return cls(" ".join(forms), tuple(words))

    @classmethod
    def from_sentences(cls, sentences: Sequence[Sentence]) -> Sentence:
        """Concatenate `sentences`, separated by spaces, into one text."""
        words = []
        offset = 0
        for sentence in sentences:
            words += [Word(word.form, word.start + offset, word.end + offset) for word in sentence.words]
            offset += len(sentence.text) + 1
        return cls(" ".join(sentence.text for sentence in sentences), tuple(words))

    def replace_boundaries(self, forms: Sequence[str]) -> Sentence:
        """Return the same text segmented into `forms`. Raise InputError if they do not match it."""
        spans = locate_words(self.text, [form for form in map(normalize_text, forms) if form])
        if self.second_start and any(start < self.second_start < end for start, end in spans):
            raise InputError("A word cannot reach from sentence A into sentence B.")
        sentence = replace(self, words=_build_words(self.text, spans))
        if len(sentence.slot_indices) != len(self.slot_indices):
            raise InputError(f"A blank ({BLANK}) must stay a word of its own.")
        return sentence

    def copy_boundaries_from(self, source: Sentence) -> Sentence:
        """Return this sentence with the manual word boundaries of `source`, wherever the same text occurs."""
        default_ends = {word.end for word in Sentence.typed(*source.segment_texts).words}
        source_ends = {word.end for word in source.words}
        word_starts = {word.start for word in self.words}
        word_ends = {word.end for word in self.words}
        # Each chunk lies between two boundaries on which the default and the manual segmentation agree.
        for previous_end, chunk_end in pairwise([0, *sorted(default_ends & source_ends)]):
            chunk = source.text[previous_end:chunk_end].lstrip()
            chunk_start = chunk_end - len(chunk)
            if not any(chunk_start < boundary < chunk_end for boundary in default_ends ^ source_ends):
                continue
            inner_offsets = [boundary - chunk_start for boundary in source_ends if chunk_start < boundary < chunk_end]
            for start in word_starts:
                if self.text.startswith(chunk, start) and start + len(chunk) in word_ends:
                    word_ends -= set(range(start + 1, start + len(chunk)))
                    word_ends |= {start + offset for offset in inner_offsets}
        if self.second_start:
            word_ends.add(self.second_start - 1)
        return self.replace_boundaries([self.text[start:end] for start, end in pairwise([0, *sorted(word_ends)])])

    def replace_word(self, word_index: int, form: str, *, is_slot: bool = False) -> Sentence:
        """Return the sentence with one word replaced by `form`, or appended if `word_index` is one past the last."""
        if word_index == len(self.words):
            text = f"{self.text} {form}"
            return replace(self, text=text, words=(*self.words, Word(form, len(self.text) + 1, len(text), is_slot)))
        old_word = self.words[word_index]
        length_change = len(form) - (old_word.end - old_word.start)
        words = []
        for index, word in enumerate(self.words):
            if word.start == old_word.start:
                # This is the replaced word, or another word of the same multiword token.
                end = word.end + length_change
                words.append(Word(form, word.start, end, is_slot) if index == word_index else replace(word, end=end))
            elif index > word_index:
                words.append(_shift_word(word, length_change))
            else:
                words.append(word)
        second_start = self.second_start
        if second_start and second_start > old_word.start:
            second_start += length_change
        text = self.text[: old_word.start] + form + self.text[old_word.end :]
        return Sentence(text, tuple(words), second_start)

    def get_prefix(self, word_count: int) -> Sentence:
        """Return the first `word_count` words, which must be at least 1."""
        end = self.words[word_count - 1].end
        second_start = self.second_start if self.second_start and self.second_start < end else None
        return Sentence(self.text[:end], self.words[:word_count], second_start)

    def select_words(self, word_indices: Sequence[int]) -> Sentence:
        """Return only the words at `word_indices`, in order. A pair stays a pair, even if a segment becomes empty."""
        text = ""
        second_start = None
        words: list[Word] = []
        for segment_index, word_range in enumerate(self.segment_ranges):
            if segment_index > 0:
                text += " "
                second_start = len(text)
            previous_word = None
            for word in (self.words[index] for index in word_indices if index in word_range):
                if previous_word is None or previous_word.start != word.start:
                    if previous_word and self._needs_space(previous_word, word):
                        text += " "
                    text += self.text[word.start : word.end]
                words.append(_shift_word(word, len(text) - word.end))
                previous_word = word
        return Sentence(text, tuple(words), second_start)

    def _needs_space(self, previous_word: Word, word: Word) -> bool:
        """Return whether a space must separate two words once the words between them are deleted.

        Punctuation stays attached, and two words never merge into one.
        """
        gap = self.text[previous_word.end : word.start]
        adjacent_characters = self.text[previous_word.end - 1] + self.text[word.start]
        if is_punctuation(word.form) and not gap.endswith(" "):
            return False
        return " " in gap or bool(
            gap and adjacent_characters.isalnum() and not UNSPACED_SCRIPT_PATTERN.match(adjacent_characters)
        )

    def split_segments(self) -> list[Sentence]:
        """Return each segment as a sentence of its own: two for a pair, otherwise one."""
        sentences = []
        for text, word_range in zip(self.segment_texts, self.segment_ranges, strict=True):
            words = self.words[word_range.start : word_range.stop]
            segment_start = words[0].start
            sentences.append(Sentence(text, tuple(_shift_word(word, -segment_start) for word in words)))
        return sentences

    @property
    def forms(self) -> list[str]:
        return [word.form for word in self.words]

    @property
    def surface_forms(self) -> list[str]:
        """The words as they appear in the text, where a multiword token is one item."""
        return [self.text[start:end] for start, end in dict.fromkeys((word.start, word.end) for word in self.words)]

    @property
    def slot_indices(self) -> list[int]:
        """The word indices of the blanks."""
        return [index for index, word in enumerate(self.words) if word.is_slot]

    @property
    def segment_texts(self) -> tuple[str, ...]:
        """The text of each segment: two for a pair, otherwise one."""
        if self.second_start is None:
            return (self.text,)
        return self.text[: self.second_start - 1], self.text[self.second_start :]

    @property
    def segment_ranges(self) -> list[range]:
        """The word indices of each segment."""
        if self.second_start is None:
            return [range(len(self.words))]
        first_word_count = bisect_left(self.words, self.second_start, key=lambda word: word.start)
        return [range(first_word_count), range(first_word_count, len(self.words))]

    @property
    def is_right_to_left(self) -> bool:
        """Whether every segment is mostly in a right-to-left script."""
        return all(map(is_right_to_left, self.segment_texts))

    @property
    def default_focus_index(self) -> int:
        """The index of the word to predict by default: the first blank, else the last word that is not punctuation."""
        if self.slot_indices:
            return self.slot_indices[0]
        return max((index for index, word in enumerate(self.words) if not is_punctuation(word.form)), default=0)

    def has_space_after(self, word_index: int) -> bool:
        """Return whether a space, or the end of the text, follows the word."""
        end = self.words[word_index].end
        return self.text[end : end + 1] in ("", " ")


def _shift_word(word: Word, offset: int) -> Word:
    return Word(word.form, word.start + offset, word.end + offset, word.is_slot)


def _build_words(text: str, spans: list[tuple[int, int]]) -> tuple[Word, ...]:
    return tuple(
        Word(text[start:end], start, end, bool(BLANK_PATTERN.fullmatch(text, start, end))) for start, end in spans
    )
