"""A live edge agent: the threads, the link and the loop around `Agent.step`."""

import contextlib
import logging
import math
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import replace
from queue import Empty, Queue
from typing import Any

from pydantic import ValidationError

from fulmen_core import topics
from fulmen_core.clock import Clock, Instant, system_clock
from fulmen_core.link import Link, Received
from fulmen_core.messages import HEALTH_REPEAT_S, MAX_CLOCK_SKEW_S, Ack, Detection
from fulmen_core.process import report_progress
from fulmen_edge.agent import Agent, Found, Sampled
from fulmen_edge.alarm import LocalAlarm
from fulmen_edge.config import EdgeConfig
from fulmen_edge.contracts import Sensor
from fulmen_edge.courier import ROUND_S, Courier
from fulmen_edge.delivery import Delivery
from fulmen_edge.outbox import Outbox
from fulmen_edge.relays import Relays
from fulmen_edge.threads import Background, read_sensor
from fulmen_models.features.field import TASK

log = logging.getLogger(__name__)

IDLE_STEP_S = 0.25
INBOX = 10_000
_HOLDS_NOTE = "holds"


class EdgeService:
    def __init__(self, config: EdgeConfig, clock: Clock = system_clock) -> None:
        self._config, self._clock = config, clock
        self._inbox: Queue[Sampled | Found | Received] = Queue(INBOX)
        self._jobs: list[Callable[[threading.Event], None]] = [self._carry]
        self._folder = config.data_dir / config.station
        # A disk that is full or read-only is the courier's fault to report.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
        sensors = [self._threaded(sensor.build(self._folder)) for sensor in config.sensors]
        self.agent = Agent(config.site, config.station, sensors, clock())
        self._alarm = LocalAlarm(config)
        self.relays = Relays(config.relays)
        self._jobs += [self.relays.run] if config.relays else []
        self._outbox_path = self._folder / "outbox.db"
        self._outbox_bytes = config.outbox_megabytes * 1e6
        self._courier = Courier(self._outbox_path, self._outbox_bytes, self.agent.boot, self._send)
        self._ack_topic = self._topic("ack")
        self._delivery = Delivery(self._folder)
        self._jobs.append(self._delivery.run)
        self._model_topic = topics.site(config.site, f"model/{TASK}")
        subscriptions = [self._ack_topic, self._model_topic, *self._alarm.subscriptions]
        self._link = Link(config.broker, subscriptions, self._receive)
        self._reported_s = -math.inf
        self._saved_holds = ""

    def run(self, stop: threading.Event) -> None:
        self._restore_holds()
        log.info("station %s of %s is running", self._config.station, self._config.site)
        threads = [threading.Thread(target=job, args=[stop], daemon=True) for job in self._jobs]
        with self._link:
            for thread in threads:
                thread.start()
            try:
                while not stop.is_set():
                    self._step()
            finally:
                stop.set()
                for thread in threads:
                    thread.join(timeout=2)

    def _step(self) -> None:
        inputs = []
        with contextlib.suppress(Empty):
            inputs.append(self._inbox.get(timeout=IDLE_STEP_S))
        inputs += (self._inbox.get() for _ in range(self._inbox.qsize()))
        now = self._clock()
        messages = self.agent.step([item for item in inputs if not isinstance(item, Received)], now)
        for message in messages:
            payload = message.model_dump_json()
            self._send(isinstance(message, Detection), payload)
            self._courier.keep(message, payload, now)
        while self.agent.uploads:
            upload = self.agent.uploads.popleft()
            self._link.publish(self._topic(f"clip/{upload.name}"), upload.content)
        if self._config.relays:
            for item in inputs:
                if isinstance(item, Received):
                    self._alarm.hear(item, now)
            self.relays.vouch(self._alarm.step(messages, now))
        if now.mono_s - self._reported_s >= HEALTH_REPEAT_S:
            self._report(now)

    def _report(self, now: Instant) -> None:
        courier, note = self._courier, self.agent.note
        skew_s = courier.skew_s(now) or 0.0
        skewed = abs(skew_s) > MAX_CLOCK_SKEW_S
        note("clock", f"differs from the hub's by {skew_s:+.0f} s" if skewed else None)
        note("outbox", courier.problem)
        note("model", self._delivery.problem)
        note("relays", self.relays.problem)
        if math.isfinite(self._reported_s) and not self._config.standalone:
            note("link", self._link.problem)
        relays = self.relays.energised
        health = self.agent.health(now, courier.backlog, courier.dropped, relays=relays)
        self._link.publish(self._topic("health"), health.model_dump_json())
        if (holds := self._alarm.saved(now)) != self._saved_holds:
            courier.notes[_HOLDS_NOTE] = self._saved_holds = holds
        self._reported_s = now.mono_s
        report_progress()

    def _restore_holds(self) -> None:
        with (
            contextlib.suppress(sqlite3.Error),
            contextlib.closing(Outbox(self._outbox_path, self._outbox_bytes)) as outbox,
        ):
            self._alarm.restore(outbox.note(_HOLDS_NOTE) or "[]", self._clock())

    def _threaded(self, sensor: Sensor[Any]) -> Sensor[Any]:
        deliver = self._inbox.put
        models = [Background(sensor.name, model, deliver) for model in sensor.models]
        self._jobs += (model.run for model in models)
        self._jobs.append(lambda stop: read_sensor(sensor, self._clock, deliver, stop))
        return replace(sensor, models=models)

    def _carry(self, stop: threading.Event) -> None:
        courier, resent_s = self._courier, -math.inf
        while not stop.is_set():
            courier.wake.wait(ROUND_S)
            courier.wake.clear()
            now = self._clock()
            due = now.mono_s - resent_s >= ROUND_S
            courier.round(now, resend=due)
            resent_s = now.mono_s if due else resent_s
        courier.round(self._clock(), resend=False)
        courier.close()

    def _topic(self, leaf: str) -> str:
        return topics.station(self._config.site, self._config.station, leaf)

    def _send(self, urgent: bool, payload: str) -> bool:
        return self._link.publish(self._topic("detections" if urgent else "readings"), payload)

    def _receive(self, received: Received) -> None:
        if received.topic == self._model_topic:
            self._delivery.offer(received.payload)
        elif received.topic != self._ack_topic:
            self._inbox.put(received)
        elif not received.retained:
            with contextlib.suppress(ValidationError):
                self._courier.acknowledge(Ack.model_validate_json(received.payload), self._clock())
