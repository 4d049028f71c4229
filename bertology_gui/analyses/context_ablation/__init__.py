"""Measures a causal model's loss when its distant context is removed or perturbed (Khandelwal et al. 2018)."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import regex

from bertology_gui.analyses.decisions.targets import compute_query_sums
from bertology_gui.engine.cloze import Cloze
from bertology_gui.engine.hub.library import CAUSAL_MODEL
from bertology_gui.engine.inputs import LogProbQuery
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.datasets.running_texts import RunningTextSet
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import SEED
from bertology_gui.framework.inputs import TextFileInput, TextsInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.framework.resumable import run_resumable
from bertology_gui.framework.sampling import draw_sample, report_skipped_examples
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.resources import read_toml
from bertology_gui.stats.estimates import Estimate, estimate_mean
from bertology_gui.text.formatting import format_count
from bertology_gui.text.segmentation import is_alphabetic, normalize_text
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

_WORD_CLASS_CONDITIONS = ("no content words", "no function words")
ABLATION_CONDITIONS = ("removed", "shuffled", "reversed", *_WORD_CLASS_CONDITIONS)
ABLATION_DISTANCES = (1, 2, 5, 10, 20, 50, 100, 200, 500)
DEFAULT_WINDOW_SIZE = 50
MIN_WINDOW_SIZE = 3
MAX_WINDOW_SIZE = 600
DEFAULT_TARGET_COUNT = 30
# A text with a lower proportion of listed function words is assumed to be in another language.
_MIN_FUNCTION_WORD_PROPORTION = 0.2
_TRAILING_PUNCTUATION = ".,;:!?"


def _parse_conditions(names: Sequence[str]) -> list[str]:
    return [name.replace("-", " ") for name in names]


def _format_conditions(conditions: Sequence[str]) -> list[str]:
    """Return the names of `conditions` on the command line, which have hyphens for spaces."""
    return [condition.replace(" ", "-") for condition in conditions]


_WINDOW_SIZE_OPTION = Option(
    "--window",
    "the context of each target",
    key="Context of each target",
    metavar="WORDS",
    bounds=(MIN_WINDOW_SIZE, MAX_WINDOW_SIZE),
    presets={count: format_count(count, "word") for count in (DEFAULT_WINDOW_SIZE, 10, 20, 100, 300)},
)
_TARGET_COUNT_OPTION = Option(
    "--targets",
    "words to score",
    key="Target words",
    bounds=(1, None),
    presets={count: f"{count:,} at random" for count in (DEFAULT_TARGET_COUNT, 100, 300, 1000)},
)
_CONDITIONS_OPTION = Option(
    "--conditions",
    "default: all",
    choices=ABLATION_CONDITIONS,
    parse=_parse_conditions,
    format=_format_conditions,
    argparse_settings={"choices": _format_conditions(ABLATION_CONDITIONS)},
)


@dataclass(frozen=True)
class ContextAblationRequest(Options):
    """Requests a context ablation on `texts`.

    `window_size` is the number of context words before a target. `target_count` is the number of target words to draw,
    or None for all. `function_words` replaces the English list, with spaces, commas or semicolons as separators.
    """

    texts: Annotated[RunningTextSet, TextsInput("a long text, for loss against distance")]
    _: KW_ONLY
    window_size: Annotated[int, _WINDOW_SIZE_OPTION] = DEFAULT_WINDOW_SIZE
    target_count: Annotated[int | None, _TARGET_COUNT_OPTION] = DEFAULT_TARGET_COUNT
    conditions: Annotated[tuple[str, ...], _CONDITIONS_OPTION] = ABLATION_CONDITIONS
    function_words: Annotated[
        str, TextFileInput("--function-words", "default: English", "your function words", "function-words.txt")
    ] = ""
    seed: Annotated[int, SEED] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.conditions:
            raise InputError(f"conditions must name at least one of {', '.join(ABLATION_CONDITIONS)}; got none.")


class TargetWord(NamedTuple):
    """A target word at `word_index` (from 0) of a text, and the words before it."""

    text_name: str
    word_index: int
    word: str
    context: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ContextAblationResult(Result[ContextAblationRequest]):
    """Each target's surprisal (bits) with its intact context, and the increase under each ablation."""

    title: str
    window_size: int
    conditions: list[str]
    distances: list[int]
    targets: list[TargetWord]
    baseline_surprisal: np.ndarray  # targets
    increases: np.ndarray  # targets × conditions × distances

    @property
    def method_description(self) -> str:
        return (
            f"For each of {len(self.targets):,} random target words (seed {self.provenance.seed}), the nearest k of "
            f"the {self.window_size} words before it stay as they are, and the others are changed (Khandelwal et al. "
            "2018). The loss is the target's surprisal in bits, after the start token and without a boundary "
            "correction. Every condition has the same targets; intervals are 95% t-intervals of their increases."
        )

    @cached_property
    def curves_by_condition(self) -> dict[str, list[Estimate]]:
        """The mean increase (bits) at each of `distances`."""
        return {
            condition: [estimate_mean(increases) for increases in self.increases[:, condition_index].T]
            for condition_index, condition in enumerate(self.conditions)
        }

    def build_table(self) -> Table:
        rows = [
            (condition, distance, *estimate[:4], float(self.baseline_surprisal.mean()) + estimate.value)
            for condition, curve in self.curves_by_condition.items()
            for distance, estimate in zip(self.distances, curve, strict=True)
        ]
        return Table(("condition", "distance", "increase", "low", "high", "targets", "surprisal"), rows)

    def build_target_table(self) -> Table:
        """Return one row for each target, condition and distance. Words count from 1."""

        def generate_rows() -> Iterator[Sequence[Cell]]:
            target_scores = zip(self.targets, self.baseline_surprisal.tolist(), self.increases.tolist(), strict=True)
            for target, baseline, increases_by_condition in target_scores:
                target_cells = (target.text_name, target.word_index + 1, target.word)
                for condition, increases in zip(self.conditions, increases_by_condition, strict=True):
                    for distance, increase in zip(self.distances, increases, strict=True):
                        yield *target_cells, condition, distance, increase, baseline + increase

        return Table(("text", "index", "word", "condition", "distance", "increase", "surprisal"), generate_rows)


