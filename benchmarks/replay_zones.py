"""Times `fulmen replay` of simulated strikes on 500 zones, beside the same file on one of them.

The strikes fall among the zones, over three hours. The one zone is the one that has most strikes.
The whole command includes starting Python and reading the files; the replay itself does not.

python benchmarks/replay_zones.py --scale 1
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from fulmen_core.geometry import Place, Plane

ZONES, STRIKES, SECONDS = 500, 20_000, 3 * 3600
START_S = 1_750_000_000
PLANE = Plane(Place(35.0, -97.0))
# The side of the square that has the zones, in km, and how many storm cells cross it. With none,
# each strike falls anywhere in the square, which changes the most levels.
LAYOUTS = {"city": (100, 4), "state": (500, 20), "scattered": (500, 0)}


def strikes_km(rng, time_s, side_km, cells):
    if not cells:
        return rng.uniform(-side_km / 2, side_km / 2, (len(time_s), 2))
    middles_km = rng.uniform(-0.4 * side_km, 0.4 * side_km, (cells, 2))
    km_per_s = rng.normal((25, 10), 5, (cells, 2)) / 3600
    cell = rng.integers(0, cells, len(time_s))
    moved_km = km_per_s[cell] * (time_s[:, None] - SECONDS / 2)
    return middles_km[cell] + moved_km + rng.normal(0, 6, (len(time_s), 2))


def zone_table(number, km):
    """Every fifth zone is a polygon."""
    if number % 5 == 4:
        turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        corners = np.column_stack(PLANE.to_degrees(km[0] + np.sin(turn), km[1] + np.cos(turn)))
        return f'[[zone]]\nname = "z{number}"\npolygon = {json.dumps(corners.round(5).tolist())}\n'
    lat, lon = PLANE.to_degrees(*km)
    return f'[[zone]]\nname = "z{number}"\nlat = {lat:.5f}\nlon = {lon:.5f}\n'


def write_files(folder, layout, zones, strikes):
    """Returns how many zones have a strike within their watch radius, on average."""
    rng, (side_km, cells) = np.random.default_rng(0), LAYOUTS[layout]
    zones_km = rng.uniform(-side_km / 2, side_km / 2, (zones, 2))
    time_s = np.sort(rng.uniform(0, SECONDS, strikes))
    at_km = strikes_km(rng, time_s, side_km, cells)
    lat, lon = PLANE.to_degrees(*at_km.T)
    times = pd.to_datetime(np.round((START_S + time_s) * 1000), unit="ms", utc=True)
    table = {"time": times.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), "lat": lat, "lon": lon}
    pd.DataFrame(table).round(4).to_csv(folder / "strikes.csv", index=False)
    counts = [np.count_nonzero(np.hypot(*(at_km - km).T) <= 24.14) for km in zones_km]
    tables = [zone_table(number, km) for number, km in enumerate(zones_km)]
    for name, some in (("all", tables), ("one", [tables[np.argmax(counts)]])):
        text = 'site = "bench"\n[forecast]\nenabled = false\n' + "".join(some)
        (folder / f"{name}.toml").write_text(text)
    return sum(counts) / strikes


def whole_command(config, strikes):
    """CPU seconds, peak memory in MB, and the changes of level."""
    command = [sys.executable, "-m", "fulmen", "replay", "--config", config, "--strikes", strikes]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        changes = sum(1 for _ in process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, changes


def replay_itself_s(config, strikes):
    """Has a process to itself, since a command's peak memory includes that of its parent."""
    from fulmen.evaluation.playback import playback
    from fulmen.evaluation.recording import read_recording
    from fulmen.evaluation.replay import replay
    from fulmen_core.settings import load
    from fulmen_hub.settings.hub import HubConfig
    from fulmen_models.readers.options import ReadOptions

    recording = read_recording(load(HubConfig, config), [], [strikes], None, ReadOptions())
    began_s = time.process_time()
    for _ in replay(recording.config, playback(recording)):
        pass
    return time.process_time() - began_s


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="of the strikes")
    parser.add_argument("--zones", type=int, default=ZONES)
    parser.add_argument("--layout", choices=LAYOUTS, nargs="+", default=list(LAYOUTS))
    options = parser.parse_args(arguments)
    count = round(STRIKES * options.scale)
    for layout in options.layout:
        with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1) as apart:
            folder = Path(name)
            each = write_files(folder, layout, options.zones, count)
            print(f"{layout}: {count:,} strikes, each within {each:.1f} zones' watch radius")
            took_s = []
            for zones, config in ((1, "one.toml"), (options.zones, "all.toml")):
                files = folder / config, folder / "strikes.csv"
                whole_s, peak_mb, changes = whole_command(*files)
                own_s = apart.submit(replay_itself_s, *files).result()
                took_s.append((whole_s, own_s))
                print(
                    f"  {zones:5,} zones: command {whole_s:5.2f} s of CPU and {peak_mb:.0f} MB,"
                    f" replay itself {own_s:5.2f} s, {changes:,} changes of level"
                )
            whole, own = np.divide(took_s[1], took_s[0])
            print(f"  times one zone's CPU: command {whole:.1f}, replay itself {own:.1f}")


if __name__ == "__main__":
    main()
