"""Score the survey's smaller methods on storms that they never saw, beside their plain rules.

FULMEN_DATA=... python benchmarks/methods.py [METHOD...]
"""

import functools
import logging
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from provenance import measuring
from reference_mills import KENNEDY, labelled_windows
from reference_weather import DATA, regions

from fulmen_core.geometry import Place
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.records import Strikes
from fulmen_models.registry import methods
from fulmen_models.scoring.alarms import spans
from fulmen_models.scoring.comparison import Trial
from fulmen_models.scoring.results import Result, write_results
from fulmen_models.signals.strike_times import near_s
from fulmen_models.simulator.radar import reflectivity_dbz
from fulmen_models.simulator.scenarios import random_weather
from fulmen_models.survey.features.gathering import stacked
from fulmen_models.survey.features.samples import DAY_S, HOUR_S, MapSeries, Records
from fulmen_models.survey.files import read_records
from fulmen_models.survey.training.study import BLOCKS, Study, blocks, examples_of, storms
from fulmen_models.trainer.files import ModelFiles

RESULTS = Path(__file__).parent / "results"
STATIONS = DATA / "stations"
SIMULATED = "simulated storms"
RING = "recent flashes within 16 km, which the method is not given"
# Each fifth is scored in turn where that is cheap, or where there are only five storms.
ROTATED = ("reports", "indices", "mills")


def reports():
    for name, file in (("Madison", "madison_hourly"), ("São Paulo", "sao_paulo_hourly")):
        yield f"{name} METARs", read_records("reports", ModelFiles([STATIONS / f"{file}.csv.gz"]))


def indices():
    files = ModelFiles([STATIONS / "sao_paulo_daily_soundings.csv.gz"], count="contagem_raios")
    yield "São Paulo soundings", read_records("indices", files)


def months():
    """Thunder days were not kept before 1948, hardly in 2013-14, and the last month is partial."""
    records = read_records(
        "months", ModelFiles([STATIONS / "madison_monthly.csv.gz"], count="DYTS")
    )
    year = records.series.time_s.astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970
    records.series.counts[(year < 1948) | np.isin(year, [2013, 2014])] = np.nan
    records.series.counts[-1] = np.nan
    yield "Madison monthly thunder days", records


def mills():
    windows = labelled_windows()
    yield "Kennedy", read_records("mills", ModelFiles(windows, KENNEDY / "stations.csv", windows))


def lattice(grid, scored, every):
    lat, lon = (values[::every, ::every][scored[::every, ::every]] for values in grid.lat_lon)
    return {str(n): Place(*at) for n, at in enumerate(zip(lat, lon, strict=True))}


cached_regions = functools.cache(regions)


def strikes():
    for region in cached_regions()[:2]:
        archive = region.archive
        covered = spans(archive.issue_s - HOUR_S, archive.issue_s + HOUR_S)
        places = lattice(archive.grid, region.scored, 4)
        yield archive.name, Records(strikes=archive.strikes, covered=covered, places=places)


def satellite():
    region = cached_regions()[2]
    archive = region.archive
    records = Records(
        maps=stacked(archive.satellite, ["ir_k"], archive.grid),
        strikes=archive.strikes,
        covered=spans(archive.issue_s - 1, archive.issue_s + HOUR_S / 2),
        places=lattice(archive.grid, region.scored, 16),
    )
    yield "Mexico, GOES-19", records


def simulated(heights_km, days=100):
    """A layer shows the cells that have grown past its height."""
    origin, rng = Place(28.5, -80.6), np.random.default_rng(0)
    grid = Grid.around(origin, 60, 4.0)
    frames, times_s, flashes = [], [], []
    for day in range(days):
        weather = random_weather(
            origin, day * DAY_S, 4 * HOUR_S, seed=day, storms=5, showers=6, reach_km=45
        )
        flashes.append(weather.strikes)
        for time_s in day * DAY_S + np.arange(0, 4 * HOUR_S, 600):
            tops_km = [(cell, cell.top_km * cell.intensity(time_s)) for cell in weather.cells]
            layers = [[cell for cell, top in tops_km if top > height] for height in heights_km]
            frames.append([reflectivity_dbz(cells, grid, time_s, rng) for cells in layers])
            times_s.append(time_s)
    inner = np.pad(np.ones((16, 16), bool), 7)
    records = Records(
        maps=MapSeries(grid, np.array(times_s), np.array(frames)),
        strikes=Strikes.merged(flashes),
        covered=np.array([[0, days * DAY_S]]),
        places=lattice(grid, inner, 4),
    )
    yield SIMULATED, records


DATA_SETS = {
    "reports": reports,
    "indices": indices,
    "months": months,
    "mills": mills,
    "strikes": strikes,
    "satellite": satellite,
    "radar": lambda: simulated([0]),
    "volumes": lambda: simulated(np.arange(9) * 1.5),
}
FOLDERS = {
    "reports": [STATIONS],
    "indices": [STATIONS],
    "months": [STATIONS],
    "mills": [KENNEDY],
    "strikes": [DATA / "strikes"],
    "satellite": [DATA / "satellite"],
    "radar": [],
    "volumes": [],
}


def ring_rule(method, records, examples):
    """For the scored samples, the flashes within 16 km in the last half hour."""
    samples = examples.samples[blocks(storms(method, examples), examples.events) == BLOCKS - 1]
    near = [near_s(records.strikes, place, 16) for place in records.places.values()]
    pairs = zip(samples.point, samples.time_s, strict=True)
    return np.array([np.ptp(np.searchsorted(near[n], [at_s - 1800, at_s])) for n, at_s in pairs])


def measure(name):
    method = methods()[name]
    for data, records in DATA_SETS[method.source]():
        study = Study(name, examples_of(method, records), {})
        with TemporaryDirectory() as folder:
            scored = range(BLOCKS) if method.source in ROTATED else [BLOCKS - 1]
            trial = Trial.joined([study.run(Path(folder), block) for block in scored])
        rivals = {method.plain_rule: trial.rival}
        if method.source == "satellite":
            rivals[RING] = ring_rule(method, records, study.examples)
        for baseline, values in rivals.items():
            compared = replace(trial, rival=values).compared(counts=method.is_count)
            print(f"{data}, {len(trial.truth):,} cases: {compared.table(name, baseline)}")
            yield Result(
                method=name,
                data=data,
                simulated=data == SIMULATED,
                event=method.event,
                metric=compared.metric,
                score=compared.score,
                baseline=baseline,
                baseline_score=compared.rival,
                gain=compared.gain,
                lower_is_better=compared.lower_is_better,
                command=f"python benchmarks/methods.py {name}",
            )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for name in sys.argv[1:] or methods():
        measured = measuring(*FOLDERS[methods()[name].source])
        write_results(RESULTS / f"{name}.json", list(measure(name)), measured)
