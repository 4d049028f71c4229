"""Encodes a list of sentences, skipping those that the model cannot read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bertology_gui.engine.tokenization import EncodedSentence
from bertology_gui.errors import InputError
from bertology_gui.progress import Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_MAX_WARNINGS = 10


def encode_sentences(
    engine: Engine,
    sentences: Sequence[Sentence],
    sentence_names: Sequence[str],
    progress: Progress,
    allow_any_length: bool = False,
) -> tuple[dict[int, EncodedSentence], tuple[str, ...]]:
    """Return the encodings by sentence index (from 0), and warnings that name every skipped sentence.

    Without `sentence_names`, warnings number the sentences from 1. Raise `InputError` if every sentence is skipped.
    """
    encodings_by_index = {}
    warnings = []
    error_messages = []
    for index, sentence in enumerate(sentences):
        progress.raise_if_cancelled()
        name = sentence_names[index] if sentence_names else index + 1
        prefix = f"Sentence {name}: " if len(sentences) > 1 else ""
        try:
            encodings_by_index[index], sentence_warnings = engine.encode_sentence(
                sentence, allows_any_length=allow_any_length
            )
            warnings += [prefix + warning for warning in sentence_warnings]
        except InputError as error:
            error_messages.append(f"{prefix}Left out. {error}" if prefix else str(error))
    if error_messages and not encodings_by_index:
        raise InputError(error_messages[0])
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"{len(warnings) - _MAX_WARNINGS:,} more notes of these kinds are not shown."]
    return encodings_by_index, (*warnings, *error_messages)
