"""Another system's strikes, as JSON on an MQTT topic."""

import functools
import time
from collections import deque
from collections.abc import Iterator

from fulmen_core.errors import InputError
from fulmen_core.link import Broker, Link, Received
from fulmen_hub.feeds.delivery import Delivery, Gap
from fulmen_models.data.document import Document

MOST_WAITING = 10_000
MAX_MESSAGE_BYTES = 10_000_000


class Mqtt:
    """The connection lasts as long as the feed's process."""

    pause_s = 0.2

    def __init__(self, broker: Broker, topic: str) -> None:
        self._waiting: deque[tuple[float, Received]] = deque()
        self._dropped, self._connections = False, 0
        self._link = Link(broker, [topic], self._receive).__enter__()

    def _receive(self, message: Received) -> None:
        if len(self._waiting) < MOST_WAITING and len(message.payload) <= MAX_MESSAGE_BYTES:
            self._waiting.append((time.monotonic(), message))
        else:
            self._dropped = True

    def poll(self, now_s: float) -> Iterator[Delivery | Gap]:
        count, steady_s = len(self._waiting), time.monotonic()
        problem, connections = self._link.problem, self._link.connections
        if self._dropped:
            self._dropped, problem = False, "messages are too many or too large, and were dropped"
        if problem or connections != self._connections:
            self._connections = connections
            yield Gap(now_s)
        for _ in range(count):
            heard_s, (topic, payload, retained) = self._waiting.popleft()
            # A retained message is of unknown age.
            made_s = None if retained else now_s - steady_s + heard_s
            name = f"{topic[:100]} #{heard_s:.3f}"
            yield Delivery(name, "", made_s, functools.partial(Document.of, topic[:100], payload))
        if problem:
            raise InputError(problem)
