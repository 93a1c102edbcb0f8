"""What a hub adds to the record. Times are wall time, and a `zone` is a zone's id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from fulmen_core.alerts import Level, ZoneState
from fulmen_hub.settings.hub import HubConfig


class Silence(StrEnum):
    """Why the record has no valid state for a time."""

    STOPPED = "stopped"
    CRASHED = "crashed"
    STALLED = "stalled"
    BROKER = "broker"
    NOT_LEADING = "not_leading"
    CLOCK = "clock"
    RESTORED = "restored"
    UNRECORDED = "unrecorded"

    @property
    def text(self) -> str:
        return _SILENCE_TEXTS[self]


_SILENCE_TEXTS = {
    Silence.STOPPED: "The hub was stopped",
    Silence.CRASHED: "The hub was killed, lost power or lost its database",
    Silence.STALLED: "The hub had stalled",
    Silence.BROKER: "The hub could not reach its broker",
    Silence.NOT_LEADING: "The hub could not prove that it was the only one in charge",
    Silence.CLOCK: "The hub's clock was changed, and skipped this time",
    Silence.RESTORED: "The hub was restored from a backup that was made before this time",
    Silence.UNRECORDED: "Nothing shows what the hub said at this time",
}


@dataclass(frozen=True, slots=True)
class Run:
    """One hub's time in charge under one steady clock.

    `ending` is None while it goes on, and stays so if the hub is killed. `note` says what was
    unusual about its start. `pace` is above 1 if its clock is sped up, as in the demo.
    """

    key: str
    start_s: float
    through_s: float
    ending: Silence | None = None
    note: str | None = None
    pace: float = 1.0


@dataclass(frozen=True, slots=True)
class Heard:
    """What a subscriber could rely on. With a `silence`, that was nothing."""

    level: Level = Level.UNKNOWN
    covered: bool = False
    sheltering: bool = False
    silence: Silence | None = None

    @classmethod
    def of(cls, state: ZoneState) -> "Heard":
        return cls(state.level, state.covered, state.sheltering)


@dataclass(frozen=True, slots=True)
class Change:
    run: str
    time_s: float


@dataclass(frozen=True, slots=True)
class LevelChange(Change):
    zone: str
    heard: Heard


@dataclass(frozen=True, slots=True)
class StateChange(Change):
    zone: str
    state: ZoneState


@dataclass(frozen=True, slots=True)
class CoverageChange(Change):
    source: str
    problem: str | None


@dataclass(frozen=True, slots=True)
class SetupChange(Change):
    """`ids` and `sources` are by the zone's name. `sources` are those that can cover it."""

    config: HubConfig
    ids: Mapping[str, str]
    sources: Mapping[str, Sequence[str]]


@dataclass(slots=True)
class RecordUpdate:
    """`retained` has the last states of the hub before this one, as the broker kept them."""

    runs: dict[str, Run] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    retained: list[ZoneState] = field(default_factory=list)

    def extend(self, later: "RecordUpdate") -> None:
        self.runs |= later.runs
        self.changes += later.changes
        self.retained += later.retained
