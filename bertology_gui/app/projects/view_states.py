"""Captures the window's state as a `ViewState`, and applies one to the window."""

import re
from pathlib import Path

from bertology_gui.analyses.decisions.target_resolution import RUNNER_UP
from bertology_gui.analyses.perturbation.config import PerturbationConfig, read_default_rules
from bertology_gui.app.projects.data_sources import DataSources
from bertology_gui.app.sentence_bar.bar import SentenceBar
from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.hub.library import resolve_model_name
from bertology_gui.framework.options import get_stored_key, matches_name
from bertology_gui.storage.projects.project_file import is_network_path
from bertology_gui.storage.view_state import CONTROL_KEY_PREFIX, ViewState
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.state.pair_reading import PairReading
from bertology_gui.widgets.state.sentence_entries import entry_from_view_state, entry_to_view_state
from bertology_gui.widgets.views.analysis_view import AnyView
from bertology_gui.widgets.views.view_settings import ViewSettings

_NONE_VALUE = "none"
_SENTENCE_DETAIL_KEYS = {"second", "reading", "side", "words", "word", "compare", "patch from"}


def _format_perturbations(perturbations: PerturbationConfig) -> ViewState:
    is_enabled_by_kind = {
        "typos": perturbations.include_typos,
        "distractor": perturbations.generate_distractor,
        "substitutions": perturbations.include_substitutions,
    }
    enabled_kinds = ", ".join(kind for kind, is_enabled in is_enabled_by_kind.items() if is_enabled)
    rules = ""
    if perturbations.effective_rules != read_default_rules():
        rules = perturbations.effective_rules.strip() or _NONE_VALUE
    return {"edits": enabled_kinds or _NONE_VALUE, "append": perturbations.distractor, "rules": rules}


def _parse_perturbations(view_state: ViewState) -> PerturbationConfig:
    kinds = view_state.get("edits", "typos, distractor").lower()
    rules = view_state.get("rules")
    return PerturbationConfig(
        include_typos="typos" in kinds,
        rules="" if rules == _NONE_VALUE else rules,
        distractor=view_state.get("append", ""),
        generate_distractor="distractor" in kinds,
        include_substitutions="substitutions" in kinds,
    )


