"""Running a trained survey method."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from scipy.special import expit

from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats
from fulmen_models.entries import Method
from fulmen_models.model import Model
from fulmen_models.registry import methods
from fulmen_models.survey.features.samples import VERSION, Records, Samples

_BATCH = 512


def samples_of(method: Method, records: Records) -> Samples:
    samples: Samples = resolve_name(method.features)(records)
    return samples


@dataclass(frozen=True)
class PlattScaling:
    """Platt scaling undoes the undersampling; `threshold` is the probability of the best CSI."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5

    def probability(self, score: Floats) -> Floats:
        return np.asarray(expit(self.slope * score + self.intercept))


class MethodModel:
    def __init__(self, name: str, folder: Path) -> None:
        self.method = methods()[name]
        self._folder = folder
        self._model = Model(name, VERSION, folder)
        self.manifest = self._model.manifest
        self.calibration = PlattScaling(**self.manifest.calibration.get("platt", {}))

    def raw(self, samples: Samples) -> Floats:
        if list(samples.channels) != self.manifest.channels:
            raise InputError(
                f"{self._folder}: was trained on {', '.join(self.manifest.channels)[:300]},"
                f" not on {', '.join(samples.channels)[:300]}"
            )
        parts = [
            self._model.run(x=samples.inputs[at : at + _BATCH])[0]
            for at in range(0, len(samples), _BATCH)
        ]
        return np.vstack([np.empty((0, len(self.method.outputs))), *parts])

    def predict(self, samples: Samples) -> Floats:
        """A row for each sample and a column for each of the method's outputs."""
        values = self.raw(samples)
        first = values[:, 0]
        first[:] = first.clip(0) if self.method.is_count else self.calibration.probability(first)
        return values
