"""What a public page is told: the zones that it asks for, and counts of the rest."""

import functools
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from pydantic import Field

from fulmen_core.alerts import Level
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Payload
from fulmen_hub.messages.day_ahead import HourAhead
from fulmen_hub.public.standings import Condition, Day, Standing
from fulmen_hub.settings.hub import MAX_ZONES
from fulmen_hub.status.day_ahead import summary
from fulmen_hub.status.zones import announced_clear_s
from fulmen_models.gridded.input_ages import HOUR_S

# No more zones than this are listed whole. A longer list comes a page at a time.
MOST_WHOLE, PAGE = 50, 20
MOST_GROUPS, MOST_CHOICES = 8, 200

T = TypeVar("T")

# The heading and the advice.
WORDS = {
    Condition.CLEAR: ("Clear", "You may be outside. If you hear thunder, go inside."),
    Condition.WATCH: ("Watch", "Lightning may come. Be ready to go inside."),
    Condition.UNKNOWN: ("Unknown", "Lightning cannot be ruled out just now. Treat as unsafe."),
    Condition.BLIND_WATCH: (
        "Watch, go inside",
        "Lightning may come, and a warning may not. Treat as unsafe.",
    ),
    Condition.SHELTER: ("Watch, stay inside", "Stay in shelter until the all-clear."),
    Condition.WARNING: ("Warning", "Take shelter now, in a building or a hard-topped car."),
}


class PublicHour(Payload):
    hour: int = Field(description="By the site's clock.")
    risk: str


class PublicDay(Payload):
    summary: str
    hours: list[PublicHour]


class PublicZone(Payload):
    key: str = Field(description="It stays the same when the zone is renamed.")
    name: str
    title: str
    group: str | None
    level: Level
    condition: Condition
    heading: str
    advice: str
    earliest_clear: datetime | None
    until: str | None = Field(description="`earliest_clear` by the site's clock, rounded up.")
    drill: bool = Field(description="False while the zone is not clear, since that is real.")
    day: PublicDay | None


class Tally(Payload):
    condition: Condition
    heading: str
    count: int


class PublicGroup(Payload):
    name: str
    tallies: list[Tally]


class Choice(Payload):
    key: str
    title: str
    chosen: bool = Field(description="Whether the page is about this zone.")


class Board(Payload):
    """Lists have the gravest first."""

    title: str
    time: datetime
    clock: str = Field(description="`time` by the site's clock.")
    zones: list[PublicZone] = Field(description="Those asked for, from number `start` on.")
    start: int
    previous: int | None = Field(description="The `start` of the page before.")
    found: int = Field(description="How many zones were asked for, on all pages.")
    tallies: list[Tally] = Field(description="Of the zone, group or site, whatever the search.")
    unsafe_elsewhere: int = Field(description="Zones outside those that are not clear.")
    total: int = Field(description="How many public zones the site has.")
    has_search: bool = Field(description="Whether the site has groups, or too many zones to list.")
    groups: list[PublicGroup] = Field(description="The first of those that match the search.")
    groups_found: int
    choices: list[Choice] = Field(description="The zones that the page offers alerts for.")


