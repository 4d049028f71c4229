"""Selection of the sentences of a corpus that a model can encode, and warnings about unknown words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bertology_gui.engine.trace import MAX_TRACE_TOKENS
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.progress import Progress

if TYPE_CHECKING:
    from bertology_gui.engine.tokenization import SentenceTokenizer

_UNKNOWN_WORD_WARNING_THRESHOLD = 0.02


@dataclass(frozen=True)
class EncodableSentences:
    """The sentences that a model can encode, with an error message for each excluded sentence."""

    sentences: list[AnnotatedSentence]
    exclusion_messages: list[str]
    unknown_word_count: int

    @classmethod
    def from_sentences(
        cls, sentences: Sequence[AnnotatedSentence], encoder: SentenceTokenizer, progress: Progress
    ) -> EncodableSentences:
        """Select the sentences that `encoder` accepts, which may be none."""
        encodable_sentences = []
        exclusion_messages = []
        unknown_word_count = 0
        for sentence in sentences:
            progress.yield_to_scheduler()
            try:
                unknown_word_count += len(
                    encoder.encode_sentence(sentence.sentence, MAX_TRACE_TOKENS).unknown_word_indices
                )
                encodable_sentences.append(sentence)
            except InputError as error:
                exclusion_messages.append(f"Sentence {sentence.name}: {error}")
        return cls(encodable_sentences, exclusion_messages, unknown_word_count)

    @classmethod
    def from_split(
        cls, sentences: Sequence[AnnotatedSentence], encoder: SentenceTokenizer, progress: Progress
    ) -> EncodableSentences:
        """Select the sentences of a split that `encoder` accepts. Raise InputError if there are none."""
        selection = cls.from_sentences(sentences, encoder, progress)
        if selection.sentences:
            return selection
        if selection.exclusion_messages:
            raise InputError(f"The model can read none of one split. {selection.exclusion_messages[0]}")
        raise InputError("One split has no sentence with this annotation.")


def build_unknown_word_warnings(splits: Sequence[EncodableSentences]) -> tuple[str, ...]:
    """Return a warning if many words of `splits` contain the unknown token."""
    word_count = sum(len(sentence.upos) for split in splits for sentence in split.sentences)
    proportion = sum(split.unknown_word_count for split in splits) / word_count
    if proportion < _UNKNOWN_WORD_WARNING_THRESHOLD:
        return ()
    return (
        f"The model reads all or part of {proportion:.0%} of these words as “unknown”. Is it made for this language?",
    )
