"""The controls that say which probes a view uses."""

from bertology_gui.probes.store import ProbeDescription
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.control_panel import ControlPanel
from bertology_gui.widgets.primitives import create_label
from bertology_gui.widgets.state.probes import ProbeRegistry


class ProbeChoice:
    """Adds to `controls` a list of probe files and, if the view `has_chart` of stored scores, one of test corpora."""

    def __init__(self, controls: ControlPanel, registry: ProbeRegistry, has_chart: bool = True) -> None:
        self._controls = controls
        self._registry = registry
        self._has_chart = has_chart
        self.file_choice = ChoiceBox({})
        self.corpus_choice = ChoiceBox({})
        self.languages_label = create_label(style="muted", word_wrap=True)
        controls.add_control("Probes", self.file_choice, owns_value=False)
        controls.add_control("", self.languages_label)
        controls.add_control("Test corpus", self.corpus_choice)
        self.file_choice.activated.connect(lambda: registry.prefer_probes(self.file_choice.value))

    def update_options(
        self, task: str, probes: ProbeDescription | None = None, metric: str = "", sentence: Sentence | None = None
    ) -> None:
        """List the probe files for `task` and, given `probes`, their languages and test corpora.

        Call it without `probes` before a request, so that another file can be chosen if that request fails.
        `metric` defaults to `task`. `sentence` decides which test corpus is the default.
        """
        self.file_choice.set_options(self._registry.get_display_names(task), self._registry.get_active_path(task))
        if probes:
            self.languages_label.setText(f"Trained on {', '.join(probes.list_languages(metric or task))}.")
            self._update_corpora(probes.list_test_corpora(metric or task, sentence.text if sentence else ""))
        has_probes = self.file_choice.count() > 0
        self._controls.set_control_visible(self.file_choice, self.file_choice.count() > 1)
        self._controls.set_control_visible(
            self.corpus_choice, self.corpus_choice.count() > 1 and has_probes and self._has_chart
        )
        self.languages_label.setVisible(has_probes)

    def _update_corpora(self, corpus_titles: list[str]) -> None:
        """List `corpus_titles`. The first is selected, unless the user has chosen another than the previous first."""
        selected_title = self.corpus_choice.value if self.corpus_choice.currentIndex() > 0 else None
        self.corpus_choice.set_options({title: title for title in corpus_titles}, selected_title)


class ProbeSourceChoice(ChoiceBox):
    """The probes of a corpus view. Its value is None to train new ones, or the path of those to test."""

    def __init__(self, controls: ControlPanel, registry: ProbeRegistry) -> None:
        super().__init__({})
        self._controls = controls
        self._registry = registry
        controls.add_control("Probes", self)

    def set_task(self, task: str | None) -> None:
        """List the probe files for `task`. The control is hidden if there are none, or if `task` is None."""
        names_by_path = self._registry.get_display_names(task) if task else {}
        labels_by_path = {path: f"Test these: {name}" for path, name in names_by_path.items()}
        self.set_options({None: "Train new ones"} | labels_by_path)
        self._controls.set_control_visible(self, bool(names_by_path))
