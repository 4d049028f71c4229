"""Tests of exporting figures as SVG, PDF, PNG, CSV and LaTeX."""

import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import numpy as np
import pypdf
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage
from support import SAMPLE_SENTENCE

from bertology_gui.analyses import attention, overview, prediction, surprisal
from bertology_gui.analyses.attention.plot import HeadPlotOptions, plot_head, plot_head_grid, plot_query_key
from bertology_gui.analyses.attribution import saliency, saliency_plot
from bertology_gui.analyses.overview.plot import plot_tiers
from bertology_gui.analyses.parsing import geometry_plot, syntax
from bertology_gui.analyses.parsing.trees_plot import plot_tree
from bertology_gui.analyses.prediction.plot import plot_logit_lens, plot_predictions
from bertology_gui.analyses.probing import tags, tags_plot
from bertology_gui.analyses.probing.plot import plot_stored_label_scores
from bertology_gui.analyses.surprisal.plot import plot_scores
from bertology_gui.errors import InputError
from bertology_gui.plotting.canvas import Canvas
from bertology_gui.plotting.export.rendering import ExportOptions, FigureRenderer, save_figure
from bertology_gui.plotting.theme import LIGHT_THEME
from bertology_gui.text.sentence import Sentence

pytestmark = pytest.mark.usefixtures("qapp")


def split_at_spaces(text):
    """Return `text` as a sentence whose words are separated only by spaces."""
    return Sentence.typed(text).replace_boundaries(text.split())


def plot_sentence_tree(engine, sentence, method="labelled"):
    result = syntax.run(engine, syntax.SyntaxRequest(sentence, method=method))
    return plot_tree(result.select_layer(7), sentence, result.get_arcs(2), 0)


def generate_word_figures(engine, sentence):
    """Yield the figures that show every word of `sentence`."""
    attention_result = attention.run(engine, attention.AttentionRequest(sentence, include_special_tokens=False))
    structural_result = syntax.run(engine, syntax.SyntaxRequest(sentence, method="structural"))
    yield plot_tiers(overview.run(engine, overview.OverviewRequest(sentence)), 0)
    yield plot_scores(surprisal.run(engine, surprisal.SurprisalRequest((sentence,))), True)
    for style in ("lines", "heatmap", "arcs"):
        yield plot_head(attention_result, HeadPlotOptions(2, 3, "head", style, 1, 1))
    yield tags_plot.plot_layer_labels(tags.run(engine, tags.TagsRequest(sentence)), 7, 0)
    yield plot_sentence_tree(engine, sentence)
    for plot_function in (
        geometry_plot.plot_distances,
        geometry_plot.plot_head_probabilities,
        geometry_plot.plot_depths,
        geometry_plot.plot_probe_space,
    ):
        yield plot_function(structural_result, 7, 0)
    if len(sentence.words) > 1:
        yield saliency_plot.plot_saliency_highlights(
            saliency.run(engine, saliency.SaliencyRequest(sentence, word_index=0, step_count=2, methods="all"))
        )


def generate_other_figures(engine, sentence):
    """Yield the figures that do not show every word of `sentence`."""
    attention_result = attention.run(engine, attention.AttentionRequest(sentence))
    prediction_result = prediction.run(
        engine, prediction.PredictionRequest(sentence, word_index=6, candidates=("was", "were"))
    )
    yield plot_predictions(prediction_result)
    yield plot_logit_lens(prediction_result, 3)
    yield plot_head_grid(attention_result)
    yield plot_query_key(attention_result, 8, 7, 7, 1)
    yield plot_stored_label_scores(tags.run(engine, tags.TagsRequest(sentence)).probes, "ner", "UD English-EWT", 3)
    yield saliency_plot.plot_saliency_bars(
        saliency.run(engine, saliency.SaliencyRequest(sentence, word_index=6, step_count=2, methods="all"))
    )


def extract_svg_texts(figure):
    root = ET.fromstring(FigureRenderer(figure, ExportOptions()).to_bytes(".svg"))
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("text", ["a <s> <b>x</b> &amp; 50%", "Hello", "a הילדה किताब ʃəˈɡɹɪn"])
def test_svg_export_preserves_word_text(bert_engine, text):
    for figure in generate_word_figures(bert_engine, split_at_spaces(text)):
        assert set(text.split()) <= set(extract_svg_texts(figure)), figure.title


