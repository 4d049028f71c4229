"""The design of an experiment: suites of items, each in several conditions and divided into regions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from types import MappingProxyType
from typing import Any, NamedTuple

from bertology_gui.formats.stimuli.formulas import Formula
from bertology_gui.formats.stimuli.headings import split_heading
from bertology_gui.formats.stimuli.sheets import Sheet
from bertology_gui.text.detokenization import join_segments
from bertology_gui.text.formatting import format_count, format_list

GOOD = "good"
BAD = "bad"
Regions = tuple[str, ...]

_EMPTY_MAPPING: Mapping[Any, Any] = MappingProxyType({})
_CRITICAL_WORDS = re.compile(r"crit|critical\w*|kritisch\w*|target\w*|disambig\w*")
_NEIGHBOUR_WORDS = frozenset({"pre", "post", "non", "before", "after", "spillover", "plus", "minus"})


class ItemFlag(NamedTuple):
    """A warning about an item. If it `is_exclusion`, all or part of the item is not scored.

    `row_index` is the 0-based index of the sheet row that caused it, if that is known.
    """

    kind: str
    detail: str
    is_exclusion: bool = False
    row_index: int | None = None


class StimulusItem(NamedTuple):
    """One item, with a version of its sentence for each condition.

    `versions` has each condition's regions, and `rows` the index of its first row in the sheet. `region_rows` has, by
    condition and region, the row indices of a sentence that has several rows: one for each region, or for each
    participant.
    """

    name: str
    versions: dict[str, Regions]
    rows: dict[str, int]
    attractor_counts: Mapping[str, int] = _EMPTY_MAPPING
    flags: tuple[ItemFlag, ...] = ()
    formulas: Sequence[Formula] = ()
    region_rows: Mapping[tuple[str, str], Sequence[int]] = _EMPTY_MAPPING

    def get_rows(self, condition: str, region: str) -> Sequence[int]:
        """Return the indices of the sheet's rows that hold this region."""
        return self.region_rows.get((condition, region)) or [self.rows[condition]]


class FormulaPrediction(NamedTuple):
    """The prediction that each item's own formula with this index holds."""

    formula_index: int


class PreferencePrediction(NamedTuple):
    """The prediction that one condition's whole sentence is more probable than another's."""

    good_condition: str
    bad_condition: str


