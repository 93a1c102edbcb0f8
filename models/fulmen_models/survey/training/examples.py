"""What a method learns from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats
from fulmen_models.survey.features.samples import Samples


@dataclass(frozen=True)
class Examples:
    """`truth` has the event or count first, then whatever else the method learns (NaN: unknown)."""

    samples: Samples
    truth: Floats
    steps: int

    @property
    def inputs(self) -> NDArray[np.float32]:
        return self.samples.inputs.astype(np.float32)

    @property
    def events(self) -> NDArray[np.bool_]:
        return self.truth[:, 0] > 0

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Examples":
        return Examples(self.samples[rows], self.truth[rows], self.steps)

    def balanced(self, seed: int) -> "Examples":
        """All of the rarer class, and as many of the other drawn at random."""
        rare, common = sorted(map(np.flatnonzero, (self.events, ~self.events)), key=len)
        return self[np.r_[rare, np.random.default_rng(seed).choice(common, len(rare), False)]]
