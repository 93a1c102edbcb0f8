"""Keeping messages in the outbox and sending them again, away from the path that warns."""

import contextlib
import heapq
import json
import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from queue import SimpleQueue

from fulmen_core.clock import Clock, Instant, iso
from fulmen_core.errors import InputError
from fulmen_core.messages import MAX_CLOCK_SKEW_S, Ack, Detection, Readings
from fulmen_edge.disk.writer import DAMAGE_SHOWN_S, stall
from fulmen_edge.uplink.outbox import READ_ERRORS, Outbox, is_damage
from fulmen_edge.uplink.outbox_rows import DamageError, OutboxEntry
from fulmen_edge.uplink.salvage import Counts, damaged_copy, finish_salvage, salvage

ROUND_S = 0.5
RESEND_AFTER_S = 5.0
SYNC_EVERY_S = 10.0
BACKLOG_PER_ROUND = 100
# The window while the hub is not committing: enough to carry detections to a hub whose store is
# down, and too few to flood it.
PROBE_WINDOW = 10
IN_MEMORY = 20_000
# The least time between salvages, so that a card which damages every new outbox is not worn out.
SALVAGE_EVERY_S = 60.0
_HOLDS_NOTE = "holds"
_FAILURES = (*READ_ERRORS, OSError, InputError)

Acked = list[tuple[str, int, int]]


