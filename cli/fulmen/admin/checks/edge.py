"""Checking a station."""

import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from fulmen.admin.checks.broker import BrokerSession, each_logged_in, login_verdict, wait
from fulmen.admin.checks.files import check_folder, check_secrets, secret_files
from fulmen.admin.checks.levels import relay_levels
from fulmen.admin.checks.sensors import check_relays, check_sensor
from fulmen.admin.checks.verdicts import Verdict, fail, ok, warn
from fulmen_core import topics
from fulmen_core.alerts import ZoneState
from fulmen_core.clock import system_clock, to_datetime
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
                grade = fail if any(broker.username for broker in config.brokers) else warn
                yield grade(f"sensor {sensor.name}", f"is a {sensor.driver}, and protects nobody")
        if not (config.sensors or config.relays):
            yield warn("station", "has no sensor and no relay")
        yield from map(relay_levels, config.relays)
        if self.hub_stopped:
            yield warn("broker", "runs inside the hub: check again once the hub is running")
        else:
            yield from self._links()
        yield from self._running(self._agent) if self._agent else self._devices()

    def _links(self) -> Iterator[Verdict]:
        site, station = self.config.site, self.config.station
        health, acks = topics.station(site, station, "health"), topics.station(site, station, "ack")
        states, grade = topics.zone(site, "+", "state"), warn if self.config.standalone else fail
        with each_logged_in(self.config.brokers, [health, acks, states]) as (sessions, causes):
            yield from (grade("broker", cause) for cause in causes)
            wait(lambda: all(session.heard(health) for session in sessions), LISTEN_S)
            # Publishing beside a running agent would look like a clone, and end that agent's
            # coverage, even through a broker that the agent does not use.
            running = [session for session in sessions if session.heard(health)]
            self._agent = _last(running[0], health, Health) if running else None
            greeting, answered = self._greeting(), []
            for session in sessions:
                broker = session.broker
                if running and session not in running:
                    yield grade("broker", f"the agent does not use {broker.where}: restart it")
                elif not (running or session.echoes(health, greeting)):
                    yield grade(
                        "broker",
                        f"{broker.username} may not write as station {station} of {site} at"
                        f" {broker.where}: the names must be those that were enrolled",
                    )
                else:
                    yield login_verdict(broker)
                    if wait(partial(session.heard, acks)):
                        answered.append(session)
                    elif wait(partial(session.heard, states)):
                        yield fail(
                            "hub", f"does not answer {station}: add it to the hub's stations"
                        )
                    else:
                        yield grade("hub", f"none is serving {site} at {broker.where}")
            if answered:
                yield from self._hub(answered[0], acks)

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
