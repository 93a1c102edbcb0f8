"""`fulmen calibrate`."""

import logging
import math
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fulmen.admin.calibration import Minutes, from_fair_weather, from_reference
from fulmen.api.arguments import period_s
from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import with_read_options
from fulmen.emulation.edge_config import load_edge
from fulmen_core.errors import InputError
from fulmen_core.quality import FAIR_WEATHER_V_PER_M
from fulmen_core.settings import validate
from fulmen_edge.disk.mill_history import read_history
from fulmen_edge.drivers.mill import MillSettings
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.mills import read_all_mills
from fulmen_models.readers.options import ReadOptions
from fulmen_models.signals.mill_logs import period_means

log = logging.getLogger(__name__)
app = command_app()


@app.command()
@with_read_options
def calibrate(
    options: ReadOptions,
    source: Annotated[
        Path,
        typer.Argument(help="The mill's own log, a folder of them, or its station's edge.toml."),
    ] = Path("edge.toml"),
    mill: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which mill, if the log has several.")
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(help="The log of a calibrated mill that stood beside it.")
    ] = None,
    reference_mill: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Which mill, if the reference log has several."),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Use readings from this time.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Use readings up to this time.")
    ] = None,
) -> None:
    """Find a mill's polarity and site factor, and print them for its [[sensor]] table.

    It needs two hours of fair weather, or half an hour beside a reference mill. Given edge.toml, it
    uses the agent's last day of readings.
    """
    if reference_mill and not reference:
        raise InputError("--reference-mill needs --reference")
    start_s, end_s = period_s(start, end, options)
    if source.suffix.lower() == ".toml":
        minutes, fair_v_per_m = _last_day(source)
    else:
        minutes, fair_v_per_m = _logged(source, mill, "--mill", options), FAIR_WEATHER_V_PER_M
    minutes = minutes[
        (minutes.end_s - 60 >= (start_s or 0)) & (minutes.end_s <= (end_s or math.inf))
    ]
    if reference:
        found = from_reference(
            minutes, _logged(reference, reference_mill, "--reference-mill", options)
        )
    else:
        found = from_fair_weather(minutes, fair_v_per_m)
        log.info("Fair weather varies twofold from day to day; a --reference mill does better.")
    keys = {"polarity": 1 if found.gain > 0 else -1, "site_factor": float(f"{abs(found.gain):.3g}")}
    validate(MillSettings, keys | {"driver": ""}, str(source))
    print(f"# From {found.basis}", *(f"{key} = {value}" for key, value in keys.items()), sep="\n")


def _logged(path: Path, name: str | None, flag: str, options: ReadOptions) -> Minutes:
    mills = {one.station: one for one in read_all_mills(expand([path], "mills", options), options)}
    if not mills:
        raise InputError(f"{path}: has no readings")
    name = name or (next(iter(mills)) if len(mills) == 1 else None)
    if name not in mills:
        raise InputError(f"{path}: give {flag}, one of {', '.join(mills)[:300]}")
    return Minutes(
        f"{path}, mill {name}" if len(mills) > 1 else str(path), *period_means(mills[name], 60)
    )


def _last_day(path: Path) -> tuple[Minutes, float]:
    """The agent keeps no times with its minutes, so they are counted back from the last."""
    config = load_edge(path)
    mill = next((sensor for sensor in config.sensors if isinstance(sensor, MillSettings)), None)
    if mill is None:
        raise InputError(f"{path}: has no mill")
    history = mill.history(config.data_dir / config.station)
    if not history.exists():
        raise InputError(f"{path}: run the agent through two fair hours first, or give a log")
    minutes, damaged = read_history(history)
    if damaged:
        raise InputError(f"{history}: is damaged; let the agent run for two hours, or give a log")
    raw = np.array(minutes) / (mill.polarity * mill.site_factor)
    end_s = round(history.stat().st_mtime) - 60.0 * np.arange(len(raw))[::-1]
    return Minutes(str(path), end_s, raw), mill.fair_weather_v_per_m
