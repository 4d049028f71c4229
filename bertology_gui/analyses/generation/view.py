"""The Challenges tab's table of questions."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt

from bertology_gui.analyses.generation import qa_evaluation
from bertology_gui.analyses.generation.conversation_view import ConversationView
from bertology_gui.analyses.generation.qa_evaluation import QaRequest, QaResult, ScoredAnswer
from bertology_gui.analyses.generation.spec import QUESTION_TABLE
from bertology_gui.formats.datasets.builtin_datasets import load_builtin_questions
from bertology_gui.formats.datasets.examples import EXAMPLE_IMPORTER, Example
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.text.formatting import format_percent
from bertology_gui.widgets.primitives import create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.dataset_source import DatasetSource
from bertology_gui.widgets.views.example_pane import ExamplePane, ExampleRow
from bertology_gui.widgets.views.messages import RunPrompt
lazy from bertology_gui.analyses.generation.qa_plot import plot_qa_scores


def _build_row(example_and_answer: tuple[Example, ScoredAnswer]) -> ExampleRow:
    example, scored_answer = example_and_answer
    if scored_answer.exclusion_reason:
        outcome = "not scored"
    else:
        outcome = f"{'right' if scored_answer.score else 'wrong'}, {format_percent(scored_answer.confidence)} sure"
    cells = [
        outcome,
        scored_answer.question,
        " | ".join(example.answers),
        f"{scored_answer.answer}  {scored_answer.exclusion_reason}",
    ]
    return ExampleRow(cells, [scored_answer.question])


def _get_highest_error_confidence(scored_answers: Sequence[ScoredAnswer]) -> float:
    return max((scored_answer.confidence for scored_answer in scored_answers if scored_answer.score == 0), default=-1)


class QuestionTableView(AnalysisView[QaRequest, QaResult]):
    """Shows the accuracy by group, and the answers behind the selected bar."""

    spec = QUESTION_TABLE
    drops_job_when_hidden = True
    accepts_files = True
    importer = EXAMPLE_IMPORTER
    tab_title = "Challenges"
    mode_name = "Questions"
    scope_name = "A table"
    guide_text = (
        "Your table needs the columns question and answer, and may have rephrasing and group. Separate right answers "
        "with |. For a masked model, write sentences with ___ instead of questions.\n\n"
        "A written answer counts as right if it contains a reference answer, even among nonsense or after “not”, and "
        "as wrong if it is cut off (…) before it gets there. Click a bar and read the answers."
    )

    def build_widgets(self) -> None:
        self.accuracy_panel = self.add_panel("Answers")
        self.answer_pane = ExamplePane(self.context)
        self.arrange_widgets(create_splitter(Qt.Orientation.Vertical, (self.accuracy_panel, 3), (self.answer_pane, 2)))
        self.dataset = DatasetSource(self, "Open a table of questions…")

    def build_request(self) -> QaRequest:
        self.options.set_visible("sample_size", self.dataset.has_files)
        if examples := self.dataset.get_examples():
            return self.options.apply_values(QaRequest(examples))
        request = self.options.apply_values(QaRequest(load_builtin_questions(as_blanks=not self.model.is_chat_model)))
        return replace(request, sample_size=None)

    def build_run_prompt(self, request: QaRequest) -> RunPrompt | None:
        return self.dataset.build_run_prompt([request.examples], request.sample_size)

    def handle_click(self, hit: HitTestResult) -> None:
        if hit.key is not None:
            self.dataset.selected_key = hit.key
            self.redraw_view()

    def draw_result(self, result: QaResult) -> None:
        self.accuracy_panel.show_figure(plot_qa_scores, result, self.dataset.selected_key)
        scores_by_key = {
            (scores.group, measure): scores for scores in result.group_scores for measure in qa_evaluation.QA_MEASURES
        }
        key = next(
            (key for key in scores_by_key if key == self.dataset.selected_key),
            (qa_evaluation.ALL_QUESTIONS_GROUP, qa_evaluation.QA_MEASURES[0]),
        )
        group, measure = key
        includes_rephrasings = measure == qa_evaluation.QA_MEASURES[1]

        def list_scored_answers() -> list[tuple[Example, ScoredAnswer]]:
            """Return the replies. The wordings of a question stay together, and the surest errors come first."""
            questions = [
                (question.example, question.scored_answers if includes_rephrasings else question.scored_answers[:1])
                for question in scores_by_key[key].qa_items
            ]
            questions.sort(key=lambda question: -_get_highest_error_confidence(question[1]))
            return [
                (example, scored_answer) for example, scored_answers in questions for scored_answer in scored_answers
            ]

        subject = f"{group}, in every wording" if includes_rephrasings else group
        headings = ["Outcome", "Question", "Right answer", "The model says"]
        self.answer_pane.show_rows(
            result, f"{subject}: the surest errors first", headings, list_scored_answers, _build_row
        )


VIEWS = (ConversationView, QuestionTableView)
