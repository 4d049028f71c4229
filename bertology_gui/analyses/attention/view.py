"""The Attention tab's view of the sentence."""

from dataclasses import replace

from PySide6.QtCore import Qt

from bertology_gui.analyses.attention import (
    LABELS_BY_PATTERN,
    AttentionRequest,
    AttentionResult,
    AttentionUnit,
    rank_heads,
)
from bertology_gui.analyses.attention.ranking_widget import HeadRankingList, HeadRankingRow
from bertology_gui.analyses.attention.spec import ATTENTION, AttentionDisplayOptions
from bertology_gui.analyses.heads import HeadsRequest, HeadsResult
from bertology_gui.analyses.heads.labels import build_head_labels, get_head_label_texts
from bertology_gui.analyses.heads.serialization import load_built_in_heads
from bertology_gui.analyses.heads.spec import HEADS
from bertology_gui.engine.inputs import HeadId
from bertology_gui.framework.spec import Invocation
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.text.alignment import NO_WORD_ID
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.head_ablation import HeadAblationBox
from bertology_gui.widgets.primitives import create_label, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.attention.plot import HeadPlotOptions, plot_head, plot_head_grid, plot_query_key

_MAX_RANKED_HEADS = 20
_MAX_FOOTNOTE_ROLES = 3
# The ranking criteria besides the attention patterns: the role in a corpus, and the weight between two selected units.
_ROLE_CRITERION = "role"
_LINK_CRITERION = "link"


def _describe_roles(corpus_result: HeadsResult | None, plot_options: HeadPlotOptions) -> str:
    """Return a footnote with the displayed head's roles in a corpus, or an empty string if it has none."""
    if corpus_result is None or plot_options.summary != "head":
        return ""
    roles = get_head_label_texts(corpus_result, plot_options.layer, plot_options.head)
    return f"In {corpus_result.corpus_sample.title}: {'; '.join(roles[:_MAX_FOOTNOTE_ROLES])}." if roles else ""


