"""The Geostationary Lightning Mapper on GOES: NOAA's public buckets, three files to the minute."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from fulmen_core.area import Area
from fulmen_core.clock import parse_time, to_datetime
from fulmen_core.geometry import EARTH_RADIUS_KM, Place
from fulmen_hub.providers.bucket import list_bucket
from fulmen_hub.providers.contract import Connection, Lightning
from fulmen_hub.providers.files import File, FileProvider
from fulmen_hub.providers.satellite import SatelliteFiles, downloaded_flashes, sees
from fulmen_models.readers.glm_geometry import NADIR_PIXEL_KM, margin_km

# GLM's files claim a view of 57.6 degrees, but it misses many flashes near that edge.
VIEW_DEG = 54.0
_FILE_S = 20.0
_START = re.compile(r"GLM-L2-LCFA_G\d\d_s(\d{13})\d_\w+\.nc$")
_BUCKET = "https://noaa-goes{}.s3.amazonaws.com"


class Goes(FileProvider[Lightning]):
    gives, kind, whole_view = "lightning", "strikes", True
    delay_s, every_s, pause_s = 60.0, 30.0, 5.0
    position_error_km = NADIR_PIXEL_KM
    terms, credit = "Public, with no restrictions", "NOAA"

    def __init__(self, side: str, region: str, lon: float, satellites: dict[str, int]) -> None:
        """`satellites` has the number of each, from the day on which it took over."""
        self.name, self.title, self.region = f"goes-{side}", f"GOES {side.title()}", region
        self.nadir = Place(0, lon)
        self.area = Area(lat=0, lon=lon, radius=f"{math.radians(VIEW_DEG) * EARTH_RADIUS_KM} km")
        self._buckets = {parse_time(day): _BUCKET.format(n) for day, n in satellites.items()}
        self.past_from_s, self.url = min(self._buckets), self._buckets[max(self._buckets)]

    def sees_all(self, area: Area) -> bool:
        return area == self.area or sees(self.nadir, area, VIEW_DEG)

    def error_km_at(self, place: Place) -> float:
        return float(margin_km(place.lat, place.lon, self.nadir))

    def files(self, connection: Connection, start_s: float, end_s: float) -> Iterator[File]:
        for hour_s in range(int(start_s // 3600) * 3600, int(end_s) + 1, 3600):
            prefix = to_datetime(hour_s).strftime("GLM-L2-LCFA/%Y/%j/%H/")
            bucket = self._bucket(connection.url, hour_s)
            for entry in list_bucket(connection.http, bucket, prefix, fresh_s=self.pause_s):
                if stamp := _START.search(entry.key):
                    start = datetime.strptime(stamp[1], "%Y%j%H%M%S").replace(tzinfo=UTC)
                    name, from_s = entry.key.rpartition("/")[2], start.timestamp()
                    yield File(name, entry.url, from_s, from_s + _FILE_S, entry.size_bytes)

    def read(self, connection: Connection, file: File, body: bytes) -> Lightning:
        flashes = downloaded_flashes(file.name, body)
        files = connection.kept(SatelliteFiles, connection.area)
        return files.lightning(file.name, flashes, VIEW_DEG)

    def _bucket(self, url: str, time_s: float) -> str:
        began_s = [from_s for from_s in self._buckets if from_s <= time_s]
        return self._buckets[max(began_s)] if began_s and url == self.url else url


GOES_EAST = Goes("east", "the Americas", -75.2, {"2018-03-01": 16, "2025-04-07": 19})
GOES_WEST = Goes(
    "west", "western North America and the Pacific", -137.0, {"2019-02-12": 17, "2023-01-04": 18}
)
