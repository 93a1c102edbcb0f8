"""Running the anomaly LSTM along one mill."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fulmen_models.anomaly.features import TASK, VERSION, WINDOW_S, log_sum
from fulmen_models.model import Model

_EVERY_S = 60.0
_BATCH = 4096


@dataclass(frozen=True, slots=True)
class Departure:
    """`score` is how far `alpha` is past the mill's fair weather: 0 within it, +1 per doubling."""

    time_s: float
    score: float
    alpha: float
    beta: float


class AnomalyScorer:
    def __init__(self, folder: Path | None = None) -> None:
        self._model = Model(TASK, VERSION, folder)
        manifest = self._model.manifest
        self.version, self.period_s = manifest.version, manifest.cadence_s
        self._fair_alpha = float(manifest.calibration["fair_alpha"])
        self._recent: deque[tuple[float, float, float]] = deque()
        self._scored_s = -np.inf

    def add(self, end_s: ArrayLike, rows: NDArray[np.float32]) -> Iterator[Departure]:
        """Each row ends with the mean to predict. Scores once a minute, given half of a window."""
        whole = np.isfinite(rows).all(axis=1)
        end_s, rows = np.asarray(end_s)[whole], rows[whole]
        for at in range(0, len(rows), _BATCH):
            batch = rows[at : at + _BATCH]
            errors = np.abs(self._model.run(field_v_per_m=batch[:, :-1])[0] - batch[:, -1])
            table = np.column_stack([end_s[at : at + _BATCH], errors, np.abs(batch[:, -1])])
            for time_s, error, size in table.tolist():
                self._recent.append((time_s, error, size))
                yield from self._score(time_s)

    def _score(self, time_s: float) -> Iterator[Departure]:
        # Half a period of slack, since stamps are not exact.
        while self._recent[0][0] < time_s - WINDOW_S + self.period_s / 2:
            self._recent.popleft()
        due = time_s - self._scored_s > _EVERY_S - self.period_s / 2
        if due and len(self._recent) * self.period_s >= WINDOW_S / 2:
            self._scored_s = time_s
            _, errors, sizes = zip(*self._recent, strict=True)
            alpha, beta = log_sum(errors, self.period_s), log_sum(sizes, self.period_s)
            yield Departure(time_s, max(alpha - self._fair_alpha, 0.0), alpha, beta)
