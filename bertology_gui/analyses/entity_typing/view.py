"""The Words tab's views of entity types: one term's, and the accuracy on a corpus."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt

from bertology_gui.analyses.entity_typing.evaluation import (
    COMBINED_METHOD,
    MAJORITY_METHOD,
    EntityScoresRequest,
    EntityScoresResult,
    get_method_label,
)
from bertology_gui.analyses.entity_typing.spec import ENTITY, ENTITY_SCORES
from bertology_gui.analyses.entity_typing.term_typing import (
    MAX_TERM_WORD_COUNT,
    EntityRequest,
    EntityResult,
    expand_to_proper_name,
    find_default_term_index,
    get_term_text,
    is_content_word,
)
from bertology_gui.framework.spec import Invocation
from bertology_gui.plotting.canvas import HitTestResult, truncate_text
from bertology_gui.resources import read_toml
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.entry_table import EntryTable
from bertology_gui.widgets.primitives import create_button, create_link, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.corpus_controls import CaseChoice, build_corpus_error, show_example_set
from bertology_gui.widgets.views.corpus_source import CorpusSource
from bertology_gui.widgets.views.messages import RunPrompt
from bertology_gui.widgets.views.selected_word import select_corpus_word
from bertology_gui.widgets.views.view_frame import ViewFrame, stack_with_fitted_top
lazy from bertology_gui.analyses.concordance.plot import plot_word_selector
lazy from bertology_gui.analyses.entity_typing.plot import (
    plot_signature,
    plot_type_confusions,
    plot_type_distribution,
    plot_typing_accuracy,
)
lazy from bertology_gui.analyses.entity_typing.seeds_dialog import EntityTypingConfig, SeedsDialog, load_typing_config

_MISSING_CORPUS_MESSAGE = "Open a corpus with entities: IOB2 tags, as in Universal NER, or Entity brackets, as in GUM."
# The case of all of a method's errors. Every other case is a cell of its confusion matrix.
_ALL_ERRORS_CASE = ()


class SeedsControl:
    """Adds a `button` to `view` that opens the editor of the seed words, which both views share."""

    def __init__(self, view: ViewFrame) -> None:
        self._view = view
        self.button = create_button("", self._open_dialog)
        view.controls.add_control("Seed words…", self.button)

    def load_config(self) -> EntityTypingConfig:
        """Return the stored seed words and frame, and show on the button whether they are the built-in ones."""
        config = load_typing_config()
        self.button.setText(f"Seed words: {config.origin}…")
        return config

    def _open_dialog(self) -> None:
        dialog = SeedsDialog(self._view.context.exporter, self._view)
        if dialog.exec():
            self._view.refresh_view()
        dialog.deleteLater()


def _list_term_ranges(sentence: Sentence, word_index: int) -> list[range]:
    """Return the ranges of words that contain `word_index` and could be a term, shortest first."""
    segment = next(segment for segment in sentence.segment_ranges if word_index in segment)
    term_ranges = []
    for word_count in range(1, MAX_TERM_WORD_COUNT + 1):
        min_start = max(segment.start, word_index - word_count + 1)
        max_start = min(word_index, segment.stop - word_count)
        term_ranges += [range(start, start + word_count) for start in range(min_start, max_start + 1)]
    return term_ranges


class EntityView(AnalysisView[EntityRequest, EntityResult]):
    """Shows the two signatures of a term of the sentence, and its distribution over types."""

    spec = ENTITY
    uses_sentence = True
    tab_title = "Words"
    mode_name = "Entities"
    scope_name = "A term"
    guide_text = (
        "Click a name in your sentence, even an invented one. The model is asked what else could stand in its place, "
        "and what it is with no context. Each prediction takes its type from the seed words that it lies near; nothing "
        "is trained.\n\n"
        "Where the two diamonds disagree, the context and the name's own letters point different ways. The start token "
        "often says much the same of every term.\n\n"
        "Shares are weights of evidence, not probabilities. Every term gets some type, even one that names nothing."
    )

    def build_widgets(self) -> None:
        self.sentence_panel = self.add_panel("Term", fit_to_content=True)
        self.context_panel = self.add_panel("In context")
        self.frame_panel = self.add_panel("Alone")
        self.types_panel = self.add_panel("Type")
        splitter = create_splitter(
            Qt.Orientation.Horizontal, (self.context_panel, 3), (self.frame_panel, 3), (self.types_panel, 4)
        )
        self.arrange_widgets(stack_with_fitted_top(self.sentence_panel, splitter))
        self.term_choice = ChoiceBox({})
        self.controls.add_control("Term", self.term_choice)
        self.seeds_control = SeedsControl(self)
        self.controls.add_control("", create_link("Try an invented name", self.show_example))
        # The last sentence in which the user selected a word in this view.
        self._clicked_sentence: Sentence | None = None
        # The sentence and word index whose terms `term_choice` lists.
        self._term_anchor: tuple[Sentence, int] | None = None

    def show_example(self) -> None:
        example = read_toml("words.toml")["entities"]
        self.context.show_sentence(Sentence.typed(example["text"]))
        self.selection.set_indices(word=example["word"] - 1)

    def build_request(self) -> EntityRequest:
        sentence = self.get_sentence()
        self._update_term_choice(sentence)
        config = self.seeds_control.load_config()
        return EntityRequest(sentence, term=self.term_choice.value, seeds=config.seeds, frame=config.frame)

    def draw_result(self, result: EntityResult) -> None:
        self.sentence_panel.show_figure(plot_word_selector, result.sentence, result.term, "Click the term")
        self.context_panel.show_figure(plot_signature, result, True)
        self.frame_panel.show_figure(plot_signature, result, False)
        self.types_panel.show_figure(plot_type_distribution, result)

    def handle_click(self, hit: HitTestResult) -> None:
        if hit.word_index is not None:
            self._select_word(hit.word_index)

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Select the word to the left or right."""
        if horizontal_step and (sentence := self.selection.sentence):
            step = -horizontal_step if sentence.is_right_to_left else horizontal_step
            self._select_word(min(max(self._get_word_index(sentence) + step, 0), len(sentence.words) - 1))

    def list_invocations(self, result: EntityResult) -> list[Invocation]:
        # The command line states a term by its text and position, and not by a range.
        return [Invocation(self.spec, replace(result.request, term=result.term_text, word_index=result.term.start))]

    def _select_word(self, word_index: int) -> None:
        self._clicked_sentence = self.selection.sentence
        self.selection.set_indices(word=word_index)
        self.refresh_view()

    def _get_word_index(self, sentence: Sentence) -> int:
        """Return the word that the term contains. A function word or punctuation counts only if selected here."""
        word_index = self.selection.word
        if word_index is None:
            return find_default_term_index(sentence)
        if self._clicked_sentence == sentence or is_content_word(sentence.words[word_index].form):
            return word_index
        return find_default_term_index(sentence)

    def _update_term_choice(self, sentence: Sentence) -> None:
        """If the sentence or the word has changed, list the terms that contain the word, and select its whole name."""
        word_index = self._get_word_index(sentence)
        if self._term_anchor == (sentence, word_index):
            return
        self._term_anchor = (sentence, word_index)
        default_term = expand_to_proper_name(sentence, word_index)
        terms = (default_term, *_list_term_ranges(sentence, word_index))
        self.term_choice.set_options(
            {term: truncate_text(get_term_text(sentence, term)) for term in terms}, default_term
        )


