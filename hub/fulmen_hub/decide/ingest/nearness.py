"""A quick estimate of how far strikes are from a site's zones. It never overestimates."""

from collections.abc import Sequence

from fulmen_core.geometry import Floats
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.zone_index import Numbers, ZoneIndex
from fulmen_models.readers.records import Strikes


class Nearness:
    def __init__(self, zones: Sequence[Zone]) -> None:
        self.dwell_s = max(zone.dwell_s for zone in zones)
        self.index = ZoneIndex(zones)

    def beyond_watch_km(self, strikes: Strikes) -> tuple[Floats, Numbers]:
        """How far each strike is outside every watch radius at least, and its nearest zone."""
        beyond_km, nearest = self.index.beyond_watch_km(strikes.lat, strikes.lon)
        if strikes.extent.astype(bool).any():
            beyond_km = strikes.nearest_km(lambda *at: self.index.beyond_watch_km(*at)[0])
        return beyond_km - strikes.uncertainty_km, nearest
