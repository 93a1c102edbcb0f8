"""The sferic CNN."""

from fulmen_models.sferic.features import BANDS
from fulmen_models.signals.network import SpectrogramCNN


class SfericNetwork(SpectrogramCNN):
    def __init__(self) -> None:
        super().__init__(1, BANDS, (12, 24), 32)
