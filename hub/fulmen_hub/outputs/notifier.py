"""Driving the outbox: its clock, its stored history and a thread for each attempt."""

import threading
from collections.abc import Mapping, MutableMapping
from queue import SimpleQueue
from typing import TYPE_CHECKING

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import system_clock
from fulmen_hub.outputs import record
from fulmen_hub.outputs.outbox import Entry, Outbox
from fulmen_hub.outputs.record import Delivery, Record
from fulmen_hub.outputs.routing import Routing
from fulmen_hub.outputs.senders import channel_of, send
from fulmen_hub.outputs.settings import CAP_FEED
from fulmen_hub.outputs.standing import Standing, standings

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

# The longest that a restarted hub holds back, to learn who has been told already.
HISTORY_PATIENCE_S = 2.0
STORE_EVERY_S = 0.25


class Notifier:
    def __init__(self, hub: "Hub", problems: MutableMapping[str, str | None]) -> None:
        self._hub, self._problems = hub, problems
        self._routes = {route.name: route for route in hub.config.outputs.routes}
        self.record = Record(hub.engine, hub.config.site)
        channels = {name: channel_of(route) for name, route in self._routes.items()}
        self._outbox = Outbox(hub.config, channels, self.record.keep)
        self._routing = Routing(hub.config.outputs)
        self._routed: Mapping[str, ZoneState] = {}
        self._history: list[Delivery] = []
        self._history_read = threading.Event()
        self._results: SimpleQueue[tuple[Entry, int, str | None]] = SimpleQueue()
        self._wake = threading.Event()

    def notify(self, stop: threading.Event) -> None:
        self._history_read.wait(HISTORY_PATIENCE_S)
        for standing in standings(self._hub, stop, self._wake):
            self._step(standing)
        self._take_results()

    def store(self, stop: threading.Event) -> None:
        hub = self._hub
        while not stop.wait(STORE_EVERY_S if self._history_read.is_set() else 0.01):
            if self._history_read.is_set():
                self.record.store()
            elif hub.store_opened.is_set():
                with hub.engine.connect() as connection:
                    self._history = record.latest(connection, hub.config.site)
                self._history_read.set()

    def _step(self, standing: Standing) -> None:
        outbox, now = self._outbox, self._hub.clock()
        if history := self._history:
            self._history = []
            outbox.restore(history, now.wall_s)
        self._take_results()
        # Each finished attempt wakes this loop, and routing a large site is not cheap.
        if history or not standing.live or standing.zones is not self._routed:
            self._routed = standing.zones
            outbox.want(self._routing.step(standing, now, outbox.is_open), now.wall_s)
        for entry in outbox.begin(system_clock().mono_s):
            arguments = (entry, entry.delivery)
            threading.Thread(target=self._attempt, args=arguments, daemon=True).start()
        self._hub.cap_notices = outbox.latest(CAP_FEED.name)
        failing = outbox.problems
        self._problems.update({f"outputs/{name}": failing.get(name) for name in self._routes})

    def _attempt(self, entry: Entry, delivery: Delivery) -> None:
        problem = send(self._routes[delivery.target], delivery.notice)
        self._results.put((entry, delivery.attempts, problem))
        self._wake.set()

    def _take_results(self) -> None:
        while not self._results.empty():
            wall_s = self._hub.clock().wall_s
            self._outbox.finish(*self._results.get(), system_clock().mono_s, wall_s)
