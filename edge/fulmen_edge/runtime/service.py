"""A live edge agent: the threads, the link and the loop around `Agent.step`."""

import contextlib
import logging
import math
import threading
from dataclasses import replace
from functools import partial
from queue import Empty, Queue
from typing import Any

from pydantic import ValidationError

from fulmen_core import topics
from fulmen_core.clock import Clock, Instant, system_clock
from fulmen_core.link import Received
from fulmen_core.links import Links, fault_name
from fulmen_core.messages import HEALTH_REPEAT_S, MAX_CLOCK_SKEW_S, Ack, Detection, Readings
from fulmen_core.process import report_progress
from fulmen_core.supervisor import Job
from fulmen_edge.agent import Agent, Found, Sampled, stage_name
from fulmen_edge.alarm import LocalAlarm
from fulmen_edge.config import EdgeConfig
from fulmen_edge.contracts import Sensor
from fulmen_edge.runtime.relays import Relays
from fulmen_edge.runtime.threads import Background, read_sensor
from fulmen_edge.runtime.workers import Workers
from fulmen_edge.uplink.courier import Courier
from fulmen_edge.uplink.model_updates import ModelUpdates
from fulmen_models.field.features import TASK

log = logging.getLogger(__name__)

IDLE_STEP_S = 0.25
INBOX = 10_000


class EdgeService:
    def __init__(self, config: EdgeConfig, clock: Clock = system_clock) -> None:
        self._config, self._clock = config, clock
        self._inbox: Queue[Sampled | Found | Received] = Queue(INBOX)
        self._jobs: dict[str, Job] = {}
        self._folder = config.data_dir / config.station
        # If the disk is full or read-only, the courier reports it.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
        sensors = [self._threaded(sensor.build(self._folder)) for sensor in config.sensors]
        self._disks = {sensor.name: sensor.disk for sensor in sensors if sensor.disk}
        self.agent = Agent(config.site, config.station, sensors, clock())
        self._alarm = LocalAlarm(config)
        self.relays = Relays(config.relays)
        if config.relays:
            self._jobs["relays"] = self.relays.run
        outbox, outbox_bytes = self._folder / "outbox.db", config.outbox_megabytes * 1e6
        self._courier = Courier(outbox, outbox_bytes, self.agent.boot, self._send)
        self._jobs["courier"] = partial(self._courier.run, clock)
        self._ack_topic = self._topic("ack")
        self._model_updates = ModelUpdates(self._folder)
        self._jobs["delivery"] = self._model_updates.run
        self._model_topic = topics.site(config.site, f"model/{TASK}")
        subscriptions = [self._ack_topic, self._model_topic, *self._alarm.subscriptions]
        self._link = Links(config.brokers, subscriptions, self._receive)
        self._reported_s = -math.inf
        self._reported_relays: dict[str, bool] = {}
        self._holds_restored = False
        self._workers = Workers(self._jobs)

    def run(self, stop: threading.Event) -> None:
        with self._link, self._workers.running():
            log.info("station %s of %s is running", self._config.station, self._config.site)
            while not stop.is_set():
                self._step()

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
            self._judge(messages, now)
        switched = self.relays.energised != self._reported_relays
        if switched or now.mono_s - self._reported_s >= HEALTH_REPEAT_S:
            self._report(now)

    def _judge(self, messages: list[Readings | Detection], now: Instant) -> None:
        """No relay is energised until the courier has read the saved holds, or failed to."""
        alarm, saved = self._alarm, self._courier.saved_holds
        before = self._holds_restored, alarm.level
        if not self._holds_restored and saved.done():
            alarm.restore(saved.result(), now)
            self._holds_restored = True
        safe = alarm.step(messages, now)
        self.relays.vouch(safe if self._holds_restored else {})
        if (self._holds_restored, alarm.level) != before:
            self._save_holds(now)

    def _save_holds(self, now: Instant) -> None:
        if self._holds_restored:
            self._courier.holds = self._alarm.saved(now)
            self._courier.wake.set()

    def _report(self, now: Instant) -> None:
        courier, note = self._courier, self.agent.note
        lead_s = courier.skew_s(now)
        note("clock", _clock_problem(lead_s or 0.0))
        note("outbox", courier.problem)
        note("model", self._model_updates.problem)
        note("relays", self.relays.problem)
        note("holds", self._alarm.problem)
        for name, disk in self._disks.items():
            note(f"{name}/disk", disk.problem)
        for name, problem in self._workers.problems.items():
            note(f"{name}/thread", problem)
        if math.isfinite(self._reported_s) and not self._config.standalone:
            note("link", self._link.problem)
            for link in self._link.each if self._link.several else ():
                note(fault_name(link), link.problem)
        relays = self._reported_relays = dict(self.relays.energised)
        health = self.agent.health(
            now, courier.backlog, courier.dropped, relays=relays, clock_lead_s=lead_s
        )
        self._link.publish(self._topic("health"), health.model_dump_json())
        self._save_holds(now)
        self._reported_s = now.mono_s
        report_progress()

    def _threaded(self, sensor: Sensor[Any]) -> Sensor[Any]:
        deliver = self._inbox.put
        models = [Background(sensor.name, model, deliver) for model in sensor.models]
        for model, background in zip(sensor.models, models, strict=True):
            self._jobs[f"{sensor.name}/{stage_name(model)}"] = background.run
        self._jobs[f"{sensor.name}/device"] = partial(read_sensor, sensor, self._clock, deliver)
        if sensor.disk:
            self._jobs[f"{sensor.name}/disk"] = sensor.disk.run
        return replace(sensor, models=models)

    def _topic(self, leaf: str) -> str:
        return topics.station(self._config.site, self._config.station, leaf)

    def _send(self, urgent: bool, payload: str) -> bool:
        return self._link.publish(self._topic("detections" if urgent else "readings"), payload)

    def _receive(self, received: Received) -> None:
        if received.topic == self._model_topic:
            self._model_updates.offer(received.payload)
        elif received.topic != self._ack_topic:
            self._inbox.put(received)
        elif not received.retained:
            with contextlib.suppress(ValidationError):
                self._courier.acknowledge(Ack.model_validate_json(received.payload), self._clock())


def _clock_problem(lead_s: float) -> str | None:
    if abs(lead_s) <= MAX_CLOCK_SKEW_S:
        return None
    # An ack that is slow to come makes this clock look ahead, and never behind.
    doubt = ", or the link is slow" if lead_s > 0 else ""
    return f"differs from the hub's by {lead_s:+.0f} s{doubt}"
