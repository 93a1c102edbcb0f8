"""Scores of probabilities and rankings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fulmen_core.geometry import Floats
from fulmen_models.scoring.contingency import ratio


def _pairs(value: ArrayLike, observed: ArrayLike) -> tuple[Floats, NDArray[np.bool_]]:
    values, seen = np.ravel(value).astype(float), np.ravel(observed).astype(bool)
    if len(values) != len(seen) or np.isnan(values).any():
        raise ValueError("a score needs one forecast, not NaN, for each observation")
    return values, seen


class Ranking:
    """Cases ranked once, so that a bootstrap can weigh them again without sorting."""

    def __init__(self, value: ArrayLike, observed: ArrayLike) -> None:
        values, self._seen = _pairs(value, observed)
        self._thresholds = np.unique(-values[self._seen])
        self._rank = np.searchsorted(self._thresholds, -values)

    def average_precision(self, weight: ArrayLike = 1.0) -> float:
        weights, count = np.broadcast_to(weight, self._seen.shape), len(self._thresholds)
        cases = np.bincount(self._rank, weights, count + 1)[:count]
        events = np.bincount(self._rank[self._seen], weights[self._seen], count)
        precision = events.cumsum() / np.maximum(cases.cumsum(), np.finfo(float).tiny)
        return ratio(float(events @ precision), float(events.sum()))


def average_precision(value: ArrayLike, observed: ArrayLike) -> float:
    """The mean, over events, of the precision at their value: from the base rate (chance) to 1."""
    return Ranking(value, observed).average_precision()


def brier(probability: ArrayLike, observed: ArrayLike) -> float:
    """Mean of (probability - outcome)^2, from 0 (best) to 1."""
    values, seen = _pairs(probability, observed)
    return ratio(float(np.square(values - seen).sum()), len(seen))


@dataclass(frozen=True, slots=True)
class ReliabilityBin:
    forecast: float
    observed: float
    count: int


def reliability(
    probability: ArrayLike, observed: ArrayLike, *, bins: int = 10
) -> list[ReliabilityBin]:
    """Mean forecast and observed frequency in each equal bin that has cases."""
    values, seen = _pairs(probability, observed)
    index = np.minimum((values * bins).astype(int), bins - 1)
    return [
        ReliabilityBin(float(values[held].mean()), float(seen[held].mean()), int(held.sum()))
        for held in (index == number for number in np.unique(index))
    ]
