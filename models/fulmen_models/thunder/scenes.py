"""Training scenes for the thunder CNN: clips with distance, weather and poor microphones added.

Speed and clipping need the waveform, so each clip is prepared in a few versions. The rest is
done on mel power, where independent sounds add and a filter is a product. Every class gets the
same treatment, so that no effect gives the label away.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import librosa
import numpy as np
from numpy.typing import NDArray

from fulmen_models.audio import Signal32
from fulmen_models.readers.clips import Clip
from fulmen_models.readers.sound import read_first_channel
from fulmen_models.thunder.features import (
    BANDS,
    FRAMES_PER_S,
    RUMBLE_BANDS,
    WINDOW_FRAMES,
    band_edges_hz,
    mel_power,
)

RATE_HZ = 16_000
WEATHER = ("rain", "wind")
_THUNDER_SHARE = 0.25
_WEATHER_SHARE = 0.2


@dataclass(frozen=True)
class SoundSource:
    """A clip's versions as mel power, each with the frames at which a window may start."""

    clip: Clip
    versions: list[tuple[Signal32, NDArray[np.intp]]]


def prepare(clip: Clip, rng: np.random.Generator) -> SoundSource:
    samples, rate_hz = read_first_channel(clip.path)
    sound = librosa.resample(samples, orig_sr=rate_hz, target_sr=RATE_HZ)
    waves = [sound]
    for _ in range(15 if clip.is_thunder else 3):
        rate = round(RATE_HZ * 1.35 ** rng.uniform(-1, 1), -2)
        wave = librosa.resample(sound, orig_sr=RATE_HZ, target_sr=rate, res_type="soxr_lq")
        limit = np.abs(wave).max() * (rng.uniform(0.1, 0.6) if rng.random() < 0.25 else 1)
        waves.append(wave.clip(-limit, limit))
    powers = [
        mel_power(librosa.util.fix_length(w, size=max(len(w), RATE_HZ)), RATE_HZ) for w in waves
    ]
    return SoundSource(clip, [(power, _starts(power, clip)) for power in powers])


def _starts(power: Signal32, clip: Clip) -> NDArray[np.intp]:
    """A long recording of a storm holds thunder only in parts: take its loudest rumbles."""
    if not clip.is_thunder or len(power) <= WINDOW_FRAMES:
        return np.arange(max(1, len(power) - WINDOW_FRAMES + 1))
    rumble = np.convolve(power[:, RUMBLE_BANDS].sum(axis=1), np.hanning(WINDOW_FRAMES), "valid")
    loudest = np.argsort(-rumble)[: 15 * FRAMES_PER_S]
    return np.asarray(loudest[rumble[loudest] >= rumble.max() / 20])


