"""Supervising each feed's process, and passing on what it finds."""

import contextlib
import logging
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from fulmen_core import topics
from fulmen_core.strikes import StrikeReport
from fulmen_hub.child import Child
from fulmen_hub.feeds.settings import Feed, FrameSource
from fulmen_hub.feeds.status import Inputs, inputs_of
from fulmen_hub.feeds.worker import News, Polled, Reading, Skipped, serve
from fulmen_hub.inputs import Fault, FromFeed

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

log = logging.getLogger(__name__)

# How long one download or one file may take.
PATIENCE_S = 90.0
FRAME_PATIENCE_S = 600.0
RESTART_S = 2.0
STATUS_EVERY_S = 5.0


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
        self._fatal: deque[Reading] = deque(maxlen=1000)
        self._reading: Reading | None = None
        self._problem: str | None = None
        self._skipped: str | None = None

    def run(self) -> None:
        while not self._stop.is_set():
            child = Child(serve, self._hub.config, self._feed, tuple(self._fatal))
            try:
                while not self._stop.wait(self._poll(child)):
                    pass
            except (EOFError, OSError) as error:
                cause = "hung" if isinstance(error, TimeoutError) else "died"
                self._set_problem(f"its process {cause}, and is being replaced")
                self._fatal.extend(filter(None, [self._reading]))
                self._reading = None
            finally:
                child.end()
            self._stop.wait(RESTART_S)

    def _poll(self, child: Child) -> float:
        """Returns how long to pause."""
        child.line.send(self._hub.clock().wall_s)
        while news := self._next(child):
            if isinstance(news, Polled):
                self._reading = None
                self._set_problem(news.problem)
                return news.pause_s
            if isinstance(news, StrikeReport):
                self._hub.submit(FromFeed(feed=self._feed.name, report=news))
            elif isinstance(news, Skipped):
                self._skipped = f"skipped {_plain(news.cause)}"
                log.warning("%s %s", self._fault, self._skipped)
                self._hub.submit(Fault(f"{self._fault} input", self._skipped))
            else:
                self._reading = news
                # A skip stays in view until something new has come, and a little longer.
                if skipped := self._skipped:
                    self._skipped = None
                    self._hub.submit(Fault(f"{self._fault} input", skipped, passing=True))
        return 0.0

    def _next(self, child: Child) -> News | None:
        """None once the hub is stopping."""
        began_s, frames = time.monotonic(), isinstance(self._feed, FrameSource)
        while not self._stop.is_set():
            if child.line.poll(0.2):
                news: News = child.line.recv()
                return news
            if time.monotonic() - began_s > (FRAME_PATIENCE_S if frames else PATIENCE_S):
                raise TimeoutError
        return None

    def _set_problem(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._hub.submit(Fault(self._fault, problem and _plain(problem)))


def _plain(text: str) -> str:
    """Causes quote other people's files, and end up in logs, pages and the database."""
    return "".join(letter if letter.isprintable() else "?" for letter in text[:500])
