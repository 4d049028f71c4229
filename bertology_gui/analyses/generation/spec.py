"""The declarations of a conversation with a generative model, and of marking its answers to a table of questions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.generation import conversation, qa_evaluation
from bertology_gui.analyses.generation.conversation import ConversationRequest, ConversationResult
from bertology_gui.analyses.generation.qa_evaluation import QaRequest, QaResult
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
lazy from bertology_gui.analyses.generation.conversation_plot import plot_conversation
lazy from bertology_gui.analyses.generation.qa_plot import plot_qa_scores

if TYPE_CHECKING:
    from bertology_gui.plotting.figure import Figure

ASK_COMMAND = Command("ask", "put questions to a model, or mark its answers to a table of them")


class ConversationSpec(AnalysisSpec[ConversationRequest, ConversationResult, Options]):
    """Generate an answer to each question in turn, with the model's confidence in every token."""

    name = "generate_answers"
    request_type = ConversationRequest
    run = staticmethod(conversation.run)
    command = ASK_COMMAND
    ignored_flags = ("--seed",)
    self_test_commands = ("ask 'Who sees mice?' --pieces 3 --model tiny-llama",)

    def plot_result(self, result: ConversationResult, display_options: Options) -> Figure:
        return plot_conversation(result)

    def list_notes(self, result: ConversationResult, display_options: Options) -> list[str]:
        return [f"{turn.question}\n  {turn.answer}{' …' if turn.is_truncated else ''}" for turn in result.turns]


@dataclass(frozen=True, kw_only=True)
class QuestionTableDisplayOptions(Options):
    """`level` is what a row of the table is about."""

    level: Annotated[str, Option("--by", choices=("item", "group"))] = "item"


class QuestionTableSpec(AnalysisSpec[QaRequest, QaResult, QuestionTableDisplayOptions]):
    """Mark the model's answers to a table of questions or blanks against reference answers."""

    name = "evaluate_answers"
    request_type = QaRequest
    display_type = QuestionTableDisplayOptions
    run = staticmethod(qa_evaluation.run)
    execution = Execution.DATASET
    command = ASK_COMMAND
    selector_flag = "--file"

    def build_table(self, result: QaResult, display_options: QuestionTableDisplayOptions) -> Table:
        return result.build_group_table() if display_options.level == "group" else result.build_table()

    def plot_result(self, result: QaResult, display_options: QuestionTableDisplayOptions) -> Figure:
        return plot_qa_scores(result)


CONVERSATION = ConversationSpec()
QUESTION_TABLE = QuestionTableSpec()
SPECS = (CONVERSATION, QUESTION_TABLE)
