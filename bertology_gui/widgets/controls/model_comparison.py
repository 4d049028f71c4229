"""The control that selects the models to compare with the window's model."""

from collections.abc import Callable, Sequence
from pathlib import Path

from bertology_gui.engine.hub.library import ModelEntry, list_models, resolve_model_name
from bertology_gui.widgets.controls.choice import ChoiceBox

# The window's model is not counted.
_MAX_COMPARED_MODELS = 5


class ModelComparison(ChoiceBox):
    """Choosing a model adds it to `models`, or removes it if it is there. `on_change` is then called with it."""

    def __init__(self, on_change: Callable[[ModelEntry], None]) -> None:
        super().__init__({})
        self.models: list[ModelEntry] = []
        self._installed_models: list[ModelEntry] = []
        # Stored models that are not on this computer. They stay in the project.
        self.missing_names: list[str] = []
        self._on_change = on_change
        self.activated.connect(self._toggle_selected_model)

    def load_installed_models(self) -> None:
        """Read from the model library which installed models have a language-model head."""
        self._installed_models = [
            model_entry for model_entry in list_models() if model_entry.directory and model_entry.predicts_words
        ]

    @property
    def names(self) -> list[str]:
        """The names of the compared models, including those that are not installed."""
        return [model_entry.name for model_entry in self.models] + self.missing_names

    def set_names(self, names: Sequence[str]) -> None:
        """Replace the compared models without calling `on_change`. Names beyond the limit are dropped."""
        if names:
            self.load_installed_models()
        entries_by_name = {model_entry.name: model_entry for model_entry in self._installed_models}
        full_names = dict.fromkeys(map(resolve_model_name, names[:_MAX_COMPARED_MODELS]))
        self.models = [entries_by_name[name] for name in full_names if name in entries_by_name]
        self.missing_names = [name for name in full_names if name not in entries_by_name]

    def update_options(self, window_model: ModelEntry) -> None:
        """Offer to remove each compared model and, below the limit, to add any other except `window_model`."""
        labels_by_model: dict[ModelEntry | None, str] = {None: "Another model…"}
        for model_entry in self._installed_models:
            if model_entry.name == window_model.name:
                continue
            if model_entry in self.models:
                labels_by_model[model_entry] = f"Take out {Path(model_entry.name).name}"
            elif len(self.models) < _MAX_COMPARED_MODELS:
                labels_by_model[model_entry] = Path(model_entry.name).name
        self.set_options(labels_by_model, None)

    def _toggle_selected_model(self) -> None:
        if not (model_entry := self.value):
            return
        if model_entry in self.models:
            self.models.remove(model_entry)
        else:
            self.models.append(model_entry)
        self._on_change(model_entry)
