"""The present map, strikes and health of sources, made on a thread that holds up no level."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from pydantic import Field

from fulmen_core.messages import Payload
from fulmen_hub.console.box import Box
from fulmen_hub.console.changes import Changes
from fulmen_hub.console.map_layers import MapBuilder, MapLayers
from fulmen_hub.console.source_health import Healths, covering_in, source_health, station_health
from fulmen_hub.console.strikes import StrikeLog
from fulmen_hub.service import HubAccess, PerConfig

MAP_EVERY_S, LONGEST_REST_S = 0.8, 5.0
# Building the map may take this share of one core, however large the site is.
MOST_LOAD = 0.05
# The map draws no more stations than this, and map/site_map.js has the same figure.
MOST_STATIONS = 500
# A field map that has not been renewed for this long is stale, and is not shown.
_FIELD_LIFETIME_S = 30.0
_SIGHT = "sight"

T = TypeVar("T")


class MapNews(Payload):
    picture: MapLayers = Field(
        description=f"Its `sources` are the stations in the box, or none if over {MOST_STATIONS}."
    )
    cursor: str = Field(description="Pass it as `known` to be spared what has not changed.")
    kept: list[str] = Field(description="`sight` and the layers that are left out as unchanged.")


class _Paced(Generic[T]):
    """Gives what `make` last made, and makes it again as often as its share of a core allows."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._again_s = make, -math.inf

    def __call__(self) -> T:
        now_s, began_s = time.monotonic(), time.thread_time()
        if now_s >= self._again_s:
            self._made = self._make()
            pause_s = (time.thread_time() - began_s) / MOST_LOAD
            self._again_s = now_s + min(max(MAP_EVERY_S, pause_s), LONGEST_REST_S)
        return self._made


class LiveMap:
    def __init__(self, hub: HubAccess) -> None:
        self._hub = hub
        self._thread = ThreadPoolExecutor(1, "console-map")
        self._builder = PerConfig(hub, MapBuilder)
        self._strikes = PerConfig(hub, lambda config: StrikeLog(config.zones))
        self._picture, self._healths = _Paced(self._build), _Paced(lambda: Healths(hub.view))
        self._sources = _Paced(lambda: source_health(hub.view))
        self._parts: dict[str, object] = {}
        self._changes = Changes()
        self._field, self._field_seen_s = hub.view.field_map, time.monotonic()

    async def whole(self) -> str:
        return await self._written(
            lambda: self._picture().model_copy(update={"sources": self._sources()})
        )

    async def news(self, known: str, box: Box) -> str:
        def made() -> MapNews:
            picture, view = self._picture(), self._hub.view
            changed = self._changes.since(known)
            kept = [] if changed is None else [k for k in self._parts if k not in changed]
            names = [one.name for one in view.config.stations if box.holds(one.lat, one.lon)]
            sent = {
                "sources": station_health(view, names if len(names) <= MOST_STATIONS else ()),
                _SIGHT: [] if _SIGHT in kept else picture.sight,
                "layers": {k: layer for k, layer in picture.layers.items() if k not in kept},
            }
            return MapNews(
                picture=picture.model_copy(update=sent), cursor=self._changes.cursor, kept=kept
            )

        return await self._written(made)

    async def strikes(self, cursor: str, box: Box) -> str:
        def made() -> Payload:
            view = self._hub.view
            log, asked = self._strikes(view.config), (cursor, view.strikes, view.now.wall_s)
            return log.since(*asked) if box == Box() else log.in_box(*asked, box)

        return await self._written(made)

    async def health(self, search: str, also: str | None) -> str:
        return await self._written(lambda: self._healths().listed(search, also))

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _written(self, made: Callable[[], Payload]) -> str:
        return await asyncio.wrap_future(self._thread.submit(lambda: made().model_dump_json()))

    def _build(self) -> MapLayers:
        """The map without its sources."""
        now_s, view = time.monotonic(), self._hub.view
        if self._field is not view.field_map:
            self._field, self._field_seen_s = view.field_map, now_s
        field = self._field if now_s - self._field_seen_s < _FIELD_LIFETIME_S else None
        build, out_until_s = self._builder(view.config).build, view.out_of_service_until_s
        picture = build(view.now.wall_s, {}, out_until_s, field, view.flashes, covering_in(view))
        before, self._parts = self._parts, {_SIGHT: picture.sight, **picture.layers}
        for name, part in self._parts.items():
            if part != before.get(name):
                self._changes.note(name)
        return picture
