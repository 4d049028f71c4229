"""Rendering of right-to-left and complex scripts, markup and emoji, in the window and in exports."""

import io
from xml.etree import ElementTree

import pypdf
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QTextDocumentFragment, QTextLayout
from PySide6.QtWidgets import QStyleOptionViewItem

from bertology_gui.analyses import overview
from bertology_gui.analyses.overview.plot import plot_tiers
from bertology_gui.app.sentence_list import SentenceList
from bertology_gui.formats.corpora.plain_text import build_unlabelled_sentence
from bertology_gui.framework.corpus_analysis import ExampleSentence
from bertology_gui.plotting.canvas import Canvas
from bertology_gui.plotting.export.rendering import ExportOptions, FigureRenderer
from bertology_gui.plotting.theme import LIGHT_THEME, get_font
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.primitives import format_tooltip

pytestmark = pytest.mark.usefixtures("qapp")

CANVAS_WIDTH_PX = 900
MIXED_SCRIPT_WORDS = ["הילדה", "किताब", "ʃəˈɡɹɪn"]


def plot_words(engine, words):
    """Return the Sentence tab's figure of `words`, with the first one selected."""
    sentence = Sentence.typed(" ".join(words)).replace_boundaries(words)
    return plot_tiers(overview.run(engine, overview.OverviewRequest(sentence)), 0)


def list_hits(figure):
    """Return the distinct hit-test results on a horizontal line through the selected word, from left to right."""
    canvas = Canvas(LIGHT_THEME, CANVAS_WIDTH_PX, 300)
    figure.draw_on(canvas)
    y = canvas.selected_area.center().y()
    hits = [canvas.find_hit(QPointF(x, y)) for x in range(0, CANVAS_WIDTH_PX, 4)]
    return list(dict.fromkeys(hit for hit in hits if hit))


def list_glyph_indexes(text):
    """Return the glyph indexes of `text` in the figures' font, from left to right. 0 is the missing glyph."""
    layout = QTextLayout(text, get_font(14))
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    positioned_glyphs = []
    for glyph_run in layout.glyphRuns():
        positioned_glyphs += zip(glyph_run.positions(), glyph_run.glyphIndexes(), strict=True)
    positioned_glyphs.sort(key=lambda positioned_glyph: positioned_glyph[0].x())
    return [glyph_index for _, glyph_index in positioned_glyphs]


def test_glyphs_are_shaped_and_ordered():
    assert 0 not in list_glyph_indexes(" ".join(MIXED_SCRIPT_WORDS))
    assert list_glyph_indexes("מכתב") == [glyph for letter in "בתכמ" for glyph in list_glyph_indexes(letter)]
    # The vowel sign is typed after its consonant and drawn before it.
    assert list_glyph_indexes("किताब")[1:2] == list_glyph_indexes("क")


def test_hebrew_is_right_to_left_on_screen_and_in_svg(load_tiny_engine):
    words = ["הילדה", "כתבה", "מכתב"]
    figure = plot_words(load_tiny_engine("bert"), words)
    assert [hit.word_index for hit in list_hits(figure)] == [2, 1, 0]
    svg_root = ElementTree.fromstring(FigureRenderer(figure, ExportOptions()).to_bytes(".svg"))
    x_by_text = {element.text: float(element.get("x")) for element in svg_root.iterfind(".//{*}text")}
    assert sorted(words, key=x_by_text.get) == words[::-1]


def test_pdf_embeds_a_font_for_each_script(load_tiny_engine):
    figure = plot_words(load_tiny_engine("bert"), MIXED_SCRIPT_WORDS)
    pdf_bytes = FigureRenderer(figure, ExportOptions()).to_bytes(".pdf")
    (page,) = pypdf.PdfReader(io.BytesIO(pdf_bytes)).pages
    font_names = " ".join(font.get_object()["/BaseFont"] for font in page["/Resources"]["/Font"].values())
    assert "Hebrew" in font_names
    assert "Devanagari" in font_names
    assert "ʃəˈɡɹɪn" in page.extract_text()


def test_markup_is_escaped_in_tooltips(load_tiny_engine):
    words = ["<s>", "<b>x</b>", "&amp;"]
    hits = list_hits(plot_words(load_tiny_engine("bert"), words))
    for word, hit in zip(words, hits, strict=True):
        assert word in QTextDocumentFragment.fromHtml(format_tooltip(hit.tooltip)).toPlainText()


def test_highlight_after_an_emoji_is_measured_in_utf16_units(tiny_user):
    sentence_list = SentenceList(tiny_user.context.appearance)
    text = "👩‍🔬 isn’t well-known"
    example = ExampleSentence(build_unlabelled_sentence(text, "1"), (1,))
    (highlight,) = sentence_list.itemDelegate()._build_text_layout(example, QStyleOptionViewItem(), 600).formats()
    highlighted_bytes = text.encode("utf-16-le")[2 * highlight.start : 2 * (highlight.start + highlight.length)]
    assert highlighted_bytes.decode("utf-16-le") == "isn’t"
