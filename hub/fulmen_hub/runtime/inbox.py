"""What waits for the hub's next step."""

import threading
from collections import deque
from queue import Full

from fulmen_core.link import Received
from fulmen_hub.messages.inputs import ReadThrough, SiteInput
from fulmen_hub.messages.strikes import Answer
from fulmen_hub.messages.view import ViewUpdate

INBOX = 50_000
# Behind this many items, a station's detection would be late.
LONG_QUEUE = 200
# This many bytes, or this many strikes, are about as much work as one usual message.
BYTES_PER_MESSAGE, STRIKES_PER_MESSAGE = 1000, 100

Waiting = SiteInput | Received | ReadThrough | ViewUpdate


class Inbox:
    """First in, first out, except that stations' detections pass a long queue.

    That can only raise a level sooner: a mill covers once all of its messages have been taken.
    """

    def __init__(self) -> None:
        self._queue: deque[Waiting] = deque()
        self._passing: deque[Waiting] = deque()
        self._changed = threading.Condition()

    def put(self, item: Waiting) -> None:
        """Waits for room."""
        with self._changed:
            while len(self._queue) >= INBOX:
                self._changed.wait()
            self._queue.append(item)
            self._changed.notify_all()

    def put_nowait(self, item: Received | ReadThrough) -> None:
        """Raises `Full` if there is no room."""
        with self._changed:
            line = self._queue
            long = len(line) >= LONG_QUEUE
            if long and isinstance(item, Received) and item.topic.endswith("/detections"):
                line = self._passing
            if len(line) >= INBOX:
                raise Full
            line.append(item)
            if len(line) == 1:
                self._changed.notify_all()

    def take(self, wait_s: float, most: int) -> tuple[list[Waiting], bool]:
        """Takes a bounded share, and says whether anything was left waiting."""
        items: list[Waiting] = []
        with self._changed:
            if wait_s and not (self._queue or self._passing):
                self._changed.wait(wait_s)
            work = 0
            # A flood of detections must not keep strikes and operators waiting.
            for line, limit in ((self._passing, most / 2), (self._queue, most)):
                while line and work < limit:
                    items.append(line.popleft())
                    work += _work(items[-1])
            self._changed.notify_all()
            return items, bool(self._queue or self._passing)


def _work(item: Waiting) -> int:
    if isinstance(item, Received):
        return 1 + len(item.payload) // BYTES_PER_MESSAGE
    return 1 + len(item.strikes) // STRIKES_PER_MESSAGE if isinstance(item, Answer) else 1
