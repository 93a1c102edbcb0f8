"""Times `fulmen score` on Vermont's 911 hours for 12 zones, with the forecast, beside 0.1.0.

FULMEN_DATA=... python benchmarks/season.py [--scale 0.1 1 10] [--calm 10] [--fetched]

A scale under 1 takes that share of the hours, where they are about as stormy as the whole. A scale
over 1 repeats the season. `--calm` makes each lull between the storms that many times as long.
Version 0.1.0 comes from `git archive`, and runs at scales up to 1 unless `--always-release` is
given, since it takes nine minutes at 10. Without git or that commit it is skipped.

`--fetched` scores fetched folders instead: one day of Vermont's storms among 36 and 365 days, with
made-up radar every two minutes and made-up HRRR runs. Version 0.1.0 cannot read those.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from provenance import ROOT
from reference_data import DATA

from fulmen.admin.past.folder import archive_for, write_manifest
from fulmen.evaluation.recording import site_config
from fulmen_core.clock import parse_time
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.readers.archive_files import FrameFile, StrikeFile
from fulmen_models.readers.frames import HRRR_READY_S, SiteFrame
from fulmen_models.readers.options import DEFAULTS
from fulmen_models.readers.strikes import read_all_strikes, read_coverage

RELEASE, PACKAGES = "120c0f4", ("core", "edge", "hub", "models", "cli")
VERMONT = DATA / "strikes" / "vermont"
ZONES = [
    f"z{row}{column}={lat:.2f},{lon:.2f}"
    for row, lat in enumerate(np.linspace(44.35, 44.75, 3))
    for column, lon in enumerate(np.linspace(-74.3, -72.5, 4))
]
HOUR_S, DAY_S = 3600, 86_400
# After this long without a strike, no hold runs and no forecast remembers one.
LULL_S = 3 * HOUR_S
STORM_DAY_S = parse_time("2026-07-21T09:00Z")


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    heading: str

    def __str__(self):
        return f"{self.wall_s:6.1f} s, {self.cpu_s:6.1f} s of CPU, {self.peak_mb:4.0f} MB"


def scored(code, *flags):
    """Runs the whole command, with the packages under `code`."""
    paths = {"PYTHONPATH": os.pathsep.join(str(code / name) for name in PACKAGES)}
    zones = [word for zone in ZONES for word in ("--zone", zone)]
    command = [sys.executable, "-m", "fulmen", "score", "--json", *zones, *map(str, flags)]
    began_s = time.monotonic()
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, env=os.environ | paths
        ) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read()}")
    took_s = time.monotonic() - began_s, usage.ru_utime + usage.ru_stime
    heading = json.loads(printed)["heading"].partition(" Brackets")[0]
    return Run(*took_s, usage.ru_maxrss / 1024, heading)


def released(folder):
    """The folder, with the packages of 0.1.0. None, after a message, if git cannot give them."""
    command = ["git", "-C", ROOT, "archive", RELEASE, *PACKAGES]
    try:
        files = subprocess.check_output(command, stderr=subprocess.DEVNULL)
    except (FileNotFoundError, subprocess.CalledProcessError):
        print(f"  0.1.0  skipped: it needs git, and a clone that has the commit {RELEASE}")
        return None
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
    return folder


def typical_part(time_s, covered, share):
    """That share of the period, placed where its share of the hours with lightning is the same."""
    hours_s = np.unique(time_s // HOUR_S) * HOUR_S
    length_s = round(share * np.diff(covered).sum())
    firsts_s = np.arange(covered[0, 0], covered[-1, 1] - length_s, HOUR_S)
    # The first days have a long gap.
    firsts_s = firsts_s[firsts_s >= min(covered[1, 0], firsts_s[-1])]
    counts = np.diff(np.searchsorted(hours_s, [firsts_s, firsts_s + length_s]), axis=0)[0]
    first_s = firsts_s[np.abs(counts - max(1, share * len(hours_s))).argmin()]
    return first_s, first_s + length_s


def season(strikes, covered, scale, calm):
    """A table of strikes and the covered spans, both in seconds."""
    table = pd.DataFrame({"time": strikes.time_s, "lat": strikes.lat, "lon": strikes.lon})
    if scale < 1:
        part = typical_part(strikes.time_s, covered, scale)
        table, covered = table[table.time.between(*part)], covered.clip(*part)
    shifts_s = np.arange(math.ceil(scale)) * (np.ptp(covered) // DAY_S + 1) * DAY_S
    table = pd.concat([table.assign(time=table.time + shift_s) for shift_s in shifts_s])
    covered = np.vstack([covered + shift_s for shift_s in shifts_s])
    edges_s = np.r_[covered[0, 0], table.time, covered[-1, 1]]
    # Whole hours are put in, so that each storm keeps its place between the forecasts.
    added_s = np.round((np.diff(edges_s) - LULL_S).clip(0) * (calm - 1) / HOUR_S) * HOUR_S
    middles_s, before_s = (edges_s[:-1] + edges_s[1:]) / 2, np.r_[0, added_s.cumsum()]
    table["time"] += before_s[np.searchsorted(middles_s, table.time)]
    covered = covered + before_s[np.searchsorted(middles_s, covered)]
    return table, covered[covered[:, 0] < covered[:, 1]]


def write_season(folder, table, covered):
    def texts(time_s):
        return np.char.add(np.datetime_as_string(np.asarray(time_s).astype("M8[s]")), "Z")

    table.assign(time=texts(table.time)).to_csv(folder / "strikes.csv", index=False)
    pd.DataFrame(texts(covered), columns=["start", "end"]).to_csv(folder / "spans.csv", index=False)
    return "--strikes", folder / "strikes.csv", "--coverage", folder / "spans.csv"


def write_folder(folder, strikes, days):
    """The radar shows a core wherever lightning will strike within ten minutes."""
    zones = [
        zone.model_dump(by_alias=True) for zone in site_config(None, None, ZONES, DEFAULTS).zones
    ]
    feeds = [{"provider": name} for name in ("goes-east", "mrms", "mrms-aloft", "hrrr")]
    config = HubConfig.model_validate({"site": "bench", "zone": zones, "feed": feeds})
    write_manifest(archive := archive_for(folder, config.zones, config.feeds))
    lightning_path, *paths = (archive.path(feed.name) for feed in config.feeds)
    grid, strikes = archive.manifest.grid, strikes.between(STORM_DAY_S, STORM_DAY_S + DAY_S)
    lightning, (column, aloft, runs) = (
        StrikeFile(lightning_path),
        (FrameFile(grid, p) for p in paths),
    )
    start_s = STORM_DAY_S - days // 2 * DAY_S
    end_s = start_s + days * DAY_S
    lightning.add(strikes, [(start_s, end_s)])
    for at_s in np.arange(start_s, end_s, 120).tolist():
        soon, dbz = strikes.between(at_s, at_s + 600), np.zeros(grid.shape, np.float32)
        if len(soon):
            row, east, inside = grid.cell_of(soon.lat, soon.lon)
            dbz[row[inside], east[inside]] = 48
        for file, name in ((column, "dbz"), (aloft, "minus10c_dbz")):
            file.add(str(at_s), [SiteFrame(at_s, at_s + 120, {name: dbz})])
    level = {"freezing_level_m": np.full(grid.shape, 4000, np.float32)}
    for run_s in np.arange(start_s, end_s, HOUR_S).tolist():
        hours_s = (run_s + HOUR_S * hour for hour in range(2, 10))
        runs.add(str(run_s), [SiteFrame(at_s, run_s + HRRR_READY_S, level) for at_s in hours_s])
    for file in (lightning, column, aloft, runs):
        file.commit()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, nargs="+", help="Default: 0.1, 1, 10 and calm 10")
    parser.add_argument("--calm", type=float, default=1.0)
    parser.add_argument("--fetched", type=int, nargs="*", metavar="DAYS")
    release = parser.add_mutually_exclusive_group()
    release.add_argument("--always-release", action="store_true")
    release.add_argument("--no-release", action="store_true")
    options = parser.parse_args(arguments)
    strikes = read_all_strikes([VERMONT / "lightning.csv.gz"], DEFAULTS)
    covered = np.array(read_coverage(VERMONT / "coverage.csv"))
    if options.fetched is not None:
        for days in options.fetched or (36, 365):
            with tempfile.TemporaryDirectory() as name:
                write_folder(Path(name), strikes, days)
                run = scored(ROOT, "--archive", name)
                print(f"{days} fetched days. {run.heading}\n  today  {run}", flush=True)
        return
    loads = [(scale, options.calm) for scale in options.scale or ()]
    for scale, calm in loads or [(0.1, 1), (1, 1), (1, 10), (10, 1)]:
        with tempfile.TemporaryDirectory() as name:
            flags = write_season(Path(name), *season(strikes, covered, scale, calm))
            today = scored(ROOT, *flags)
            print(f"scale {scale:g}, calm {calm:g}. {today.heading}\n  today  {today}", flush=True)
            beside = options.always_release or (scale <= 1 and calm == 1 and not options.no_release)
            if beside and (code := released(Path(name, "release"))):
                old = scored(code, *flags)
                wall, cpu = old.wall_s / today.wall_s, old.cpu_s / today.cpu_s
                print(f"  0.1.0  {old}\n  {wall:.1f} times as fast, and {cpu:.1f} times in CPU")


if __name__ == "__main__":
    main()
