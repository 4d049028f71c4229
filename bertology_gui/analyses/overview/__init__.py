"""Annotates a sentence in aligned tiers: words, tokens, part of speech and surprisal."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses import surprisal
from bertology_gui.analyses.decisions.answers import TaskInput, predict_answers
from bertology_gui.analyses.probing import tags
from bertology_gui.analyses.surprisal.options import SCORING_METHOD_OPTION
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.trace import MAX_TRACE_TOKENS
from bertology_gui.errors import UnsuitableModelError
from bertology_gui.formats.datasets.sentence_files import SentenceFile
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import PROBES
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.options import Options, StoredName
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_NO_PROBE_WARNING = "This model has no probe for part of speech, so that tier is missing. The Probes tab can train one."
_MASKING_METHOD = replace(
    SCORING_METHOD_OPTION,
    key="Surprisal of a piece",
    label="Pseudo-surprisal of a token",
    presets={
        None: "Mask the rest of the word too",
        "pll": StoredName("Mask one token at a time", key="Mask one piece at a time"),
    },
)


@dataclass(frozen=True)
class OverviewRequest(Options):
    """Requests the tiers of `sentence`, with the surprisal `method` and the probe set that tags parts of speech."""

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    method: Annotated[str | None, _MASKING_METHOD] = None
    probe_path: Annotated[Path | None, PROBES] = None


@dataclass(frozen=True, eq=False)
class OverviewResult(Result[OverviewRequest]):
    """The tiers of a sentence, each with one value per word, or None if the model cannot provide the tier.

    `upos` comes from a probe, and `tags` from a token classification model's output. `surprisal` is in bits.
    """

    sentence: Sentence
    tokens_by_word: list[list[str]]
    unknown_word_indices: tuple[int, ...] = ()
    upos: list[str] | None = None
    surprisal: np.ndarray | None = None
    method_definitions: tuple[str, ...] = ()
    tags: list[str] | None = None

    @property
    def method_description(self) -> str:
        return " ".join(self.method_definitions) or "Tokens are aligned to words by the characters that they cover."

    def build_table(self) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            for word_index, form in enumerate(self.sentence.forms):
                row = (
                    word_index + 1,
                    form,
                    " | ".join(self.tokens_by_word[word_index]),
                    self.upos[word_index] if self.upos else None,
                    None if self.surprisal is None else float(self.surprisal[word_index]),
                )
                yield (*row, self.tags[word_index]) if self.tags else row

        columns = ("index", "word", "pieces", "upos", "surprisal")
        return Table((*columns, "tag") if self.tags else columns, generate_rows)


def run(engine: Engine, request: OverviewRequest, progress: Progress = NULL_PROGRESS) -> OverviewResult:
    """Compute every tier that the model supports, reporting a partial result before the slow surprisal tier."""
    sentence = request.sentence
    tokens_by_word: list[list[str]] = [[] for _ in sentence.words]
    result = OverviewResult(Provenance.from_request(engine, request), (), sentence, tokens_by_word)
    if engine.is_causal and sentence.slot_indices[:1] == [0]:
        return result
    is_passage = engine.task == ModelTask.ANSWERS and not sentence.slot_indices
    encoding, warnings = engine.encode_sentence(sentence, MAX_TRACE_TOKENS, allows_any_length=is_passage)
    for word_index in range(len(encoding.sentence.words)):
        tokens_by_word[word_index] = [
            encoding.token_labels[position] for position in encoding.alignment.get_assigned_positions(word_index)
        ]
    result = replace(result, notices=warnings, unknown_word_indices=encoding.unknown_word_indices)
    if engine.task == ModelTask.TAGS:
        decision = predict_answers(engine, [TaskInput(engine, sentence)], progress)[0]
        result = replace(result, tags=[tag.name for tag in decision.tags])
    if len(encoding.token_ids) > MAX_TRACE_TOKENS:
        return result
    try:
        upos, tagging_definition = _tag_parts_of_speech(engine, request, progress)
        result = replace(result, upos=upos, method_definitions=(tagging_definition,))
    except UnsuitableModelError:
        if not engine.task:
            result = replace(result, notices=(*result.notices, _NO_PROBE_WARNING))
    if not engine.predicts_words:
        return result
    progress.on_partial_result(replace(result, surprisal=np.full(len(sentence.words), np.nan)))
    surprisal_result = surprisal.run(engine, build_surprisal_request(request), progress)
    method_definitions = (*result.method_definitions, surprisal_result.method_description)
    return replace(result, surprisal=surprisal_result.scores[0].surprisal, method_definitions=method_definitions)


def build_surprisal_request(request: OverviewRequest) -> surprisal.SurprisalRequest:
    """Return the request whose word scores are the surprisal tier of `request`."""
    return surprisal.SurprisalRequest(SentenceFile([request.sentence]), method=request.method)


def _tag_parts_of_speech(engine: Engine, request: OverviewRequest, progress: Progress) -> tuple[list[str], str]:
    """Return each word's UPOS tag at the probe's best layer, and the methods text. Blank and unread words get ""."""
    tagging_result = tags.run(engine, tags.TagsRequest(request.sentence, probe_path=request.probe_path), progress)
    layer = tagging_result.best_layer
    labels_by_index = dict(enumerate(tagging_result.labels[layer]))
    upos = ["" if word.is_slot else labels_by_index.get(index, "") for index, word in enumerate(request.sentence.words)]
    return upos, f"Parts of speech are read from layer {layer}. {tagging_result.method_description}"
