"""What a sound card delivers, and the check that each of its channels is alive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fulmen_core.clock import Instant
from fulmen_edge.contracts import Condition
from fulmen_models.audio import Signal32

DEAD_AFTER_S = 10.0
# Thunder overhead clips for some seconds, and that is no fault.
CLIPPING_AFTER_S = 30.0
_DEAD_RMS = 2e-5  # under one step of a 16-bit converter
_FULL_SCALE = 0.98
_CLIPPED_SHARE = 0.005


@dataclass(frozen=True, slots=True)
class SoundBlock:
    """`samples` is (time, channels), with full scale at 1."""

    start_s: float
    rate_hz: int
    samples: Signal32

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz


class SignalCheck:
    def __init__(self, name: str, channel: int) -> None:
        self._name, self._channel = name, channel
        self._dead_s = self._clipped_s = 0.0
        self._clipping = False

    def step(self, samples: Sequence[SoundBlock], now: Instant) -> Iterator[Condition]:
        for block in samples:
            signal = block.samples[:, self._channel]
            self._dead_s = 0.0 if signal.std() > _DEAD_RMS else self._dead_s + block.duration_s
            # Clean blocks count against clipped ones, so that a lull does not end the fault.
            clipped = np.mean(np.abs(signal) >= _FULL_SCALE) > _CLIPPED_SHARE
            self._clipped_s += block.duration_s if clipped else -block.duration_s
            self._clipped_s = min(max(self._clipped_s, 0), CLIPPING_AFTER_S)
            if self._clipped_s in (0, CLIPPING_AFTER_S):
                self._clipping = self._clipped_s > 0
        problem = None
        if self._dead_s >= DEAD_AFTER_S:
            problem = "is dead: check its plug, its power and the mixer's mute"
        elif self._clipping:
            problem = "is clipping: turn its gain down, or shield it from wind and hum"
        yield Condition(self._name, problem)