class Courier:
    """Stores messages in the outbox, and sends them again until the hub acknowledges them.

    One thread calls `run` or `round`. The other methods touch no disk, and any thread may call
    them.

    The agent sets `holds` to the station's own holds, to be saved. After the first round,
    `saved_holds` gives what the last agent saved, or None if that is lost or may be out of date.
    """

    def __init__(
        self, path: Path, limit_bytes: float, boot: str, send: Callable[[bool, str], bool]
    ) -> None:
        self._path, self._limit_bytes, self._boot, self._send = path, limit_bytes, boot, send
        self._outbox: Outbox | None = None
        self._lock = threading.Lock()
        self._waiting: deque[OutboxEntry] = deque()
        self._acks: SimpleQueue[tuple[Ack, Instant]] = SimpleQueue()
        self._lost = 0
        self._window = PROBE_WINDOW
        self._sent_s: dict[tuple[str, int], float] = {}
        self._hub_offset_s: float | None = None
        self._committed_s = self._synced_s = -math.inf
        self._started_s = 0.0
        self._opened = False
        self._is_first: bool | None = None
        self._last_counts: Counts | None = None
        self._present_damage: str | None = None
        self._salvaged_s = -math.inf
        self._past_damage: tuple[str, float] | None = None
        self._busy_since_s: float | None = None
        self._failure: str | None = None
        self._stored_holds: str | None = None
        self.holds: str | None = None
        self.saved_holds: Future[str | None] = Future()
        self.wake = threading.Event()

    @property
    def backlog(self) -> int:
        return len(self._waiting) + self._counts().held

    @property
    def dropped(self) -> int:
        return self._lost + self._counts().dropped

    @property
    def problem(self) -> str | None:
        damage = self._past_damage
        return stall(self._busy_since_s) or self._failure or (damage[0] if damage else None)

    def _counts(self) -> Counts:
        if outbox := self._outbox:
            return Counts(outbox.count, outbox.dropped)
        return self._last_counts or Counts(0, 0)

    def skew_s(self, now: Instant) -> float | None:
        """How far this station's clock is ahead of the hub's, once the hub has answered."""
        offset_s = self._hub_offset_s
        return None if offset_s is None else now.wall_s - now.mono_s - offset_s

    def keep(self, message: Readings | Detection, payload: str, now: Instant) -> None:
        skew_s = self.skew_s(now)
        checked = skew_s is not None and abs(skew_s) <= MAX_CLOCK_SKEW_S
        wall_s = message.observed_at.timestamp() if checked else None
        urgent = isinstance(message, Detection)
        entry = OutboxEntry(
            message.boot, message.sequence, urgent, now.mono_s - message.age_s, wall_s, payload
        )
        with self._lock:
            self._waiting.append(entry)
            self._trim()
        self.wake.set()

    def _trim(self) -> None:
        while len(self._waiting) > IN_MEMORY:
            self._waiting.popleft()
            self._lost += 1

    def acknowledge(self, ack: Ack, now: Instant) -> None:
        self._acks.put((ack, now))

    def run(self, clock: Clock, stop: threading.Event) -> None:
        resent_s = -math.inf
        while not stop.is_set():
            self.wake.clear()
            now = clock()
            due = now.mono_s - resent_s >= ROUND_S
            self.round(now, resend=due)
            resent_s = now.mono_s if due else resent_s
            self.wake.wait(ROUND_S)
        self.round(clock(), resend=False)
        self.close()

    def round(self, now: Instant, *, resend: bool = True) -> None:
        acked = self._take_acks()
        if self._past_damage and now.mono_s - self._past_damage[1] >= DAMAGE_SHOWN_S:
            self._past_damage = None
        self._busy_since_s = time.monotonic()
        try:
            needed = self._exchange_or_salvage(acked, now, resend)
            self._failure = None
        except _FAILURES as error:
            self._failure = f"cannot keep messages in {self._path}: {error}"
            needed = self._needed_without_disk(acked, now)
        finally:
            self._busy_since_s = None
        if not self.saved_holds.done():
            # A disk that cannot be written now may have failed to save the last agent's holds too.
            self.saved_holds.set_result(None if self._failure else self._stored_holds)
        if resend:
            self._resend(needed, now)

    def _exchange_or_salvage(self, acked: Acked, now: Instant, resend: bool) -> list[OutboxEntry]:
        if not self._present_damage:
            try:
                return self._exchange(acked, now, resend)
            except READ_ERRORS as error:
                if not is_damage(error):
                    raise
                self._present_damage = str(error)
                self.close()
        if now.mono_s - self._salvaged_s < SALVAGE_EVERY_S:
            raise DamageError(f"it is damaged ({self._present_damage}), and not yet set aside")
        self._salvaged_s = now.mono_s
        lost = salvage(self._path, self._limit_bytes, [_HOLDS_NOTE], self._last_counts)
        problem = (
            f"was damaged ({self._present_damage[:200]}) and is kept as"
            f" {damaged_copy(self._path).name}; {lost:,} messages are known to be lost."
            " If this happens again, replace the card"
        )
        self._past_damage, self._present_damage = (problem, now.mono_s), None
        return self._exchange(acked, now, resend)

    def _exchange(self, acked: Acked, now: Instant, resend: bool) -> list[OutboxEntry]:
        """Stores what is new, and returns what to send again."""
        outbox = self._outbox or self._open(now)
        self._store(outbox, acked, now)
        if now.mono_s - self._synced_s >= SYNC_EVERY_S:
            outbox.sync()
            self._synced_s = now.mono_s
        needed = outbox.most_needed(self._window_at(now)) if resend else []
        if any(_is_among(entry, acked) for entry in needed[:BACKLOG_PER_ROUND]):
            raise DamageError("a message cannot be removed from it")
        return needed

    def _store(self, outbox: Outbox, acked: Acked, now: Instant) -> None:
        holds = self.holds
        notes = {_HOLDS_NOTE: holds} if holds and holds != self._stored_holds else {}
        with self._lock:
            new, self._waiting = list(self._waiting), deque()
            lost, self._lost = self._lost, 0
        try:
            outbox.update([self._stamped(entry) for entry in new], acked, notes, lost)
        except BaseException:
            with self._lock:
                self._waiting.extendleft(reversed(new))
                self._lost += lost
                self._trim()
            raise
        self._stored_holds = holds or self._stored_holds
        self._sent_s |= {(entry.boot, entry.sequence): now.mono_s for entry in new}

    def _needed_without_disk(self, acked: Acked, now: Instant) -> list[OutboxEntry]:
        """Returns what to send again while the disk cannot be written. Only acks can make room."""
        window, stored = self._window_at(now), []
        with contextlib.suppress(*READ_ERRORS):
            if self._outbox:
                self._outbox.update(acked=acked)
                stored = self._outbox.most_needed(window)
        with self._lock:
            if acked:
                self._waiting = deque(k for k in self._waiting if not _is_among(k, acked))
            held = [k for k in self._waiting if k.running_s <= now.mono_s - RESEND_AFTER_S]
        newest = heapq.nlargest(window, held, key=lambda entry: (entry.urgent, entry.sequence))
        return [*map(self._stamped, newest), *stored][:window]

    def _stamped(self, entry: OutboxEntry) -> OutboxEntry:
        return entry._replace(running_s=entry.running_s - self._started_s)

    def close(self) -> None:
        if outbox := self._outbox:
            self._last_counts, self._outbox = self._counts(), None
            with contextlib.suppress(sqlite3.Error):
                outbox.close()

    def _open(self, now: Instant) -> Outbox:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        finish_salvage(self._path)
        size = self._path.stat().st_size if self._path.exists() else None
        if self._is_first is None:
            self._is_first = size is None and not damaged_copy(self._path).exists()
        outbox = Outbox(self._path, self._limit_bytes)
        if not self._opened:
            self._opened, self._started_s = True, now.mono_s - outbox.ran_s
        self._outbox = outbox
        if self._is_first:
            # Every agent saves its holds, so only the very first may find none.
            self._is_first = False
            outbox.update(notes={_HOLDS_NOTE: "[]"})
        elif size == 0:
            self._past_damage = "was an empty file: any messages that it held are lost", now.mono_s
        self._stored_holds = outbox.note(_HOLDS_NOTE)
        return outbox

    def _take_acks(self) -> Acked:
        acked = []
        while not self._acks.empty():
            ack, heard = self._acks.get()
            self._hub_offset_s = ack.hub_time.timestamp() - heard.mono_s
            self._window = ack.window
            acked += [(boot, *span) for boot, spans in ack.ranges.items() for span in spans]
            if ack.ranges:
                self._committed_s = heard.mono_s
        return acked

    def _window_at(self, now: Instant) -> int:
        storing = self._committed_s > now.mono_s - RESEND_AFTER_S
        return self._window if storing else min(self._window, PROBE_WINDOW)

    def _resend(self, needed: list[OutboxEntry], now: Instant) -> None:
        recent_s = now.mono_s - RESEND_AFTER_S
        self._sent_s = {key: at_s for key, at_s in self._sent_s.items() if at_s > recent_s}
        due = [k for k in needed if (k.boot, k.sequence) not in self._sent_s]
        for entry in due[:BACKLOG_PER_ROUND]:
            earlier = entry.boot != self._boot
            if earlier and self._hub_offset_s is None:
                continue
            renewed = {
                "sent_at": iso(now.wall_s),
                "age_s": self._age_s(entry, now),
                "earlier_boot": earlier,
            }
            payload = json.dumps(json.loads(entry.payload) | renewed)
            if not self._send(entry.urgent, payload):
                return
            self._sent_s[entry.boot, entry.sequence] = now.mono_s

    def _age_s(self, entry: OutboxEntry, now: Instant) -> float:
        """The age: exact within a boot, and across boots the least that a trusted clock allows."""
        age_s = now.mono_s - self._started_s - entry.running_s
        if entry.boot != self._boot and entry.checked_wall_s is not None:
            earlier_wall_s = now.wall_s - max(0.0, self.skew_s(now) or 0.0)
            age_s = max(age_s, earlier_wall_s - entry.checked_wall_s)
        return round(max(0.0, age_s), 6)


def _is_among(entry: OutboxEntry, acked: Acked) -> bool:
    return any(entry.boot == boot and low <= entry.sequence <= high for boot, low, high in acked)
