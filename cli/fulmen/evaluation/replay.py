"""The one replay: stepping a site through ticks, directly or as a whole hub behind a broker."""

import contextlib
import logging
import math
import secrets
import tempfile
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Self

from pydantic import SecretStr
from sqlalchemy import Connection

from fulmen.evaluation.playback import Tick
from fulmen_core import topics
from fulmen_core.alerts import ZoneEvent
from fulmen_core.clock import Instant, iso
from fulmen_core.errors import InputError
from fulmen_core.link import Link
from fulmen_core.messages import Detection, Health, Readings
from fulmen_core.settings import validate
from fulmen_hub.decide.checkpoint import checkpoint_of
from fulmen_hub.decide.site import Site
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.inputs import SiteInput
from fulmen_hub.messages.step import StepResult
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.runtime.inbox import INBOX
from fulmen_hub.settings.hub import HubBroker, HubConfig
from fulmen_hub.store import queries

log = logging.getLogger(__name__)

_LEAVES = {Readings: "readings", Detection: "detections", Health: "health"}
_PATIENCE_S = 30.0
_MOST_UNSTORED = 10_000
_LONGEST_LAPSE_S = 1000
# A site repeats its states as true time passes, so true time is held still.
_STILL = Instant(0.0, 0.0)


def replay(
    config: HubConfig, ticks: Iterable[Tick], hub: "Lockstep | None" = None
) -> Iterator[ZoneEvent]:
    """Yields each change of level. `playback` and `stored_ticks` make the ticks.

    With a `hub` the ticks go through its broker and its database, and give the same levels.
    """
    if hub:
        for tick in ticks:
            yield from hub.step(*tick).events
    else:
        yield from replay_with_changes([(0.0, config)], ticks)


def replay_with_changes(
    configs: Sequence[tuple[float, HubConfig]], ticks: Iterable[Tick]
) -> Iterator[ZoneEvent]:
    """As `replay`, with a restart into each config at its time. The first holds from the start."""
    site, stepped_s, quiet_s = None, -math.inf, -math.inf
    for now_s, inputs in ticks:
        now = Instant(now_s, now_s)
        config = configs[bisect_right(configs, now_s, lo=1, key=itemgetter(0)) - 1][1]
        if site and site.config is not config:
            inputs, site = [checkpoint_of(site, now), *inputs], None
        if not inputs and now_s < quiet_s:
            continue
        site = site or Site(config, now)
        yield from site.step(inputs, now, _STILL).events
        # Coverage is judged only in the first step of each second.
        is_idle = not inputs and math.floor(now_s) > stepped_s
        stepped_s, quiet_s = now_s, site.quiet_until_s(now_s) if is_idle else -math.inf


@contextlib.contextmanager
def temporary_hub(
    config: HubConfig, start_s: float, broker: str = "embedded", database: Path | None = None
) -> Iterator["Lockstep"]:
    """A whole hub for `replay`. `broker` is HOST:PORT, and `database` a SQLite file to keep.

    Its site gets a new name, so that nobody who follows the real site hears it.
    """
    with contextlib.ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        site, embedded = f"replay-{secrets.token_hex(3)}", None
        if broker == "embedded":
            from fulmen_hub.runtime.embedded_broker import embedded_broker

            embedded = exits.enter_context(embedded_broker("127.0.0.1", 0, [site]))
            broker = f"127.0.0.1:{embedded.port}"
        host, _, port = broker.partition(":")
        own = {
            "site": site,
            "brokers": [validate(HubBroker, {"host": host, "port": port or 1883}, "--broker")],
            "database": SecretStr(f"sqlite:///{database}") if database else None,
            "data_dir": folder / "data",
        }
        config = config.model_copy(update=own)
        log.info("Replaying as site %s through %s", site, broker)
        yield exits.enter_context(Lockstep(embedded.admit(config) if embedded else config, start_s))


def describe(event: ZoneEvent) -> str:
    return (
        f"{iso(event.since.timestamp())}  {event.zone}  {event.level:<7}  {event.reasons[0].text}"
    )


def stored_ticks(connection: Connection, site: str, start_s: float, end_s: float) -> Iterator[Tick]:
    """A hub's stored inputs, at the times it learnt them. Empty ticks let sources go stale."""
    last_s = None
    for known_s, group in groupby(queries.history(connection, site, start_s, end_s), itemgetter(0)):
        if last_s is not None:
            idle = range(math.floor(last_s) + 1, math.floor(known_s))
            yield from ((float(second), []) for second in idle[:_LONGEST_LAPSE_S])
        yield known_s, [item for _, item in group]
        last_s = known_s


class Lockstep:
    """A whole hub whose clock moves only when all that was sent for a tick has arrived.

    Recorded strikes skip the broker, since they would fail the checks on a live feed's timing.
    """

    def __init__(self, config: HubConfig, start_s: float, services: Sequence[str] = ()) -> None:
        self._now = Instant(start_s, start_s)
        self._sent = 0
        self._site = config.site
        self._link = Link(config.brokers[0])
        self._exits = contextlib.ExitStack()
        self.hub = Hub(config, lambda: self._now, services, live=False)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as exits:
            exits.enter_context(self._link)
            exits.enter_context(self.hub)
            self._wait(lambda: self._link.problem or self.hub.problem)
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        # Simulated levels must not stay on a broker as if they were true.
        for zone in self.hub.config.zones:
            self.hub.publish(topics.zone(self._site, zone.name, "state"), b"", retain=True)
        self._exits.close()

    def step(self, now_s: float, inputs: Iterable[SiteInput]) -> StepResult:
        self._now = Instant(now_s, now_s)
        for item in inputs:
            if isinstance(item, Readings | Detection | Health | ZoneForecast):
                item = item.model_copy(update={"site": self._site})
            if isinstance(item, Readings | Detection | Health):
                topic = topics.station(self._site, item.station, _LEAVES[type(item)])
                self._send(topic, item.model_dump_json())
            else:
                self.hub.submit(item)
        self._wait(lambda: "the broker lost messages" if self.hub.received < self._sent else None)
        self._wait(
            lambda: "the database is too slow" if self.hub.unstored > _MOST_UNSTORED else None
        )
        return self.hub.step(wait_s=0, most=INBOX)

    def _send(self, topic: str, payload: str) -> None:
        self._link.publish(topic, payload)
        self._sent += 1

    def _wait(self, problem: Callable[[], str | None]) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while lasting := problem():
            if time.monotonic() > deadline_s:
                raise InputError(lasting)
            time.sleep(0.001)
