"""The radar-echo ConvLSTM against persistence and pysteps, on radars that it never saw.

Needs `pip install pysteps opencv-python-headless`. With --ship, rebuilds the shipped model instead.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from provenance import measuring
from reference_data import DATA
from reference_weather import radar_runs

from fulmen_models.echo.features import AHEAD, FEATURE_VERSION, FLOOR_DBZ, SPAN_DBZ, to_dbz, to_echo
from fulmen_models.echo.prediction import echo_ahead
from fulmen_models.echo.training import train_echo
from fulmen_models.model import Model, shipped
from fulmen_models.scoring.contingency import contingency, pooled
from fulmen_models.scoring.intervals import bootstrap, score_interval
from fulmen_models.scoring.results import Result, write_results
from fulmen_models.trainer.loop import Schedule

WIDTH, SCHEDULE = 16, Schedule(steps=1200, learning_rate=6e-3)
THRESHOLDS_DBZ, LEADS_MIN = (20, 35), (30, 60)
RUNS_A_BLOCK = 12


def extrapolation(past_dbz):
    """pysteps' Lucas-Kanade motion and semi-Lagrangian advection."""
    from pysteps import motion, nowcasts

    dbz = np.nan_to_num(past_dbz).clip(FLOOR_DBZ).astype(float)
    ahead = nowcasts.get_method("extrapolation")(dbz[-1], motion.get_method("LK")(dbz), AHEAD)
    return np.nan_to_num(ahead)


def score(name, runs, model):
    forecasts = {
        "persistence": [[past[-1]] * AHEAD for past, _ in runs],
        "pysteps extrapolation": [extrapolation(past) for past, _ in runs],
        "ConvLSTM": [to_dbz(echo_ahead(model, {0: past})[0]) for past, _ in runs],
    }
    truth = np.array([ahead for _, ahead in runs])
    blocks = np.array_split(np.arange(len(runs)), len(runs) // RUNS_A_BLOCK)
    for lead in LEADS_MIN:
        step = lead // 10 - 1
        seen, tables = np.isfinite(truth[:, step]), {}
        for method, maps in forecasts.items():
            said, row = np.array(maps)[:, step], f"| {name} | {lead} | {method} |"
            for dbz in THRESHOLDS_DBZ:
                tables[method, dbz] = [
                    contingency(said[b][seen[b]] >= dbz, truth[b, step][seen[b]] >= dbz)
                    for b in blocks
                ]
                row += f" {score_interval(tables[method, dbz]):.2f} |"
            error = (to_echo(np.nan_to_num(said)) - to_echo(truth[:, step]))[seen]
            print(row, f"{SPAN_DBZ * np.sqrt(np.mean(error**2)):.2f} |", flush=True)
        ours, plain = tables["ConvLSTM", 20], tables["persistence", 20]
        yield Result(
            method="convlstm",
            data=f"{name} radar",
            simulated=False,
            event=f"20 dBZ in {lead} min",
            metric="CSI",
            score=score_interval(ours),
            baseline="persistence",
            baseline_score=score_interval(plain),
            gain=bootstrap(
                list(zip(ours, plain, strict=True)),
                lambda drawn: pooled(a for a, _ in drawn).csi - pooled(b for _, b in drawn).csi,
            ),
            command="python benchmarks/echo.py",
        )


def main():
    measured = measuring(DATA / "radar")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ship", action="store_true")
    ship, sequences = parser.parse_args().ship, radar_runs()
    if ship:
        train_echo(list(sequences.values()), WIDTH, SCHEDULE, shipped("echo"))
        return
    results = []
    print("| Radar | Lead, min | Method | CSI, 20 dBZ | CSI, 35 dBZ | RMSE, dB |")
    for unseen in ("Brisbane", "Brasilia"):
        with tempfile.TemporaryDirectory() as folder:
            others = [runs for name, runs in sequences.items() if name != unseen]
            train_echo(others, WIDTH, SCHEDULE, Path(folder))
            model = Model("echo", FEATURE_VERSION, Path(folder))
        results += score(unseen, sequences[unseen], model)
    write_results(Path(__file__).parent / "results" / "echo.json", results, measured)


if __name__ == "__main__":
    main()
