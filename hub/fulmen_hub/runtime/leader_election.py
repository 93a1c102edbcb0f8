"""Choosing which of several hubs leads a site. Only the leader publishes.

A PostgreSQL advisory lock decides. Warnings must go on without the database, so the hubs also send
heartbeats through the broker: a leader that cannot reach the database carries on until it hears a
hub that holds the lock.

A hub publishes only within `LEASE_S` of proof that it still leads. The proof is an answer on its
lock's connection, or the return of its own heartbeat, which comes after any that a rival sent
earlier. A new leader first waits for longer than `LEASE_S`.

With several brokers, a rival may reach just one of them. So the lock's holder needs any broker, and
a hub without the lock needs its heartbeat back from every broker.
"""

import contextlib
import math
import secrets
import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Self

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Engine, text
from sqlalchemy.exc import SQLAlchemyError

from fulmen_core import topics
from fulmen_core.clock import system_clock
from fulmen_core.link import Broker, Received
from fulmen_core.links import Links
from fulmen_hub.status.zones import STALLED_S

BEAT_S = 0.5
LEASE_S = 2.5
HANDOVER_S = 3.0
_LOCK_SPACE = 0x46554C


def _now_s() -> float:
    return system_clock().mono_s


class SoleLeader:
    """The only hub, as on SQLite: it always leads."""

    alone = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def leads(self) -> bool:
        """Whether to run the site.

        A leader keeps running through any outage, until it hears a rival.
        """
        return True

    def may_publish(self) -> bool:
        return True

    def may_write(self) -> bool:
        return True

    def advanced(self) -> None:
        """Called at each step of the rules, and while standing by."""


class _Beat(BaseModel):
    hub: str
    locked: bool
    sent_s: float


class LeaderElection(SoleLeader):
    alone = False

    def __init__(self, engine: Engine, brokers: Sequence[Broker], site: str) -> None:
        self._engine, self._key = engine, zlib.crc32(site.encode()) >> 1
        self._topic, self._name = topics.site(site, "hub"), secrets.token_hex(8)
        self._link = Links(brokers, [self._topic], self._hear, every_copy=True)
        self._stop = threading.Event()
        self._deciding = threading.Lock()
        self._connection: Connection | None = None
        self._claimed_s: float | None = None
        self._serving = False
        self._locked_s = self._refused_s = -math.inf
        self._echoed_s = [-math.inf] * len(brokers)
        # Each rival's last heartbeat, by its own clock. A slower broker's copies are no news.
        self._beats_s: dict[str, float] = {}
        self._advanced_s = self._linked_s = self._rival_s = _now_s()

    def __enter__(self) -> Self:
        self._link.__enter__()
        self._threads = [
            threading.Thread(target=self._repeat, args=[job], daemon=True)
            for job in (self._hold_lock, self._beat)
        ]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(2)
        self._let_go()
        self._link.__exit__()

    def leads(self) -> bool:
        if self.may_publish():
            self._serving = True
        return self._serving

    def may_publish(self) -> bool:
        claimed_s, now_s = self._claimed_s, _now_s()
        proven = now_s - max(self._locked_s, min(self._echoed_s)) < LEASE_S
        return proven and claimed_s is not None and now_s - claimed_s >= HANDOVER_S

    def may_write(self) -> bool:
        return _now_s() - self._locked_s < LEASE_S

    def advanced(self) -> None:
        self._advanced_s = _now_s()

    def _repeat(self, job: Callable[[], None]) -> None:
        while not self._stop.is_set():
            job()
            self._stop.wait(BEAT_S)

    def _fit(self) -> bool:
        return _now_s() - min(self._advanced_s, self._linked_s) < STALLED_S

    def _hold_lock(self) -> None:
        asked_s = _now_s()
        if not self._fit():
            self._let_go()
            return
        try:
            if self._connection:
                self._connection.execute(text("SELECT 1"))
            elif not self._try_lock():
                self._refused_s = _now_s()
                return
            self._locked_s = asked_s
        except SQLAlchemyError:
            self._let_go()

    def _try_lock(self) -> bool:
        connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        self._connection = connection
        # The server frees the lock of a hub that has frozen or lost power.
        connection.execute(text(f"SET idle_session_timeout = '{STALLED_S:.0f}s'"))
        if connection.scalar(text(f"SELECT pg_try_advisory_lock({_LOCK_SPACE}, {self._key})")):
            return True
        self._connection = None
        connection.close()
        return False

    def _let_go(self) -> None:
        connection, self._connection, self._locked_s = self._connection, None, -math.inf
        if connection:
            with contextlib.suppress(SQLAlchemyError):
                connection.invalidate()
                connection.close()

    def _beat(self) -> None:
        with self._deciding:
            now_s, locked = _now_s(), self.may_write()
            if self._link.problem is None:
                self._linked_s = now_s
            if self._link.any_problem:
                # Without every broker there is no knowing whether a rival is silent.
                self._rival_s = now_s
            if self._claimed_s is None:
                wanted = locked or now_s - max(self._rival_s, self._refused_s) > STALLED_S
            else:
                # A claim that has lapsed, as in a frozen process, must wait its turn again.
                proven_s = max(self._locked_s, min(self._echoed_s), self._claimed_s)
                wanted = now_s - proven_s < LEASE_S
            if not (wanted and self._fit() and self._link.problem is None):
                self._claimed_s = None
                return
            self._claimed_s = self._claimed_s or now_s
        beat = _Beat(hub=self._name, locked=locked, sent_s=now_s)
        self._link.publish(self._topic, beat.model_dump_json())

    def _hear(self, received: Received) -> None:
        with contextlib.suppress(ValidationError), self._deciding:
            beat = _Beat.model_validate_json(received.payload)
            if beat.hub == self._name:
                self._echoed_s[received.via.broker] = beat.sent_s
                return
            if beat.sent_s <= self._beats_s.get(beat.hub, -math.inf):
                return
            self._beats_s[beat.hub], self._rival_s = beat.sent_s, _now_s()
            if (beat.locked, beat.hub) > (self.may_write(), self._name):
                self._claimed_s, self._serving = None, False
