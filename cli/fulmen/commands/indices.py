"""`fulmen indices`"""

import math
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import with_read_options
from fulmen.commands.common.progress import counted
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_models import indices as physics
from fulmen_models.readers.document import Document
from fulmen_models.readers.netcdf import open_netcdf
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.strikes import read_all_strikes
from fulmen_models.readers.wrf import WrfRun, is_wrfout

app = command_app()


@app.command()
@with_read_options
def indices(
    wrfout: Annotated[Path, typer.Argument(help="A WRF output file.")],
    out: Annotated[Path, typer.Option(help="The netCDF file to write.")],
    options: ReadOptions,
    flashes_per_lpi: Annotated[
        float | None, typer.Option(help="Flashes per km2 and hour for an LPI of 1 J/kg.")
    ] = None,
    strikes: Annotated[
        list[Path] | None, typer.Option(help="Fit that factor to strikes that cover the run.")
    ] = None,
) -> None:
    """Compute the lightning potential index and the Price-Rind flash rates.

    Prints each time's peak LPI and the flashes per minute over the whole domain.
    """
    if flashes_per_lpi is not None and (strikes or not 0 < flashes_per_lpi < math.inf):
        raise InputError("give --flashes-per-lpi above zero, or --strikes, and not both")
    if out.exists() and out.samefile(wrfout):
        raise InputError(f"{out}: --out would overwrite the WRF output")
    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"{out}: --out must name a file in a folder that exists")
    document = Document.open(wrfout)
    if not document.holds_arrays:
        raise document.error("not WRF output in netCDF")
    with open_netcdf(document) as dataset:
        if not is_wrfout(dataset):
            raise document.error("not WRF output: it has no Times or DX")
        run = WrfRun(document, dataset)
        if strikes or flashes_per_lpi:
            physics.check_density_grid(document, run)
        numbers = counted(range(len(run.times_s)), "Output time")
        steps = [physics.indices_at(document, run, step) for step in numbers]
        places = [run.lat_lon(step) for step in range(len(steps))]
    attributes = {"source": wrfout.name, "grid_km": run.dx_km}
    if strikes:
        observed = read_all_strikes(strikes, options)
        flashes_per_lpi = physics.fit_flashes_per_lpi(document, run, places, steps, observed)
        typer.echo(f"fitted --flashes-per-lpi {flashes_per_lpi:.4g}", err=True)
    if flashes_per_lpi:
        attributes["flashes_per_lpi"] = flashes_per_lpi
        steps = [step | {"flash_density": step["lpi"] * flashes_per_lpi} for step in steps]
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder, out.name)
        physics.write_indices(draft, run.times_s, places, steps, attributes)
        draft.replace(out)
    print("time,lpi_max_j_per_kg,pr92_flashes_per_min,pr93_ground_flashes_per_min")
    for time_s, step in zip(run.times_s, steps, strict=True):
        total, ground = step["pr92_flash_rate"].sum(), step["pr93_ground_flash_rate"].sum()
        print(f"{iso(time_s)},{np.max(step['lpi']):.4g},{total:.4g},{ground:.4g}")
