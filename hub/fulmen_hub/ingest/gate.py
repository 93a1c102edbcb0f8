"""The limits on what the hub takes from its broker, applied before anything is parsed."""

from collections import Counter

from fulmen_core.link import Received
from fulmen_core.messages import MAX_MESSAGE_BYTES

MESSAGES_PER_TOPIC_S = 400


class Gate:
    """A station's refused messages are not acknowledged, so it sends them again."""

    def __init__(self) -> None:
        self._second = 0
        self._counts: Counter[str] = Counter()
        self.refused = 0
        self.last: str | None = None

    def admits(self, received: Received, now_s: float) -> bool:
        if int(now_s) != self._second:
            self._second, self._counts = int(now_s), Counter()
        self._counts[received.topic] += 1
        if len(received.payload) > MAX_MESSAGE_BYTES:
            self.refuse(f"a message over {MAX_MESSAGE_BYTES:,} bytes on {received.topic}")
        elif self._counts[received.topic] > MESSAGES_PER_TOPIC_S:
            self.refuse(f"over {MESSAGES_PER_TOPIC_S} messages a second on {received.topic}")
        else:
            return True
        return False

    def refuse(self, what: str) -> None:
        self.refused += 1
        self.last = what