def _format_span_cells(result: EntityScoresResult, methods: list[str], span_index: int) -> list[str]:
    """Return a span's text, its gold type, and each method's prediction with a mark if it is wrong."""
    span = result.spans[span_index]
    gold_name = result.get_type_name(result.gold_types[span_index])
    cells = [get_term_text(span.sentence.sentence, span.word_range), gold_name]
    for method in methods:
        predicted_name = result.get_type_name(result.predictions_by_method[method][span_index])
        cells.append(predicted_name if predicted_name in ("", gold_name) else f"✗ {predicted_name}")
    return cells


def _list_confusion_cases(result: EntityScoresResult, method: str) -> dict[tuple[int, ...], str]:
    """Return the title of _ALL_ERRORS and of each non-empty cell of the method's confusion matrix."""
    counts = result.compute_confusion_matrix(method)
    type_names = [*result.type_names, "(none)"]
    titles_by_case: dict[tuple[int, ...], str] = {_ALL_ERRORS_CASE: "All errors"}
    for gold_index, predicted_index in np.argwhere(counts).tolist():
        cell = (gold_index, predicted_index)
        titles_by_case[cell] = f"{type_names[gold_index]} as {type_names[predicted_index]}: {counts[cell]:,}"
    return titles_by_case


class EntityAccuracyView(AnalysisView[EntityScoresRequest, EntityScoresResult]):
    """Shows each method's accuracy on the corpus's spans, one method's confusions, and every span's predictions."""

    spec = ENTITY_SCORES
    tab_title = "Words"
    mode_name = "Entities"
    scope_name = "Accuracy"
    guide_text = (
        "The corpus's own spans are given, so this tests typing, not finding. Only its types can be predicted. Click a "
        "bar for its errors, and a cell for its sentences.\n\n"
        "The probe was trained on thousands of labelled names; the other methods have only the seed words. The "
        "majority baseline always answers with the commonest type.\n\n"
        "If you change the seeds to do better on these sentences, test them on others. Of train, dev and test files "
        "opened together, the last is scored."
    )

    def build_widgets(self) -> None:
        self.accuracy_panel = self.add_panel("Accuracy")
        self.confusions_panel = self.add_panel("Confusions")
        self.span_table = EntryTable("Spans")
        self.span_table.entry_selected.connect(self._open_span)
        splitter = create_splitter(Qt.Orientation.Horizontal, (self.accuracy_panel, 6), (self.confusions_panel, 4))
        self.arrange_widgets(create_splitter(Qt.Orientation.Vertical, (splitter, 5), (self.span_table, 5)))
        self.seeds_control = SeedsControl(self)
        self.method_choice = ChoiceBox({})
        self.controls.add_control("Confusions of", self.method_choice)
        self.result_controls.append(self.method_choice)
        self.case_choice = CaseChoice(self, self._select_case)
        self.corpus_source = CorpusSource(self)
        # The result whose spans `span_table` lists.
        self._span_table_result: EntityScoresResult | None = None
        # A selection applies only to the result and method in which it was made.
        self._selected_cases_by_matrix: dict[tuple[EntityScoresResult, str], tuple[int, ...]] = {}

    def build_request(self) -> EntityScoresRequest:
        config = self.seeds_control.load_config()
        corpus = self.corpus_source.require_corpus(_MISSING_CORPUS_MESSAGE)
        if self.context.corpus.corpus and "mention" not in self.context.corpus.tasks:
            raise build_corpus_error(self.context, f"{corpus.title} has no entities. {_MISSING_CORPUS_MESSAGE}")
        return self.options.apply_values(EntityScoresRequest(corpus, seeds=config.seeds, frame=config.frame))

    def build_run_prompt(self, request: EntityScoresRequest) -> RunPrompt | None:
        prompt_text = f"How often does {self.model.entry.title} type the names of {request.corpus.title} rightly?"
        return self.corpus_source.build_run_prompt(request, prompt_text, "Type the names")

    def describe_activity(self) -> str:
        return self.corpus_source.describe_activity()

    def draw_result(self, result: EntityScoresResult) -> None:
        self.method_choice.set_options({method: get_method_label(method) for method in result.predictions_by_method})
        method = self.method_choice.value
        selected_case = self._selected_cases_by_matrix.get((result, method))
        self.accuracy_panel.show_figure(plot_typing_accuracy, result, method)
        self.confusions_panel.show_figure(plot_type_confusions, result, method, selected_case)
        self.case_choice.set_cases(_list_confusion_cases(result, method), selected_case)
        if result is not self._span_table_result:
            self._list_spans(result)

    def handle_click(self, hit: HitTestResult) -> None:
        """List the errors of a method's bar, or the spans of a cell of the confusion matrix."""
        if isinstance(hit.key, str):
            self.method_choice.set_value(hit.key)
            self._select_case(_ALL_ERRORS_CASE)
        else:
            self._select_case(hit.key)

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Ignore the key, since this view has no layers."""

    def list_invocations(self, result: EntityScoresResult) -> list[Invocation]:
        notes = ["It scores the whole corpus, not the sample."] if result.corpus_sample.is_sample else []
        return [Invocation(self.spec, result.request, notes=notes)]

    def _list_spans(self, result: EntityScoresResult) -> None:
        self._span_table_result = result
        methods = [method for method in result.predictions_by_method if method != MAJORITY_METHOD]
        is_correct = result.predictions_by_method[COMBINED_METHOD] == result.gold_types
        span_indexes = np.argsort(is_correct, kind="stable").tolist()
        self.span_table.show_entries(
            "Spans, errors first",
            ("Term", "Gold", *methods),
            span_indexes,
            partial(_format_span_cells, result, methods),
        )

    def _open_span(self, span_index: int) -> None:
        if self._span_table_result:
            span = self._span_table_result.spans[span_index]
            select_corpus_word(self.context, span.sentence, span.word_range.start)

    def _select_case(self, case: tuple[int, ...]) -> None:
        if result := self.result:
            method = self.method_choice.value
            self._selected_cases_by_matrix = {(result, method): case}
            show_example_set(self, result.find_examples(method, case))


VIEWS = (EntityView, EntityAccuracyView)
