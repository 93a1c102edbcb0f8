"""What each CSV export holds. Its rows are read in slices, so that a month fits in memory."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from fulmen_core.alerts import Level
from fulmen_hub.console.field_trace import mills_during
from fulmen_hub.console.journal import LogFilter, journal
from fulmen_hub.console.periods import DAY_S, HOUR_S
from fulmen_hub.console.report import strike_rows
from fulmen_hub.console.site_totals import calendar, totals_row
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import history
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import Wanted, each_zone_record, outages
from fulmen_hub.store.record.setups import setups
from fulmen_hub.store.record.some_zones import only, zones_in
from fulmen_hub.store.record.strike_gaps import strike_gaps
from fulmen_hub.store.record.thinned import thinned
from fulmen_hub.store.record.totals import Unit, ZoneTotals, totals
from fulmen_hub.store.strike_parts import strike_parts
from fulmen_hub.store.strikes import tiles_around

Row = tuple[float, Sequence[object]]
"""A time, and the cells that follow it."""
Note = tuple[Period, str]


@dataclass(frozen=True)
class Export:
    """`columns` follow the time. `thinned` and `gaps` say where rows may be missing."""

    name: str
    columns: Sequence[str]
    slices: Iterable[Callable[[Connection], Iterable[Row]]]
    thinned: Sequence[Note] = ()
    gaps: Sequence[Note] = ()


def log_export(db: Connection, config: HubConfig, period: Period, wanted: Wanted) -> Export:
    def rows(part: Period, db: Connection) -> Iterator[Row]:
        for e in journal(db, config, part, LogFilter(zones=wanted)):
            yield e.time_s, (e.kind, e.zone, e.what, e.who, e.detail, e.basis, e.title)

    columns = "kind", "zone", "what", "who", "detail", "basis", "zone_title"
    # An outage is one line of the log, and two slices would each give a part of it.
    parts = _cut(period, 7 * DAY_S, [part for part, _ in _outages(db, config.site, period)])
    return Export("log", columns, (partial(rows, part) for part in parts))


def strike_export(db: Connection, config: HubConfig, period: Period, wanted: Wanted) -> Export:
    def rows(part: Period, db: Connection) -> Iterator[Row]:
        for time_s, lat, lon, in_cloud, *km in strike_rows(db, config, part, wanted).tolist():
            yield time_s, (lat, lon, int(in_cloud), *km)

    around = zones_in(only(setups(db, config.site, period), wanted), wanted)
    tiles = None if around is None else tiles_around(around)
    uncovered = "No strike feed covered, so rows may be missing"
    return Export(
        "strikes",
        ("lat", "lon", "in_cloud", "uncertainty_km", "nearest_zone_km"),
        (partial(rows, part) for part in strike_parts(db, config.site, period, tiles)),
        [(part, "Thinned: strikes were deleted") for part in thinned(db, config.site, period)]
        + _distant(db, config.site, period),
        [(part, uncovered) for part in strike_gaps(db, config.site, period)],
    )


def field_export(db: Connection, config: HubConfig, period: Period) -> Export:
    def rows(mill: str, part: Period, db: Connection) -> Iterator[Row]:
        for start_s, low, high in history.field_range(db, config.site, part, 60, mill):
            yield start_s, (mill, low, high)

    site, mills = config.site, mills_during(db, config, period)
    summarised = "Thinned: only each minute's mean and strongest reading are left"
    return Export(
        "field",
        ("station", "lowest_v_per_m", "highest_v_per_m"),
        (partial(rows, mill, part) for mill in mills for part in _cut(period, DAY_S)),
        [(part, summarised) for part in thinned(db, site, period)]
        + _distant(db, site, period)
        + [
            (part, "Thinned: no readings are left") for part in thinned(db, site, period, "minutes")
        ],
        _outages(db, site, period),
    )


def totals_export(
    db: Connection, config: HubConfig, period: Period, by: Unit, wanted: Wanted
) -> Export:
    def rows(counted: ZoneTotals, _: Connection) -> Iterator[Row]:
        zone = totals_row(counted, parts)
        for part in zone.parts:
            lengths_s = part.stopped_s, part.blind_s, part.silent_s, *map(part.seconds.get, Level)
            hours = (round((length_s or 0) / HOUR_S, 4) for length_s in lengths_s)
            names = zone.zone, zone.title, zone.id
            yield part.start.timestamp(), (part.label, *names, part.stops, *hours)

    edges_s, parts = calendar(config, period, by)
    hours = (f"hours_{what}" for what in ("stopped", "blind", "silent", *Level))
    return Export(
        f"totals-by-{by}",
        (by, "zone", "zone_title", "zone_id", "stops", *hours),
        (partial(rows, zone) for zone in totals(db, config.site, edges_s, wanted)),
    )


def _cut(period: Period, length_s: float, uncut: Sequence[Period] = ()) -> Iterator[Period]:
    """At multiples of `length_s` outside `uncut`, so that no minute falls in two slices."""
    first, last = math.floor(period.start_s / length_s), math.ceil(period.end_s / length_s)
    cuts_s = (number * length_s for number in range(first + 1, last))
    allowed_s = (s for s in cuts_s if not any(one.start_s < s < one.end_s for one in uncut))
    edges_s = [period.start_s, *allowed_s, period.end_s]
    return itertools.starmap(Period, itertools.pairwise(edges_s))


def _distant(db: Connection, site: str, period: Period) -> list[Note]:
    text = "Thinned: only the data around zones near a watch or warning is whole"
    return [(part, text) for part in thinned(db, site, period, "distant")]


def _outages(db: Connection, site: str, period: Period) -> list[Note]:
    return [
        (Period(one.start_s, one.end_s), f"{one.cause.text}, so rows may be missing")
        for one in outages(each_zone_record(db, site, period))
    ]
