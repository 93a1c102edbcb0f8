"""A site's recordings, and the hub configuration that goes with them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fulmen_core.errors import InputError, argument, in_python
from fulmen_core.geometry import Place
from fulmen_core.rules.policy import Zone, check_preset
from fulmen_core.settings import check_unique, read_toml, validate
from fulmen_edge.drivers.mill import SLOWEST_S
from fulmen_hub.forecast.recorded import RecordedFrames, read_site_frames
from fulmen_hub.settings.feeds import StrikeFeed, StrikeSource
from fulmen_hub.settings.hub import HubConfig, Station
from fulmen_models.readers.archive import archive_among, note_missing_frames, strikes_and_coverage
from fulmen_models.readers.frames import Frame, FrameKind
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.mills import read_all_mills
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.places import read_places
from fulmen_models.readers.records import MillSeries, Strikes
from fulmen_models.readers.strikes import refuse_swapped
from fulmen_models.readers.table import Readable
from fulmen_models.readers.times import DAY_S

FEED = "strikes"


@dataclass(frozen=True)
class Recording:
    """Without `coverage` the strikes cover the whole period. Each arrives `delay_s` late.

    `frames` hold any radar and WRF data.
    """

    config: HubConfig
    mills: Sequence[MillSeries]
    strikes: Strikes | None
    coverage: Sequence[tuple[float, float]] | None
    start_s: float
    end_s: float
    delay_s: float = 0.0
    frames: RecordedFrames = field(default_factory=RecordedFrames)


def feed_delay_s(config: HubConfig) -> float:
    """How late the strikes of the site's slowest feed arrive on average, to a whole second."""
    return max(map(mean_delay_s, config.strike_feeds), default=0)


def mean_delay_s(feed: StrikeFeed) -> float:
    waits_s = feed.every_s / 2 if isinstance(feed, StrikeSource) and feed.polled else 0
    return math.ceil(feed.delay_s + waits_s)


def recording_of(
    config: HubConfig,
    mills: Sequence[MillSeries] = (),
    strikes: Strikes | None = None,
    coverage: Sequence[tuple[float, float]] | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    delay_s: float = 0.0,
    frames: RecordedFrames | None = None,
) -> Recording:
    """Only the recorded sources stay in the config. The period defaults to all the data."""
    mills = [mill for mill in mills if len(mill.time_s)]
    listed = {station.name: station for station in config.stations}
    if unplaced := [mill.station for mill in mills if _plain(mill.station) not in listed]:
        raise InputError(
            f"no position for mill {', '.join(unplaced[:5])}:"
            f" list it in {argument('stations')} or {argument('config')}"
        )
    mills = [replace(mill, station=_plain(mill.station)) for mill in mills]
    times = [mill.known_s[0] - min(mill.cadence_s, SLOWEST_S) for mill in mills]
    times += [mill.known_s[-1] for mill in mills]
    frames = frames or RecordedFrames()
    times += frames.radar_arrivals_s()
    if strikes is not None:
        refuse_swapped(strikes, [zone.centre for zone in config.zones])
        times += [*strikes.time_s[:1], *(strikes.time_s[-1:] + delay_s)]
        times += [time for span in coverage or () for time in span] if not mills else []
    start_s = float(min(times, default=math.inf)) if start_s is None else start_s
    end_s = float(max(times, default=-math.inf)) if end_s is None else end_s
    if start_s > end_s:
        raise InputError("nothing to replay: the files hold no readings or strikes in the period")
    feed = StrikeFeed(name=FEED, area=None)
    feed = feed.model_copy(update={"delay_s": max(feed.delay_s, delay_s)})
    sources = {
        "stations": [listed[mill.station].model_copy(update={"mill": True}) for mill in mills],
        "feeds": [] if strikes is None else [feed],
    }
    config = config.model_copy(update=sources)
    return Recording(config, mills, strikes, coverage, start_s, end_s, delay_s, frames)


def site_config(
    config: Path | None,
    stations: Readable | None,
    zones: Sequence[str | Mapping[str, Any]],
    options: ReadOptions,
    preset: str | None = None,
) -> HubConfig:
    """`zones`, `stations` and `preset` replace the config's. A zone is NAME=LAT,LON or a table."""
    if not config and not zones:
        example = 'zones={"NAME": (LAT, LON)}' if in_python() else "--zone NAME=LAT,LON"
        raise InputError(f"give {example} or {argument('config')}")
    site, chosen = None, {} if preset is None else {"preset": _preset(preset)}
    if config:
        table = read_toml(config) | chosen
        site = validate(HubConfig, table, str(config), config.absolute().parent)
        chosen = {"preset": site.preset}
    if zones or site is None:
        table = {"site": "replay", **chosen, "zone": [_zone(zone, chosen) for zone in zones]}
        flagged = validate(HubConfig, table, argument("zones"))
        site = (
            site.model_copy(update={"zones": flagged.zones, "has_position": True})
            if site
            else flagged
        )
    if stations is not None:
        site = site.model_copy(update={"stations": _stations(read_places(stations, options))})
    return site


