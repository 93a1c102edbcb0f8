"""The National Weather Service's hourly chance of thunder."""

import functools
from collections.abc import Callable

from pydantic import BaseModel, Field

from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.rules.policy import Zone
from fulmen_hub.providers.contract import Connection
from fulmen_hub.providers.http import RateLimit, Reply
from fulmen_hub.providers.points import RETRY_S, PointProvider, degrees
from fulmen_models.day_ahead.answers import PointAnswer, parsed, read_nws
from fulmen_models.readers.document import Document

# South, north, west and east. A box holds more than the NWS serves, and there it answers 404.
_BOXES = (
    (24.3, 49.4, -125.0, -66.8),
    (51.0, 71.6, -180.0, -129.9),
    (18.8, 22.4, -160.4, -154.7),
    (17.6, 18.6, -68.0, -64.5),
    (13.2, 15.4, 144.5, 146.0),
)
# The NWS now and then moves its grids, so a place's grid point is looked up again.
_GRID_POINT_LASTS_S = 86_400.0


class _GridPoint(BaseModel):
    office: str = Field(alias="gridId", pattern=r"^[A-Z]{3}$")
    x: int = Field(alias="gridX")
    y: int = Field(alias="gridY")


class _Point(BaseModel):
    properties: _GridPoint


class Nws(PointProvider):
    name = "nws"
    title = "National Weather Service"
    url = "https://api.weather.gov"
    region = "the United States"
    countries = ("US", "PR", "VI", "GU", "MP")
    area = None
    # Each office renews its forecast at least twice a day.
    delay_s = 18 * 3600.0
    every_s = 900.0
    terms = "Free for any use."
    credit = "National Weather Service"
    # It publishes no figure, and asks for reasonable use.
    limits = (RateLimit(60, 60.0),)

    def sees(self, zone: Zone) -> bool:
        lat, lon = zone.centre.lat, zone.centre.lon
        return any(s <= lat <= n and w <= lon <= e for s, n, w, e in _BOXES)

    def asker(self, connection: Connection) -> Callable[[Place], Reply]:
        @functools.lru_cache(maxsize=len(connection.zones))
        def grid_point(place: Place, _day: float) -> str:
            position = f"{degrees(place.lat)},{degrees(place.lon)}"
            url = f"{connection.url}/points/{position}"
            reply = connection.http.get(url, accept=(200, 404), fresh_s=RETRY_S / 2)
            if reply.status == 404:
                raise InputError(f"{self.title} does not forecast for {position}")
            document = Document(f"the answer for {position}", reply.body)
            point = parsed(_Point, document, "one of the NWS's grid points").properties
            return f"{connection.url}/gridpoints/{point.office}/{point.x},{point.y}"

        def ask(place: Place) -> Reply:
            url = grid_point(place, connection.http.clock() // _GRID_POINT_LASTS_S)
            return connection.http.get(url, fresh_s=RETRY_S / 2)

        return ask

    def read(self, document: Document) -> PointAnswer:
        return read_nws(document)
