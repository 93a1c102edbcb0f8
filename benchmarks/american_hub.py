"""The memory, CPU and download of a hub that follows all the American sources. Linux only.

FULMEN_DATA=... PYTHONPATH=tests python benchmarks/american_hub.py [--sites 1] [--minutes 10]

A real hub runs against stand-ins on loopback, which serve real files of full size under new dates.
It starts with two days of radar on disk and an hour to catch up on. A storm stands over each site,
and a new run of HRRR comes within the measured minutes, however few they are.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

import httpx
import netCDF4
import numpy as np
import psutil
import tomlkit
from reference_data import DATA

from fulmen_core.clock import iso, to_datetime
from fulmen_core.geometry import Place
from fulmen_core.settings import load
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import KEEP_RADAR_S, FrameFolder
from fulmen_models.readers.frames import SiteFrame
from support.gridded_files import HRRR_SAMPLE, MRMS_SAMPLE
from support.servers import free_port
from support.stand_ins import STAND_INS

GLM = "formats/glm_lcfa/OR_GLM-L2-LCFA_G16_s20233580057000_e20233580057200_c20233580057222.nc"
# It rains here in the real composite.
FIRST_SITE = Place(44.5, -94.0)
HOUR_S, MB = 3600, 1e6


class RealGlm(STAND_INS["goes-east"]):
    """One of the real file's flashes is moved to each site."""

    _netcdf, places = threading.Lock(), ()

    def answer(self, request):
        with self._netcdf:
            made = super().answer(request)
        if not self.holds_data(request) or made.status_code != httpx.codes.OK:
            return made
        stamp = request.url.path.rpartition("_s")[2][:13]
        start_s = datetime.strptime(stamp, "%Y%j%H%M%S").replace(tzinfo=UTC).timestamp()
        with self._netcdf:
            (path := self.scratch / "glm.nc").write_bytes((DATA / GLM).read_bytes())
            with netCDF4.Dataset(path, "a") as file:
                file.time_coverage_start, file.time_coverage_end = iso(start_s), iso(start_s + 20)
                for name, variable in file.variables.items():
                    if "time_offset" in name:
                        variable.units = f"seconds since {to_datetime(start_s):%F %T}.000"
                for number, place in enumerate(self.places):
                    own = np.flatnonzero(
                        file["group_parent_flash_id"][:] == file["flash_id"][number]
                    )
                    for axis in ("lat", "lon"):
                        file[f"flash_{axis}"][number] = getattr(place, axis)
                        file[f"group_{axis}"][own] = getattr(place, axis)
            return httpx.Response(200, content=path.read_bytes())


def stand_ins(folder, places, sent):
    """By provider. They follow the real clock, and add what they send to `sent`."""
    hrrr = (DATA / HRRR_SAMPLE).read_bytes()
    mrms = (DATA / MRMS_SAMPLE).read_bytes()
    real = {"mrms": mrms, "mrms-aloft": mrms, "hrrr": hrrr[: int.from_bytes(hrrr[8:16])]}
    kinds = {"goes-east": RealGlm} | {name: STAND_INS[name] for name in (*real, "nws")}
    found = {
        name: kind(folder, time.time(), time.time() - 6 * HOUR_S) for name, kind in kinds.items()
    }
    for name, one in found.items():

        def respond(request, name=name, one=one, plain=one.respond):
            one.now_s = time.time()
            response = plain(request)
            sent[name] += len(response.content)
            return response

        one.more_settings = {}
        one.respond, one.lat, one.lon = respond, FIRST_SITE.lat, FIRST_SITE.lon
        if name in real:
            one.real = real[name]
    found["goes-east"].places, found["goes-east"].since_s = places, time.time() - HOUR_S
    found["hrrr"].faults, found["hrrr"].published_s = ["lag"], time.time() - HOUR_S
    return found


