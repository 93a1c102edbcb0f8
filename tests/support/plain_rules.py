"""The rules in their plain form: no index, no sifting, no cohorts and no short cuts in geometry."""

import math
from dataclasses import replace

import numpy as np
import shapely

from fulmen_core.geometry import great_circle_km
from fulmen_core.rules.coverage import CoverageLog
from fulmen_core.rules.inputs import Covering, Evidence, EvidenceKind
from fulmen_core.rules.zone import ZoneRules
from fulmen_core.units import MILL_REACH_KM


class PlainRules:
    """Every piece of evidence is tried on every zone, and every zone is reviewed by itself."""

    def __init__(self, zones, sources):
        present = sorted({source.kind for source in sources}) or list(Covering)
        keep_s = 2 * max(max(zone.dwell_s, zone.field_dwell_s or 0) for zone in zones)
        self.log = CoverageLog(sources, keep_s)
        self.zones = {z.name: ZoneRules(z, sources, z.requires or present, self.log) for z in zones}
        self._reviewed_s = -math.inf

    def step(self, inputs, now_s, *, may_fall=True, unread=False, urgent=False):
        evidence = []
        for item in inputs:
            if isinstance(item, Evidence):
                evidence.append(replace(item, at_s=min(item.at_s, now_s)))
            else:
                self.log.record(item, now_s)
        released = any(item.kind is EvidenceKind.RELEASE for item in evidence)
        due = urgent or released or math.floor(now_s) > self._reviewed_s
        self._reviewed_s = math.floor(now_s)
        for rules in self.zones.values():
            for item in evidence:
                rules.take(item, now_s)
            if due:
                rules.review(now_s, may_fall, unread)


def spans(area, zone, margin_km):
    grown = shapely.Polygon(np.column_stack(area.plane.to_km(*zone.outline(margin_km))))
    return area.centre_distance_km(zone.centre) <= area.extent_km and area.shape.covers(grown)


def mill_teams(zone, mills):
    """Every cell of the zone is tried with every mill. `mills` has each one's place by name."""
    near = {name: at for name, at in mills.items() if zone.distance_km(at) <= MILL_REACH_KM}
    if not near:
        return [[]]
    steps, size_km = np.linspace(-zone.extent_km, zone.extent_km, 40, retstep=True)
    east_km, north_km = (axis.ravel() for axis in np.meshgrid(steps, steps))
    slack_km = size_km / math.sqrt(2)
    touching = shapely.distance(zone.shape, shapely.points(east_km, north_km)) <= slack_km
    cells = zone.plane.to_degrees(east_km[touching], north_km[touching])
    lat, lon = np.array([(at.lat, at.lon) for at in near.values()]).T[:, :, None]
    sees_all = great_circle_km(lat, lon, *zone.outline()).max(axis=1) <= MILL_REACH_KM
    sees = (great_circle_km(lat, lon, *cells) + slack_km <= MILL_REACH_KM) | sees_all[:, None]
    smallest = []
    for group in sorted(np.unique(sees.T, axis=0), key=np.count_nonzero):
        names = {name for name, member in zip(near, group, strict=True) if member}
        if not any(other <= names for other in smallest):
            smallest.append(names)
    return [sorted(names) for names in smallest]
