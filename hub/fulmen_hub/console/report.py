"""The facts of an incident report."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from fulmen_core.alerts import Level
from fulmen_core.geometry import Floats
from fulmen_core.ranges import Span
from fulmen_core.rules.policy import Zone
from fulmen_hub.console.journal import LogEntry, LogFilter, journal
from fulmen_hub.console.strikes import rows_from
from fulmen_hub.console.zone_strikes import ZoneStrikes, zone_strikes
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import history
from fulmen_hub.store.field_gaps import field_gaps
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import (
    HubOutage,
    LevelSpan,
    Wanted,
    ZoneRecord,
    outages,
    zone_records,
)
from fulmen_hub.store.record.setups import Setup, setups
from fulmen_hub.store.record.some_zones import only, zones_in
from fulmen_hub.store.record.storms import AlarmPeriod, storms
from fulmen_hub.store.record.strike_gaps import strike_gaps
from fulmen_hub.store.record.thinned import thinned
from fulmen_hub.store.record.timeline import Piece
from fulmen_hub.store.record.totals import Totals, totals_of
from fulmen_models.readers.records import Strikes

CHART_STEPS = 240
NEAREST_LISTED = 10
_SHORTEST_STEP_S = 10


@dataclass(frozen=True)
class ZoneSummary:
    """One zone's summary. Each strike is judged by the `settings` of its time.

    `strikes_within` is None if none is stored and some may have been deleted. The other figures of
    strikes are those of `ZoneStrikes`.
    """

    id: str
    zone: Zone
    settings: list[Piece[Zone]]
    spans: list[LevelSpan]
    totals: Totals
    strikes_within: int | None
    nearest_km: float | None
    first_strike_s: float | None
    lead_s: float | None

    def seconds(self, level: str) -> float:
        return self.totals.seconds[Level(level)]


@dataclass(frozen=True)
class StationSummary:
    name: str
    field: Sequence[tuple[int, float, float]]
    detections: dict[str, int]

    @property
    def strongest(self) -> tuple[int, float] | None:
        """The start of the chart step with the strongest field, and that field."""
        values = ((start_s, value) for start_s, *extremes in self.field for value in extremes)
        return max(values, key=lambda pair: abs(pair[1]), default=None)


@dataclass(frozen=True)
class IncidentReport:
    period: Period
    step_s: int
    zones: list[ZoneSummary]
    stations: list[StationSummary]
    field: list[tuple[int, float, float]]
    field_gaps: list[Span]
    strikes: Floats
    strike_gaps: list[Period]
    has_feeds: bool
    outages: list[HubOutage]
    thinned: list[Period]
    thinned_far_away: list[Period]
    storms: list[AlarmPeriod]
    entries: list[LogEntry]

    @property
    def nearest(self) -> list[list[float]]:
        """The strikes nearest to a zone, in time order."""
        order = np.argsort(self.strikes[:, 5], kind="stable")[:NEAREST_LISTED]
        return sorted(self.strikes[order].tolist())

    @property
    def approach(self) -> dict[float, float]:
        """The nearest strike's distance in each step that has one."""
        by_distance = self.strikes[np.argsort(-self.strikes[:, 5])]
        starts_s = by_distance[:, 0] // self.step_s * self.step_s
        return dict(zip(starts_s.tolist(), by_distance[:, 5].tolist(), strict=True))


def step_for(period: Period) -> int:
    """A chart's step. A long one is in whole minutes, since old readings are kept by the minute."""
    step_s = max(_SHORTEST_STEP_S, (period.end_s - period.start_s) / CHART_STEPS)
    unit_s = 60 if step_s > 30 else _SHORTEST_STEP_S
    return math.ceil(step_s / unit_s) * unit_s


def report(
    connection: Connection, config: HubConfig, period: Period, wanted: Wanted = None
) -> IncidentReport:
    """For some zones, it has only their lines of the log, and what was measured around them."""
    site, step_s = config.site, step_for(period)
    in_force = only(setups(connection, site, period), wanted)
    strikes = history.strikes(connection, site, period, zones_in(in_force, wanted))
    records = zone_records(connection, site, period, wanted)
    configs = [setup.applied_to(config) for setup in in_force]
    deleted, distant = (thinned(connection, site, period, kind) for kind in ("detail", "distant"))
    mills = list(dict.fromkeys(mill for one in configs or [config] for mill in one.mills))
    counts = history.detection_counts(connection, site, period)
    touched, edges_s = storms(connection, site, period, wanted), (period.start_s, period.end_s)
    since_s = min([period.start_s, *(storm.start.timestamp() for storm in touched)])
    near = zone_strikes(connection, config, records, strikes, since_s)
    stations = [
        StationSummary(
            station,
            history.field_range(connection, site, period, step_s, station),
            {kind: count for (name, kind), count in counts.items() if name == station},
        )
        for station in dict.fromkeys(one.name for then in configs for one in then.stations)
    ]
    return IncidentReport(
        period,
        step_s,
        [
            _zone(one, totals_of(one, edges_s).whole, near[one.id], deleted, distant)
            for one in records
        ],
        stations,
        history.field_range(connection, site, period, step_s)
        if wanted is None
        else _of_all(stations),
        field_gaps(connection, site, mills, period.start_s, period.end_s).of_all,
        _rows(strikes, in_force, config),
        strike_gaps(connection, site, period),
        bool(len(strikes)) or any(then.strike_feeds for then in configs),
        outages(records),
        deleted,
        distant,
        touched,
        journal(connection, config, period, LogFilter(zones=wanted)),
    )


def strike_rows(
    connection: Connection, config: HubConfig, period: Period, wanted: Wanted = None
) -> Floats:
    """The period's strikes, each with its distance from the zones of its time."""
    in_force = only(setups(connection, config.site, period), wanted)
    strikes = history.strikes(connection, config.site, period, zones_in(in_force, wanted))
    return _rows(strikes, in_force, config)


def _of_all(stations: Sequence[StationSummary]) -> list[tuple[int, float, float]]:
    extremes = defaultdict[int, list[float]](list)
    for start_s, *values in (step for station in stations for step in station.field):
        extremes[start_s] += values
    return sorted((start_s, min(values), max(values)) for start_s, values in extremes.items())


def _rows(strikes: Strikes, in_force: Sequence[Setup], config: HubConfig) -> Floats:
    """A feed's past reaches back before a site's first start. The first zones measure that."""
    zones = [list(setup.zones.values()) or config.zones for setup in in_force] or [config.zones]
    turns = np.searchsorted([setup.start_s for setup in in_force[1:]], strikes.time_s, "right")
    return np.concatenate(
        [rows_from(strikes[turns == turn], then) for turn, then in enumerate(zones)]
    )


def _zone(
    record: ZoneRecord,
    totals: Totals,
    near: ZoneStrikes,
    deleted: Sequence[Period],
    distant: Sequence[Period],
) -> ZoneSummary:
    if not any(span.level.is_alarm for span in record.spans):
        deleted = [*deleted, *distant]
    doubted = any(
        gone.start_s < piece.end_s and gone.end_s > piece.start_s
        for gone in deleted
        for piece in record.settings
    )
    return ZoneSummary(
        record.id,
        record.zone,
        record.settings,
        record.spans,
        totals,
        None if doubted and not near.within else near.within,
        near.nearest_km,
        near.first_s,
        near.lead_s,
    )