def write_site(folder, number, place, feeds, broker_port):
    table = {
        "site": f"site{number}",
        "broker": {"embedded": True, "port": broker_port},
        "console": {"port": free_port()},
        "zone": [{"name": "field", "lat": place.lat, "lon": place.lon}],
        "feed": feeds,
    }
    (path := folder / f"site{number}.toml").write_text(tomlkit.dumps(table))
    config = load(HubConfig, path)
    grid, now_s = site_grid(config.zones), time.time()
    frames = FrameFolder(config.state_dir / "frames", grid)
    for time_s in np.arange(now_s - KEEP_RADAR_S, now_s - HOUR_S, 120):
        for feed, field in (("mrms", "dbz"), ("mrms-aloft", "minus10c_dbz")):
            calm = SiteFrame(time_s, time_s, {field: np.zeros(grid.shape, np.float32)})
            frames.add("radar", calm, time_s, 1200, feed)
    return path, config, frames


def cpu_s(processes):
    """With that of any children that have ended."""
    return [sum(process.cpu_times()[:4]) for process in processes]


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / MB


def repeated_mb(processes):
    """The pages of libraries that several of the processes count, though they share one copy."""
    counted = defaultdict(list)
    for process in processes:
        for region in process.memory_maps():
            counted[region.path].append(region.shared_clean)
    return sum(sum(sizes) - max(sizes) for sizes in counted.values()) / MB


def has_caught_up(config, frames):
    now_s = time.time()
    nowcasts = list((config.state_dir / "forecasts").glob("*nowcast.nc"))
    enough = len(frames.usable("radar", now_s)) >= 50
    return nowcasts and enough and len(frames.usable("wrf", now_s, 18 * HOUR_S)) >= 14


def measure(folder, sites, minutes, exits):
    places = [Place(FIRST_SITE.lat - 0.7 * n, FIRST_SITE.lon + n) for n in range(sites)]
    sent, port = Counter(), free_port()
    providers = stand_ins(folder, places, sent)
    feeds = [exits.enter_context(one.served()).feed() for one in providers.values()]
    made = [write_site(folder, n, place, feeds, port) for n, place in enumerate(places)]
    command = [sys.executable, "-m", "fulmen", "hub", *(path for path, *_ in made)]
    hub = exits.enter_context(subprocess.Popen(command))
    exits.callback(hub.terminate)
    while not all(has_caught_up(*site[1:]) for site in made):
        if hub.poll() is not None:
            raise SystemExit("the hub stopped")
        time.sleep(2)
    processes = [psutil.Process(hub.pid), *psutil.Process(hub.pid).children(recursive=True)]
    before_s, began_s = cpu_s(processes), time.time()
    print(f"{sites} sites. Starting took {sum(before_s):.0f} s of CPU")
    sent.clear()
    providers["hrrr"].faults.clear()
    time.sleep(60 * minutes)
    took_s = time.time() - began_s
    cores = np.subtract(cpu_s(processes), before_s) / took_s
    peaks_mb = [peak_mb(process) for process in processes]
    print("process; peak resident MB; share of a core")
    for number, (mb, share) in enumerate(zip(peaks_mb, cores, strict=True)):
        print(f"{number}; {mb:.0f}; {share:.3f}")
    print(f"all; {sum(peaks_mb):.0f}; {sum(cores):.3f}")
    print(f"With each library counted once: {sum(peaks_mb) - repeated_mb(processes):.0f} MB")
    print(f"MB sent in {took_s / 60:.0f} min:", {k: round(v / MB, 1) for k, v in sent.items()})
    for _, config, frames in made:
        ages_s = {
            feed.name: round(frames.age_s(feed.kind, time.time(), feed.name) / 60)
            for feed in config.feeds
            if feed.kind in ("radar", "wrf")
        }
        nowcasts = len(list((config.state_dir / "forecasts").glob("*nowcast.nc")))
        print(f"{config.site}: {nowcasts} nowcasts, and ages in minutes of {ages_s}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=10)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        measure(Path(scratch), asked.sites, asked.minutes, stack)
