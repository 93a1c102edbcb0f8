"""One answer for every open page, and the wait for the next one."""

import asyncio
import gzip
import hashlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from fulmen_core.clock import system_clock
from fulmen_hub.messages.view import View
from fulmen_hub.public.board import board_of
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.public import PublicSettings
from fulmen_hub.status.zones import STALLED_S, SiteLevels

# A page that hears nothing for this long after the rules last ran says that it has no contact.
LIFETIME_S = 10.0
# Twice this must be well within the lifetime, or a page would lapse between two answers.
LONGEST_WAIT_S = 4.0
_LOOK_EVERY_S = 0.02


@dataclass(frozen=True, slots=True)
class Snapshot:
    """`zones` has the public zones' titles by key. `edition` changes with what is urgent."""

    decided_s: float
    settings: PublicSettings
    title: str
    zones: dict[str, str]
    edition: str
    json: bytes
    gzipped: bytes

    @property
    def age_s(self) -> float:
        """The monotonic clock is the machine's, so this holds in another process too."""
        return system_clock().mono_s - self.decided_s

    @property
    def live(self) -> bool:
        return self.age_s < STALLED_S


def snapshot_of(view: View) -> Snapshot:
    board = board_of(SiteLevels(view, view.zones, live=True))
    urgent = repr([(zone.key, zone.title, zone.condition, zone.drill) for zone in board.zones])
    json = board.model_dump_json().encode()
    return Snapshot(
        decided_s=view.real.mono_s,
        settings=view.config.public,
        title=board.title,
        # In an order that tells nothing of levels, since pages that list them may be kept.
        zones={one.key: one.title for one in sorted(board.zones, key=lambda z: (z.title, z.key))},
        edition=hashlib.sha256(urgent.encode()).hexdigest()[:12],
        json=json,
        gzipped=gzip.compress(json, 3),
    )


class Snapshots:
    """Gives the hub's latest snapshot, which is made once for each view."""

    def __init__(self, hub: HubAccess, stop: threading.Event) -> None:
        self._hub, self._stop = hub, stop
        self._made: tuple[View, Snapshot] | None = None

    def __call__(self) -> Snapshot:
        view = self._hub.view
        if self._made is None or self._made[0] is not view:
            self._made = view, snapshot_of(view)
        if self._hub.publishing and not self._stop.is_set():
            return self._made[1]
        return replace(self._made[1], decided_s=-math.inf)


class WaitingRoom:
    """Requests that wait for news. One task looks for it, however many there are."""

    def __init__(self, latest: Callable[[], Snapshot], places: int) -> None:
        self._latest, self._places = latest, places
        self._waiting: deque[tuple[float, str, asyncio.Event]] = deque()
        self._looking: asyncio.Task[None] | None = None

    @property
    def full(self) -> bool:
        return len(self._waiting) >= self._places

    async def wait_past(self, edition: str) -> None:
        over = asyncio.Event()
        self._waiting.append((time.monotonic() + LONGEST_WAIT_S, edition, over))
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look())
        await over.wait()

    async def _look(self) -> None:
        while self._waiting:
            await asyncio.sleep(_LOOK_EVERY_S)
            latest, now_s = self._latest(), time.monotonic()
            edition = latest.edition if latest.live else None
            # The longest waiting are first, and so are those with an older edition.
            while self._waiting and (
                self._waiting[0][0] <= now_s or self._waiting[0][1] != edition
            ):
                self._waiting.popleft()[2].set()
