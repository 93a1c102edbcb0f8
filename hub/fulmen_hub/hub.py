"""A site being served: the link, the store and the parts around `Site.step`."""

import contextlib
import logging
import math
import pkgutil
import threading
import time
from collections.abc import Callable, Sequence
from queue import Empty, Full, Queue
from typing import TYPE_CHECKING, Self

from fulmen_core import topics
from fulmen_core.alerts import Level, ZoneEvent
from fulmen_core.clock import Clock, Instant, system_clock, to_datetime
from fulmen_core.errors import InputError
from fulmen_core.link import Received
from fulmen_core.messages import Ack
from fulmen_core.probed_link import ProbedLink
from fulmen_hub import memory
from fulmen_hub.actions import Action
from fulmen_hub.config import HubConfig
from fulmen_hub.forecast.message import ZoneForecast
from fulmen_hub.hearing import PATIENCE_S, Heard, Hearing
from fulmen_hub.ingest.answer import Answer
from fulmen_hub.ingest.gate import Gate
from fulmen_hub.ingest.parse import parse, subscriptions
from fulmen_hub.inputs import BROKER, Fault, Recorded, SiteInput, Snapshot
from fulmen_hub.lead import Lead
from fulmen_hub.rivals import Rivals
from fulmen_hub.site import STORE, Outputs, Site
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.database import open_database
from fulmen_hub.store.marker import SaveMarker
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
RIVAL_ANSWER_S = 0.5
PART_RETRY_S = 5.0
INBOX = 50_000
MOST_PER_STEP = 1000
# As much work as one message of the usual kind.
BYTES_PER_MESSAGE, STRIKES_PER_MESSAGE = 1000, 100
MOST_PER_COMMIT = 5000
# The backlog that all the stations together may have on its way, so that live data gets through.
BACKLOG_BUDGET = 3000


