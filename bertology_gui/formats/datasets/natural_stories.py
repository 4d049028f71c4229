"""The per-word reading times of Natural Stories, derived from its per-participant table."""

import csv
from pathlib import Path

WORD_TABLE_NAME = "natural_stories_words.tsv"
TRIAL_TABLE_NAME = "processed_RTs.tsv"
_WORD_COLUMNS = ("word", "zone", "item", "nItem", "meanItemRT", "sdItemRT", "gmeanItemRT", "gsdItemRT")


def build_word_table(trial_table_path: Path) -> bytes:
    """Return a TSV with one row per word, in story order.

    Every row of `trial_table_path` repeats its word's summary statistics, so they are copied, not recomputed.
    """
    rows_by_position = {}
    with trial_table_path.open(encoding="utf-8", newline="") as stream:
        for trial in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
            rows_by_position[int(trial["item"]), int(trial["zone"])] = [trial[column] for column in _WORD_COLUMNS]
    rows = [rows_by_position[position] for position in sorted(rows_by_position)]
    return "".join("\t".join(row) + "\n" for row in (_WORD_COLUMNS, *rows)).encode()
