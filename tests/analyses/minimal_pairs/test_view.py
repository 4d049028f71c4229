"""The Quick pair view."""

from command_checks import check_commands
from support import get_panel_records


def test_a_typed_pair_opens_in_the_other_tabs(launch_app, create_tiny_model, capsys):
    user = launch_app(create_tiny_model("bert"))
    view = user.pair
    user.open_view(view)
    assert "not the incremental surprisal" in view.masked_model_label.text()
    assert view.masked_model_label.isVisible()
    user.type_text("The dogs {are|is} here.", view.first_field)
    texts = [row["text"] for row in get_panel_records(view.preference_panel)]
    assert texts == ["The dogs are here.", "The dogs is here."]
    check_commands(user, [view], capsys)

    user.click_button(view.sentence_link)
    user.wait_until_idle()
    prediction_rows = get_panel_records(user.sentence.prediction_panel)
    assert [row["word"] for row in prediction_rows if row["kind"] == "candidate"] == ["are", "is"]

    user.open_view(view)
    user.type_text("The dogs are here.", view.first_field)
    assert "Give 2 to 8" in view.message_pane.text_label.text()
    assert view.preference_panel.figure is None

    user.type_text("The dog is here.", view.second_field)
    user.click_button(view.interventions_link)
    user.wait_until_idle()
    patched_words = {(row["word"], row["other_word"]) for row in get_panel_records(user.causes.patching_panel)}
    assert patched_words >= {("dogs", "dog"), ("___", "___")}
