"""A seeded continent: zones in towns from coast to coast, and storms that move over some."""

import json

import numpy as np

from fulmen_core.geometry import EARTH_RADIUS_KM
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.readers.records import Strikes

SOUTH, NORTH, WEST, EAST = 28.0, 48.0, -122.0, -72.0
FEED = {"name": "net", "area": {"lat": 38.0, "lon": -97.0, "radius": "3200 km"}}
ZONES_PER_TOWN = 20
_TOWN_KM, _CELL_KM = 15.0, 6.0
_KM_PER_DEGREE = np.radians(EARTH_RADIUS_KM)


def _moved(lat, lon, east_km, north_km):
    return (
        lat + north_km / _KM_PER_DEGREE,
        lon + east_km / _KM_PER_DEGREE / np.cos(np.radians(lat)),
    )


def _toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(one)}" for key, one in value.items()) + " }"
    return json.dumps(value)


def _lines(table):
    return "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())


class Continent:
    """`zones` are `[[zone]]` tables, called z0, z1 and so on. Every fifth is a polygon.

    Zone `i` lies in town `town_of[i]`. A storm cell starts on each of the first `stormy` share of
    the towns, and as many start in open country. All move north-east at about 40 km/h.
    """

    def __init__(self, count=2000, seed=0, stormy=0.3):
        rng, self._seed = np.random.default_rng(seed), seed
        towns = -(-count // ZONES_PER_TOWN)
        self.towns = rng.uniform((SOUTH, WEST), (NORTH, EAST), (towns, 2))
        self.town_of = np.arange(count) % towns
        offsets_km = rng.normal(0, _TOWN_KM, (2, count))
        self.lat, self.lon = _moved(*self.towns[self.town_of].T, *offsets_km)
        self.zones = [self._zone(index, rng) for index in range(count)]
        self.stormy_towns = max(1, round(stormy * towns))
        country = rng.uniform((SOUTH, WEST), (NORTH, EAST), (self.stormy_towns, 2))
        self._cells = np.vstack([self.towns[: self.stormy_towns], country])
        self._km_per_s = rng.normal((35, 15), 8, (len(self._cells), 2)) / 3600

    def _zone(self, index, rng):
        lat, lon = self.lat[index], self.lon[index]
        table = {"name": f"z{index}", "title": f"Town {self.town_of[index]} site {index}"}
        if index % 5 < 4:
            radius = f"{rng.integers(0, 9) * 100} m"
            return table | {
                "lat": round(lat.item(), 5),
                "lon": round(lon.item(), 5),
                "radius": radius,
            }
        corners = rng.integers(6, 25)
        turn, km = np.linspace(0, 2 * np.pi, corners, endpoint=False), rng.uniform(0.5, 2, corners)
        ring = np.column_stack(_moved(lat, lon, km * np.sin(turn), km * np.cos(turn)))
        return table | {"polygon": ring.round(5).tolist()}

    def config(self, **keys):
        """The site `land`, with the feed `net`, which someone publishes. `keys` replace any key."""
        return HubConfig.model_validate({"site": "land", "zone": self.zones, "feed": [FEED]} | keys)

    def toml(self, **keys):
        """The same as the text of a hub.toml."""
        keys = {"site": "land", "zone": self.zones, "feed": [FEED]} | keys
        lists = {key: keys.pop(key) for key in ("zone", "feed", "station") if key in keys}
        tables = (f"\n[[{key}]]\n{_lines(table)}" for key in lists for table in lists[key])
        return _lines(keys) + "".join(tables)

    def strikes(self, start_s, end_s, per_second=5000.0, began_s=None):
        """The strikes of a period, from storms that set out at `began_s`, or else at its start."""
        rng = np.random.default_rng([self._seed, round(start_s * 1000)])
        count = round((end_s - start_s) * per_second)
        time_s = np.sort(rng.uniform(start_s, end_s, count))
        cell = rng.integers(0, len(self._cells), count)
        moving_s = time_s - (start_s if began_s is None else began_s)
        away_km = self._km_per_s[cell].T * moving_s + rng.normal(0, _CELL_KM, (2, count))
        lat, lon = _moved(*self._cells[cell].T, *away_km)
        in_cloud = rng.random(count) < 0.75
        return Strikes(time_s.round(3), lat.round(4), lon.round(4), in_cloud, np.full(count, 0.25))
