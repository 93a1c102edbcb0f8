"""The radii that a hub had at each time, so that a change of preset does not rewrite its past."""

import math
from collections.abc import Iterator

from sqlalchemy import Connection

from fulmen_core.rules.identity import zone_ids
from fulmen_core.rules.policy import PRESETS, Zone
from fulmen_core.units import distance_km
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.history import Period
from fulmen_hub.store.queries import END_OF_TIME_S
from fulmen_hub.store.record.setups import setup_at, setups

_RADII = ("warning_radius", "watch_radius")


def configs_by_time(
    connection: Connection, config: HubConfig, start_s: float, end_s: float
) -> Iterator[tuple[float, HubConfig]]:
    """`config` from `start_s`, and again from each time that a zone's radii changed.

    A radius that `config` leaves to the preset is the one that the hub then had.
    """
    latest = setup_at(connection, config.site, END_OF_TIME_S - 1)
    ids = zone_ids(config.zones, latest.zones if latest else {})
    zones, since_s = config.zones, start_s
    for index, setup in enumerate(setups(connection, config.site, Period(start_s, end_s))):
        then = [
            _with_radii_of(stored, today) if (stored := setup.zones.get(ids[today.name])) else last
            for today, last in zip(config.zones, zones, strict=True)
        ]
        if index and [zone.version for zone in then] != [zone.version for zone in zones]:
            yield since_s, config.model_copy(update={"zones": zones})
            since_s = setup.start_s
        zones = then
    yield since_s, config.model_copy(update={"zones": zones})


def _with_radii_of(stored: Zone, zone: Zone) -> Zone:
    if stored.preset != zone.preset:
        return zone
    keys, then = (one.model_dump(by_alias=True, exclude_none=True) for one in (zone, stored))
    for key in _RADII:
        if math.isclose(distance_km(keys[key]), distance_km(PRESETS[zone.preset][key])):
            keys[key] = then[key]
    keys["watch_radius"] = max((keys[key] for key in _RADII), key=distance_km)
    return Zone.model_validate(keys)
