"""The views of word maps and of the similarity of layers."""

import numpy as np
import pytest
from command_checks import check_commands
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication
from support import get_panel_records
from toy_treebank import write_toy_treebank
from word_view_support import assert_figures_are_exportable, list_highlighted_forms, open_word_view

LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier


def drag_mouse(qtbot, figure_view, *scene_points, modifier=NO_MODIFIER):
    positions = [figure_view.mapFromScene(QPointF(*point)) for point in scene_points]
    qtbot.mousePress(figure_view.viewport(), LEFT_BUTTON, modifier, positions[0])
    for position in positions[1:]:
        qtbot.mouseMove(figure_view.viewport(), position)
    qtbot.mouseRelease(figure_view.viewport(), LEFT_BUTTON, modifier, positions[-1])


def scroll_wheel_up(figure_view, position):
    event = QWheelEvent(
        QPointF(position),
        QPointF(position),
        QPoint(),
        QPoint(0, 120),
        Qt.MouseButton.NoButton,
        NO_MODIFIER,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(figure_view.viewport(), event)


def test_views_open_on_exportable_examples(tiny_user):
    tiny_user.get_view("Words", "Corpus").options["method"].set_value("pca")
    for name in ("Corpus", "List", "Layers"):
        assert_figures_are_exportable(open_word_view(tiny_user, name))


def test_map_supports_pan_zoom_lasso_and_layer_changes(tiny_user, tmp_path):
    tiny_user.drop_files(write_toy_treebank(tmp_path, sentence_count=15))
    view = open_word_view(tiny_user, "Corpus")
    qtbot = tiny_user.qtbot
    widgets = view.map_widgets
    figure_view = widgets.map_panel.figure_view
    words = view.result.corpus_sample
    plot_area, initial_coordinates, _ = figure_view.canvas.point_cloud
    point_position = figure_view.mapFromScene(QPointF(*initial_coordinates[5].tolist()))

    def get_coordinates():
        return figure_view.canvas.point_cloud.coordinates

    drag_mouse(qtbot, figure_view, (100, 100), (130, 120))
    assert get_coordinates() == pytest.approx(np.add(initial_coordinates, (30, 20)), abs=1.5)
    qtbot.keyClick(figure_view, Qt.Key.Key_Plus)
    assert np.ptp(get_coordinates(), 0) == pytest.approx(1.5 * np.ptp(initial_coordinates, 0), rel=1e-3)
    qtbot.keyClick(figure_view, Qt.Key.Key_0)
    scroll_wheel_up(figure_view, point_position)
    assert widgets.pane.viewport.zoom > 1
    assert get_coordinates()[5] == pytest.approx(initial_coordinates[5], abs=1)
    qtbot.keyClick(figure_view, Qt.Key.Key_0)

    # The lasso's right edge is in the middle of the widest horizontal gap between points.
    sorted_x = np.sort(initial_coordinates[:, 0])
    gap_index = np.diff(sorted_x).argmax()
    right_x = float(sorted_x[gap_index : gap_index + 2].mean())
    top_y = plot_area.top() + 3
    bottom_y = plot_area.bottom() - 3
    vertices = [(3, top_y), (right_x, top_y), (right_x, bottom_y), (3, bottom_y)]
    drag_mouse(qtbot, figure_view, *vertices, modifier=Qt.KeyboardModifier.ShiftModifier)
    expected_forms = map(words.get_form, np.flatnonzero(initial_coordinates[:, 0] < right_x))
    assert sorted(list_highlighted_forms(tiny_user)) == sorted(expected_forms)
    qtbot.mouseClick(
        figure_view.viewport(), LEFT_BUTTON, pos=figure_view.mapFromScene(QPointF(*initial_coordinates[5].tolist()))
    )
    assert list_highlighted_forms(tiny_user) == [words.get_form(5)]
    tiny_user.click_figure(widgets.map_panel, key=("label", words.get_labels("upos").names.index("DET")))
    assert set(list_highlighted_forms(tiny_user)) == {"the"}
    tiny_user.type_text("near", widgets.search_field)
    assert set(list_highlighted_forms(tiny_user)) == {"near"}

    animation_layers = []
    widgets.pane.animation.valueChanged.connect(animation_layers.append)
    qtbot.keyClick(widgets.layer_slider, Qt.Key.Key_Right)
    qtbot.waitUntil(lambda: widgets.pane.viewport.layer == 3)
    assert any(2 < layer < 3 for layer in animation_layers)
    assert get_panel_records(widgets.map_panel)[0]["layer"] == 3
    tiny_user.select_option(widgets.colouring_choice, "4 clusters")
    assert sum(row["count"] for row in get_panel_records(widgets.clustering_panel)) == len(words)


def test_large_corpus_starts_on_request_and_restarts_when_an_option_changes(tiny_user, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("bertology_gui.widgets.views.corpus_source._MAX_AUTOMATIC_WORD_COUNT", 10)
    tiny_user.drop_files(write_toy_treebank(tmp_path, sentence_count=15))
    view = open_word_view(tiny_user, "Layers")
    assert view.job is None
    assert "How alike are the layers" in view.message_pane.text_label.text()

    tiny_user.click_button(view.run_button)
    tiny_user.wait_for_long_jobs()
    assert view.result.request.standardize
    view.options["standardize"].click()
    tiny_user.wait_for_long_jobs()
    assert not view.result.request.standardize
    check_commands(tiny_user, [view], capsys)
