"""What the views of a corpus share: the corpus, the prompt before a run, and listing the sentences of a case."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bertology_gui.engine.hub.library import MULTILINGUAL_MODEL
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus
from bertology_gui.framework.corpus_analysis import ExampleSet
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.jobs.manager import LongJob
from bertology_gui.widgets.primitives import create_link
from bertology_gui.widgets.views.analysis_view import AnyView
from bertology_gui.widgets.views.messages import MissingInputError, RunPrompt


def build_corpus_error(context: AppContext, message: str) -> MissingInputError:
    """Return an error that shows `message` with the two ways to open a corpus."""
    opener = context.corpus_opener
    return MissingInputError(
        message, ("Open a corpus…", opener.browse_files), ("Choose one from the library…", opener.open_library)
    )


def require_corpus(context: AppContext, prompt_text: str) -> Corpus:
    """Return the open corpus, or raise an error that shows `prompt_text`."""
    if context.corpus.corpus is None:
        raise build_corpus_error(context, prompt_text)
    return context.corpus.corpus


def require_trees(context: AppContext, corpus: Corpus) -> None:
    """Raise an error that offers another corpus, unless `corpus` has gold trees."""
    if corpus.has_trees:
        return
    try:
        corpus.select_parsed_sentences()
    except InputError as error:
        raise build_corpus_error(context, str(error)) from None


def build_corpus_prompt(view: AnyView, request: Any, question: str, button_label: str) -> RunPrompt:
    """Return the prompt before a corpus job: `question`, and what the preview, ablation and language mean for it."""
    context = view.context
    model_entry = view.model.entry
    text = question
    if not request.use_sample:
        text += " A quick look at a sample comes first."
    if context.session.ablated_heads and view.compares_with_intact_model:
        text += " The chart will show the model with its ablated heads beside the intact one."
    elif context.session.ablated_heads and context.jobs.find_job(view.spec, request, model_entry.name, ()):
        text += " The results of the intact model come back when you restore all heads."
    if not (model_entry.language.startswith("English") and request.corpus.is_identified_as_non_english):
        return RunPrompt(text, button_label)
    text += f"\n\n{model_entry.title} was trained on English, and this corpus is in another language."
    return RunPrompt(
        text, button_label, ("Switch to multilingual BERT", partial(context.load_model, MULTILINGUAL_MODEL))
    )


def find_intact_result(view: AnyView, result: Any) -> Any:
    """With heads ablated, return the intact model's result on the same sentences as `result`, if there is one."""
    job = view.find_intact_job()
    if job and job.result and job.result.corpus_sample == result.corpus_sample:
        return job.result
    return None


def add_probe_links(view: AnyView) -> None:
    view.controls.add_control(
        "", create_link("Share or delete probes…", view.context.open_probe_library), is_advanced=True
    )
    view.controls.add_control("", create_link("Stored word vectors…", view.context.open_cache_dialog), is_advanced=True)


def show_example_set(view: AnyView, examples: ExampleSet | None) -> None:
    """Show `examples` in the corpus pane. They will open with the probes that the view's numbers came from."""
    if examples:
        view.context.corpus.set_example_set(examples)
        if isinstance(job := view.job, LongJob) and job.probes_path:
            view.context.probes.prefer_probes(job.probes_path, is_temporary=True)
    view.refresh_view()


class CaseChoice(ChoiceBox):
    """The keyboard's way to a bar or cell. It adds itself to the controls of `view`, and calls `on_select`."""

    def __init__(self, view: AnyView, on_select: Callable[[Any], None]) -> None:
        super().__init__({})
        self._on_select = on_select
        self.activated.connect(self._report_case)
        view.controls.add_control("List the sentences of", self, owns_value=False)
        view.result_controls.append(self)

    def set_cases(self, cases: Mapping[Any, str], selected_case: Any) -> None:
        self.set_options({None: "Choose…", **cases}, selected_case)

    def _report_case(self) -> None:
        if self.value is not None:
            self._on_select(self.value)
