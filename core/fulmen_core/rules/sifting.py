"""Picking out of a flood of strikes the few that decide a zone's level."""

from collections.abc import Callable, Sequence

import numpy as np

from fulmen_core.rules.inputs import Evidence, EvidenceKind
from fulmen_core.rules.policy import Zone

# Below this, trying each strike is quicker than setting up arrays.
_FLOOD = 16
# NumPy and scalar arithmetic round differently, so a strike this near a ring is always kept.
_ROUNDING_KM = 1e-6


def by_zone(evidence: Sequence[Evidence]) -> Callable[[Zone], Sequence[Evidence]]:
    """Returns a function that gives the evidence that can matter to a zone, in the same order.

    Strikes are grouped by kind of sensor, by ring (warning or watch) and by second. Only the first
    and last of each group can matter.
    """
    located = np.array([_is_located_strike(item) for item in evidence], bool)
    if located.sum() < _FLOOD:
        return lambda _: evidence
    numbers, others = np.flatnonzero(located), np.flatnonzero(~located)
    strikes = [evidence[number] for number in numbers.tolist()]
    points = [(p.lat, p.lon) for one in strikes for p in (one.place, *one.extent) if p]
    lat, lon = np.transpose(points)
    counts = np.array([1 + len(one.extent) for one in strikes])
    at_s, margin_km = np.transpose([(one.at_s, one.uncertainty_km) for one in strikes])
    in_cloud = np.array([one.in_cloud for one in strikes])
    sensor = np.unique([one.sensor for one in strikes], return_inverse=True)[1]
    firsts, margins_km = np.cumsum(counts) - counts, np.repeat(margin_km, counts)

    def concerning(zone: Zone) -> list[Evidence]:
        reach_km = zone.watch_radius_km + _ROUNDING_KM
        away_km = zone.distances_km(lat, lon, reach_km + margins_km)
        away_km = np.minimum.reduceat(away_km, firsts) - margin_km
        near = np.flatnonzero((away_km <= reach_km) & (zone.in_cloud | ~in_cloud))
        past_km = away_km[near, None] - (zone.warning_radius_km, zone.watch_radius_km)
        ring = past_km[:, 0] > 0
        order = np.lexsort((at_s[near], ring, sensor[near]))
        groups = np.column_stack([sensor[near], ring, np.floor(at_s[near])])[order]
        inner = np.zeros(len(near), bool)
        inner[order[1:-1]] = (groups[:-2] == groups[2:]).all(axis=1)
        kept = near if (np.abs(past_km) <= _ROUNDING_KM).any() else near[~inner]
        return [evidence[number] for number in np.union1d(others, numbers[kept])]

    return concerning


def _is_located_strike(item: Evidence) -> bool:
    return (
        item.kind is EvidenceKind.STRIKE and bool(item.place) and not (item.range_km or item.zone)
    )
