"""The one process that forecasts for all of a hub's sites."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from fulmen_core.supervisor import Child, JobEnded, describe, supervised
from fulmen_hub.forecast.jobs import Outcome
from fulmen_hub.forecast.situation import Situation

PATIENCE_S = 120.0
# A tile takes seconds, and the others must still have their turn before the next beat.
TILE_PATIENCE_S = 45.0
_TURN_S = 0.2
_CLOSING_S = 5.0

ForecastWork = Callable[[str, Sequence[Situation]], list[Outcome]]


@dataclass(frozen=True, eq=False)
class _ForecastRequest:
    name: str
    situation: Situation
    alone: bool
    patience_s: float
    answer: Future[Outcome] = field(default_factory=Future)


class ForecastWorker:
    """Each site's thread enters it and calls `run`. The first request starts the process."""

    def __init__(self, work: ForecastWork, patience_s: float = PATIENCE_S) -> None:
        self._work, self._patience_s = work, patience_s
        self._waiting: list[_ForecastRequest] = []
        self._running: list[_ForecastRequest] = []
        self._arrived = threading.Condition()
        self._sites, self._entering = 0, threading.Lock()
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._entering:
            if not self._sites:
                jobs = {"forecast process": self._keep_process}
                self._exits.enter_context(supervised(jobs, self._lost_process, _CLOSING_S))
            self._sites += 1

    def __exit__(self, *_: object) -> None:
        with self._entering:
            self._sites -= 1
            if not self._sites:
                self._exits.close()

    def run(
        self, name: str, situation: Situation, stop: threading.Event, *, alone: bool = False
    ) -> Outcome:
        """Raises `JobEnded` if the process dies or hangs on this request. `stop` ends the wait.

        Requests that wait for the same forecaster run as one batch, unless they ask to be `alone`.
        A tile always runs alone, as it is large.
        """
        patience_s = min(self._patience_s, TILE_PATIENCE_S) if situation.tile else self._patience_s
        request = _ForecastRequest(name, situation, alone or bool(situation.tile), patience_s)
        with self._arrived:
            self._waiting.append(request)
            self._arrived.notify()
        while not wait([request.answer], _TURN_S).done:
            if stop.is_set():
                with self._arrived, contextlib.suppress(ValueError):
                    self._waiting.remove(request)
                return Outcome()
        return request.answer.result()

    def _keep_process(self, stop: threading.Event) -> None:
        with contextlib.ExitStack() as exits:
            child = None
            while not stop.is_set():
                self._running = batch = self._next_batch()
                if not batch:
                    continue
                child = child or exits.enter_context(contextlib.closing(Child(_serve, self._work)))
                child.send((batch[0].name, [request.situation for request in batch]))
                outcomes = child.receive(batch[0].patience_s, lambda _: stop.is_set())
                for request, outcome in zip(batch, outcomes or (), strict=False):
                    request.answer.set_result(outcome)

    def _next_batch(self) -> list[_ForecastRequest]:
        with self._arrived:
            if not self._arrived.wait_for(lambda: self._waiting, _TURN_S):
                return []
            first, *others = self._waiting
            joining = [o for o in others if o.name == first.name and not (o.alone or first.alone)]
            self._waiting = [other for other in others if other not in joining]
            return [first, *joining]

    def _lost_process(self, _job: str, error: BaseException) -> None:
        for request in self._running:
            if not request.answer.done():
                request.answer.set_exception(JobEnded(describe(error)))


def _serve(line: Connection, work: ForecastWork) -> None:
    while True:
        line.send(work(*line.recv()))