class Scenes:
    def __init__(self, sources: Sequence[SoundSource], rng: np.random.Generator) -> None:
        self._sources = sources
        self._rng = rng
        clips = [source.clip for source in sources]
        self._thunder = np.array([clip.is_thunder for clip in clips])
        self._weather = np.array([clip.category in WEATHER for clip in clips]) & ~self._thunder
        self._rain = np.array([clip.is_rain for clip in clips])
        # One author's many clips, or one long recording, count for more but not in proportion.
        alike = Counter((clip.author, clip.label) for clip in clips)
        self._weight = np.sqrt(
            [len(s.versions[0][1]) / WINDOW_FRAMES + 1 for s in sources]
        ) / np.sqrt([alike[clip.author, clip.label] for clip in clips])
        self._mistaken = np.full(len(clips), 0.1)
        edges_hz = band_edges_hz()
        self._centre_hz = edges_hz[1:-1]
        self._width_hz = edges_hz[2:] - edges_hz[:-2]

    def draw(self, count: int) -> tuple[Signal32, NDArray[np.intp]]:
        """Windows of mel power, and the number of the source in the foreground of each."""
        rng = self._rng
        thunder, weather = round(count * _THUNDER_SHARE), round(count * _WEATHER_SHARE)
        hard = self._mistaken + 0.02
        chosen = np.concatenate(
            [
                self._pick(self._thunder, thunder),
                self._pick(self._weather, weather),
                self._pick(~self._thunder * hard, count - thunder - weather),
            ]
        )
        front = np.stack([self._window(n, slide=rng.random() < 0.35) for n in chosen])
        front = _unit(front * self._distance(count))
        behind = np.where(
            rng.random(count) < 0.7,
            self._pick(self._rain + 0.3 * self._weather, count),
            self._pick(~self._thunder, count),
        )
        back = _unit(np.stack([self._window(n, slide=False) for n in behind]) * self._colour(count))
        lowest_db = np.where(self._rain[behind], -6, 3)
        snr_db = np.where(rng.random(count) < 0.65, lowest_db + rng.uniform(0, 22, count), 99)
        scene = front + back * _gain(-snr_db) + self._hiss(count)
        return (scene * self._microphone(count)).astype(np.float32), chosen

    def learn(self, chosen: NDArray[np.intp], thunder_probability: Signal32) -> None:
        """Sounds that pass for thunder are drawn more often."""
        self._mistaken[chosen] += 0.3 * (thunder_probability - self._mistaken[chosen])

    def _pick(self, preference: NDArray[np.generic], count: int) -> NDArray[np.intp]:
        weight = self._weight * preference.astype(float)
        return self._rng.choice(len(weight), count, p=weight / weight.sum())

    def _window(self, number: int, *, slide: bool) -> Signal32:
        """With `slide`, the sound starts late in the window, as it does in a stream."""
        versions = self._sources[number].versions
        power, starts = versions[self._rng.integers(len(versions))]
        piece = power[starts[self._rng.integers(len(starts))] :][:WINDOW_FRAMES]
        spare = WINDOW_FRAMES - len(piece)
        if slide:
            spare = max(spare, WINDOW_FRAMES - 2 * FRAMES_PER_S - int(piece.sum(axis=1).argmax()))
        elif len(piece) > 3 * FRAMES_PER_S:
            return np.concatenate([piece, piece[::-1]])[:WINDOW_FRAMES]
        delay = self._rng.integers(spare + 1)
        window = np.zeros((WINDOW_FRAMES, BANDS), np.float32)
        window[delay : delay + len(piece)] = piece[: WINDOW_FRAMES - delay]
        return window

    def _some(self, share: float, low: float, high: float, count: int) -> NDArray[np.float64]:
        """Log-uniform between `low` and `high` for a share of the scenes, and 0 for the rest."""
        size = (count, 1, 1)
        return low * (high / low) ** self._rng.random(size) * (self._rng.random(size) < share)

    def _distance(self, count: int) -> Signal32:
        """Air absorbs the treble first."""
        muffling = self._some(0.3, 1 / 3000, 1 / 300, count)
        return np.asarray(1 / (1 + (self._centre_hz * muffling) ** 3), np.float32)

    def _colour(self, count: int) -> Signal32:
        """A smooth, uneven frequency response."""
        ripples = np.cos(np.outer(np.arange(1, 6), np.linspace(0, np.pi, BANDS)))
        decibels = self._rng.normal(0, [4, 2.5, 2, 1.5, 1.5], (count, 5)) @ ripples
        return np.asarray(10 ** (decibels[:, None] / 10), np.float32)

    def _microphone(self, count: int) -> Signal32:
        """Cheap capsules lose the bass."""
        corner_hz = self._some(0.4, 30, 250, count)
        response = self._colour(count) / (1 + (corner_hz / self._centre_hz) ** 4)
        return np.asarray(response, np.float32)

    def _hiss(self, count: int) -> Signal32:
        """White to brown noise. A band's power is a sum over its bins, so it is gamma-like."""
        slope = self._rng.uniform(0, 2, (count, 1, 1))
        shape = _unit(np.asarray(self._width_hz / self._centre_hz**slope, np.float32))
        bins = self._width_hz / 50
        flutter = self._rng.gamma(bins, 1 / bins, (WINDOW_FRAMES, BANDS)).astype(np.float32)
        return shape * self._some(0.6, 1e-5, 0.1, count).astype(np.float32) * flutter


def _unit(power: Signal32) -> Signal32:
    return np.asarray(power / (power.mean(axis=(1, 2), keepdims=True) + 1e-20), np.float32)


def _gain(decibels: NDArray[np.float64]) -> Signal32:
    return np.asarray(10 ** (decibels[:, None, None] / 10), np.float32)
