"""A site being served: the link, the store and the parts around `Site.step`."""

import contextlib
import logging
import math
import pkgutil
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from queue import Empty, Full, Queue
from typing import TYPE_CHECKING, Self

from pydantic import ValidationError

from fulmen_core import topics
from fulmen_core.alerts import ZoneEvent, ZoneState
from fulmen_core.clock import Clock, Instant, system_clock, to_datetime
from fulmen_core.link import Link, Received
from fulmen_core.messages import Ack
from fulmen_hub import memory
from fulmen_hub.actions import Action
from fulmen_hub.config import HubConfig
from fulmen_hub.forecast.message import ZoneForecast
from fulmen_hub.ingest.gate import Gate
from fulmen_hub.ingest.parse import parse, subscriptions
from fulmen_hub.inputs import Fault, Recorded, SiteInput, Snapshot
from fulmen_hub.lead import Lead
from fulmen_hub.site import STORE, Outputs, Site
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.database import open_database
from fulmen_hub.store.writer import Writer
from fulmen_hub.view import View, Viewer

if TYPE_CHECKING:
    from fulmen_hub.locate.kriging import FieldMap
    from fulmen_hub.outputs.notice import Notice

log = logging.getLogger(__name__)

# Each is `run(hub, stop)`, on a thread of its own for as long as this hub leads the site.
PARTS = {
    "map": "fulmen_hub.mapping:run",
    "retention": "fulmen_hub.store.retention:run",
    "clips": "fulmen_hub.clips:run",
    "models": "fulmen_hub.distribution:run",
    "feeds": "fulmen_hub.feeds.part:run",
    "forecast": "fulmen_hub.forecast.part:run",
    "methods": "fulmen_hub.forecast.methods:run",
    "outputs": "fulmen_hub.outputs.part:run",
    "console": "fulmen_hub.console.part:run",
}
IDLE_STEP_S = 0.1
COMMIT_EVERY_S = 1.0
VIEW_EVERY_S = 0.5
OPENING_S = 3.0
PART_RETRY_S = 5.0
INBOX = 50_000
MOST_PER_STEP = 1000
MOST_PER_COMMIT = 5000
# The backlog that all the stations together may have on its way, so that live data gets through.
BACKLOG_BUDGET = 3000


