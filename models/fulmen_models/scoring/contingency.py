"""Scores of yes/no forecasts. A score whose denominator is zero is NaN, never 0 or 1."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


@dataclass(frozen=True, slots=True)
class Contingency:
    """The formulas are those of Jolliffe and Stephenson, Forecast Verification, chapter 3."""

    hits: float = 0
    misses: float = 0
    false_alarms: float = 0
    correct_negatives: float = 0

    def __add__(self, other: "Contingency") -> "Contingency":
        return Contingency(
            self.hits + other.hits,
            self.misses + other.misses,
            self.false_alarms + other.false_alarms,
            self.correct_negatives + other.correct_negatives,
        )

    @property
    def pod(self) -> float:
        """Probability of detection: hits / events, from 0 to 1."""
        return ratio(self.hits, self.hits + self.misses)

    @property
    def far(self) -> float:
        """False alarm ratio: false alarms / yes forecasts, from 0 (best) to 1."""
        return ratio(self.false_alarms, self.hits + self.false_alarms)

    @property
    def csi(self) -> float:
        """Critical success index: hits / (hits + misses + false alarms), from 0 to 1."""
        return ratio(self.hits, self.hits + self.misses + self.false_alarms)

    @property
    def ets(self) -> float:
        """Equitable threat score: the CSI less the hits due to chance, from -1/3 to 1."""
        marked = self.hits + self.misses + self.false_alarms
        chance = ratio(
            (self.hits + self.misses) * (self.hits + self.false_alarms),
            marked + self.correct_negatives,
        )
        return ratio(self.hits - chance, marked - chance)

    @property
    def tss(self) -> float:
        """True skill statistic: POD - false alarms / non-events, from -1 to 1."""
        return self.pod - ratio(self.false_alarms, self.false_alarms + self.correct_negatives)


def contingency(forecast: ArrayLike, observed: ArrayLike) -> Contingency:
    said, seen = np.broadcast_arrays(np.asarray(forecast, bool), np.asarray(observed, bool))
    hits, yeses, events = (int(np.count_nonzero(cases)) for cases in (said & seen, said, seen))
    return Contingency(hits, events - hits, yeses - hits, said.size - events - yeses + hits)


def pooled(tables: Iterable[Contingency]) -> Contingency:
    return sum(tables, Contingency())


def best_threshold(value: ArrayLike, observed: ArrayLike, score: str = "csi") -> float:
    """The threshold for `value >= threshold` that maximises `score`. Give it training data only."""
    values, seen = np.ravel(value), np.ravel(observed).astype(bool)
    events, others = np.sort(values[seen]), np.sort(values[~seen])
    if not len(events):
        return math.inf
    candidates = np.unique(events[:: max(1, len(events) // 500)])
    misses, quiet = np.searchsorted(events, candidates), np.searchsorted(others, candidates)
    scores = [
        getattr(Contingency(len(events) - missed, missed, len(others) - below, below), score)
        for missed, below in zip(misses.tolist(), quiet.tolist(), strict=True)
    ]
    return float(candidates[np.argmax(np.nan_to_num(scores, nan=-math.inf))])
