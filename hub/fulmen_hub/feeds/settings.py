"""The `[[feed]]` tables."""

from fulmen_core.area import Area
from fulmen_hub.ingest.strikes import StrikeFeed


class Feed(StrikeFeed):
    """Strike reports that someone publishes on the feed's MQTT topic."""

    area: Area
