"""Holds the scores of one suite of items, and evaluates the suite's predictions on them."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bertology_gui.formats.stimuli.formulas import RegionReference
from bertology_gui.formats.stimuli.suites import FormulaPrediction, ItemFlag, PreferencePrediction, Suite


@dataclass(frozen=True, eq=False)
class SuiteScores:
    """The scores of a suite, with NaN where there is none. Item indices count from 0.

    An accuracy-only run has `preferences` instead of scores: 1 if the first condition is more probable, −1 if the
    second is, and 0 for a tie.
    """

    suite: Suite
    logprob: np.ndarray  # items × conditions, in nats
    surprisal: np.ndarray  # items × conditions × regions, in bits
    token_counts: np.ndarray  # items × conditions × regions
    is_done: np.ndarray  # items
    flags_by_item: dict[int, list[ItemFlag]] = field(default_factory=dict)
    preferences: np.ndarray | None = None  # items

    @classmethod
    def from_suite(cls, suite: Suite, accuracy_only: bool = False) -> SuiteScores:
        """Return scores in which no item is completed."""
        shape = (len(suite.items), len(suite.levels), len(suite.regions))
        return cls(
            suite,
            np.full(shape[:2], np.nan),
            np.full(shape, np.nan),
            np.zeros(shape, np.int16),
            np.zeros(shape[0], bool),
            preferences=np.full(shape[0], np.nan) if accuracy_only else None,
        )

    def copy(self) -> SuiteScores:
        """Return a snapshot that later calls of `record_item` do not change."""
        return SuiteScores(
            self.suite,
            self.logprob.copy(),
            self.surprisal.copy(),
            self.token_counts.copy(),
            self.is_done.copy(),
            dict(self.flags_by_item),
            copy(self.preferences),
        )

    def record_item(self, item_index: int, scores_or_preference: Any, flags: Sequence[Any]) -> None:
        """Store an item's value and flags, which may have been decoded from JSON, and mark it as completed.

        `scores_or_preference` maps each scored condition to its `VersionScore`, or is the preference
        for the item's first version.
        """
        if self.preferences is not None:
            is_in_suite_order = list(self.suite.items[item_index].versions) == self.suite.conditions
            self.preferences[item_index] = scores_or_preference if is_in_suite_order else -scores_or_preference
        else:
            for condition_index, condition in enumerate(self.suite.levels):
                if condition in scores_or_preference:
                    logprob, surprisal, token_counts = scores_or_preference[condition]
                    self.logprob[item_index, condition_index] = logprob
                    self.surprisal[item_index, condition_index] = surprisal
                    self.token_counts[item_index, condition_index] = token_counts
        self.is_done[item_index] = True
        if flags:
            self.flags_by_item[item_index] = [ItemFlag(*flag) for flag in flags]

    @property
    def completed_indices(self) -> list[int]:
        return np.flatnonzero(self.is_done).tolist()

    def get_flags(self, item_index: int) -> list[ItemFlag]:
        """Return the item's design flags, followed by its tokenization flags."""
        return [*self.suite.items[item_index].flags, *self.flags_by_item.get(item_index, ())]

    def compute_margins(self, preference: PreferencePrediction) -> np.ndarray:
        """Return each item's bad minus good surprisal (bits), or only its sign in an accuracy-only run."""
        if self.preferences is not None:
            sign = 1 if preference[0] == self.suite.conditions[0] else -1
            return sign * self.preferences
        good_logprobs, bad_logprobs = (
            self.logprob[:, self.suite.conditions.index(condition)] for condition in preference
        )
        return (good_logprobs - bad_logprobs) / math.log(2)

    @cached_property
    def total_surprisal(self) -> np.ndarray:
        """The sum over each sentence's regions, in bits, with shape items × conditions."""
        return np.where(np.isnan(self.logprob), np.nan, np.nansum(self.surprisal, 2))

    @cached_property
    def outcomes(self) -> dict[str, np.ndarray]:
        """By prediction label, 1 for each item that satisfies it, 0 for a failure or a tie, and NaN if unscored."""
        outcomes_by_label = {}
        for label, prediction in self.suite.predictions.items():
            if isinstance(prediction, FormulaPrediction):
                item_indices = range(len(self.is_done))
                outcomes_by_label[label] = np.array(
                    [self._evaluate_formula(prediction, item_index) for item_index in item_indices]
                )
            else:
                margins = self.compute_margins(prediction)
                outcomes_by_label[label] = np.where(np.isnan(margins), np.nan, margins > 0)
        return outcomes_by_label

    def _evaluate_formula(self, prediction: FormulaPrediction, item_index: int) -> float:
        """Return 1 if the item's formula holds, 0 if not, and NaN if it or an operand is missing."""
        item = self.suite.items[item_index]
        if prediction.formula_index >= len(item.formulas):
            return math.nan
        formula = item.formulas[prediction.formula_index]

        def get_surprisal(atom: RegionReference) -> float:
            condition_index = self.suite.conditions.index(atom.condition)
            if atom.region is None:
                return self.total_surprisal[item_index, condition_index]
            region_index = atom.region - 1
            is_scored = self.token_counts[item_index, condition_index].any()
            if is_scored and not item.versions[atom.condition][region_index]:
                return 0.0
            return self.surprisal[item_index, condition_index, region_index]

        if any(math.isnan(get_surprisal(atom)) for atom in formula.references):
            return math.nan
        return float(formula.is_satisfied(get_surprisal))
