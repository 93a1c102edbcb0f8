"""`fulmen indices`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fulmen.api.wrf_indices import run_indices
from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import with_read_options
from fulmen.commands.common.progress import counted
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_core.files import replacing
from fulmen_models.indices import write_indices
from fulmen_models.readers.options import ReadOptions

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
    if out.exists() and (out.samefile(wrfout) or wrfout.resolve() in out.resolve().parents):
        raise InputError(f"{out}: --out would overwrite the WRF output")
    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"{out}: --out must name a file in a folder that exists")
    run = run_indices(
        [wrfout], strikes or [], flashes_per_lpi, options, partial(counted, doing="Output time")
    )
    if strikes:
        typer.echo(f"fitted --flashes-per-lpi {run.attributes['flashes_per_lpi']:.4g}", err=True)
    with replacing(out) as draft:
        write_indices(draft, run.times_s, run.places, run.steps, run.attributes)
    print("time,lpi_max_j_per_kg,pr92_flashes_per_min,pr93_ground_flashes_per_min")
    for time_s, step in zip(run.times_s, run.steps, strict=True):
        total, ground = step["pr92_flash_rate"].sum(), step["pr93_ground_flash_rate"].sum()
        print(f"{iso(time_s)},{step['lpi'].max():.4g},{total:.4g},{ground:.4g}")
