"""The limits on what the hub takes from its broker, applied before anything is parsed."""

from collections import Counter
from collections.abc import Iterator

from fulmen_core.link import Received
from fulmen_core.messages import MAX_MESSAGE_BYTES
from fulmen_hub.inputs import Unreadable

MESSAGES_PER_TOPIC_S = 400


class Gate:
    """A station's refused messages are not acknowledged, so it sends them again."""

    def __init__(self) -> None:
        self._second = 0
        self._counts: Counter[str] = Counter()
        self._causes: dict[str, str] = {}

    def admits(self, received: Received, now_s: float) -> bool:
        if int(now_s) != self._second:
            self._second, self._counts = int(now_s), Counter()
        self._counts[received.topic] += 1
        if len(received.payload) > MAX_MESSAGE_BYTES:
            self.refuse(received, f"it is over {MAX_MESSAGE_BYTES:,} bytes")
        elif self._counts[received.topic] > MESSAGES_PER_TOPIC_S:
            self.refuse(received, f"over {MESSAGES_PER_TOPIC_S} came in a second")
        else:
            return True
        return False

    def refuse(self, received: Received, cause: str) -> None:
        self._causes[received.topic] = cause

    def refusals(self) -> Iterator[Unreadable]:
        """One for each topic refused since the last call, from any thread."""
        while self._causes:
            topic, cause = self._causes.popitem()
            yield Unreadable(topic[:300], b"", cause)
