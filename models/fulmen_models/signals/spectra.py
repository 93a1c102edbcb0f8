"""Short-time power spectra, for thunder and sferics alike.

Frames have a fixed duration, so their bins lie at the same frequencies at every sample rate and
nothing is ever resampled.
"""

import numpy as np

from fulmen_models.audio import Signal32


class SpectrumStream:
    """Half-overlapping Hann frames of a signal that comes in blocks of any size."""

    def __init__(self, rate_hz: int, frames_per_s: int, bins: int) -> None:
        self._rate_hz = rate_hz
        self._frames_per_s = frames_per_s
        self._bins = bins
        taper = np.hanning(round(2 * rate_hz / frames_per_s) + 1)[:-1]
        self._taper = (taper / taper.sum()).astype(np.float32)
        self._pending: Signal32 = np.zeros(0, np.float32)
        self._frames = 0

    def push(self, samples: Signal32) -> Signal32:
        """Power as (frames, bins), for the frames that these samples complete.

        Bin k is at k * frames_per_s / 2 Hz. Those past the Nyquist frequency are 0.
        """
        size = len(self._taper)
        pending = np.concatenate([self._pending, samples], dtype=np.float32)
        numbers = self._frames + np.arange(len(pending) * self._frames_per_s // self._rate_hz + 2)
        starts = numbers * self._rate_hz // self._frames_per_s
        starts -= starts[0]
        count = int(np.count_nonzero(starts + size <= len(pending)))
        self._pending = pending[starts[count] :]
        self._frames += count
        power = np.zeros((count, self._bins), np.float32)
        if count:
            frames = np.lib.stride_tricks.sliding_window_view(pending, size)[starts[:count]]
            # A sound card's DC offset would leak into the lowest bins and pass for rumble.
            frames -= frames.mean(axis=1, keepdims=True)
            spectrum = np.fft.rfft(frames * self._taper)[:, : self._bins]
            power[:, : spectrum.shape[1]] = spectrum.real**2 + spectrum.imag**2
        return power
