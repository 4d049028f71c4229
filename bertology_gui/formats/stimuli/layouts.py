"""Extracting sentences from the rows of a sheet, wide or long, without the markup that the model must not read."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from bertology_gui.errors import InputError
from bertology_gui.formats.importing.column_profiles import compute_proportion, find_word_spans, sample_evenly
from bertology_gui.formats.stimuli.sheets import ROLE_TITLES, SINGLE_ROLES, ColumnRole, Sheet
from bertology_gui.formats.stimuli.suites import BAD, GOOD
from bertology_gui.formats.tables.output import parse_non_negative_integer
from bertology_gui.text import markup
from bertology_gui.text.alternatives import ALTERNATIVES_PATTERN, check_version_count, expand_with_judgements
from bertology_gui.text.formatting import disambiguate_names

Levels = tuple[str, ...]
NO_MARKER = "none"

_PLACEHOLDER = re.compile(r"NA|N/A|n/a|[-–—_]+|[∅Ø]")
_CRITICAL_REGION_NAMES = ("before", "critical", "after")


class LayoutError(InputError):
    """The columns' roles do not make sentences."""


class SentenceFragment(NamedTuple):
    """The factor levels of one sentence, and the text of some or all of its regions, by region name."""

    levels: Levels
    texts: dict[str, str]


def detect_region_marker(sentences: Sequence[str]) -> str:
    """Return the character that separates regions within these sentences, or an empty string."""
    if any("|" in ALTERNATIVES_PATTERN.sub("", sentence) for sentence in sentences if "|" in sentence):
        return "|"
    sample = [ALTERNATIVES_PATTERN.sub("", sentence) for sentence in sample_evenly(sentences)]
    if compute_proportion(" / " in text for text in sample) > 0.2:
        return "/"
    for marker in "/*":
        # Unlike *emphasis*, a marker has no space on either side; unlike a date, it stands among letters.
        marker_pattern = re.compile(rf"[^\s\d{marker}][{marker}][^\s\d]")
        if compute_proportion(text.count(marker) > 1 and marker_pattern.search(text) for text in sample) > 0.2:
            return marker
    return ""


def _check_roles(sheet: Sheet) -> None:
    """Raise LayoutError if the column roles of `sheet` do not define sentences."""
    for role in SINGLE_ROLES:
        if len(sheet.find_columns(role)) > 1:
            raise LayoutError(f"Only one column can have the role “{ROLE_TITLES[role]}”.")
    pair_indices = sheet.find_columns(ColumnRole.GOOD, ColumnRole.BAD)
    if len(pair_indices) == 1:
        raise LayoutError("A column of good sentences needs one of bad sentences beside it, and the other way round.")
    if (pair_indices and sheet.find_columns(ColumnRole.SENTENCE)) or not (
        pair_indices or sheet.find_columns(ColumnRole.REGION, ColumnRole.SENTENCE)
    ):
        raise LayoutError("Say where the sentences are: in regions, in whole sentences, or in a good and a bad column.")
    sentence_count = len(pair_indices or sheet.find_columns(ColumnRole.SENTENCE))
    if (
        sheet.find_columns(ColumnRole.FACTOR, ColumnRole.REGION_NAME)
        and not sheet.find_columns(ColumnRole.ITEM)
        and sentence_count < 2
    ):
        raise LayoutError("Rows with conditions need a column that says which item they belong to. Head it “item”.")
    if len(sheet.find_columns(ColumnRole.CRITICAL_WORD)) not in (0, min(1, sentence_count), sentence_count):
        raise LayoutError("Give one column of critical words for each column of whole sentences, or one for all.")


