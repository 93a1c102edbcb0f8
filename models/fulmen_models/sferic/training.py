"""Fitting the sferic CNN.

Lightning waveforms and noise come from different instruments. So every scene passes through one
simulated receiver, at a level that does not depend on its class, and the lightning waveforms also
stand in for distant flashes and sparks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import librosa
import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import nll_loss

from fulmen_core.errors import InputError
from fulmen_models.audio import CLASSES, Signal32
from fulmen_models.model import Manifest
from fulmen_models.readers.waveforms import read_waveforms
from fulmen_models.sferic import features
from fulmen_models.sferic.network import SfericNetwork
from fulmen_models.signals.training import export_classifier
from fulmen_models.simulator import sferics
from fulmen_models.simulator.tracks import Wave, band, filtered
from fulmen_models.trainer.loop import Schedule, train

RATE_HZ = 16_000  # the narrowest recording holds little above 8 kHz
STEPS = 600
THRESHOLD = 0.9
SHARES = {"near": 0.3, "recorded": 0.25, "far": 0.2, "spark": 0.2, "quiet": 0.05}
_LABELS = {"near": "lightning", "quiet": "quiet"}
_COUNT = round(features.WINDOW_S * RATE_HZ)
_MAX_PULSE_S = 0.005
_BATCH = 32


@dataclass(frozen=True)
class Material:
    """At `RATE_HZ`: single lightning pulses as rows, and recordings with no lightning near."""

    pulses: Wave
    noise: Sequence[Wave]

    @classmethod
    def find(cls, waveforms: Path, noise: Sequence[Path]) -> "Material":
        """As `read`, but `noise` may name folders."""
        files = [
            file for path in noise for file in _recordings(path) if not file.samefile(waveforms)
        ]
        if not files:
            raise InputError(f"{noise[0]}: no .wav, .flac or .npz recording of noise")
        return cls.read(waveforms, files)

    @classmethod
    def read(cls, waveforms: Path, noise: Sequence[Path]) -> "Material":
        pulses = _resampled(waveforms)
        if pulses.shape[1] > _MAX_PULSE_S * RATE_HZ:
            raise InputError(f"{waveforms}: each row must be one pulse, {_MAX_PULSE_S} s at most")
        recordings = [_resampled(path) for path in noise]
        for path, rows in zip(noise, recordings, strict=True):
            if rows.shape[1] < _COUNT:
                raise InputError(f"{path}: noise must last {features.WINDOW_S} s or more")
        return cls(sferics.unit_peak(pulses), recordings)

    def scene(self, kind: str, rng: np.random.Generator) -> Signal32:
        """Half a second out of a receiver with a random band, tilt, noise and gain."""
        back = self._recorded(rng) * 10 ** rng.uniform(-3, -1.2)
        wave = np.zeros(_COUNT) if kind == "quiet" else self._front(kind, rng) + back
        low_hz, tilt = rng.uniform(100, 1500), rng.uniform(-0.5, 0.5)
        wave = filtered(wave, RATE_HZ, lambda hz: band(hz, low_hz, 7000, 8) * (hz + 1) ** tilt)
        wave = sferics.unit_peak(wave) + rng.normal(0, 10 ** rng.uniform(-4, -2), _COUNT)
        return (wave * 10 ** rng.uniform(-1, 0.8)).clip(-1, 1).astype(np.float32)

    def _front(self, kind: str, rng: np.random.Generator) -> Wave:
        if kind == "recorded":
            return self._recorded(rng)
        times_s, heights = (sferics.spark_pulses if kind == "spark" else sferics.flash_pulses)(rng)
        shapes = rng.choice(self.pulses, 1) if kind == "spark" else self.pulses
        wave = sferics.lay_out((times_s + rng.uniform(0, 0.35), heights), shapes, RATE_HZ, rng)
        return sferics.from_afar(wave, RATE_HZ, rng.uniform(600, 4000)) if kind == "far" else wave

    def _recorded(self, rng: np.random.Generator) -> Wave:
        rows = self.noise[int(rng.integers(len(self.noise)))]
        start = rng.integers(rows.shape[1] - _COUNT + 1)
        return sferics.unit_peak(rows[rng.integers(len(rows)), start : start + _COUNT])


def _recordings(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file for file in path.iterdir() if file.suffix.lower() in (".wav", ".flac", ".npz")
    )


def _resampled(path: Path) -> Wave:
    rows, rate_hz = read_waveforms(path)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(librosa.resample(rows, orig_sr=rate_hz, target_sr=RATE_HZ))


def fit(material: Material, steps: int, folder: Path) -> Manifest:
    folder.mkdir(parents=True, exist_ok=True)

    def draw(rng: np.random.Generator) -> tuple[Signal32, NDArray[np.int64]]:
        kinds = rng.choice(list(SHARES), _BATCH, p=list(SHARES.values()))
        inputs = [features.network_input(material.scene(kind, rng), RATE_HZ) for kind in kinds]
        return np.stack(inputs), np.array([CLASSES.index(_LABELS.get(k, "unknown")) for k in kinds])

    def loss(network: SfericNetwork, inputs: Tensor, labels: Tensor) -> Tensor:
        return nll_loss(network(inputs).clamp_min(1e-9).log(), labels)

    network = train(
        SfericNetwork,
        draw,
        loss,
        Schedule(steps=steps, learning_rate=6e-3, device="cpu"),
    )
    manifest = Manifest(
        task="sferic",
        feature_version=features.FEATURE_VERSION,
        channels=["level"],
        units=["scaled dB"],
        cadence_s=features.WINDOW_S,
        calibration={"threshold": THRESHOLD},
    )
    return export_classifier(network, draw(np.random.default_rng(0))[0], manifest, folder)
