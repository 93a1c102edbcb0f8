"""Everything that can go into a site's step."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from fulmen_core.alerts import Level, ZoneState
from fulmen_core.messages import Detection, Health, Payload, Readings
from fulmen_core.rules.triggers import Trigger
from fulmen_core.strikes import StrikeReport
from fulmen_hub.actions import Action, SavedDesk
from fulmen_hub.forecast.message import ZoneForecast
from fulmen_hub.ingest.stations import SavedBoot


class FromFeed(Payload):
    feed: str
    report: StrikeReport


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
    """`judged_for_s` is how long ago `basis` last changed, if it ever has."""

    level: Level
    since_wall_s: float
    holds: list[Trigger]
    basis: str = ""
    judged_for_s: float | None = None


class Snapshot(BaseModel):
    """A site's state, committed with the messages that led to it and before they are acked."""

    wall_s: float = 0.0
    seq: int = 0
    zones: dict[str, SavedZone] = {}
    stations: dict[str, SavedBoot] = {}
    feeds_covered: dict[str, list[tuple[float, float]]] = {}
    desk: SavedDesk = SavedDesk()
    gain_peaks: dict[str, float] = {}
    gain_problem: str | None = None


# These are kept in the `inputs` table. Readings and detections have tables of their own.
Recorded = FromFeed | Action | ZoneForecast
RECORDED: Mapping[str, type[Recorded]] = {
    "strikes": FromFeed,
    "action": Action,
    "forecast": ZoneForecast,
}
# A ZoneState is what the broker retained from the hub that ran before this one.
SiteInput = Readings | Detection | Health | Recorded | Fault | Unreadable | Snapshot | ZoneState
