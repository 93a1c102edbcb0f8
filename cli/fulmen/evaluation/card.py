"""A site's score card: what each rule got right and wrong, by day and zone."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from fulmen.evaluation.trace import Trace
from fulmen.evaluation.truth import Day, Truth, calm, followed
from fulmen_core.alerts import Level
from fulmen_core.geometry import Floats, great_circle_km
from fulmen_core.rules.policy import Zone
from fulmen_core.units import MILL_REACH_KM
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.field.features import LEAD_S
from fulmen_models.scoring.alarms import Alarms, inside, score_alarms, spans
from fulmen_models.scoring.contingency import Contingency, contingency
from fulmen_models.scoring.neighbourhood import fractions, neighbourhood
from fulmen_models.scoring.value_weighted import value_weighted

WARNING, RING, FIELD = "Fulmen: warning", "Ring rule", "1 kV/m rule"
SHELTERING = "Fulmen: warning to all-clear"
LEVELS = {
    WARNING: [Level.WARNING],
    "Fulmen: watch or warning": [Level.WATCH, Level.WARNING],
    "Fulmen: all but clear": [Level.UNKNOWN, Level.WATCH, Level.WARNING],
}
RING_KM, PLAIN_DWELL_S = 16.0, 1800.0
# A zone's storm is the lightning within the ring, until there has been none for this long.
LULL_S = 3600.0
# An alarm that begins this soon after the last one ended has flapped.
RELAPSE_S = 600.0
ENOUGH_STORMS = 10
NOTICE_S = 600.0
SAMPLE_S, HORIZON_S = 300.0, 1800.0
NEAR_SAMPLES = (2,)
FIELD_MODEL = "Field model: a ground stroke within 5 nmi of the mill in 15 min"
NOWCAST = "Nowcast: lightning within 8 km in 30 min"
NOWCAST_KM = 8.0
# A timeline shows the strikes out to this many times the distance that needs a warning.
SHOWN_RADII = 4
_NO_TIMES, _NO_PERIODS = np.empty(0), np.empty((0, 2))


@dataclass(frozen=True, slots=True)
class Tally:
    """How one rule did. `storms` and `relapses` are those that began."""

    alarms: Alarms = field(default_factory=Alarms)
    storms: int = 0
    relapses: int = 0
    plain: Contingency = field(default_factory=Contingency)
    weighted: Contingency = field(default_factory=Contingency)
    near: Contingency = field(default_factory=Contingency)
    fractions: tuple[int, int] = (0, 0)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.alarms + other.alarms,
            self.storms + other.storms,
            self.relapses + other.relapses,
            self.plain + other.plain,
            self.weighted + other.weighted,
            self.near + other.near,
            (self.fractions[0] + other.fractions[0], self.fractions[1] + other.fractions[1]),
        )


@dataclass(frozen=True)
class Storm:
    """One zone's day with lightning, for a timeline. `rules` has the periods of each alarm."""

    zone: str
    day: Day
    levels: Mapping[Level, Floats]
    rules: Mapping[str, Floats]
    time_s: Floats
    away_km: Floats
    strikes: int