class ViewStateController:
    """Converts between the window and view states, which lessons, pinned figures and projects store."""

    def __init__(self, context: AppContext, tabs: ViewTabs, sentence_bar: SentenceBar) -> None:
        self._context = context
        self._tabs = tabs
        self._sentence_bar = sentence_bar
        self.settings_by_view = {view: ViewSettings(view) for view in tabs.views_by_class.values()}
        tabs.view_built.connect(lambda view: self.settings_by_view.setdefault(view, ViewSettings(view)))
        self.sources = DataSources(context, sentence_bar)
        # Opening stimuli resets the view's controls, so its settings are applied again afterwards.
        self._pending_settings: tuple[AnyView, dict[str, str]] | None = None
        context.stimuli.changed.connect(self._apply_pending_settings)

    def capture_state(self, view: AnyView | None = None) -> ViewState:
        """Return the model, the selection and the settings of `view`, or else of the current view."""
        view = view or self._tabs.current_view
        session = self._context.session
        selection = self._context.selection
        view_state = {"model": session.short_name, "off": ", ".join(session.ablated_head_names)}
        view_state |= entry_to_view_state(self._sentence_bar.entry)
        for name, index in (("layer", selection.layer), ("head", selection.head)):
            if index is not None:
                view_state[name] = str(index)
        if session.model and session.model.task == ModelTask.ANSWERS:
            view_state["target"], view_state["foil"] = selection.answers
        elif session.model and session.model.task:
            target, foil = selection.labels or ("", RUNNER_UP)
            view_state["target"] = target
            if foil != RUNNER_UP:
                view_state["foil"] = foil or _NONE_VALUE
        perturbations = selection.get_shared_options(PerturbationConfig)
        if get_stored_key(view.mode_name) == "Edits" or perturbations != PerturbationConfig():
            view_state |= _format_perturbations(perturbations)
        view_state |= {"tab": get_stored_key(view.tab_title), "view": view.get_name().key}
        view_state = {name: value for name, value in view_state.items() if value}
        return view_state | {
            CONTROL_KEY_PREFIX + name: value for name, value in self.settings_by_view[view].get_changed_values().items()
        }

    def capture_with_sources(self, view: AnyView | None = None) -> ViewState:
        """Return the view state together with the names of the view's data."""
        view = view or self._tabs.current_view
        return self.sources.capture_names(view) | self.capture_state(view)

    def apply_state(
        self, view_state: ViewState, directory: Path | None = None, should_open_files: bool = True
    ) -> list[str]:
        """Apply `view_state` to the window, and return a warning for each part that could not be applied.

        The files that it names are looked for in `directory`. If `should_open_files` is false, the caller opens the
        corpus, the stimuli and the view's files.
        """
        context = self._context
        warnings = []
        if should_open_files:
            warnings += self.sources.open_named_corpus(view_state, directory)
            warnings += self.sources.open_named_stimuli(view_state, directory)
        warnings += self._apply_model(view_state)
        if view_state.keys() & {"edits", "rules", "append"}:
            context.selection.set_shared_options(_parse_perturbations(view_state))
        view_state = self._complete_sentence(view_state)
        self._apply_selection(view_state)
        if not (view_class := self.find_view_class(view_state)):
            context.selection.changed.emit()
            names = filter(None, (view_state.get("tab", self._tabs.current_view.tab_title), view_state.get("view")))
            return [*warnings, f"There is no view “{', '.join(names)}”."]
        view = self._tabs.get_view(view_class)
        settings = {
            name.removeprefix(CONTROL_KEY_PREFIX): value
            for name, value in view_state.items()
            if name.startswith(CONTROL_KEY_PREFIX)
        }
        warnings += self.settings_by_view[view].apply_settings(settings)
        self._pending_settings = (view, settings) if context.stimuli.loading_name else None
        if should_open_files:
            warnings += self.sources.open_named_files(view, view_state, directory)
        self._tabs.show_view(view)
        if "corpus" in view_state and context.corpus.corpus and not context.corpus.loading_name:
            self.sources.restore_gold_tree(view_state, context.corpus.corpus)
        context.selection.changed.emit()
        return warnings + self.settings_by_view[view].list_choice_errors()

    def _apply_model(self, view_state: ViewState) -> list[str]:
        """Load the model and ablate the heads that `view_state` names. Return warnings."""
        session = self._context.session
        warnings = []
        if is_network_path(model := view_state.get("model", "")):
            warnings.append(f"The model {model} lies on a network, so it was not opened. Add it to the library.")
        elif model and (resolve_model_name(model) != resolve_model_name(session.model_name) or session.load_error):
            self._context.load_model(model)
        heads = [(int(layer), int(head)) for layer, head in re.findall(r"(\d+)-(\d+)", view_state.get("off", ""))]
        if set(heads) != set(session.ablated_heads):
            session.set_ablated_heads(heads)
        return warnings

    def _complete_sentence(self, view_state: ViewState) -> ViewState:
        """Return `view_state` with the sentence bar's sentence, if it has details of a sentence and no sentence."""
        if "second" in view_state:
            view_state = {"reading": PairReading.ONE_INPUT.value} | view_state
        if "sentence" not in view_state and view_state.keys() & _SENTENCE_DETAIL_KEYS:
            current_state = entry_to_view_state(self._sentence_bar.entry)
            if "side" in view_state:
                current_state.pop("word", None)
            view_state = current_state | view_state
        return view_state

    def _apply_selection(self, view_state: ViewState) -> None:
        selection = self._context.selection
        if "sentence" in view_state:
            selection.clear_word_choices()
            self._sentence_bar.show_entry(entry_from_view_state(view_state))
        target = view_state.get("target", "")
        foil = view_state.get("foil", "")
        selection.answers = (target, foil)
        if foil == _NONE_VALUE:
            selection.labels = (target, "")
        else:
            selection.labels = (target, foil or RUNNER_UP)
        selection.layer = int(view_state["layer"]) if "layer" in view_state else None
        selection.head = int(view_state["head"]) if "head" in view_state else None

    def find_view_class(self, view_state: ViewState) -> type[AnyView] | None:
        """Return the class of the view that `view_state` names by label or stable id, in any letter case, or None."""
        tab_name = view_state.get("tab", self._tabs.current_view.tab_title)
        view_name = view_state.get("view", "")
        for view_class in self._tabs.view_classes:
            if not matches_name(view_class.tab_title, tab_name):
                continue
            if not view_name or any(
                matches_name(name, view_name) for name in (view_class.mode_name, view_class.get_name())
            ):
                return view_class
        return None

    def _apply_pending_settings(self) -> None:
        if self._pending_settings and not self._context.stimuli.loading_name:
            view, settings = self._pending_settings
            self._pending_settings = None
            self.settings_by_view[view].apply_settings(settings)
