"""Narrowing a site's past settings to some of its zones."""

from collections.abc import Sequence
from dataclasses import replace

from fulmen_core.rules.policy import Zone
from fulmen_hub.store.record.levels import Wanted
from fulmen_hub.store.record.setups import Setup
from fulmen_hub.store.strikes import tile_of, tiles_around


def only(in_force: Sequence[Setup], wanted: Wanted) -> Sequence[Setup]:
    """The settings of the wanted zones, with the stations that lie around them."""
    if wanted is None:
        return in_force
    asked, narrowed = set(wanted), []
    for setup in in_force:
        zones = {key: zone for key, zone in setup.zones.items() if key in asked}
        tiles, sources = tiles_around(zones.values()), setup.sources
        if sources:
            stations = [one for one in sources.stations if tile_of(one.lat, one.lon) in tiles]
            sources = sources.model_copy(update={"stations": stations})
        narrowed += [replace(setup, zones=zones, sources=sources)] if zones else []
    return narrowed


def zones_in(narrowed: Sequence[Setup], wanted: Wanted) -> list[Zone] | None:
    """Every setting that the wanted zones had, or None for the whole site."""
    return None if wanted is None else [zone for one in narrowed for zone in one.zones.values()]
