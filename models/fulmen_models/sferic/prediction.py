"""Running the sferic CNN."""

from pathlib import Path

from fulmen_models.audio import Signal32
from fulmen_models.model import Model
from fulmen_models.sferic.features import FEATURE_VERSION, network_input


class SfericModel(Model):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__("sferic", FEATURE_VERSION, folder)
        self.threshold: float = self.manifest.calibration["threshold"]

    def probability(self, window: Signal32, rate_hz: int) -> float:
        """Of a near flash in half a second of an antenna's signal."""
        return float(self.run(spectrogram=network_input(window, rate_hz)[None])[0][0, -1])
