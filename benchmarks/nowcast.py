"""The nowcaster against the best ring rule, on days that it never saw.

Days are dealt into three folds, and each is scored by a network trained on the other two. The ring
rule is tuned on the scored days themselves. With --ship, rebuilds the shipped model instead.
"""

import argparse
import itertools
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from provenance import measuring
from reference_data import DATA
from reference_weather import regions

from fulmen_models.gridded.dots import RADIUS_KM
from fulmen_models.gridded.next_hour import HORIZONS_S, struck
from fulmen_models.model import shipped
from fulmen_models.nowcast.features import HISTORY_S, LIKELY
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.nowcast.training import train_nowcast
from fulmen_models.scoring.contingency import contingency, pooled
from fulmen_models.scoring.intervals import bootstrap, score_interval, tables_by_group
from fulmen_models.scoring.probability import brier, reliability
from fulmen_models.scoring.results import Result, write_results
from fulmen_models.trainer.loop import Schedule

FOLDS, EXAMPLES_A_REGION, WIDTH = 3, 4000, 16
SCHEDULE = Schedule(steps=2000, learning_rate=6e-3)
LOOK_BACKS_MIN, RADII_KM = (5, 10, 15, 20, 30, 45), (6, 8, 10, 11, 12, 13, 14, 16, 18, 20, 24, 30)
HORIZONS_MIN = (30, 60)
ROOT = Path(__file__).parents[1]


@dataclass
class Cases:
    """Arrays whose first axis is the time of the forecast and whose last is the cell."""

    day: np.ndarray
    chance: np.ndarray
    strikes_only: np.ndarray
    struck: np.ndarray
    nearest_km: np.ndarray
    first: np.ndarray


def cases(region, nowcasters):
    """Every other time, less those with no lightning in the region for an hour on each side."""
    archive, rows = region.archive, []
    for now_s in archive.issue_s[::2]:
        scene, shape = archive.scene(now_s), archive.grid.shape
        dots = scene.dots(-HORIZONS_S[-1], HISTORY_S)
        if len(dots.aged(-3600, 3600).age_s):
            day = region.day(now_s)
            scenes = [scene, replace(scene, frames={})] if archive.satellite else [scene]
            made = nowcasters[int(day) % FOLDS](scenes)
            ahead = [HORIZONS_S.index(60 * minutes) for minutes in HORIZONS_MIN]
            # A first strike is the first for half an hour. Mexico's are timed only to a frame.
            from_s, to_s = (900, 1800) if archive.satellite else (600, 750)
            quiet = np.isinf(dots.aged(-from_s, 1800 - from_s).distance_km(shape, RADIUS_KM))
            maps = (
                made[0].values[ahead],
                made[-1].values[ahead],
                [struck(dots, shape, 60 * minutes) for minutes in HORIZONS_MIN],
                [dots.aged(0, 60 * back).distance_km(shape, 31) for back in LOOK_BACKS_MIN],
                quiet & struck(dots, shape, to_s),
            )
            rows.append((day, *(np.asarray(one)[..., region.scored] for one in maps)))
    return Cases(*map(np.array, zip(*rows, strict=True)))


def skill(name, found, horizon):
    happened, minutes = found.struck[:, horizon], HORIZONS_MIN[horizon]

    def ring(back, radius_km):
        return found.nearest_km[:, LOOK_BACKS_MIN.index(back)] <= radius_km

    rings = itertools.product(LOOK_BACKS_MIN, RADII_KM)
    back, radius_km = max(rings, key=lambda rule: contingency(ring(*rule), happened).csi)
    ours, alone, plain = (
        tables_by_group(said, happened, found.day)
        for said in (
            found.chance[:, horizon] >= LIKELY,
            found.strikes_only[:, horizon] >= LIKELY,
            ring(back, radius_km),
        )
    )
    result = Result(
        method="nowcast",
        data=name,
        simulated=False,
        event=f"lightning within 8 km in {minutes} min",
        metric="CSI",
        score=score_interval(ours),
        baseline=f"ring of {radius_km} km, {back} min",
        baseline_score=score_interval(plain),
        gain=bootstrap(
            list(zip(ours, plain, strict=True)),
            lambda drawn: pooled(a for a, _ in drawn).csi - pooled(b for _, b in drawn).csi,
        ),
        command="python benchmarks/nowcast.py",
    )
    print(
        f"{name}, {len(ours)} days, {minutes} min: CSI {result.score:.3f},"
        f" strikes only {pooled(alone).csi:.3f}; {result.baseline} {result.baseline_score:.3f};"
        f" gain {result.gain:.3f}; POD {pooled(ours).pod:.2f}, FAR {pooled(ours).far:.2f},"
        f" Brier {brier(found.chance[:, horizon], happened):.4f}"
    )
    return result


def first_strikes(name, found):
    """Both alarms are on for the same time. The threshold comes from that, not from the score."""
    rule = found.nearest_km[:, LOOK_BACKS_MIN.index(30)] <= 16
    ours = found.chance[:, 0] > np.quantile(found.chance[:, 0], 1 - rule.mean())
    for label, alarm in (("nowcaster", ours), ("16 km, 30 min", rule)):
        share = score_interval(tables_by_group(alarm, found.first, found.day), "pod")
        print(f"{name}: first strikes warned 10 min ahead by {label}: {share:.2f}", flush=True)


def draw_reliability(found):
    figure = Figure(figsize=(8, 4), layout="constrained")
    for horizon, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
        for name, one in found.items():
            bins = reliability(one.chance[:, horizon], one.struck[:, horizon])
            axes.plot([b.forecast for b in bins], [b.observed for b in bins], "o-", label=name)
        axes.set(title=f"{HORIZONS_MIN[horizon]} minutes", xlabel="Forecast probability")
    figure.axes[0].set_ylabel("Observed frequency")
    figure.axes[0].legend()
    figure.savefig(ROOT / "docs" / "cards" / "nowcast-reliability.png", dpi=90)


def dealt_examples(region):
    rng = np.random.default_rng(0)
    examples = [region.archive.example(rng) for _ in range(EXAMPLES_A_REGION)]
    # An example that straddles two days belongs to both folds.
    spans = [np.add(one.time_s, [-HISTORY_S, HORIZONS_S[-1]]) for one in examples]
    return list(zip(examples, region.day(spans) % FOLDS, strict=True))


def fold_nowcasters(dealt, folder):
    for fold in range(FOLDS):
        kept = [example for example, folds in dealt if fold not in folds]
        train_nowcast(kept, WIDTH, SCHEDULE, folder / str(fold))
    return [Nowcaster({"nowcast": folder / str(fold)}) for fold in range(FOLDS)]


def report(found, measured):
    results = [skill(name, one, horizon) for name, one in found.items() for horizon in (0, 1)]
    for name, one in found.items():
        first_strikes(name, one)
    draw_reliability(found)
    write_results(ROOT / "benchmarks" / "results" / "nowcast.json", results, measured)


def main():
    measured = measuring(DATA / "strikes", DATA / "satellite")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ship", action="store_true")
    ship, everywhere = parser.parse_args().ship, regions()
    dealt = [pair for region in everywhere for pair in dealt_examples(region)]
    if ship:
        train_nowcast([example for example, _ in dealt], WIDTH, SCHEDULE, shipped("nowcast"))
        return
    with tempfile.TemporaryDirectory() as folder:
        nowcasters = fold_nowcasters(dealt, Path(folder))
    report({region.archive.name: cases(region, nowcasters) for region in everywhere}, measured)


if __name__ == "__main__":
    main()
