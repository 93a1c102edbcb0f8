"""A live mill's recent means, in the form that its models were trained on."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fulmen_core.clock import Instant
from fulmen_core.quality import Quality
from fulmen_edge.contracts import MillSample
from fulmen_models.signals.means import Means, histories


class SampleHistory:
    def __init__(self, period_s: float, length: int) -> None:
        self._period_s, self._length = period_s, length
        self._means = Means(period_s)
        self._recent: deque[tuple[float, float]] = deque(maxlen=length)
        self._offset_s: float | None = None

    def add(
        self, samples: Sequence[MillSample], now: Instant
    ) -> Iterator[tuple[float, NDArray[np.float32]]]:
        """For each period that has ended, yields its end and one row of the means up to it."""
        # Periods line up with the wall clock as in a file, but only once: that clock may step.
        if self._offset_s is None:
            self._offset_s = now.wall_s - now.mono_s
        readings = [
            (
                sample.mono_s + self._offset_s,
                sample.span_s,
                math.nan if sample.quality is Quality.STUCK else sample.field_v_per_m,
            )
            for sample in samples
        ]
        for end_s, mean in self._means.add(readings):
            self._recent.append((end_s, mean))
            ends_s, means = np.array(self._recent).T
            rows = histories(ends_s, means, self._period_s, self._length)
            yield min(end_s - self._offset_s, now.mono_s), rows[-1:]
