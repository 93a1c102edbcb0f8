"""Which zone carries on from which, after a restart or a change of settings."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from fulmen_core.rules.identity import zone_ids
from fulmen_core.rules.inputs import EvidenceKind
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.triggers import Trigger
from fulmen_core.rules.zone import ZoneRules
from fulmen_core.rules.zone_index import ZoneIndex
from fulmen_hub.messages.checkpoint import SavedZone, SavedZones


class _Known(NamedTuple):
    name: str
    ground: str


class Succession:
    """`old_names` has the name that each zone had in `saved`, if it was there."""

    def __init__(self, saved: SavedZones, zones: Sequence[Zone]) -> None:
        self.saved, self._zones = saved, {zone.name: zone for zone in zones}
        # An earlier version saved only a zone's centre.
        grounds = {zone.centre: zone.ground for zone in zones}
        known = {
            one.id or name: _Known(
                name, one.ground or (one.centre and grounds.get(one.centre)) or ""
            )
            for name, one in saved.zones.items()
        }
        earlier = {one.name: key for key, one in saved.removed.items()}
        earlier |= {name: key for name, (key, _) in saved.old_topics.items()}
        self.ids = zone_ids(zones, known, earlier)
        self.saved_ids = {one.name: key for key, one in known.items()}
        self.names = {key: name for name, key in self.ids.items()}
        self.old_names = {k: known[key].name for k, key in self.ids.items() if key in known}
        self._topics = defaultdict[str, list[str]](list)
        for name, (key, _) in saved.old_topics.items():
            self._topics[key].append(name)
        self._added = [name for name in self._zones if name not in self.old_names]
        self._newcomers = [
            zone
            for name, zone in self._zones.items()
            if not (before := self.before(name)) or before.centre not in (None, zone.centre)
        ]

    def before(self, name: str) -> SavedZone | None:
        return self.saved.zones.get(self.old_names.get(name, ""))

    def is_changed(self, rules: ZoneRules) -> bool:
        """Whether evidence that was harmless to the zone before may be a trigger to it now."""
        if (before := self.before(rules.zone.name)) is None:
            return True
        if before.criteria:
            return before.criteria != rules.zone.criteria
        return before.basis != rules.basis

    def heirs(self, old: str) -> list[str]:
        """The zones that take on a saved zone's holds.

        Those are itself, any zone that has one of its topics, and any that has taken its place.
        """
        return self._heirs(self.saved_ids[old], old, self.saved.zones[old]) or self._added

    def require(self, rules: ZoneRules) -> None:
        """A zone that names no `requires` goes on without a kind of source that is new."""
        name = rules.zone.name
        before = self.before(name) or self.saved.removed.get(self.ids[name])
        if before and before.requires and not rules.zone.requires:
            rules.go_on_with(before.requires)

    def carry_waits(self, zones: Mapping[str, ZoneRules], now_s: float) -> None:
        """A zone that is new or changed has seen no evidence from before now."""
        waits = [one for one in self.saved.zones.values() if one.judged_for_s is not None]
        latest = min(waits, key=lambda one: one.judged_for_s or 0.0, default=None)
        for name, rules in zones.items() if self.saved.zones else ():
            self.require(rules)
            before = self.before(name)
            if (waiting := before or latest) and waiting.judged_for_s is not None:
                rules.wait_a_dwell(now_s - waiting.judged_for_s, waiting.waiting_because)
            if self.is_changed(rules):
                rules.evidence_since_s = now_s
            elif before and before.evidence_for_s is not None:
                rules.evidence_since_s = max(rules.evidence_since_s, now_s - before.evidence_for_s)

    def carry_holds(
        self, zones: Mapping[str, ZoneRules], saved_wall_s: float, now_s: float
    ) -> None:
        for _, before, heirs in self._holding():
            for name in heirs:
                zones[name].sheltering |= before.sheltering
        for _, heir, holds in self.passing_holds():
            zones[heir].restore(dated(holds, saved_wall_s), now_s)

    def passing_holds(self) -> Iterator[tuple[str, str, list[Trigger]]]:
        """Holds, with the name of the zone that had them and of one that takes them on."""
        for_all: dict[str, tuple[str, Trigger]] = {}
        for old, before, heirs in self._holding():
            yield from ((old, heir, before.holds) for heir in heirs if before.holds)
            for hold in (hold for hold in before.holds if hold.all_zones):
                if hold.key not in for_all or hold.until_s > for_all[hold.key][1].until_s:
                    for_all[hold.key] = old, hold
        for old, hold in for_all.values():
            yield from ((old, heir, [hold]) for heir in self._added)

    def _holding(self) -> Iterator[tuple[str, SavedZone, list[str]]]:
        for name, zone in self.saved.zones.items():
            if zone.holds or zone.sheltering:
                yield name, zone, self.heirs(name)
        for key, removed in self.saved.removed.items():
            if removed.holds:
                yield removed.name, removed, self._heirs(key, removed.name, removed)
            elif key in self.names:
                yield removed.name, removed, [self.names[key]]

    def _heirs(self, key: str, name: str, before: SavedZone) -> list[str]:
        itself = self.names.get(key)
        found = [k for k in (itself, name, *self._topics[key]) if k and k in self._zones]
        if before.centre and not (itself and self._zones[itself].centre == before.centre):
            _, numbers = self._index.watching([before.centre.lat], [before.centre.lon])
            found += [
                zone.name
                for zone in (self._newcomers[number] for number in sorted(numbers))
                if zone.distance_km(before.centre) <= zone.watch_radius_km
            ]
        return list(dict.fromkeys(found))

    @cached_property
    def _index(self) -> ZoneIndex:
        return ZoneIndex(self._newcomers)


def dated(holds: Sequence[Trigger], saved_wall_s: float) -> list[Trigger]:
    """Saved holds, each with the time to show for it."""
    return [named(replace(one, wall_s=one.wall_s or saved_wall_s + one.at_s)) for one in holds]


def named(hold: Trigger) -> Trigger:
    """A manual hold that was stored or published with no id gets one."""
    if hold.rule != EvidenceKind.MANUAL_HOLD or hold.hold:
        return hold
    return replace(hold, hold=f"{zlib.crc32(f'{hold.source} {hold.text}'.encode()):08x}")
