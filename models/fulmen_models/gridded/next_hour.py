"""What the nowcast and onset networks both forecast: lightning within 8 km in the next hour."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_models.gridded.dots import RADIUS_KM, Dots

HORIZONS_S = (600.0, 1200.0, 1800.0, 2400.0, 3000.0, 3600.0)


@dataclass(frozen=True)
class Example:
    """`struck` has a map for each horizon: 1, 0, or NaN where no sensor covered."""

    time_s: float
    frames: NDArray[np.float16]
    context: NDArray[np.float16]
    struck: NDArray[np.float16]

    @property
    def inputs(self) -> dict[str, NDArray[np.float16]]:
        return {"frames": self.frames, "context": self.context}


def struck(dots: Dots, shape: tuple[int, int], horizon_s: float) -> NDArray[np.bool_]:
    """The event that the nowcaster predicts."""
    return np.isfinite(dots.aged(-horizon_s, 0).distance_km(shape, RADIUS_KM))
