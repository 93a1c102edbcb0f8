"""Keeping messages in the outbox and sending them again, away from the path that warns."""

import contextlib
import heapq
import json
import math
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue

from fulmen_core.clock import Instant, iso
from fulmen_core.errors import InputError
from fulmen_core.messages import MAX_CLOCK_SKEW_S, Ack, Detection, Readings
from fulmen_edge.outbox import Kept, Outbox

ROUND_S = 0.5
RESEND_AFTER_S = 5.0
SYNC_EVERY_S = 10.0
BACKLOG_PER_ROUND = 100
# Enough to carry detections to a hub whose store is down, and too few to flood it.
PROBE_WINDOW = 10
IN_MEMORY = 20_000


class Courier:
    """`keep`, `acknowledge` and `notes` may be used from any thread; one thread calls `round`."""

    def __init__(
        self, path: Path, limit_bytes: float, boot: str, send: Callable[[bool, str], bool]
    ) -> None:
        self._path, self._limit_bytes, self._boot, self._send = path, limit_bytes, boot, send
        self._outbox: Outbox | None = None
        self._lock = threading.Lock()
        self._waiting: deque[Kept] = deque()
        self._acks: SimpleQueue[tuple[Ack, Instant]] = SimpleQueue()
        self._lost = 0
        self._window = PROBE_WINDOW
        self._sent_s: dict[tuple[str, int], float] = {}
        self._hub_offset_s: float | None = None
        self._committed_s = self._synced_s = -math.inf
        self._started_s = 0.0
        self.notes: dict[str, str] = {}
        self.problem: str | None = None
        self.wake = threading.Event()

    @property
    def backlog(self) -> int:
        return len(self._waiting) + (self._outbox.count if self._outbox else 0)

    @property
    def dropped(self) -> int:
        return self._lost + (self._outbox.dropped if self._outbox else 0)

    def skew_s(self, now: Instant) -> float | None:
        """How far this station's clock is ahead of the hub's, once the hub has answered."""
        offset_s = self._hub_offset_s
        return None if offset_s is None else now.wall_s - now.mono_s - offset_s

    def keep(self, message: Readings | Detection, payload: str, now: Instant) -> None:
        skew_s = self.skew_s(now)
        checked = skew_s is not None and abs(skew_s) <= MAX_CLOCK_SKEW_S
        wall_s = message.observed_at.timestamp() if checked else None
        urgent = isinstance(message, Detection)
        kept = Kept(
            message.boot, message.sequence, urgent, now.mono_s - message.age_s, wall_s, payload
        )
        with self._lock:
            self._waiting.append(kept)
            self._trim()
        self.wake.set()

    def _trim(self) -> None:
        while len(self._waiting) > IN_MEMORY:
            self._waiting.popleft()
            self._lost += 1

    def acknowledge(self, ack: Ack, now: Instant) -> None:
        self._acks.put((ack, now))

    def round(self, now: Instant, *, resend: bool = True) -> None:
        acked = self._take_acks()
        with self._lock:
            new, self._waiting = list(self._waiting), deque()
            lost, self._lost = self._lost, 0
            notes, self.notes = self.notes, {}
        try:
            outbox = self._outbox or self._open(now)
            outbox.update([self._stamped(kept) for kept in new], acked, notes, lost)
            self._sent_s |= {(kept.boot, kept.sequence): now.mono_s for kept in new}
            new, lost, notes = [], 0, {}
            if now.mono_s - self._synced_s >= SYNC_EVERY_S:
                outbox.sync()
                self._synced_s = now.mono_s
            self.problem = None
            if resend:
                self._resend(outbox.most_needed(self._window_at(now)), now)
        except (sqlite3.Error, OSError, InputError) as error:
            self.problem = f"cannot keep messages in {self._path}: {error}"
            with self._lock:
                self._waiting.extendleft(
                    kept
                    for kept in reversed(new)
                    if not any(kept.boot == b and lo <= kept.sequence <= hi for b, lo, hi in acked)
                )
                self._lost += lost
                self.notes = notes | self.notes
                self._trim()
            self._carry_on(acked, now, resend)

    def _carry_on(self, acked: list[tuple[str, int, int]], now: Instant, resend: bool) -> None:
        """With a disk that takes nothing new, the hub is the only way to make room."""
        window, stored = self._window_at(now), []
        with contextlib.suppress(sqlite3.Error):
            if self._outbox:
                self._outbox.update(acked=acked)
                stored = self._outbox.most_needed(window)
        if resend:
            with self._lock:
                held = [k for k in self._waiting if k.running_s <= now.mono_s - RESEND_AFTER_S]
            newest = heapq.nlargest(window, held, key=lambda kept: (kept.urgent, kept.sequence))
            self._resend([*map(self._stamped, newest), *stored][:window], now)

    def _stamped(self, kept: Kept) -> Kept:
        return kept._replace(running_s=kept.running_s - self._started_s)

    def close(self) -> None:
        if self._outbox:
            self._outbox.close()

    def _open(self, now: Instant) -> Outbox:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._outbox = Outbox(self._path, self._limit_bytes)
        self._started_s = now.mono_s - self._outbox.ran_s
        return self._outbox

    def _take_acks(self) -> list[tuple[str, int, int]]:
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

    def _resend(self, needed: list[Kept], now: Instant) -> None:
        recent_s = now.mono_s - RESEND_AFTER_S
        self._sent_s = {key: at_s for key, at_s in self._sent_s.items() if at_s > recent_s}
        due = [k for k in needed if (k.boot, k.sequence) not in self._sent_s]
        for kept in due[:BACKLOG_PER_ROUND]:
            earlier = kept.boot != self._boot
            if earlier and self._hub_offset_s is None:
                continue
            renewed = {
                "sent_at": iso(now.wall_s),
                "age_s": self._age_s(kept, now),
                "earlier_boot": earlier,
            }
            try:
                payload = json.dumps(json.loads(kept.payload) | renewed)
            except (ValueError, TypeError):
                # SQLite does not notice a card's damage inside a row.
                with contextlib.suppress(sqlite3.Error):
                    if self._outbox:
                        row = (kept.boot, kept.sequence, kept.sequence)
                        self._outbox.update(acked=[row], lost=1)
                continue
            if not self._send(kept.urgent, payload):
                return
            self._sent_s[kept.boot, kept.sequence] = now.mono_s

    def _age_s(self, kept: Kept, now: Instant) -> float:
        """Exact within a boot. Across one it is the least that any trusted clock allows."""
        age_s = now.mono_s - self._started_s - kept.running_s
        if kept.boot != self._boot and kept.checked_wall_s is not None:
            earlier_wall_s = now.wall_s - max(0.0, self.skew_s(now) or 0.0)
            age_s = max(age_s, earlier_wall_s - kept.checked_wall_s)
        return round(max(0.0, age_s), 6)
