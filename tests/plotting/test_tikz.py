"""Tests of font selection in tikz-dependency source."""

import shutil
import subprocess

import pytest
from pypdf import PdfReader

from bertology_gui.formats.corpora.arcs import Arc, ArcSet
from bertology_gui.plotting.export.tikz import format_tikz_dependency
from bertology_gui.resources import get_resource_path

requires_xelatex = pytest.mark.skipif(not shutil.which("xelatex"), reason="needs xelatex with tikz-dependency")


def build_source(word, label="obj", tags=()):
    return format_tikz_dependency(["see", word], False, ArcSet("", (Arc(None, 0, "root"), Arc(0, 1, label))), tags=tags)


def compile_source(source, directory):
    """Compile `source` in `directory`, and return the exit status and the log of xelatex."""
    (directory / "tree.tex").write_text(source, encoding="utf-8")
    process = subprocess.run(["xelatex", "-interaction=batchmode", "tree.tex"], cwd=directory, capture_output=True)
    return process.returncode, (directory / "tree.log").read_text(encoding="utf-8", errors="replace")


@requires_xelatex
@pytest.mark.parametrize("word", ["ħobż", "кошка", "γάτα", "ʃiːp", "חתול", "قطة"])
def test_source_compiles_without_noto_fonts(tmp_path, word):
    source = build_source(word).replace("Noto", "Absent")
    exit_status, log = compile_source(source, tmp_path)
    assert exit_status == 0, log
    assert "obj" in PdfReader(tmp_path / "tree.pdf").pages[0].extract_text()


@requires_xelatex
def test_font_file_in_document_directory_is_used(tmp_path):
    shutil.copy(get_resource_path("fonts", "NotoSansDevanagari-Regular.ttf"), tmp_path)
    exit_status, log = compile_source(build_source("किताब").replace("Noto Sans", "Absent"), tmp_path)
    assert exit_status == 0, log


@requires_xelatex
def test_missing_glyph_fails_compilation(tmp_path):
    exit_status, log = compile_source(build_source("𒀭"), tmp_path)
    assert exit_status != 0
    assert "Missing character" in log


@pytest.mark.parametrize("options", [{"label": "дополнение"}, {"tags": ["глагол", "NOUN"]}])
def test_labels_and_tags_also_select_xelatex(options):
    assert "fontspec" in build_source("cat", **options)
    assert "fontspec" not in build_source("cat")
