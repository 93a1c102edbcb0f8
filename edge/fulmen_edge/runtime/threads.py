"""The threads that keep devices and models away from the agent's step."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from queue import Empty, Full, Queue
from typing import Any

from fulmen_core.clock import Clock, Instant
from fulmen_core.errors import InputError
from fulmen_core.supervisor import supervise
from fulmen_edge.agent import Found, Sampled, run_stage, stage_name
from fulmen_edge.contracts import Condition, Finding, Sensor, Stage

REOPEN_AFTER_S = 1.0
MODEL_QUEUE = 200
MODEL_HUNG_S = 20.0

Deliver = Callable[[Sampled | Found], None]


def read_sensor(sensor: Sensor[Any], clock: Clock, deliver: Deliver, stop: threading.Event) -> None:
    """A device that is absent or fails is a fault, and is opened again until it works."""

    def read(stop: threading.Event) -> None:
        try:
            for index, samples in enumerate(() if stop.is_set() else sensor.stream(clock)):
                if stop.is_set():
                    return
                if index == 0:
                    deliver(Found(sensor.name, [Condition("device", None)]))
                deliver(Sampled(sensor.name, samples))
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            raise InputError(f"{error.strerror or error}{where}") from error

    def report(error: BaseException) -> None:
        deliver(Found(sensor.name, [Condition("device", f"cannot be read: {error}")]))

    supervise(sensor.name, read, stop, report, REOPEN_AFTER_S)


class Background:
    """A stage that hands its samples to a model on another thread, and reports if that hangs."""

    def __init__(self, sensor: str, model: Stage[Any], deliver: Deliver) -> None:
        self._sensor, self._model, self._deliver = sensor, model, deliver
        self._queue: Queue[tuple[Sequence[Any], Instant]] = Queue(MODEL_QUEUE)
        self._working_on: Instant | None = None

    def step(self, samples: Sequence[Any], now: Instant) -> list[Finding]:
        began = self._working_on
        behind = self._queue.full() or (began and now.mono_s - began.mono_s > MODEL_HUNG_S)
        with contextlib.suppress(Full):
            self._queue.put_nowait((samples, now))
        problem = "has hung or cannot keep up" if behind else None
        return [Condition(f"{stage_name(self._model)}/progress", problem)]

    def run(self, stop: threading.Event) -> None:
        failed, self._working_on = False, None
        while not stop.is_set():
            with contextlib.suppress(Empty):
                samples, self._working_on = self._queue.get(timeout=0.5)
                findings = run_stage(self._model, samples, self._working_on)
                self._working_on = None
                quiet = findings == [Condition(stage_name(self._model), None)]
                if failed or not quiet:
                    self._deliver(Found(self._sensor, findings))
                failed = not quiet
