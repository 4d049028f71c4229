"""End-to-end tests of six tasks, performed in the window as a user would."""

import random
import shutil
import subprocess
import sys
from itertools import product
from xml.etree import ElementTree

import openpyxl
import pytest
import xlsxwriter
from pypdf import PdfReader
from PySide6.QtGui import QImage
from sample_pack import create_lesson_pack
from support import ensure_model_installed, get_panel_records

from bertology_gui.engine.hub.library import MULTILINGUAL_MODEL, register_model_directory
from bertology_gui.formats.packs.pack_library import install_pack
from bertology_gui.formats.paths import get_data_directory
from bertology_gui.plotting.export.rendering import COLUMN_WIDTH_MM, ExportOptions, FigureRenderer, save_figure

pytestmark = pytest.mark.usefixtures("short_training")

LATEX_FORMAT = "LaTeX, tikz-dependency"
MM_PER_INCH = 25.4
DEFAULT_DPI = 300
# Opens the lesson at argv[1], types a note, and runs until it is killed.
NOTE_TAKING_SCRIPT = """
import sys
from pathlib import Path
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from bertology_gui.app.launch import open_window

application = QApplication([])
window = open_window()
window.lesson_pane.open_lesson(Path(sys.argv[1]))
QTest.keyClicks(window.lesson_pane.notes_editor, "Owls agree.")
application.exec()
"""


def export_figure(user, panel, path, format_name="PDF", is_column_width=False, is_greyscale=False):
    """Save the panel's figure through the export dialog, and return `path`."""

    def fill_dialog(dialog):
        dialog.format_box.setCurrentIndex(dialog.format_box.findText(format_name))
        if is_column_width:
            user.click_button(dialog.preset_links["Column"])
        if is_greyscale:
            user.click_button(dialog.greyscale_box)
        user.answer_save_dialog(path)
        user.click_button(dialog.save_button)

    user.handle_next_dialog(fill_dialog)
    panel.buttons_by_name["export"].click()
    return path


def compile_latex(source_path, compiler):
    """Return the text of the first page of the compiled document. Skip the test if `compiler` is not installed."""
    if not shutil.which(compiler):
        pytest.skip(f"All steps before compilation passed; compilation needs {compiler}.")
    command = [compiler, "-interaction=batchmode", source_path.name]
    subprocess.run(command, cwd=source_path.parent, check=True, capture_output=True)
    assert "Missing character" not in source_path.with_suffix(".log").read_text(errors="replace")
    return PdfReader(source_path.with_suffix(".pdf")).pages[0].extract_text()


def fit_lme4_model(script_path):
    """Run an exported R script and return its fixed effects. Skip the test if R or lme4 is not installed."""
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(lme4)"], capture_output=True).returncode
    ):
        pytest.skip("All steps before model fitting passed; fitting needs R with lme4.")
    script_path.write_text(script_path.read_text() + 'cat("FIXED", fixef(fit))\n')
    output = subprocess.run(["Rscript", script_path], capture_output=True, text=True, check=True).stdout
    return [float(number) for number in output.split("FIXED")[1].split()]


def write_treebank(path, sentences):
    """Write a CoNLL-U file and return `path`. Each word is a tuple of form, UPOS, features, head and relation."""
    blocks = []
    for words in sentences:
        lines = [
            f"{word_id}\t{form}\t_\t{upos}\t_\t{features}\t{head}\t{relation}\t_\t_\n"
            for word_id, (form, upos, features, head, relation) in enumerate(words, 1)
        ]
        blocks.append("".join(lines))
    path.write_text("\n".join(blocks), "utf-8")
    return path


