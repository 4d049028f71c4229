"""Helpers for the tests of the Words tab's views."""

import xml.etree.ElementTree as ET

from support import get_panel_records

from bertology_gui.plotting.export.rendering import ExportOptions, FigureRenderer


def open_word_view(user, name):
    """Open the view of the Words tab with this mode or scope, wait for its result, and return the view."""
    view = user.get_view("Words", name)
    user.open_view(view)
    user.wait_for_long_jobs()
    return view


def list_highlighted_forms(user):
    """Return the highlighted words of the sentences that the corpus pane lists."""
    corpus_pane = user.window.corpus_pane
    assert corpus_pane.isVisible()
    return [
        example.sentence.sentence.forms[word_index]
        for example in corpus_pane.sentence_list.examples
        for word_index in example.word_indexes
    ]


def assert_figures_are_exportable(view):
    """Check that every panel of `view` shows a figure that has a table, and text in its greyscale SVG."""
    for panel in view.panels:
        assert panel.isVisible(), view
        assert get_panel_records(panel), view
        svg_root = ET.fromstring(FigureRenderer(panel.figure, ExportOptions(is_greyscale=True)).to_bytes(".svg"))
        assert list(svg_root.iter("{http://www.w3.org/2000/svg}text"))
