"""The controls that select the prediction to explain, for the task of the loaded model."""

from bertology_gui.analyses.decisions.target_options import TargetRequest
from bertology_gui.analyses.decisions.target_resolution import RUNNER_UP
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.contrast_fields import FOIL_CAPTION, TARGET_CAPTION, WORD_CAPTION, ContrastFields
from bertology_gui.widgets.controls.control_panel import ControlPanel
from bertology_gui.widgets.controls.text_fields import LineField

_DEFAULT_LABELS = ("", RUNNER_UP)


class TargetFields(ContrastFields):
    """Adds target and foil controls for labels and for answer spans. Only those for the model's task are visible."""

    def __init__(self, controls: ControlPanel, context: AppContext) -> None:
        super().__init__(controls, context.selection, "Optional, such as were")
        self._controls = controls
        self._session = context.session
        self.target_label_choice = ChoiceBox({})
        self.foil_label_choice = ChoiceBox({})
        self.target_answer_field = LineField("Its own answer")
        self.foil_answer_field = LineField("Optional, from the passage")
        controls.add_control(TARGET_CAPTION, self.target_label_choice, owns_value=False)
        controls.add_control(FOIL_CAPTION, self.foil_label_choice, owns_value=False)
        controls.add_control(TARGET_CAPTION, self.target_answer_field, owns_value=False)
        controls.add_control(FOIL_CAPTION, self.foil_answer_field, owns_value=False)
        controls.about_to_reset.connect(self._reset_selection)
        for choice in (self.target_label_choice, self.foil_label_choice):
            choice.activated.connect(self._store_labels)
        for field in (self.target_answer_field, self.foil_answer_field):
            field.text_committed.connect(self._store_answers)
        self._update_visibility()

    def build_request[RequestT: TargetRequest](self, request_type: type[RequestT], sentence: Sentence) -> RequestT:
        """Return a request for the selected word, target and foil, with defaults for its other fields."""
        if self._task is None:
            target, foil = self.words
        elif self._task == ModelTask.ANSWERS:
            target, foil = self._selection.answers
        else:
            target, foil = self._get_selected_labels()
        word_index = self._selection.focus_index if self._has_focus_word else None
        return request_type(sentence, word_index=word_index, target=target, foil=foil)

    def sync_with_selection(self, is_visible: bool) -> None:
        super().sync_with_selection(is_visible)
        if not is_visible:
            return
        self._update_visibility()
        target_label, foil_label = self._get_selected_labels()
        label_options = {label: label for label in self._labels}
        self.target_label_choice.set_options({"": "Its own choice"} | label_options, target_label)
        foil_options = {RUNNER_UP: "The runner-up", "": "Nothing in particular"} | label_options
        self.foil_label_choice.set_options(foil_options, foil_label)
        target_answer, foil_answer = self._selection.answers
        self.target_answer_field.set_text_silently(target_answer)
        self.foil_answer_field.set_text_silently(foil_answer)

    @property
    def _task(self) -> ModelTask | None:
        return self._session.model.task if self._session.model else None

    @property
    def _labels(self) -> tuple[str, ...]:
        return self._session.model.labels if self._session.model else ()

    @property
    def _has_focus_word(self) -> bool:
        """Whether the model's prediction is about one word, as that of a language model or a tagger is."""
        return self._task in (None, ModelTask.TAGS)

    def _find_label(self, name: str) -> str:
        """Return the model's label that equals `name`, preferably in the same letter case, or else an empty string."""
        if name in self._labels:
            return name
        labels_by_folded_name = {label.casefold(): label for label in self._labels}
        return labels_by_folded_name.get(name.casefold(), "")

    def _get_selected_labels(self) -> tuple[str, str]:
        """Return the target and foil labels. One that was selected for another model is replaced by its default."""
        target_name, foil_name = self._selection.labels or _DEFAULT_LABELS
        target_label = self._find_label(target_name)
        if not foil_name:
            return target_label, ""
        return target_label, self._find_label(foil_name) or RUNNER_UP

    def _update_visibility(self) -> None:
        """Show the controls for the model's task, and hide the others."""
        self._controls.set_caption(self.word_choice, "The tag of" if self._task else WORD_CAPTION)
        self._controls.set_control_visible(self.word_choice, self._has_focus_word)
        for field in (self.target_field, self.foil_field):
            self._controls.set_control_visible(field, self._task is None)
        for choice in (self.target_label_choice, self.foil_label_choice):
            self._controls.set_control_visible(choice, bool(self._labels))
        for field in (self.target_answer_field, self.foil_answer_field):
            self._controls.set_control_visible(field, self._task == ModelTask.ANSWERS)

    def _reset_selection(self) -> None:
        self._selection.labels = _DEFAULT_LABELS
        self._selection.answers = ("", "")

    def _store_labels(self) -> None:
        self._selection.labels = (self.target_label_choice.value, self.foil_label_choice.value)
        self._selection.changed.emit()

    def _store_answers(self) -> None:
        self._selection.answers = (self.target_answer_field.text(), self.foil_answer_field.text())
        self._selection.changed.emit()
