"""A site's score card: what each rule got right and wrong, by day and zone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fulmen.evaluation.trace import Trace
from fulmen.evaluation.truth import Day, Truth, followed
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


@dataclass(frozen=True)
class Tally:
    """How one rule did in one zone on one day. `storms` and `relapses` are those that began."""

    zone: str
    day: Day
    periods: Floats
    alarms: Alarms
    storms: int
    relapses: int
    plain: Contingency
    weighted: Contingency
    near: Contingency
    fractions: tuple[int, int]


@dataclass(frozen=True)
class Storm:
    """One zone's day with lightning, for a timeline."""

    zone: str
    day: Day
    trace: Trace
    time_s: Floats
    away_km: Floats


@dataclass
class Card:
    """`chances` are rows of probability, outcome and day.

    `delay_s` and `sources` are as in a `History`.
    """

    config: HubConfig
    truth: Truth
    delay_s: float | None = None
    sources: Mapping[str, Sequence[str]] = field(default_factory=dict)
    tallies: defaultdict[str, list[Tally]] = field(default_factory=lambda: defaultdict(list))
    chances: defaultdict[str, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    storms: list[Storm] = field(default_factory=list)

    def add(self, trace: Trace) -> None:
        days = list(self.truth.days(trace, self.config.zones[0].centre.lon))
        for zone in self.config.zones:
            time_s, away_km = self.truth.around(zone, trace)
            strike_s = time_s[away_km <= self.truth.within_km]
            ring_s = time_s[away_km <= RING_KM]
            storm_s = spans(ring_s, ring_s + LULL_S)[:, 0]
            for rule, periods in self._rules(zone, trace, ring_s).items():
                self.tallies[rule] += (
                    _tally(zone.name, day, periods, strike_s, storm_s) for day in days
                )
            self.storms += (
                Storm(zone.name, day, trace, time_s[during], away_km[during])
                for day in days
                if followed(strike_s, np.array(day.part[0]), day.part[1] - day.part[0])
                for during in [slice(*np.searchsorted(time_s, day.part))]
            )
            near_s = time_s[away_km <= NOWCAST_KM]
            self._verify(NOWCAST, trace.by_zone[zone.name], near_s, HORIZON_S, days)
        ground = self.truth.strikes.between(trace.start_s, trace.end_s + 1)
        ground = ground[~ground.in_cloud]
        for name, at in self.config.mills.items():
            near = great_circle_km(at.lat, at.lon, ground.lat, ground.lon) <= MILL_REACH_KM
            self._verify(FIELD_MODEL, trace.by_mill[name], ground.time_s[near], LEAD_S, days)
        trace.by_mill.clear()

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
        said: Sequence[tuple[float, float]],
        strike_s: Floats,
        horizon_s: float,
        days: Iterable[Day],
    ) -> None:
        time_s, chance = np.reshape(said, (-1, 2)).T
        for day in days:
            kept = (time_s >= day.part[0]) & (time_s < min(day.part[1], day.covered[1] - horizon_s))
            if kept.any():
                outcome = followed(strike_s, time_s[kept], horizon_s)
                self.chances[model].append(np.c_[chance[kept], outcome, [day.number] * kept.sum()])

    def by_day(self, rule: str) -> list[list[Tally]]:
        """Zones share their storms, so a day is resampled with all its zones."""
        days = defaultdict(list)
        for tally in self.tallies[rule]:
            days[tally.day.number].append(tally)
        return list(days.values())


def _tally(zone: str, day: Day, periods: Floats, strike_s: Floats, storm_s: Floats) -> Tally:
    start_s, end_s = day.part
    time_s = np.arange(start_s, min(end_s, day.covered[1] - HORIZON_S), SAMPLE_S)
    alarms = score_alarms(periods, strike_s, covered=day.covered, part=day.part)
    relapse_s = periods[1:, 0][periods[1:, 0] - periods[:-1, 1] <= RELAPSE_S]
    storms, relapses = (int(np.ptp(np.searchsorted(one, day.part))) for one in (storm_s, relapse_s))
    tally = partial(Tally, zone, day, periods, alarms, storms, relapses)
    if not len(time_s):
        return tally(Contingency(), Contingency(), Contingency(), (0, 0))
    said, seen = inside(periods, time_s), followed(strike_s, time_s, HORIZON_S)
    return tally(
        contingency(said, seen),
        value_weighted(said, seen),
        neighbourhood(said, seen, reach=NEAR_SAMPLES),
        fractions(said, seen, reach=NEAR_SAMPLES),
    )
