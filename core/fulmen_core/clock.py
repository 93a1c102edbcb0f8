"""Time. Inside Fulmen an instant is a float of seconds; datetimes appear only at the borders."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from fulmen_core.errors import InputError

# CLOCK_MONOTONIC stands still during suspend, which would hide a gap in coverage.
_STEADY = getattr(time, "CLOCK_BOOTTIME", None)


@dataclass(frozen=True, slots=True)
class Instant:
    """One moment on two clocks. Waits use `mono_s`; `wall_s` (POSIX) only labels things."""

    wall_s: float
    mono_s: float

    def wall_of(self, mono_s: float) -> float:
        return self.wall_s + (mono_s - self.mono_s)

    def mono_of(self, wall_s: float) -> float:
        return self.mono_s + (wall_s - self.wall_s)


class Clock(Protocol):
    def __call__(self) -> Instant: ...


def system_clock() -> Instant:
    steady_s = time.monotonic() if _STEADY is None else time.clock_gettime(_STEADY)
    return Instant(time.time(), steady_s)


def to_datetime(wall_s: float) -> datetime:
    return datetime.fromtimestamp(wall_s, UTC)


def parse_time(text: str) -> float:
    """An ISO 8601 time from the command line, in UTC unless it says otherwise."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text!r} is not a time such as 2026-06-01T18:00Z") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def iso(wall_s: float) -> str:
    """ISO 8601 UTC, with milliseconds only when there are any."""
    text = to_datetime(round(wall_s, 3)).isoformat(timespec="milliseconds")
    return text.removesuffix("+00:00").removesuffix(".000") + "Z"
