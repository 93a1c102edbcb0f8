"""A continent's nowcast in tiles, beside one whole grid. The storms are simulated. Linux only.

PYTHONPATH=tests python benchmarks/nowcast_tiles.py [--scale 0.1 1 10] [--no-radar]

The load is 2,000 zones, two hours of 5,000 strikes a second, and an hour of radar in two products.
The tiles go through the hub's own service and forecast process, which also search for first
flashes. The whole grid gets the same inputs in a process of its own, and makes only the nowcast.
Above the load, the zones stop at a site's limit, and each strike counts as `scale` strikes.
With `--no-radar` it also forecasts some zones as small sites of their own.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil

from fulmen_core.clock import Instant
from fulmen_hub.forecast import service
from fulmen_hub.forecast.files import forecast_with_files
from fulmen_hub.forecast.pipeline import forecast
from fulmen_hub.forecast.situation import MillMinutes, situation_of
from fulmen_hub.forecast.tiles import site_tiles
from fulmen_hub.forecast.zones import REASONS
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.messages.view import STRIKE_MEMORY_S, FeedView
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import MAX_ZONES
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.gridded.motion import blur
from fulmen_models.gridded.scene import Scene
from fulmen_models.readers.frames import SiteFrame
from support.continent import FEED, Continent

ZONES, STRIKES_PER_S = 2000, 5000.0
NOW_S = 1_780_000_200.0
BEGAN_S = NOW_S - STRIKE_MEMORY_S
# When half of the storms will be over their towns.
ARRIVING_S = NOW_S + 1800
RADAR_EVERY_S = 120
ALONE = 30


class StillHub:
    """What the forecast sees of a hub whose clock stands still."""

    def __init__(self, config, strikes):
        self.view = SimpleNamespace(
            now=Instant(NOW_S, NOW_S),
            feeds={FEED["name"]: FeedView([(BEGAN_S, NOW_S)], None)},
            strikes=RecentStrikes(),
            strikes_in_service=SimpleNamespace(since=strikes),
        )
        self.config, self.made = config, []

    def submit(self, forecast):
        self.made.append((time.perf_counter(), forecast))


def two_hours(land, scale):
    """A function that gives the strikes as the hub's view does."""
    per_second = STRIKES_PER_S * min(scale, 1)
    minutes = (
        RecentStrikes.of(
            [(FEED["name"], land.strikes(at_s, at_s + 60, per_second, ARRIVING_S))], NOW_S
        )
        for at_s in np.arange(BEGAN_S, NOW_S, 60)
    )
    recent = RecentStrikes()
    for minute in minutes:
        recent = recent.followed_by(minute)

    def since():
        strikes = recent.since()
        return replace(strikes, count=strikes.count * max(scale, 1))

    return since


def write_radar(config, strikes):
    """Echo that grows with the lightning, and is 10 dBZ weaker aloft."""
    grid = site_grid(config.zones)
    folder = FrameFolder(config.state_dir / "frames", grid)
    for time_s in NOW_S - np.arange(0, 3600, RADAR_EVERY_S):
        counts = Scene(grid, time_s, strikes).dots(0, RADAR_EVERY_S).counts(grid.shape)
        power = blur(counts, 2.0)
        dbz = 10 * np.log10(1 + 1e6 * power / power.max())
        # As real holes do, these make each window read more frames in the hope of filling them.
        dbz[::150, ::150] = np.nan
        for name, values in (("dbz", dbz), ("minus10c_dbz", (dbz - 10).clip(0))):
            folder.add("radar", SiteFrame(time_s, time_s, {name: values}), time_s, 1200, name)


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 977


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def longest_stall_s(done, stalls):
    """How long a thread such as the hub's step has to wait for the interpreter."""
    while not done.is_set():
        began_s = time.perf_counter()
        time.sleep(0.005)
        stalls.append(time.perf_counter() - began_s - 0.005)


