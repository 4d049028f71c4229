"""The Experiments tab's view of a typed pair."""

from bertology_gui.analyses.experiment.scoring_widget import update_scoring_controls
from bertology_gui.analyses.minimal_pairs import MinimalPairRequest, MinimalPairResult
from bertology_gui.analyses.minimal_pairs.spec import MINIMAL_PAIR
from bertology_gui.analyses.surprisal import NOT_INCREMENTAL_WARNING
from bertology_gui.resources import read_toml
from bertology_gui.widgets.controls.text_fields import create_sentence_field
from bertology_gui.widgets.primitives import create_label, create_link
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.view_frame import stack_with_fitted_top
lazy from bertology_gui.analyses.minimal_pairs.plot import plot_preference, plot_word_surprisal


class MinimalPairView(AnalysisView[MinimalPairRequest, MinimalPairResult]):
    """Shows which of the typed sentences the model prefers, and the surprisal of their aligned words."""

    spec = MINIMAL_PAIR
    tab_title = "Experiments"
    mode_name = "Quick pair"
    guide_text = (
        "Type two sentences, or one with alternatives in braces. Surprisal is how unexpected they are: each bit "
        "halves the probability. A masked model gives pseudo-surprisal: it sees the words on both sides. The shaded "
        "word is that whose surprisal differs most.\n\n"
        "A sentence with more or rarer words is more surprising, whatever its grammar, so keep the two alike. One pair "
        "is an anecdote: test a claim on a table of stimuli."
    )

    def build_widgets(self) -> None:
        self.first_field, first_row = create_sentence_field(
            "A", "A sentence, perhaps with alternatives such as {is|are}"
        )
        self.second_field, second_row = create_sentence_field("B", "Another sentence, unless A has alternatives")
        self.first_field.setText(read_toml("examples.toml")["experiments"]["pair"])
        for field in (self.first_field, self.second_field):
            field.text_committed.connect(self.refresh_view)
        self.preference_panel = self.add_panel("Preference", fit_to_content=True)
        self.word_panel = self.add_panel("Word by word")
        self.arrange_widgets(stack_with_fitted_top(self.preference_panel, self.word_panel), first_row, second_row)

        self.options.add_controls("method", "boundary_correction")
        self.sentence_link = create_link("Use in the other tabs", lambda: self._open_in_view("Sentence"))
        self.interventions_link = create_link(
            "Find what causes it", lambda: self._open_in_view(self.tab_title, "Causes")
        )
        self.masked_model_label = create_label(NOT_INCREMENTAL_WARNING, "muted", word_wrap=True)
        for control in (self.sentence_link, self.interventions_link, self.masked_model_label):
            self.controls.add_control("", control)
        self.result_controls += [self.sentence_link, self.interventions_link]

    def build_request(self) -> MinimalPairRequest:
        is_causal = self.model.entry.is_causal
        update_scoring_controls(self.options, is_causal)
        self.masked_model_label.setVisible(not is_causal)
        texts = tuple(field.text() for field in (self.first_field, self.second_field) if field.text().strip())
        return self.options.apply_values(MinimalPairRequest(texts))

    def draw_result(self, result: MinimalPairResult) -> None:
        self.preference_panel.show_figure(plot_preference, result)
        self.word_panel.show_figure(plot_word_surprisal, result)

    def _open_in_view(self, tab: str, mode: str = "") -> None:
        """Put the sentences in the sentence bar, and show the view with these stable ids."""
        if result := self.result:
            self.context.show_contrast([score.sentence.text for score in result.scores])
            self.context.show_view(tab, mode)


VIEWS = (MinimalPairView,)
