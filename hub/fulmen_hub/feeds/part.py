"""Supervising each feed's process, and passing on what it finds."""

import contextlib
import itertools
import logging
import math
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from fulmen_core import topics
from fulmen_core.clock import system_clock
from fulmen_hub import hearing
from fulmen_hub.child import Child
from fulmen_hub.feeds.delivery import Lost
from fulmen_hub.feeds.settings import Feed, FrameSource
from fulmen_hub.feeds.status import Inputs, inputs_of
from fulmen_hub.feeds.web import TIMEOUT_S
from fulmen_hub.feeds.worker import Asking, News, Polled, Reading, Skipped, serve
from fulmen_hub.ingest.answer import Answer
from fulmen_hub.ingest.strike_checks import printable
from fulmen_hub.inputs import Fault, Interruption

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

log = logging.getLogger(__name__)

# How long one download or one file may take.
PATIENCE_S = 90.0
FRAME_PATIENCE_S = 600.0
RESTART_S = 2.0
STATUS_EVERY_S = 5.0
HISTORY_PATIENCE_S = 2.0
_TURN_S = 0.2


def run(hub: "Hub", stop: threading.Event) -> None:
    feeds = [feed for feed in hub.config.feeds if isinstance(feed, FrameSource) or feed.polled]
    if not hub.config.feeds:
        return
    done = threading.Event()
    with ThreadPoolExecutor(len(feeds) or 1) as pool, contextlib.ExitStack() as exits:
        exits.callback(done.set)
        running = [pool.submit(_Supervisor(hub, feed, done).run) for feed in feeds]
        while not stop.wait(STATUS_EVERY_S):
            for future in running:
                if future.done():
                    future.result()
            _tell(hub, inputs_of(hub))


def _tell(hub: "Hub", inputs: Inputs) -> None:
    hub.publish(topics.site(hub.config.site, "inputs"), inputs.model_dump_json())
    for one in inputs.inputs:
        if one.kind != "strikes":
            hub.submit(Fault(f"feed {one.name} age", one.problem))


class _Supervisor:
    def __init__(self, hub: "Hub", feed: Feed, stop: threading.Event) -> None:
        self._hub, self._feed, self._stop = hub, feed, stop
        self._fault = f"feed {feed.name}"
        self._suspects: deque[Reading] = deque(maxlen=1000)
        self._reading: Reading | None = None
        self._problem: str | None = None
        self._skipped: str | None = None

    def run(self) -> None:
        # The saved coverage says where to ask from.
        deadline_s = time.monotonic() + HISTORY_PATIENCE_S
        while not self._hub.view.restored and time.monotonic() < deadline_s:
            self._stop.wait(0.02)
        while not self._stop.is_set():
            # Once may be chance, such as a pause of the whole machine.
            fatal = {reading for reading, count in Counter(self._suspects).items() if count > 1}
            known = self._hub.view.feeds.get(self._feed.name)
            through_s = known.covered[-1][1] if known and known.covered else None
            child = Child(serve, self._hub.config, self._feed, fatal, through_s)
            try:
                while not self._stop.wait(self._poll(child)):
                    pass
            except (EOFError, OSError) as error:
                cause = "hung" if isinstance(error, TimeoutError) else "died"
                self._set_problem(f"its process {cause}, and is being replaced", -math.inf)
                self._suspects.extend(filter(None, [self._reading]))
                self._reading = None
            finally:
                child.end()
            self._stop.wait(RESTART_S)

    def _poll(self, child: Child) -> float:
        """Returns how long to pause."""
        began_s = system_clock().mono_s
        child.line.send(self._hub.clock().wall_s - began_s)
        news: News | None = None
        while news := self._next(child, waits_for_source=isinstance(news, Asking | Answer)):
            if isinstance(news, Polled):
                self._reading = None
                self._set_problem(news.problem, began_s)
                return news.pause_s
            if isinstance(news, Answer):
                self._hub.submit(news)
            elif isinstance(news, Lost):
                self._hub.submit(Interruption(where=self._feed.name, lost=True))
            elif isinstance(news, Skipped):
                self._skipped = f"skipped {printable(news.cause)}"
                log.warning("%s %s", self._fault, self._skipped)
                self._hub.submit(Fault(f"{self._fault} input", self._skipped))
            elif isinstance(news, Reading):
                self._reading = news
                # A skip stays in view until something new has come, and a little longer.
                if skipped := self._skipped:
                    self._skipped = None
                    self._hub.submit(Fault(f"{self._fault} input", skipped, passing=True))
        return 0.0

    def _next(self, child: Child, waits_for_source: bool) -> News | None:
        """None once the hub is stopping. A pause of the hub itself does not count as waiting."""
        frames = isinstance(self._feed, FrameSource)
        late_s = hearing.PATIENCE_S + (TIMEOUT_S if waits_for_source else 0.0)
        for turn in itertools.count(1):
            if self._stop.is_set():
                break
            if child.line.poll(_TURN_S):
                news: News = child.line.recv()
                return news
            if turn * _TURN_S > (FRAME_PATIENCE_S if frames else PATIENCE_S):
                raise TimeoutError
            if turn == round(late_s / _TURN_S):
                self._heard(-math.inf, "is not being read: its process is busy or has stalled")
        return None

    def _set_problem(self, problem: str | None, through_s: float) -> None:
        problem = problem and printable(problem)
        self._heard(through_s, problem and f"cannot be read: {problem}")
        if problem != self._problem:
            self._problem = problem
            self._hub.submit(Fault(self._fault, problem))

    def _heard(self, through_s: float, problem: str | None) -> None:
        if not isinstance(self._feed, FrameSource):
            self._hub.submit(hearing.Heard(self._feed.name, through_s, problem))
