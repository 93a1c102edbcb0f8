"""Another system's strikes, as JSON on an MQTT topic."""

import functools
import math
from collections import deque
from collections.abc import Iterator

from fulmen_core.clock import system_clock
from fulmen_core.errors import InputError
from fulmen_core.link import Broker, Received
from fulmen_core.messages import MAX_REPORT_BYTES
from fulmen_core.probed_link import ProbedLink
from fulmen_hub.feeds.transport import Arrival, Lost, MessageBurst, WallClock
from fulmen_hub.messages.inputs import UNREAD_S
from fulmen_models.readers.document import Document

MOST_WAITING = 100_000
MOST_WAITING_BYTES = 200_000_000
_BURST_S = 1.0


class Mqtt:
    """A subscription whose connection lasts as long as the feed's process."""

    pause_s = 0.2

    def __init__(self, broker: Broker, topic: str) -> None:
        self._waiting: deque[tuple[float, Received]] = deque()
        # Only one thread writes each of these, so they need no lock.
        self._bytes_in = self._bytes_out = self._drops = self._drops_told = 0
        self._connections, self._heard_s = 0, -math.inf
        self._link = ProbedLink(broker, [topic], self._receive, self._hear).__enter__()

    def _receive(self, message: Received) -> None:
        size = len(message.payload)
        room = min(MAX_REPORT_BYTES, MOST_WAITING_BYTES - self._bytes_in + self._bytes_out)
        if len(self._waiting) < MOST_WAITING and size <= room:
            self._bytes_in += size
            self._waiting.append((system_clock().mono_s, message))
        else:
            self._drops += 1

    def _hear(self, through_s: float) -> None:
        self._heard_s = through_s

    def poll(self, clock: WallClock) -> Iterator[MessageBurst | Lost]:
        link, heard_s, drops = self._link, self._heard_s, self._drops
        problem, connections = link.problem, link.connections
        if drops != self._drops_told:
            problem = "messages are too many or too large, and were dropped"
        if (connections, drops) != (self._connections, self._drops_told) and not link.problem:
            self._connections, self._drops_told = connections, drops
            yield Lost()
        yield from self._bursts(clock() - system_clock().mono_s)
        link.probe()
        if not problem and system_clock().mono_s - heard_s > UNREAD_S:
            problem = "its broker is not answering, or its messages cannot be read fast enough"
        if problem:
            raise InputError(problem)

    def _bursts(self, offset_s: float) -> Iterator[MessageBurst]:
        """Groups the waiting messages by arrival.

        A retained one has no known age, so it goes alone.
        """
        bursts: list[list[Arrival]] = []
        for _ in range(len(self._waiting)):
            heard_s, (topic, payload, retained) = self._waiting.popleft()
            self._bytes_out += len(payload)
            made_s, name = None if retained else offset_s + heard_s, topic[:100]
            began_s = bursts[-1][0].made_s if bursts else None
            if made_s is None or began_s is None or made_s - began_s > _BURST_S:
                bursts.append([])
            opener = functools.partial(Document.of, name, payload)
            bursts[-1].append(Arrival(name, f"{heard_s:.6f}", made_s, opener))
        return (MessageBurst(burst[0].name, burst[0].version, burst) for burst in bursts)
