"""Intervals over storms. Cases within a storm are alike, so whole storms are resampled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fulmen_models.scoring.contingency import Contingency, contingency, pooled
from fulmen_models.scoring.probability import Ranking

DRAWS = 500

S = TypeVar("S")


@dataclass(frozen=True, slots=True)
class Estimate:
    """A score and its 95% interval, whose ends are NaN when there is only one storm."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "n/a"
        value, low, high = (format(x, spec or ".3f") for x in (self.value, self.low, self.high))
        return value if math.isnan(self.low) else f"{value} ({low} to {high})"


def bootstrap(storms: Sequence[S], statistic: Callable[[Sequence[S]], float]) -> Estimate:
    """Percentile interval. Draws on which the statistic is undefined are left out.

    To compare two methods, give each storm both results and return their difference.
    """
    value = float(statistic(storms))
    if len(storms) < 2 or math.isnan(value):
        return Estimate(value)
    picks = np.random.default_rng(0).integers(len(storms), size=(DRAWS, len(storms)))
    draws = [statistic([storms[index] for index in pick]) for pick in picks.tolist()]
    return Estimate(value, *np.nanpercentile(draws, [2.5, 97.5]).tolist())


def tables_by_group(
    forecast: ArrayLike, observed: ArrayLike, group: ArrayLike
) -> list[Contingency]:
    """`group` names the storm, day or author of each entry along the first axis."""
    said, seen, groups = np.asarray(forecast), np.asarray(observed), np.asarray(group)
    return [contingency(said[groups == name], seen[groups == name]) for name in np.unique(groups)]


def score_interval(tables: Sequence[Contingency], score: str = "csi") -> Estimate:
    """A pooled score from one table for each storm."""
    return bootstrap(tables, lambda drawn: getattr(pooled(drawn), score))


def average_precision_interval(
    value: ArrayLike, observed: ArrayLike, group: ArrayLike, *, minus: ArrayLike | None = None
) -> Estimate:
    """Average precision, or with `minus` its gain over that other predictor on the same draws."""
    names, index = np.unique(np.ravel(group), return_inverse=True)
    ranking = Ranking(value, observed)
    other = None if minus is None else Ranking(minus, observed)

    def statistic(drawn: Sequence[int]) -> float:
        weight = np.bincount(drawn, minlength=len(names)).astype(float)[index]
        return ranking.average_precision(weight) - (other.average_precision(weight) if other else 0)

    return bootstrap(range(len(names)), statistic)
