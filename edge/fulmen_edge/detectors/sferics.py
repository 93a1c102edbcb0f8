"""Finds near flashes in an antenna's signal, by how far they stand above distant ones."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fulmen_core.clock import Instant
from fulmen_edge.contracts import Condition, Detected, Finding
from fulmen_edge.detectors.sound import SoundBlock
from fulmen_models.audio import Signal32
from fulmen_models.sferic.features import WINDOW_S
from fulmen_models.sferic.prediction import SfericModel

# A flash within 20 km is some hundred times nearer than the storms of the background.
NEAR_RATIO = 25.0
MIN_PEAK = 0.01
FLASH_S = 1.0
_BACKGROUND_WINDOWS = 600
_SETTLING_WINDOWS = 10


class NearFlashes:
    """Runs the model only on half-seconds that are far stronger than the background."""

    def __init__(self, channel: int, folder: Path | None = None) -> None:
        self._channel, self._folder = channel, folder
        self._model: SfericModel | None = None
        self._pending: Signal32 = np.zeros(0, np.float32)
        self._peaks: deque[float] = deque(maxlen=_BACKGROUND_WINDOWS)
        self._reported_s = -math.inf

    def step(self, samples: Sequence[SoundBlock], now: Instant) -> Iterator[Finding]:
        self._model = model = self._model or SfericModel(self._folder)
        for block in samples:
            size = round(WINDOW_S * block.rate_hz)
            start_s = block.start_s - len(self._pending) / block.rate_hz
            self._pending = np.concatenate([self._pending, block.samples[:, self._channel]])
            while len(self._pending) >= size:
                window, self._pending = self._pending[:size], self._pending[size:]
                yield from self._examine(model, window, start_s, block.rate_hz)
                start_s += size / block.rate_hz

    def _examine(
        self, model: SfericModel, window: Signal32, start_s: float, rate_hz: int
    ) -> Iterator[Finding]:
        # Changes over a quarter of a millisecond: pulses pass, and mains hum hardly does.
        lag = rate_hz // 4000
        swing = np.abs(window[lag:] - window[:-lag])
        peak = float(swing.max())
        self._peaks.append(peak)
        if len(self._peaks) < _SETTLING_WINDOWS:
            return
        # The lowest quarter, because in a storm most half-seconds may hold a flash.
        trigger = max(MIN_PEAK, NEAR_RATIO * sorted(self._peaks)[len(self._peaks) // 4])
        problem = "is too high to tell near flashes from far: turn it down"
        yield Condition("antenna gain", problem if trigger > 1 else None)
        if peak < trigger:
            return
        onset_s = start_s + int(np.argmax(swing >= max(trigger, peak / 4) / 2)) / rate_hz
        if onset_s - self._reported_s < FLASH_S:
            return
        probability = model.probability(window, rate_hz)
        if probability >= model.threshold:
            self._reported_s = onset_s
            version = model.manifest.version
            yield Detected("sferic", onset_s, round(probability, 3), model=version)
