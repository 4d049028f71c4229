"""The Challenges tab's views of context, for one word and over a text."""

from command_checks import check_commands
from support import get_panel_records


def test_incremental_context_view_plots_target_and_foil(launch_app, create_tiny_model, capsys):
    user = launch_app(create_tiny_model("gpt2"))
    view = user.get_view("Context", "One word")
    user.open_view(view)
    assert {row["word"] for row in get_panel_records(view.probability_panel)} == {"was", "were"}
    check_commands(user, [view], capsys)


def test_ablation_view_scores_typed_text_and_lists_targets_at_clicked_distance(launch_app, create_tiny_model):
    user = launch_app(create_tiny_model("gpt2"))
    view = user.get_view("Context", "A text")
    view.options["window_size"].set_value(10)
    user.open_view(view)
    text = "The keeper of the lamp had not slept and the boats were out"
    view.text_source.setFocus()
    view.text_source.selectAll()
    user.qtbot.keyClicks(view.text_source, text)
    user.qtbot.waitUntil(lambda: view.text_source.committed_text == text)
    user.wait_for_long_jobs()
    assert {row["targets"] for row in get_panel_records(view.loss_panel)} == {3}
    user.click_figure(view.loss_panel, key=5)
    assert view.target_pane.title_label.text() == "Bits added beyond 5 words"
