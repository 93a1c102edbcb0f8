"""The field LSTM on a live mill."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fulmen_core.clock import Instant
from fulmen_edge.contracts import Detected, MillSample
from fulmen_edge.detectors.history import History
from fulmen_models.features.field import HISTORY_MINUTES, MINUTE_S
from fulmen_models.runtime.field import FieldForecaster


class FieldModel:
    """One probability for each minute that has readings, and `field_watch` when it is high."""

    def __init__(self, folder: Path | None = None) -> None:
        self._forecaster = FieldForecaster(folder)
        self._history = History(MINUTE_S, HISTORY_MINUTES)

    def step(self, samples: Sequence[MillSample], now: Instant) -> Iterator[Detected]:
        for mono_s, row in self._history.add(samples, now):
            probability, version = (
                float(self._forecaster.probability(row)[0]),
                self._forecaster.version,
            )
            yield Detected("probability", mono_s, round(probability, 5), model=version)
            if probability >= self._forecaster.watch_probability:
                yield Detected("field_watch", mono_s, round(probability, 5), model=version)
