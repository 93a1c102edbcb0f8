"""Weather services' forecasts for places, kept as files between the feeds and the day ahead."""

from collections.abc import Container
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from fulmen_core.files import write_atomically
from fulmen_core.geometry import Place
from fulmen_hub.settings.feeds import ThunderSource
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.day_ahead.risk import RiskForecast

_FORMAT = TypeAdapter(RiskForecast)


class PointForecastFolder:
    """One feed's newest forecast for each place. `places` has the place of each zone."""

    def __init__(self, config: HubConfig, feed: ThunderSource) -> None:
        self._folder = config.state_dir / "point_forecasts" / feed.name
        self.places = feed.places(config.zones)

    def put(self, place: Place, forecast: RiskForecast) -> None:
        write_atomically(self._path(place), _FORMAT.dump_json(forecast))

    def get(self, place: Place) -> RiskForecast | None:
        """None if there is no file for the place, or it is damaged."""
        try:
            return _FORMAT.validate_json(self._path(place).read_bytes())
        except (OSError, ValidationError):
            return None

    def by_zone(self, only: Container[str] | None = None) -> dict[str, RiskForecast]:
        places = {zone: at for zone, at in self.places.items() if only is None or zone in only}
        stored = {place: self.get(place) for place in set(places.values())}
        return {zone: one for zone, place in places.items() if (one := stored[place])}

    def _path(self, place: Place) -> Path:
        return self._folder / f"{place.lat:.4f},{place.lon:.4f}.json"
