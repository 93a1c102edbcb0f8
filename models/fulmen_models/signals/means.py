"""A mill's readings, at whatever rate, as means over even periods. Files and agents share this."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fulmen_core.geometry import Floats

_LEAST_SHARE = 0.5
_SLACK = 1e-3


def too_slow(cadence_s: float, period_s: float) -> bool:
    """Whether a mill that reports this seldom would leave periods empty."""
    return cadence_s > 1.1 * period_s


class Means:
    """Periods end on multiples of `period_s`, or in step with a logger that takes such means.

    A period has a mean only if readings fill half of it; a mill that is too slow gives none.
    """

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._phase_s: float | None = None
        self._index = self._last_s = -math.inf
        self._sum = self._filled_s = 0.0

    def add(self, readings: Iterable[tuple[float, float, float]]) -> list[tuple[float, float]]:
        """From (end, span, value or NaN) in time order, the (end, mean) of each ended period."""
        done: list[tuple[float, float]] = []
        period_s = self._period_s
        for end_s, span_s, value in readings:
            if self._phase_s is None:
                self._phase_s = end_s % period_s if span_s > _LEAST_SHARE * period_s else 0.0
            position = (end_s - self._phase_s) / period_s
            index = math.floor(position - span_s / period_s / 2)
            if index > self._index:
                done += self._close(self._phase_s, index)
            if index == self._index and math.isfinite(value) and not too_slow(span_s, period_s):
                # Readings may come closer together than the span that each stands for.
                fresh_s = min(span_s, max(end_s - self._last_s, 0))
                self._sum += value * fresh_s
                self._filled_s += fresh_s
            self._last_s = end_s
            if index == self._index and position + span_s / period_s / 2 >= index + 1 + _SLACK:
                done += self._close(self._phase_s, index + 1)
        return done

    def _close(self, phase_s: float, next_index: int) -> list[tuple[float, float]]:
        end_s = phase_s + (self._index + 1) * self._period_s
        enough = self._filled_s >= _LEAST_SHARE * self._period_s
        done = [(end_s, self._sum / self._filled_s)] if enough else []
        self._index, self._sum, self._filled_s = next_index, 0.0, 0.0
        return done


def histories(end_s: Floats, means: ArrayLike, period_s: float, length: int) -> NDArray[np.float32]:
    """For each mean, a row of the `length` periods that end with it, NaN where one is missing."""
    # A gap longer than a row is cut short, so that logs years apart take no more room.
    steps = np.rint(np.diff(end_s, prepend=end_s[:1]) / period_s).astype(int)
    slots = np.cumsum(np.minimum(steps, length))
    even = np.full(slots.max(initial=0) + length, np.nan, dtype=np.float32)
    even[slots + length - 1] = means
    return np.asarray(np.lib.stride_tricks.sliding_window_view(even, length)[slots])
