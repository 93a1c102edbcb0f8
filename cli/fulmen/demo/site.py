"""The demo's airfield."""

from pathlib import Path
from typing import Any

from fulmen_core.geometry import Place, Plane
from fulmen_core.settings import validate
from fulmen_hub.settings.hub import HubConfig

ORIGIN = Place(28.1, -81.4)
SITE = "demo"
FEED = "strikes"
# Kilometres east and north of the origin.
_STATIONS = {
    "tower": (0.3, 0.2),
    "west": (-6.0, -0.5),
    "north": (-1.5, 6.0),
    "east": (6.5, 2.0),
    "south": (1.0, -6.0),
    "quarry": (8.5, -5.0),
}
_RAMP = [(-1.6, -0.9), (1.3, 0.1), (1.0, 1.0), (-1.9, 0.0)]


def _degrees(east_km: float, north_km: float) -> tuple[float, float]:
    lat, lon = Plane(ORIGIN).to_degrees(east_km, north_km)
    return round(float(lat), 5), round(float(lon), 5)


def _at(east_km: float, north_km: float) -> dict[str, Any]:
    return dict(zip(("lat", "lon"), _degrees(east_km, north_km), strict=True))


def demo_config(folder: Path, broker_port: int, console_port: int | None) -> HubConfig:
    table = {
        "site": SITE,
        "title": "Simulated airfield",
        "time_zone": "America/New_York",
        "broker": {"port": broker_port},
        "console": {"enabled": False} if console_port is None else {"port": console_port},
        "zone": [
            {"name": "ramp", "title": "Ramp", "polygon": [_degrees(*km) for km in _RAMP]},
            {"name": "fuel-farm", "title": "Fuel farm", **_at(7.0, 5.5), "radius": "600 m"},
            {"name": "quarry", "title": "Quarry", **_at(11.0, -8.0), "radius": "1 km"},
        ],
        "station": [{"name": name, **_at(*km)} for name, km in _STATIONS.items()],
        "feed": [{"name": FEED, "area": {**_at(0, 0), "radius": "250 km"}}],
    }
    return validate(HubConfig, table, "the demo", folder)