class SheetLayout:
    """Converts the rows of a sheet to sentence fragments.

    Several columns of whole sentences are conditions. Among region columns, they are alternatives for one position.
    `warnings` is an ordered set, which grows as rows are converted.
    """

    def __init__(self, sheet: Sheet) -> None:
        _check_roles(sheet)
        pair_columns = sheet.find_columns(ColumnRole.GOOD) + sheet.find_columns(ColumnRole.BAD)
        region_columns = sheet.find_columns(ColumnRole.REGION)
        self._sentence_columns = pair_columns or sheet.find_columns(ColumnRole.SENTENCE)
        self._version_names = (
            [GOOD, BAD]
            if pair_columns
            else disambiguate_names([sheet.headings[index] for index in self._sentence_columns])
        )
        self._name_columns = [] if region_columns else sheet.find_columns(ColumnRole.REGION_NAME)
        self._critical_columns = sheet.find_columns(ColumnRole.CRITICAL_WORD)
        self._text_columns = sorted(region_columns + self._sentence_columns[:1])
        names = [sheet.headings[column_index] for column_index in self._text_columns]
        if self._sentence_columns and (len(self._sentence_columns) > 1 or not region_columns):
            names[self._text_columns.index(self._sentence_columns[0])] = "critical" if region_columns else "sentence"
        self._region_names = disambiguate_names(names)
        self._markup_policy = "keep" if sheet.benchmark else sheet.plan.markup
        rows = () if self._markup_policy == "keep" else sheet.rows
        self._has_braces = len(self._sentence_columns) < 2 and any(
            "{" in row[column_index] and ALTERNATIVES_PATTERN.search(row[column_index])
            for row in rows
            for column_index in self._text_columns
        )
        self.region_marker = sheet.plan.region_marker or detect_region_marker(
            [row[column_index] for row in rows for column_index in self._sentence_columns if row[column_index]]
        )
        sample = sample_evenly(rows)
        underscore_proportion = compute_proportion(
            any(markup.has_joining_underscore(row[column_index]) for column_index in self._text_columns)
            for row in sample
        )
        self._has_underscores = underscore_proportion > 0.2 and self.region_marker != "_"
        self._nonempty_region_columns = {
            column_index
            for column_index in region_columns
            if any(not _PLACEHOLDER.fullmatch(row[column_index] or "-") for row in sample)
        }
        self._has_versions = len(self._sentence_columns) > 1 or self._has_braces
        self.factors = [sheet.headings[column_index] for column_index in sheet.find_columns(ColumnRole.FACTOR)]
        if self._has_versions:
            self.factors.append("version" if self.factors else "condition")
        self.warnings: dict[str, None] = {}

    def iter_fragments(self, row: Sequence[str], levels: Levels) -> Iterator[SentenceFragment]:
        """Yield a fragment for each version of the sentence in `row`, whose factor levels are `levels`."""
        for version_index, (version_name, cells) in enumerate(self._list_versions(row)):
            texts = {}
            for column_index, name, cell in zip(self._text_columns, self._region_names, cells, strict=True):
                if column_index not in self._sentence_columns:
                    texts[name] = self._clean_text(cell)
                elif self._name_columns:
                    texts[row[self._name_columns[0]]] = self._clean_text(" ".join(self._split_regions(cell)))
                elif self._critical_columns:
                    critical_column = self._critical_columns[min(version_index, len(self._critical_columns) - 1)]
                    sentence = self._clean_text(" ".join(self._split_regions(cell)))
                    texts |= _split_at_critical_word(sentence, row[critical_column])
                elif self.region_marker in ("", NO_MARKER):
                    texts[name] = self._clean_text(cell)
                else:
                    numbered_regions = enumerate(self._split_regions(cell), 1)
                    texts |= {
                        str(region_number): self._clean_text(region) for region_number, region in numbered_regions
                    }
            yield SentenceFragment((*levels, version_name) if self._has_versions else levels, texts)

    def _list_versions(self, row: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
        """Return the name of each sentence in the row, with its cell for each of the text columns."""
        cells = [self._get_region(row, column_index) for column_index in self._text_columns]
        if self._has_braces:
            return _expand_cells(cells)
        versions: list[tuple[str, Sequence[str]]] = []
        for name, column_index in zip(self._version_names, self._sentence_columns, strict=True):
            cells[self._text_columns.index(self._sentence_columns[0])] = row[column_index]
            versions.append((name, tuple(cells)))
        return versions or [("", cells)]

    def _split_regions(self, sentence: str) -> list[str]:
        if self.region_marker in ("", NO_MARKER):
            return [sentence]
        return [region.strip() for region in sentence.strip(f"{self.region_marker} ").split(self.region_marker)]

    def _get_region(self, row: Sequence[str], column_index: int) -> str:
        if column_index in self._nonempty_region_columns and _PLACEHOLDER.fullmatch(row[column_index]):
            self.warnings["A region that holds only NA, a dash or ∅ is taken as empty."] = None
            return ""
        return row[column_index]

    def _clean_text(self, text: str) -> str:
        if self._markup_policy == "keep":
            return text
        if self._has_underscores:
            self.warnings["Underscores between words are read as spaces."] = None
            text = markup.replace_underscores(text)
        cleaned_text = markup.remove_annotations(text)
        if self._markup_policy == "remove":
            cleaned_text = markup.remove_unknown_markup(cleaned_text)
        if cleaned_text != text:
            self.warnings["Markup, such as example numbers, * and ?, is not given to the model."] = None
        return cleaned_text


def _expand_cells(cells: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    """Return every combination of the alternatives in braces. Of two, the first is good unless only it is starred."""
    alternatives = [expand_with_judgements(cell) for cell in cells]
    check_version_count(alternatives)
    combinations = list(product(*alternatives))
    names = [f"version {version_number}" for version_number in range(1, len(combinations) + 1)]
    if len(combinations) < 3:
        names = [GOOD, BAD]
        combinations.sort(key=lambda combination: any(is_starred for _, is_starred in combination))
    return [(name, [text for text, _ in combination]) for name, combination in zip(names, combinations, strict=False)]


def _split_at_critical_word(sentence: str, critical_word: str) -> dict[str, str]:
    """Return the regions before, at and after the critical word, by name.

    `critical_word` is the number of a space-separated word, counted from 1, or words that occur once in `sentence`.
    """
    if not sentence or not critical_word:
        return {_CRITICAL_REGION_NAMES[0]: sentence}
    if (word_number := parse_non_negative_integer(critical_word)) is not None:
        spans = [word.span() for word in re.finditer(r"\S+", sentence)][word_number - 1 : word_number]
    else:
        spans = find_word_spans(critical_word, sentence)
    if len(spans) != 1:
        raise InputError(f"the critical word “{critical_word}” is not in exactly one position of “{sentence}”.")
    start, end = spans[0]
    regions = (sentence[:start].strip(), sentence[start:end], sentence[end:].strip())
    return dict(zip(_CRITICAL_REGION_NAMES, regions, strict=True))
