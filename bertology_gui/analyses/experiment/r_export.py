"""Exports an experiment's long table, with an R script that analyses it."""

import filecmp
import re
import shutil
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bertology_gui.analyses.effects import build_contrasts, get_region_names, get_region_surprisal
from bertology_gui.analyses.experiment import ExperimentResult, build_combined_table
from bertology_gui.analyses.experiment.long_table import get_factor_headings
from bertology_gui.analyses.experiment.suite_scores import SuiteScores
from bertology_gui.errors import InputError
from bertology_gui.formats.files import atomic_write, write_text
from bertology_gui.formats.stimuli.r_script import build_r_script
from bertology_gui.formats.stimuli.suites import Suite
from bertology_gui.formats.tables.output import Table, save_table

_IDENTIFIER_PATTERN = re.compile("[A-Za-z][A-Za-z0-9_]*")
_RESERVED_WORD_PATTERN = re.compile("if|else|for|in|while|repeat|function|next|break|NA.*|NULL|TRUE|FALSE|Inf")


def _build_identifiers(headings: Sequence[str]) -> list[str]:
    """Return a unique, valid R identifier for each heading, falling back on `column.N` (from 1)."""
    identifiers = list[str]()
    for column_number, heading in enumerate(headings, 1):
        ascii_heading = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
        identifier = re.sub(r"\W+", "_", ascii_heading).strip("_")
        is_valid = _IDENTIFIER_PATTERN.fullmatch(identifier) and not _RESERVED_WORD_PATTERN.fullmatch(identifier)
        identifiers.append(identifier if is_valid and identifier not in identifiers else f"column.{column_number}")
    return identifiers


def _build_script(results: Sequence[ExperimentResult], suite: Suite, region_index: int, table_filename: str) -> str:
    """Return the R source that analyses one region of `suite` in the long table of `results`."""
    headings = build_combined_table(results).columns
    identifiers = _build_identifiers(headings)
    factor_identifiers = []
    if len(suite.factors) > 1:
        headings_by_factor = get_factor_headings(results[0].stimuli)
        factor_identifiers = [identifiers[headings.index(headings_by_factor[factor])] for factor in suite.factors]
    region_name = suite.regions[region_index] if region_index < len(suite.regions) else None
    named_weights = [(f"{contrast.kind}, {contrast.name}", contrast.weights) for contrast in build_contrasts(suite)]
    is_slot_only = any(_is_slot_only(scores) for result in results for scores in result.scores)
    return build_r_script(
        table_filename, identifiers, suite, factor_identifiers, region_name, named_weights, is_slot_only
    )


def _is_slot_only(scores: SuiteScores) -> bool:
    """Return whether a sentence has a total although one of its regions has tokens but no score."""
    has_unscored_region = (np.isnan(scores.surprisal) & (scores.token_counts > 0)).any(axis=2)
    return bool((has_unscored_region & ~np.isnan(scores.logprob)).any())


def _save_data_table(table: Table, script_path: Path) -> Path:
    """Save `table` as NAME-surprisal.csv, or NAME-surprisal-2.csv and so on, without replacing a different file."""
    with TemporaryDirectory() as directory:
        temporary_path = Path(directory) / "table.csv"
        save_table(table, temporary_path)
        table_path = script_path.with_name(f"{script_path.stem}-surprisal.csv")
        suffix_number = 1
        while table_path.exists(follow_symlinks=False):
            with suppress(OSError):
                if filecmp.cmp(temporary_path, table_path, shallow=False):
                    return table_path
            suffix_number += 1
            table_path = script_path.with_name(f"{script_path.stem}-surprisal-{suffix_number}.csv")
        with atomic_write(table_path) as staging_path:
            shutil.copyfile(temporary_path, staging_path)
    return table_path


def export_r_script(results: Sequence[ExperimentResult], suite: Suite, region_index: int, script_path: Path) -> Path:
    """Write the script to `script_path` and the long table to the same directory. Return the table's path."""
    scores = results[0].scores[results[0].stimuli.suites.index(suite)]
    is_scored = ~np.isnan(get_region_surprisal(scores, region_index))
    if len(suite.levels) < 2 or is_scored.sum(0).min() < 2:
        raise InputError(
            f"A model of “{get_region_names(suite)[region_index]}” in {suite.name} needs several conditions, each with "
            "scores for at least two items."
        )
    table_path = _save_data_table(build_combined_table(results), script_path)
    write_text(script_path, _build_script(results, suite, region_index, table_path.name))
    return table_path