class Hub:
    """One thread calls `step`. Parts use `view`, `submit`, `listen`, `publish` and `engine`."""

    def __init__(
        self,
        config: HubConfig,
        clock: Clock = system_clock,
        parts: Sequence[str] = tuple(PARTS),
        lead: Lead | None = None,
    ) -> None:
        self.config, self.clock = config, clock
        self.engine = open_database(config.database_url)
        self.field_map: FieldMap | None = None
        self.cap_notices: Sequence[Notice] = ()
        self.received = 0
        self._lead = lead or Lead()
        self._site = Site(config, clock())
        self._viewer = Viewer(self._site)
        self.view: View = self._viewer.view(clock(), system_clock())
        self._inbox: Queue[SiteInput | Received] = Queue(INBOX)
        self._gate = Gate()
        self._retained: deque[bytes] = deque()
        self._listeners: tuple[Callable[[Outputs], None], ...] = ()
        self._link = Link(
            config.broker,
            [*subscriptions(config.site), topics.zone(config.site, "+", "state")],
            self._receive,
        )
        self._writer = Writer(self.engine, config, self._restore, self._acknowledge)
        self.store_opened = self._writer.opened
        self._batch, self._committed_s = Batch(), -math.inf
        self._parts = parts
        self._stop = threading.Event()
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._exits.callback(self.engine.dispose)
        self._exits.enter_context(self._link)
        self._start(lambda: self._writer.run(self._stop, self._lead.may_write))
        # Give the last hub's word a moment to arrive, from the store and from the broker.
        deadline_s = time.monotonic() + OPENING_S
        while self.problem and time.monotonic() < deadline_s:
            time.sleep(0.01)
        time.sleep(IDLE_STEP_S)
        for name in self._parts:
            self._start(self._run_part, name)
        return self

    def __exit__(self, *_: object) -> None:
        self._commit(self.clock(), system_clock())
        self._stop.set()
        self._exits.close()

    def submit(self, item: SiteInput) -> None:
        """From any thread but the step's. Waits while the inbox is full."""
        self._inbox.put(item)

    def listen(self, listener: Callable[[Outputs], None]) -> Callable[[], None]:
        """Called after each step, on its thread, so it must only enqueue. Returns its undoing."""
        self._listeners += (listener,)

        def forget() -> None:
            self._listeners = tuple(other for other in self._listeners if other is not listener)

        return forget

    @property
    def problem(self) -> str | None:
        return self._link.problem or self._writer.problem

    @property
    def unstored(self) -> int:
        return self._writer.waiting + len(self._batch.measured)

    @property
    def publishing(self) -> bool:
        """False while another hub might be speaking for the site."""
        return self._lead.may_publish()

    def publish(self, topic: str, payload: bytes | str, *, retain: bool = False) -> bool:
        return self.publishing and self._link.publish(topic, payload, retain=retain)

    def step(self, wait_s: float = IDLE_STEP_S, most: int = MOST_PER_STEP) -> Outputs:
        items = []
        with contextlib.suppress(Empty):
            items.append(self._inbox.get(timeout=wait_s))
        items += (self._inbox.get() for _ in range(min(most - 1, self._inbox.qsize())))
        now, real = self.clock(), system_clock()
        inputs = [parse(item) if isinstance(item, Received) else item for item in items]
        restored = self._site.restored or any(isinstance(item, Snapshot) for item in inputs)
        outputs = self._site.step([*inputs, *self._housekeeping(restored)], now, real)
        self._say(outputs)
        self._batch.add(outputs)
        self._viewer.note(outputs)
        urgent = outputs.events or any(isinstance(item, Action) for item in outputs.recorded)
        due = real.mono_s - self._committed_s >= COMMIT_EVERY_S
        if urgent or due or len(self._batch.measured) >= MOST_PER_COMMIT:
            self._commit(now, real)
        if urgent or real.mono_s - self.view.real.mono_s >= VIEW_EVERY_S:
            self.view = self._viewer.view(now, real)
        for listener in self._listeners:
            try:
                listener(outputs)
            except Exception as error:
                self._site.faults.passing("listener", f"an output failed: {error}", now.mono_s)
        self._lead.advanced()
        return outputs

    def _housekeeping(self, restored: bool) -> list[SiteInput]:
        # The snapshot, with its holds, may still be in the inbox when the writer is ready.
        unread = None if restored else "the database has not been read yet"
        found: list[SiteInput] = [
            Fault(STORE, self._writer.problem or unread),
            Fault("broker", self._link.problem),
            *self._gate.refusals(),
        ]
        while self._retained:
            with contextlib.suppress(ValidationError):
                found.append(ZoneState.model_validate_json(self._retained.popleft()))
        return found

    def _say(self, outputs: Outputs) -> None:
        site = self.config.site
        for state in outputs.states:
            payload = state.model_dump_json(exclude={"previous"})
            went_out = self.publish(topics.zone(site, state.zone, "state"), payload, retain=True)
            self._site.announcer.sent(state.zone, went_out)
            if isinstance(state, ZoneEvent):
                self.publish(topics.zone(site, state.zone, "event"), state.model_dump_json())
        for item in outputs.recorded:
            if isinstance(item, ZoneForecast):
                self.publish(topics.zone(site, item.zone, "forecast"), item.model_dump_json())
        # A station with nothing to acknowledge still learns the hub's time.
        for station in outputs.greeted:
            self._send_ack(station, {})

    def _commit(self, now: Instant, real: Instant) -> None:
        # Until the last snapshot has been taken in, a new one would overwrite its holds.
        if self._site.restored:
            self._batch.snapshot = memory.snapshot(self._site, now)
        self._writer.write(self._batch)
        self._batch, self._committed_s = Batch(), real.mono_s

    def _restore(self, saved: Snapshot, strikes: Sequence[Recorded]) -> None:
        self._viewer.recalled = strikes
        self.submit(saved)

    def _acknowledge(self, batch: Batch) -> None:
        for station, ranges in batch.acks().items():
            self._send_ack(station, ranges)

    def _send_ack(self, station: str, ranges: dict[str, list[tuple[int, int]]]) -> None:
        ack = Ack(
            site=self.config.site,
            station=station,
            ranges=ranges,
            hub_time=to_datetime(self.clock().wall_s),
            window=min(500, max(3, BACKLOG_BUDGET // (len(self.config.stations) or 1))),
        )
        self._link.publish(topics.station(self.config.site, station, "ack"), ack.model_dump_json())

    def _receive(self, received: Received) -> None:
        if received.topic.endswith("/state"):
            if received.retained:
                self._retained.append(received.payload)
            return
        if self._gate.admits(received, self.clock().mono_s):
            try:
                self._inbox.put_nowait(received)
            except Full:
                self._gate.refuse(received, "the hub cannot keep up")
        self.received += 1

    def _start(self, job: Callable[..., None], *arguments: object) -> None:
        thread = threading.Thread(target=job, args=arguments, daemon=True)
        thread.start()
        self._exits.callback(thread.join, 10)

    def _run_part(self, name: str) -> None:
        while not self._stop.is_set():
            try:
                pkgutil.resolve_name(PARTS[name])(self, self._stop)
            except Exception as error:
                log.debug("%s failed", name, exc_info=True)
                self.submit(Fault(name, f"stopped and was started again: {error}", passing=True))
                self._stop.wait(PART_RETRY_S)
            else:
                return
