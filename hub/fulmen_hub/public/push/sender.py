"""Bringing every subscriber up to date.

A message is written at the moment that it is sent, so one that waits can never be an old one.
"""

import asyncio
import json
import logging
import math
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import asdict, dataclass

from fulmen_hub.public.push import news
from fulmen_hub.public.push.browsers import service_of
from fulmen_hub.public.push.bulletins import Bulletin
from fulmen_hub.public.push.news import Message, Told, Urgency
from fulmen_hub.public.push.posting import GONE
from fulmen_hub.store.subscriptions import Subscription

log = logging.getLogger(__name__)

AT_ONCE, UNTRIED_AT_ONCE = 100, 10
# News that only eases waits this long after the last message, for other zones to follow.
GATHER_S = 60.0
LONGEST_PAUSE_S, LONGEST_PAUSE_IF_REFUSED_S = 60.0, 1800.0
# One that has never worked gets about five minutes. One that has gets about three weeks.
MOST_FIRST_ATTEMPTS, MOST_REFUSALS = 10, 1000
FAULT_AFTER_ATTEMPTS = 3
HIDDEN_KEPT_S = 30 * 86_400.0

Post = Callable[[Bulletin, Subscription, Message], Awaitable[int | None]]
# A push service, and whether its subscribers have ever been reached. Each has its own queue, so
# that neither a service that hangs nor made-up subscriptions hold up the others.
_Lane = tuple[str | None, bool]


@dataclass(slots=True, eq=False)
class Subscriber:
    """Times are the hub's monotonic ones."""

    row: Subscription
    told: Told
    service: str | None
    tried_s: float = -math.inf
    retry_s: float = -math.inf
    failures: int = 0
    status: int | None = None
    sending: bool = False
    dropped: bool = False

    @property
    def trouble(self) -> str:
        how = f"answers HTTP {self.status}" if self.status else "does not answer"
        return f"{self.service}'s push service {how}"

    def as_stored(self) -> Subscription:
        return self.row._replace(told=json.dumps(asdict(self.told)))


class Sender:
    """`changed` has the subscribers that are yet to be stored."""

    def __init__(self, post: Post) -> None:
        self._post = post
        self._bulletin: Bulletin | None = None
        self._all: dict[str, Subscriber] = {}
        self._behind: set[Subscriber] = set()
        self._queues: dict[_Lane, deque[Subscriber]] = defaultdict(deque)
        self._workers: dict[_Lane, set[asyncio.Task[None]]] = defaultdict(set)
        self._logged: set[str] = set()
        self.changed: set[Subscriber] = set()

    def follow(self, rows: Iterable[Subscription]) -> None:
        before, self._all = self._all, {}
        for row in rows:
            if (one := before.get(row.name)) and one.row.began == row.began:
                del before[row.name]
            else:
                one = Subscriber(row, Told.read(row.told), service_of(row.endpoint))
                self._behind.add(one)
            if one.row.zones != row.zones:
                one.row = row
                self._behind.add(one)
            self._all[row.name] = one
        for one in before.values():
            one.dropped = True

    def take(self, bulletin: Bulletin) -> None:
        if self._bulletin is None or self._bulletin.zones != bulletin.zones:
            self._behind.update(self._all.values())
        self._bulletin = bulletin
        due = [(one, self._due(one, bulletin)) for one in list(self._behind) if not one.sending]
        for queue in self._queues.values():
            queue.clear()
        # Whoever has gone longest without a message is first, or a storm could starve them.
        for one, urgency in sorted(due, key=lambda pair: (-pair[1], pair[0].tried_s)):
            if urgency:
                self._queues[one.service, one.told.worked].append(one)
        for lane, queue in self._queues.items():
            workers = self._workers[lane]
            for _ in range(
                min(len(queue), (AT_ONCE if lane[1] else UNTRIED_AT_ONCE) - len(workers))
            ):
                workers.add(worker := asyncio.create_task(self._work(queue)))
                worker.add_done_callback(workers.discard)

    async def finish(self, patience_s: float) -> None:
        """Waits for the messages that are on their way, and begins no others."""
        for queue in self._queues.values():
            queue.clear()
        if workers := [worker for lane in self._workers.values() for worker in lane]:
            await asyncio.wait(workers, timeout=patience_s)

    @property
    def problem(self) -> str | None:
        """Only subscriptions that have worked count, since anyone can make one that does not."""
        failing = [
            one for one in self._behind if one.told.worked and one.failures >= FAULT_AFTER_ATTEMPTS
        ]
        for service, count in Counter(one.service for one in failing).items():
            total = sum(one.service == service and one.told.worked for one in self._all.values())
            if 2 * count > total:
                example = next(one for one in failing if one.service == service)
                return f"alerts do not reach phones: {example.trouble}"
        return None

    def _due(self, one: Subscriber, bulletin: Bulletin) -> Urgency:
        """NONE unless a message should go now."""
        told, keys, now = one.told, one.row.zones.split(), bulletin.now
        urgency = news.urgency(keys, told, bulletin)
        if one.dropped or (told.taken and not urgency):
            self._behind.discard(one)
            unused_s = now.wall_s - told.order / 1000
            if (
                unused_s > HIDDEN_KEPT_S
                and not one.dropped
                and bulletin.zones.keys().isdisjoint(keys)
            ):
                one.dropped = True
                self.changed.add(one)
            return Urgency.NONE
        if urgency > Urgency.EASED:
            return urgency
        if told.taken:
            return urgency if now.mono_s - one.tried_s >= GATHER_S else Urgency.NONE
        return Urgency.RAISED if now.mono_s >= one.retry_s else Urgency.NONE

    async def _work(self, queue: deque[Subscriber]) -> None:
        while queue and (bulletin := self._bulletin) and bulletin.fresh:
            if self._due(one := queue.popleft(), bulletin):
                await self._send(one, bulletin)

    async def _send(self, one: Subscriber, bulletin: Bulletin) -> None:
        told = one.told
        message = news.message(one.row.zones.split(), told, bulletin)
        told.marks, told.order, told.taken = message.marks, message.order, False
        # One at a time, or an all-clear could overtake the warning that follows it.
        one.sending, one.tried_s, status = True, bulletin.now.mono_s, None
        self.changed.add(one)
        try:
            status = await self._post(bulletin, one.row, message)
        finally:
            one.sending, one.status = False, status
            self._note_answer(one)
            self.changed.add(one)

    def _note_answer(self, one: Subscriber) -> None:
        told, status = one.told, one.status or 0
        if 200 <= status < 300:
            told.taken, told.worked, told.refusals, one.failures = True, True, 0, 0
            return
        refused = 300 <= status < 500 and status not in (408, 429)
        one.failures += 1
        told.refusals += refused
        longest_s = LONGEST_PAUSE_IF_REFUSED_S if refused else LONGEST_PAUSE_S
        one.retry_s = one.tried_s + min(2 ** min(one.failures, 12), longest_s)
        never_worked = not told.worked and (refused or one.failures >= MOST_FIRST_ATTEMPTS)
        # Anyone can cause this, so it is no fault, and each cause is logged once.
        if not told.worked and one.trouble not in self._logged:
            self._logged.add(one.trouble)
            log.warning("a first alert did not reach a phone: %s", one.trouble)
        one.dropped |= status in GONE or never_worked or told.refusals >= MOST_REFUSALS
