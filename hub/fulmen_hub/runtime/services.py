"""The hub's services, and running them."""

import pkgutil
import threading
from collections.abc import Iterable
from functools import partial

from fulmen_core.supervisor import Job
from fulmen_hub.service import HubAccess

# Each is `run(hub, stop)`, on a thread of its own for as long as this hub leads the site.
SERVICES = {
    "map": "fulmen_hub.field_map.service:run",
    "recall": "fulmen_hub.upkeep.recall:run",
    "recent_strikes": "fulmen_hub.upkeep.recent_strikes:run",
    "retention": "fulmen_hub.upkeep.retention:run",
    "clips": "fulmen_hub.upkeep.clips:run",
    "settings": "fulmen_hub.upkeep.settings:run",
    "models": "fulmen_hub.upkeep.station_models:run",
    "feeds": "fulmen_hub.feeds.service:run",
    "forecast": "fulmen_hub.forecast.service:run",
    "day_ahead": "fulmen_hub.forecast.day_ahead:run",
    "outputs": "fulmen_hub.outputs.service:run",
    "console": "fulmen_hub.console.service:run",
}


def service_jobs(hub: HubAccess, names: Iterable[str] | None) -> dict[str, Job]:
    """The named services, or else all of them."""
    return {name: partial(_run, hub, name) for name in (SERVICES if names is None else names)}


def _run(hub: HubAccess, name: str, stop: threading.Event) -> None:
    """A service returns at once if the site has no use for it."""
    pkgutil.resolve_name(SERVICES[name])(hub, stop)
    stop.wait()
