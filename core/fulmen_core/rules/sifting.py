"""Giving each piece of evidence only to the zones that it can concern."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from fulmen_core.rules.inputs import Evidence, EvidenceKind
from fulmen_core.rules.triggers import NEAR_STRIKE, STRIKE
from fulmen_core.rules.zone import ZoneRules
from fulmen_core.rules.zone_index import Numbers, Points, ZoneIndex
from fulmen_core.units import MILL_REACH_KM

# Below this many zones, and this many strikes among them, trying each is quicker than arrays.
_FEW_ZONES, _FLOOD = 4, 16
# NumPy and scalar arithmetic round differently, so a strike this near a ring is measured again.
_ROUNDING_KM = 1e-6
_SIFTED_PER_TRY = 20
_LIGHTNING = (EvidenceKind.STRIKE, EvidenceKind.HINT)
# How far from a zone's ground the other kinds count. Those not listed count wherever they are.
_REACH_KM = {
    EvidenceKind.FIELD: MILL_REACH_KM,
    EvidenceKind.FORECAST: 0.0,
    EvidenceKind.FORECAST_WARNING: 0.0,
    EvidenceKind.FORECAST_KEEPS_WARNING: 0.0,
}

# A zone, a rule, and the numbers and times of the strikes that trigger it there, by time.
_Ring = tuple[int, str, list[int], list[float]]


class Sifter:
    """Does what `ZoneRules.take` would do for every piece of evidence in every zone."""

    def __init__(self, zones: Sequence[ZoneRules]) -> None:
        self._zones = zones
        self._named = {rules.zone.name: rules for rules in zones}
        self._in_cloud = np.array([rules.zone.in_cloud for rules in zones])

    @cached_property
    def _index(self) -> ZoneIndex:
        return ZoneIndex([rules.zone for rules in self._zones])

    def give(self, evidence: Sequence[Evidence], now_s: float) -> int:
        """Returns about how much work that was, in pieces of evidence tried on one zone."""
        zones = self._zones
        strikes = [number for number, item in enumerate(evidence) if _is_located_strike(item)]
        if len(zones) < _FEW_ZONES and len(strikes) * len(zones) < _FLOOD:
            for rules, item in itertools.product(zones, evidence):
                rules.take(item, now_s)
            return len(zones) * len(evidence)
        others = sorted(set(range(len(evidence))).difference(strikes))
        concerned = self._concerned(evidence, others)
        volleys = self._volleys(evidence, strikes) if strikes else {}
        work = len(evidence)
        for number in sorted([*others, *volleys]):
            item = evidence[number]
            if number in volleys:
                work += self._give_volley(evidence, volleys[number], now_s)
            elif item.zone in self._named:
                self._named[item.zone].take(item, now_s)
            elif item.zone is None:
                for zone in concerned.get(number, range(len(zones))):
                    zones[zone].take(item, now_s)
                    work += 1
        return work

    def _give_volley(self, evidence: Sequence[Evidence], rings: list[_Ring], now_s: float) -> int:
        deciding, work = defaultdict[int, list[tuple[int, str]]](list), 0
        for zone, rule, numbers, times_s in rings:
            if not self._zones[zone].prolong(rule, evidence[numbers[-1]], times_s):
                deciding[zone] += zip(numbers, itertools.repeat(rule))
            work += 1 + len(numbers) // _SIFTED_PER_TRY
        for zone, found in deciding.items():
            strikes = [(evidence[number], rule) for number, rule in sorted(found)]
            self._zones[zone].take_strikes(strikes, now_s)
            work += len(strikes)
        return work

    def _concerned(self, evidence: Sequence[Evidence], numbers: list[int]) -> dict[int, set[int]]:
        """The zones near each of these pieces, for those that count only near their place."""
        placed = [n for n in numbers if evidence[n].place and evidence[n].zone is None]
        found: dict[int, set[int]] = {}
        for search, kinds in ((self._index.watching, _LIGHTNING), (self._index.near, _REACH_KM)):
            if some := [number for number in placed if evidence[number].kind in kinds]:
                found |= {number: set() for number in some}
                points = _points(evidence, some)
                point, zone = search(points.lat, points.lon, points.margin_km)
                for number, one in zip(points.owner[point].tolist(), zone.tolist(), strict=True):
                    found[number].add(one)
        return found

    def _volleys(self, evidence: Sequence[Evidence], strikes: list[int]) -> dict[int, list[_Ring]]:
        """What each volley triggers, under the number of its first strike.

        A volley is one feed's strikes with no other evidence between them.
        """
        number, zone, outer = self._triggered(evidence, strikes)
        volleys = defaultdict[int, list[_Ring]](list)
        if not len(number):
            return volleys
        first = np.zeros(len(evidence), np.intp)
        first[strikes] = list(_volley_starts(evidence, strikes))
        at_s = np.array([item.at_s for item in evidence])
        # Of strikes at one time, the first to come is put last: it is the one that a hold keeps.
        rank = np.empty_like(first)
        rank[np.argsort(-at_s, kind="stable")] = np.arange(len(evidence))[::-1]
        ring = (first[number] * len(self._zones) + zone) * 2 + outer
        order = np.argsort(ring * len(evidence) + rank[number])
        ring, number = ring[order], number[order]
        starts = [0, *(np.flatnonzero(ring[1:] != ring[:-1]) + 1).tolist()]
        numbers, times_s = number.tolist(), at_s[number].tolist()
        for key, a, b in zip(ring[starts].tolist(), starts, [*starts[1:], None], strict=True):
            volley, one = divmod(key // 2, len(self._zones))
            rule = NEAR_STRIKE if key % 2 else STRIKE
            volleys[volley].append((one, rule, numbers[a:b], times_s[a:b]))
        return volleys

    def _triggered(
        self, evidence: Sequence[Evidence], strikes: list[int]
    ) -> tuple[Numbers, Numbers, Numbers]:
        """Each strike with a zone that it triggers, and 1 if it is outside the warning radius."""
        number, zone, past_km = self._index.past_rings_km(_points(evidence, strikes))
        for pair in np.flatnonzero(~(np.abs(past_km) > _ROUNDING_KM)) // 2:
            rules = self._zones[zone[pair]]
            exact_km = rules.triggers.measure(evidence[number[pair]])[0]
            past_km[pair] = (
                exact_km - rules.zone.warning_radius_km,
                exact_km - rules.zone.watch_radius_km,
            )
        in_cloud = np.array([item.in_cloud for item in evidence])
        counts = (past_km[:, 1] <= 0) & (self._in_cloud[zone] | ~in_cloud[number])
        return number[counts], zone[counts], (past_km[counts, 0] > 0).astype(np.intp)


def _is_located_strike(item: Evidence) -> bool:
    placed = item.place is not None and item.zone is None
    return item.kind is EvidenceKind.STRIKE and placed and not item.range_km


def _points(evidence: Sequence[Evidence], numbers: list[int]) -> Points:
    rows = []
    for number in numbers:
        item = evidence[number]
        margin_km = item.range_km + item.uncertainty_km + _REACH_KM.get(item.kind, 0.0)
        rows += [(number, at.lat, at.lon, margin_km) for at in (item.place, *item.extent) if at]
    owner, lat, lon, margins_km = np.array(rows).T
    return Points(owner.astype(np.intp), lat, lon, margins_km)


def _volley_starts(evidence: Sequence[Evidence], strikes: list[int]) -> Iterator[int]:
    start, before = 0, None
    for position, number in enumerate(strikes):
        item = evidence[number]
        # The first of these changes wherever other evidence lies between two strikes.
        alike = number - position, item.sensor, item.model, item.lag_s
        if alike != before:
            start, before = number, alike
        yield start
