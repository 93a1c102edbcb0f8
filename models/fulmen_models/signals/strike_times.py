"""When lightning struck near a place."""

from fulmen_core.geometry import Floats, Place, great_circle_km
from fulmen_models.readers.records import Strikes


def near_s(strikes: Strikes, place: Place, radius_km: float) -> Floats:
    return strikes.time_s[
        great_circle_km(place.lat, place.lon, strikes.lat, strikes.lon) <= radius_km
    ]
