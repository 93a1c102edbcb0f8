"""Scores that weigh each error by its cost in time (Guastavino, Piana and Benvenuto, 2022)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from fulmen_core.geometry import Floats
from fulmen_models.scoring.contingency import Contingency, contingency


def _error_weight(excuse: NDArray[np.bool_], window: int) -> Floats:
    """An error's weight: 1 - 1/(k + 1) if excused k steps later, 1 if only earlier, else 2."""
    around = sliding_window_view(np.pad(excuse, window), 2 * window + 1)
    relief = (around[:, window + 1 :] / np.arange(2, window + 2)).max(axis=1)
    return np.where(around.any(axis=1), 1 - relief, 2.0)


def value_weighted(forecast: ArrayLike, observed: ArrayLike, *, window: int = 3) -> Contingency:
    """The table of one unbroken series, looking `window` steps either way.

    A false alarm just before an event and a miss just after an alarm count less than one. An
    error with nothing near it counts twice.
    """
    said, seen = np.asarray(forecast, bool), np.asarray(observed, bool)
    plain = contingency(said, seen)
    return Contingency(
        plain.hits,
        float(_error_weight(said[::-1], window)[::-1][seen & ~said].sum()),
        float(_error_weight(seen, window)[said & ~seen].sum()),
        plain.correct_negatives,
    )
