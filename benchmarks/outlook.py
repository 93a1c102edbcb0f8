"""LightNet, HSTN and LightNet+ against their single-input versions, on simulated storms."""

import tempfile
import time
from pathlib import Path

import numpy as np
from provenance import measuring

from fulmen_models.model import Model
from fulmen_models.outlook.features import FEATURE_VERSION
from fulmen_models.outlook.simulation import outlook_scene
from fulmen_models.outlook.training import outlook_example, train_outlook
from fulmen_models.registry import outlook_networks
from fulmen_models.scoring.intervals import average_precision_interval
from fulmen_models.scoring.results import Result, write_results
from fulmen_models.trainer.loop import Schedule

TRAINED_ON, SCORED_ON, WIDTH = 800, 150, 8
SCHEDULE = Schedule(steps=500)


def chances(task, kept, training, scored):
    """The same network and schedule, with every input but those `kept` absent throughout."""

    def masked(example):
        named = dict(zip(outlook_networks()["hstn"].inputs, example[:-1], strict=True))
        return [named[name] * (name in kept) for name in outlook_networks()[task].inputs]

    with tempfile.TemporaryDirectory() as folder:
        examples = [[*masked(example), example[-1]] for example in training]
        train_outlook(task, examples, WIDTH, SCHEDULE, Path(folder))
        model = Model(task, FEATURE_VERSION, Path(folder))
    inputs = map(np.stack, zip(*map(masked, scored), strict=True))
    by_name = dict(zip(outlook_networks()[task].inputs, inputs, strict=True))
    return model.run(**by_name)[0][..., ::3, ::3]


def main():
    measured = measuring()
    rng = np.random.default_rng(0)
    training, scored = (
        [outlook_example(outlook_scene(rng), "hstn") for _ in range(count)]
        for count in (TRAINED_ON, SCORED_ON)
    )
    struck = np.stack([example[-1] for example in scored])[..., ::3, ::3]
    day, results = np.indices(struck.shape)[0], []
    lpi = np.stack([example[0][:, 1] for example in scored])[..., ::3, ::3]
    print(f"Simulated. Average precision, where chance is {struck.mean(dtype=float):.3f}")
    print(f"LPI itself: {average_precision_interval(lpi, struck, day):.3f}")
    for task, entry in outlook_networks().items():
        names = entry.inputs
        began_s = time.process_time()
        whole = chances(task, names, training, scored)
        score = average_precision_interval(whole, struck, day)
        print(f"{task}: {score:.3f}, trained in {time.process_time() - began_s:.0f} s", flush=True)
        against = []
        for name in names:
            single = chances(task, [name], training, scored)
            result = Result(
                method=task,
                data="simulated storms",
                simulated=True,
                event="lightning within 8 km, in each of hours 1 to 6",
                metric="average precision",
                score=score,
                baseline=f"the same network on {name} alone",
                baseline_score=average_precision_interval(single, struck, day),
                gain=average_precision_interval(whole, struck, day, minus=single),
                command="python benchmarks/outlook.py",
            )
            print(
                f"  {name} alone: {result.baseline_score:.3f}; gain {result.gain:.3f}", flush=True
            )
            against.append(result)
        results.append(max(against, key=lambda one: one.baseline_score.value))
    write_results(Path(__file__).parent / "results" / "outlook.json", results, measured)


if __name__ == "__main__":
    main()
