"""The Words tab's views of the input embeddings: neighbours and analogies."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt

from bertology_gui.analyses.static_embeddings.analogies import AnalogyRequest, AnalogyResult
from bertology_gui.analyses.static_embeddings.analogy_scores import (
    AnalogyOutcome,
    AnalogyScoresRequest,
    AnalogyScoresResult,
)
from bertology_gui.analyses.static_embeddings.inputs import read_question_file
from bertology_gui.analyses.static_embeddings.neighbours import NeighboursRequest, NeighboursResult
from bertology_gui.analyses.static_embeddings.spec import ANALOGY, ANALOGY_SCORES, NEIGHBOURS
from bertology_gui.formats.datasets.analogy_questions import (
    AnalogyQuestionSet,
    load_example_analogies,
    parse_analogy,
    parse_word_pairs,
)
from bertology_gui.framework.spec import Invocation
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.resources import read_toml
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.controls.text_fields import create_sentence_field
from bertology_gui.widgets.entry_table import EntryTable
from bertology_gui.widgets.primitives import create_button, create_link, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.selected_word import SelectedWordField
from bertology_gui.widgets.views.single_file_source import SingleFileSource
lazy from bertology_gui.analyses.static_embeddings.plot import (
    plot_analogy_answers,
    plot_analogy_offsets,
    plot_analogy_scores,
    plot_cosine_matrix,
    plot_neighbours,
)

_EXAMPLE_INPUTS = read_toml("words.toml")


class NeighboursView(AnalysisView[NeighboursRequest, NeighboursResult]):
    """Shows a word's nearest neighbours, and its cosines with them or with other words."""

    spec = NEIGHBOURS
    tab_title = "Words"
    mode_name = "Similar"
    guide_text = (
        "Type a word, or select one in another tab. These are the input embeddings: one vector for each entry of the "
        "vocabulary, before any context. Click a neighbour to go to it.\n\n"
        "A cosine of 1 is the same direction. Judge it against the mean, since models differ.\n\n"
        "Near means used alike, not meaning the same: opposites are near too, and a word's senses are mixed. A dot "
        "(conductor·s) marks a word of several tokens (subwords), whose mean is only a rough guide. Some “whole words” "
        "are just the beginnings of words."
    )

    def build_widgets(self) -> None:
        self.word_input = SelectedWordField(
            self.selection, _EXAMPLE_INPUTS["neighbours"]["word"], "Any word", self.refresh_view
        )
        self.neighbours_panel = self.add_panel("Neighbours")
        self.cosines_panel = self.add_panel("Cosines")
        splitter = create_splitter(Qt.Orientation.Horizontal, (self.neighbours_panel, 5), (self.cosines_panel, 5))
        self.arrange_widgets(splitter, self.word_input.row)

    def refresh_view(self) -> None:
        self.word_input.sync_with_selection()
        super().refresh_view()

    def build_request(self) -> NeighboursRequest:
        return self.options.apply_values(NeighboursRequest(self.word_input.field.text()))

    def draw_result(self, result: NeighboursResult) -> None:
        self.neighbours_panel.show_figure(plot_neighbours, result)
        self.cosines_panel.show_figure(plot_cosine_matrix, result)

    def handle_click(self, hit: HitTestResult) -> None:
        if hit.key:
            self.word_input.field.setText(hit.key)
            self.refresh_view()

    def list_invocations(self, result: NeighboursResult) -> list[Invocation]:
        request = result.request
        if not request.comparison_words:
            return [Invocation(self.spec, request, notes=["For the cosines, add --compare and the words."])]
        return [Invocation(self.spec, replace(request, comparison_words=())), Invocation(self.spec, request)]


