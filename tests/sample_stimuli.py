"""Sentences and file writers for the tests of importing."""

import csv
import shlex

from bertology_gui.cli.main import build_parser
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.importing.plan import DEFAULT_PLAN
from bertology_gui.formats.stimulus_files import open_sheet
from bertology_gui.framework.command_line.import_arguments import build_plan

# (item, noun, modifier, ending)
STIMULUS_ITEMS = [
    (1, "heron", "by the reeds", "hungry."),
    (2, "violin", "under our stairs", "cracked."),
    (3, "tram", "behind those buses", "late again."),
    (4, "novel", "about two sailors", "dull."),
    (5, "fence", "around her roses", "falling down."),
    (6, "soup", "with fresh leeks", "too salty."),
]
VERBS = {"grammatical": "was", "ungrammatical": "were"}
PAIRS = [
    tuple(f"The {noun} {modifier} {verb} {end}" for verb in VERBS.values()) for _, noun, modifier, end in STIMULUS_ITEMS
]
SENTENCES = [sentence for pair in PAIRS for sentence in pair]
# (item, condition, subject, modifier, verb, ending)
REGION_ROWS = [
    (item, condition, f"The {noun}", modifier, verb, end)
    for item, noun, modifier, end in STIMULUS_ITEMS
    for condition, verb in VERBS.items()
]


def write_rows(path, rows, encoding="utf-8"):
    """Write comma-separated rows to a .csv file, and tab-separated ones to any other."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(rows)
    return path


def parse_plan(options, command="experiment"):
    return build_plan(build_parser().parse_args([command, "--file", "unused.csv", *shlex.split(options)]))


def read_stimuli(path, plan=DEFAULT_PLAN):
    return read_design(open_sheet([path], plan=plan))


def list_sentences(stimuli):
    return [stimuli.join_regions(regions) for item in stimuli.items for regions in item.versions.values()]


def list_pairs(stimuli):
    """Return (good, bad) for each item and prediction."""
    return [
        tuple(stimuli.join_regions(item.versions[condition]) for condition in preference)
        for suite in stimuli.suites
        for item in suite.items
        for preference in suite.predictions.values()
    ]
