"""The street and aerial maps that `[console] map` can name. Browsers fetch them, never the hub."""

from pydantic import Field

from fulmen_core.messages import Payload


class TileProvider(Payload):
    name: str
    title: str
    url: str
    max_zoom: int = Field(description="Closer than this, its tiles are enlarged.")
    aerial: bool
    credit: str
    link: str = Field(description="Where its terms are.")
    terms: str


_PROVIDERS = (
    TileProvider(
        name="streets",
        title="Streets, worldwide (OpenStreetMap)",
        url="https://tile.openstreetmap.org/{z}/{x}/{y}.png",
        max_zoom=19,
        aerial=False,
        credit="© OpenStreetMap contributors",
        link="https://www.openstreetmap.org/copyright",
        terms="Free for light use. It runs on donations, and may block a user without notice.",
    ),
    TileProvider(
        name="aerial-us",
        title="Aerial photographs, United States (USGS)",
        url="https://basemap.nationalmap.gov/arcgis/rest/services/USGSImageryOnly/MapServer"
        "/tile/{z}/{y}/{x}",
        max_zoom=16,
        aerial=True,
        credit="U.S. Geological Survey, The National Map",
        link="https://www.usgs.gov/information-policies-and-instructions/copyrights-and-credits",
        terms="Free, and in the public domain.",
    ),
    TileProvider(
        name="satellite",
        title="Satellite pictures at 10 m, worldwide (EOX; not for commercial use)",
        url="https://tiles.maps.eox.at/wmts/1.0.0/s2cloudless-2020_3857/default/g/{z}/{y}/{x}.jpg",
        max_zoom=14,
        aerial=True,
        credit="EOxCloudless https://cloudless.eox.at by EOX IT Services GmbH"
        " (Contains modified Copernicus Sentinel data 2020)",
        link="https://cloudless.eox.at/documentation/license",
        terms="Free for non-commercial use (CC BY-NC-SA 4.0). A business needs EOX's licence.",
    ),
)
TILE_PROVIDERS = {provider.name: provider for provider in _PROVIDERS}
