"""Links to all of a site's brokers at once, so that losing one loses no message.

The brokers know nothing of each other. A sender gives each the same bytes, and a receiver takes the
copy that comes first. Failing over instead would lose what was on its way, and could leave a hub on
one broker and its station on another.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Self

from fulmen_core.link import Broker, Link, Received
from fulmen_core.messages import BROKER_FAULT
from fulmen_core.probed_link import ProbedLink

# A link to a frozen broker takes up to 20 s to close.
CLOSING_S = 2.0
# A frozen broker is given up after 20 s, in which a hub takes in about twice this many messages.
MOST_AWAITED = 100_000
# Input goes on through the others, so what is queued for a slow broker would grow without end. This
# is twice the most that a hub sends at once: a state for each zone and an ack for each station.
MOST_QUEUED = 20_000


def fault_name(link: Link) -> str:
    return BROKER_FAULT + link.broker.where


class FirstCopies:
    """Tells a message from its copies on the other brokers.

    The same bytes again on the same broker are a new message. A copy that comes after all was
    forgotten passes too, so receivers must still bear a repeat.
    """

    def __init__(self, brokers: int) -> None:
        self._everyone = (1 << brokers) - 1
        # For each message, a bit for each broker whose copy has yet to come.
        self._awaited: dict[int, int] = {}
        self._awaited_longer: dict[int, int] = {}

    def is_first(self, received: Received) -> bool:
        if received.retained:
            # It must not stand in for the live message, which alone is believed.
            return True
        key, own = hash((received.topic, received.payload)), 1 << received.via.broker
        awaited = self._awaited.pop(key, 0) or self._awaited_longer.pop(key, 0)
        first = not awaited & own
        if rest := (self._everyone if first else awaited) & ~own:
            if len(self._awaited) >= MOST_AWAITED:
                self._awaited_longer, self._awaited = self._awaited, {}
            self._awaited[key] = rest
        return first


class Links:
    """`receive` runs on the network threads, one call at a time, so it should only enqueue.

    It gets each message once, or with `every_copy` once from each broker. `answered` is as for a
    `ProbedLink`, for whichever broker answers.
    """

    def __init__(
        self,
        brokers: Sequence[Broker],
        subscriptions: Sequence[str] = (),
        receive: Callable[[Received], object] = lambda _: None,
        answered: Callable[[float], object] = lambda _: None,
        *,
        every_copy: bool = False,
    ) -> None:
        self.several = len(brokers) > 1
        self._receive, self._receiving = receive, threading.Lock()
        self._copies = None if every_copy else FirstCopies(len(brokers))
        self._closed = False
        # A link's queue counts many messages as one. These were added since it was last empty.
        self._in_bulk = [0] * len(brokers)
        self.each = [
            ProbedLink(broker, subscriptions, self._merge if self.several else receive, answered, n)
            for n, broker in enumerate(brokers)
        ]

    def __enter__(self) -> Self:
        self._closed = False
        for link in self.each:
            link.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.several:
            self.each[0].__exit__()
            return
        closing = [threading.Thread(target=link.__exit__, daemon=True) for link in self.each]
        for thread in closing:
            thread.start()
        deadline_s = time.monotonic() + CLOSING_S
        for thread in closing:
            thread.join(max(0.0, deadline_s - time.monotonic()))
        self._closed = True

    @property
    def problem(self) -> str | None:
        """Why no broker can be used, if none can."""
        return self.any_problem if all(link.problem for link in self.each) else None

    @property
    def any_problem(self) -> str | None:
        return "; ".join(filter(None, (link.problem for link in self.each))) or None

    @property
    def connections(self) -> int:
        return sum(link.connections for link in self.each)

    def publish(self, topic: str, payload: bytes | str, *, retain: bool = False) -> bool:
        """Returns False if no broker could be sent it. It never waits for one."""
        if not self.several:
            return self.each[0].publish(topic, payload, retain=retain)
        sent = False
        for link in self.each:
            sent |= link.queued < MOST_QUEUED and link.publish(topic, payload, retain=retain)
        return sent

    def publish_many(self, messages: Sequence[tuple[str, bytes]]) -> None:
        for place, link in enumerate(self.each):
            held = self._in_bulk[place] if self.several and link.queued else 0
            if held < MOST_QUEUED:
                link.publish_many(messages)
                self._in_bulk[place] = held + len(messages)

    def probe(self) -> None:
        for link in self.each:
            link.probe()

    def _merge(self, received: Received) -> None:
        with self._receiving:
            if not self._closed and (self._copies is None or self._copies.is_first(received)):
                self._receive(received)
