"""The Competence view of the Challenges tab."""

from support import get_panel_records


def test_clicked_suite_lists_its_items(launch_app, create_tiny_model):
    user = launch_app(create_tiny_model("gpt2"))
    view = user.open_view_by_name("Competence")
    user.click_figure(view.chart_panel, key="Facts")
    assert len(get_panel_records(view.chart_panel)) == 6
    assert len(view.item_pane.entries) == 24
