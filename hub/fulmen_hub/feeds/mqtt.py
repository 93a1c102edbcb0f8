"""Another system's strikes, as JSON on an MQTT topic."""

import functools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fulmen_core.clock import system_clock
from fulmen_core.errors import InputError
from fulmen_core.link import Broker, Received
from fulmen_core.links import FirstCopies, Links
from fulmen_core.messages import MAX_REPORT_BYTES
from fulmen_hub.feeds.routes import FeedRoutes
from fulmen_hub.feeds.transport import Arrival, Lost, MessageBurst, WallClock
from fulmen_hub.messages.inputs import UNREAD_S
from fulmen_models.readers.document import Document

MOST_WAITING = 100_000
MOST_WAITING_BYTES = 200_000_000
_BURST_S = 1.0


class Mqtt:
    """A subscription whose connection lasts as long as the feed's process."""

    pause_s = 0.2

    def __init__(self, brokers: Sequence[Broker], topic: str) -> None:
        self._waiting: deque[tuple[float, Received]] = deque()
        # Only one thread writes each of these, so they need no lock.
        self._bytes_in = self._bytes_out = self._drops = self._drops_told = 0
        self._breaks, self._heard_s = 0, -math.inf
        # They came while a slower broker may still have had an earlier message.
        self._doubted: list[MessageBurst] = []
        self._link = Links(brokers, [topic], self._receive, self._hear, every_copy=True)
        self._copies = FirstCopies(len(brokers))
        routes = FeedRoutes(self._link.each, states_intervals=False)
        self._routes = routes if self._link.several else None
        self._link.__enter__()

    def _receive(self, message: Received) -> None:
        if self._routes:
            first = self._copies.is_first(message)
            if not message.retained:
                self._routes.hear(message.via, first, system_clock().mono_s)
            if not first:
                return
        size = len(message.payload)
        room = min(MAX_REPORT_BYTES, MOST_WAITING_BYTES - self._bytes_in + self._bytes_out)
        if len(self._waiting) < MOST_WAITING and size <= room:
            self._bytes_in += size
            self._waiting.append((system_clock().mono_s, message))
        else:
            self._drops += 1

    def _hear(self, through_s: float) -> None:
        self._heard_s = max(self._heard_s, through_s)

    def poll(self, clock: WallClock) -> Iterator[MessageBurst | Lost]:
        link, heard_s, drops = self._link, self._heard_s, self._drops
        # What comes from here on waits for the next poll, which looks at the link again.
        count, problem, breaks = len(self._waiting), link.problem, link.connections
        in_doubt = False
        if self._routes:
            unrouted, lost, in_doubt = self._routes.review(system_clock().mono_s)
            problem, breaks = problem or unrouted, self._breaks + lost
        if drops != self._drops_told:
            problem = "messages are too many or too large, and were dropped"
        changed = (breaks, drops) != (self._breaks, self._drops_told)
        if changed and (self._routes or not link.problem):
            self._breaks, self._drops_told = breaks, drops
            yield Lost()
        bursts = list(self._bursts(count, clock() - system_clock().mono_s))
        if in_doubt or self._doubted:
            # A strike never waits, but coverage does.
            yield from (replace(burst, covers=False) for burst in bursts)
        self._doubted += bursts
        if not in_doubt:
            bursts, self._doubted = self._doubted, []
            yield from bursts
        link.probe()
        if not problem and system_clock().mono_s - heard_s > UNREAD_S:
            problem = "its broker is not answering, or its messages cannot be read fast enough"
        if problem:
            raise InputError(problem)

    def _bursts(self, count: int, offset_s: float) -> Iterator[MessageBurst]:
        """Groups the waiting messages by arrival.

        A retained one has no known age, so it goes alone.
        """
        bursts: list[list[Arrival]] = []
        for _ in range(count):
            heard_s, (topic, payload, retained, _) = self._waiting.popleft()
            self._bytes_out += len(payload)
            made_s, name = None if retained else offset_s + heard_s, topic[:100]
            began_s = bursts[-1][0].made_s if bursts else None
            if made_s is None or began_s is None or made_s - began_s > _BURST_S:
                bursts.append([])
            opener = functools.partial(Document.of, name, payload)
            bursts[-1].append(Arrival(name, f"{heard_s:.6f}", made_s, opener))
        return (MessageBurst(burst[0].name, burst[0].version, burst) for burst in bursts)
