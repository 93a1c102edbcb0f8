"""Supervising each feed's process, and passing on what it finds."""

import contextlib
import logging
import math
import threading
import time
from collections import Counter, defaultdict, deque

from fulmen_core import topics
from fulmen_core.clock import system_clock
from fulmen_core.supervisor import Child, Line, describe, supervised
from fulmen_hub.feeds.shared_process import SharedProcess
from fulmen_hub.feeds.transport import Lost
from fulmen_hub.feeds.worker import Asking, Polled, PollEvent, Reading, Skipped, serve
from fulmen_hub.messages.inputs import UNREAD_S, Fault, Interruption, ReadThrough
from fulmen_hub.messages.strikes import Answer, printable
from fulmen_hub.providers.http import TIMEOUT_S
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.feeds import Feed, StrikeSource
from fulmen_hub.status.inputs import Inputs, inputs_of

log = logging.getLogger(__name__)

# How long one download or one file may take.
PATIENCE_S = 90.0
FRAME_PATIENCE_S = 600.0
CLOSING_S = 5.0
STATUS_EVERY_S = 5.0
HISTORY_PATIENCE_S = 2.0

# For all of the hub's sites: one for each provider of lightning, and one for all other providers.
_SHARED = defaultdict[str, SharedProcess](SharedProcess)


def run(hub: HubAccess, stop: threading.Event) -> None:
    if not hub.config.feeds:
        return
    feeds = [feed for feed in hub.config.feeds if not isinstance(feed, StrikeSource) or feed.polled]
    processes = {feed.name: _FeedProcess(hub, feed) for feed in feeds}
    jobs = {name: process.run for name, process in processes.items()}
    with supervised(jobs, lambda name, error: processes[name].failed(error), CLOSING_S):
        while not stop.wait(STATUS_EVERY_S):
            _tell(hub, inputs_of(hub.config, hub.view))


def _tell(hub: HubAccess, inputs: Inputs) -> None:
    hub.publish(topics.site(hub.config.site, "inputs"), inputs.model_dump_json())
    for one in inputs.inputs:
        if one.kind != "strikes":
            hub.submit(Fault(f"feed {one.name} age", one.problem))


def _started(feed: Feed, *arguments: object) -> contextlib.AbstractContextManager[Line]:
    if not feed.provider:
        return contextlib.closing(Child(serve, *arguments))
    return _SHARED[feed.provider if feed.kind == "strikes" else "weather"].job(serve, *arguments)


class _FeedProcess:
    def __init__(self, hub: HubAccess, feed: Feed) -> None:
        self._hub, self._feed = hub, feed
        self._fault = f"feed {feed.name}"
        self._suspects: deque[Reading] = deque(maxlen=1000)
        self._reading: Reading | None = None
        self._problem: str | None = None
        self._skipped: str | None = None

    def run(self, stop: threading.Event) -> None:
        # The saved coverage says where to ask from.
        deadline_s = time.monotonic() + HISTORY_PATIENCE_S
        while not (self._hub.view.restored or stop.wait(0.02)) and time.monotonic() < deadline_s:
            pass
        if stop.is_set():
            return
        # Skip only what has failed twice. Once may be chance, such as a pause of the whole machine.
        fatal = {reading for reading, count in Counter(self._suspects).items() if count > 1}
        known = self._hub.view.feeds.get(self._feed.name)
        through_s = known.covered[-1][1] if known and known.covered else None
        arguments = (self._hub.config, self._feed, fatal, through_s, self._hub.downloads)
        with _started(self._feed, *arguments) as child:
            while not stop.wait(self._poll(child, stop)):
                pass

    def failed(self, error: BaseException) -> None:
        self._set_problem(f"{describe(error)}, and is being replaced", -math.inf)
        self._suspects.extend(filter(None, [self._reading]))
        self._reading = None

    def _poll(self, child: Line, stop: threading.Event) -> float:
        """Returns how long to pause."""
        began_s = system_clock().mono_s
        child.send(self._hub.clock().wall_s - began_s)
        event: PollEvent | None = None
        while event := self._next(child, stop, event):
            if isinstance(event, Polled):
                self._reading = None
                self._set_problem(event.problem, began_s)
                return event.pause_s
            if isinstance(event, Answer):
                self._hub.submit(event)
            elif isinstance(event, Lost):
                self._hub.submit(Interruption(where=self._feed.name, lost=True))
            elif isinstance(event, Skipped):
                self._skipped = f"skipped {printable(event.cause)}"
                log.warning("%s %s", self._fault, self._skipped)
                self._hub.submit(Fault(f"{self._fault} input", self._skipped))
            elif isinstance(event, Reading):
                self._reading = event
                # The fault for a skipped file shows until a new file comes, and five minutes more.
                if skipped := self._skipped:
                    self._skipped = None
                    self._hub.submit(Fault(f"{self._fault} input", skipped, passing=True))
        return 0.0

    def _next(self, child: Line, stop: threading.Event, last: PollEvent | None) -> PollEvent | None:
        """The process's next event, or None once the hub is stopping."""
        waits_for_source = isinstance(last, Asking | Answer)
        late_s = UNREAD_S + (TIMEOUT_S if waits_for_source else 0.0)

        def waiting(waited_s: float) -> bool:
            if waited_s > late_s:
                self._report_progress(
                    -math.inf, "is not being read: its process is busy or has stalled"
                )
            return stop.is_set()

        patience_s = PATIENCE_S if isinstance(self._feed, StrikeSource) else FRAME_PATIENCE_S
        event: PollEvent | None = child.receive(patience_s, waiting)
        return event

    def _set_problem(self, problem: str | None, through_s: float) -> None:
        problem = problem and printable(problem)
        self._report_progress(through_s, problem and f"cannot be read: {problem}")
        if problem != self._problem:
            self._problem = problem
            self._hub.submit(Fault(self._fault, problem))

    def _report_progress(self, through_s: float, problem: str | None) -> None:
        if isinstance(self._feed, StrikeSource):
            self._hub.submit(ReadThrough(self._feed.name, through_s, problem))