def in_tiles(hub, names):
    """One round, in a process that has started."""
    hub.made.clear()
    [worker] = multiprocessing.active_children()
    worker, done, stalls = psutil.Process(worker.pid), threading.Event(), [0.0]
    watcher = threading.Thread(target=longest_stall_s, args=(done, stalls))
    watcher.start()
    began_s, own_s, workers_s = time.perf_counter(), time.thread_time(), cpu_s(worker)
    outcome = service.SiteForecasts(hub, done).make_round(hub.config, names, ())
    taken_s = time.perf_counter() - began_s
    own_s, workers_s = time.thread_time() - own_s, cpu_s(worker) - workers_s
    done.set()
    watcher.join()
    nowcasts = [at_s for at_s, one in hub.made if one.source == "nowcast"]
    return (
        f"{taken_s:.1f} s, first nowcast at {nowcasts[0] - began_s:.1f} s;"
        f" CPU {workers_s:.1f} s and {own_s:.1f} s in the hub; {peak_mb(worker):.0f} MB;"
        f" the hub's other threads waited {1000 * max(stalls):.0f} ms at most"
        f"{''.join(f'; FAULT {one}' for one in outcome.problems.values())}"
    )


def whole_grid(situation):
    began_s = time.process_time()
    [outcome] = forecast_with_files("nowcast", [situation])
    assert not outcome.problems, outcome.problems
    return outcome.forecasts, time.process_time() - began_s, peak_mb(psutil.Process())


def compared(tiled, whole):
    assert tiled.keys() == {one.zone for one in whole}
    apart = max(
        abs(chance - tiled[one.zone].probability[minutes])
        for one in whole
        for minutes, chance in one.probability.items()
    )
    other_level = sum(
        any(bool(getattr(one, name)) != bool(getattr(tiled[one.zone], name)) for name in REASONS)
        for one in whole
    )
    warned = sum(bool(one.warning) for one in whole)
    return f"chances differ by {apart:.4f} at most; {warned} zones warned, {other_level} differ"


def alone(situation, tiled):
    """Some of the zones that are in doubt, each as a site of its own."""
    config = situation.config
    zones = [zone for zone in config.zones if 0.03 < tiled[zone.name].value < 0.97]
    apart = []
    for zone in zones[:: len(zones) // ALONE + 1]:
        strikes = situation.strikes
        near = strikes[zone.distances_km(strikes.lat, strikes.lon, 0.0) < 300]
        own = replace(situation, config=config.model_copy(update={"zones": [zone]}), strikes=near)
        [made] = forecast(own, ["nowcast"]).forecasts
        apart.append(made.value - tiled[zone.name].value)
    return (
        f"the 30-min chances of {len(apart)} zones differ by {np.mean(np.abs(apart)):.3f} on"
        f" average and {np.max(np.abs(apart)):.3f} at most, and are {np.mean(apart):+.3f} in all"
    )


def measure(scale, radar, folder):
    land = Continent(min(round(ZONES * scale), MAX_ZONES))
    config = land.config(data_dir=folder, forecast={"device": "cpu"})
    grid, tiles = site_grid(config.zones), site_tiles(config.zones)
    print(
        f"{len(config.zones):,} zones, {STRIKES_PER_S * scale:,.0f} strikes a second,"
        f" {grid.shape[0]} x {grid.shape[1]} cells, {len(tiles)} tiles"
    )
    hub, names = StillHub(config, two_hours(land, scale)), ["nowcast", "first-flash"]
    calm = StillHub(config, RecentStrikes().since)
    with service._WORKER:
        service.SiteForecasts(calm, threading.Event()).make_round(config, names, ())
        print("  tiles, calm:", in_tiles(calm, names), flush=True)
        if radar:
            write_radar(config, hub.view.strikes_in_service.since())
        print("  tiles:      ", in_tiles(hub, names), flush=True)
    situation = situation_of(config, hub.view, MillMinutes())
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        whole, whole_s, mb = pool.apply(whole_grid, [situation])
    print(f"  whole grid:  CPU {whole_s:.1f} s; {mb:.0f} MB")
    tiled = {one.zone: one for _, one in hub.made if one.source == "nowcast"}
    print(f"  seams:       {compared(tiled, whole)}", flush=True)
    if not radar:
        print(f"  alone:       {alone(situation, tiled)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scale", type=float, nargs="+", default=[0.1, 1, 10])
    parser.add_argument("--no-radar", dest="radar", action="store_false")
    arguments = parser.parse_args()
    for scale in arguments.scale:
        with tempfile.TemporaryDirectory() as folder:
            measure(scale, arguments.radar, folder)


if __name__ == "__main__":
    main()
