"""The controls that select the perturbations."""

from PySide6.QtWidgets import QCheckBox

from bertology_gui.analyses.perturbation.config import PerturbationConfig, read_default_rules
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.widgets.controls.control_panel import ControlPanel
from bertology_gui.widgets.controls.text_fields import LineField, MultilineField
from bertology_gui.widgets.state.selection import Selection
from bertology_gui.widgets.state.session import LoadedModel

_RULES_HEIGHT_PX = 130


class PerturbationControls:
    """Mirrors the selection's `PerturbationConfig`, so that the views of one example and of a data set share it."""

    def __init__(self, panel: ControlPanel, selection: Selection) -> None:
        self._panel = panel
        self._selection = selection
        self.typos_check_box = QCheckBox()
        self.substitutions_check_box = QCheckBox()
        self.distractor_check_box = QCheckBox()
        self.rules_field = MultilineField("Rules", read_default_rules(), "old -> new")
        self.rules_field.setFixedHeight(_RULES_HEIGHT_PX)
        self.distractor_field = LineField("Optional")
        panel.add_control("Typos", self.typos_check_box, owns_value=False)
        panel.add_control("Words proposed by gradient", self.substitutions_check_box, owns_value=False)
        panel.add_control("Distractor from the question", self.distractor_check_box, owns_value=False)
        panel.add_control("Rules, one on each line", self.rules_field, owns_value=False)
        panel.add_control("A sentence to append", self.distractor_field, owns_value=False)
        self._sync_with_selection()
        selection.changed.connect(self._sync_with_selection)
        for check_box in (self.typos_check_box, self.substitutions_check_box, self.distractor_check_box):
            check_box.clicked.connect(self._commit_controls)
        for text_field in (self.rules_field, self.distractor_field):
            text_field.text_committed.connect(self._commit_controls)

    @property
    def config(self) -> PerturbationConfig:
        return self._selection.get_shared_options(PerturbationConfig)

    def sync_with_model(self, model: LoadedModel) -> None:
        """Show the check box of the generated distractor only for a question-answering model."""
        self._panel.set_control_visible(self.distractor_check_box, model.task == ModelTask.ANSWERS)

    def reset_config(self) -> None:
        self._set_config(PerturbationConfig())

    def _set_config(self, config: PerturbationConfig) -> None:
        self._selection.set_shared_options(config)
        self._selection.changed.emit()

    def _commit_controls(self) -> None:
        """Store the controls' values in the selection, if they differ from it."""
        config = PerturbationConfig(
            include_typos=self.typos_check_box.isChecked(),
            rules=self.rules_field.committed_text,
            distractor=self.distractor_field.text(),
            generate_distractor=self.distractor_check_box.isChecked(),
            include_substitutions=self.substitutions_check_box.isChecked(),
        )
        if config != self.config:
            self._set_config(config)

    def _sync_with_selection(self) -> None:
        config = self.config
        self.typos_check_box.setChecked(config.include_typos)
        self.substitutions_check_box.setChecked(config.include_substitutions)
        self.distractor_check_box.setChecked(config.generate_distractor)
        if config.effective_rules != self.rules_field.committed_text:
            self.rules_field.set_text_silently(config.effective_rules)
        self.distractor_field.set_text_silently(config.distractor)
