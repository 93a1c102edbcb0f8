"""What a provider is: what it says of itself, and how its present and its past are fetched."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar, cast

from fulmen_core.area import Area
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.messages import MAX_CLOCK_SKEW_S
from fulmen_core.ranges import Span
from fulmen_core.rules.policy import Zone
from fulmen_hub.providers.http import Http, RateLimit
from fulmen_models.readers.records import Strikes

Gives = Literal["lightning", "radar", "ahead"]
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
# A server's clock may be this much further behind the hub's than its feed may lag.
_BEHIND_S = 60.0


@dataclass(frozen=True)
class Lightning:
    """What a lightning provider said. `spans` are the times for which it holds every strike.

    With a `problem` it may lack some, and covers nothing. Its strikes still count.
    """

    strikes: Strikes = field(default_factory=lambda: Strikes.merged([]))
    spans: Sequence[Span] = ()
    problem: str | None = None


@dataclass(frozen=True)
class Delivery(Generic[T_co]):
    """Something new that has been downloaded. `read` decodes it, and uses no network.

    Whatever it may lack is from before `time_s`.
    """

    name: str
    version: str
    time_s: float
    read: Callable[[], T_co]
    clock_ahead_s: float = 0.0


@dataclass(frozen=True)
class PastItem(Generic[T_co]):
    """A piece of the past. `size_bytes` is an estimate where the provider lists no sizes."""

    name: str
    start_s: float
    end_s: float
    size_bytes: int
    fetch: Callable[[], T_co]


@dataclass(frozen=True)
class Connection:
    """One feed's way to its provider. `area` is the part of the world that the feed needs."""

    http: Http
    url: str
    area: Area
    zones: Sequence[Zone]
    delay_s: float
    every_s: float
    secret_file: Path | None = None
    _kept: dict[Any, Any] = field(default_factory=dict, repr=False)

    def kept(self, make: Callable[..., T], *arguments: Any) -> T:
        """What a provider remembers for this feed, such as a token. It is made on first use."""
        if make not in self._kept:
            self._kept.setdefault(make, make(*arguments))
        return cast(T, self._kept[make])

    def clocks_agree(self, ahead_s: float) -> bool:
        """Whether a server whose clock is this far ahead of the hub's can give coverage."""
        return -self.delay_s - _BEHIND_S <= ahead_s <= MAX_CLOCK_SKEW_S

    def secret(self) -> str:
        """Read afresh, so that a key can be changed while the hub runs."""
        if not self.secret_file:
            return ""
        secret = self.secret_file.read_text("utf-8-sig", "replace").strip()
        if not (secret and secret.isascii() and secret.isprintable()):
            raise InputError(f"{self.secret_file} must hold the key alone, on one line")
        return secret

    def secret_pair(self) -> tuple[str, str]:
        first, _, second = (part.strip() for part in self.secret().partition(":"))
        if not (first and second):
            raise InputError(f"{self.secret_file} must hold two parts with a colon between them")
        return first, second


class Follower(Protocol[T_co]):
    pause_s: float

    def poll(self) -> Iterator[Delivery[T_co]]:
        """Yields what is new. Raises InputError while the provider cannot be reached."""


class Provider(ABC, Generic[T_co]):
    """Gives `Lightning` if its `kind` is "strikes", and a `Document` if that is a kind of frame."""

    name: str
    title: str
    gives: Gives
    kind: str
    """The `kind` of its feed."""
    url: str
    region: str
    area: Area | None
    """Where it really detects, which may be less than where it answers. None is everywhere."""
    delay_s: float
    """The default for its feed's `delay`. For lightning, the longest that a strike takes."""
    every_s: float
    published_after_s: float = 0.0
    """How long after its time a frame, or after its start a model run, usually appears."""
    position_error_km: float = 0.0
    """The least error to assume."""
    late: bool = False
    """Its warnings can come too late, so a user must accept that before it gives an all-clear."""
    whole_view: bool = False
    """It gives a satellite's files, which have flashes from far away and come in any order."""
    terms: str
    credit: str
    key: str | None = None
    """What `secret_file` must hold and where to get it, if it needs a key."""
    only_when_asked: bool = False
    """Its terms or its price do not suit every site, so `init` never chooses it."""
    past_from_s: float | None = None
    """When its archive begins, or None if it has none."""
    limits: Sequence[RateLimit] = ()

    def area_for(self, zones: Sequence[Zone]) -> Area:
        """The area of a feed that states none."""
        return self.area or around(zones)

    def sees(self, zone: Zone) -> bool:
        return self.area_for([zone]).spans(zone, zone.watch_radius_km)

    def sees_all(self, area: Area) -> bool:
        """Whether a feed may claim this area."""
        return self.area is None or area == self.area or self.area.spans(area, 0.0)

    def error_km_at(self, place: Place) -> float:
        return self.position_error_km

    @abstractmethod
    def follow(self, connection: Connection, since_s: float) -> Follower[T_co]:
        """Follows the present, and catches up from `since_s` where it can."""

    def past(
        self, connection: Connection, start_s: float, end_s: float
    ) -> Iterator[PastItem[T_co]]:
        """Lists what overlaps the period, oldest first, and downloads none of it."""
        raise InputError(f"{self.title} keeps no past")


def around(zones: Sequence[Zone], margin_km: float = 1.0) -> Area:
    """A circle that holds the zones, their watch radii and `margin_km` more."""
    # Its centre is the zone from which the farthest one is nearest. A few zones on the rim rule
    # out all the others, so no zone is measured against every other.
    at_least_km, middle = [0.0] * len(zones), 0
    while True:
        centre = zones[middle].centre
        farthest = max(zones, key=partial(_reach_km, zones[middle]))
        reach_km = _reach_km(zones[middle], farthest)
        if reach_km <= at_least_km[middle]:
            return Area(lat=centre.lat, lon=centre.lon, radius=f"{reach_km + margin_km} km")
        at_least_km = list(map(max, at_least_km, (_reach_km(zone, farthest) for zone in zones)))
        middle = at_least_km.index(min(at_least_km))


def _reach_km(middle: Zone, zone: Zone) -> float:
    return middle.centre_distance_km(zone.centre) + zone.extent_km + zone.watch_radius_km
