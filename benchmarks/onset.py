"""What radar and WRF add before a first flash, on simulated storms that the model never saw.

With --ship, rebuilds the shipped onset model first.
"""

import argparse
from dataclasses import replace

import numpy as np

from fulmen_models.echo.features import FEATURE_VERSION
from fulmen_models.gridded.next_hour import HORIZONS_S, struck
from fulmen_models.model import Model, shipped
from fulmen_models.nowcast.features import HISTORY_S, LIKELY
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.onset.simulation import nowcast_scene
from fulmen_models.onset.training import real_example, simulated_example, train_onset
from fulmen_models.scoring.contingency import contingency, pooled
from fulmen_models.scoring.intervals import score_interval
from fulmen_models.trainer.loop import Schedule

SIMULATED, REAL_A_RADAR, SCORED = 2400, 250, 200
WIDTH, SCHEDULE = 12, Schedule(steps=900, learning_rate=6e-3)
INPUTS = ((), ("wrf",), ("radar",), ("radar", "wrf"))


def ship():
    from reference_weather import radar_runs

    model, rng = Model("echo", FEATURE_VERSION), np.random.default_rng(0)
    examples = [simulated_example(model, rng) for _ in range(SIMULATED)]
    for runs in radar_runs().values():
        examples += [real_example(model, runs, rng) for _ in range(REAL_A_RADAR)]
    train_onset(examples, WIDTH, SCHEDULE, shipped("onset"))


def score():
    nowcaster, rng, tables = Nowcaster(), np.random.default_rng(1), []
    for _ in range(SCORED):
        scene = nowcast_scene(rng)
        dots, shape = scene.dots(-1800, HISTORY_S), scene.grid.shape
        happened, quiet = (
            struck(dots, shape, 1800),
            np.isinf(dots.aged(0, 1800).distance_km(shape, 16)),
        )
        made = nowcaster([replace(scene, frames={k: scene.frames[k] for k in ks}) for ks in INPUTS])
        alarms = [one.values[HORIZONS_S.index(1800)] >= LIKELY for one in made]
        tables.append(
            [(contingency(a, happened), contingency(a[quiet], happened[quiet])) for a in alarms]
        )
    print("Simulated. | Inputs | CSI, 30 min | With no strike within 16 km yet: POD | FAR |")
    for kinds, pairs in zip(INPUTS, zip(*tables, strict=True), strict=True):
        everywhere, unwarned = zip(*pairs, strict=True)
        print(
            f"| {', '.join(['strikes', *kinds])} | {score_interval(everywhere):.2f} |"
            f" {score_interval(unwarned, 'pod'):.2f} | {pooled(unwarned).far:.2f} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ship", action="store_true")
    if parser.parse_args().ship:
        ship()
    score()