class Scope(NamedTuple):
    """One zone by key or name, or else a group, or else the site."""

    zone: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Boards:
    """The boards of one moment. `zones` are by key."""

    title: str
    time_s: float
    time_zone: ZoneInfo
    zones: dict[str, Standing]

    def within(self, scope: Scope) -> Sequence[Standing]:
        """The gravest first."""
        if scope.zone is not None:
            zone = self.zones.get(scope.zone) or self._by_name.get(scope.zone)
            return [zone] if zone else []
        return self._in_order if scope.group is None else self.groups.get(scope.group, [])

    def board(self, scope: Scope, search: str = "", start: int = 0) -> Board:
        within, total = self.within(scope), len(self.zones)
        found = _searched(within, search, (f"{one.title} {one.group or ''}" for one in within))
        size = MOST_WHOLE if len(found) <= MOST_WHOLE else PAGE
        if len(found) <= size or start >= len(found):
            start = 0
        groups = _searched(list(self.groups), search, self.groups) if scope == Scope() else []
        if total <= MOST_WHOLE:
            offered: Sequence[Standing] = self._in_order
        else:
            offered = found if len(found) <= MOST_CHOICES else []
        meant = {one.key for one in within} if scope != Scope() or total <= MOST_WHOLE else set()
        return Board(
            title=self.title,
            time=to_datetime(self.time_s),
            clock=local_time(self.time_s, self.time_s, self.time_zone),
            zones=list(map(self._public_zone, found[start : start + size])),
            start=start,
            previous=max(0, start - size) if start else None,
            found=len(found),
            tallies=_tallies(within),
            unsafe_elsewhere=self._unsafe - _unsafe_among(within),
            total=total,
            has_search=total > MOST_WHOLE or bool(self.groups),
            groups=[
                PublicGroup(name=name, tallies=_tallies(self.groups[name]))
                for name in groups[:MOST_GROUPS]
            ],
            groups_found=len(groups),
            choices=[Choice(key=z.key, title=z.title, chosen=z.key in meant) for z in offered],
        )

    @functools.cached_property
    def groups(self) -> dict[str, list[Standing]]:
        groups = defaultdict(list)
        for zone in self._in_order:
            if zone.group:
                groups[zone.group].append(zone)
        return dict(groups)

    @functools.cached_property
    def _in_order(self) -> list[Standing]:
        return sorted(self.zones.values(), key=lambda zone: -zone.condition.rank)

    @functools.cached_property
    def _by_name(self) -> dict[str, Standing]:
        return {zone.name: zone for zone in self.zones.values()}

    @functools.cached_property
    def _unsafe(self) -> int:
        return _unsafe_among(self.zones.values())

    def _public_zone(self, zone: Standing) -> PublicZone:
        clear_s, until = zone.earliest_clear_s, None
        if clear_s is not None:
            until = local_time(announced_clear_s(clear_s), self.time_s, self.time_zone)
        return PublicZone(
            key=zone.key,
            name=zone.name,
            title=zone.title,
            group=zone.group,
            level=zone.level,
            condition=zone.condition,
            heading=WORDS[zone.condition][0],
            advice=WORDS[zone.condition][1],
            earliest_clear=None if clear_s is None else to_datetime(clear_s),
            until=until,
            drill=zone.drill,
            day=_public_day(zone.day, zone.level, self.time_zone) if zone.day else None,
        )


def local_time(at_s: float, now_s: float, time_zone: ZoneInfo) -> str:
    at, now = (datetime.fromtimestamp(one, time_zone) for one in (at_s, now_s))
    return f"{at:%H:%M}" if at.date() == now.date() else f"{at:%a %H:%M}"


def _unsafe_among(zones: Iterable[Standing]) -> int:
    return sum(zone.level is not Level.CLEAR for zone in zones)


def _tallies(zones: Iterable[Standing]) -> list[Tally]:
    counts = Counter(zone.condition for zone in zones).items()
    return [Tally(condition=one, heading=WORDS[one][0], count=count) for one, count in counts]


def _searched(items: Sequence[T], search: str, texts: Iterable[str]) -> Sequence[T]:
    """The items whose text holds the search, or if none does, all of its words."""
    if not (words := _plain(search).split()):
        return items
    found = list(zip(items, map(_plain_once, texts), strict=True))
    for word in set(words):
        found = [(item, text) for item, text in found if word in text]
    whole = " ".join(words)
    return [item for item, text in found if whole in text] or [item for item, _ in found]


def _plain(text: str) -> str:
    """Without capitals or accents."""
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


_plain_once = functools.lru_cache(4 * MAX_ZONES)(_plain)


@functools.lru_cache(1024)
def _public_day(day: Day, level: Level, time_zone: ZoneInfo) -> PublicDay:
    # The day may have been made before the level rose, and "unlikely" would read as an all-clear.
    at_least = "possible" if level.is_alarm else "unknown"
    overruled = 0 if level is Level.CLEAR else 2
    hours = [
        HourAhead(
            start=to_datetime(day.start_s + index * HOUR_S),
            end=to_datetime(day.start_s + (index + 1) * HOUR_S),
            risk=at_least if index < overruled and risk == "unlikely" else risk,
        )
        for index, risk in enumerate(day.risks)
    ]
    return PublicDay(
        summary=summary(hours, time_zone),
        hours=[
            PublicHour(hour=one.start.astimezone(time_zone).hour, risk=one.risk) for one in hours
        ],
    )
