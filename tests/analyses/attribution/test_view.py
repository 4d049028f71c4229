"""The Saliency tab's views of one prediction, of faithfulness and of a data set, with fine-tuned models."""

from command_checks import check_commands
from support import TINY_NLI_MODEL, TINY_QA_MODEL, TINY_SENTIMENT_MODEL, TINY_TAGGER_MODEL, get_panel_records


def launch_with_example_pair(launch_app, model_directory, expected_input):
    """Open a window on a model that requires a pair, and click the button that enters an example pair."""
    user = launch_app(model_directory)
    message_pane = user.sentence.panels[1].message_pane
    assert expected_input in message_pane.text_label.text()
    user.click_button(message_pane.primary_button)
    user.wait_until_idle()
    return user


def test_selected_label_is_shared_by_saliency_faithfulness_and_reduction(launch_app, create_tiny_model, capsys):
    user = launch_with_example_pair(launch_app, create_tiny_model(*TINY_NLI_MODEL), "a premise, and then a hypothesis")
    top_label, runner_up_label, _ = (row["word"] for row in get_panel_records(user.sentence.panels[1]))
    user.open_view(user.saliency)
    assert f"“{top_label}” rather than “{runner_up_label}”" in user.saliency.highlight_panel.figure.caption
    user.select_option(user.saliency.target_fields.target_label_choice, runner_up_label)

    faithfulness_view = user.get_view("Can I trust this?")
    user.open_view(faithfulness_view)
    assert f"“{runner_up_label}” rather than “{top_label}”" in faithfulness_view.deletion_panel.figure.caption
    assert len(get_panel_records(faithfulness_view.score_panel)) == 12
    assert len(get_panel_records(faithfulness_view.agreement_panel)) == 10
    user.select_option(faithfulness_view.interpolated_word_choice, "2  tailor")
    assert {row["word"] for row in get_panel_records(faithfulness_view.interpolation_panel)} == {"tailor"}

    reduction_view = user.get_view("Reduction")
    user.open_view(reduction_view)
    assert get_panel_records(reduction_view.reduction_panel)[0]["text"] == "The pilot sneezed."
    check_commands(user, [user.saliency, faithfulness_view], capsys)


def test_target_controls_update_for_question_answering_and_tagging_models(launch_app, create_tiny_model):
    user = launch_with_example_pair(launch_app, create_tiny_model(*TINY_QA_MODEL), "a question, and then a passage")
    assert user.sentence.panels[2].figure.title == "The answer in the passage"
    view = user.saliency
    user.open_view(view)
    user.select_option(view.options["methods"], "Occlusion")
    user.type_text("Aberdeen", view.target_fields.target_answer_field)
    assert "“Aberdeen”" in view.highlight_panel.figure.title
    user.type_text("Oslo", view.target_fields.target_answer_field)
    assert "does not stand in the passage" in view.message_pane.text_label.text()

    user.window.model_bar.load_model(str(create_tiny_model(*TINY_TAGGER_MODEL)))
    user.wait_until_idle()
    user.click_figure(view.highlight_panel, word_index=3)
    assert view.highlight_panel.figure.title.endswith("for “Selkirk”")
    user.open_view(user.sentence)
    assert user.sentence.panels[1].figure.title == "Tags for “Selkirk”"
    assert "tag" in get_panel_records(user.sentence.panels[0])[0]


def test_table_view_scores_builtin_examples_and_paginates_a_file(launch_app, create_tiny_model, tmp_path, capsys):
    user = launch_app(create_tiny_model(*TINY_SENTIMENT_MODEL))
    view = user.get_view("Saliency", "File")
    page_choice = view.options["page_index"]
    user.open_view(view)
    user.wait_for_long_jobs()
    assert len({row["sentence"] for row in get_panel_records(view.highlight_panel)}) == 24
    assert not page_choice.isVisible()

    path = tmp_path / "reviews.txt"
    path.write_text("".join(f"Film {film_number} is dull.\n" for film_number in range(41)))
    user.drop_files(path)
    user.qtbot.waitUntil(lambda: view.message_pane.primary_button.text() == "Run 41 examples")
    user.click_button(view.message_pane.primary_button)
    user.wait_for_long_jobs()
    assert page_choice.isVisible()
    assert page_choice.labels == ["From sentence 1", "From sentence 41"]
    check_commands(user, [view], capsys)
