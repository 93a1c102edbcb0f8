"""The process that forecasts for all of a hub's sites, replaced when it dies or hangs."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

from fulmen_core.supervisor import Child, JobEnded
from fulmen_hub.forecast.job import Outcome

J = TypeVar("J")
Work = Callable[[Sequence[J]], list[Outcome]]


class Worker(Generic[J]):
    """Each site's thread enters it and calls `run`. Jobs that wait together go as one batch."""

    def __init__(self, work: Work[J], patience_s: float = 120.0) -> None:
        self._work, self._patience_s = work, patience_s
        self._waiting: list[tuple[J, Future[Outcome]]] = []
        self._sites = 0
        self._turn, self._roll = threading.Lock(), threading.Lock()
        self._child: Child | None = None

    def __enter__(self) -> None:
        with self._roll:
            self._sites += 1

    def __exit__(self, *_: object) -> None:
        with self._roll:
            self._sites -= 1
            if not self._sites:
                self._end()

    def run(self, job: J) -> Outcome:
        mine: Future[Outcome] = Future()
        with self._roll:
            self._waiting.append((job, mine))
        with self._turn:
            with self._roll:
                batch, self._waiting = self._waiting, []
            if batch:
                jobs, futures = zip(*batch, strict=True)
                for future, outcome in zip(futures, self._ask(jobs), strict=True):
                    future.set_result(outcome)
        return mine.result(0)

    def _ask(self, jobs: Sequence[J]) -> list[Outcome]:
        try:
            self._child = self._child or Child(_serve, self._work)
            self._child.send(jobs)
            return list(self._child.receive(self._patience_s))
        except JobEnded as error:
            self._end()
            return [Outcome(problem=f"{error}, and is being replaced")] * len(jobs)

    def _end(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()


def _serve(line: Connection, work: Work[J]) -> None:
    while True:
        line.send(work(line.recv()))
