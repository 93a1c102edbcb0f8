"""Whether a feed's messages have all arrived, when any of several brokers may carry them.

A message is not sent twice, so a feed covers only along an unbroken chain of connections, each of
which began to carry it while the one before still did. A connection that never carried the feed
proves nothing, however healthy it is.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fulmen_core.link import Via
from fulmen_core.probed_link import ProbedLink
from fulmen_hub.messages.inputs import UNREAD_S

# A broker that brought a message this lately still carries the feed, even if its bytes differ.
_LATELY_S = 2.0
_STALLED = "no broker that carries it is answering"


@dataclass(slots=True)
class _Route:
    first_s: float
    last_s: float
    chained: bool = False
    # Since when it has brought nothing, though another broker has brought something new.
    behind_s: float = math.inf


class RouteReview(NamedTuple):
    problem: str | None
    lost: bool
    """Messages up to now may be missing. It is said once."""
    in_doubt: bool
    """A new connection has brought messages, and an earlier one may yet be on its way.

    It is said once more when the connection has joined, since that message may not have been taken.
    """


class FeedRoutes:
    """`hear` runs on the network threads. Times are true monotonic time.

    A feed that `states_intervals` vouches for the time before it was first heard.
    """

    def __init__(self, links: Sequence[ProbedLink], *, states_intervals: bool) -> None:
        self._links, self._states_intervals = links, states_intervals
        self._lock = threading.Lock()
        self._routes: dict[Via, _Route] = {}
        self._heard = False

    def hear(self, via: Via, first_copy: bool, now_s: float) -> None:
        with self._lock:
            if (route := self._routes.get(via)) is None:
                unbroken = not (self._heard or any(map(_has_broken, self._links)))
                self._routes[via] = route = _Route(
                    now_s, now_s, unbroken and self._states_intervals
                )
            self._heard, route.last_s, route.behind_s = True, now_s, math.inf
            for other in self._routes.values() if first_copy else ():
                if now_s - other.last_s > _LATELY_S:
                    other.behind_s = min(other.behind_s, now_s)

    def review(self, now_s: float) -> RouteReview:
        with self._lock:
            self._routes = {
                via: route
                for via, route in self._routes.items()
                if self._is_open(via) and now_s - route.behind_s <= UNREAD_S
            }
            joining = not all(route.chained for route in self._routes.values())
            lost = self._chain(now_s)
            return RouteReview(self._problem(now_s), lost, joining and not lost)

    def _is_open(self, via: Via) -> bool:
        link = self._links[via.broker]
        return link.via == via and link.problem is None

    def _chain(self, now_s: float) -> bool:
        """Takes new connections into the chain, and returns True if it had to begin again."""
        chained = [(via, route) for via, route in self._routes.items() if route.chained]
        proven_s = max(
            (min(self._links[v.broker].read_through_s, route.behind_s) for v, route in chained),
            default=-math.inf,
        )
        lost = False
        for route in self._routes.values():
            route.chained |= proven_s > route.first_s
            if not route.chained and (not chained or now_s - route.first_s > UNREAD_S):
                route.chained = lost = True
        return lost

    def _problem(self, now_s: float) -> str | None:
        answering = [
            link.problem is None and now_s - link.read_through_s <= UNREAD_S for link in self._links
        ]
        if any(route.chained and answering[via.broker] for via, route in self._routes.items()):
            return None
        # Until the feed has been heard, it may be on any of the brokers.
        return None if all(answering) and not self._heard else _STALLED


def _has_broken(link: ProbedLink) -> bool:
    return link.connections > (0 if link.problem else 1)
