"""One simulated channel of a sound card: a steady background with events on top."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_models.audio import Signal32

Wave = NDArray[np.float64]


@dataclass(frozen=True)
class Burst:
    """`render` gives the same samples each time, and runs only when they are needed."""

    start_s: float
    duration_s: float
    render: Callable[[], Wave]


class Track:
    def __init__(self, rate_hz: int, background: Wave, bursts: Sequence[Burst]) -> None:
        self.rate_hz = rate_hz
        self.bursts = sorted(bursts, key=lambda burst: burst.start_s)
        self._background = background.astype(np.float32)
        self._start_s = np.array([burst.start_s for burst in self.bursts])
        self._end_s = self._start_s + [burst.duration_s for burst in self.bursts]
        self._playing: dict[int, Wave] = {}

    def busy(self, start_s: float, end_s: float) -> bool:
        """Whether there is more than background in this time."""
        return bool(self._during(start_s, end_s))

    def read(self, start_s: float, count: int) -> Signal32:
        """`count` samples, clipped at full scale. The background repeats."""
        first = round(start_s * self.rate_hz)
        offset = first % len(self._background)
        samples = self._background.take(np.arange(offset, offset + count), mode="wrap")
        self._playing = {
            n: self._playing[n] if n in self._playing else self.bursts[n].render()
            for n in self._during(start_s, start_s + count / self.rate_hz)
        }
        for number, wave in self._playing.items():
            ahead = round(self._start_s[number] * self.rate_hz) - first
            part = wave[max(0, -ahead) : count - ahead]
            samples[max(0, ahead) :][: len(part)] += part
        return samples.clip(-1, 1)

    def _during(self, start_s: float, end_s: float) -> list[int]:
        return list(np.flatnonzero((self._start_s < end_s) & (self._end_s > start_s)))


def filtered(wave: Wave, rate_hz: int, response: Callable[[Wave], NDArray[np.inexact]]) -> Wave:
    """`response` maps frequencies in Hz to gains. What rings past the end wraps to the start."""
    gains = response(np.fft.rfftfreq(len(wave), 1 / rate_hz).astype(float))
    return np.fft.irfft(np.fft.rfft(wave) * gains, len(wave))


def band(hz: Wave, low_hz: float, high_hz: float, order: float = 2) -> Wave:
    """Butterworth magnitudes: second order below the band, and `order` above it."""
    rising = (hz / low_hz) ** 2
    return np.asarray(rising / np.sqrt((1 + rising**2) * (1 + (hz / high_hz) ** (2 * order))))
