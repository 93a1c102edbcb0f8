"""The hours in which a recipient is told, or a horn sounds, in the site's time."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, model_validator

from fulmen_core.settings import Name, Settings

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_A_DAY = timedelta(days=1)


def _weekday(text: object) -> Weekday:
    word = str(text).strip().lower()
    for day, name in zip(WEEKDAYS, _DAY_NAMES, strict=True):
        if word.startswith(day) and name.startswith(word):
            return day
    raise ValueError(f"must be one of {', '.join(WEEKDAYS)}")


def _time_of_day(text: object) -> str:
    """TOML's own times pass too, since they read as 07:00:00."""
    match = re.fullmatch(r"(\d?\d):([0-5]\d)(:00)?", str(text).strip(), re.ASCII)
    if not match or (int(match[1]), int(match[2])) > (24, 0):
        raise ValueError('must be a time on the 24-hour clock, such as "07:00" or "18:30"')
    return f"{int(match[1]):02}:{match[2]}"


def _date(text: object) -> str:
    day = str(text).strip()
    try:
        # The year 2000 had a 29 February.
        written = date.fromisoformat(f"2000-{day}" if len(day) == 5 else day).isoformat()
    except ValueError:
        raise ValueError(
            'must be a date such as "2027-08-15", or "08-15" for 15 August of every year'
        ) from None
    return written[5:] if len(day) == 5 else written


TimeOfDay = Annotated[str, BeforeValidator(_time_of_day)]
Date = Annotated[str, BeforeValidator(_date)]


class Hours(Settings):
    """Hours that cross midnight belong to the day on which they begin."""

    start: TimeOfDay = Field(default="00:00", alias="from")
    end: TimeOfDay = Field(default="24:00", alias="to")

    @model_validator(mode="after")
    def _some_time(self) -> Self:
        if self.start in (self.end, "24:00"):
            raise ValueError('these hours have no length; a whole day is "00:00" to "24:00"')
        return self

    def on(self, day: date, time_zone: ZoneInfo) -> tuple[float, float]:
        """In POSIX seconds. Where the clocks change, the hours are read at their longest."""
        last_day = day + _A_DAY if self.end < self.start else day
        starts, ends = (
            _readings(day, self.start, time_zone),
            _readings(last_day, self.end, time_zone),
        )
        return min(starts), max(ends)


def _readings(day: date, clock: str, time_zone: ZoneInfo) -> list[float]:
    hour, minute = map(int, clock.split(":"))
    moment = datetime.combine(day, time(), time_zone) + timedelta(hours=hour, minutes=minute)
    return [moment.replace(fold=fold).timestamp() for fold in (0, 1)]


class WeeklyHours(Hours):
    days: list[Annotated[Weekday, BeforeValidator(_weekday)]] = Field(
        default=list(WEEKDAYS), min_length=1, max_length=7
    )


class Dates(Settings):
    """From `first` through `last`. Dates with no year come round each year."""

    first: Date
    last: Date | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last and len(self.last) != len(self.first):
            raise ValueError("give the year in both first and last, or in neither")
        if self.last and not self.yearly and self.last < self.first:
            raise ValueError("last is before first")
        return self

    @property
    def yearly(self) -> bool:
        return len(self.first) == 5

    def include(self, day: date) -> bool:
        text, last = day.isoformat()[5 if self.yearly else 0 :], self.last or self.first
        return self.first <= text <= last if self.first <= last else not last < text < self.first


class Season(Dates):
    last: Date


class ExceptedDates(Dates):
    """Days that have these hours in place of their usual ones, in or out of season."""

    hours: list[Hours] = Field(default=[], max_length=10)


class Schedule(Settings):
    name: Name
    hours: list[WeeklyHours] = Field(default=[{}], validate_default=True, max_length=30)
    seasons: list[Season] = Field(default=[], max_length=30)
    exceptions: list[ExceptedDates] = Field(default=[], max_length=200)

    @model_validator(mode="after")
    def _some_hours(self) -> Self:
        if not self.hours and not any(dates.hours for dates in self.exceptions):
            raise ValueError("this schedule has no hours at all")
        return self

    def spans(self, start_s: float, end_s: float, time_zone: ZoneInfo) -> list[tuple[float, float]]:
        """The unbroken spans of hours between two POSIX times, in order and cut to fit."""
        first, last = (datetime.fromtimestamp(s, time_zone).date() for s in (start_s, end_s))
        days = (first + number * _A_DAY for number in range(-1, (last - first).days + 2))
        found = (hours.on(day, time_zone) for day in days for hours in self._hours_on(day))
        return list(joined(sorted(found), start_s, end_s))

    def _hours_on(self, day: date) -> list[Hours]:
        if excepted := [dates for dates in self.exceptions if dates.include(day)]:
            return [hours for dates in excepted for hours in dates.hours]
        if self.seasons and not any(season.include(day) for season in self.seasons):
            return []
        return [hours for hours in self.hours if WEEKDAYS[day.weekday()] in hours.days]


def joined(
    spans: list[tuple[float, float]], start_s: float, end_s: float
) -> Iterator[tuple[float, float]]:
    """Sorted spans, joined where they touch and cut to the period."""
    run: tuple[float, float] | None = None
    for from_s, to_s in spans:
        from_s, to_s = max(from_s, start_s), min(to_s, end_s)
        if from_s >= to_s:
            continue
        if run and from_s > run[1]:
            yield run
            run = None
        run = (run[0], max(run[1], to_s)) if run else (from_s, to_s)
    if run:
        yield run
