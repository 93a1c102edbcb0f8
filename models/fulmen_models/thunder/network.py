"""The thunder CNN."""

from fulmen_models.signals.network import SpectrogramCNN
from fulmen_models.thunder.features import BANDS

EMBEDDING = 64


class ThunderNetwork(SpectrogramCNN):
    """Reads two channels: each band's level, and its rise."""

    def __init__(self) -> None:
        super().__init__(2, BANDS, (16, 32, 48), EMBEDDING)
