"""The Attention tab's view of the sentence."""

from PySide6.QtCore import Qt
from support import get_panel_records


def test_head_navigation_link_ranking_and_reset_update_the_view(user, qtbot):
    view = user.attention
    user.open_view(view)
    user.click_figure(view.grid_panel, layer=3, head=4)
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Down):
        qtbot.keyClick(view.grid_panel.figure_view, key)
    assert view.head_panel.figure.title == "Head 4-5"

    user.click_figure(view.head_panel, source_index=4)
    user.click_figure(view.head_panel, target_index=6)
    assert get_panel_records(view.query_key_panel)[0]["from"] == "thanked"
    assert user.context.selection.word == 3
    first_row_centre = view.ranking_list.visualItemRect(view.ranking_list.item(0)).center()
    qtbot.mouseClick(view.ranking_list.viewport(), Qt.MouseButton.LeftButton, pos=first_row_centre)
    grid_rows = get_panel_records(view.grid_panel)
    link_weights = [row["weight"] for row in grid_rows if (row["from"], row["to"]) == ("thanked", "conductors")]
    head_rows = get_panel_records(view.head_panel)
    assert [row["weight"] for row in head_rows if (row["from_index"], row["to_index"]) == (4, 6)] == [max(link_weights)]

    user.click_button(view.options["include_special_tokens"])
    user.wait_until_idle()
    visible_weight = sum(row["weight"] for row in get_panel_records(view.head_panel)) / 11
    assert f"Hidden tokens receive {1 - visible_weight:.0%}" in view.head_panel.figure.caption
    user.select_option(view.options["summary"], "Rollout")
    assert view.head_panel.figure.title.startswith("Rollout")
    assert not view.query_key_panel.isVisible()

    user.click_button(view.controls.advanced_section.toggle_button)
    user.click_button(view.controls.reset_button)
    user.wait_until_idle()
    assert len(get_panel_records(view.head_panel)) == 13 * 13


def test_a_sentence_pair_can_be_filtered_by_direction(user):
    view = user.attention
    user.open_view(view)
    user.type_text("Owls hunt.")
    user.click_button(user.window.sentence_bar.pair_button)
    user.type_text("Mice hide.", user.window.sentence_bar.second_field)
    user.click_button(user.window.sentence_bar.pair_controls.one_input_button)
    user.wait_until_idle()
    user.select_option(view.options["segment_indices"], "B to A")
    assert {row["to"] for row in get_panel_records(view.head_panel)} == {"[CLS]", "Owls", "hunt", ".", "[SEP]"}
    assert view.build_command_script().notes == ["It gives both sentences, not only the direction shown."]
