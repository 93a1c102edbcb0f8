"""Providers that forecast for one place at a time, and are asked for each of a site's places."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fulmen_core.area_cache import remembered
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place, great_circle_km
from fulmen_core.rules.policy import Zone
from fulmen_hub.providers.contract import Connection, Delivery, Provider
from fulmen_hub.providers.http import Reply, Throttled
from fulmen_models.day_ahead.answers import REACH_KM, PointAnswer
from fulmen_models.readers.document import Document

RETRY_S = 60.0
_MOST_FAILURES_PER_POLL = 3
# A place may take two requests, and other sites count towards the same limits.
_SHARE_OF_LIMIT = 0.5


class PointProvider(Provider[PointAnswer]):
    """Each answer that it delivers has its `place` and its `issued_s`."""

    gives = "ahead"
    kind = "thunder"

    def sees(self, zone: Zone) -> bool:
        return self.area is None or super().sees(zone)

    def places(self, zones: Sequence[Zone]) -> dict[str, Place]:
        """The place that is asked about, for each zone that it sees. Near zones share one."""
        seen = list(filter(self.sees, zones))
        places = remembered(_shared_places, seen)
        return {zone.name: place for zone, place in zip(seen, places, strict=True)}

    @abstractmethod
    def asker(self, connection: Connection) -> Callable[[Place], Reply]:
        """A function that fetches the forecast for a place."""

    @abstractmethod
    def read(self, document: Document) -> PointAnswer: ...

    def follow(self, connection: Connection, since_s: float) -> "EachPlace":
        return EachPlace(self, connection)


def _shared_places(zones: Sequence[Zone]) -> list[Place]:
    asked: list[Place] = []
    lat, lon = np.empty((2, len(zones)))
    places = []
    for centre in (zone.centre for zone in zones):
        away_km = great_circle_km(centre.lat, centre.lon, lat[: len(asked)], lon[: len(asked)])
        if len(near := np.flatnonzero(away_km <= REACH_KM)):
            place = asked[near[0]]
        else:
            place = Place(round(centre.lat, 4), round(centre.lon, 4))
            lat[len(asked)], lon[len(asked)] = place.lat, place.lon
            asked.append(place)
        places.append(place)
    return places


class EachPlace:
    """Asks first for the place that has waited longest, so one that fails holds up no other.

    With many places it asks less often than `every`, to stay within the provider's limits all day.
    """

    def __init__(self, provider: PointProvider, connection: Connection) -> None:
        self._provider, self._connection = provider, connection
        self._ask = provider.asker(connection)
        self._tried_s = dict.fromkeys(provider.places(connection.zones).values(), -math.inf)
        self._answered_s = dict(self._tried_s)
        self.pause_s = min(RETRY_S, connection.every_s)
        allowed = [(_SHARE_OF_LIMIT * one.calls, one.per_s) for one in provider.limits]
        rounds_s = [len(self._tried_s) / calls * per_s for calls, per_s in allowed]
        self._every_s = max([connection.every_s, *rounds_s])
        self._most_per_poll = min((math.ceil(calls) for calls, _ in allowed), default=None)

    def poll(self) -> Iterator[Delivery[PointAnswer]]:
        now_s, failures = self._connection.http.clock(), []
        due = [at for at, at_s in self._answered_s.items() if not 0 <= now_s - at_s < self._every_s]
        for place in sorted(due, key=self._tried_s.__getitem__)[: self._most_per_poll]:
            try:
                reply = self._ask(place)
            except Throttled:
                raise
            except InputError as error:
                self._tried_s[place] = now_s
                failures.append(error)
                if len(failures) == _MOST_FAILURES_PER_POLL:
                    break
                continue
            self._tried_s[place] = now_s
            name = f"the answer for {degrees(place.lat)},{degrees(place.lon)}"
            read = functools.partial(self._read, name, place, reply, now_s)
            yield Delivery(name, str(reply.asked_s), reply.asked_s, read)
        if failures:
            raise failures[0]

    def _read(self, name: str, place: Place, reply: Reply, polled_s: float) -> PointAnswer:
        answer = self._provider.read(Document(name, reply.body))
        # Only now is it an answer. One that cannot be read is asked for again soon.
        self._answered_s[place] = polled_s
        return replace(answer, place=place, issued_s=answer.issued_s or reply.asked_s)


def degrees(value: float) -> str:
    """The NWS redirects a position that is not in its own shortest form."""
    return f"{value:.4f}".rstrip("0").rstrip(".")
