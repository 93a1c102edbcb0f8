"""Spectrograms for the sferic CNN: half a second in steps of 2 ms, from 250 Hz to 8 kHz."""

import numpy as np

from fulmen_models.audio import Signal32
from fulmen_models.signals.spectra import SpectrumStream

FEATURE_VERSION = 1
WINDOW_S = 0.5
BANDS = 16

_FRAMES_PER_S = 500
_FRAMES = 248
_RANGE = 1e-5


def network_input(window: Signal32, rate_hz: int) -> Signal32:
    """(1, frames, bands): the level under the window's loudest cell, whatever the gain."""
    bins = SpectrumStream(rate_hz, _FRAMES_PER_S, 2 * BANDS + 1).push(window)[:_FRAMES, 1:]
    power = bins[:, ::2] + bins[:, 1::2]
    return np.asarray(np.log10(power / (power.max() + 1e-20) + _RANGE)[None] / 1.5 + 2, np.float32)
