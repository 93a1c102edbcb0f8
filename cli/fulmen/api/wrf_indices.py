"""`fulmen.indices`."""

import copy
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from fulmen.api import inputs
from fulmen.api.arguments import ReadKeywords, read_options
from fulmen.api.boundary import public
from fulmen.api.inputs import DataListLike
from fulmen_core.clock import iso
from fulmen_core.errors import InputError, argument
from fulmen_models.readers.document import Document
from fulmen_models.readers.frames import Frame
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.strikes import read_all_strikes
from fulmen_models.readers.table import Readable, Table

if TYPE_CHECKING:
    import xarray as xr

    from fulmen_models.indices import Indices, Places

_DIMS = ("south_north", "west_east")


@dataclass(frozen=True)
class RunIndices:
    """The positions and the indices at each time of a WRF run."""

    times_s: list[float]
    places: "Places"
    steps: "list[Indices]"
    attributes: dict[str, Any]


@public
def indices(
    wrfout: DataListLike,
    *,
    strikes: "DataListLike | None" = None,
    flashes_per_lpi: float | None = None,
    **options: Unpack[ReadKeywords],
) -> "xr.Dataset":
    """Computes the lightning potential index and the Price-Rind flash rates from WRF output.

    Args:
        wrfout: The files of one domain, or a Dataset of them.
        strikes: Strikes that cover the run. `flashes_per_lpi` is fitted to them, and is then in the
            result's attrs.
        flashes_per_lpi: Flashes per km2 and hour for an LPI of 1 J/kg.
        options: As in `fulmen.read`.

    Returns:
        A Dataset by time (UTC), south_north and west_east, with lat and lon unless the run is
        idealised. It holds lpi (J/kg), pr92_flash_rate, pr92_updraft_flash_rate,
        pr93_ground_flash_rate and pr94_flash_rate (flashes per minute in each cell) and
        pr93_ground_fraction. With `strikes` or `flashes_per_lpi` it also holds flash_density
        (flashes per km2 and hour).
    """
    import xarray as xr

    from fulmen_models.indices import DESCRIPTIONS
    from fulmen_models.readers.datasets import lat_lon_coordinates, time_coordinate

    settings = read_options(options)
    observed = inputs.tables("strikes", strikes, settings)
    run = run_indices(_whole_output(wrfout, settings), observed, flashes_per_lpi, settings)
    variables = {
        name: (
            ("time", *_DIMS),
            np.stack([step[name] for step in run.steps]).astype(np.float32),
            dict(zip(("units", "long_name"), DESCRIPTIONS[name], strict=True)),
        )
        for name in run.steps[0]
    }
    placed = [place for place in run.places if place]
    coords = lat_lon_coordinates(placed, _DIMS) if len(placed) == len(run.places) else {}
    coords["time"] = time_coordinate(run.times_s)
    return xr.Dataset(variables, coords, {"Conventions": "CF-1.8", **run.attributes})


def _whole_output(wrfout: Any, options: ReadOptions) -> list[Readable]:
    """The Dataset of `fulmen.read` has no model levels, so its files are read again."""
    from fulmen.api.reading import read

    given = inputs.sources("wrfout", wrfout, options)
    whole = [source for source in given if not isinstance(source, Frame)]
    if whole and len(whole) == len(given):
        return whole
    files = getattr(wrfout, "encoding", {}).get("files")
    if files and wrfout.equals(read(files)):
        return list(map(Path, files))
    raise InputError(
        "wrfout: the indices need every model level. Give the files, xarray.open_dataset of them,"
        " or the unchanged result of fulmen.read"
    )


def _netcdf(source: Readable) -> Document:
    document = Document.open(source) if isinstance(source, Path) else source
    if isinstance(document, Table) or not document.holds_arrays:
        raise InputError(f"{source}: not WRF output in netCDF")
    return document


def run_indices(
    wrfout: Sequence[Readable],
    strikes: Sequence[Readable],
    flashes_per_lpi: float | None,
    options: ReadOptions,
    progress: Callable[[Collection[int]], Iterable[int]] = iter,
) -> RunIndices:
    # These need the weather extra.
    from fulmen_models import indices as physics
    from fulmen_models.readers.netcdf import open_netcdf
    from fulmen_models.readers.wrf import WrfRun, is_wrfout

    usable = isinstance(flashes_per_lpi, int | float | np.number) and 0 < flashes_per_lpi < math.inf
    if flashes_per_lpi is not None and (strikes or not usable):
        raise InputError(
            f"give {argument('flashes_per_lpi')} above zero, or {argument('strikes')}, and not both"
        )
    by_time, grids, files = {}, set(), expand(wrfout)
    for source in files:
        document = _netcdf(source)
        with open_netcdf(document) as dataset:
            if not is_wrfout(dataset):
                raise document.error("not WRF output: it has no Times or DX")
            run = WrfRun(document, dataset)
            if strikes or flashes_per_lpi:
                physics.check_density_grid(document, run)
            for step in progress(range(len(run.times_s))):
                found = physics.indices_at(document, run, step)
                grids.add((run.dx_km, found["lpi"].shape, *found))
                if run.times_s[step] in by_time:
                    raise document.error(f"repeats {iso(run.times_s[step])}; give one run's files")
                by_time[run.times_s[step]] = (run.lat_lon(step), found)
        if len(grids) > 1:
            raise document.error(f"has another grid than {files[0]}; give the files of one domain")
    times_s = sorted(by_time)
    places, steps = [by_time[at][0] for at in times_s], [by_time[at][1] for at in times_s]
    attributes = {"source": Path(str(files[0])).name, "grid_km": run.dx_km}
    if strikes:
        whole = copy.copy(run)
        whole.times_s = times_s
        observed = read_all_strikes(strikes, options)
        flashes_per_lpi = physics.fit_flashes_per_lpi(document, whole, places, steps, observed)
    if flashes_per_lpi:
        attributes["flashes_per_lpi"] = flashes_per_lpi
        steps = [step | {"flash_density": step["lpi"] * flashes_per_lpi} for step in steps]
    return RunIndices(times_s, places, steps, attributes)
