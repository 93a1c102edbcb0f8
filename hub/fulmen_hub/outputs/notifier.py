"""Driving the queue of notices: its clock, its stored history and a thread for each attempt."""

import threading
from collections.abc import Mapping, MutableMapping, Sequence
from queue import SimpleQueue

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import system_clock
from fulmen_hub.messages.notice import Notice
from fulmen_hub.outputs.lines import Lines
from fulmen_hub.outputs.notice_queue import Attempt, NoticeQueue
from fulmen_hub.outputs.routing import Routing
from fulmen_hub.sending.last_texts import LastTexts
from fulmen_hub.sending.senders import send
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
        self.record = DeliveryLog(hub.engine, hub.config.site)
        self._lines = Lines(hub.view.config, self.record.keep)
        self._queue, self._routing = NoticeQueue(self._lines), Routing()
        self._routed: Mapping[str, ZoneState] = {}
        self._history: list[Delivery] = []
        self.cap_notices: Sequence[Notice] = ()
        self._history_read = threading.Event()
        self._results: SimpleQueue[tuple[Attempt, str | None]] = SimpleQueue()
        self._wake, self._last_texts = threading.Event(), LastTexts()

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
        lines, now = self._lines, self._hub.clock()
        lines.follow(levels.view.config, now)
        if history := self._history:
            self._history = []
            lines.restore(history, levels.view, now.wall_s)
        self._take_results()
        # Each finished attempt wakes this loop, and routing a large site is not cheap.
        if history or not levels.live or levels.zones is not self._routed:
            self._routed = levels.zones
            lines.want(self._routing.step(levels, now, lines.open), levels, now)
        for attempt in self._queue.begin(now, system_clock().mono_s):
            threading.Thread(target=self._attempt, args=[attempt], daemon=True).start()
        notices = [entry.delivery.notice for entry in lines.by_target[CAP_FEED.name].values()]
        if notices != self.cap_notices:
            self.cap_notices = notices
        failing = self._queue.problems
        self._problems.update({f"outputs/{name}": failing.get(name) for name in lines.routes})

    def _attempt(self, attempt: Attempt) -> None:
        problem = send(attempt.route, attempt.notice, attempt.progress, self._last_texts)
        self._results.put((attempt, problem))
        self._wake.set()

    def _take_results(self) -> None:
        while not self._results.empty():
            wall_s = self._hub.clock().wall_s
            self._queue.finish(*self._results.get(), system_clock().mono_s, wall_s)
