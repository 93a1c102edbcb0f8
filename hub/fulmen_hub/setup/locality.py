"""The time zone, country and unit of distance at a position, from tables that need no network."""

from dataclasses import dataclass
from importlib import resources
from typing import Literal
from zoneinfo import available_timezones

import tzfpy

from fulmen_core.geometry import Place

# Where road signs are in miles: the United States and Britain with their territories, and Liberia.
_IN_MILES = ("US", "PR", "VI", "GU", "MP", "AS", "GB", "IM", "JE", "GG", "KY", "VG", "FK", "LR")


@dataclass(frozen=True)
class Locality:
    """`country` is an ISO 3166 code, or None at sea."""

    time_zone: str
    country: str | None

    @property
    def distance_unit(self) -> Literal["km", "mi"]:
        return "mi" if self.country in _IN_MILES else "km"


def locality_of(place: Place) -> Locality:
    zone = tzfpy.get_tz(place.lon, place.lat)
    table = resources.files("tzdata").joinpath("zoneinfo", "zone.tab").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    country = next((row[0] for row in rows if row[2] == zone), None)
    return Locality(zone if zone in available_timezones() else "UTC", country)
