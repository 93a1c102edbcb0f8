"""Which evidence raises which level in one zone."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

from fulmen_core.alerts import Level
from fulmen_core.geometry import Place, compass_point
from fulmen_core.rules.inputs import Evidence, EvidenceKind
from fulmen_core.rules.peals import PealLog, Repeats
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.versions import join_versions
from fulmen_core.units import MILL_REACH_KM

AGREEMENT_S = 300.0
# Under a minute, so that one-minute means pair only within their own minute.
TOGETHER_S = 45.0
# A forecast's warning has the rule `<source>_forecast_warning`, so each forecaster has its own.
FORECAST_WARNING = EvidenceKind.FORECAST_WARNING.value


@dataclass(frozen=True, slots=True)
class Trigger:
    """Holds `level` for `dwell_s` from `at_s`. `text` is a whole sentence for the operator.

    `hold` is a manual hold's id, and `all_zones` marks what an operator did for the whole site.
    `model` has the version of every model that had a part in it. `wall_s` is the time to show
    after a restart has moved `at_s`.
    """

    rule: str
    level: Level
    at_s: float
    dwell_s: float
    source: str
    text: str
    value: float | None = None
    unit: str | None = None
    model: str | None = None
    hold: str | None = None
    all_zones: bool = False
    wall_s: float | None = None

    @property
    def key(self) -> str:
        """A zone keeps one trigger for each rule, and every manual hold."""
        return self.hold or self.rule

    @property
    def until_s(self) -> float:
        return self.at_s + self.dwell_s

    @property
    def is_forecast_warning(self) -> bool:
        return self.rule.endswith(FORECAST_WARNING)


class _Partner(NamedTuple):
    at_s: float
    name: str
    model: str | None


_TIME = attrgetter("at_s")


class _Sightings:
    """Recent sightings by name, so that a pair is found whichever half of it arrives first."""

    def __init__(self, keep_s: float) -> None:
        self._by_name: defaultdict[str, list[_Partner]] = defaultdict(list)
        self._keep_s = keep_s

    def add(self, name: str, evidence: Evidence) -> None:
        seen = self._by_name[name]
        insort(seen, _Partner(evidence.at_s, name, evidence.model), key=_TIME)
        del seen[: bisect_left(seen, seen[-1].at_s - self._keep_s, key=_TIME)]

    def partner(self, name: str, at_s: float, within_s: float) -> _Partner | None:
        """The latest sighting under another name within `within_s`."""
        found = []
        for other, seen in self._by_name.items():
            if other != name:
                index = bisect_right(seen, at_s + within_s, key=_TIME)
                if index and seen[index - 1].at_s >= at_s - within_s:
                    found.append(seen[index - 1])
        # Names differ, so the comparison never reaches a model that is None.
        return max(found, default=None)


class Triggers:
    def __init__(self, zone: Zone, is_only_mill: Callable[[str], bool]) -> None:
        self._zone = zone
        self._is_only_mill = is_only_mill
        self._field_dwell_s = zone.field_dwell_s or zone.dwell_s
        keep_s = max(zone.dwell_s, self._field_dwell_s) + AGREEMENT_S
        self._strong_mills = _Sightings(keep_s)
        self._hints = _Sightings(keep_s)
        self._signs = _Sightings(keep_s)
        self._peals = PealLog(zone.dwell_s)

    def remember(self, earlier: "Triggers") -> None:
        """Takes on what the same zone has seen, so that a pair may span a change of settings."""
        self._strong_mills, self._hints = earlier._strong_mills, earlier._hints
        self._signs, self._peals = earlier._signs, earlier._peals

    def of(self, evidence: Evidence) -> Iterator[Trigger]:
        zone = self._zone
        if evidence.zone not in (None, zone.name):
            return
        measured_km, nearest = 0.0, evidence.place
        if evidence.place and evidence.zone is None:
            measured_km = zone.distance_km(evidence.place, evidence.range_km)
            for place in evidence.extent:
                if (away_km := zone.distance_km(place)) < measured_km:
                    measured_km, nearest = away_km, place
        distance_km = max(0.0, measured_km - evidence.uncertainty_km)
        match evidence.kind:
            case EvidenceKind.FIELD if distance_km <= MILL_REACH_KM:
                yield from self._field(evidence)
            case EvidenceKind.STRIKE | EvidenceKind.HINT if distance_km <= zone.watch_radius_km:
                if zone.in_cloud or not evidence.in_cloud:
                    yield from self._lightning(evidence, distance_km, measured_km, nearest)
            case EvidenceKind.FORECAST if distance_km == 0:
                yield self._forecast_watch(evidence)
            case EvidenceKind.FORECAST_WARNING | EvidenceKind.FORECAST_KEEPS_WARNING if (
                distance_km == 0
            ):
                yield from self._forecast_warning(evidence)
            case EvidenceKind.THUNDER_HEARD:
                yield self._plain("thunder_heard", Level.WARNING, evidence, evidence.text)
            case EvidenceKind.MANUAL_HOLD:
                yield Trigger(
                    EvidenceKind.MANUAL_HOLD.value,
                    Level.WARNING,
                    evidence.at_s,
                    evidence.value,
                    evidence.source,
                    evidence.text,
                    evidence.value,
                    "s",
                    hold=evidence.hold,
                    all_zones=evidence.zone is None,
                )

    def _plain(self, rule: str, level: Level, evidence: Evidence, text: str) -> Trigger:
        return Trigger(
            rule,
            level,
            evidence.at_s,
            self._zone.dwell_s,
            evidence.source,
            text,
            evidence.value if evidence.unit else None,
            evidence.unit,
            evidence.model,
            all_zones=evidence.kind is EvidenceKind.THUNDER_HEARD and evidence.zone is None,
        )

    def _forecast_watch(self, evidence: Evidence) -> Trigger:
        rule = f"{evidence.sensor}_forecast" if evidence.sensor else "forecast"
        return self._plain(rule, Level.WATCH, evidence, evidence.text)

    def _forecast_warning(self, evidence: Evidence) -> Iterator[Trigger]:
        """The warning has its own hold. The watch lasts a dwell, so `clear` is earned as ever."""
        watch = self._forecast_watch(evidence)
        yield watch
        if self._zone.forecast_warns:
            rule = f"{evidence.source}_{FORECAST_WARNING}"
            hold_s = min(evidence.hold_s, self._zone.dwell_s)
            yield replace(watch, rule=rule, level=Level.WARNING, dwell_s=hold_s)

    def _field(self, evidence: Evidence) -> Iterator[Trigger]:
        zone, source, at_s = self._zone, evidence.source, evidence.at_s
        strength = abs(evidence.value)
        if math.isnan(strength) or strength < zone.watch_field_v_per_m:
            return
        self._strong_mills.add(source, evidence)
        text = f"Strong electric field at {source}: {evidence.value / 1000:+.1f} kV/m"

        def trigger(rule: str, level: Level, at_s: float, text: str) -> Trigger:
            dwell_s = self._field_dwell_s
            return Trigger(rule, level, at_s, dwell_s, source, text, evidence.value, "V/m")

        if strength >= zone.warning_field_v_per_m:
            yield trigger("strong_field", Level.WARNING, at_s, text)
        elif self._is_only_mill(source):
            yield trigger("only_mill", Level.WARNING, at_s, f"{text}, with no other mill working")
        else:
            yield trigger("raised_field", Level.WATCH, at_s, text)
        if partner := self._strong_mills.partner(source, at_s, TOGETHER_S):
            watch_kv_per_m = zone.watch_field_v_per_m / 1000
            both = f"{text}, and {partner.name} is past {watch_kv_per_m:g} kV/m too"
            yield trigger("two_mills", Level.WARNING, max(at_s, partner.at_s), both)
        yield from self._agreement(evidence, "mill", text)

    def _where(self, strike: Evidence, measured_km: float, nearest: Place | None) -> str:
        """What was measured, with the margin that the rules allow for given apart from it."""
        margin_km = strike.uncertainty_km
        if not strike.located:
            measured_km, margin_km, nearest = measured_km - margin_km, 0.0, None
        if measured_km < 0.05:
            where = "over the zone"
        elif nearest and not strike.range_km:
            where = f"{measured_km:.1f} km to the {compass_point(*self._zone.towards(nearest))}"
        else:
            where = f"{measured_km:.1f} km away"
        return f"{where}, give or take {margin_km:.1f} km" if margin_km >= 0.1 else where

    def _lightning(
        self, evidence: Evidence, distance_km: float, measured_km: float, nearest: Place | None
    ) -> Iterator[Trigger]:
        """`distance_km` is the nearest that it may have been, and is what decides."""
        zone = self._zone
        inside = distance_km <= zone.warning_radius_km
        if evidence.kind is EvidenceKind.STRIKE:
            what = evidence.text or ("In-cloud lightning" if evidence.in_cloud else "Lightning")
            text = f"{what} {self._where(evidence, measured_km, nearest)}"
            rule, level = ("strike", Level.WARNING) if inside else ("near_strike", Level.WATCH)
            yield Trigger(
                rule,
                level,
                evidence.at_s,
                zone.dwell_s,
                evidence.source,
                text,
                distance_km,
                "km",
                evidence.model,
            )
        else:
            text = evidence.text or f"{evidence.source} senses lightning"
            if inside:
                self._hints.add(evidence.sensor, evidence)
            if inside and zone.one_sensor_warns:
                yield self._plain("one_sensor", Level.WARNING, evidence, text)
            elif evidence.repeats:
                yield from self._thunder(evidence, evidence.repeats)
            else:
                yield self._plain("unconfirmed", Level.WATCH, evidence, text)
        own_hint = inside and evidence.kind is EvidenceKind.HINT
        yield from self._agreement(evidence, evidence.sensor, text, own_hint)

    def _thunder(self, peal: Evidence, repeats: Repeats) -> Iterator[Trigger]:
        """Enough peals raise a watch. A lone one can only prolong it: see `ZoneRules.take`."""
        end_s = self._peals.add(peal.source, repeats, peal.at_s)
        if end_s is None:
            yield self._plain(repeats.lone_rule, Level.WATCH, peal, peal.text)
            return
        # From a backlog, the storm's last peal came before those that show it to be a storm.
        last = replace(peal, at_s=self._peals.latest_s(peal.source, end_s))
        text = f"{peal.source} hears thunder: {repeats.words}"
        yield self._plain("unconfirmed", Level.WATCH, last, text)

    def _agreement(
        self, evidence: Evidence, sensor: str, text: str, own_hint: bool = False
    ) -> Iterator[Trigger]:
        """Warns when another kind of sensor confirms a hint within the warning radius."""
        self._signs.add(sensor, evidence)
        others = self._signs if own_hint else self._hints
        if partner := others.partner(sensor, evidence.at_s, AGREEMENT_S):
            yield Trigger(
                "agreement",
                Level.WARNING,
                max(evidence.at_s, partner.at_s),
                self._zone.dwell_s,
                evidence.source,
                f"{text}, and a {partner.name} agrees",
                model=join_versions(evidence.model, partner.model),
            )
