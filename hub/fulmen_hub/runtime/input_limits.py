"""The limits on what the hub takes from its broker, applied before anything is parsed."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from queue import Full

from fulmen_core.link import Received
from fulmen_core.messages import MAX_MESSAGE_BYTES, MAX_REPORT_BYTES
from fulmen_hub.messages.inputs import Unreadable
from fulmen_hub.messages.strikes import Answer
from fulmen_hub.runtime.parse import is_from_feed

MESSAGES_PER_TOPIC_S = 400
# A feed may send each strike in a message of its own.
REPORTS_PER_TOPIC_S = 5000
MOST_WAITING_BYTES = 300_000_000


class InputLimits:
    """Refuses messages that are too large, too frequent, or more than the hub can hold.

    A station's refused messages are not acknowledged, so it sends them again.
    """

    def __init__(self) -> None:
        self._second = 0
        self._counts: Counter[str] = Counter()
        self._causes: dict[str, str] = {}
        # The network thread writes one of these, and the step's thread the other.
        self._bytes_in = self._bytes_out = 0

    def admit(self, received: Received, now_s: float, put: Callable[[Received], None]) -> None:
        """Passes a message to `put`, or notes why not. `put` raises `Full` if the inbox is full."""
        if int(now_s) != self._second:
            self._second, self._counts = int(now_s), Counter()
        self._counts[received.topic] += 1
        size, feed = len(received.payload), is_from_feed(received.topic)
        most_bytes = MAX_REPORT_BYTES if feed else MAX_MESSAGE_BYTES
        most = REPORTS_PER_TOPIC_S if feed else MESSAGES_PER_TOPIC_S
        cause = "the hub cannot keep up"
        if size > most_bytes:
            cause = f"it is over {most_bytes:,} bytes"
        elif self._counts[received.topic] > most:
            cause = f"over {most:,} came in a second"
        elif self._bytes_in - self._bytes_out + size <= MOST_WAITING_BYTES:
            with contextlib.suppress(Full):
                put(received)
                self._bytes_in += size
                return
        self._causes[received.topic] = cause

    def taken(self, received: Received) -> None:
        self._bytes_out += len(received.payload)

    def refusals(self) -> Iterator[Unreadable | Answer]:
        """Reports each topic on which a message was refused since the last call.

        A refused feed report may have held strikes, so it also breaks that feed's coverage.
        """
        while self._causes:
            topic, cause = self._causes.popitem()
            yield Unreadable(topic[:300], b"", cause)
            if is_from_feed(topic):
                yield Answer(topic.split("/")[-2], "a report", problem=f"a report: {cause}")