class AttentionView(AnalysisView[AttentionRequest, AttentionResult]):
    """Shows a thumbnail of every head, the selected head's weights, and a ranking of the heads."""

    spec = ATTENTION
    uses_sentence = True
    is_prefetched = True
    tab_title = "Attention"
    guide_text = (
        "Click a head, or walk with the arrow keys. Click a word on the left to follow its links; add one on the "
        "right to see which heads join the two.\n\n"
        "Attention shows where a head looks, not whether that changes the answer: to find out, ablate the head, which "
        "sets its output to zero. Idle heads rest on special tokens."
    )

    def build_widgets(self) -> None:
        # The head that is shown while none is selected. It is chosen once for each generation of the session.
        self._default_head = (1, 1)
        self._default_head_generation = 0
        # The units of the displayed result, and the indices of the selected attending and attended unit among them.
        self._units: list[AttentionUnit] = []
        self._source_index: int | None = None
        self._target_index: int | None = None
        self.head_panel = self.add_panel("Head")
        self.grid_panel = self.add_panel("All heads")
        self.query_key_panel = self.add_panel("Query · key")
        self.query_key_panel.hide()
        head_splitter = create_splitter(Qt.Orientation.Vertical, (self.head_panel, 7), (self.query_key_panel, 3))
        self.arrange_widgets(create_splitter(Qt.Orientation.Horizontal, (self.grid_panel, 5), (head_splitter, 5)))
        self.options.add_controls("summary", "style")
        self.ablation_box = HeadAblationBox(self.context.session, self.selection)
        self.controls.add_control("Ablate this head", self.ablation_box, owns_value=False)
        self.options.add_controls("segment_indices", "by_token", "include_special_tokens")
        self._add_ranking_controls()
        self.gold_label = create_label(style="muted", word_wrap=True)
        self.controls.add_control("", self.gold_label)
        self.result_controls = [self.source_choice, self.target_choice, self.ranking_list, self.ablation_box]

    def _add_ranking_controls(self) -> None:
        self.criterion_choice = ChoiceBox({})
        self.source_choice = ChoiceBox({})
        self.source_choice.activated.connect(lambda: self._select_units(self.source_choice.value, self._target_index))
        self.target_choice = ChoiceBox({})
        self.target_choice.activated.connect(lambda: self._select_units(self._source_index, self.target_choice.value))
        self.ranking_list = HeadRankingList()
        self.ranking_list.head_selected.connect(self._show_head)
        self.empty_ranking_label = create_label(style="muted", word_wrap=True)
        self.controls.add_control("Rank heads by", self.criterion_choice)
        self.controls.add_control("From", self.source_choice, owns_value=False)
        self.controls.add_control("To", self.target_choice, owns_value=False)
        self.controls.add_control("", self.ranking_list)
        self.controls.add_control("", self.empty_ranking_label)

    @property
    def default_layer(self) -> int:
        return self._default_head[0]

    @property
    def displayed_head(self) -> HeadId:
        """The layer and head that the figures show, both counted from 1."""
        return max(1, self.layer), self.selection.head or self._default_head[1]

    @property
    def _has_selected_link(self) -> bool:
        return self._source_index is not None and self._target_index is not None

    def build_request(self) -> AttentionRequest:
        return self.options.apply_values(AttentionRequest(self.get_sentence()))

    def get_display_options(self) -> AttentionDisplayOptions:
        layer, head = self.displayed_head
        display_options = self.options.apply_values(AttentionDisplayOptions(layer=layer))
        return replace(display_options, head=head) if display_options.summary == "head" else display_options

    def list_invocations(self, result: AttentionResult) -> list[Invocation]:
        notes = ["It gives both sentences, not only the direction shown."] if result.request.segment_indices else []
        return [Invocation(self.spec, result.request, self.get_display_options(), notes=notes)]

    def draw_result(self, result: AttentionResult) -> None:
        if self._default_head_generation != self.context.session.generation:
            self._default_head = result.select_default_head(self.selection.focus_index)
            self._default_head_generation = self.context.session.generation
        self._sync_units_with_selection(result)
        corpus_result = self._find_corpus_result()
        self._draw_figures(result, corpus_result)
        self.ablation_box.set_head(self.displayed_head)
        self.options.set_visible("segment_indices", result.sentence.second_start is not None)
        self._update_gold_label()
        self._update_ranking(result, corpus_result)

    def handle_click(self, hit: HitTestResult) -> None:
        """Select the head or the units that were clicked. A second click on a unit deselects it."""
        if hit.layer is not None and hit.head is not None:
            self._show_head(hit.layer, hit.head)
        elif hit.source_index is not None and hit.target_index is not None:
            self._select_units(hit.source_index, hit.target_index)
        elif hit.source_index is not None:
            self._select_units(None if hit.source_index == self._source_index else hit.source_index, self._target_index)
        else:
            self._select_units(self._source_index, None if hit.target_index == self._target_index else hit.target_index)

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        layer, head = self.displayed_head
        self.select_head(layer + vertical_step, head + horizontal_step)

    def reset_to_defaults(self) -> None:
        self._target_index = None
        super().reset_to_defaults()

    def _draw_figures(self, result: AttentionResult, corpus_result: HeadsResult | None) -> None:
        layer, head = self.displayed_head
        summary = self.options.get_value("summary")
        style = self.options.get_value("style")
        plot_options = HeadPlotOptions(layer, head, summary, style, self._source_index, self._target_index)
        shows_query_key = self._has_selected_link and summary == "head"
        self.query_key_panel.setVisible(shows_query_key)
        if shows_query_key:
            self.query_key_panel.show_figure(
                plot_query_key, result, layer, head, self._source_index, self._target_index
            )
        self.grid_panel.show_figure(plot_head_grid, result, HeadPlotOptions(layer, head, summary))
        self.head_panel.show_figure(plot_head, result, plot_options, _describe_roles(corpus_result, plot_options))

    def _find_corpus_result(self) -> HeadsResult | None:
        """Return the head analysis of the open corpus, or else the built-in one for this model, if either exists."""
        if (corpus := self.context.corpus.corpus) is not None:
            # None selects the job with the currently ablated heads, and () that of the intact model.
            for ablated_heads in (None, ()):
                job = self.context.jobs.find_job(HEADS, HeadsRequest(corpus), self.model.entry.name, ablated_heads)
                if job and job.result:
                    return job.result
        return load_built_in_heads(self.model.fingerprint)

    def _update_gold_label(self) -> None:
        """Show the selected word's dependency relation, if the sentence has a gold tree."""
        gold_sentence = self.selection.gold_sentence
        word_index = self.selection.word
        text = ""
        if gold_sentence and gold_sentence.heads and word_index is not None:
            forms = gold_sentence.sentence.forms
            role = "the root"
            if head_position := gold_sentence.heads[word_index]:
                role = f"{gold_sentence.relations[word_index]} of {quote_text(forms[head_position - 1])}"
            text = f"In the gold tree, {quote_text(forms[word_index])} is {role}."
        self.gold_label.setText(text)
        self.gold_label.setVisible(bool(text))

    def _sync_units_with_selection(self, result: AttentionResult) -> None:
        """Make the attending unit the selected word or one of its tokens. With no word, it may be a special token."""
        if result.units != self._units:
            self._units = result.units
            self._source_index = None
            self._target_index = None
        word_index = self.selection.word
        if self._source_index not in result.source_indices or self._get_word_index(self._source_index) != word_index:
            word_units = (index for index in result.source_indices if result.units[index].word_index == word_index)
            self._source_index = next(word_units, None)
        if self._target_index not in result.target_indices:
            self._target_index = None

    def _get_word_index(self, unit_index: int | None) -> int | None:
        """Return the index of the unit's word, or None for no unit or a special token."""
        if unit_index is None or self._units[unit_index].word_index == NO_WORD_ID:
            return None
        return self._units[unit_index].word_index

    def _build_ranking(self, result: AttentionResult, corpus_result: HeadsResult | None) -> list[HeadRankingRow]:
        """Return the top heads by the selected criterion, without those that score zero."""
        criterion = self.criterion_choice.value
        if corpus_result and criterion == _ROLE_CRITERION:
            return [
                HeadRankingRow((label.layer, label.head), f"{label.layer}-{label.head}  {label.text}")
                for label in build_head_labels(corpus_result)
            ]
        if criterion != _LINK_CRITERION:
            scores = result.scores_by_pattern[criterion]
        elif self._has_selected_link:
            scores = result.weights[:, :, self._source_index, self._target_index]
        else:
            return []
        score_unit = "nats" if criterion == "broad" else "weight"
        return [
            HeadRankingRow((layer, head), f"Head {layer}-{head}\t{score:.2f} {score_unit}")
            for layer, head, score in rank_heads(scores)[:_MAX_RANKED_HEADS]
            if score > 0
        ]

    def _update_ranking(self, result: AttentionResult, corpus_result: HeadsResult | None) -> None:
        """Fill the list of criteria, the lists of units for a link, and the ranking."""
        labels_by_criterion = {}
        if corpus_result:
            labels_by_criterion[_ROLE_CRITERION] = f"Role in {corpus_result.corpus_sample.title.removeprefix('UD ')}"
        labels_by_criterion |= LABELS_BY_PATTERN | {_LINK_CRITERION: "Linking two words"}
        self.criterion_choice.set_options(labels_by_criterion)
        ranks_by_link = self.criterion_choice.value == _LINK_CRITERION
        for choice, unit_indices, selected_index in (
            (self.source_choice, result.source_indices, self._source_index),
            (self.target_choice, result.target_indices, self._target_index),
        ):
            self.controls.set_control_visible(choice, ranks_by_link)
            if ranks_by_link:
                labels_by_index = {index: result.units[index].label for index in unit_indices}
                choice.set_options({None: "Choose…"} | labels_by_index, selected_index)
        rows = self._build_ranking(result, corpus_result)
        self.ranking_list.show_rows(rows, self.displayed_head)
        lacks_link = ranks_by_link and not self._has_selected_link
        self.empty_ranking_label.setText("Choose two words." if lacks_link else "No head does this here.")
        self.empty_ranking_label.setVisible(not rows)

    def _show_head(self, layer: int, head: int) -> None:
        """Select the head, and show it in place of any summary."""
        self.selection.set_indices(layer=layer, head=head)
        self.options.get_choice("summary").select_value("head")

    def _select_units(self, source_index: int | None, target_index: int | None) -> None:
        """Select the attending and the attended unit. With both, rank the heads by the weight between them."""
        self._source_index = source_index
        self._target_index = target_index
        if self._has_selected_link:
            self.criterion_choice.set_value(_LINK_CRITERION)
        self.selection.set_indices(word=self._get_word_index(source_index))
        self.refresh_view()


VIEWS = (AttentionView,)
