"""Driving the queue of notices: its clock, its stored history and a thread for each attempt."""

import threading
from collections.abc import Mapping, MutableMapping, Sequence
from queue import SimpleQueue

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import system_clock
from fulmen_hub.messages.notice import Notice
from fulmen_hub.messages.progress import Progress
from fulmen_hub.outputs.notice_queue import NoticeQueue, QueuedNotice
from fulmen_hub.outputs.routing import Routing
from fulmen_hub.sending.senders import channel_of, send
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.outputs import CAP_FEED
from fulmen_hub.status.zones import SiteLevels, follow_levels
from fulmen_hub.store import deliveries
from fulmen_hub.store.deliveries import Delivery, DeliveryLog

# How long a restarted hub waits for the store to say who has been told already.
HISTORY_PATIENCE_S = 2.0
STORE_EVERY_S = 0.25


class Notifier:
    def __init__(self, hub: HubAccess, problems: MutableMapping[str, str | None]) -> None:
        self._hub, self._problems = hub, problems
        self._routes = {route.name: route for route in hub.config.outputs.routes}
        self.record = DeliveryLog(hub.engine, hub.config.site)
        channels = {name: channel_of(route) for name, route in self._routes.items()}
        self._queue = NoticeQueue(hub.config, channels, self.record.keep)
        self._routing = Routing(hub.config.outputs)
        self._routed: Mapping[str, ZoneState] = {}
        self._history: list[Delivery] = []
        self.cap_notices: Sequence[Notice] = ()
        self._history_read = threading.Event()
        self._results: SimpleQueue[tuple[QueuedNotice, int, str | None]] = SimpleQueue()
        self._wake = threading.Event()

    def notify(self, stop: threading.Event) -> None:
        self._history_read.wait(HISTORY_PATIENCE_S)
        for levels in follow_levels(self._hub, stop, self._wake):
            self._step(levels)
        self._take_results()

    def store(self, stop: threading.Event) -> None:
        hub = self._hub
        while not stop.wait(STORE_EVERY_S if self._history_read.is_set() else 0.01):
            if self._history_read.is_set():
                self.record.store()
            elif hub.store_opened.is_set():
                with hub.engine.connect() as connection:
                    self._history = deliveries.latest(connection, hub.config.site)
                self._history_read.set()

    def _step(self, levels: SiteLevels) -> None:
        queue, now = self._queue, self._hub.clock()
        if history := self._history:
            self._history = []
            queue.restore(history, now.wall_s)
        self._take_results()
        # Each finished attempt wakes this loop, and routing a large site is not cheap.
        if history or not levels.live or levels.zones is not self._routed:
            self._routed = levels.zones
            queue.want(self._routing.step(levels, now, queue.is_open), now.wall_s)
        for entry in queue.begin(system_clock().mono_s):
            arguments = (entry, entry.delivery)
            threading.Thread(target=self._attempt, args=arguments, daemon=True).start()
        if (notices := queue.latest(CAP_FEED.name)) != self.cap_notices:
            self.cap_notices = notices
        failing = queue.problems
        self._problems.update({f"outputs/{name}": failing.get(name) for name in self._routes})

    def _attempt(self, entry: QueuedNotice, delivery: Delivery) -> None:
        problem = send(self._routes[delivery.target], delivery.notice, Progress())
        self._results.put((entry, delivery.attempts, problem))
        self._wake.set()

    def _take_results(self) -> None:
        while not self._results.empty():
            wall_s = self._hub.clock().wall_s
            self._queue.finish(*self._results.get(), system_clock().mono_s, wall_s)
