"""The anomaly LSTM on a live mill."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fulmen_core.clock import Instant
from fulmen_edge.contracts import Detected, MillSample
from fulmen_edge.detectors.history import SampleHistory
from fulmen_models.anomaly.features import HISTORY
from fulmen_models.anomaly.prediction import AnomalyScorer


class AnomalyModel:
    """One score a minute, or none from a mill that is slower than the one it was fitted to."""

    def __init__(self, folder: Path | None = None) -> None:
        self._scorer = AnomalyScorer(folder)
        self._history = SampleHistory(self._scorer.period_s, HISTORY + 1)

    def step(self, samples: Sequence[MillSample], now: Instant) -> Iterator[Detected]:
        for mono_s, row in self._history.add(samples, now):
            for found in self._scorer.add([mono_s], row):
                yield Detected("anomaly", mono_s, round(found.score, 3), model=self._scorer.version)
