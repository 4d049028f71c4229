"""A fine-tuned model's answer for one sentence, with its alternatives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bertology_gui.analyses.decisions.answers import Decision, TaskInput, describe_decision_rule, predict_answers
from bertology_gui.analyses.prediction import MAX_TOP_K
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


@dataclass(frozen=True)
class TaskPredictionRequest:
    """A request for the `top_k` answers.

    For a tagger, `word_index` is the 0-based index of the word whose tags are ranked; without it, each word gets its
    most probable tag.
    """

    sentence: Sentence
    word_index: int | None = None
    top_k: int = 10


@dataclass(frozen=True, eq=False)
class TaskPredictionResult(ResultWithDefinition[TaskPredictionRequest]):
    """The model's decision, with at most `top_k` options."""

    sentence: Sentence
    task: ModelTask | None
    focus_index: int | None
    decision: Decision
    method_definition: str

    def build_table(self) -> Table:
        """Return the columns of a word prediction, with the label or answer as `word` and the tagged word as `slot`."""
        answer_type = {ModelTask.TAGS: "tag", ModelTask.ANSWERS: "answer"}.get(self.task or ModelTask.CLASSES, "class")
        if self.task == ModelTask.TAGS and self.focus_index is None:
            ranked_options = [(word_index, 1, tag) for word_index, tag in enumerate(self.decision.tags)]
        else:
            ranked_options = [
                (self.focus_index or 0, rank, option) for rank, option in enumerate(self.decision.options, 1)
            ]
        forms = self.sentence.forms if self.task == ModelTask.TAGS else [""]
        rows = [
            (word_index + 1, rank, option.name, option.probability, answer_type, forms[word_index])
            for word_index, rank, option in ranked_options
        ]
        return Table(("slot", "rank", "word", "probability", "kind", "tagged"), rows)


def run(engine: Engine, request: TaskPredictionRequest, progress: Progress = NULL_PROGRESS) -> TaskPredictionResult:
    """Predict the class, tags or answer span of the request's sentence."""
    if not 1 <= request.top_k <= MAX_TOP_K:
        raise InputError(f"top_k must be from 1 to {MAX_TOP_K:,}; got {request.top_k:,}.")
    task_input = TaskInput(engine, request.sentence, request.word_index)
    (decision,) = predict_answers(engine, [task_input], progress, request.top_k)
    del decision.options[request.top_k :]
    return TaskPredictionResult(
        Provenance.from_request(engine, request),
        task_input.warnings,
        request.sentence,
        engine.task,
        task_input.focus_index,
        decision,
        describe_decision_rule(engine),
    )
