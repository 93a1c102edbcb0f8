"""The onset network."""

from fulmen_models.gridded.hazard import HazardNetwork
from fulmen_models.onset.features import CONTEXT_CHANNELS, FRAME_CHANNELS


class OnsetNetwork(HazardNetwork):
    def __init__(self, width: int) -> None:
        super().__init__(len(FRAME_CHANNELS), len(CONTEXT_CHANNELS), width)
