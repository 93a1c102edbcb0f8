"""All that the public is told of a site. Each field is named here, and no free text is copied."""

import hashlib
from datetime import datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

from pydantic import Field

from fulmen_core.alerts import Level, ZoneState
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Payload
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.messages.view import View
from fulmen_hub.status.day_ahead import summary, valid_days
from fulmen_hub.status.zones import SiteLevels, announced_clear_s


class Condition(StrEnum):
    """A level, with the watches in which nobody may be outside set apart. The gravest is last."""

    CLEAR = "clear"
    WATCH = "watch"
    UNKNOWN = "unknown"
    BLIND_WATCH = "blind-watch"
    SHELTER = "shelter"
    WARNING = "warning"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {condition: rank for rank, condition in enumerate(Condition)}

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
    level: Level
    condition: Condition
    heading: str
    advice: str
    earliest_clear: datetime | None
    until: str | None = Field(description="`earliest_clear` by the site's clock, rounded up.")
    drill: bool = Field(description="False while the zone is not clear, since that is real.")
    day: PublicDay | None


class Board(Payload):
    title: str
    time: datetime
    clock: str = Field(description="`time` by the site's clock.")
    zones: list[PublicZone] = Field(description="The gravest first.")


def board_of(levels: SiteLevels) -> Board:
    view, config = levels.view, levels.view.config
    days = valid_days(view)
    zones = [
        _public_zone(view, zone, levels.zones.get(zone.name), days.get(zone.name))
        for zone in config.zones
        if zone.public
    ]
    return Board(
        title=config.title or config.site,
        time=to_datetime(view.now.wall_s),
        clock=local_time(view.now.wall_s, view.now.wall_s, config.time_zone),
        zones=sorted(zones, key=lambda zone: -zone.condition.rank),
    )


def local_time(at_s: float, now_s: float, time_zone: ZoneInfo) -> str:
    at, now = (datetime.fromtimestamp(one, time_zone) for one in (at_s, now_s))
    return f"{at:%H:%M}" if at.date() == now.date() else f"{at:%a %H:%M}"


def _condition(state: ZoneState | None) -> Condition:
    if state is None:
        return Condition.UNKNOWN
    if state.level is Level.WATCH and state.sheltering:
        return Condition.SHELTER
    if state.level is Level.WATCH and not state.covered:
        return Condition.BLIND_WATCH
    return Condition(state.level.value)


def _public_zone(
    view: View, zone: Zone, state: ZoneState | None, day: DayAhead | None
) -> PublicZone:
    level, condition = state.level if state else Level.UNKNOWN, _condition(state)
    time_zone, earliest, until = view.config.time_zone, state and state.earliest_clear, None
    if earliest:
        until = local_time(announced_clear_s(earliest.timestamp()), view.now.wall_s, time_zone)
    return PublicZone(
        # An id is the name that the zone first had, which may not be public.
        key=hashlib.sha256(view.zone_ids[zone.name].encode()).hexdigest()[:10],
        name=zone.name,
        title=zone.title or zone.name,
        level=level,
        condition=condition,
        heading=WORDS[condition][0],
        advice=WORDS[condition][1],
        earliest_clear=earliest,
        until=until,
        drill=bool(state and state.drill and level is Level.CLEAR),
        day=day and _public_day(day, level, time_zone),
    )


def _public_day(day: DayAhead, level: Level, time_zone: ZoneInfo) -> PublicDay | None:
    if all(hour.risk == "unknown" for hour in day.hours):
        return None
    # The day may have been made before the level rose, and "unlikely" would read as an all-clear.
    at_least = {"risk": "possible" if level.is_alarm else "unknown"}
    hours = [
        hour.model_copy(update=at_least)
        if level is not Level.CLEAR and index < 2 and hour.risk == "unlikely"
        else hour
        for index, hour in enumerate(day.hours)
    ]
    return PublicDay(
        summary=summary(hours, time_zone),
        hours=[
            PublicHour(hour=one.start.astimezone(time_zone).hour, risk=one.risk) for one in hours
        ],
    )
