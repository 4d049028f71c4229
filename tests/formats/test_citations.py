"""Tests of the BibTeX export."""

import ast
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import bertology_gui
from bertology_gui.formats.citations import build_bibtex
from bertology_gui.formats.datasets.natural_stories import WORD_TABLE_NAME
from bertology_gui.resources import read_toml

CITATION_PATTERN = re.compile(r"([A-Z]\w+)(?: et al\.| & (?:van )?[A-Z]\w+)? \(?(20\d\d)\)")


def get_keys(text):
    return set(re.findall(r"^@\w+\{(\w+),", build_bibtex(text), re.MULTILINE))


def list_method_strings():
    """Return the string literals of the analyses and figures, without docstrings, and the benchmarks' credits."""
    strings = [references["credit"] for references in read_toml("references.toml").values()]
    package_directory = Path(bertology_gui.__file__).parent
    for path in [*package_directory.glob("analyses/**/*.py"), *package_directory.glob("figures/**/*.py")]:
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        strings += [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return strings


def test_every_method_citation_exports_its_bibliography_entry():
    citations = [match for string in list_method_strings() for match in CITATION_PATTERN.finditer(string)]
    assert len(citations) > 15
    references = read_toml("citations.toml")
    for citation in citations:
        first_author, year = citation.groups()
        cited_works = [references[key] for key in get_keys(citation[0])]
        assert any(
            reference["author"].startswith(first_author) and reference["year"] == int(year) for reference in cited_works
        ), citation


@pytest.mark.parametrize(
    ("text", "expected_keys"),
    [
        ("the nearest word (Linzen 2016).", {"linzen2016analogies"}),
        ("Accuracy by attractors for tiny on Linzen.", {"linzen2016"}),
        ("Accuracy by phenomenon for tiny on CLAMS.", {"mueller2020", "marvin2018"}),
        ("Accuracy for tiny on Gulordava (English).", {"gulordava2018"}),
        (f"Surprisal of words 1 to 90 of {Path(WORD_TABLE_NAME).stem} under tiny.", {"futrell2021"}),
        ("corrected for word boundaries (Pimentel & Meister 2024).", {"pimentel2024", "oh2024"}),
        ("Computed with answerdotai/ModernBERT-base", {"warner2025"}),
        ("Computed with HuggingFaceTB/SmolLM2-135M-Instruct", {"benallal2025"}),
        ("Computed with EleutherAI/pythia-160m", {"biderman2023"}),
    ],
)
def test_export_contains_the_references_cited_in_the_text(text, expected_keys):
    assert get_keys(text) == expected_keys


def test_entries_have_all_authors_and_published_ones_have_a_locator():
    for key, reference in read_toml("citations.toml").items():
        assert "others" not in reference["author"], key
        assert "howpublished" in reference or "doi" in reference or "url" in reference, key
        assert "doi" not in reference or re.fullmatch(r"\d+--\d+", reference["pages"]), key


@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs BibTeX")
def test_bibtex_accepts_every_entry(tmp_path, monkeypatch):
    references = {key: reference | {"named": ""} for key, reference in read_toml("citations.toml").items()}
    monkeypatch.setattr("bertology_gui.formats.citations.read_toml", lambda _: references)
    (tmp_path / "works.bib").write_text(build_bibtex(""), encoding="utf-8")
    (tmp_path / "paper.aux").write_text("\\citation{*}\n\\bibstyle{plain}\n\\bibdata{works}\n")
    process = subprocess.run(["bibtex", "paper"], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
    assert (tmp_path / "paper.bbl").read_text(encoding="utf-8").count("\\bibitem") == len(references)
