"""The running hub as pages see it. Each answer is made once and shared by all of them."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from fulmen_core.clock import system_clock
from fulmen_hub.console.level_news import LevelLog
from fulmen_hub.console.live_map import LiveMap
from fulmen_hub.console.plan import Plan
from fulmen_hub.console.status import Statuses, step_of
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.view import View
from fulmen_hub.service import HubAccess, PerConfig

STALE_S = 5.0
LONGEST_WAIT_S = 1.0
_POLL_S = 0.03


class LiveSite:
    def __init__(self, hub: HubAccess) -> None:
        self._hub = hub
        self.plan = PerConfig(hub, Plan)
        self.map = LiveMap(hub)
        self._statuses: Statuses | None = None
        self._levels = LevelLog()
        # A large site's whole status takes long, and must not hold up the pages' levels.
        self._writer = ThreadPoolExecutor(1, "console-status")

    def problem(self) -> str | None:
        """Why the hub's view cannot be trusted, or None if it can."""
        if not self._hub.publishing:
            return "another hub may have taken over the site"
        view = self._hub.view
        if len(view.zones) < len(view.config.zones):
            return "the hub is starting"
        return "the hub's rules have stalled" if valid_for_s(view) <= 0 else None

    async def wait_past(self, step: str) -> None:
        deadline_s = time.monotonic() + LONGEST_WAIT_S
        while step_of(self._hub.view) == step and time.monotonic() < deadline_s:
            await asyncio.sleep(_POLL_S)

    def statuses(self) -> Statuses:
        view = self._hub.view
        if self._statuses is None or self._statuses.view is not view:
            self._statuses = Statuses(view, self.plan(view.config).zones)
        return self._statuses

    async def status(self, statuses: Statuses, names: Sequence[str] | None) -> str:
        """Of these zones, or else of all."""

        def written() -> str:
            return statuses.whole_json if names is None else statuses.site(names).model_dump_json()

        return await asyncio.wrap_future(self._writer.submit(written))

    def levels(self, statuses: Statuses, known: str, wanted: Sequence[str]) -> str:
        return self._levels.news(statuses, known, wanted).model_dump_json()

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
        self.map.close()
        self._writer.shutdown(wait=False, cancel_futures=True)


def valid_for_s(view: View) -> float:
    return STALE_S - (system_clock().mono_s - view.real.mono_s)
