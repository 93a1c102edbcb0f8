"""Which evidence raises which level in one zone."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from fulmen_core.alerts import Level
from fulmen_core.geometry import Place, compass_point
from fulmen_core.rules.inputs import Evidence, EvidenceKind
from fulmen_core.rules.peals import PealLog, Repeats
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.sightings import Sightings
from fulmen_core.rules.versions import join_versions
from fulmen_core.units import MILL_REACH_KM

AGREEMENT_S = 300.0
# Under a minute, so that one-minute means pair only within their own minute.
TOGETHER_S = 45.0
# A forecast's warning has the rule `<source>_forecast_warning`, so each forecaster has its own.
FORECAST_WARNING = EvidenceKind.FORECAST_WARNING.value
STRIKE, NEAR_STRIKE, AGREEMENT = "strike", "near_strike", "agreement"
STRIKE_LEVELS = {STRIKE: Level.WARNING, NEAR_STRIKE: Level.WATCH}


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


class Triggers:
    def __init__(self, zone: Zone, is_only_mill: Callable[[str], bool]) -> None:
        self._zone = zone
        self._is_only_mill = is_only_mill
        self._field_dwell_s = zone.field_dwell_s or zone.dwell_s
        keep_s = max(zone.dwell_s, self._field_dwell_s) + AGREEMENT_S
        self._strong_mills = Sightings(keep_s)
        self._hints = Sightings(keep_s)
        self._signs = Sightings(keep_s)
        self._peals = PealLog(zone.dwell_s)

    def remember(self, earlier: "Triggers") -> None:
        """Takes on what the same zone has seen, so that a pair may span a change of settings."""
        self._strong_mills, self._hints = earlier._strong_mills, earlier._hints
        self._signs, self._peals = earlier._signs, earlier._peals

    def measure(self, evidence: Evidence) -> tuple[float, float, Place | None]:
        """The nearest that it may have been, the distance as measured, and its nearest place."""
        zone, measured_km, nearest = self._zone, 0.0, evidence.place
        if evidence.place and evidence.zone is None:
            measured_km = zone.distance_km(evidence.place, evidence.range_km)
            for place in evidence.extent:
                if (away_km := zone.distance_km(place)) < measured_km:
                    measured_km, nearest = away_km, place
        return max(0.0, measured_km - evidence.uncertainty_km), measured_km, nearest

    def of(self, evidence: Evidence) -> Iterator[Trigger]:
        zone = self._zone
        if evidence.zone not in (None, zone.name):
            return
        distance_km, measured_km, nearest = self.measure(evidence)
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
        self._strong_mills.add(source, [at_s], evidence.model)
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

    def strike(
        self, strike: Evidence, distance_km: float, measured_km: float, nearest: Place | None
    ) -> Trigger:
        """For a strike within the watch radius, from what `measure` gives."""
        what = strike.text or ("In-cloud lightning" if strike.in_cloud else "Lightning")
        rule = STRIKE if distance_km <= self._zone.warning_radius_km else NEAR_STRIKE
        return Trigger(
            rule,
            STRIKE_LEVELS[rule],
            strike.at_s,
            self._zone.dwell_s,
            strike.source,
            f"{what} {self._where(strike, measured_km, nearest)}",
            distance_km,
            "km",
            strike.model,
        )

    def _lightning(
        self, evidence: Evidence, distance_km: float, measured_km: float, nearest: Place | None
    ) -> Iterator[Trigger]:
        """`distance_km` is the nearest that it may have been, and is what decides."""
        zone = self._zone
        inside = distance_km <= zone.warning_radius_km
        if evidence.kind is EvidenceKind.STRIKE:
            trigger = self.strike(evidence, distance_km, measured_km, nearest)
            text = trigger.text
            yield trigger
        else:
            text = evidence.text or f"{evidence.source} senses lightning"
            if inside:
                self._hints.add(evidence.sensor, [evidence.at_s], evidence.model)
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
        self._signs.add(sensor, [evidence.at_s], evidence.model)
        others = self._signs if own_hint else self._hints
        if partner := others.partner(sensor, evidence.at_s, AGREEMENT_S):
            yield Trigger(
                AGREEMENT,
                Level.WARNING,
                max(evidence.at_s, partner.at_s),
                self._zone.dwell_s,
                evidence.source,
                f"{text}, and a {partner.name} agrees",
                model=join_versions(evidence.model, partner.model),
            )

    def agreed_s(self, strike: Evidence) -> float | None:
        """The time of the agreement that a strike within the watch radius would make, if any."""
        partner = self._hints.partner(strike.sensor, strike.at_s, AGREEMENT_S)
        return max(strike.at_s, partner.at_s) if partner else None

    def may_agree(self, from_s: float) -> bool:
        """False if no strike from this time on has a hint to agree with yet."""
        return self._hints.latest_s >= from_s - AGREEMENT_S

    def note_strikes(self, like: Evidence, times_s: Sequence[float]) -> None:
        """Keeps the sorted times of strikes that were not tried, for later hints to agree with."""
        self._signs.add(like.sensor, times_s, like.model)
        self._signs.thin(like.sensor)
