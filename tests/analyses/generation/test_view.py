"""The Questions views of the Challenges tab."""

from PySide6.QtCore import Qt
from support import TINY_CHAT_MODEL, get_panel_records


def test_conversation_and_question_table_respond_to_clicks(launch_app, create_tiny_model):
    user = launch_app(create_tiny_model(*TINY_CHAT_MODEL))
    for scope in ("Ask", "A table"):
        user.get_view("Questions", scope).options["max_token_count"].set_options({3: "3 tokens"})
    view = user.open_view_by_name("Questions", "Ask")
    user.type_text("Why?", view.question_field)
    user.type_text("<b>?", view.question_field)
    token_rows = get_panel_records(view.conversation_panel)
    assert [row["question"] for row in token_rows] == ["Why?"] * 3 + ["<b>?"] * 3
    user.click_figure(view.conversation_panel, key=(0, 1))
    user.qtbot.keyClick(view.conversation_panel.figure_view, Qt.Key.Key_Right)
    assert get_panel_records(view.alternatives_panel)[0]["probability"] == token_rows[2]["probability"]
    user.click_button(view.undo_button)
    user.wait_until_idle()
    assert len(get_panel_records(view.conversation_panel)) == 3
    assert view.question_field.text() == "<b>?"

    table_view = user.open_view_by_name("Questions", "A table")
    user.click_figure(table_view.accuracy_panel, key=("Nature", "right in every wording"))
    assert len(get_panel_records(table_view.accuracy_panel)) == 48
    assert len(table_view.answer_pane.entries) == 16
