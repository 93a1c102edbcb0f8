"""Supervising each feed's process, and passing on what it finds."""

import contextlib
import itertools
import logging
import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from fulmen_core import topics
from fulmen_core.clock import system_clock
from fulmen_core.supervisor import Child, Job, Line, describe
from fulmen_hub.feeds.shared_process import SharedProcess
from fulmen_hub.feeds.transport import Lost
from fulmen_hub.feeds.worker import Asking, Polled, PollEvent, Reading, Skipped, serve
from fulmen_hub.messages.inputs import UNREAD_S, Fault, Interruption, ReadThrough
from fulmen_hub.messages.strikes import Answer, printable
from fulmen_hub.providers.contract import around
from fulmen_hub.providers.http import TIMEOUT_S
from fulmen_hub.service import HubAccess, follow
from fulmen_hub.settings.feeds import Feed, StrikeSource, ThunderSource
from fulmen_hub.settings.forecast import grid_problem, site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.inputs import Inputs, inputs_of

log = logging.getLogger(__name__)

# How long one download or one file may take.
PATIENCE_S = 90.0
FRAME_PATIENCE_S = 600.0
CLOSING_S = 5.0
LOOK_EVERY_S, STATUS_EVERY_S = 1.0, 5.0
HISTORY_PATIENCE_S = 2.0

# For all of the hub's sites: one for each provider of lightning, and one for all other providers.
_SHARED = defaultdict[str, SharedProcess](SharedProcess)


def run(hub: HubAccess, stop: threading.Event) -> None:
    processes: dict[str, _FeedProcess] = {}
    wanted: dict[str, tuple[object, Job]] = {}
    turns = itertools.count(1)

    def jobs_for(config: HubConfig) -> Mapping[str, tuple[object, Job]]:
        wanted.clear()
        for feed in config.feeds:
            if not isinstance(feed, StrikeSource) or feed.polled:
                process = processes.setdefault(feed.name, _FeedProcess(hub, feed))
                wanted[feed.name] = _settings_of(feed, config), partial(process.run, config, feed)
        return wanted

    def tend() -> None:
        for name in processes.keys() - wanted.keys():
            processes.pop(name).end_faults()
        view = hub.view
        if next(turns) % round(STATUS_EVERY_S / LOOK_EVERY_S) == 0 and view.config.feeds:
            _tell(hub, inputs_of(view.config, view))

    def failed(name: str, error: BaseException) -> None:
        if name in wanted:
            processes[name].failed(error)

    follow(hub, stop, jobs_for, failed, CLOSING_S, LOOK_EVERY_S, tend)


def _settings_of(feed: Feed, config: HubConfig) -> object:
    """All that a feed's process uses of the settings."""
    if isinstance(feed, StrikeSource):
        return feed.question, feed.model_dump_json(exclude={"area"})
    if isinstance(feed, ThunderSource):
        return feed, set(feed.places(config.zones).values())
    return feed, grid_problem(config.zones) or site_grid(config.zones), around(config.zones)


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
        self._answered = False

    def run(self, config: HubConfig, feed: Feed, stop: threading.Event) -> None:
        self._feed, self._answered = feed, False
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
        arguments = (config, feed, fatal, through_s, self._hub.downloads)
        with _started(self._feed, *arguments) as child:
            while not stop.wait(self._poll(child, stop)):
                pass

    def failed(self, error: BaseException) -> None:
        self._set_problem(f"{describe(error)}, and is being replaced", -math.inf)
        self._suspects.extend(filter(None, [self._reading]))
        self._reading = None

    def end_faults(self) -> None:
        """The feed has gone from the settings."""
        for part in ("", " input", " age"):
            self._hub.submit(Fault(self._fault + part, None))

    def _poll(self, child: Line, stop: threading.Event) -> float:
        """Returns how long to pause."""
        began_s = system_clock().mono_s
        child.send(self._hub.clock().wall_s - began_s)
        question = self._feed.question if isinstance(self._feed, StrikeSource) else None
        event: PollEvent | None = None
        while event := self._next(child, stop, event):
            self._answered = True
            if isinstance(event, Polled):
                self._reading = None
                self._set_problem(event.problem, began_s)
                return event.pause_s
            if isinstance(event, Answer):
                self._hub.submit(replace(event, asked_with=question))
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
        # A process that replaces another, for new settings, may take as long to start as a source
        # may take to answer.
        waits_for_source = isinstance(last, Asking | Answer) or not self._answered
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