@dataclass
class Card:
    """`tallies` are by rule and day, and hold all the zones, since these share their storms.

    `warnings` are by zone, and `storms` has the most struck zone of each day that had lightning.
    `chances` are rows of probability, outcome and day. `delay_s` and `sources` are as in a
    `History`.
    """

    config: HubConfig
    truth: Truth
    delay_s: float | None = None
    sources: Mapping[str, Sequence[str]] = field(default_factory=dict)
    tallies: dict[str, defaultdict[int, Tally]] = field(default_factory=dict)
    warnings: defaultdict[str, Alarms] = field(default_factory=lambda: defaultdict(Alarms))
    chances: defaultdict[str, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    storms: dict[int, Storm] = field(default_factory=dict)
    start_s: float = math.inf
    end_s: float = -math.inf

    def add(self, trace: Trace) -> None:
        days = list(self.truth.days(trace, self.config.zones[0].centre.lon))
        if not days:
            return
        parts = np.array([day.part for day in days])
        self.start_s, self.end_s = min(self.start_s, parts.min()), max(self.end_s, parts.max())
        # A day without an alarm or a strike scores the same for every rule and zone.
        quiet = [_tally(day, _NO_PERIODS, _NO_TIMES, _NO_TIMES) for day in days]
        with_horizon = parts + np.array([0, HORIZON_S])
        reach_km = max(RING_KM, NOWCAST_KM, SHOWN_RADII * self.truth.within_km)
        for zone, time_s, away_km in self.truth.around(self.config.zones, trace, reach_km):
            strike_s = time_s[away_km <= self.truth.within_km]
            ring_s = time_s[away_km <= RING_KM]
            storm_s = spans(ring_s, ring_s + LULL_S)[:, 0]
            rules = self._rules(zone, trace, ring_s)
            for rule, periods in rules.items():
                by_day = self.tallies.setdefault(rule, defaultdict(Tally))
                are_calm = calm(with_horizon, periods, strike_s, storm_s)
                for day, if_calm, is_calm in zip(days, quiet, are_calm, strict=True):
                    tally = if_calm if is_calm else _tally(day, periods, strike_s, storm_s)
                    by_day[day.number] += tally
                    if rule == WARNING:
                        self.warnings[zone.name] += tally.alarms
            for day in compress(days, followed(strike_s, parts[:, 0], np.diff(parts)[:, 0])):
                during = slice(*np.searchsorted(time_s, day.part))
                count = int((away_km[during] <= self.truth.within_km).sum())
                if day.number not in self.storms or count >= self.storms[day.number].strikes:
                    levels = {level: trace.periods(zone.name, [level]) for level in Level}
                    self.storms[day.number] = Storm(
                        zone.name, day, levels, rules, time_s[during], away_km[during], count
                    )
            near_s = time_s[away_km <= NOWCAST_KM]
            self._verify(NOWCAST, trace.by_zone[zone.name], near_s, HORIZON_S, days)
        ground = self.truth.strikes.between(trace.start_s, trace.end_s + 1)
        ground = ground[~ground.in_cloud]
        for name, at in self.config.mills.items():
            near = great_circle_km(at.lat, at.lon, ground.lat, ground.lon) <= MILL_REACH_KM
            self._verify(FIELD_MODEL, trace.by_mill[name], ground.time_s[near], LEAD_S, days)

    def _rules(self, zone: Zone, trace: Trace, ring_s: Floats) -> dict[str, Floats]:
        rules = {rule: trace.periods(zone.name, levels) for rule, levels in LEVELS.items()}
        rules[SHELTERING] = trace.sheltering(zone.name)
        rules[RING] = spans(ring_s, ring_s + PLAIN_DWELL_S) + (self.delay_s or 0.0)
        if mills := self.config.mills:
            near = [name for name, at in mills.items() if zone.distance_km(at) <= MILL_REACH_KM]
            strong_s = np.array([time_s for name in near for time_s in trace.strong_s[name]])
            rules[FIELD] = spans(strong_s, strong_s + PLAIN_DWELL_S)
        return rules

    def _verify(
        self,
        model: str,
        said: Sequence[float],
        strike_s: Floats,
        horizon_s: float,
        days: Iterable[Day],
    ) -> None:
        time_s, chance = np.reshape(said, (-1, 2)).T
        outcome = followed(strike_s, time_s, horizon_s)
        for day in days:
            end_s = min(day.part[1], day.covered[1] - horizon_s)
            first, last = bisect_left(time_s, day.part[0]), bisect_left(time_s, end_s)
            if first < last:
                columns = chance[first:last], outcome[first:last], [day.number] * (last - first)
                self.chances[model].append(np.column_stack(columns))

    def by_day(self, rule: str) -> list[Tally]:
        return list(self.tallies[rule].values())


def _tally(day: Day, periods: Floats, strike_s: Floats, storm_s: Floats) -> Tally:
    start_s, end_s = day.part
    time_s = np.arange(start_s, min(end_s, day.covered[1] - HORIZON_S), SAMPLE_S)
    alarms = score_alarms(periods, strike_s, covered=day.covered, part=day.part)
    relapse_s = periods[1:, 0][periods[1:, 0] - periods[:-1, 1] <= RELAPSE_S]
    storms, relapses = (int(np.ptp(np.searchsorted(one, day.part))) for one in (storm_s, relapse_s))
    if not len(time_s):
        return Tally(alarms, storms, relapses)
    said, seen = inside(periods, time_s), followed(strike_s, time_s, HORIZON_S)
    return Tally(
        alarms,
        storms,
        relapses,
        contingency(said, seen),
        value_weighted(said, seen),
        neighbourhood(said, seen, reach=NEAR_SAMPLES),
        fractions(said, seen, reach=NEAR_SAMPLES),
    )
