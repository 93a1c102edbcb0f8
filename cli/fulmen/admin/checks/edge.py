"""Checking a station."""

import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from fulmen.admin.checks.broker import BrokerSession, logged_in, login_verdict, wait
from fulmen.admin.checks.files import check_folder, check_secrets, secret_files
from fulmen.admin.checks.levels import relay_levels
from fulmen.admin.checks.sensors import check_relays, check_sensor
from fulmen.admin.checks.verdicts import Verdict, fail, ok, warn
from fulmen_core import topics
from fulmen_core.alerts import ZoneState
from fulmen_core.clock import system_clock, to_datetime
from fulmen_core.errors import InputError
from fulmen_core.messages import HEALTH_REPEAT_S, MAX_CLOCK_SKEW_S, Ack, Health
from fulmen_edge.config import EdgeConfig

# Long enough to hear a running agent, and a running hub.
LISTEN_S = HEALTH_REPEAT_S + 2.0
_PRETEND = ("simulator", "recording")

M = TypeVar("M", bound=BaseModel)


@dataclass
class EdgeCheck:
    """With `hub_stopped`, the broker is the one inside a hub that is known not to be running."""

    config: EdgeConfig
    path: Path
    switch_relays: bool
    hub_stopped: bool
    _agent: Health | None = None
    _alarm: bool = False

    def run(self) -> Iterator[Verdict]:
        config = self.config
        yield from check_secrets(secret_files(config, self.path))
        yield check_folder(config.data_dir / config.station, config.outbox_megabytes)
        for sensor in config.sensors:
            if sensor.driver in _PRETEND:
                # A station with a login is in real use, and the hub would give all-clears from this
                # sensor.
                grade = fail if config.broker.username else warn
                yield grade(f"sensor {sensor.name}", f"is a {sensor.driver}, and protects nobody")
        if not (config.sensors or config.relays):
            yield warn("station", "has no sensor and no relay")
        yield from map(relay_levels, config.relays)
        try:
            if self.hub_stopped:
                yield warn("broker", "runs inside the hub: check again once the hub is running")
            else:
                yield from self._link()
        except InputError as error:
            yield (warn if config.standalone else fail)("broker", str(error))
        yield from self._running(self._agent) if self._agent else self._devices()

    def _link(self) -> Iterator[Verdict]:
        site, station = self.config.site, self.config.station
        health, acks = topics.station(site, station, "health"), topics.station(site, station, "ack")
        states = topics.zone(site, "+", "state")
        with logged_in(self.config.broker, [health, acks, states]) as session:
            # Publishing beside a running agent would look like a clone, and end that agent's
            # coverage.
            if wait(lambda: session.heard(health), LISTEN_S):
                self._agent = _last(session, health, Health)
            elif not session.echoes(health, self._greeting()):
                raise InputError(
                    f"{self.config.broker.username} may not write as station {station} of {site}:"
                    " the names must be those that were enrolled"
                )
            yield login_verdict(self.config.broker)
            if wait(lambda: session.heard(acks)):
                yield from self._hub(session, acks)
            elif wait(lambda: session.heard(states)):
                yield fail("hub", f"does not answer {station}: add it to the hub's stations")
            else:
                yield (warn if self.config.standalone else fail)("hub", f"none is serving {site}")

    def _greeting(self) -> str:
        return Health(
            site=self.config.site,
            station=self.config.station,
            boot=secrets.token_hex(6),
            observed_at=to_datetime(system_clock().wall_s),
            uptime_s=0,
            faults={"agent": "is not running: this came from fulmen check"},
            backlog=0,
            dropped=0,
        ).model_dump_json()

    def _hub(self, session: BrokerSession, acks: str) -> Iterator[Verdict]:
        if ack := _last(session, acks, Ack):
            skew_s = session.heard(acks)[-1][0] - ack.hub_time.timestamp()
            text = f"is {skew_s:+.1f} s from the hub's"
            if abs(skew_s) > MAX_CLOCK_SKEW_S:
                yield fail("clock", f"{text}, so its mill cannot cover: set whichever is wrong")
            else:
                yield ok("clock", text)
        for zone in dict.fromkeys(relay.zone for relay in self.config.relays if relay.zone):
            topic = topics.zone(self.config.site, zone, "state")
            wait(partial(session.heard, topic))
            if state := _last(session, topic, ZoneState):
                self._alarm |= state.level.is_alarm
                why = "; ".join(reason.text for reason in state.reasons)
                yield ok(f"zone {zone}", f"is {state.level}: {why}")
            else:
                yield fail(f"zone {zone}", "is not a zone of the hub, so its relay stays down")

    def _running(self, health: Health) -> Iterator[Verdict]:
        yield ok("agent", f"is running, with {health.backlog:,} messages waiting for the hub")
        yield from (fail(name, problem) for name, problem in health.faults.items())
        if health.dropped:
            yield warn("outbox", f"has lost {health.dropped:,} messages to overflow or damage")
        for name, energised in health.relays.items():
            yield ok(f"relay {name}", "is energised" if energised else "is down")
        if self.switch_relays:
            yield fail("relays", "were not switched: stop the agent first")

    def _devices(self) -> Iterator[Verdict]:
        yield from map(check_sensor, self.config.sensors)
        if self.config.relays and not self.switch_relays:
            yield warn("relays", "were not tried: --relays energises each for a moment")
        elif self._alarm:
            yield fail("relays", "were not switched, as that would signal safe during an alarm")
        else:
            yield from check_relays(self.config.relays)


def _last(session: BrokerSession, topic: str, kind: type[M]) -> M | None:
    with contextlib.suppress(IndexError, ValidationError):
        return kind.model_validate_json(session.heard(topic)[-1][1].payload)
    return None
