"""Writing on a thread of its own, so that a stalled card holds up no warning."""

import threading
import time
from collections.abc import Callable

# How long damage shows as a fault: long enough for the hub to tell someone, after which it ends
# without a visit to the station.
DAMAGE_SHOWN_S = 3600.0
STALLED_S = 30.0
MOST_WAITING = 20
_IDLE_S = 0.25


class DiskWriter:
    """`later`, `found_damage` and `problem` touch no disk, and may be used from any thread.

    Rounds of writing are `pause_s` apart, which spares an SD card.
    """

    def __init__(self, pause_s: float = 10.0) -> None:
        self._pause_s = pause_s
        self._lock = threading.Lock()
        self._waiting: dict[str, Callable[[], object]] = {}
        self._wake = threading.Event()
        self._busy_since_s: float | None = None
        self._failure: str | None = None
        self._damage: dict[str, float] = {}

    def later(self, what: str, write: Callable[[], object]) -> None:
        """Queues a write, in place of any waiting write of `what`.

        If it fails it is tried again.
        """
        with self._lock:
            self._waiting[what] = write
            if len(self._waiting) > MOST_WAITING:
                del self._waiting[next(iter(self._waiting))]
        self._wake.set()

    def found_damage(self, problem: str) -> None:
        self._damage = self._damage | {problem: time.monotonic()}

    @property
    def problem(self) -> str | None:
        now_s = time.monotonic()
        problems = [text for text, at_s in self._damage.items() if now_s - at_s < DAMAGE_SHOWN_S]
        problem = stall(self._busy_since_s) or self._failure
        return "; ".join(filter(None, [problem, *problems])) or None

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._wake.wait(_IDLE_S)
            self._wake.clear()
            if self._waiting:
                self.flush()
                stop.wait(self._pause_s)
        self.flush()

    def flush(self) -> None:
        with self._lock:
            due = dict(self._waiting)
        failure = None
        for what, write in due.items():
            self._busy_since_s = time.monotonic()
            try:
                write()
            except OSError as error:
                failure = f"cannot keep {what}: {error.strerror or error}"
                continue
            finally:
                self._busy_since_s = None
            with self._lock:
                if self._waiting.get(what) is write:
                    del self._waiting[what]
        self._failure = failure


def stall(busy_since_s: float | None) -> str | None:
    """The fault to show if a disk call that began at `busy_since_s` has taken too long.

    That time is by `time.monotonic()`, and None means that no call is under way.
    """
    if busy_since_s is None or time.monotonic() - busy_since_s < STALLED_S:
        return None
    return f"has waited over {STALLED_S:g} s for the disk: if this lasts, replace the card"