def _normalize_word(word: str) -> str:
    """Return `word` case-folded and without surrounding punctuation. A clitic such as 's keeps its apostrophe."""
    return regex.sub(r"^(?!'\w{1,2}$)\W+|\W+$", "", word.replace("’", "'")).casefold()


def _is_function_word(word: str, function_words: frozenset[str]) -> bool:
    """Return whether `word` is in `function_words`, is a contraction of one, or ends in n't."""
    form = _normalize_word(word)
    return form in function_words or form.partition("'")[0] in function_words or form.endswith("n't")


def _ablate_words(
    words: Sequence[str], condition: str, function_words: frozenset[str], rng: random.Random
) -> list[str]:
    """Return `words` under `condition`. Isolated punctuation is neither a content nor a function word, and is kept."""
    if condition == "removed":
        return []
    if condition == "reversed":
        return list(reversed(words))
    if condition == "shuffled":
        return rng.sample(words, len(words))
    keeps_function_words = condition == "no content words"
    return [
        word
        for word in words
        if not _normalize_word(word) or _is_function_word(word, function_words) == keeps_function_words
    ]


def _sample_targets(request: ContextAblationRequest) -> list[TargetWord]:
    """Return a random sample of the alphabetic words that have a full window, without trailing punctuation."""
    candidates = [
        (text, word_index)
        for text in request.texts.texts
        for word_index in range(request.window_size, len(text.words))
        if is_alphabetic(text.words[word_index].rstrip(_TRAILING_PUNCTUATION))
    ]
    if not candidates:
        max_word_count = max(len(text.words) for text in request.texts.texts)
        raise InputError(
            f"A target needs {request.window_size} words before it, and the text has {max_word_count:,} in all. "
            "Use a longer text or a shorter window."
        )
    targets = []
    for text, word_index in draw_sample(candidates, request.target_count, request.seed):
        word = text.words[word_index].rstrip(_TRAILING_PUNCTUATION)
        targets.append(
            TargetWord(text.name, word_index, word, text.words[word_index - request.window_size : word_index])
        )
    return targets


