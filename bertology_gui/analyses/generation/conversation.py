"""A generative model's answers to a sequence of questions, with the probability of every token."""

import math
import time
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

from bertology_gui.analyses.generation.answer_length import declare_answer_length_option
from bertology_gui.engine.hub.library import CHAT_MODEL
from bertology_gui.engine.inputs import GenerationStep
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.framework.score_store import ScoreStore, compute_digest
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

DEFAULT_ANSWER_TOKENS = 80
# The limit on the tokens of the prompt and the answer together.
_MAX_SEQUENCE_LENGTH = 2048
_PARTIAL_RESULT_INTERVAL_SECONDS = 0.25


@dataclass(frozen=True)
class ConversationRequest(Options):
    """A request to answer `questions` in one conversation, with at most `max_token_count` tokens per answer."""

    questions: Annotated[tuple[str, ...], Option("questions", "several are a conversation", metavar="QUESTION")]
    _: KW_ONLY
    max_token_count: Annotated[int, declare_answer_length_option(DEFAULT_ANSWER_TOKENS, 30, 200, 500)] = (
        DEFAULT_ANSWER_TOKENS
    )


class GeneratedToken(NamedTuple):
    """One token of an answer. `alternatives` are the most probable tokens at its position, starting with itself."""

    text: str
    probability: float
    alternatives: list[tuple[str, float]]


class ConversationTurn(NamedTuple):
    """A question and its answer. `is_truncated` is true if generation stopped at `max_token_count`."""

    question: str
    tokens: list[GeneratedToken]
    is_truncated: bool

    @property
    def answer(self) -> str:
        return "".join(token.text for token in self.tokens).strip()


@dataclass(frozen=True, eq=False)
class ConversationResult(ResultWithDefinition[ConversationRequest]):
    """The turns of a conversation, in order."""

    turns: list[ConversationTurn]
    method_definition: str

    def build_table(self) -> Table:
        rows = [
            (turn_index + 1, token_index + 1, token.text, token.probability, *token.alternatives[1], turn.question)
            for turn_index, turn in enumerate(self.turns)
            for token_index, token in enumerate(turn.tokens)
        ]
        return Table(("turn", "index", "piece", "probability", "runner_up", "runner_up_probability", "question"), rows)

    def build_alternatives_table(self, turn_index: int, token_index: int) -> Table:
        """Return the alternatives to one token. The arguments count from 0, and the table's columns from 1."""
        alternatives = self.turns[turn_index].tokens[token_index].alternatives
        rows = [
            (turn_index + 1, token_index + 1, rank, text, probability)
            for rank, (text, probability) in enumerate(alternatives, 1)
        ]
        return Table(("turn", "index", "rank", "piece", "probability"), rows)


def validate_generation(engine: Engine) -> tuple[str, ...]:
    """Raise an error unless the model can generate text. Return a warning if it is not a chat model."""
    engine.require_lm_head(CHAT_MODEL)
    if not engine.is_causal:
        raise UnsuitableModelError(f"{engine.entry.title} fills blanks, and cannot write answers.", CHAT_MODEL)
    if engine.supports_chat:
        return ()
    reason = (
        "has a chat format other than ChatML"
        if engine.chat_format.has_unsupported_template
        else "was not trained to chat"
    )
    return (f"{engine.entry.title} {reason}, so it continues the text “Question: … Answer:”.",)


def describe_decoding(engine: Engine, max_token_count: int) -> str:
    """Return the description of greedy decoding and of the prompt format for a methods section."""
    return (
        f"The model writes its likeliest token each time, up to {max_token_count} tokens. "
        f"{engine.chat_format.description}"
    )


def build_prompt(engine: Engine, messages: Sequence[str], max_token_count: int) -> list[int]:
    """Return the token ids of alternating questions and answers; raise InputError if a new answer would not fit."""
    prompt = engine.chat_format.encode_prompt(messages)
    max_length = min(engine.tokenizer.max_tokens, _MAX_SEQUENCE_LENGTH)
    if len(prompt) + max_token_count > max_length:
        raise InputError(
            f"The conversation has {len(prompt):,} tokens, and with an answer of {max_token_count:,} it would exceed "
            f"the limit of {max_length:,}. Shorten it, or start a new one."
        )
    return prompt


def decode_steps(engine: Engine, steps: Sequence[GenerationStep]) -> list[GeneratedToken]:
    """Convert generation steps to tokens with their text, probability and labelled alternatives."""
    texts = engine.chat_format.decode_incrementally([step.token_ids[0] for step in steps])

    def format_label(token_id: int, follows_word: bool) -> str:
        if token_id in engine.chat_format.stop_ids:
            return "(end)"
        label = engine.tokenizer.format_token_label(token_id, follows_word)
        return label.lstrip("␣") or label

    tokens = []
    for token_index, (text, step) in enumerate(zip(texts, steps, strict=True)):
        follows_word = token_index > 0 and texts[token_index - 1][-1:].isalnum()
        alternatives = [
            (format_label(token_id, follows_word), math.exp(log_probability))
            for token_id, log_probability in zip(step.token_ids, step.log_probs, strict=True)
        ]
        tokens.append(GeneratedToken(text, math.exp(step.log_probs[0]), alternatives))
    return tokens


def run(engine: Engine, request: ConversationRequest, progress: Progress = NULL_PROGRESS) -> ConversationResult:
    """Answer each question by greedy decoding, with the earlier turns as context."""
    max_token_count = request.max_token_count
    warnings = validate_generation(engine)
    # Earlier answers are cached, so appending a question generates only one answer.
    store = ScoreStore((engine.cache_key, "conversation", max_token_count))
    turns: list[ConversationTurn] = []
    last_report_time = 0.0

    def build_result(result_turns: list[ConversationTurn]) -> ConversationResult:
        provenance = Provenance.from_request(engine, request)
        return ConversationResult(provenance, warnings, result_turns, describe_decoding(engine, max_token_count))

    def report_partial_answer(question: str, batch_steps: list[list[GenerationStep]]) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > _PARTIAL_RESULT_INTERVAL_SECONDS:
            partial_turn = ConversationTurn(question, decode_steps(engine, batch_steps[0]), False)
            progress.on_partial_result(build_result([*turns, partial_turn]))
            last_report_time = time.monotonic()

    questions = [Sentence.typed(question).text for question in request.questions]
    for question, turn_progress in zip(questions, progress.create_subtasks([1] * len(questions)), strict=True):
        history = [message for turn in turns for message in (turn.question, turn.answer)]
        prompt = build_prompt(engine, [*history, question], max_token_count)
        cache_key = compute_digest(prompt)
        steps = store.read_values([cache_key]).get(cache_key)
        if steps is None:
            callback = partial(report_partial_answer, question)
            (steps,) = engine.generate_tokens(
                [prompt], max_token_count, engine.chat_format.stop_ids, turn_progress, callback
            )
            store.write_values({cache_key: steps})
        tokens = decode_steps(engine, [GenerationStep(*step) for step in steps])
        turns.append(ConversationTurn(question, tokens, len(steps) == max_token_count))
    return build_result(turns)
