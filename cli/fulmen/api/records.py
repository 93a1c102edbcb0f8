"""A site and its records, as replay, score and tune are given them."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fulmen.api import inputs
from fulmen.api.arguments import (
    DurationLike,
    TimeLike,
    kilometres,
    outline_tables,
    period_s,
    seconds,
)
from fulmen.evaluation.playback import Tick
from fulmen.evaluation.recording import (
    Recording,
    feed_delay_s,
    read_recording,
    refuse_unseen_zones,
    site_config,
    with_margins,
)
from fulmen.evaluation.replay import stored_ticks
from fulmen.evaluation.sessions import (
    Session,
    recorded_sessions,
    stored_session,
    stored_strike_times,
)
from fulmen.evaluation.stored_radii import configs_by_time
from fulmen.evaluation.truth import Truth
from fulmen_core.errors import InputError, argument
from fulmen_core.outlines import read_outline
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.database import opened
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_models.readers.archive import archive_among, from_archive, overlap, strikes_and_coverage
from fulmen_models.readers.dataframes import with_station_column
from fulmen_models.readers.frames import Frame, FrameKind
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strikes import read_coverage, refuse_swapped
from fulmen_models.readers.table import Readable, Table

LONGEST_DELAY_S = 1800.0
_OUTLINE_FILE = re.compile(r"(?i)\.((geo)?json|km[lz])(#.*)?$")


@dataclass(frozen=True)
class SiteRecords:
    """If `stored`, the records are in the hub's database. Otherwise they are yet to be read.

    `delay_s` is how late the strikes arrive, if the user or a fetched folder has said. With
    `has_other_zones` the user has given zones or a preset in place of the config's.
    """

    site: HubConfig
    mills: Sequence[Readable]
    strikes: Sequence[Readable]
    coverage: Readable | None
    stored: bool
    start_s: float | None
    end_s: float | None
    options: ReadOptions
    delay_s: float | None
    has_other_zones: bool
    gridded: Mapping[FrameKind, Sequence[Readable | Frame]]

    @property
    def stored_period_s(self) -> tuple[float, float]:
        return self.start_s or 0.0, self.end_s or END_OF_TIME_S

    def recording(self, usual_delay_s: float = 0.0) -> Recording:
        sources, period_s = (self.mills, self.strikes, self.coverage), (self.start_s, self.end_s)
        delay_s = usual_delay_s if self.delay_s is None else self.delay_s
        return read_recording(self.site, *sources, self.options, *period_s, delay_s, self.gridded)

    @contextlib.contextmanager
    def stored_past(self) -> Iterator[tuple[list[tuple[float, HubConfig]], Iterator[Tick]]]:
        """The arguments of `replay_with_changes`."""
        site, period_s = self.site, self.stored_period_s
        with opened(site.database_url) as connection:
            configs = [(0.0, site)]
            if not self.has_other_zones:
                configs = list(configs_by_time(connection, site, *period_s))
            yield configs, stored_ticks(connection, site.site, *period_s)


def site_records(
    *,
    archive: object,
    strikes: object,
    mills: object,
    radar: object,
    wrf: object,
    stations: object,
    zones: Sequence[str | Mapping[str, Any]],
    coverage: object,
    config: object,
    stored: bool,
    start: TimeLike | None,
    end: TimeLike | None,
    options: ReadOptions,
    preset: str | None,
    delay: DurationLike | None,
) -> SiteRecords:
    files = (archive, mills, strikes, radar, wrf, coverage)
    if stored and (config is None or any(one is not None for one in files)):
        raise InputError(
            f"{argument('stored')} takes {argument('config')}, and no {argument('mills')},"
            f" {argument('strikes')}, {argument('radar')}, {argument('wrf')},"
            f" {argument('archive')} or {argument('coverage')}"
        )
    if archive is not None:
        folder = inputs.path_of("archive", archive)
        strikes = from_archive(folder, "strikes") if strikes is None else strikes
        radar = (from_archive(folder, "radar") or None) if radar is None else radar
        wrf = (from_archive(folder, "wrf") or None) if wrf is None else wrf
    if delay is not None and strikes is None:
        raise InputError(f"{argument('delay')} is the delay of {argument('strikes')}, so give both")
    # Whole seconds can be added to a time and taken off again with no rounding.
    delay_s = None if delay is None else math.ceil(seconds("delay", delay))
    if delay_s and delay_s > LONGEST_DELAY_S:
        raise InputError(f"{argument('delay')} may be {LONGEST_DELAY_S / 60:g} min at most")
    config_path = None if config is None else inputs.path_of("config", config)
    places = inputs.places_table("stations", stations, options)
    site = site_config(config_path, places, [*_with_outlines(zones)], options, preset)
    names = list(site.mills) or [station.name for station in site.stations]
    strike_sources = inputs.tables("strikes", strikes, options)
    if delay_s is None and (fetched := archive_among(strike_sources)):
        delay_s = math.ceil(fetched.lightning()[0].delay_s)
    return SiteRecords(
        site,
        [
            with_station_column(source, names) if isinstance(source, Table) else source
            for source in inputs.tables("mills", mills, options)
        ],
        strike_sources,
        inputs.table("coverage", coverage, options),
        stored,
        *period_s(start, end, options),
        options,
        delay_s,
        bool(zones or preset),
        {
            "radar": inputs.sources("radar", radar, options),
            "wrf": inputs.sources("wrf", wrf, options),
        },
    )


def _with_outlines(zones: Sequence[str | Mapping[str, Any]]) -> Iterator[str | Mapping[str, Any]]:
    """Replaces the flags FILE and NAME=FILE with the zones that they outline."""
    for zone in zones:
        if not isinstance(zone, str) or not _OUTLINE_FILE.search(zone):
            yield zone
        elif named := re.fullmatch(r"([\w.-]+)=(.+)", zone):
            corners = read_outline(Path(named[2]).expanduser()).corners(may_grow=True)
            yield {"name": named[1], "polygon": corners}
        else:
            yield from outline_tables(Path(zone))


@dataclass(frozen=True)
class History:
    """A site's records, cut into sessions, and the lightning to judge them by.

    `delay_s` is how late the site's strikes arrive, or None if it has none. `sources` names the
    files of each kind of data.
    """

    config: HubConfig
    sessions: Sequence[Session]
    truth: Truth
    truth_is_input: bool
    delay_s: float | None
    sources: Mapping[str, Sequence[str]]


def history_of(records: SiteRecords, truth: object, truth_coverage: object, within: str) -> History:
    site, options = records.site, records.options
    within_km = kilometres("within", within)
    if not 0 < within_km <= 200:
        raise InputError(f"{argument('within', within)}: must be more than 0 and at most 200 km")
    independent = inputs.tables("truth", truth, options)
    if not independent and not records.strikes:
        raise InputError(f"give {argument('truth')}, the strikes to score by")
    sources, period_s = independent or records.strikes, with_margins(records.start_s, records.end_s)
    refuse_unseen_zones(sources, site.zones, within_km)
    fetch, observed = archive_among(sources), Strikes.merged([])
    if independent:
        observed, _ = strikes_and_coverage(independent, None, options, period_s)
        refuse_swapped(observed, [zone.centre for zone in site.zones])
    if records.stored:
        sessions = [stored_session(site, *records.stored_period_s)]
        delay_s = feed_delay_s(site) if site.strike_feeds else None
        given_s = stored_strike_times(site, *records.stored_period_s)
    else:
        recording = records.recording(feed_delay_s(site) if records.strikes else 0.0)
        delay_s = recording.delay_s if records.strikes else None
        site, sessions = recording.config, recorded_sessions(recording)
        given = Strikes.merged([]) if recording.strikes is None else recording.strikes
        given_s, observed = given.time_s, observed if independent else given
    # Two networks never time many strikes alike to the millisecond.
    shared = np.isin(given_s.round(3), observed.time_s.round(3))
    is_input = not independent or bool(shared.sum() > len(shared) / 2)
    spans = inputs.table("truth_coverage", truth_coverage, options)
    spans = records.coverage if spans is None and is_input else spans
    fetched = fetch.lightning()[1].coverage() if fetch else None
    covered = fetched if spans is None else overlap(read_coverage(spans, options), fetched)
    names = {
        "Replayed": ["the hub's database"] if records.stored else [],
        "Strikes": _names(records.strikes),
        "Mills": _names(records.mills),
        "Radar": _names(records.gridded["radar"]),
        "Weather model": _names(records.gridded["wrf"]),
        "Truth": _names(sources),
        "Truth's provider": [fetch.lightning()[0].provider] if fetch else [],
        "Truth's coverage": _names([] if spans is None else [spans]),
    }
    return History(site, sessions, Truth(observed, covered, within_km), is_input, delay_s, names)


def _names(sources: Sequence[Readable | Frame]) -> list[str]:
    """Without their folders, since a report is passed on."""
    return list(dict.fromkeys(map(_name, sources)))


def _name(source: Readable | Frame) -> str:
    if isinstance(source, Path):
        return source.resolve().name
    if isinstance(source, Frame):
        return source.source
    return (source.document if isinstance(source, Table) else source).name