def _select_conditions(request: ContextAblationRequest, function_words: frozenset[str]) -> tuple[list[str], list[str]]:
    """Return the conditions to run, and warnings. Word-class conditions are dropped if the default list is unusable."""
    conditions = list(dict.fromkeys(request.conditions))
    if normalize_text(request.function_words) or set(conditions).isdisjoint(_WORD_CLASS_CONDITIONS):
        return conditions, []
    sample_words = [word for text in request.texts.texts[:20] for word in text.words[:2000] if _normalize_word(word)]
    function_word_count = sum(_is_function_word(word, function_words) for word in sample_words)
    if function_word_count >= _MIN_FUNCTION_WORD_PROPORTION * len(sample_words):
        return conditions, []
    warning = "The text has few English function words. Give your own list to test content and function words."
    conditions = [condition for condition in conditions if condition not in _WORD_CLASS_CONDITIONS]
    if not conditions:
        raise InputError(warning)
    return conditions, [warning]


def _build_queries(engine: Engine, context: Sequence[str], word: str) -> list[LogProbQuery]:
    """Return the queries that sum to the log probability of `word` after `context`."""
    cloze = Cloze.from_sentence(engine.tokenizer, Sentence.from_words([*context, word]), len(context))
    return cloze.build_queries(cloze.encode_candidate(word))


def run(engine: Engine, request: ContextAblationRequest, progress: Progress = NULL_PROGRESS) -> ContextAblationResult:
    """Score each target under every condition and distance, reusing cached scores and reporting partial results."""
    engine.require_lm_head(CAUSAL_MODEL)
    if not engine.is_causal:
        message = f"{engine.entry.title} reads both sides of a word at once. This test needs a left-to-right model."
        raise UnsuitableModelError(message, CAUSAL_MODEL)
    queue = _sample_targets(request)
    distances = [distance for distance in ABLATION_DISTANCES if distance < request.window_size]
    function_word_text = normalize_text(request.function_words) or read_toml("edits.toml")["function_words"]
    function_words = frozenset(map(_normalize_word, regex.split(r"[\s,;]+", function_word_text))) - {""}
    conditions, warnings = _select_conditions(request, function_words)
    surprisal_by_target = dict[TargetWord, list[float]]()
    errors_by_target = dict[str, str]()

    def score_target(target: TargetWord, target_progress: Progress) -> list[float] | str:
        """Return the surprisal (bits) with the intact context and then with each ablation, or an error message."""
        contexts = [target.context]
        for condition in conditions:
            for distance in distances:
                rng = random.Random(f"{request.seed} {distance} {target.context}")
                distant_words = _ablate_words(target.context[:-distance], condition, function_words, rng)
                contexts.append((*distant_words, *target.context[-distance:]))
        try:
            queries_by_context = [_build_queries(engine, context, target.word) for context in contexts]
        except InputError as error:
            return f"{error} A shorter window may help."
        return (-compute_query_sums(engine, queries_by_context, target_progress) / math.log(2)).tolist()

    def score_chunk(chunk: Sequence[TargetWord], chunk_progress: Progress) -> list[Any]:
        return list(map(score_target, chunk, chunk_progress.create_subtasks([1] * len(chunk)), strict=True))

    def record_target_scores(target: TargetWord, surprisal_or_error: Any) -> None:
        if isinstance(surprisal_or_error, str):
            errors_by_target[f"“{target.word}” (word {target.word_index + 1:,})"] = surprisal_or_error
        else:
            surprisal_by_target[target] = surprisal_or_error

    def build_result(remaining_count: int) -> ContextAblationResult:
        targets = sorted(surprisal_by_target)
        context_count = 1 + len(conditions) * len(distances)
        surprisal = np.array([surprisal_by_target[target] for target in targets]).reshape(-1, context_count)
        return ContextAblationResult(
            Provenance.from_request(engine, request, request.seed),
            (*warnings, *report_skipped_examples(errors_by_target, len(targets), remaining_count)),
            request.texts.title,
            request.window_size,
            conditions,
            distances,
            targets,
            surprisal[:, 0],
            (surprisal[:, 1:] - surprisal[:, :1]).reshape(-1, len(conditions), len(distances)),
        )

    run_resumable(
        queue,
        (engine.cache_key, conditions, sorted(function_words), request.seed),
        lambda target: (target.word, target.context),
        score_chunk,
        record_target_scores,
        build_result,
        progress,
        initial_chunk_size=1,
    )
    return build_result(0)
