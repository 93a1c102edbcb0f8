"""Which zone is which, when names change."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol

from fulmen_core.rules.policy import Zone

_LONGEST_STEM = 58


class KnownZone(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def ground(self) -> str: ...


def zone_ids(
    zones: Sequence[Zone],
    before: Mapping[str, KnownZone],
    earlier_names: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Each zone's id, by its name. `before` has the zones as they last were, by id.

    A zone has the first of these that no other zone has: its written `id`, the id that its name
    had, the id of the one zone that has gone from the same ground, the id that `earlier_names`
    gives for its name, its name, and its name with a number.
    """
    ids = {zone.name: zone.id for zone in zones if zone.id}
    taken = set(ids.values())

    def give(name: str, wanted: str | None) -> None:
        if wanted and name not in ids and wanted not in taken:
            ids[name] = wanted
            taken.add(wanted)

    by_name = {zone.name: key for key, zone in before.items()}
    for zone in zones:
        give(zone.name, by_name.get(zone.name))
    gone, new = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for key in before.keys() - taken:
        gone[before[key].ground].append(key)
    for zone in zones:
        new[zone.ground] += [zone.name] * (zone.name not in ids)
    for ground, names in new.items():
        if len(names) == len(gone[ground]) == 1:
            give(names[0], gone[ground][0])
    for zone in zones:
        give(zone.name, (earlier_names or {}).get(zone.name))
    for zone in zones:
        give(zone.name, zone.name)
    for zone in zones:
        numbers = itertools.count(2)
        while zone.name not in ids:
            give(zone.name, f"{zone.name[:_LONGEST_STEM]}-{next(numbers)}")
    return {zone.name: ids[zone.name] for zone in zones}