def write_untidy_workbook(path):
    """Write a 2 × 2 design of six items with a title, merged cells, blank rows, stray spaces and inconsistent case."""
    headings = ["ITEM ", "Attractor", "Grammaticality", "Subject", "PP ", "verb", "Spillover", "notes"]
    noun_pairs = product(("label", "path", "door"), ("bottle", "farm"))
    conditions = list(product(("", "s"), ("is", "are")))
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        workbook.add_worksheet()
        sheet.merge_range(0, 0, 0, 4, "Agreement attraction, pilot 2")
        sheet.write_row(2, 0, headings)
        for item_index, (subject, attractor) in enumerate(noun_pairs):
            first_row_index = 3 + 5 * item_index
            sheet.merge_range(first_row_index, 0, first_row_index + 3, 0, item_index + 1)
            singular_label = "Singular" if item_index == 2 else "singular"
            for condition_index, (suffix, verb) in enumerate(conditions):
                cells = [
                    "plural" if suffix else singular_label,
                    "grammatical " if verb == "is" else "ungrammatical",
                    f"The {subject}\u00a0",
                    f"near the {attractor}{suffix}",
                    verb,
                    "very old.",
                    "check!" if condition_index == item_index else "",
                ]
                sheet.write_row(first_row_index + condition_index, 1, cells)
    return path


def generate_italian_sentences():
    """Return 48 transitive sentences for `write_treebank`."""
    subjects = ("fornaio", "gatto", "pittore")
    verbs = ("cerca", "trova", "guarda", "vende")
    direct_objects = ("barca", "città", "mela", "sedia")
    return [
        [
            ("Il", "DET", "_", 2, "det"),
            (subject, "NOUN", "_", 3, "nsubj"),
            (verb, "VERB", "_", 0, "root"),
            ("una", "DET", "_", 5, "det"),
            (direct_object, "NOUN", "_", 3, "obj"),
            (".", "PUNCT", "_", 3, "punct"),
        ]
        for subject, verb, direct_object in product(subjects, verbs, direct_objects)
    ]


def generate_turkish_sentences():
    """Return 120 ditransitive sentences for `write_treebank`. Only the suffix of an object reveals its case."""
    rng = random.Random(0)
    nouns = ("kedi", "gemi", "tilki", "keçi", "dede", "çiftçi")
    sentences = []
    for _ in range(120):
        subject = (rng.choice(nouns), "NOUN", "Case=Nom", 4, "nsubj")
        accusative_object = (f"{rng.choice(nouns)}yi", "NOUN", "Case=Acc", 4, "obj")
        dative_object = (f"{rng.choice(nouns)}ye", "NOUN", "Case=Dat", 4, "obl")
        shuffled_objects = rng.sample([accusative_object, dative_object], 2)
        verb = (rng.choice(["gösterdi", "verdi", "sattı"]), "VERB", "_", 0, "root")
        sentences.append([subject, *shuffled_objects, verb, (".", "PUNCT", "_", 4, "punct")])
    return sentences


def test_untidy_workbook_yields_region_plot_and_matching_lme4_fit(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("gpt2"))
    user.drop_files(write_untidy_workbook(tmp_path / "Attraction FINAL (2).xlsx"))
    assert user.stimuli.design_label.text().startswith("6 items: Attractor (singular, plural) × Grammaticality")
    user.click_button(user.stimuli.score_button)
    user.wait_for_long_jobs()
    plot_path = export_figure(user, user.results.main_panel, tmp_path / "regions.pdf")
    assert "Spillover" in PdfReader(plot_path).pages[0].extract_text()

    script_path = tmp_path / "model.R"
    user.answer_save_dialog(script_path)
    user.click_button(user.results.script_export_link)
    user.qtbot.waitUntil(script_path.exists)
    _, *slopes = fit_lme4_model(script_path)
    contrasts = [row["difference"] for row in get_panel_records(user.results.contrast_panel) if row["region"] == "verb"]
    assert slopes == pytest.approx(contrasts[:3], abs=1e-4)


