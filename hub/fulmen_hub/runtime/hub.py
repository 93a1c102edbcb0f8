"""A site being served: the link, the store and the services around `Site.step`."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from queue import Full
from typing import Self

from fulmen_core.clock import Clock, Instant, system_clock
from fulmen_core.errors import InputError
from fulmen_core.link import Received
from fulmen_core.links import Links
from fulmen_core.supervisor import describe, supervised
from fulmen_hub.decide import checkpoint
from fulmen_hub.decide.site import Site
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.editing.settings_file import SettingsFile
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import (
    BROKER,
    STORE,
    Fault,
    ReadThrough,
    SiteInput,
)
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.view import View, ViewUpdate
from fulmen_hub.runtime.acks import BETWEEN_SHARES_S, Committed, acks, in_shares
from fulmen_hub.runtime.changes import PendingChanges
from fulmen_hub.runtime.confirmations import Confirmations
from fulmen_hub.runtime.inbox import Inbox, Waiting
from fulmen_hub.runtime.input_limits import InputLimits
from fulmen_hub.runtime.leader_election import SoleLeader
from fulmen_hub.runtime.listeners import Listeners
from fulmen_hub.runtime.parse import parse, subscriptions
from fulmen_hub.runtime.publisher import Publisher
from fulmen_hub.runtime.read_progress import ReadProgress
from fulmen_hub.runtime.recorder import Recorder
from fulmen_hub.runtime.rivals import Rivals
from fulmen_hub.runtime.services import service_jobs
from fulmen_hub.runtime.several_brokers import SeveralBrokers
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.database import open_database
from fulmen_hub.store.marker import SaveMarker
from fulmen_hub.store.writer import StoreWriter

IDLE_STEP_S = 0.1
COMMIT_EVERY_S = 1.0
# A checkpoint takes about 2 ms for every 500 stations or 200 zones, and earns a rest this long.
_REST_S = 0.1
VIEW_EVERY_S = 0.5
OPENING_S = 3.0
RIVAL_ANSWER_S = 0.5
CLOSING_S = 10.0
MOST_PER_STEP = 1000
MOST_PER_COMMIT = 5000


class Hub:
    """One thread calls `step`. Services see it as a `HubAccess`.

    A hub that is not `live` is stepped at a replay's pace, where a pause is no stall.
    """

    def __init__(
        self,
        config: HubConfig,
        clock: Clock = system_clock,
        services: Sequence[str] | None = None,
        leader: SoleLeader | None = None,
        *,
        live: bool = True,
        downloads: Path | None = None,
        settings_file: SettingsFile | None = None,
    ) -> None:
        self.settings_file = settings_file
        self.config, self.clock, self.downloads = config, clock, downloads
        self.engine = open_database(config.database_url)
        self.received = 0
        self._leader = leader or SoleLeader()
        self._site = Site(config, clock())
        self._marker = SaveMarker(config)
        self._site.announcer.follow(self._marker.seq)
        self._views = ViewBuilder(self._site)
        self.view: View = self._views.view(clock(), system_clock())
        self._inbox = Inbox()
        self._limits, self._changes = InputLimits(), PendingChanges()
        self._read_progress = (
            ReadProgress(f.name for f in config.strike_feeds if f.polled) if live else None
        )
        self._rivals = Rivals(config.site, len(config.zones), self.publish, len(config.brokers))
        self._publisher = Publisher(self._site, self._rivals, self.publish, live=live)
        self._recorder = Recorder()
        self._confirmations = Confirmations(zone.name for zone in config.zones)
        self._broker_answered = threading.Event()
        self._listeners = Listeners()
        self._link = Links(
            config.brokers,
            [*subscriptions(config.site), *self._rivals.subscriptions],
            self._receive,
            self._answered,
            every_copy=True,
        )
        self._several = SeveralBrokers(config, self._link) if self._link.several else None
        self._writer = StoreWriter(
            self.engine, config, self._marker, self._restore, self._acknowledge
        )
        self.store_opened = self._writer.opened
        self._batch, self._committed_s = Batch(), -math.inf
        self._services = services
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as exits:
            exits.callback(self.engine.dispose)
            exits.enter_context(self._link)
            deadline_s = time.monotonic() + OPENING_S
            self._greet_broker(deadline_s)
            self._exits = exits.pop_all()
        write = partial(self._writer.run, may_write=self._leader.may_write)
        self._exits.enter_context(supervised({"writer": write}, self._crashed, CLOSING_S))
        # Wait a moment for the previous hub's checkpoint to be read from the store too.
        deadline_s = max(deadline_s, time.monotonic() + 1)
        while self._writer.problem and time.monotonic() < deadline_s:
            time.sleep(0.01)
        jobs = service_jobs(self, self._services)
        self._exits.enter_context(supervised(jobs, self._crashed, CLOSING_S))
        return self

    def __exit__(self, *_: object) -> None:
        with self._exits:
            self._changes.close()
            self._recorder.close(self._rivals.echoes())
            self._commit(self.clock(), system_clock(), closed=True)

    def submit(self, item: SiteInput | ReadThrough | ViewUpdate) -> None:
        if not isinstance(item, Action):
            self._inbox.put(item)
            return
        self._marker.expect_action()
        self._inbox.put(item)
        self._marker.mark_unsaved()

    def reconfigure(self, config: HubConfig) -> Future[None]:
        return self._changes.add(self.config, config)

    def listen(self, listener: Callable[[StepResult], None]) -> Callable[[], None]:
        return self._listeners.add(listener)

    @property
    def problem(self) -> str | None:
        return self._link.problem or self._writer.problem

    @property
    def unstored(self) -> int:
        return self._writer.waiting + len(self._batch.measured)

    @property
    def connections(self) -> int:
        return self._link.connections

    @property
    def publishing(self) -> bool:
        return self._leader.may_publish()

    def publish(self, topic: str, payload: bytes | str, *, retain: bool = False) -> bool:
        return self.publishing and self._link.publish(topic, payload, retain=retain)

    def step(self, wait_s: float = IDLE_STEP_S, most: int = MOST_PER_STEP) -> StepResult:
        self._refuse_if_later()
        busy = self._site.busy or self._site.change
        items, unread = self._inbox.take(0.0 if busy else wait_s, most)
        inputs = self._sort(items)
        now, real = self.clock(), system_clock()
        restored = self._site.restored or any(isinstance(item, Checkpoint) for item in inputs)
        inputs += self._housekeeping(restored, unread, real.mono_s)
        self._repeat_for_actions(inputs)
        self._changes.offer(self._site)
        unread = unread or bool(self._several and self._several.in_doubt)
        outputs = self._site.step(inputs, now, real, unread=unread)
        sent = self._publisher.publish(outputs, real.mono_s)
        # A station with nothing to acknowledge still learns the hub's time.
        self._send_acks({station: {} for station in outputs.greeted})
        self._recorder.note_inputs(inputs)
        fenced = not (self.publishing or self._link.problem)
        self._recorder.step(self._site, outputs, real, sent, self._rivals.echoes(), fenced)
        self._batch.add(outputs)
        if not unread:
            checkpoint.save_stations(self._site, {*outputs.greeted, *(k for k, _ in outputs.boots)})
        self._views.note(outputs)
        acted = any(isinstance(item, Action) for item in outputs.recorded)
        urgent = outputs.events or outputs.settings or acted
        if outputs.settings or acted or self._commit_is_due(real.mono_s):
            self._commit(now, real)
        if urgent or real.mono_s - self.view.real.mono_s >= VIEW_EVERY_S:
            self.view = self._views.view(now, real, self.received, self.unstored)
        if outputs.settings:
            self._follow(outputs.settings)
        self._changes.settle()
        confirmed = outputs
        if not self._leader.alone:
            confirmed = self._confirmations.step(outputs, real.mono_s, self._rivals.echoed_s)
        self._listeners.tell(confirmed, self._site.faults)
        self._leader.advanced()
        return outputs

    def _sort(self, items: Iterable[Waiting]) -> list[SiteInput]:
        """Returns the site's inputs, and hands the other items to where they belong."""
        inputs: list[SiteInput] = []
        for item in items:
            if isinstance(item, Received):
                self._limits.taken(item)
                inputs += parse(item)
            elif isinstance(item, ViewUpdate):
                self._views.show(item)
            elif not isinstance(item, ReadThrough):
                inputs.append(item)
            elif self._read_progress:
                self._read_progress.note(item)
        return inputs

    def _repeat_for_actions(self, inputs: Iterable[SiteInput]) -> None:
        """A standby, and a large site's view, find an action in its zones' next states."""
        site = self._site
        if self._leader.alone and not self._views.is_large:
            return
        for action in (item for item in inputs if isinstance(item, Action)):
            for name in map(site.name_now, action.named or site.rules.zones):
                if name in site.rules.zones:
                    site.announcer.repeat(name)

    def _follow(self, config: HubConfig) -> None:
        self.config = config
        if self._several:
            self._several.follow(config)
        self._rivals.expect(len(config.zones) + len(self.view.former_names))
        self._confirmations.zones = [zone.name for zone in config.zones]
        if self._read_progress:
            self._read_progress.follow(feed.name for feed in config.strike_feeds if feed.polled)

    def _greet_broker(self, deadline_s: float) -> None:
        """Waits for the broker's retained states, and asks whether their hub is still running."""
        while not self._broker_answered.wait(0.01) and time.monotonic() < deadline_s:
            self._link.probe()
        if self._several:
            self._several.greet()
        if self._rivals.found_retained and self._leader.alone:
            self._rivals.ask()
            time.sleep(RIVAL_ANSWER_S)
        self._refuse_if_later()

    def _refuse_if_later(self) -> None:
        if self._rivals.came_later and self._leader.alone:
            raise InputError(
                f"another hub is serving {self.config.site} on this broker: stop it first."
                " A standby needs PostgreSQL, shared by both"
            )

    def _housekeeping(self, restored: bool, unread: bool, real_s: float) -> list[SiteInput]:
        # The checkpoint, with its holds, may still be in the inbox when the writer is ready.
        unopened = None if restored else "the database has not been read yet"
        # With several brokers, a new connection may have cost no feed anything.
        link_problem, connections = self._link.problem, 1 if self._several else self.connections
        found: list[SiteInput] = [
            Fault(STORE, self._writer.problem or unopened),
            Fault("broker", link_problem),
            *self._limits.refusals(),
            *self._rivals.heard(),
        ]
        if self._several:
            found += self._several.step(real_s)
            self._rivals.remove_outdated(real_s, self._site.rules.zones, self._site.old_topics)
        if self._read_progress:
            self._link.probe()
            behind = unread or self._site.unread
            found += self._read_progress.step(real_s, link_problem, connections, behind)
        return found

    def _commit_is_due(self, real_s: float) -> bool:
        """A change of level is stored at once, or as soon as the size of the checkpoint allows."""
        wait_s = COMMIT_EVERY_S
        if self._batch.events:
            size = len(self.config.stations) // 500 + len(self.config.zones) // 200
            wait_s = min(wait_s, size * _REST_S)
        return real_s - self._committed_s >= wait_s or len(self._batch.measured) >= MOST_PER_COMMIT

    def _commit(self, now: Instant, real: Instant, *, closed: bool = False) -> None:
        # Until the last checkpoint has been taken in, a new one would overwrite its holds.
        if self._site.restored:
            self._batch.checkpoint = checkpoint.checkpoint_of(self._site, now)
            self._batch.checkpoint.closed = closed
        self._views.note_saved(self._batch.checkpoint)
        self._batch.record = self._recorder.take()
        self._writer.write(self._batch)
        self._batch, self._committed_s = Batch(), real.mono_s

    def _restore(self, saved: Checkpoint | None) -> None:
        forgotten = self._marker.why_forgotten(saved, self.clock().wall_s)
        self.submit((saved or Checkpoint()).model_copy(update={"forgotten": forgotten}))

    def _acknowledge(self, batch: Batch) -> None:
        # After a slow commit, another hub may have read the checkpoint already.
        if self._leader.may_write():
            self._confirmations.stored(item for _, item in batch.recorded)
        for number, share in enumerate(in_shares(batch.acks())):
            if number:
                time.sleep(BETWEEN_SHARES_S)
            self._send_acks(share)

    def _send_acks(self, committed: Committed) -> None:
        if committed:
            self._link.publish_many(acks(self.config, committed, self.clock().wall_s))

    def _receive(self, received: Received) -> None:
        if self._rivals.hear(received):
            return
        if self._several is None or self._several.is_first(received):
            self._limits.admit(received, self.clock().mono_s, self._inbox.put_nowait)
            self.received += 1

    def _answered(self, through_s: float) -> None:
        with contextlib.suppress(Full):
            self._inbox.put_nowait(ReadThrough(BROKER, through_s))
        self._broker_answered.set()

    def _crashed(self, name: str, error: BaseException) -> None:
        self.submit(Fault(name, f"stopped and was started again: {describe(error)}", passing=True))
