"""Everything that can go into a site's step."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from fulmen_core.alerts import Level, ZoneState
from fulmen_core.geometry import Place
from fulmen_core.messages import Detection, Health, Payload, Readings
from fulmen_core.rules.triggers import Trigger
from fulmen_hub.actions import Action, SavedDesk
from fulmen_hub.forecast.message import ZoneForecast
from fulmen_hub.ingest.answer import Answer, FromFeed
from fulmen_hub.ingest.stations import SavedBoot
from fulmen_hub.ingest.strikes import SavedFeed

# No feed can have these names.
BROKER, HUB = "(broker)", "(hub)"


class Interruption(Payload):
    """Input is held up at `where`: the broker, the hub or a polled feed. No `problem` ends that.

    With `lost` it says only that messages up to now may be missing.
    """

    where: str
    problem: str | None = None
    lost: bool = False


@dataclass(frozen=True, slots=True)
class RivalState:
    """What another running hub has just said."""

    state: ZoneState


@dataclass(frozen=True, slots=True)
class Fault:
    """Raises the hub's fault called `name`, or ends it when `problem` is None.

    A `passing` one is something that happened once, and shows for five minutes.
    """

    name: str
    problem: str | None
    passing: bool = False


@dataclass(frozen=True, slots=True)
class Unreadable:
    """`number` is its station, boot and sequence, where those at least could be read."""

    topic: str
    payload: bytes
    cause: str
    number: tuple[str, str, int] | None = None


class SavedZone(BaseModel):
    """`judged_for_s` is how long ago the zone last had to begin its wait again, if it ever has."""

    level: Level
    since_wall_s: float
    holds: list[Trigger]
    basis: str = ""
    judged_for_s: float | None = None
    waiting_because: str | None = None
    centre: Place | None = None


class Snapshot(BaseModel):
    """A site's state, committed with the messages that led to it and before they are acked.

    `closed` marks the last one of an orderly stop. `forgotten` says why it may lack something, and
    `memory` changes each time that the hub has forgotten.
    """

    wall_s: float = 0.0
    seq: int = 0
    zones: dict[str, SavedZone] = {}
    stations: dict[str, SavedBoot] = {}
    feeds_covered: dict[str, list[tuple[float, float]]] = {}
    desk: SavedDesk = SavedDesk()
    gain_peaks: dict[str, float] = {}
    gain_problem: str | None = None
    feeds: dict[str, SavedFeed] = {}
    closed: bool = False
    forgotten: str | None = None
    memory: str = ""


# These are kept in the `inputs` table. Readings and detections have tables of their own.
Recorded = FromFeed | Action | ZoneForecast | Interruption
RECORDED: Mapping[str, type[Recorded]] = {
    "strikes": FromFeed,
    "action": Action,
    "forecast": ZoneForecast,
    "interruption": Interruption,
}
# A ZoneState is what the broker retained from the hub that ran before this one.
SiteInput = (
    Readings
    | Detection
    | Health
    | Answer
    | Recorded
    | Fault
    | Unreadable
    | Snapshot
    | ZoneState
    | RivalState
)
