"""A simulated station's sound card, with the same detectors as a real one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fulmen_core.geometry import Place
from fulmen_edge.detectors.sound import SoundBlock
from fulmen_edge.detectors.thunder import MEMORY_S
from fulmen_edge.drivers.sound_card import SoundCardSettings
from fulmen_models.simulator import sferics, sound
from fulmen_models.simulator.weather import Weather


class SimulatedSoundCard:
    def __init__(
        self,
        weather: Weather,
        place: Place,
        data_dir: Path,
        *,
        antenna: bool,
        blasts_s: Sequence[float] = (),
    ) -> None:
        self._rate_hz = 16_000 if antenna else 8000
        self._tracks = [sound.microphone(weather, place, self._rate_hz, blasts_s)]
        self._tracks += [sferics.antenna(weather, place, self._rate_hz)] if antenna else []
        settings = SoundCardSettings(
            name="sound",
            driver="sound_card",
            rate_hz=self._rate_hz,
            antenna_channel=2 if antenna else None,
        )
        self.sensor = replace(settings.build(data_dir), silent_after_s=None)

    def samples(self, start_s: float, end_s: float) -> list[SoundBlock]:
        """Returns no blocks while there is only background noise, which saves most of the work."""
        if not any(track.busy(start_s - MEMORY_S, end_s + MEMORY_S) for track in self._tracks):
            return []
        count = round((end_s - start_s) * self._rate_hz)
        channels = np.array([track.read(start_s, count) for track in self._tracks])
        return [SoundBlock(start_s, self._rate_hz, channels.T)]
