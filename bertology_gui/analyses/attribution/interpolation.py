"""The score as one word's embeddings are interpolated from the baseline, and its first-order approximation."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.analyses.attribution.saliency import build_saliency_target, describe_baseline
from bertology_gui.analyses.decisions.target_options import TargetRequest
from bertology_gui.analyses.decisions.targets import TargetInfo, compute_gradients, compute_input_gradients
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import declare_word_index
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

# The interpolation coefficients: 0 is the baseline and 1 is the word.
ALPHAS = np.linspace(0, 1, 21)
DEFAULT_WORD_PRESET: dict[int | None, str] = {None: "The largest gradient"}
_INTERPOLATED_WORD = replace(
    declare_word_index("--path", "the score as word N is interpolated from the baseline, beside its tangent"),
    key="Follow the path of",
    presets=DEFAULT_WORD_PRESET,
)


@dataclass(frozen=True, kw_only=True)
class InterpolationRequest(TargetRequest):
    """A request to interpolate one word, by its 0-based index; by default, the word with the largest gradient."""

    interpolated_word_index: Annotated[int | None, _INTERPOLATED_WORD] = None


@dataclass(frozen=True, eq=False)
class InterpolationResult(Result[InterpolationRequest]):
    """The true scores and those on the tangent at the word, in nats, for each of ALPHAS.

    `context_words` are the 0-based indexes of the words that can be interpolated.
    """

    target_info: TargetInfo
    word_index: int
    context_words: list[int]
    true_scores: np.ndarray
    tangent_scores: np.ndarray

    @property
    def method_description(self) -> str:
        return (
            f"The score is {self.target_info.score_formula}, in nats, as one word's embeddings move in a straight line "
            f"from {describe_baseline(self.provenance)} to their own and the other words stay. The tangent is at the "
            "word."
        )

    def build_table(self) -> Table:
        form = self.target_info.sentence.forms[self.word_index]
        points = zip(ALPHAS.round(2).tolist(), self.true_scores.tolist(), self.tangent_scores.tolist(), strict=True)
        rows = [(self.word_index + 1, form, *point) for point in points]
        return Table(("index", "word", "share", "score", "tangent"), rows)


def run(engine: Engine, request: InterpolationRequest, progress: Progress = NULL_PROGRESS) -> InterpolationResult:
    """Score the target along the straight path from the baseline to one word, with the other words fixed."""
    target = build_saliency_target(engine, request, progress)
    (target_score,), (gradient,) = compute_input_gradients([target], progress.create_subtask(0, 0))
    word_index = request.interpolated_word_index
    if word_index is None:
        word_index = int(np.nanargmax(target.compute_squared_norms(gradient)))
    if word_index not in target.word_ids:
        raise InputError(f"Word {word_index + 1} is not among those that the model reads to make this prediction.")
    token_mask = np.array(target.word_ids) == word_index
    direction = np.where(token_mask[:, None], target.embeddings - engine.baseline_embedding, 0)
    points = [(target, target.embeddings - float(1 - alpha) * direction) for alpha in ALPHAS]
    true_scores, _ = compute_gradients(points, progress)
    tangent_scores = target_score - (1 - ALPHAS) * (gradient * direction).sum()
    return InterpolationResult(
        Provenance.from_request(engine, request),
        target.warnings,
        target.target_info,
        word_index,
        sorted(set(target.word_ids)),
        true_scores,
        tangent_scores,
    )
