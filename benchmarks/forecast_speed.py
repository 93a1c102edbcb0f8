"""How long a nowcast takes as the grid grows, and torch against ONNX Runtime.

With a GPU it also times CUDA and checks that it agrees with the CPU, failing if it does not.
"""

import functools
import sys
import time

import numpy as np
import torch

from fulmen_hub.forecast.gpu import TorchModel
from fulmen_models.gridded.dots import CELL_KM
from fulmen_models.gridded.scene import Scene
from fulmen_models.model import Model
from fulmen_models.nowcast.features import FEATURE_VERSION, HISTORY_S, nowcast_features
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.grid import Grid
from fulmen_models.simulator.radar import reflectivity_dbz
from fulmen_models.simulator.scenarios import random_weather
from fulmen_models.simulator.scenes import ORIGIN
from fulmen_models.simulator.wrf import wrf_fields

SIDES, BATCHES, REPEATS = (64, 128, 256, 512), (1, 32), 3
HALF_PRECISION_ERROR = 0.02


def stormy_scene(side):
    """Storms are equally dense on every grid."""
    grid, rng = Grid.around(ORIGIN, side * CELL_KM / 2, CELL_KM), np.random.default_rng(0)
    weather = random_weather(ORIGIN, -7200, 9000, seed=0, storms=side**2 // 256, reach_km=2 * side)
    radar = {s: reflectivity_dbz(weather.cells, grid, s, rng) for s in range(-1800, 1, 600)}
    frames = {
        "radar": [SiteFrame(s, s, {"dbz": dbz}) for s, dbz in radar.items()],
        "satellite": [SiteFrame(s, s, {"ir_k": 290 - 2 * radar[0]}) for s in range(-2700, 1, 900)],
        "wrf": [SiteFrame(s, 0, wrf_fields(weather.cells, grid, s)) for s in (0, 3600)],
    }
    return Scene(grid, 0.0, weather.strikes, frames)


def least_s(job, clock):
    taken = []
    for _ in range(REPEATS):
        began_s = clock()
        job()
        taken.append(clock() - began_s)
    return min(taken)


def main():
    torch.set_num_threads(1)
    nowcaster, scenes = Nowcaster(), {side: stormy_scene(side) for side in SIDES}
    print("| Grid | Strikes | Strikes only, CPU s | All inputs, CPU s | us a cell |")
    for side, scene in scenes.items():
        alone_s, all_s = (
            least_s(functools.partial(nowcaster, [one]), time.process_time)
            for one in (Scene(scene.grid, 0.0, scene.strikes), scene)
        )
        print(
            f"| {side} x {side} | {len(scene.strikes):,} | {alone_s:.2f} | {all_s:.2f} |"
            f" {1e6 * all_s / side**2:.1f} |"
        )

    device = "cuda" if torch.cuda.is_available() else "cpu"
    load = functools.partial(TorchModel, device=device)
    features = nowcast_features(scenes[64].dots(0, HISTORY_S), None, (64, 64))
    for batch in BATCHES:
        frames, context = (np.stack([one] * batch) for one in features)
        onnx_s, torch_s = (
            least_s(functools.partial(model.run, frames=frames, context=context), time.perf_counter)
            for model in (Model("nowcast", FEATURE_VERSION), load("nowcast", FEATURE_VERSION))
        )
        print(f"{batch} sites: torch on {device} is {onnx_s / torch_s:.1f} x ONNX Runtime's speed")
    ours, theirs = (each([scenes[256]])[0].values for each in (nowcaster, Nowcaster(load=load)))
    error = np.abs(ours - theirs).max()
    print(f"largest difference in a probability, torch on {device}: {error:.1e}")
    sys.exit(0 if error < HALF_PRECISION_ERROR else 1)


if __name__ == "__main__":
    main()
