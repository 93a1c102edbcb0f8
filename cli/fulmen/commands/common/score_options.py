"""The options that `fulmen score` and `fulmen tune` share."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from fulmen.commands.common.options import period_s, with_read_options
from fulmen.commands.common.progress import counted
from fulmen.evaluation.recording import read_recording, site_config
from fulmen.evaluation.sessions import (
    Session,
    recorded_sessions,
    stored_session,
    stored_strike_times,
)
from fulmen.evaluation.truth import Truth
from fulmen_core.errors import InputError
from fulmen_core.units import distance_km
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.strikes import read_all_strikes, read_coverage, refuse_swapped

Files = list[Path] | None


@dataclass(frozen=True)
class History:
    config: HubConfig
    sessions: Sequence[Session]
    truth: Truth
    truth_is_input: bool

    def with_progress(self) -> Iterable[Session]:
        return counted(self.sessions, "Replaying period")


def read_history(
    *,
    options: ReadOptions,
    truth: Annotated[Files, typer.Option(help="Strikes to score by. Default: --strikes.")] = None,
    truth_coverage: Annotated[
        Path | None, typer.Option(help="CSV start,end: when the truth is complete.")
    ] = None,
    within: Annotated[
        str, typer.Option(metavar="DISTANCE", help="Lightning this near a zone needs a warning.")
    ] = "8km",
    mills: Annotated[Files, typer.Option(help="Mill logs: repeat it, or give a folder.")] = None,
    stations: Annotated[Path | None, typer.Option(help="A table of station, lat, lon.")] = None,
    strikes: Annotated[Files, typer.Option(help="Strikes that the site is given.")] = None,
    coverage: Annotated[Path | None, typer.Option(help="When those are complete.")] = None,
    zone: Annotated[list[str] | None, typer.Option(metavar="NAME=LAT,LON[,RADIUS]")] = None,
    config: Annotated[Path | None, typer.Option(help="A hub's zones and stations.")] = None,
    stored: Annotated[bool, typer.Option("--stored", help="Replay that hub's database.")] = False,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME")] = None,
) -> History:
    within_km = distance_km(within)
    if not 0 < within_km <= 200:
        raise InputError(f"--within {within}: must be more than 0 and at most 200 km")
    if not truth and not strikes:
        raise InputError("give --truth, the strikes to score by")
    site = site_config(config, stations, zone or (), options)
    start_s, end_s = period_s(start, end, options)
    observed = read_all_strikes(truth or strikes or (), options)
    refuse_swapped(observed, [one.centre for one in site.zones])
    if stored:
        if not config or mills or strikes or coverage:
            raise InputError("--stored takes --config and --truth, and no recordings")
        sessions = [stored_session(site, start_s or 0.0, end_s or END_OF_TIME_S)]
        given_s = stored_strike_times(site, start_s or 0.0, end_s or END_OF_TIME_S)
    else:
        recording = read_recording(
            site, mills or (), strikes or (), coverage, options, start_s, end_s
        )
        site, sessions = recording.config, recorded_sessions(recording)
        given_s = np.empty(0) if recording.strikes is None else recording.strikes.time_s
    # Two networks never time many strikes alike to the millisecond.
    shared = np.isin(given_s.round(3), observed.time_s.round(3))
    is_input = bool(shared.sum() > len(shared) / 2)
    spans_from = truth_coverage or (coverage if is_input or not truth else None)
    covered = read_coverage(spans_from, options) if spans_from else None
    return History(site, sessions, Truth(observed, covered, within_km), is_input or not truth)


def with_history(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces a command's first parameter with the flags of `read_history`."""
    shared = inspect.signature(read_history).parameters

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(read_history(**{name: arguments.pop(name) for name in shared}), **arguments)

    _, *own = inspect.signature(command).parameters.values()
    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return with_read_options(run)
