"""A link that can prove that it has received all that the broker had for it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from fulmen_core.clock import system_clock
from fulmen_core.link import Broker, Link, Received

PROBE_EVERY_S = 1.0
_UNUSED_TOPIC = "fulmen/probe"


class ProbedLink(Link):
    """A link that sends probes, and calls `answered` with the monotonic time of each one.

    By that call, every message from before that time has been received. A probe unsubscribes from
    an unused topic, because every broker answers that, whatever the login.
    """

    def __init__(
        self,
        broker: Broker,
        subscriptions: Sequence[str],
        receive: Callable[[Received], object],
        answered: Callable[[float], object],
        place: int = 0,
    ) -> None:
        super().__init__(broker, subscriptions, receive, place)
        self._answered = answered
        self._probed_s = -math.inf
        self.read_through_s = -math.inf
        """The time of the last probe that was answered."""
        self._awaited_on: int | None = None
        self._client.on_unsubscribe = self._unsubscribed

    def probe(self) -> None:
        """Call it often. It sends one probe a second at most, and one at a time."""
        now_s = system_clock().mono_s
        due = now_s - self._probed_s >= PROBE_EVERY_S and self._awaited_on != self.connections
        if due and self.problem is None:
            self._probed_s, self._awaited_on = now_s, self.connections
            self._client.unsubscribe(_UNUSED_TOPIC)

    def unanswered_s(self, now_s: float) -> float:
        """For how long a probe has been waiting for its answer."""
        return now_s - self._probed_s if self._awaited_on == self.connections else 0.0

    def _unsubscribed(self, *_: Any) -> None:
        self.read_through_s, self._awaited_on = self._probed_s, None
        self._answered(self.read_through_s)
