"""A model beside a rival on the same held-out storms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats
from fulmen_models.scoring.intervals import Estimate, average_precision_interval, bootstrap


@dataclass(frozen=True)
class Comparison:
    """`gain` is the score less the rival's."""

    metric: str
    score: Estimate
    rival: Estimate
    gain: Estimate
    lower_is_better: bool

    @property
    def wins(self) -> bool:
        return verdict(self.gain, self.lower_is_better) == "wins"

    def table(self, model: str, rival: str) -> str:
        width = max(len(model), len(rival), len("difference"))
        return (
            f"{self.metric} on held-out storms, with 95% intervals\n"
            f"{model:{width}}  {self.score}\n{rival:{width}}  {self.rival}\n"
            f"{'difference':{width}}  {self.gain}: {verdict(self.gain, self.lower_is_better)}"
        )


def verdict(gain: Estimate, lower_is_better: bool) -> str:
    """A win or a loss needs the whole interval on one side of zero."""
    better = gain.value * (-1 if lower_is_better else 1) > 0
    if gain.low * gain.high > 0:
        return "wins" if better else "loses"
    if not gain.value:
        return "no different"
    return f"{'ahead' if better else 'behind'}, within chance"


@dataclass(frozen=True)
class Trial:
    """Both forecasts, the outcome and the storm of each case."""

    values: Floats
    rival: Floats
    truth: Floats
    storm: NDArray[np.int64]

    @staticmethod
    def joined(parts: Sequence["Trial"]) -> "Trial":
        return Trial(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def by_average_precision(self) -> Comparison:
        score, rival, gain = (
            average_precision_interval(values, self.truth, self.storm, minus=minus)
            for values, minus in (
                (self.values, None),
                (self.rival, None),
                (self.values, self.rival),
            )
        )
        return Comparison("average precision", score, rival, gain, lower_is_better=False)

    def by_rmse(self) -> Comparison:
        squares = np.square(np.c_[self.values, self.rival] - self.truth[:, None])
        by_storm = [squares[self.storm == storm] for storm in np.unique(self.storm)]

        def combined(*weights: int) -> Estimate:
            return bootstrap(by_storm, lambda drawn: np.vstack(drawn).mean(0) ** 0.5 @ weights)

        score, rival, gain = combined(1, 0), combined(0, 1), combined(1, -1)
        return Comparison("RMSE", score, rival, gain, lower_is_better=True)

    def compared(self, *, counts: bool) -> Comparison:
        return self.by_rmse() if counts else self.by_average_precision()
