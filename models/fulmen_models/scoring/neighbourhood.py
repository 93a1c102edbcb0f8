"""Scores that forgive a near miss, on a grid or along a series."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from fulmen_models.scoring.contingency import Contingency, ratio


def _count_near(cells: ArrayLike, reach: Sequence[int]) -> NDArray[np.int64]:
    count = np.asarray(cells, bool).astype(np.int64)
    for axis, steps in enumerate(reach, -len(reach)):
        margins = [(0, 0)] * count.ndim
        margins[axis] = (steps, steps)
        count = sliding_window_view(np.pad(count, margins), 2 * steps + 1, axis).sum(axis=-1)
    return count


def neighbourhood(forecast: ArrayLike, observed: ArrayLike, *, reach: Sequence[int]) -> Contingency:
    """Clark et al. (2010): a yes or an event is a hit when the other lies within `reach`.

    `reach` gives cells either way along each of the last axes: (1, 1) is 3 x 3 on a map.
    """
    said, seen = np.asarray(forecast, bool), np.asarray(observed, bool)
    hit = (said & (_count_near(seen, reach) > 0)) | (seen & (_count_near(said, reach) > 0))
    return Contingency(*(int(x.sum()) for x in (hit, seen & ~hit, said & ~hit, ~(said | seen))))


def fractions(forecast: ArrayLike, observed: ArrayLike, *, reach: Sequence[int]) -> tuple[int, int]:
    """sum((f - o)^2) and sum(f^2 + o^2) of the local counts: one storm's part in the skill."""
    said, seen = _count_near(forecast, reach), _count_near(observed, reach)
    return int(np.square(said - seen).sum()), int((said**2 + seen**2).sum())


def fractions_skill(storms: Sequence[tuple[int, int]]) -> float:
    """Roberts and Lean (2008): 1 less the ratio of those two sums, from 0 to 1."""
    return 1 - ratio(sum(storm[0] for storm in storms), sum(storm[1] for storm in storms))
