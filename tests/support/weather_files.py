"""Small weather files in their producers' formats."""

import netCDF4
import numpy as np

from fulmen_core.clock import iso

POSIX = "seconds since 1970-01-01"


def add(dataset, name, dimensions, values, kind="f8", **attributes):
    values = np.asanyarray(values)
    for dimension, size in zip(dimensions, values.shape, strict=True):
        if dimension not in dataset.dimensions:
            dataset.createDimension(dimension, size)
    variable = dataset.createVariable(name, kind, dimensions)
    variable.setncatts(attributes)
    variable[...] = values


def write_image(path, time_s, lat, lon, values, name="echo", units="dBZ", format="NETCDF4"):
    with netCDF4.Dataset(path, "w", format=format) as out:
        add(out, "time", ("time",), [time_s], units=POSIX)
        add(out, "lat", ("lat",), lat, units="degrees_north")
        add(out, "lon", ("lon",), lon, units="degrees_east")
        add(out, name, ("time", "lat", "lon"), np.ma.masked_invalid([values]), units=units)
    return path


def write_glm(path, start_s, flashes=(), nadir_lon=-75.2, groups=None):
    """Twenty seconds, with `flashes` as (seconds from the start, lat, lon).

    `groups` are (the flash's index, lat, lon). Without them the file has no group variables.
    """
    offset_s, lat, lon = np.reshape(flashes, (-1, 3)).T
    units = f"seconds since {iso(start_s)}"
    with netCDF4.Dataset(path, "w") as out:
        out.time_coverage_start, out.time_coverage_end = iso(start_s), iso(start_s + 20)
        add(out, "flash_time_offset_of_first_event", ("flashes",), offset_s, units=units)
        add(out, "flash_lat", ("flashes",), lat)
        add(out, "flash_lon", ("flashes",), lon)
        add(out, "nominal_satellite_subpoint_lon", (), nadir_lon)
        if groups is not None:
            flash, group_lat, group_lon = np.reshape(groups, (-1, 3)).T
            # Real ids are unsigned in a signed type. The second of these is that type's fill value.
            for name, dimension, index in (
                ("flash_id", "flashes", np.arange(len(lat))),
                ("group_parent_flash_id", "groups", flash),
            ):
                add(out, name, (dimension,), index.astype(int) - 32768, "i2", _Unsigned="true")
            add(out, "group_lat", ("groups",), group_lat)
            add(out, "group_lon", ("groups",), group_lon)
    return path


def write_wrf(path, times_s, lat, lon, w_m_s=10.0, **more):
    """A 2 km grid with 12 levels of 1 km, and a mixed-phase updraft in column (2, 3)."""
    shape = (len(times_s), 12, len(lat), len(lon))
    mass, edges = (("Time", level, "south_north", "west_east") for level in ("z", "z_stag"))
    edges_km = np.broadcast_to(np.arange(13.0)[:, None, None], (shape[0], 13, *shape[2:]))
    height_km = edges_km[:, 1:] - 0.5
    pressure_pa = 1e5 * np.exp(-height_km / 8)
    theta_k = (300 - 6.5 * height_km) * (1e5 / pressure_pa) ** (2 / 7)
    storm = np.zeros(shape[2:])
    storm[2, 3] = 1
    stamps = [list(iso(time_s)[:19].replace("T", "_")) for time_s in times_s]
    with netCDF4.Dataset(path, "w") as out:
        out.setncatts({"DX": 2000.0, "DY": 2000.0, "SIMULATION_START_DATE": "".join(stamps[0])})
        add(out, "Times", ("Time", "letters"), np.array(stamps, "S1"), "S1")
        for name, values in zip(("XLONG", "XLAT"), np.meshgrid(lon, lat), strict=True):
            add(out, name, mass[2:], values)
        for name, values in {"PHB": edges_km * 9810, "PH": 0, "W": w_m_s * storm}.items():
            add(out, name, edges, np.broadcast_to(values, edges_km.shape))
        water = dict.fromkeys(("QICE", "QSNOW", "QGRAUP", "QCLOUD"), 1e-3 * storm)
        state = {"PB": pressure_pa, "P": 0, "T": theta_k - 300, "QRAIN": 0, **water, **more}
        for name, values in state.items():
            if values is not None:
                add(out, name, mass, np.broadcast_to(values, shape))
    return path
