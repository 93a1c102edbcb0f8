"""Running a gridded network on a batch, in ONNX Runtime or in torch."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from fulmen_models.gridded.motion import Maps
from fulmen_models.model import Manifest


class Runner(Protocol):
    manifest: Manifest

    def run(self, **inputs: ArrayLike) -> list[Maps]: ...


Loader = Callable[[str, int, Path | None], Runner]


def run_batch(model: Runner, inputs: Mapping[int, Mapping[str, Maps]]) -> dict[int, Maps]:
    if not inputs:
        return {}
    first, *others = inputs.values()
    # One scene needs no copy, which for a tile is tens of megabytes.
    stacked = {
        name: np.stack([one[name] for one in inputs.values()]) if others else maps[None]
        for name, maps in first.items()
    }
    return dict(zip(inputs, model.run(**stacked)[0], strict=True))
