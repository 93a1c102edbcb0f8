"""The facts of an incident report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from fulmen_core.alerts import Level, ZoneEvent
from fulmen_core.geometry import Floats
from fulmen_core.rules.policy import Zone
from fulmen_hub.console.journal import LogEntry, journal
from fulmen_hub.console.strikes import distance_km, rows_from
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import history
from fulmen_hub.store.history import Period
from fulmen_models.readers.records import Strikes

CHART_STEPS = 240
NEAREST_LISTED = 10
_SHORTEST_STEP_S = 10


@dataclass(frozen=True, slots=True)
class LevelSpan:
    level: Level
    start_s: float
    end_s: float


@dataclass(frozen=True)
class ZoneSummary:
    """One zone's summary.

    `lead_s` is how long the warning had been in force at the first strike within its radius.
    """

    zone: Zone
    spans: list[LevelSpan]
    strikes_within: int
    nearest_km: float | None
    lead_s: float | None

    def seconds(self, level: str) -> float:
        return sum(span.end_s - span.start_s for span in self.spans if span.level == level)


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
    strikes: Floats
    silences: list[Period]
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


def report(connection: Connection, config: HubConfig, period: Period) -> IncidentReport:
    site, step_s = config.site, step_for(period)
    events = history.levels(connection, config, period)
    strikes = history.strikes(connection, config, period)
    silences = history.silences(connection, config, period)
    counts = history.detection_counts(connection, site, period)
    return IncidentReport(
        period,
        step_s,
        [
            _zone(zone, events, _spans(zone, events, period, silences), strikes)
            for zone in config.zones
        ],
        [
            StationSummary(
                station.name,
                history.field_range(connection, site, period, step_s, station.name),
                {kind: count for (name, kind), count in counts.items() if name == station.name},
            )
            for station in config.stations
        ],
        history.field_range(connection, site, period, step_s),
        rows_from(strikes, config.zones),
        silences,
        journal(connection, config, period),
    )


def _spans(
    zone: Zone, events: Sequence[ZoneEvent], period: Period, silences: Sequence[Period]
) -> list[LevelSpan]:
    """A zone's levels over the period.

    Time before the first level is unknown, and so is a clear for which no measurement is stored.
    """
    changes = [(e.since.timestamp(), e.level) for e in events if e.zone == zone.name]
    edges_s = [s for s, _ in changes] + [s for gap in silences for s in (gap.start_s, gap.end_s)]
    starts_s = sorted({period.start_s, *(s for s in edges_s if period.start_s < s < period.end_s)})
    spans: list[LevelSpan] = []
    for start_s, end_s in zip(starts_s, [*starts_s[1:], period.end_s], strict=True):
        level = next((level for s, level in reversed(changes) if s <= start_s), Level.UNKNOWN)
        if level is Level.CLEAR and any(gap.start_s <= start_s < gap.end_s for gap in silences):
            level = Level.UNKNOWN
        from_s = spans.pop().start_s if spans and spans[-1].level is level else start_s
        spans.append(LevelSpan(level, from_s, end_s))
    return spans


def _zone(
    zone: Zone, events: Sequence[ZoneEvent], spans: list[LevelSpan], strikes: Strikes
) -> ZoneSummary:
    away_km = distance_km(strikes, [zone])
    within_s = strikes.time_s[away_km <= zone.warning_radius_km]
    lead_s = None
    for first_s in within_s[:1].tolist():
        before = [e for e in events if e.zone == zone.name and e.since.timestamp() <= first_s]
        warned = before and before[-1].level is Level.WARNING
        lead_s = first_s - before[-1].since.timestamp() if warned else 0.0
    nearest_km = float(away_km.min()) if len(strikes) else None
    return ZoneSummary(zone, spans, len(within_s), nearest_km, lead_s)
