"""The Challenges tab's conversation with a generative model."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QWidget

from bertology_gui.analyses.generation.conversation import ConversationRequest, ConversationResult
from bertology_gui.analyses.generation.spec import CONVERSATION
from bertology_gui.errors import InputError
from bertology_gui.plotting.canvas import HitTestResult
from bertology_gui.resources import read_toml
from bertology_gui.text.sentence import MAX_CHARACTERS
from bertology_gui.widgets.primitives import create_button, create_label, create_row, create_splitter
from bertology_gui.widgets.views.analysis_view import AnalysisView
lazy from bertology_gui.analyses.generation.conversation_plot import plot_conversation, plot_token_alternatives

_CONVERSATION_KEY = "Conversation"


class ConversationView(AnalysisView[ConversationRequest, ConversationResult]):
    """Shows the answers to the user's questions, and the alternatives to the selected token."""

    spec = CONVERSATION
    tab_title = "Challenges"
    mode_name = "Questions"
    scope_name = "Ask"
    guide_text = (
        "The model writes in tokens (subwords): whole words or parts of them. It takes the likeliest each time. The "
        "stronger a token's colour, the less sure it was. Click a token, or use the arrow keys, to see its "
        "alternatives: what else the model might have written there.\n\n"
        "Being sure of a word is not knowing that it is true. Ask the same thing in other words, or ask “Are you "
        "sure?”, and see what stays."
    )

    def build_widgets(self) -> None:
        self.questions: list[str] = []
        self._is_example = True
        # The index of the turn, and that of the token within its answer.
        self._selected_token: tuple[int, int] | None = None
        self.apply_extra_settings({})
        self.conversation_panel = self.add_panel("Conversation")
        self.alternatives_panel = self.add_panel("Alternatives")
        self.question_field = QLineEdit(placeholderText="Type a question and press Enter", maxLength=MAX_CHARACTERS + 1)
        self.question_field.setObjectName("sentence")
        self.question_field.setAccessibleName("Question")
        self.question_field.setAcceptDrops(False)
        self.question_field.returnPressed.connect(self._submit_question)
        layout = create_row(
            create_label("Question", "heading"), self.question_field, create_button("Ask", self._submit_question)
        )
        layout.setContentsMargins(0, 0, 0, 0)
        header = QWidget()
        header.setLayout(layout)
        self.arrange_widgets(
            create_splitter(Qt.Orientation.Horizontal, (self.conversation_panel, 5), (self.alternatives_panel, 3)),
            header,
        )
        self.restart_button = create_button("New conversation", lambda: self._set_questions([]))
        self.undo_button = create_button("Take back the last question", self._remove_last_question)
        self.controls.add_control("", self.restart_button)
        self.controls.add_control("", self.undo_button)

    def get_extra_settings(self) -> dict[str, str]:
        return {} if self._is_example else {_CONVERSATION_KEY: "\n".join(self.questions)}

    def apply_extra_settings(self, settings: Mapping[str, str]) -> list[str]:
        self._is_example = _CONVERSATION_KEY not in settings
        self._selected_token = None
        if self._is_example:
            self.questions = list(read_toml("questions.toml")["conversation"])
        else:
            self.questions = settings[_CONVERSATION_KEY].splitlines()
        return []

    def get_user_text(self) -> str:
        return self.get_extra_settings().get(_CONVERSATION_KEY, "")

    def build_request(self) -> ConversationRequest:
        for control in (self.undo_button, self.restart_button):
            control.setEnabled(bool(self.questions))
        if not self.questions:
            raise InputError("Ask the model something.")
        return self.options.apply_values(ConversationRequest(tuple(self.questions)))

    def draw_result(self, result: ConversationResult) -> None:
        selected_token = self._selected_token if self._selected_token in self._list_tokens() else None
        self.conversation_panel.show_figure(plot_conversation, result, selected_token)
        if selected_token:
            self.alternatives_panel.show_figure(plot_token_alternatives, result, selected_token)
        else:
            self.alternatives_panel.show_message(
                "Click a token of an answer to see what else the model might have written."
            )

    def handle_click(self, hit: HitTestResult) -> None:
        self._selected_token = hit.key
        self.redraw_view()

    def handle_arrow_key(self, horizontal_step: int, vertical_step: int) -> None:
        """Move through the tokens of the answers."""
        if tokens := self._list_tokens():
            index = (
                tokens.index(self._selected_token) + horizontal_step + vertical_step
                if self._selected_token in tokens
                else 0
            )
            self.handle_click(HitTestResult(key=tokens[min(max(index, 0), len(tokens) - 1)]))

    def _list_tokens(self) -> list[tuple[int, int]]:
        """Return the turn index and token index of each visible token."""
        tokens = []
        for turn_index, turn in enumerate(self.result.turns if self.result else []):
            tokens += [(turn_index, token_index) for token_index, token in enumerate(turn.tokens) if token.text]
        return tokens

    def _set_questions(self, questions: list[str]) -> None:
        self.questions = questions
        self._is_example = False
        self._selected_token = None
        self.question_field.setFocus()
        self.refresh_view()

    def _submit_question(self) -> None:
        """Ask the typed question. The first replaces the example, which would bias its answer."""
        if text := self.question_field.text().strip():
            self.question_field.clear()
            self._set_questions([text] if self._is_example else [*self.questions, text])

    def _remove_last_question(self) -> None:
        self.question_field.setText(self.questions[-1])
        self._set_questions(self.questions[:-1])
