"""The Probes tab's view of the sentence."""

from dataclasses import replace

from PySide6.QtCore import Qt

from bertology_gui.analyses.probing.spec import TAGGING
from bertology_gui.analyses.probing.tags import TagsRequest, TagsResult
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.probes.tasks import SECOND_SPAN_ROLES_BY_TASK, get_task_title, iter_annotations
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.controls.probe_choice import ProbeChoice
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.probing.plot import plot_stored_label_scores
lazy from bertology_gui.analyses.probing.tags_plot import plot_layer_labels


class TaggingView(AnalysisView[TagsRequest, TagsResult]):
    """Shows each layer's label for each word, beside the probes' stored test scores."""

    spec = TAGGING
    uses_sentence = True
    is_prefetched = True
    tab_title = "Probes"
    guide_text = (
        "A probe is a simple classifier that reads one layer. The grid shows what each layer's probe calls your "
        "words; the chart shows how often it is right on a test corpus.\n\n"
        "The control task gives each word type a random label, so it can only be memorised. The gap above it, and "
        "above the per-word majority baseline (each word's most frequent label in training), is what the layer adds. "
        "The majority baseline gives all words one label. Most words are no entity (O), so there look at F1 instead."
        "\n\n"
        "A probe shows that information can be read from a layer, not that the model uses it. Away from the "
        "languages of its training corpus, its accuracy is unknown. To train your own, choose Corpus above."
    )

    def build_widgets(self) -> None:
        self.labels_panel = self.add_panel("Labels by layer")
        self.accuracy_panel = self.add_panel("Accuracy by layer")
        self.arrange_widgets(
            create_splitter(Qt.Orientation.Horizontal, (self.labels_panel, 15), (self.accuracy_panel, 10))
        )
        self.options.add_controls("task", "partner_index")
        self.probe_choice = ProbeChoice(self.controls, self.context.probes)
        # The task and sentence for which the list of partners was filled.
        self._second_word_context: tuple[str, Sentence] | None = None

    @property
    def default_layer(self) -> int:
        return self.result.best_layer if self.result else 0

    def select_subject(self, subject: str) -> None:
        if subject in self.context.probes.tasks:
            self.options.get_choice("task").set_options(self._get_task_titles(), subject)

    def build_request(self) -> TagsRequest:
        sentence = self.get_sentence()
        self.options.get_choice("task").set_options(self._get_task_titles())
        task = self.options.get_value("task")
        is_pair_task = task in SECOND_SPAN_ROLES_BY_TASK
        self.options.set_visible("partner_index", is_pair_task)
        if is_pair_task and self._second_word_context != (task, sentence):
            self._update_second_word_choice(task, sentence)
        self.probe_choice.update_options(task)
        request = self.options.apply_values(TagsRequest(sentence, probe_path=self.context.probes.get_active_path(task)))
        return request if is_pair_task else replace(request, partner_index=None)

    def draw_result(self, result: TagsResult) -> None:
        selection = self.selection
        self.probe_choice.update_options(result.task, result.probes, sentence=selection.sentence)
        self.labels_panel.show_figure(plot_layer_labels, result, self.layer, selection.word, selection.gold_sentence)
        if corpus_title := self.probe_choice.corpus_choice.value:
            self.accuracy_panel.show_figure(
                plot_stored_label_scores, result.probes, result.task, corpus_title, self.layer
            )
        else:
            self.accuracy_panel.show_message("These probes have no test scores for this label.")

    def _get_task_titles(self) -> dict[str, str]:
        return {task: get_task_title(task) for task in self.context.probes.tasks or ["upos"]}

    def _update_second_word_choice(self, task: str, sentence: Sentence) -> None:
        """Offer the words of `sentence` as partners, and select the default one."""
        self._second_word_context = (task, sentence)
        second_word_choice = self.options.get_choice("partner_index")
        self.controls.set_caption(second_word_choice, SECOND_SPAN_ROLES_BY_TASK[task].capitalize())
        labels_by_index = {
            word_index: f"{word_index + 1}. {truncate_text(form, 24)}" for word_index, form in enumerate(sentence.forms)
        }
        second_word_choice.set_options(labels_by_index, self._find_default_second_word(task))

    def _find_default_second_word(self, task: str) -> int:
        """Return the index of the selected word's gold partner, else of the first gold partner, else of the focus."""
        gold_sentence = self.selection.gold_sentence
        annotations = iter_annotations(task, gold_sentence) if gold_sentence else ()
        index_pairs = [(word_span[0], second_span[0]) for (word_span, second_span), _ in annotations]
        for word_index, second_word_index in index_pairs:
            if word_index == self.selection.word:
                return second_word_index
        return index_pairs[0][1] if index_pairs else self.selection.focus_index
