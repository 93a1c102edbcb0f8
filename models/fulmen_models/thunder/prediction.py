"""Running the thunder CNN."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fulmen_models.audio import Signal32
from fulmen_models.model import Model
from fulmen_models.readers.sound import read_blocks
from fulmen_models.thunder.features import (
    BANDS,
    FEATURE_VERSION,
    FRAMES_PER_S,
    WINDOW_FRAMES,
    MelStream,
    network_input,
)


class ThunderModel(Model):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__("thunder", FEATURE_VERSION, folder)
        self.threshold: float = self.manifest.calibration["threshold"]

    def probability(self, power: Signal32) -> float:
        """Of thunder in one window of mel power. A short one is followed by silence."""
        window = np.zeros((1, WINDOW_FRAMES, BANDS), np.float32)
        window[0, : len(power)] = power
        return float(self.run(spectrogram=network_input(window))[0][0, -1])

    def scan(self, path: Path) -> Iterator[tuple[float, float]]:
        """Start and probability of a window at each second, and of one that ends with the file."""
        streams: list[MelStream] = []
        power = np.zeros((0, BANDS), np.float32)
        dropped = start = 0
        for block, rate_hz in read_blocks(path):
            streams = streams or [MelStream(rate_hz) for _ in block.T]
            # Channels add as power: as waves, two of opposite polarity would cancel.
            heard = sum(map(MelStream.push, streams, block.T))
            power = np.concatenate([power, heard])
            while start + WINDOW_FRAMES <= dropped + len(power):
                power, dropped = power[start - dropped :], start
                yield start / FRAMES_PER_S, self.probability(power[:WINDOW_FRAMES])
                start += FRAMES_PER_S
        spare = max(0, len(power) - WINDOW_FRAMES)
        if spare or not start:
            yield (dropped + spare) / FRAMES_PER_S, self.probability(power[spare:])
