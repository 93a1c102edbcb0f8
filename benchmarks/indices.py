"""Fulmen's lightning indices against WRF's own, on WRF's idealised supercell."""

from pathlib import Path

import numpy as np
from provenance import measuring
from reference_data import DATA

from fulmen_models.indices import indices_at
from fulmen_models.readers.document import Document
from fulmen_models.readers.netcdf import open_netcdf
from fulmen_models.readers.wrf import WrfRun
from fulmen_models.scoring.intervals import Estimate
from fulmen_models.scoring.results import Result, write_results


def wrf_rates_per_min(path):
    """Total and ground flashes. The count of each interval comes from the state at its start."""
    document = Document.open(path)
    with open_netcdf(document) as dataset:
        minutes = np.diff(WrfRun(document, dataset).times_s) / 60
        cloud, ground = (dataset[f"{kind}_FLASHCOUNT"][:].sum(axis=(1, 2)) for kind in ("IC", "CG"))
    return np.diff(cloud + ground) / minutes, np.diff(ground) / minutes


def main(folder):
    measured = measuring(folder)
    document = Document.open(folder / "wrfout_lpi.nc")
    with open_netcdf(document) as dataset:
        run = WrfRun(document, dataset)
        steps = [indices_at(document, run, step) for step in range(len(run.times_s))]
        theirs = np.asarray(dataset["LPI"][:])
    active = theirs > 1
    close = np.abs(np.stack([step["lpi"] for step in steps])[active] / theirs[active] - 1) < 1e-3
    figures = [
        ("lpi", f"{active.sum()} columns with LPI over 1", "share within 0.1%", close.mean())
    ]
    by_top, ground = wrf_rates_per_min(folder / "flashcounts_pr92z.nc")
    by_updraft, _ = wrf_rates_per_min(folder / "flashcounts_pr92w.nc")
    for method, name, event, rates in (
        ("pr92", "pr92_flash_rate", "flashes from the storm's top", by_top),
        ("pr92", "pr92_updraft_flash_rate", "flashes from the updraft", by_updraft),
        ("pr93", "pr93_ground_flash_rate", "ground flashes", ground),
    ):
        ours = sum(step[name].sum() for step in steps[:-1])
        figures.append((method, event, "ratio of totals", ours / rates.sum()))
    for _, event, metric, value in figures:
        print(f"{event}: {metric} {value:.3f}")
    results = [
        Result(
            method=method,
            data="WRF's idealised supercell",
            simulated=True,
            event=event,
            metric=metric,
            score=Estimate(float(value)),
            baseline="WRF's own output",
            baseline_score=Estimate(1.0),
            command="python benchmarks/indices.py",
        )
        for method, event, metric, value in figures
    ]
    write_results(Path(__file__).parent / "results" / "indices.json", results, measured)


if __name__ == "__main__":
    main(DATA / "wrf" / "supercell")