def test_best_head_for_italian_objects_is_exported_and_ablated(launch_app, tmp_path):
    user = launch_app(ensure_model_installed(MULTILINGUAL_MODEL))
    user.drop_files(write_treebank(tmp_path / "mio.conllu", generate_italian_sentences()))
    user.run_suggested_job(user.heads)
    (best_head,) = (row for row in get_panel_records(user.heads.summary_panel) if row["relation"] == "obj")
    head_name = f"{best_head['layer']}-{best_head['head']}"
    user.click_figure(user.heads.summary_panel, key="obj")
    miss_count = round((1 - best_head["accuracy"]) * best_head["count"])
    assert len(user.window.corpus_pane.sentence_list.examples) == miss_count

    user.click_button(user.heads.correct_cases_check_box)
    user.click_corpus_sentence(0)
    user.open_view(user.sentence)
    user.wait_for_long_jobs()
    intact_probability = get_panel_records(user.sentence.prediction_panel)[0]["probability"]
    user.open_view(user.attention)
    head_path = export_figure(user, user.attention.head_panel, tmp_path / "head.tex", LATEX_FORMAT)
    assert f"% Head {head_name}" in head_path.read_text("utf-8")

    user.click_button(user.attention.ablation_box)
    user.wait_until_idle()
    assert f"head {head_name}" in user.window.ablation_banner.text_label.text()
    assert user.attention.criterion_choice.currentText() == "Role in mio"
    user.open_view(user.sentence)
    assert get_panel_records(user.sentence.prediction_panel)[0]["probability"] != intact_probability

    user.open_view(user.syntax)
    tree_path = export_figure(user, user.syntax.tree_panel, tmp_path / "tree.tex", LATEX_FORMAT)
    assert "obj" in compile_latex(tree_path, "pdflatex")


def test_probes_trained_on_turkish_find_case_and_parse_a_new_sentence(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("bert", None, (), MULTILINGUAL_MODEL))
    user.drop_files(write_treebank(tmp_path / "benim.conllu", generate_turkish_sentences()))
    user.open_view(user.probing)
    user.select_option(user.probing.options["task"], "Case")
    user.run_suggested_job(user.probing)
    best_layer = max(get_panel_records(user.probing.curve_panel), key=lambda row: row["score"])
    assert best_layer["score"] > max(best_layer["baseline"], 0.8)
    assert best_layer["selectivity"] == pytest.approx(best_layer["score"] - best_layer["control"])

    user.run_suggested_job(user.parsing)
    assert all(row["low"] <= row["score"] <= row["high"] for row in get_panel_records(user.parsing.curve_panel))
    user.type_text("dede tilkiyi gemiye anlattı.")
    user.open_view(user.syntax)
    assert [row["head"] for row in get_panel_records(user.syntax.tree_panel)] == [4, 4, 4, 0, 4]


def test_saliency_of_two_models_is_exported_as_one_greyscale_column(launch_app, create_tiny_model, tmp_path):
    second_model = register_model_directory(create_tiny_model("roberta"))
    user = launch_app(create_tiny_model("bert"))
    user.type_text("The keys to the cabinet ___ on the table.")
    saliency_view = user.open_view_by_name("Saliency")
    user.type_text("are", saliency_view.target_fields.target_field)
    user.type_text("is", saliency_view.target_fields.foil_field)
    user.click_button(saliency_view.highlight_panel.buttons_by_name["pin"])
    faithfulness_view = user.open_view_by_name("Can I trust this?")
    assert faithfulness_view.faithfulness_query.result.saliency is saliency_view.result
    reduction_view = user.open_view_by_name("Reduction")
    user.click_button(reduction_view.reduction_panel.buttons_by_name["pin"])
    user.open_view(saliency_view)
    user.select_option(user.window.model_bar.model_box, second_model.title)
    user.click_button(saliency_view.highlight_panel.buttons_by_name["pin"])

    board = user.window.board_controller.board
    board.show_and_raise()
    figure = board.preview_panel.figure
    assert figure.caption.count("“are” rather than “is”") == 2
    assert second_model.title in figure.caption.partition("(c)")[2]
    assert figure.methods_text.count("Occlusion") <= 1
    assert FigureRenderer(figure, ExportOptions(COLUMN_WIDTH_MM)).font_size_points > 7
    svg_text = FigureRenderer(figure, ExportOptions()).to_bytes(".svg").decode()
    assert second_model.title in svg_text.rpartition("</desc>")[2]
    records = get_panel_records(board.preview_panel)
    scored_words = {(row["panel"], row["word"]) for row in records if row["score"] is not None}
    assert {("a", "keys"), ("c", "keys")} <= scored_words

    image_path = tmp_path / "saliency.png"
    export_figure(user, board.preview_panel, image_path, "PNG", is_column_width=True, is_greyscale=True)
    image = QImage(str(image_path))
    assert image.allGray()
    assert image.width() == pytest.approx(COLUMN_WIDTH_MM / MM_PER_INCH * DEFAULT_DPI, abs=2)


