"""The peak memory of `fulmen train` on fetched folders of few and of many days.

    python benchmarks/training_memory.py

The data is made up. Every day has as many strikes and frames, so only their number differs.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from fulmen.admin.past.folder import archive_for, write_manifest
from fulmen_core.clock import parse_time
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.schedule import DAY_S, HOUR_S
from fulmen_models.gridded.wrf import HRRR
from fulmen_models.readers.archive_files import FrameFile, StrikeFile
from fulmen_models.readers.frames import HRRR_READY_S, SiteFrame
from fulmen_models.readers.records import Strikes

DAYS = (8, 32)
TASKS = ("lightnet", "nowcast", "onset")
START_S = parse_time("2025-06-01T12:00Z")
STRIKES_A_DAY, STORMS_A_DAY, STEPS = 30_000, 6, 20
SITE = {
    "site": "field",
    "zone": [{"name": "pad", "lat": 28.5, "lon": -80.6}],
    "feed": [{"provider": name} for name in ("goes-east", "mrms", "hrrr")],
}


def write_folder(folder: Path, days: int) -> None:
    """Storms in the afternoon, radar every 2 minutes, and 8 hours of each hourly run."""
    config, rng = HubConfig.model_validate(SITE), np.random.default_rng(0)
    write_manifest(archive := archive_for(folder, config.zones, config.feeds))
    grid, lightning = archive.manifest.grid, StrikeFile(archive.path("goes-east"))
    radar, runs = (FrameFile(grid, archive.path(name)) for name in ("mrms", "hrrr"))
    for day_s in START_S + DAY_S * np.arange(days):
        time_s = day_s + HOUR_S * np.sort(rng.uniform(5, 11, STRIKES_A_DAY))
        centres_km = rng.uniform(-90, 90, (2, STORMS_A_DAY))
        place_km = rng.normal(centres_km[:, rng.integers(STORMS_A_DAY, size=len(time_s))], 5)
        none = np.zeros(len(time_s))
        strikes = Strikes(time_s, *grid.plane.to_degrees(*place_km), none > 0, none)
        lightning.add(strikes, [(day_s, day_s + DAY_S)])
        storms = np.zeros(grid.shape, np.float32)
        storms[grid.cell_of(strikes.lat, strikes.lon)[:2]] = 45
        for at_s in day_s + np.arange(4 * HOUR_S, 11 * HOUR_S, 120):
            radar.add(str(at_s), [SiteFrame(at_s, at_s + 120, {"dbz": storms})])
        fields = dict.fromkeys(HRRR.scales, storms)
        for run_s in day_s + HOUR_S * np.arange(24):
            valid_s = run_s + HOUR_S * np.arange(2, 10)
            runs.add(str(run_s), [SiteFrame(s, run_s + HRRR_READY_S, fields) for s in valid_s])
    for file in (lightning, radar, runs):
        file.commit()


def peak_mb(*words: object) -> float:
    command = [sys.executable, "-m", "fulmen", *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for days in DAYS:
            write_folder(Path(scratch, str(days)), days)
        for task in TASKS:
            for days in DAYS:
                folders = "--archive", Path(scratch, str(days)), "--out", Path(scratch, "model")
                peak = peak_mb("train", task, *folders, "--steps", STEPS, "--device", "cpu")
                print(f"{task}, {days} days: {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
