"""All that may leave the hub about a public zone. Each field is named here, and no free text."""

import functools
import hashlib
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from fulmen_core.alerts import Level, ZoneState
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.settings.hub import MAX_ZONES
from fulmen_hub.status.day_ahead import LIFETIME_S
from fulmen_hub.status.zones import SiteLevels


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
_OF_LEVEL = {level: Condition(level.value) for level in Level}


class Day(NamedTuple):
    """The risk in each hour from `start_s` on."""

    made_s: float
    start_s: float
    risks: tuple[str, ...]


class Standing(NamedTuple):
    """A tuple, since thousands are made and sent to another process twice a second."""

    key: str
    name: str
    title: str
    group: str | None
    level: Level
    condition: Condition
    earliest_clear_s: float | None
    drill: bool
    day: Day | None


class Standings:
    """Gives the public zones' standings, in the order of the settings."""

    def __init__(self) -> None:
        self._days_ahead: Sequence[DayAhead] = ()
        self._days: dict[str, Day] = {}

    def __call__(self, levels: SiteLevels) -> list[Standing]:
        view = levels.view
        if view.days_ahead is not self._days_ahead:
            self._days_ahead, self._days = view.days_ahead, _days_of(view.days_ahead)
        standings = []
        for zone in (zone for zone in view.config.zones if zone.public):
            state, day = levels.zones.get(zone.name), self._days.get(zone.name)
            level = state.level if state else Level.UNKNOWN
            earliest: datetime | None = state.earliest_clear if state else None
            standings.append(
                Standing(
                    _key_of(view.zone_ids[zone.name]),
                    zone.name,
                    zone.title or zone.name,
                    zone.group,
                    level,
                    _condition(state),
                    earliest.timestamp() if earliest else None,
                    bool(state and state.drill and level is Level.CLEAR),
                    day if day and abs(view.now.wall_s - day.made_s) <= LIFETIME_S else None,
                )
            )
        return standings


@functools.lru_cache(4 * MAX_ZONES)
def _key_of(zone_id: str) -> str:
    """An id is the name that the zone first had, which may not be public."""
    return hashlib.sha256(zone_id.encode()).hexdigest()[:10]


def _days_of(days: Sequence[DayAhead]) -> dict[str, Day]:
    """Zones with the same day share one object, which is then sent once."""
    shared: dict[Day, Day] = {}
    found = {}
    for one in days:
        risks = tuple(hour.risk for hour in one.hours)
        if set(risks) - {"unknown"}:
            day = Day(one.time.timestamp(), one.hours[0].start.timestamp(), risks)
            found[one.zone] = shared.setdefault(day, day)
    return found


def _condition(state: ZoneState | None) -> Condition:
    if state is None:
        return Condition.UNKNOWN
    if state.level is Level.WATCH and state.sheltering:
        return Condition.SHELTER
    if state.level is Level.WATCH and not state.covered:
        return Condition.BLIND_WATCH
    return _OF_LEVEL[state.level]
