"""GLM files, and a bucket that gains one every 20 s as NOAA's does."""

import shutil
import threading
import time
from datetime import UTC, datetime

import netCDF4
import numpy as np

from fulmen_core.geometry import great_circle_km
from support.live.sources import Provider, iso
from support.weather_files import add, write_glm

FILE_S = 20
# The netCDF library is not safe for threads.
_NETCDF = threading.Lock()


class Bucket:
    """Its only lightning is over Brazil. `through_s` is the end of its newest file."""

    def __init__(self, lab, past_s):
        self._scratch, self._files = lab.folder / "glm.nc", {}
        self.through_s = (time.time() - past_s) // FILE_S * FILE_S
        lab.repeat(self._catch_up, 0.5)
        self.provider = Provider(lab, self._answer)

    def _catch_up(self):
        while self.through_s + FILE_S <= time.time():
            start = datetime.fromtimestamp(self.through_s, UTC)
            key = f"GLM-L2-LCFA/{start:%Y/%j/%H}/OR_GLM-L2-LCFA_G19_s{start:%Y%j%H%M%S}0_e0_c0.nc"
            with _NETCDF:
                write_glm(self._scratch, self.through_s, [(5, -10, -55)])
            self._files = self._files | {key: self._scratch.read_bytes()}
            self.through_s += FILE_S

    def _answer(self, path, query):
        if "prefix" not in query:
            return {}, self._files[path[1:]]
        entries = "".join(
            f"<Contents><Key>{key}</Key><Size>{len(body)}</Size></Contents>"
            for key, body in self._files.items()
            if key.startswith(query["prefix"])
        )
        space = "http://s3.amazonaws.com/doc/2006-03-01/"
        return {}, f'<ListBucketResult xmlns="{space}">{entries}</ListBucketResult>'.encode()


def one_flash(scratch, groups, nadir_lon=-75.2):
    """A file that has just ended, with a flash whose `groups` are (lat, lon)."""
    start_s, (lat, lon) = int(time.time()) - FILE_S, np.transpose(groups)
    units = f"seconds since {iso(start_s)}"
    with _NETCDF, netCDF4.Dataset(scratch, "w") as out:
        out.time_coverage_start, out.time_coverage_end = iso(start_s), iso(start_s + FILE_S)
        add(out, "nominal_satellite_subpoint_lon", (), nadir_lon)
        add(out, "flash_id", ("flashes",), [7], "i2")
        add(out, "flash_time_offset_of_first_event", ("flashes",), [5], units=units)
        add(out, "flash_lat", ("flashes",), [lat.mean()])
        add(out, "flash_lon", ("flashes",), [lon.mean()])
        add(out, "group_parent_flash_id", ("groups",), np.full(len(lat), 7), "i2")
        add(out, "group_time_offset", ("groups",), np.linspace(5, 6, len(lat)), units=units)
        add(out, "group_lat", ("groups",), lat)
        add(out, "group_lon", ("groups",), lon)
    return scratch.read_bytes()


def redated(real, scratch):
    """A real file, as if it had just ended."""
    start_s = int(time.time()) - FILE_S
    shutil.copyfile(real, scratch)
    with _NETCDF, netCDF4.Dataset(scratch, "a") as out:
        out.time_coverage_start, out.time_coverage_end = iso(start_s), iso(start_s + FILE_S)
        for name, variable in out.variables.items():
            if "time_offset" in name:
                variable.units = f"seconds since {datetime.fromtimestamp(start_s, UTC):%F %T}.000"
    return scratch.read_bytes()


def farthest_group(real):
    """The group that is farthest from every flash's centre, the nearest centre, and the km."""
    with _NETCDF, netCDF4.Dataset(real) as file:
        groups, flashes = (
            np.array([file[f"{kind}_lat"][:], file[f"{kind}_lon"][:]], float)
            for kind in ("group", "flash")
        )
    apart_km = great_circle_km(*groups[:, :, None], *flashes)
    group = apart_km.min(axis=1).argmax()
    flash = apart_km[group].argmin()
    return groups[:, group].tolist(), flashes[:, flash].tolist(), apart_km[group, flash]