def list_first_sentence_views(tabs):
    """Return the first view of each tab that analyses the sentence in the bar and needs no corpus."""
    view_classes_by_tab = {}
    for view_class in tabs.view_classes:
        if view_class.uses_sentence and not view_class.uses_corpus:
            view_classes_by_tab.setdefault(view_class.tab_title, view_class)
    return [tabs.get_view(view_class) for view_class in view_classes_by_tab.values()]


def check_export_formats(figure, words, output_directory):
    """Export `figure` in five formats. The SVG must show `words[0]`, and both tables must agree on `words[1]`."""
    for suffix in (".svg", ".pdf", ".png", ".csv", ".xlsx"):
        save_figure(figure, output_directory / f"figure{suffix}", ExportOptions(dpi=72))
    svg_text = "".join(ElementTree.parse(output_directory / "figure.svg").getroot().itertext())
    assert words[0] in svg_text, figure.title
    csv_text = (output_directory / "figure.csv").read_text("utf-8")
    for row in openpyxl.load_workbook(output_directory / "figure.xlsx").active.values:
        assert all(cell in csv_text for cell in row if words[1] in str(cell)), figure.title
    assert PdfReader(output_directory / "figure.pdf").pages
    assert not QImage(str(output_directory / "figure.png")).isNull()


@pytest.mark.parametrize(
    ("text", "foil", "language"),
    [("היא כתבה ספר.", "של", "Hebrew"), ("我 读 书 。", "写", "Chinese")],
    ids=["Hebrew", "Chinese"],
)
def test_non_latin_script_works_in_every_tab_and_export_format(launch_app, tmp_path, text, foil, language):
    user = launch_app(ensure_model_installed(MULTILINGUAL_MODEL))
    words = text.split()
    user.saliency.options["methods"].set_value(("occlusion",))
    user.type_text(text)
    user.click_figure(user.sentence.tier_panel, word_index=1)
    user.type_text(f"{words[1]}, {foil}", user.sentence.candidate_field)
    for view in list_first_sentence_views(user.window.tabs):
        user.open_view(view)
        user.wait_for_long_jobs()
        figures = [panel.figure for panel in view.panels if panel.figure]
        assert figures, view.message_pane.text_label.text()
        check_export_formats(figures[0], words, tmp_path)

    user.open_view(user.syntax)
    assert language in user.syntax.probe_choice.corpus_choice.currentText()
    conllu_path = export_figure(user, user.syntax.tree_panel, tmp_path / "tree.conllu", "CoNLL-U")
    assert f"2\t{words[1]}\t" in conllu_path.read_text("utf-8")
    latex_path = export_figure(user, user.syntax.tree_panel, tmp_path / "tree.tex", LATEX_FORMAT)
    assert "root" in compile_latex(latex_path, "xelatex")


def test_notes_on_a_packed_lesson_are_recovered_after_a_kill(launch_app, create_tiny_model, tmp_path, qtbot):
    """packaging/check.py tests the same with the frozen program, offline and as another user."""
    create_lesson_pack(tmp_path, "# Owls\n\n## Agreement\n\nWhat do owls do?\n", tmp_path / "pack")
    install_pack(tmp_path / "pack")
    (lesson_path,) = get_data_directory().rglob("one.md")
    with subprocess.Popen([sys.executable, "-c", NOTE_TAKING_SCRIPT, lesson_path]) as process:
        try:
            qtbot.waitUntil(lambda: any(get_data_directory().glob("unsaved/*/project.json")), timeout=60_000)
        finally:
            process.kill()
    user = launch_app(create_tiny_model("bert"))
    qtbot.waitUntil(user.window.lesson_pane.isVisible)
    assert user.window.lesson_pane.notes_editor.toPlainText() == "Owls agree."