def read_recording(
    config: HubConfig,
    mills: Sequence[Readable],
    strikes: Sequence[Readable],
    coverage: Readable | None,
    options: ReadOptions,
    start_s: float | None = None,
    end_s: float | None = None,
    delay_s: float = 0.0,
    gridded: Mapping[FrameKind, Sequence[Readable | Frame]] = {},
) -> Recording:
    if not mills and not strikes and not gridded.get("radar"):
        raise InputError(f"give {argument('mills')}, {argument('strikes')} or both")
    if (strikes or gridded.get("radar")) and not config.has_position:
        raise InputError(
            f"the config has no position: give its zone one, or give {argument('zones')}"
        )
    if coverage is not None and not strikes:
        raise InputError(
            f"{argument('coverage')} says when the strikes are complete,"
            f" so it needs {argument('strikes')}"
        )
    series = read_all_mills(expand(mills, "mills", options), options) if mills else []
    if mills and not any(len(mill.time_s) for mill in series):
        raise InputError(f"{mills[0]}: holds no mill readings")
    found, covered = None, None
    if strikes:
        refuse_unseen_zones(strikes, config.zones)
        found, covered = strikes_and_coverage(
            strikes, coverage, options, with_margins(start_s, end_s)
        )
    for kind, sources in gridded.items():
        if archive := archive_among(sources):
            for zone in config.zones:
                archive.refuse_elsewhere(zone.name, zone, zone.watch_radius_km)
            note_missing_frames(archive, kind, covered or ())
    frames = read_site_frames(config, gridded, options)
    return recording_of(config, series, found, covered, start_s, end_s, delay_s, frames)


def with_margins(start_s: float | None, end_s: float | None) -> tuple[float, float]:
    """The period whose strikes can bear on a replay or a score from `start_s` to `end_s`."""
    return (start_s or -math.inf) - DAY_S, (end_s or math.inf) + DAY_S


def refuse_unseen_zones(
    strikes: Sequence[Readable], zones: Sequence[Zone], within_km: float | None = None
) -> None:
    """A fetched folder must hold `within_km` around each zone, or by default its watch radius."""
    if archive := archive_among(strikes):
        source, _ = archive.lightning()
        for zone in zones:
            margin_km = within_km or zone.watch_radius_km
            archive.refuse_elsewhere(zone.name, zone, margin_km)
            if source.area and not source.area.spans(zone, margin_km):
                raise InputError(
                    f"{archive.folder}: {source.provider} does not see {zone.name} and"
                    f" {margin_km:g} km around it"
                )


def _preset(name: str) -> str:
    try:
        return check_preset(str(name))
    except InputError as error:
        raise InputError(f"{argument('preset')}: {error}") from None


def _zone(flag: str | Mapping[str, Any], inherited: Mapping[str, str]) -> Zone:
    if not isinstance(flag, str):
        return validate(Zone, {**inherited, **flag}, f"zones[{flag['name']!r}]")
    name, _, where = flag.partition("=")
    parts = [part.strip() for part in where.split(",")]
    if len(parts) not in (2, 3):
        raise InputError(f"--zone {flag}: write NAME=LAT,LON or NAME=LAT,LON,RADIUS")
    table = {"name": name, **dict(zip(("lat", "lon", "radius"), parts, strict=False))}
    return validate(Zone, {**inherited, **table}, f"--zone {flag}")


def _stations(places: Mapping[str, Place]) -> list[Station]:
    stations = [Station(name=_plain(k), lat=at.lat, lon=at.lon) for k, at in places.items()]
    check_unique("station", (station.name for station in stations))
    return stations


def _plain(name: str) -> str:
    """Makes a name safe for an MQTT topic: "North gate" becomes "North_gate"."""
    plain = re.sub(r"[^A-Za-z0-9.-]", lambda c: "_" if c[0] in " _" else f"_{ord(c[0]):x}", name)
    return (plain if plain[:1].isalnum() else f"m{plain}")[:64]
