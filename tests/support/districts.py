"""A hub with too many zones to list, in districts across a continent. All of them are public."""

from fulmen_hub.console.accounts import Role
from support.continent import Continent
from support.servers import wait_for
from support.settings import EditedHub


def in_districts(count):
    """Each town is a group of 20 zones. Zone `i` is in district `i` modulo their number."""
    land = Continent(count)
    for zone, town in zip(land.zones, land.town_of, strict=True):
        zone |= {"group": f"District {town}", "public": True}
    return land


class Districts(EditedHub):
    def __init__(self, folder, broker, count=120, **keys):
        self.land = in_districts(count)
        super().__init__(folder, broker, self.land.toml(site="field", **keys))

    def __enter__(self):
        super().__enter__()
        self.operator = self.client(Role.OPERATOR.value)
        return self

    def order(self, kind, **more):
        return self.operator.post("/api/v1/actions", json={"kind": kind, **more})

    def at_level(self, level):
        return {name for name, state in self.hub.view.zones.items() if state.level == level}

    def members(self, group):
        return {zone.name for zone in self.hub.config.zones if zone.group == group}

    def begin_clear(self):
        self.calm(3700)
        wait_for(lambda: len(self.at_level("clear")) == len(self.hub.config.zones))
