"""Which sources can cover a zone, and which of them must work together."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from fulmen_core.area import Area
from fulmen_core.geometry import Floats, Place, great_circle_km
from fulmen_core.rules.inputs import Covering, Source
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.zone_index import ZoneIndex
from fulmen_core.units import MILL_REACH_KM

_CELLS_ACROSS = 40
_ROUNDING_KM = 1e-3


def nearby_sources(zones: Sequence[Zone], sources: Sequence[Source]) -> list[Sequence[Source]]:
    """For each zone, the sources in their order, without mills that are too far from it."""
    mills = {n: one.sees for n, one in enumerate(sources) if isinstance(one.sees, Place)}
    if len(zones) < 2 or not mills:
        return [sources] * len(zones)
    feeds = [number for number in range(len(sources)) if number not in mills]
    found, numbers = [feeds[:] for _ in zones], list(mills)
    lat, lon = np.transpose([(at.lat, at.lon) for at in mills.values()])
    for mill, zone in np.transpose(ZoneIndex(zones).near(lat, lon, MILL_REACH_KM)).tolist():
        found[zone].append(numbers[mill])
    return [[sources[number] for number in sorted(own)] for own in found]


def teams(zone: Zone, sources: Iterable[Source], kind: Covering) -> list[list[str]]:
    """Groups the sources of one kind. The zone is covered while one in each group covers."""
    seeing = {source.name: source.sees for source in sources if source.kind is kind}
    if kind is Covering.MILLS:
        return _mill_teams(zone, {k: v for k, v in seeing.items() if isinstance(v, Place)})
    return [
        [
            name
            for name, area in seeing.items()
            if not isinstance(area, Area) or area.spans(zone, zone.watch_radius_km)
        ]
    ]


def _mill_teams(zone: Zone, mills: Mapping[str, Place]) -> list[list[str]]:
    near = {name: at for name, at in mills.items() if zone.distance_km(at) <= MILL_REACH_KM}
    surely_km = MILL_REACH_KM - zone.extent_km - _ROUNDING_KM
    whole = {name for name, at in near.items() if zone.centre_distance_km(at) <= surely_km}
    partial = {name: at for name, at in near.items() if name not in whole}
    if not partial:
        return [sorted(whole)]
    lat, lon = np.array([(at.lat, at.lon) for at in partial.values()]).T[:, :, None]
    sees_all = np.max(great_circle_km(lat, lon, *zone.outline()), axis=1) <= MILL_REACH_KM
    east_km, north_km, slack_km = _cells(zone.shape, zone.extent_km)
    away_km = great_circle_km(lat, lon, *zone.plane.to_degrees(east_km, north_km))
    sees_cell = (away_km + slack_km <= MILL_REACH_KM) | sees_all[:, None]
    # Neighbouring cells are mostly seen by the same mills.
    differs = np.append(True, (sees_cell[:, 1:] != sees_cell[:, :-1]).any(axis=0))
    groups = set(map(tuple, sees_cell[:, differs].T.tolist()))
    smallest: list[set[str]] = []
    for group in sorted(groups, key=lambda group: (sum(group), group)):
        names = {name for name, member in zip(partial, group, strict=True) if member}
        if not any(other <= names for other in smallest):
            smallest.append(names)
    return [sorted(whole | names) for names in smallest]


@lru_cache(maxsize=100)
def _cells(shape: Any, extent_km: float) -> tuple[Floats, Floats, float]:
    """Centres of squares that tile a shape, and the distance from a centre to a corner."""
    steps, size_km = np.linspace(-extent_km, extent_km, _CELLS_ACROSS, retstep=True)
    east_km, north_km = (axis.ravel() for axis in np.meshgrid(steps, steps))
    slack_km = float(size_km) / math.sqrt(2)
    touching = shapely.contains_xy(shape, east_km, north_km)
    beside = ~touching & shapely.contains_xy(
        shape.buffer(2 * slack_km + _ROUNDING_KM), east_km, north_km
    )
    points = shapely.points(east_km[beside], north_km[beside])
    touching[beside] = shapely.distance(shape, points) <= slack_km
    return east_km[touching], north_km[touching], slack_km