class Hub:
    """One thread calls `step`. Parts use `view`, `submit`, `listen`, `publish` and `engine`.

    A hub that is not `live` is stepped at a replay's pace, where a pause is no stall.
    """

    def __init__(
        self,
        config: HubConfig,
        clock: Clock = system_clock,
        parts: Sequence[str] = tuple(PARTS),
        lead: Lead | None = None,
        *,
        live: bool = True,
    ) -> None:
        self.config, self.clock = config, clock
        self.engine = open_database(config.database_url)
        self.field_map: FieldMap | None = None
        self.cap_notices: Sequence[Notice] = ()
        self.received = 0
        self._lead = lead or Lead()
        self._site = Site(config, clock())
        self._marker = SaveMarker(config)
        self._site.announcer.follow(self._marker.seq)
        self._viewer = Viewer(self._site)
        self.view: View = self._viewer.view(clock(), system_clock())
        self._inbox: Queue[SiteInput | Received | Heard] = Queue(INBOX)
        self._gate = Gate()
        self._hearing = Hearing(f.name for f in config.strike_feeds if f.polled) if live else None
        self._rivals = Rivals(config.site, len(config.zones), self.publish)
        self._broker_answered = threading.Event()
        self._listeners: tuple[Callable[[Outputs], None], ...] = ()
        self._link = ProbedLink(
            config.broker,
            [*subscriptions(config.site), *self._rivals.subscriptions],
            self._receive,
            self._answered,
        )
        self._writer = Writer(self.engine, config, self._marker, self._restore, self._acknowledge)
        self.store_opened = self._writer.opened
        self._batch, self._committed_s = Batch(), -math.inf
        self._parts = parts
        self._stop = threading.Event()
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as exits:
            exits.callback(self.engine.dispose)
            exits.enter_context(self._link)
            deadline_s = time.monotonic() + OPENING_S
            self._greet_broker(deadline_s)
            self._exits = exits.pop_all()
        self._start(lambda: self._writer.run(self._stop, self._lead.may_write))
        # Give the last hub's word a moment to arrive from the store too.
        deadline_s = max(deadline_s, time.monotonic() + 1)
        while self._writer.problem and time.monotonic() < deadline_s:
            time.sleep(0.01)
        for name in self._parts:
            self._start(self._run_part, name)
        return self

    def __exit__(self, *_: object) -> None:
        self._commit(self.clock(), system_clock(), closed=True)
        self._stop.set()
        self._exits.close()

    def submit(self, item: SiteInput | Heard) -> None:
        """From any thread but the step's. Waits while the inbox is full."""
        if not isinstance(item, Action):
            self._inbox.put(item)
            return
        self._marker.expect_action()
        self._inbox.put(item)
        self._marker.mark_unsaved()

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
        self._refuse_if_later()
        items, unread = self._take(0.0 if self._site.busy else wait_s, most)
        inputs: list[SiteInput] = []
        for item in items:
            if isinstance(item, Received):
                self._gate.taken(item)
                inputs += parse(item)
            elif not isinstance(item, Heard):
                inputs.append(item)
            elif self._hearing:
                self._hearing.note(item)
        now, real = self.clock(), system_clock()
        restored = self._site.restored or any(isinstance(item, Snapshot) for item in inputs)
        inputs += self._housekeeping(restored, unread, real.mono_s)
        outputs = self._site.step(inputs, now, real, unread=unread)
        self._say(outputs, real.mono_s)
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

    def _greet_broker(self, deadline_s: float) -> None:
        """Waits for the states that it retained, and asks whether their hub is still running."""
        while not self._broker_answered.wait(0.01) and time.monotonic() < deadline_s:
            self._link.probe()
        if self._rivals.found_retained and self._lead.alone:
            self._rivals.ask()
            time.sleep(RIVAL_ANSWER_S)
        self._refuse_if_later()

    def _refuse_if_later(self) -> None:
        if self._rivals.came_later and self._lead.alone:
            raise InputError(
                f"another hub is serving {self.config.site} on this broker: stop it first."
                " A standby needs PostgreSQL, shared by both"
            )

    def _take(self, wait_s: float, most: int) -> tuple[list[SiteInput | Received | Heard], bool]:
        """A bounded share of the inbox, and whether some of what was waiting is left."""
        try:
            items = [self._inbox.get(timeout=wait_s)]
        except Empty:
            return [], False
        work, waiting = _work(items[0]), self._inbox.qsize()
        while len(items) <= waiting and work < most:
            items.append(self._inbox.get())
            work += _work(items[-1])
        return items, len(items) <= waiting

    def _housekeeping(self, restored: bool, unread: bool, real_s: float) -> list[SiteInput]:
        # The snapshot, with its holds, may still be in the inbox when the writer is ready.
        unopened = None if restored else "the database has not been read yet"
        link_problem, connections = self._link.problem, self._link.connections
        found: list[SiteInput] = [
            Fault(STORE, self._writer.problem or unopened),
            Fault("broker", link_problem),
            *self._gate.refusals(),
            *self._rivals.heard(),
        ]
        if self._hearing:
            self._link.probe()
            behind = unread or self._site.unread
            found += self._hearing.step(real_s, link_problem, connections, behind)
        return found

    def _say(self, outputs: Outputs, decided_s: float) -> None:
        site = self.config.site
        for state in outputs.states:
            # The process may have been frozen since it decided.
            stale = self._hearing and system_clock().mono_s - decided_s > PATIENCE_S
            if stale and state.covered and state.level is not Level.WARNING:
                self._site.announcer.retry(state.zone)
                continue
            payload = state.model_dump_json(exclude={"previous"}).encode()
            went_out = self._rivals.say(topics.zone(site, state.zone, "state"), payload)
            if not went_out:
                self._site.announcer.retry(state.zone)
            if isinstance(state, ZoneEvent):
                self.publish(topics.zone(site, state.zone, "event"), state.model_dump_json())
        for item in outputs.recorded:
            if isinstance(item, ZoneForecast):
                self.publish(topics.zone(site, item.zone, "forecast"), item.model_dump_json())
        # A station with nothing to acknowledge still learns the hub's time.
        for station in outputs.greeted:
            self._send_ack(station, {})

    def _commit(self, now: Instant, real: Instant, *, closed: bool = False) -> None:
        # Until the last snapshot has been taken in, a new one would overwrite its holds.
        if self._site.restored:
            self._batch.snapshot = memory.snapshot(self._site, now)
            self._batch.snapshot.closed = closed
        self._writer.write(self._batch)
        self._batch, self._committed_s = Batch(), real.mono_s

    def _restore(self, saved: Snapshot | None, strikes: Sequence[Recorded]) -> None:
        self._viewer.recalled = strikes
        forgotten = self._marker.why_forgotten(saved, self.clock().wall_s)
        self.submit((saved or Snapshot()).model_copy(update={"forgotten": forgotten}))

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
        if not self._rivals.hear(received):
            self._gate.admit(received, self.clock().mono_s, self._inbox.put_nowait)
            self.received += 1

    def _answered(self, through_s: float) -> None:
        with contextlib.suppress(Full):
            self._inbox.put_nowait(Heard(BROKER, through_s))
        self._broker_answered.set()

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


def _work(item: SiteInput | Received | Heard) -> int:
    if isinstance(item, Received):
        return 1 + len(item.payload) // BYTES_PER_MESSAGE
    return 1 + len(item.strikes) // STRIKES_PER_MESSAGE if isinstance(item, Answer) else 1