class AnalogyView(AnalysisView[AnalogyRequest, AnalogyResult]):
    """Shows the answers to one typed analogy, and the offsets of its word pairs."""

    spec = ANALOGY
    tab_title = "Words"
    mode_name = "Analogies"
    scope_name = "One"
    guide_text = (
        "The step from the first word to the second is added to the third, and the nearest words are listed. Add a "
        "fourth word to see where it ranks.\n\n"
        "The nearest is usually the third word itself, so input words (grey) are not counted. If no blue bar has its "
        "diamond further right than the answer's, that was the third word's neighbour anyway.\n\n"
        "The plane is chosen to flatter the arrows. Trust the cosine above it."
    )

    def build_widgets(self) -> None:
        self.analogy_field, analogy_row = create_sentence_field("Analogy", "a : b :: c")
        self.pairs_field, pairs_row = create_sentence_field("More pairs to draw", "a : b, a : b")
        for field, example_key in ((self.analogy_field, "words"), (self.pairs_field, "pairs")):
            field.setText(_EXAMPLE_INPUTS["analogy"][example_key])
            field.text_committed.connect(self.refresh_view)
        self.analogy_field.textEdited.connect(self._clear_example_pairs)
        self.offsets_panel = self.add_panel("Offsets")
        self.answers_panel = self.add_panel("Answers")
        self.arrange_widgets(
            create_splitter(Qt.Orientation.Horizontal, (self.offsets_panel, 5), (self.answers_panel, 5)),
            create_splitter(Qt.Orientation.Horizontal, (analogy_row, 5), (pairs_row, 5)),
        )

    def build_request(self) -> AnalogyRequest:
        words = parse_analogy(self.analogy_field.text())
        return self.options.apply_values(AnalogyRequest(words, extra_pairs=parse_word_pairs(self.pairs_field.text())))

    def draw_result(self, result: AnalogyResult) -> None:
        self.offsets_panel.show_figure(plot_analogy_offsets, result)
        self.answers_panel.show_figure(plot_analogy_answers, result)

    def _clear_example_pairs(self) -> None:
        """Remove the example's pairs, which would distort the mean cosine of another relation."""
        if self.pairs_field.text() == _EXAMPLE_INPUTS["analogy"]["pairs"]:
            self.pairs_field.clear()


def _format_outcome_cells(outcome: AnalogyOutcome) -> list[str]:
    """Return the question, followed by each method's prediction with a mark for whether it is correct."""
    question_text = "{} : {} :: {} : {}".format(*outcome.question[1:])
    if not outcome.predictions:
        return [question_text, "not covered", "", ""]
    prediction_cells = [
        f"{'✓' if is_correct else '✗'} {prediction}"
        for prediction, is_correct in zip(outcome.predictions, outcome.correctness, strict=True)
    ]
    return [question_text, *prediction_cells]


class AnalogySetView(AnalysisView[AnalogyScoresRequest, AnalogyScoresResult]):
    """Shows the accuracy on each section of a set of questions, and the questions of the selected section."""

    spec = ANALOGY_SCORES
    accepts_files = True
    library_dataset_names = ("analogies",)
    tab_title = "Words"
    mode_name = "Analogies"
    scope_name = "A set of them"
    guide_text = (
        "Open a file with four words on each line, or get word2vec's 19,544 questions from the library. Click a "
        "section for its questions.\n\n"
        "A question is covered if its four words are single entries of the vocabulary.\n\n"
        "The bar follows the custom of excluding the three input words. The hollow diamond shows how much that "
        "matters, and the filled one how often the third word's nearest neighbour is right with no offset at all."
    )

    def build_widgets(self) -> None:
        self.question_source = SingleFileSource(self, "analogy questions", read_question_file, self._record_file)
        self.accuracy_panel = self.add_panel("Accuracy")
        self.question_table = EntryTable("Questions", create_link("Export data…", self._export_questions))
        self.arrange_widgets(
            create_splitter(Qt.Orientation.Vertical, (self.accuracy_panel, 7), (self.question_table, 3))
        )
        self.section_choice = ChoiceBox({})
        self.controls.add_control("", create_button("Open questions…", self.question_source.browse_files))
        self.controls.add_control(
            "", create_link("Get word2vec's questions…", lambda: self.context.corpus_opener.open_library("analogies"))
        )
        self.controls.add_control("List the questions of", self.section_choice)

    def build_request(self) -> AnalogyScoresRequest:
        return self.options.apply_values(AnalogyScoresRequest(self.question_source.content or load_example_analogies()))

    def list_input_warnings(self) -> list[str]:
        return self.question_source.warnings

    def draw_result(self, result: AnalogyScoresResult) -> None:
        section_names = [score.section for score in result.section_scores[:-1]]
        self.section_choice.set_options({None: "All sections", **dict(enumerate(section_names))})
        section_index = self.section_choice.value
        self.accuracy_panel.show_figure(plot_analogy_scores, result, section_index)
        self.question_table.show_entries(
            f"{self.section_choice.currentText()}, wrong answers first",
            ("Question", "Answer", "Input words allowed", "No offset"),
            result.section_outcomes[-1 if section_index is None else section_index],
            _format_outcome_cells,
        )

    def draw_placeholder(self) -> bool:
        self.question_table.show_entries("Questions")
        return False

    def handle_click(self, hit: HitTestResult) -> None:
        self.section_choice.select_value(hit.key)

    def _record_file(self, path: Path, _questions: AnalogyQuestionSet) -> None:
        self.files["file"] = path

    def _export_questions(self) -> None:
        if self.result:
            self.context.exporter.export_table("Analogy questions", self.result.build_question_table)


VIEWS = (NeighboursView, AnalogyView, AnalogySetView)
