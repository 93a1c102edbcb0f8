"""Running the sferic CNN."""

from pathlib import Path

from fulmen_models.features.sferics import FEATURE_VERSION, network_input
from fulmen_models.features.spectra import Floats
from fulmen_models.runtime.model import Model


class SfericModel(Model):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__("sferic", FEATURE_VERSION, folder)
        self.threshold: float = self.manifest.calibration["threshold"]

    def probability(self, window: Floats, rate_hz: int) -> float:
        """Of a near flash in half a second of an antenna's signal."""
        return float(self.run(spectrogram=network_input(window, rate_hz)[None])[0][0, -1])
