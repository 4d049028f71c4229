"""Checks that the exported R script reproduces the contrast table and never overwrites data."""

import csv
import math
import shutil
import subprocess
from itertools import product

import pytest
from support import get_table_records

from bertology_gui.analyses import effects, experiment
from bertology_gui.analyses.experiment.r_export import export_r_script
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet

requires_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
NOUNS = ("king", "queen", "baker", "river", "bridge", "farm", "door", "path", "horse", "letter")
VERBS = ("is", "are", "was", "were", "saw", "had", "left", "found")
STATISTIC_COLUMNS = ("difference", "low", "high", "items", "t", "p")


def run_design(engine, cells, nouns=NOUNS, method=None):
    """Score one item per noun, with one condition per tuple of factor levels in `cells`."""
    factors = [(f"F{index}", ColumnRole.FACTOR) for index in range(len(cells[0]))]
    regions = [(name, ColumnRole.REGION) for name in ("subject", "verb", "ending")]
    rows = [
        (str(item_number), *levels, f"The {noun}", verb, "here.")
        for item_number, noun in enumerate(nouns, 1)
        for levels, verb in zip(cells, VERBS, strict=False)
    ]
    stimuli = read_design(Sheet.from_rows("design", [("item", ColumnRole.ITEM), *factors, *regions], rows))
    return [experiment.run(engine, experiment.ExperimentRequest(stimuli, method=method))]


def export_script(results, script_path, region_index=1):
    return export_r_script(results, results[0].stimuli.suites[0], region_index, script_path)


def assert_r_matches_contrast_table(results, region_index, directory):
    script_path = directory / "analysis.R"
    export_script(results, script_path, region_index)
    script_path.write_text(script_path.read_text() + 'write.csv(tests, "tests.csv", na = "nan")\n')
    process = subprocess.run(["Rscript", script_path], capture_output=True, encoding="utf-8", cwd=directory)
    assert process.returncode == 0, process.stderr
    actual_rows = list(csv.DictReader((directory / "tests.csv").read_text(encoding="utf-8").splitlines()))
    region_name = effects.get_region_names(results[0].stimuli.suites[0])[region_index]
    expected_rows = [row for row in get_table_records(effects.contrast_table(results)) if row["region"] == region_name]
    assert expected_rows
    for actual_row, expected_row in zip(actual_rows, expected_rows, strict=True):
        column_names = ("difference", "items", "t", "p") if math.isnan(expected_row["t"]) else STATISTIC_COLUMNS
        assert [float(actual_row[name]) for name in column_names] == pytest.approx(
            [expected_row[name] for name in column_names], nan_ok=True
        )
        if not math.isnan(expected_row["t"]):
            assert float(actual_row["df"]) == expected_row["items"] - 1


@requires_r
@pytest.mark.parametrize(
    "cells",
    [
        [("a",), ("b",)],
        [("a",), ("b",), ("c",)],
        list(product("ab", "xy")),
        list(product("ab", "xyz")),
        list(product("ab", "xy", "pq")),
        [("a", "x"), ("a", "y"), ("b", "x")],
    ],
    ids=["2", "3", "2x2", "2x3", "2x2x2", "not crossed"],
)
def test_r_statistics_match_the_contrast_table(load_tiny_engine, tmp_path, cells):
    assert_r_matches_contrast_table(run_design(load_tiny_engine("gpt2"), cells, NOUNS[:8]), 1, tmp_path)


@requires_r
def test_r_does_not_test_a_region_with_equal_scores(load_tiny_engine, tmp_path):
    assert_r_matches_contrast_table(run_design(load_tiny_engine("gpt2"), [("a",), ("b",)]), 0, tmp_path)


@requires_r
@pytest.mark.parametrize("method", ["pll", "slot"])
def test_r_matches_sentence_totals_with_unscored_regions(load_tiny_engine, tmp_path, method):
    results = run_design(load_tiny_engine("bert"), [("a",), ("b",)], (*NOUNS, "🦉"), method)
    assert_r_matches_contrast_table(results, 3, tmp_path)


@requires_r
def test_r_deduplicates_sentences_across_participants(load_tiny_engine, tmp_path):
    sheet = run_design(load_tiny_engine("gpt2"), [("a",), ("b",)])[0].stimuli.sheet
    columns = [*zip(sheet.headings, sheet.roles, strict=True), ("participant", ColumnRole.OTHER)]
    rows = []
    for row_index, row in enumerate(sheet.rows):
        rows += [(*row, f"p{participant_index}") for participant_index in range(1 + row_index % 3)]
    request = experiment.ExperimentRequest(read_design(Sheet.from_rows("ratings", columns, rows)))
    assert_r_matches_contrast_table([experiment.run(load_tiny_engine("gpt2"), request)], 1, tmp_path)


def test_an_existing_table_is_not_replaced(load_tiny_engine, tmp_path):
    results = run_design(load_tiny_engine("gpt2"), [("a",), ("b",)])
    existing_path = tmp_path / "study-surprisal.csv"
    existing_path.write_text("edited by the user")
    script_path = tmp_path / "study.R"

    table_path = export_script(results, script_path)
    assert (table_path.name, existing_path.read_text()) == ("study-surprisal-2.csv", "edited by the user")
    assert '"study-surprisal-2.csv"' in script_path.read_text()
    assert export_script(results, script_path, 2) == table_path
    assert len(list(tmp_path.glob("*.csv"))) == 2
