"""`fulmen predict lightning`."""

import csv
import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import period_s, with_read_options
from fulmen.commands.common.progress import counted
from fulmen_core.clock import iso
from fulmen_core.csv_text import as_text
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place, great_circle_km
from fulmen_core.units import duration_s
from fulmen_hub.forecast.grids import GridModels
from fulmen_models.gridded.forecast import Forecast, write_forecasts
from fulmen_models.gridded.next_hour import HORIZONS_S
from fulmen_models.gridded.scene import Scene, grid_around
from fulmen_models.model import read_model
from fulmen_models.nowcast.features import FRAME_S
from fulmen_models.readers.frames import FrameKind, SiteFrame
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.places import read_places
from fulmen_models.readers.recordings import frames_of, on_grid
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strikes import read_all_strikes, read_coverage, refuse_swapped
from fulmen_models.registry import nowcast_networks

MAX_TIMES, MAX_ROWS, MAX_GRID_CELLS = 200_000, 20_000_000, 50_000_000
# Points this near to the first of them share a grid.
SHARED_KM = 500.0
COLUMNS = [HORIZONS_S.index(1800), HORIZONS_S.index(3600)]

Files = Annotated[list[Path] | None, typer.Option(help="Files or folders.")]

app = command_app()


@app.command()
@with_read_options
def lightning(
    *,
    strikes: Files = None,
    radar: Files = None,
    wrf: Files = None,
    satellite: Files = None,
    points: Annotated[Path, typer.Option(help="CSV point,lat,lon.")],
    start: Annotated[str, typer.Option("--from", metavar="TIME", help="The first forecast.")],
    end: Annotated[str, typer.Option("--to", metavar="TIME", help="The last, inclusive.")],
    every: Annotated[str, typer.Option(metavar="DURATION")] = "10min",
    coverage: Annotated[
        Path | None, typer.Option(help="CSV start,end: when the strikes are complete.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write the grids, as CF netCDF.")] = None,
    model: Annotated[
        list[Path] | None, typer.Option(help="A folder from `train nowcast` or `train echo`.")
    ] = None,
    options: ReadOptions,
) -> None:
    """Print time,point,p30,p60: the chance of lightning within 8 km in 30 and 60 minutes.

    Each forecast uses only data from before its time. Where no input sees, the chance is empty.
    """
    gridded: dict[FrameKind, list[Path] | None] = {
        "radar": radar,
        "wrf": wrf,
        "satellite": satellite,
    }
    if not strikes and not any(gridded.values()):
        raise InputError("give at least one of --strikes, --radar, --wrf and --satellite")
    places = read_places(points, options)
    times_s = _times_s(start, end, every, options)
    groups = [list(places)] if out else _neighbours(places)
    grids = [grid_around([places[name] for name in names]) for names in groups]
    if len(times_s) * len(places) > MAX_ROWS:
        raise InputError(f"that is more than {MAX_ROWS:,} rows; give fewer points or times")
    if out and len(times_s) * math.prod(grids[0].shape) > MAX_GRID_CELLS:
        raise InputError(f"{out}: would hold more than {MAX_GRID_CELLS:,} cells; give fewer times")
    record = read_all_strikes(strikes, options) if strikes else None
    if record is not None:
        refuse_swapped(record, places.values())
    covered = read_coverage(coverage, options) if coverage else [(-math.inf, math.inf)]

    def strikes_at(now_s: float) -> Strikes | None:
        whole = any(start_s <= now_s - FRAME_S and now_s <= end_s for start_s, end_s in covered)
        return record if whole else None

    frames: list[dict[str, list[SiteFrame]]] = [
        {
            kind: on_grid(frames_of(kind, paths, options), grid)
            for kind, paths in gridded.items()
            if paths
        }
        for grid in grids
    ]
    for kind, paths in gridded.items():
        if paths and not any(placed[kind] for placed in frames):
            raise InputError(f"{paths[0]}: the {kind} data lies nowhere near the points")

    models, kept = GridModels(tuple(map(_own_model, model or []))), []
    rows = csv.writer(sys.stdout, lineterminator="\n")
    rows.writerow(["time", "point", "p30", "p60"])
    for now_s in counted(times_s, "Forecast"):
        chances: dict[str, list[str]] = {}
        for names, grid, placed in zip(groups, grids, frames, strict=True):
            [nowcast] = models.nowcasts([Scene(grid, now_s, strikes_at(now_s), placed)])
            chances |= dict(zip(names, _at(nowcast, [places[n] for n in names]), strict=True))
            kept += [nowcast] if out else []
        rows.writerows([iso(now_s), as_text(name), *chances[name]] for name in places)
    if out:
        write_forecasts(out, kept)


def _own_model(folder: Path) -> tuple[str, Path]:
    task = read_model(folder)[0].task
    if task not in nowcast_networks():
        raise InputError(f"{folder}: holds a {task} model, which has no part in a nowcast")
    return task, folder


def _times_s(start: str, end: str, every: str, options: ReadOptions) -> list[float]:
    (start_s, end_s), step_s = period_s(start, end, options), duration_s(every)
    if not step_s or (end_s - start_s) / step_s > MAX_TIMES:
        raise InputError(f"--every {every} gives more than {MAX_TIMES:,} forecasts")
    return [start_s + step * step_s for step in range(int((end_s - start_s) / step_s + 1e-6) + 1)]


def _neighbours(places: Mapping[str, Place]) -> list[list[str]]:
    groups, left = [], list(places)
    while left:
        lat, lon = np.transpose([(places[name].lat, places[name].lon) for name in left])
        near = great_circle_km(lat[0], lon[0], lat, lon) <= SHARED_KM
        groups.append(list(itertools.compress(left, near)))
        left = list(itertools.compress(left, ~near))
    return groups


def _at(nowcast: Forecast, places: Sequence[Place]) -> Iterator[list[str]]:
    chances = nowcast.at([place.lat for place in places], [place.lon for place in places])
    for pair in chances[COLUMNS].T:
        yield ["" if math.isnan(chance) else f"{chance:.4f}" for chance in pair]