def test_figures_export_as_pdf_png_and_csv(bert_engine, tmp_path):
    sentence = Sentence.typed(SAMPLE_SENTENCE)
    for figure in (*generate_word_figures(bert_engine, sentence), *generate_other_figures(bert_engine, sentence)):
        for suffix in (".pdf", ".png", ".csv"):
            save_figure(figure, tmp_path / f"figure{suffix}", ExportOptions(width_mm=77, dpi=200, is_greyscale=True))
        (page,) = pypdf.PdfReader(tmp_path / "figure.pdf").pages
        assert float(page.mediabox.width) == pytest.approx(77 / 25.4 * 72, abs=1)
        assert max(extract_svg_texts(figure), key=len).split()[0] in page.extract_text(), figure.title
        assert bool(page.images) == (figure.title == "All heads")
        image = QImage(str(tmp_path / "figure.png"))
        assert (image.width(), round(image.dotsPerMeterX() * 0.0254)) == (606, 200)
        assert (image.allGray(), image.pixelColor(0, 0).name()) == (True, "#ffffff"), figure.title
        assert len((tmp_path / "figure.csv").read_text("utf-8").splitlines()) > 5
        assert "bert-base-cased" in figure.caption
        assert "cd5ef92a9fb2" in figure.methods_text


@pytest.mark.parametrize(
    ("text", "expected_word_indexes"), [("Owls hunt mice", [0, 1, 2]), ("הילדה כתבה מכתב", [2, 1, 0])]
)
def test_tree_word_order_follows_text_direction(bert_engine, text, expected_word_indexes):
    canvas = Canvas(LIGHT_THEME, 600, 300)
    plot_sentence_tree(bert_engine, Sentence.typed(text)).draw_on(canvas)
    hit_results = (canvas.find_hit(QPointF(x, canvas.selected_area.center().y())) for x in np.arange(0, 600, 4.0))
    assert (
        list(dict.fromkeys(hit_result.word_index for hit_result in hit_results if hit_result)) == expected_word_indexes
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX with tikz-dependency")
@pytest.mark.parametrize("method", ["labelled", "structural"])
def test_latex_export_compiles_and_preserves_text(bert_engine, tmp_path, method):
    text = r"50% R&D a_b PRP$ #1 \x {y} [z] -- <s> café"
    save_figure(plot_sentence_tree(bert_engine, split_at_spaces(text), method), tmp_path / "tree.tex", ExportOptions())
    subprocess.run(["pdflatex", "-interaction=batchmode", "tree.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert text.replace(" ", "") in "".join(pypdf.PdfReader(tmp_path / "tree.pdf").pages[0].extract_text().split())


@pytest.mark.parametrize(("source", "min_weight"), [(None, 0.25), (7, 0.05)])
def test_attention_latex_export_lists_edges_above_threshold(bert_engine, tmp_path, source, min_weight):
    result = attention.run(bert_engine, attention.AttentionRequest(Sentence.typed(SAMPLE_SENTENCE)))
    figure = plot_head(result, HeadPlotOptions(8, 10, source_index=source))
    save_figure(figure, tmp_path / "head.tex", ExportOptions())
    expected_edges = [
        (str(source_index + 1), str(target_index + 1), f"{weight:.2f}")
        for source_index, weights in enumerate(result.weights[7, 9])
        for target_index, weight in enumerate(weights)
        if weight >= min_weight and source_index != target_index and source in (None, source_index)
    ]
    assert (
        re.findall(r"depedge.*\{(\d+)\}\{(\d+)\}\{(.*)\}", (tmp_path / "head.tex").read_text()) == expected_edges != []
    )


def test_export_can_omit_selection_highlight(bert_engine):
    tree = syntax.run(bert_engine, syntax.SyntaxRequest(Sentence.typed(SAMPLE_SENTENCE))).select_layer(8)
    selected_figure = plot_tree(tree, Sentence.typed(SAMPLE_SENTENCE), None, 6)
    unselected_figure = plot_tree(tree, Sentence.typed(SAMPLE_SENTENCE), None, None)
    expected_image = FigureRenderer(unselected_figure, ExportOptions()).render_image()
    assert FigureRenderer(selected_figure, ExportOptions(shows_selection=False)).render_image() == expected_image


@pytest.mark.parametrize("options", [ExportOptions(width_mm=0), ExportOptions(width_mm=1000, dpi=2400)])
def test_out_of_range_export_size_raises_and_writes_no_file(bert_engine, tmp_path, options):
    with pytest.raises(InputError):
        save_figure(plot_sentence_tree(bert_engine, Sentence.typed("Owls hunt")), tmp_path / "tree.png", options)
    assert not list(tmp_path.iterdir())