@dataclass(frozen=True, eq=False)
class Suite:
    """Items that share their conditions and regions.

    `levels` gives each condition's level of every factor. `is_good_by_condition` has the conditions whose acceptability
    is known. `selected_critical_index` is the 0-based index of the critical region, if the user gave one.
    """

    name: str
    phenomenon: str
    regions: tuple[str, ...]
    factors: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]]
    items: Sequence[StimulusItem]
    is_good_by_condition: Mapping[str, bool] = _EMPTY_MAPPING
    selected_critical_index: int | None = None

    @cached_property
    def formula_count(self) -> int:
        return max(len(item.formulas) for item in self.items)

    @property
    def conditions(self) -> list[str]:
        return list(self.levels)

    @property
    def labels(self) -> list[str]:
        """The legend label of each condition."""
        return [", ".join(levels) if len(levels) > 1 else name for name, levels in self.levels.items()]

    def list_factor_levels(self, factor_index: int) -> list[str]:
        """Return the levels of a factor in table order or, if they are numbers, in ascending order."""
        factor_levels = list(dict.fromkeys(levels[factor_index] for levels in self.levels.values()))
        is_numeric = all(re.fullmatch(r"[-+]?\d*\.?\d+", level) for level in factor_levels)
        return sorted(factor_levels, key=float) if is_numeric else factor_levels

    @cached_property
    def is_crossed(self) -> bool:
        """Whether every combination of factor levels is a condition."""
        return set(self.levels.values()) == set(product(*map(self.list_factor_levels, range(len(self.factors)))))

    @cached_property
    def predictions(self) -> Mapping[str, FormulaPrediction | PreferencePrediction]:
        """The formulas or, without any, the preferences for good over bad conditions.

        The keys are labels; the label is empty if there is only one prediction.
        """
        predictions: dict[str, FormulaPrediction | PreferencePrediction]
        if self.formula_count:
            predictions = {f"prediction {index + 1}": FormulaPrediction(index) for index in range(self.formula_count)}
        else:
            predictions = dict(self._find_preferences())
        return {"": next(iter(predictions.values()))} if len(predictions) == 1 else predictions

    def _find_preferences(self) -> Iterator[tuple[str, PreferencePrediction]]:
        """Yield the pairs of a good and a bad condition that differ in one factor: the last that has such pairs."""
        candidates = []
        for factor_index in range(len(self.factors)):
            conditions_by_other_levels: dict[tuple[str, ...], list[str]] = {}
            for condition, levels in self.levels.items():
                conditions_by_other_levels.setdefault((*levels[:factor_index], *levels[factor_index + 1 :]), []).append(
                    condition
                )
            preferences = []
            for other_levels, conditions in conditions_by_other_levels.items():
                good_conditions = [name for name in conditions if self.is_good_by_condition.get(name) is True]
                bad_conditions = [name for name in conditions if self.is_good_by_condition.get(name) is False]
                # With several of each, nothing says which belong together.
                if len(good_conditions) != 1 and len(bad_conditions) != 1:
                    continue
                for good_condition, bad_condition in product(good_conditions, bad_conditions):
                    label_levels = list(other_levels)
                    if len(good_conditions) > 1:
                        label_levels.append(self.levels[good_condition][factor_index])
                    if len(bad_conditions) > 1:
                        label_levels.append(self.levels[bad_condition][factor_index])
                    preferences.append((", ".join(label_levels), PreferencePrediction(good_condition, bad_condition)))
            candidates.append(preferences)
        yield from max(reversed(candidates), key=len, default=())

    def get_attractor_count(self, item: StimulusItem, label: str) -> int | None:
        """Return the item's number of attractors in the conditions that the prediction `label` compares."""
        prediction = self.predictions[label]
        conditions: Sequence[str] = prediction if isinstance(prediction, PreferencePrediction) else self.conditions
        return next((item.attractor_counts[name] for name in conditions if name in item.attractor_counts), None)

    @cached_property
    def template_keys(self) -> list[tuple[int, int]]:
        """For each item, hashes of the words that it contrasts and of the first three that its conditions share.

        Items from one template have these in common, and so are not independent.
        """
        keys = []
        for item in self.items:
            sentences = [" ".join(regions).split() for regions in item.versions.values()] or [[]]
            shared_words = set(sentences[0]).intersection(*sentences)
            contrast = frozenset(word for words in sentences for word in words) - shared_words
            prefix = [word for word in sentences[0] if word in shared_words][:3]
            keys.append((hash((self.name, contrast)), hash((self.name, *prefix))))
        return keys

    @cached_property
    def _critical_index_and_reason(self) -> tuple[int, str]:
        if self.selected_critical_index is not None:
            return self.selected_critical_index, "as chosen"
        for index, name in enumerate(self.regions):
            words = split_heading(name)
            if any(map(_CRITICAL_WORDS.fullmatch, words)) and _NEIGHBOUR_WORDS.isdisjoint(words):
                return index, "by its heading"
        formulas = (formula for item in self.items[:20] for formula in item.formulas)
        for formula in formulas:
            for reference in formula.references:
                if reference.region:
                    return reference.region - 1, "the first that a prediction names"
        versions = max((item.versions for item in self.items[:20]), key=len).values()
        for index, texts in reversed([*enumerate(zip(*versions, strict=True))]):
            if len(set(texts)) > 1 and all(texts):
                return index, "the last in which the conditions differ"
        return 0, "the first, since nothing marks another"

    @property
    def critical_region(self) -> int:
        """The 0-based index of the critical region, as selected by the user or inferred."""
        return self._critical_index_and_reason[0]

    def describe_critical_region(self) -> str:
        """Return a sentence that names the critical region and the reason, or nothing if there is only one region."""
        index, reason = self._critical_index_and_reason
        return f"The critical region is “{self.regions[index]}” ({reason})." if len(self.regions) > 1 else ""


@dataclass(frozen=True, eq=False)
class Stimuli:
    """The suites that were read from `sheet`, with the warnings from reading it."""

    sheet: Sheet
    suites: Sequence[Suite]
    warnings: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return self.sheet.title

    @cached_property
    def items(self) -> list[StimulusItem]:
        """The items of all suites, in order."""
        return [item for suite in self.suites for item in suite.items]

    @property
    def item_count(self) -> int:
        return len(self.items)

    @property
    def are_pairs(self) -> bool:
        """Whether every suite has exactly two conditions and no formulas."""
        return all(len(suite.levels) == 2 and not suite.formula_count for suite in self.suites)

    def describe_design(self) -> str:
        """Return the number of items, and the factors and regions of the first group."""
        suite = self.suites[0]
        factors = " × ".join(
            f"{name} ({format_list(suite.list_factor_levels(index), 4)})" for index, name in enumerate(suite.factors)
        )
        description = format_count(self.item_count, "item")
        if len(self.suites) > 1:
            description += f" in {len(self.suites):,} groups. The first"
        description += f": {factors or 'one condition'}"
        if len(suite.regions) > 1:
            description += f"; {len(suite.regions)} regions"
        return f"{description}. {suite.describe_critical_region()}".strip()

    def join_regions(self, regions: Regions) -> str:
        """Return the sentence that the model reads for these regions."""
        return join_segments(regions, self.sheet.spaces_all_regions)[0]
