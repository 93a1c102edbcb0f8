"""Training the onset network. No radar or WRF data with matching lightning was available.

Simulated storms give it true flashes. Real radar gives it real rain, with strong echo standing in
for lightning, so that it learns to pass over widespread rain and clutter.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fulmen_models.echo.features import STEP_S
from fulmen_models.echo.training import EchoSequence, crop_near_rain
from fulmen_models.gridded.dots import Dots
from fulmen_models.gridded.hazard_training import fit_hazard, hazard_manifest
from fulmen_models.gridded.next_hour import HORIZONS_S, Example, struck
from fulmen_models.gridded.runner import Runner
from fulmen_models.gridded.scene import Scene
from fulmen_models.gridded.training import save_model
from fulmen_models.onset.features import CONTEXT_CHANNELS, FEATURE_VERSION, FRAME_CHANNELS
from fulmen_models.onset.prediction import onset_inputs
from fulmen_models.onset.simulation import nowcast_scene
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.simulator.scenes import GRID
from fulmen_models.trainer.loop import Schedule

THUNDERY_DBZ = 45.0
KEPT_INPUTS = (("radar", "wrf"), ("radar", "wrf"), ("radar",), ("wrf",))


def simulated_example(echo_model: Runner, rng: np.random.Generator) -> Example:
    scene = nowcast_scene(rng)
    kinds = KEPT_INPUTS[rng.integers(len(KEPT_INPUTS))]
    scene = replace(scene, frames={kind: scene.frames[kind] for kind in kinds})
    return _example(echo_model, scene, scene.dots(-HORIZONS_S[-1], 0))


def real_example(
    echo_model: Runner, runs: Sequence[EchoSequence], rng: np.random.Generator
) -> Example:
    past, ahead = runs[int(rng.integers(len(runs)))]
    rows, columns = crop_near_rain(past[-1], rng)
    radar = [
        SiteFrame(-age * STEP_S, 0.0, {"dbz": dbz})
        for age, dbz in enumerate(past[::-1, rows, columns])
    ]
    step, row, column = np.nonzero(ahead[:, rows, columns] >= THUNDERY_DBZ)
    cores = Dots(-(step + 0.5) * STEP_S, row.astype(float), column.astype(float))
    return _example(echo_model, Scene(GRID, 0.0, frames={"radar": radar}), cores)


def _example(echo_model: Runner, scene: Scene, to_come: Dots) -> Example:
    inputs = onset_inputs(echo_model, [scene])[0]
    labels = np.array([struck(to_come, GRID.shape, s) for s in HORIZONS_S])
    return Example(0.0, *(x.astype("f2") for x in (inputs["frames"], inputs["context"], labels)))


def train_onset(examples: Sequence[Example], width: int, schedule: Schedule, folder: Path) -> None:
    channels = [*FRAME_CHANNELS, *CONTEXT_CHANNELS]
    manifest = hazard_manifest("onset", FEATURE_VERSION, channels, STEP_S)
    save_model(fit_hazard(examples, width, schedule), width, examples[0].inputs, manifest, folder)
