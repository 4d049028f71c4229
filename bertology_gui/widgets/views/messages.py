"""What a view says in place of its figures or beneath them: errors with their remedies, and the state of long jobs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bertology_gui.engine.hub.library import DEFAULT_MODEL
from bertology_gui.errors import (
    InputError,
    ModelNotInstalledError,
    NoProbesError,
    PairRequiredError,
    UnsuitableModelError,
)
from bertology_gui.framework.options import OptionError
from bertology_gui.framework.spec import Execution
from bertology_gui.text.formatting import disambiguate_names
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.jobs.manager import LongJob
from bertology_gui.widgets.jobs.task import StoppedError
from bertology_gui.widgets.primitives import SuggestedAction
from bertology_gui.widgets.state.session import describe_error


class Explanation(NamedTuple):
    """A message, with the actions of its button and of its link."""

    text: str
    primary_action: SuggestedAction | None = None
    secondary_action: SuggestedAction | None = None


class RunPrompt(NamedTuple):
    """What a long job would do, the label of the button that starts it, and another action to offer."""

    text: str
    button_label: str
    secondary_action: SuggestedAction | None = None


class MissingInputError(InputError):
    """A view lacks its input, and can offer ways to get it."""

    def __init__(
        self,
        message: str,
        primary_action: SuggestedAction | None = None,
        secondary_action: SuggestedAction | None = None,
    ) -> None:
        super().__init__(message)
        self.explanation = Explanation(message, primary_action, secondary_action)


def explain_error(context: AppContext, error: Exception, retry: Callable[[], None]) -> Explanation:
    """Return the message for `error`, with the actions that would remove its cause."""
    if isinstance(error, MissingInputError):
        return error.explanation
    if isinstance(error, OptionError) and error.option.key:
        return Explanation(error.format_message(f"“{error.option.stored_name}”"))
    if isinstance(error, ModelNotInstalledError):
        open_library = ("Open the model library", context.open_model_library)
        return Explanation(f"This needs {error.name}, which is not on this computer.", open_library)
    if isinstance(error, PairRequiredError):
        return Explanation(str(error), ("Show an example", partial(context.show_example, error.example_title)))
    if isinstance(error, StoppedError):
        return Explanation("Stopped before it was finished.", ("Run again", retry))
    if not isinstance(error, UnsuitableModelError):
        return Explanation(describe_error(error))
    model_name = error.suggested_model or DEFAULT_MODEL
    switch_model = (f"Switch to {Path(model_name).name}", partial(context.load_model, model_name))
    if isinstance(error, NoProbesError):
        advice, train_probes = context.initial_probe_trainer.get_suggestion()
        return Explanation(f"{error}\n\n{advice}", train_probes, switch_model)
    return Explanation(str(error), switch_model)


def describe_pending_job(context: AppContext, job: LongJob, activity: str) -> str:
    """Return why the running `job` has no result yet. `activity` is a sentence that says what it does first."""
    first_job = context.jobs.running_jobs[0]
    if first_job is not job and not job.eta_estimator.fraction:
        return f"Waiting for “{first_job.title}” to finish."
    if job.saved_document:
        activity = "Restoring the project's run from its probes."
    return f"{activity} You can use the other views meanwhile."


def _list_job_warnings(job: LongJob, get_explanation: Callable[[Exception], Explanation]) -> list[str]:
    warnings = list(job.result.notices) if job.result else []
    if job.was_stopped:
        advice = " Go on resumes it." if job.spec.execution is Execution.DATASET else ""
        return [f"The run was stopped, and this is what it had finished.{advice}", *warnings]
    if job.error:
        return [f"The run did not finish. {get_explanation(job.error).text}", *warnings]
    if job.is_running:
        return ["Still at work: these figures will change.", *warnings]
    return warnings


def merge_job_warnings(jobs: Sequence[LongJob], get_explanation: Callable[[Exception], Explanation]) -> list[str]:
    """Return the state and warnings of `jobs`. One that does not hold for every model starts with its model's name."""
    model_names = disambiguate_names([job.short_model_name for job in jobs])
    warnings_by_job = [_list_job_warnings(job, get_explanation) for job in jobs]
    merged_warnings = []
    for model_name, warnings in zip(model_names, warnings_by_job, strict=True):
        for warning in warnings:
            is_shared = all(warning in job_warnings for job_warnings in warnings_by_job)
            merged_warnings.append(warning if is_shared else f"{model_name}: {warning}")
    return list(dict.fromkeys(merged_warnings))
