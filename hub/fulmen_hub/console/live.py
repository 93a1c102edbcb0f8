"""The running hub as pages see it. Each answer is made once and shared by all of them."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor

from fulmen_core.clock import system_clock, to_datetime
from fulmen_hub.console.map_layers import MapBuilder, SourceHealth
from fulmen_hub.console.plan import Plan
from fulmen_hub.console.source_health import source_health
from fulmen_hub.console.status import status_of, step_of
from fulmen_hub.console.strikes import StrikeLog
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.view import View
from fulmen_hub.service import HubAccess, PerConfig
from fulmen_hub.status.inputs import inputs_of

STALE_S = 5.0
LONGEST_WAIT_S = 1.0
MAP_EVERY_S = 0.8
# Building the map may take this share of one core, however large the site is.
MOST_LOAD = 0.05
# A field map that has not been renewed for this long is stale, and is not shown.
_FIELD_LIFETIME_S = 30.0
_POLL_S = 0.03


class LiveSite:
    """The map is made on a thread of its own, so that it never holds up a change of level."""

    def __init__(self, hub: HubAccess) -> None:
        self._hub = hub
        self._status = "", ""
        self.plan = PerConfig(hub, Plan)
        self._mapper = ThreadPoolExecutor(1, "console-map")
        self._builder = PerConfig(hub, MapBuilder)
        self._strikes = PerConfig(hub, lambda config: StrikeLog(config.zones))
        self._map_json, self._rebuild_s = "", -math.inf
        self._field, self._field_seen_s = hub.view.field_map, time.monotonic()

    def problem(self) -> str | None:
        """Why the hub's view cannot be trusted, or None if it can."""
        if not self._hub.publishing:
            return "another hub may have taken over the site"
        if not self._hub.view.zones:
            return "the hub is starting"
        return "the hub's rules have stalled" if self.valid_for_s() <= 0 else None

    def valid_for_s(self) -> float:
        return STALE_S - (system_clock().mono_s - self._hub.view.real.mono_s)

    async def wait_past(self, step: str) -> None:
        deadline_s = time.monotonic() + LONGEST_WAIT_S
        while step_of(self._hub.view) == step and time.monotonic() < deadline_s:
            await asyncio.sleep(_POLL_S)

    def status(self) -> str:
        view = self._hub.view
        if self._status[0] != step_of(view):
            self._status = step_of(view), status_of(view).model_dump_json()
        return self._status[1]

    async def map_layers(self) -> str:
        return await asyncio.wrap_future(self._mapper.submit(self._build_map))

    async def strikes(self, cursor: str) -> str:
        def written() -> str:
            view = self._hub.view
            log = self._strikes(view.config)
            return log.since(cursor, view.strikes, view.now.wall_s).model_dump_json()

        return await asyncio.wrap_future(self._mapper.submit(written))

    async def take(self, action: Action) -> Action | None:
        """Submits an action, and returns it as the rules applied it.

        Returns None if they have not done so in time. They may still apply it later.
        """
        loop, taken = asyncio.get_running_loop(), asyncio.Queue[Action]()

        def notice(outputs: StepResult) -> None:
            for item in outputs.recorded:
                if isinstance(item, Action) and item.id == action.id:
                    loop.call_soon_threadsafe(taken.put_nowait, item)

        remove_listener = self._hub.listen(notice)
        try:
            async with asyncio.timeout(STALE_S):
                await asyncio.to_thread(self._hub.submit, action)
                return await taken.get()
        except TimeoutError:
            return None
        finally:
            remove_listener()

    def close(self) -> None:
        self._mapper.shutdown(wait=False, cancel_futures=True)

    def _build_map(self) -> str:
        now_s, began_s, view = time.monotonic(), time.thread_time(), self._hub.view
        if now_s >= self._rebuild_s:
            if self._field is not self._hub.view.field_map:
                self._field, self._field_seen_s = self._hub.view.field_map, now_s
            field = self._field if now_s - self._field_seen_s < _FIELD_LIFETIME_S else None
            sources = source_health(view) | _weather_feeds(view)
            build, out_until_s = self._builder(view.config).build, view.out_of_service_until_s
            layers = build(view.now.wall_s, sources, out_until_s, field, view.flashes)
            self._map_json = layers.model_dump_json()
            pause_s = (time.thread_time() - began_s) / MOST_LOAD
            self._rebuild_s = now_s + min(max(MAP_EVERY_S, pause_s), STALE_S)
        return self._map_json


def _weather_feeds(view: View) -> dict[str, SourceHealth]:
    if len(view.config.feeds) == len(view.config.strike_feeds):
        return {}
    return {
        feed.name: SourceHealth(
            covering=False,
            problems=[feed.problem] if feed.problem else [],
            heard=None if feed.age_s is None else to_datetime(view.now.wall_s - feed.age_s),
        )
        for feed in inputs_of(view.config, view).inputs
        if feed.kind != "strikes"
    }
