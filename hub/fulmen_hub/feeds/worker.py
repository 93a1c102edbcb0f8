"""One feed's process: it polls when it is told the time, and says what it does."""

import logging
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection

from fulmen_core.errors import InputError
from fulmen_core.strikes import StrikeReport
from fulmen_hub.config import HubConfig
from fulmen_hub.feeds.delivery import Delivery, Gap, Source
from fulmen_hub.feeds.folder import Folder
from fulmen_hub.feeds.frames import FrameFolder
from fulmen_hub.feeds.goes import Goes
from fulmen_hub.feeds.mqtt import Mqtt
from fulmen_hub.feeds.settings import GOES_BUCKET, Feed, StrikeSource
from fulmen_hub.feeds.strikes import StrikeReader
from fulmen_hub.feeds.weather import FrameReader
from fulmen_hub.feeds.web import Web
from fulmen_hub.forecast.settings import site_grid


@dataclass(frozen=True)
class Reading:
    """If the process dies or hangs next, this is the cause, and its successor passes it over."""

    name: str
    version: str


@dataclass(frozen=True)
class Skipped:
    cause: str


@dataclass(frozen=True)
class Polled:
    problem: str | None
    pause_s: float


News = Reading | StrikeReport | Skipped | Polled


class Poller:
    def __init__(self, config: HubConfig, feed: Feed, fatal: Collection[Reading] = ()) -> None:
        self._fatal = fatal
        self._reader: StrikeReader | FrameReader
        if isinstance(feed, StrikeSource):
            self._reader = StrikeReader(feed, config.zones)
        else:
            grid = site_grid(config.zones)
            self._reader = FrameReader(feed, grid, FrameFolder(config.state_dir / "frames", grid))
        self._source = _source(config, feed, self._reader.look_back_s)

    def poll(self, now_s: float) -> Iterator[News]:
        began_s, problem = time.monotonic(), None
        try:
            for item in self._source.poll(now_s):
                if isinstance(item, Gap):
                    self._reader.lose("connection", item.until_s)
                else:
                    yield from self._take(item, now_s + time.monotonic() - began_s)
        except (InputError, OSError) as error:
            problem = str(error)
        yield Polled(problem, self._source.pause_s)

    def _take(self, delivery: Delivery, now_s: float) -> Iterator[News]:
        reading = Reading(delivery.name, delivery.version)
        try:
            if reading in self._fatal:
                raise InputError(f"{delivery.name}: reading it crashed or hung")
            yield reading
            yield from self._reader.take(delivery, now_s)
        except ModuleNotFoundError as error:
            cause = f"{delivery.name}: needs {error.name}: install Fulmen's weather extra"
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else f"{delivery.name}: {error!r}"
        else:
            return
        self._reader.lose(delivery.name, min(delivery.made_s or now_s, now_s))
        yield Skipped(cause)


def _source(config: HubConfig, feed: Feed, look_back_s: float) -> Source:
    if feed.folder:
        return Folder(feed.folder, feed.pattern, look_back_s)
    if not isinstance(feed, StrikeSource):
        return Web(feed, look_back_s, conditional=True)
    if feed.topic:
        return Mqtt(feed.broker or config.broker, feed.topic)
    return (
        Goes(feed.url or GOES_BUCKET[feed.goes])
        if feed.goes
        else Web(feed, feed.window_s, conditional=False)
    )


def serve(line: Connection, config: HubConfig, feed: Feed, fatal: Collection[Reading]) -> None:
    # The readers' notes would repeat for every file, and httpx would log a secret in a url.
    logging.disable(logging.WARNING)
    try:
        poller = Poller(config, feed, fatal)
    except OSError as error:
        line.recv()
        line.send(Skipped(f"the feed, which cannot start: {error}"))
        return
    while True:
        for news in poller.poll(line.recv()):
            line.send(news)
