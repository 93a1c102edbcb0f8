"""Whether the hub has read all that its sources have sent. Until it has, they do not cover."""

import math
from collections.abc import Iterable, Iterator

from fulmen_hub.messages.inputs import BROKER, HUB, UNREAD_S, Interruption, ReadThrough


class ReadProgress:
    def __init__(self, polled_feeds: Iterable[str]) -> None:
        self._feeds: dict[str, ReadThrough] = {}
        self._broker_s = self._resumed_s = -math.inf
        self._stepped_s = self._caught_up_s = math.inf
        self._connections = 1
        self._told: dict[str, str | None] = {}
        self.follow(polled_feeds)

    def follow(self, polled_feeds: Iterable[str]) -> None:
        """Takes new settings. Each interruption is told again, for the sources that are new."""
        self._feeds = {
            name: self._feeds.get(name) or ReadThrough(name, -math.inf, "has not been read yet")
            for name in polled_feeds
        }
        self._told = {}

    def note(self, progress: ReadThrough) -> None:
        if progress.where == BROKER:
            self._broker_s = max(self._broker_s, progress.through_s)
        elif progress.where in self._feeds:
            self._feeds[progress.where] = progress

    def step(
        self, now_s: float, link_problem: str | None, connections: int, unread: bool
    ) -> Iterator[Interruption]:
        """Yields the interruptions that have begun or ended since the last step."""
        if now_s - self._stepped_s > UNREAD_S:
            self._resumed_s = now_s
        self._stepped_s = now_s
        self._caught_up_s = min(self._caught_up_s, now_s) if unread else now_s
        if connections > self._connections and not link_problem:
            self._connections = connections
            yield Interruption(where=BROKER, lost=True)
        for where, problem in self._problems(now_s, link_problem):
            if where not in self._told or self._told[where] != problem:
                self._told[where] = problem
                yield Interruption(where=where, problem=problem)

    def _problems(self, now_s: float, link_problem: str | None) -> Iterator[tuple[str, str | None]]:
        problem = None
        if now_s - self._caught_up_s > UNREAD_S:
            problem = "gives no coverage: the hub cannot keep up with its input"
        elif self._broker_s == -math.inf and not link_problem:
            # The broker may still have the last hub's warning.
            problem = "gives no coverage: the hub is starting"
        yield HUB, problem
        if not link_problem and now_s - self._broker_s > UNREAD_S:
            link_problem = "the hub or its link to the broker has stalled"
        yield BROKER, link_problem and f"gives no coverage: {link_problem}"
        for name, progress in self._feeds.items():
            stale = progress.through_s < self._resumed_s
            yield (
                name,
                progress.problem or ("has not been read since the hub stalled" if stale else None),
            )
