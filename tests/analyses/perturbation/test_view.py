"""The Edits views of the Challenges tab."""

from command_checks import check_commands
from support import TINY_SENTIMENT_MODEL, get_panel_records


def test_rules_are_shared_by_the_example_and_data_set_views(launch_app, create_tiny_model, capsys):
    user = launch_app(create_tiny_model(*TINY_SENTIMENT_MODEL))
    user.type_text("A fine movie.")
    example_view = user.open_view_by_name("Edits", "One example")
    controls = example_view.perturbation_controls
    user.click_button(controls.typos_check_box)
    user.replace_multiline_text("movie film", controls.rules_field)
    assert "one arrow" in example_view.message_pane.text_label.text()
    user.replace_multiline_text("movie -> opera", controls.rules_field)
    assert [row["text"] for row in get_panel_records(example_view.answer_panel)] == ["A fine movie.", "A fine opera."]
    check_commands(user, [example_view], capsys)

    dataset_view = user.open_view_by_name("Edits", "Data set")
    user.click_figure(dataset_view.flip_panel, key="movie → opera")
    assert [row["count"] for row in get_panel_records(dataset_view.flip_panel)] == [24, 5]
    assert len(dataset_view.example_pane.entries) == 5
