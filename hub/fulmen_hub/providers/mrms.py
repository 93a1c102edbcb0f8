"""NOAA's Multi-Radar Multi-Sensor mosaics: the echo at -10 C, and the strongest in each column."""

import statistics
from collections.abc import Sequence
from datetime import UTC, datetime

from fulmen_core.area import Area
from fulmen_core.area_cache import remembered
from fulmen_core.rules.policy import Zone
from fulmen_hub.providers.contract import Connection
from fulmen_hub.providers.mosaics import MosaicProvider

# Where the radars reach. The first is drawn inside what a real composite covers. The others are
# drawn around the radars, within their domains' grids.
# fmt: off
_DOMAINS = {
    "CONUS": Area(polygon=[
        (51, -126), (54, -120), (54, -103), (51, -100), (50.5, -80), (49, -78), (46.5, -76),
        (48.5, -70), (48, -62), (44, -62), (41, -67), (34, -74), (28, -77), (23, -78), (23, -85),
        (27.5, -86), (27.5, -93), (24, -95), (24, -101), (29, -105), (29.5, -113), (31, -120),
        (39, -128), (48, -128),
    ]),
    "ALASKA": Area(polygon=[
        (67, -170), (67.5, -143), (61, -139), (59.5, -132), (54.5, -130.5), (54.5, -139),
        (57.5, -143), (56, -160), (59, -167),
    ]),
    "HAWAII": Area(polygon=[(24, -162), (23, -154), (17.5, -153), (17.5, -157), (20, -162)]),
    "CARIB": Area(lat=18.1, lon=-66.1, radius="300 km"),
    "GUAM": Area(lat=13.5, lon=144.8, radius="300 km"),
}
# fmt: on


class Mrms(MosaicProvider):
    name = "mrms"
    title = "NOAA's MRMS composite"
    product = "MergedReflectivityQCComposite_00.50"
    url = "https://noaa-mrms-pds.s3.amazonaws.com"
    region = "the United States, southern Canada, Puerto Rico and Guam"
    area = _DOMAINS["CONUS"]
    every_s = published_after_s = 120.0
    pause_s = 10.0
    position_error_km = 1.0
    terms = "Free for any use"
    credit = "NOAA Multi-Radar Multi-Sensor system"
    past_from_s = datetime(2020, 10, 14, tzinfo=UTC).timestamp()
    stamp, endings = "%Y%m%d-%H%M%S", (".grib2.gz",)

    def area_for(self, zones: Sequence[Zone]) -> Area:
        return _DOMAINS[remembered(_domain, zones)]

    def folder(self, connection: Connection, day: datetime) -> tuple[str, str]:
        domain = remembered(_domain, connection.zones)
        return connection.url, f"{domain}/{self.product}/{day:%Y%m%d}/MRMS_{self.product}_"


class MrmsAloft(Mrms):
    name = "mrms-aloft"
    title = "NOAA's MRMS at -10 C"
    product = "Reflectivity_-10C_00.50"


def _domain(zones: Sequence[Zone]) -> str:
    """The one that is nearest to most of the zones."""
    nearest = [
        min(_DOMAINS, key=lambda name: _DOMAINS[name].distance_km(zone.centre)) for zone in zones
    ]
    return statistics.mode(nearest)
