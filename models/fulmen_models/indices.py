"""Lightning indices for every time of a WRF run, as CF netCDF."""

from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from fulmen_core.geometry import Floats
from fulmen_models.physics import price_rind
from fulmen_models.physics.atmosphere import lpi
from fulmen_models.readers import meshes
from fulmen_models.readers.document import Document
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.wrf import WrfRun, no_lpi

# Lynn et al. (2012) tested LPI as a predictor of flash density on grids of this spacing.
DENSITY_GRIDS_KM = (1.0, 4.0)
DESCRIPTIONS = {
    "lpi": ("J kg-1", "lightning potential index"),
    "pr92_flash_rate": ("min-1", "flashes in the cell, from the storm's top (PR92)"),
    "pr92_updraft_flash_rate": ("min-1", "flashes in the cell, from the storm's updraft (PR92)"),
    "pr93_ground_fraction": ("1", "share of flashes that reach the ground (PR93)"),
    "pr93_ground_flash_rate": ("min-1", "ground flashes in the cell (PR92 and PR93)"),
    "pr94_flash_rate": ("min-1", "flashes in the cell, calibrated for the cell's size (PR94)"),
    "potential_difference": ("V", "range of electric potential in the column"),
    "flash_density": ("km-2 h-1", "LPI scaled to flash density"),
}

Indices = dict[str, Floats]
# Latitudes and longitudes at each time, or None for an idealised run.
Places = list[tuple[Floats, Floats] | None]


def indices_at(document: Document, run: WrfRun, step: int) -> Indices:
    air = run.air(step)
    if air.lacking:
        raise document.error(no_lpi(air))
    by_top, by_updraft = price_rind.flash_rates(air)
    fraction = price_rind.ground_fraction(price_rind.cold_depth_km(air))
    place = run.lat_lon(step)
    narrowing = np.cos(np.radians(place[0])) if place else 1.0
    area_deg2 = run.dx_km * run.dy_km / meshes.KM_PER_DEGREE**2 / narrowing
    found = {
        "lpi": lpi(air).astype(float),
        "pr92_flash_rate": by_top,
        "pr92_updraft_flash_rate": by_updraft,
        "pr93_ground_fraction": np.where(by_top > 0, fraction, np.nan),
        "pr93_ground_flash_rate": by_top * fraction,
        "pr94_flash_rate": by_top * price_rind.calibration(area_deg2),
    }
    if run.has("POT"):
        found["potential_difference"] = run.potential_difference_v(step).astype(float)
    return found


def check_density_grid(document: Document, run: WrfRun) -> None:
    low, high = DENSITY_GRIDS_KM
    if not low <= round(run.dx_km, 2) <= high:
        raise document.error(
            f"the grid is {run.dx_km:g} km; LPI scales to flash density on {low:g} to {high:g} km"
        )


def fit_flashes_per_lpi(
    document: Document, run: WrfRun, places: Places, steps: list[Indices], strikes: Strikes
) -> float:
    """Flashes per km2 and hour for 1 J/kg, such that the run's total equals the observed one.

    Totals are matched because a model puts its storms near the real ones and seldom on them.
    """
    flashes, potential = 0, 0.0
    for step, (start_s, end_s) in enumerate(zip(run.times_s, run.times_s[1:], strict=False)):
        if (place := places[step]) is None:
            raise document.error("an idealised run has no position to match strikes with")
        during = strikes.between(start_s, end_s)
        flashes += int((meshes.curvilinear(*place).pixel_at(during.lat, during.lon) >= 0).sum())
        mean_lpi = float(np.nansum(steps[step]["lpi"] + steps[step + 1]["lpi"])) / 2
        potential += mean_lpi * run.dx_km * run.dy_km * (end_s - start_s) / 3600
    if not flashes or potential <= 0:
        raise document.error(
            f"a fit needs two or more times, some LPI and some strikes; {flashes} strikes fall"
            " within the run's area and period"
        )
    return flashes / potential


def write_indices(
    path: Path,
    times_s: list[float],
    places: Places,
    steps: list[Indices],
    attributes: dict[str, Any],
) -> None:
    rows, columns = steps[0]["lpi"].shape
    with netCDF4.Dataset(path, "w") as out:
        out.setncatts({"Conventions": "CF-1.8", **attributes})
        for name, size in (("time", len(steps)), ("south_north", rows), ("west_east", columns)):
            out.createDimension(name, size)

        def add(name: str, values: Any, **described: str) -> None:
            variable = out.createVariable(
                name, "f4", tuple(out.dimensions), zlib=True, fill_value=np.nan
            )
            variable.setncatts(described)
            variable[:] = np.stack(values)

        time = out.createVariable("time", "f8", ("time",))
        time.setncatts({"standard_name": "time", "units": "seconds since 1970-01-01 00:00:00"})
        time[:] = times_s
        located = {"coordinates": "lat lon"} if all(places) else {}
        if located:
            lat, lon = zip(*filter(None, places), strict=True)
            add("lat", lat, standard_name="latitude", units="degrees_north")
            add("lon", lon, standard_name="longitude", units="degrees_east")
        for name in steps[0]:
            units, text = DESCRIPTIONS[name]
            add(name, [step[name] for step in steps], units=units, long_name=text, **located)
