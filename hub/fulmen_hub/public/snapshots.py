"""One answer for all pages that ask the same, and the wait for the next one."""

import asyncio
import gzip
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from fulmen_core.clock import system_clock
from fulmen_hub.messages.view import View
from fulmen_hub.public.board import Boards, Scope
from fulmen_hub.public.standings import Standings
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.public import PublicSettings
from fulmen_hub.status.zones import STALLED_S, SiteLevels

# A page that hears nothing for this long after the rules last ran says that it has no contact.
LIFETIME_S = 10.0
# Twice this must be well within the lifetime, or a page would lapse between two answers.
LONGEST_WAIT_S = 4.0
_LOOK_EVERY_S = 0.02


@dataclass(frozen=True)
class Snapshot:
    decided_s: float
    settings: PublicSettings
    boards: Boards
    _editions: dict[Scope, str] = field(default_factory=dict)
    _answers: dict[tuple[Scope, str, int], tuple[bytes, bytes]] = field(default_factory=dict)

    def edition(self, scope: Scope) -> str:
        """It changes with what is urgent for those zones, so other zones wake no page."""
        if scope not in self._editions:
            zones = self.boards.within(scope)
            urgent = tuple((zone.key, zone.title, zone.condition, zone.drill) for zone in zones)
            self._editions[scope] = f"{hash(urgent):x}"
        return self._editions[scope]

    def answer(self, scope: Scope, search: str, start: int) -> tuple[bytes, bytes]:
        """The board as JSON, plain and gzipped."""
        if (asked := (scope, search, start)) not in self._answers:
            json = self.boards.board(*asked).model_dump_json().encode()
            self._answers[asked] = json, gzip.compress(json, 3)
        return self._answers[asked]

    @property
    def age_s(self) -> float:
        """The monotonic clock is the machine's, so this holds in another process too."""
        return system_clock().mono_s - self.decided_s

    @property
    def live(self) -> bool:
        return self.age_s < STALLED_S


def snapshot_of(view: View, standings: Standings) -> Snapshot:
    config = view.config
    zones = {zone.key: zone for zone in standings(SiteLevels(view, view.zones, live=True))}
    boards = Boards(config.title or config.site, view.now.wall_s, config.time_zone, zones)
    return Snapshot(view.real.mono_s, config.public, boards)


class Snapshots:
    """Gives the hub's latest snapshot, which is made once for each view."""

    def __init__(self, hub: HubAccess, stop: threading.Event) -> None:
        self._hub, self._stop, self._standings = hub, stop, Standings()
        self._made: tuple[View, Snapshot] | None = None

    def __call__(self) -> Snapshot:
        view = self._hub.view
        if self._made is None or self._made[0] is not view:
            self._made = view, snapshot_of(view, self._standings)
        if self._hub.publishing and not self._stop.is_set():
            return self._made[1]
        return replace(self._made[1], decided_s=-math.inf)


class WaitingRoom:
    """Requests that wait for news. One task looks for it, however many there are."""

    def __init__(self, latest: Callable[[], Snapshot], places: int) -> None:
        self._latest, self._places = latest, places
        self._waiting: dict[asyncio.Event, tuple[float, Scope, str]] = {}
        self._looking: asyncio.Task[None] | None = None

    @property
    def full(self) -> bool:
        return len(self._waiting) >= self._places

    async def wait_past(self, scope: Scope, edition: str) -> None:
        over = asyncio.Event()
        self._waiting[over] = time.monotonic() + LONGEST_WAIT_S, scope, edition
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look())
        await over.wait()

    async def _look(self) -> None:
        waiting, seen = self._waiting, None
        while waiting:
            await asyncio.sleep(_LOOK_EVERY_S)
            latest, now_s = self._latest(), time.monotonic()
            live, is_new = latest.live, latest is not seen
            woken = []
            for over, (until_s, scope, edition) in waiting.items():
                if until_s <= now_s or not live or (is_new and edition != latest.edition(scope)):
                    woken.append(over)
                elif not is_new:
                    # The longest waiting are first.
                    break
            for over in woken:
                del waiting[over]
                over.set()
            seen = latest
