"""Mel spectrograms for the thunder CNN."""

import numpy as np
from numpy.typing import NDArray

from fulmen_models.audio import Signal32
from fulmen_models.signals.spectra import SpectrumStream

FEATURE_VERSION = 1
FRAMES_PER_S = 32
WINDOW_S = 5
WINDOW_FRAMES = WINDOW_S * FRAMES_PER_S - 1
BANDS = 40
LOWEST_HZ = 16.0
HIGHEST_HZ = 4000.0
RUMBLE_BANDS = slice(1, 10)  # 50 to 450 Hz, where thunder stands above rain

_RANGE = 1e-6  # 60 dB under the loudest cell: digital silence looks like any quiet spell
_FLOOR = 1e-12  # about the rounding noise of 16-bit samples


def band_edges_hz() -> NDArray[np.float64]:
    """Evenly spaced on HTK's mel scale, which is logarithmic in 700 Hz + f."""
    return np.geomspace(700 + LOWEST_HZ, 700 + HIGHEST_HZ, BANDS + 2) - 700


class MelStream:
    def __init__(self, rate_hz: int) -> None:
        bins_hz, edges = np.arange(0, HIGHEST_HZ, FRAMES_PER_S / 2), band_edges_hz()
        triangles = [np.interp(bins_hz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
        self._triangles = np.array(triangles, np.float32).T
        self._spectra = SpectrumStream(rate_hz, FRAMES_PER_S, len(bins_hz))

    def push(self, samples: Signal32) -> Signal32:
        """Mel power as (frames, bands), for the frames that these samples complete."""
        return self._spectra.push(samples) @ self._triangles


def mel_power(samples: Signal32, rate_hz: int) -> Signal32:
    return MelStream(rate_hz).push(samples)


def network_input(power: Signal32) -> Signal32:
    """(windows, frames, bands) of power to (windows, 2, frames, bands), whatever the gain.

    One channel is the level under the window's loudest cell. The other is the rise over each
    band's own mean, which steady rain and a microphone's colour do not change.
    """
    loudest = power.max(axis=(1, 2), keepdims=True) + _FLOOR / _RANGE
    bels = np.log10(power / loudest + _RANGE)
    rise = bels - bels.mean(axis=1, keepdims=True)
    return np.stack([(bels + 3) / 1.5, rise * 1.5], axis=1, dtype=np.float32)
