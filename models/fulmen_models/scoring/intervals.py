"""Intervals over storms. Cases within a storm are alike, so whole storms are resampled."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fulmen_models.scoring.contingency import Contingency, contingency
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


def draws(storms: int) -> NDArray[np.int64]:
    """Rows of storms' numbers: first each storm once, then the bootstrap's draws, if several."""
    drawn = np.random.default_rng(0).integers(storms or 1, size=(DRAWS * (storms > 1), storms))
    return np.vstack([np.arange(storms), drawn])


def estimate(values: Iterable[float]) -> Estimate:
    """Percentile interval, from a statistic of each row of `draws`. NaN draws are left out."""
    values = iter(values)
    value = float(next(values))
    if math.isnan(value) or not (drawn := list(values)):
        return Estimate(value)
    return Estimate(value, *np.nanpercentile(drawn, [2.5, 97.5]).tolist())


def bootstrap(storms: Sequence[S], statistic: Callable[[Sequence[S]], float]) -> Estimate:
    """To compare two methods, give each storm both results and return their difference."""
    rows = draws(len(storms)).tolist()
    return estimate(statistic([storms[index] for index in row]) for row in rows)


def drawn_sums(storms: Sequence[Sequence[float]]) -> list[list[Any]]:
    """The sums of the storms' counts for each row of `draws`, all at once."""
    counts = np.array(storms)
    return list(np.asarray(sum(counts[picks] for picks in draws(len(counts)).T)).tolist())


def resampled_tables(tables: Sequence[Contingency]) -> list[Contingency]:
    """The pooled table for each row of `draws`."""
    counts = [(t.hits, t.misses, t.false_alarms, t.correct_negatives) for t in tables]
    return list(starmap(Contingency, drawn_sums(counts))) if tables else [Contingency()]


def tables_by_group(
    forecast: ArrayLike, observed: ArrayLike, group: ArrayLike
) -> list[Contingency]:
    """`group` names the storm, day or author of each entry along the first axis."""
    said, seen, groups = np.asarray(forecast), np.asarray(observed), np.asarray(group)
    return [contingency(said[groups == name], seen[groups == name]) for name in np.unique(groups)]


def score_interval(tables: Sequence[Contingency], score: str = "csi") -> Estimate:
    """A pooled score from one table for each storm."""
    return estimate(getattr(table, score) for table in resampled_tables(tables))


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
