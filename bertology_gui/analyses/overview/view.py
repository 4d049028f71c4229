"""The Sentence tab."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt

from bertology_gui.analyses.overview import OverviewRequest, OverviewResult, build_surprisal_request
from bertology_gui.analyses.overview.spec import OVERVIEW
from bertology_gui.analyses.prediction import PredictionRequest
from bertology_gui.analyses.prediction.candidates_input import format_candidates
from bertology_gui.analyses.prediction.spec import PREDICTION, PredictionDisplayOptions
from bertology_gui.analyses.surprisal.spec import SURPRISAL, SurprisalDisplayOptions
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.formats.corpora.treebank import EMPTY_FIELD
from bertology_gui.framework.spec import Invocation
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.text.segmentation import split_list
from bertology_gui.widgets.controls.control_names import IS_IN_HISTORY
from bertology_gui.widgets.controls.text_fields import LineField
from bertology_gui.widgets.jobs.query import AnalysisQuery
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.view_frame import stack_with_fitted_top
lazy from bertology_gui.analyses.decisions.plot import plot_answer_span
lazy from bertology_gui.analyses.overview.plot import plot_pair_tiers, plot_tiers
lazy from bertology_gui.analyses.prediction.plot import plot_logit_lens

_TASK_GUIDE = (
    "This model was fine-tuned for a task, and gives a label or an answer instead of words. For inference, press Pair "
    "and type a premise and a hypothesis; for question answering, a question and a passage. With a tagger, click a "
    "word.\n\n"
    "Tokens (subwords) are the units that the model reads.\n\n"
    "A high probability does not mean that the answer is right: such models are sure of nonsense too. The Saliency and "
    "Challenges tabs show what an answer rests on."
)
_PAIR_COMMANDS_NOTE = "The first line gives the predictions, and the others the surprisals of A and of B."


class OverviewView(AnalysisView[OverviewRequest, OverviewResult]):
    """Shows the tiers of the sentence, or of both sentences of a pair, and the predictions for the selected word."""

    spec = OVERVIEW
    uses_sentence = True
    is_prefetched = True
    tab_title = "Sentence"
    guide_text = (
        "Click a word to hide it, or type ___, and see what the model expects there. Coloured bars have a curve in "
        "the chart. A prediction such as -s would attach to the word before.\n\n"
        "Tokens (subwords) are the units that the model reads. Surprisal is how unexpected a word is: each bit halves "
        "its probability. A masked model sees both sides of a word, so it gives pseudo-surprisal, which is not a "
        "reader's; a left-to-right model's surprisal is corrected for where words begin and end, so it differs a "
        "little from the probability below.\n\n"
        "The logit lens reads each layer as if it were the last. Low layers were never trained for that, so a poor "
        "rank there does not show that the knowledge is absent."
    )

    def build_widgets(self) -> None:
        self.second_sentence_query = self.add_query(OVERVIEW.run)
        self.prediction_query = self.add_query(PREDICTION.run)
        self.tier_panel = self.add_panel("Words", fit_to_content=True)
        self.prediction_panel = self.add_panel("Predictions")
        # For a question-answering model, this panel shows the answer in its passage.
        self.logit_lens_panel = self.add_panel("Logit lens")
        splitter = create_splitter(Qt.Orientation.Horizontal, (self.prediction_panel, 5), (self.logit_lens_panel, 5))
        self.arrange_widgets(stack_with_fitted_top(self.tier_panel, splitter))
        self.candidate_field = LineField("Separated by commas")
        self.candidate_field.setProperty(IS_IN_HISTORY, True)
        self.candidate_field.text_committed.connect(self._store_candidates)
        self.controls.add_control("Compare your own words", self.candidate_field, owns_value=False)
        self.options.include_options(PredictionRequest)
        self.options.add_controls("top_k", "method")

    @property
    def _is_masked_language_model(self) -> bool:
        return not self.model.task and not self.model.entry.is_causal

    def build_request(self) -> OverviewRequest:
        sentence = self.selection.pair[0] if self.selection.pair else self.get_sentence()
        method = self.options.get_value("method") if self._is_masked_language_model else None
        probe_path = next(iter(self.context.probes.find_paths("upos")), None)
        return OverviewRequest(sentence, method=method, probe_path=probe_path)

    def build_secondary_requests(self, request: OverviewRequest) -> Mapping[AnalysisQuery[Any, Any], Any]:
        pair = self.selection.pair
        return {
            self.second_sentence_query: replace(request, sentence=pair[1]) if pair else None,
            self.prediction_query: self._build_prediction_request(),
        }

    def draw_result(self, result: OverviewResult) -> None:
        self._update_controls()
        self._draw_tiers(result)
        self._draw_predictions()

    def handle_click(self, hit: HitTestResult) -> None:
        if self.selection.pair and hit.word_index is not None:
            self.selection.select_in_pair(hit.key, hit.word_index)
        else:
            super().handle_click(hit)

    def list_invocations(self, result: OverviewResult) -> list[Invocation]:
        """Return the prediction, and the surprisal of each sentence if there are two or the prediction failed."""
        score_invocations = self._list_score_invocations(result)
        if self.prediction_query.error:
            return score_invocations
        prediction_job = self.prediction_query.job
        if not prediction_job or not prediction_job.result:
            return []
        invocation = Invocation(PREDICTION, prediction_job.request)
        if self.selection.pair and score_invocations:
            return [replace(invocation, notes=[_PAIR_COMMANDS_NOTE]), *score_invocations]
        return [invocation]

    def _list_score_invocations(self, result: OverviewResult) -> list[Invocation]:
        """Return an invocation for each sentence's surprisal tier, or none unless every sentence has that tier."""
        if not self.model.entry.predicts_words:
            return []
        requests = [result.request]
        if self.selection.pair:
            if not (second_result := self.second_sentence_query.result):
                return []
            requests.append(second_result.request)
        display_options = SurprisalDisplayOptions(level="word")
        return [Invocation(SURPRISAL, build_surprisal_request(request), display_options) for request in requests]

    def _build_prediction_request(self) -> PredictionRequest:
        task = self.model.task
        word_index = self.selection.focus_index if task in (None, ModelTask.TAGS) else None
        candidates = () if task else self.selection.candidates
        return self.options.apply_values(
            PredictionRequest(self.get_sentence(), word_index=word_index, candidates=candidates)
        )

    def _store_candidates(self) -> None:
        self.selection.set_candidates(split_list(self.candidate_field.text()))

    def _update_controls(self) -> None:
        """Show the selected word's candidates, and the guide and controls that apply to the model."""
        candidates = [word for word in self.selection.candidates if word]
        if split_list(self.candidate_field.text()) != candidates:
            self.candidate_field.set_text_silently(format_candidates(candidates))
        self.controls.set_guide(_TASK_GUIDE if self.model.task else self.guide_text)
        self.options.set_visible("method", self._is_masked_language_model)
        self.controls.set_control_visible(self.candidate_field, not self.model.task)

    def _draw_tiers(self, result: OverviewResult) -> None:
        selection = self.selection
        word_index = selection.focus_index if self.model.task in (None, ModelTask.TAGS) else selection.word
        if not selection.pair:
            gold_sentence = selection.gold_sentence
            gold_upos = gold_sentence.upos if gold_sentence and set(gold_sentence.upos) != {EMPTY_FIELD} else None
            self.tier_panel.show_figure(plot_tiers, result, word_index, gold_upos)
        elif second_result := self.second_sentence_query.result:
            self.tier_panel.show_figure(plot_pair_tiers, (result, second_result), selection.side_index, word_index)
        elif error := self.second_sentence_query.error:
            self.tier_panel.show_message(f"Sentence B: {self.explain_error(error).text}")
        else:
            self.tier_panel.mark_pending()

    def _draw_predictions(self) -> None:
        task = self.model.task
        self.logit_lens_panel.setVisible(task in (None, ModelTask.ANSWERS))
        if result := self.prediction_query.result:
            self.prediction_panel.show_figure(PREDICTION.plot_result, result, PredictionDisplayOptions())
            if task == ModelTask.ANSWERS:
                self.logit_lens_panel.show_figure(plot_answer_span, result)
            elif not task:
                self.logit_lens_panel.show_figure(plot_logit_lens, result, self.selection.layer)
        elif error := self.prediction_query.error:
            self.prediction_panel.show_message(*self.explain_error(error))
            self.logit_lens_panel.show_message("There is no prediction to follow.")
        else:
            self.prediction_panel.mark_pending()
            self.logit_lens_panel.mark_pending()


VIEWS = (OverviewView,)
