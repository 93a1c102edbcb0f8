"""One feed's process. It polls whenever the hub asks, and reports each thing that it does."""

import functools
import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from fulmen_core.clock import system_clock
from fulmen_core.errors import InputError, feed_terms
from fulmen_core.supervisor import describe
from fulmen_hub.feeds.folder import Folder
from fulmen_hub.feeds.mqtt import Mqtt
from fulmen_hub.feeds.provided import Provided
from fulmen_hub.feeds.strikes import StrikeReader
from fulmen_hub.feeds.thunder import ThunderFeed
from fulmen_hub.feeds.transport import Arrival, Item, Lost, Transport, WallClock
from fulmen_hub.feeds.weather import FrameReader
from fulmen_hub.feeds.web import Web
from fulmen_hub.messages.strikes import Answer
from fulmen_hub.settings.feeds import Feed, FrameSource, StrikeSource, ThunderSource
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.frames import FrameFolder

log = logging.getLogger(__name__)

_START_AGAIN_S = 30.0


@dataclass(frozen=True)
class Asking:
    """The process is awake, and about to wait for its source."""


@dataclass(frozen=True)
class Reading:
    """The process is about to read this item. If it then dies or hangs, the item is suspect."""

    name: str
    version: str


@dataclass(frozen=True)
class Skipped:
    """A weather feed could not read a file.

    A strike feed sends an `Answer` with a problem instead.
    """

    cause: str


@dataclass(frozen=True)
class Polled:
    problem: str | None
    pause_s: float


PollEvent = Asking | Reading | Answer | Lost | Skipped | Polled


class Poller:
    """Polls one feed, and skips the `fatal` items, which crashed or hung an earlier process.

    A strike feed asks for strikes from `covered_through_s`, if it can. A provider's answers are
    shared with the hub's other sites through the folder `downloads`.
    """

    def __init__(
        self,
        config: HubConfig,
        feed: StrikeSource | FrameSource,
        fatal: Collection[Reading] = (),
        covered_through_s: float | None = None,
        downloads: Path | None = None,
    ) -> None:
        self._fatal = fatal
        self._reader: StrikeReader | FrameReader
        self._source: Transport
        if isinstance(feed, StrikeSource):
            self._reader = StrikeReader(feed, config.zones, covered_through_s)
            back_s = self._reader.look_back_s
            self._source = (
                Provided(feed, config.zones, back_s, downloads, covered_through_s)
                if feed.provider
                else _strike_source(config, feed, self._reader)
            )
        else:
            grid = site_grid(config.zones)
            self._reader = FrameReader(feed, grid, FrameFolder(config.state_dir / "frames", grid))
            back_s = self._reader.look_back_s
            if feed.provider:
                self._source = Provided(feed, config.zones, back_s, downloads)
            elif feed.folder:
                self._source = Folder(feed.folder, feed.pattern, back_s)
            else:
                self._source = Web(feed, back_s, conditional=True)

    def poll(self, clock: WallClock) -> Iterator[PollEvent]:
        problem = None
        yield Asking()
        try:
            for item in self._source.poll(clock):
                if isinstance(item, Lost):
                    yield item
                else:
                    yield from self._take(item, clock)
        except (InputError, OSError) as error:
            problem = str(error)
        yield Polled(problem, self._source.pause_s)

    def _take(self, item: Item, clock: WallClock) -> Iterator[PollEvent]:
        reader, reading = self._reader, Reading(item.name, item.version)
        try:
            if reading in self._fatal:
                raise InputError(f"{item.name}: reading it crashed or hung")
            yield reading
            if isinstance(reader, StrikeReader):
                yield from reader.take(item, clock())
            elif isinstance(item, Arrival):
                with feed_terms():
                    reader.take(item, clock())
        except ModuleNotFoundError as error:
            cause = f"{item.name}: needs {error.name}: install Fulmen's weather extra"
        except Exception as error:
            cause = str(error)
            if not isinstance(error, InputError):
                log.exception("%s could not be read", item.name)
                cause = f"{item.name}: {describe(error)}"
        else:
            return
        yield reader.failed(item, cause) if isinstance(reader, StrikeReader) else Skipped(cause)


class ThunderPoller:
    """Polls a weather service for its forecasts."""

    def __init__(self, config: HubConfig, feed: ThunderSource, downloads: Path | None) -> None:
        self._feed = ThunderFeed(config, feed, downloads)

    def poll(self, clock: WallClock) -> Iterator[PollEvent]:
        yield Asking()
        problem = None
        try:
            for unusable in self._feed.poll(clock):
                problem = unusable or problem
                yield Asking()
        except (InputError, OSError) as error:
            problem = str(error)
        yield Polled(problem, self._feed.pause_s)


def poller_for(
    config: HubConfig,
    feed: Feed,
    fatal: Collection[Reading] = (),
    covered_through_s: float | None = None,
    downloads: Path | None = None,
) -> Poller | ThunderPoller:
    if isinstance(feed, ThunderSource):
        return ThunderPoller(config, feed, downloads)
    return Poller(config, feed, fatal, covered_through_s, downloads)


def _strike_source(config: HubConfig, feed: StrikeSource, reader: StrikeReader) -> Transport:
    if feed.folder:
        return Folder(feed.folder, feed.pattern, reader.look_back_s)
    if feed.topic:
        return Mqtt([feed.broker] if feed.broker else config.brokers, feed.topic)
    return Web(feed, feed.window_s, reader.resume_s, conditional=False)


def serve(
    line: Connection,
    config: HubConfig,
    feed: Feed,
    fatal: Collection[Reading],
    covered_through_s: float | None,
    downloads: Path | None,
) -> None:
    """Polls once for each request on `line`.

    A request is the hub's wall time less the machine's monotonic time. Unlike a time, that offset
    stays true however long the request waits.
    """
    # The readers' notes would repeat for every file, and httpx would log a secret in a url.
    logging.disable(logging.WARNING)
    poller = None
    while True:
        clock = functools.partial(_wall_s, line.recv())
        try:
            poller = poller or poller_for(config, feed, fatal, covered_through_s, downloads)
        except (InputError, OSError) as error:
            line.send(Polled(f"cannot start: {error}", _START_AGAIN_S))
            continue
        for event in poller.poll(clock):
            line.send(event)


def _wall_s(offset_s: float) -> float:
    return system_clock().mono_s + offset_s
