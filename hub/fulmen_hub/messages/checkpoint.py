"""A site's state as it is saved, so that another hub can carry on from it."""

from dataclasses import dataclass

from pydantic import BaseModel

from fulmen_core.alerts import Drill, Level
from fulmen_core.geometry import Place
from fulmen_core.rules.triggers import Trigger
from fulmen_hub.messages.actions import Acknowledgement, TakenOut


class SavedOverrides(BaseModel):
    out_of_service_for_s: dict[str, float] = {}
    taken_out: dict[str, TakenOut] = {}
    acknowledged: dict[str, Acknowledgement] = {}
    drills: dict[str, tuple[float, Drill]] = {}


@dataclass(frozen=True, slots=True)
class SavedStart:
    """When a boot began by the hub's clock, as it seemed at that uptime."""

    wall_s: float
    uptime_s: float


@dataclass(frozen=True, slots=True)
class SavedBoot:
    """What a restarted hub needs to resume a boot. `covered` is in the station's uptime."""

    boot: str
    received: list[tuple[int, int]]
    covered: list[tuple[float, float]]
    start: SavedStart | None = None


class SavedFeed(BaseModel):
    """The first two come from the feed's `FeedLedger`, and the others from its `StrikeChecks`."""

    gaps: dict[str, tuple[float, str]] = {}
    placed_wall_s: float | None = None
    newest_s: float | None = None
    lists_apart: bool = False


class SavedZone(BaseModel):
    """`judged_for_s` is how long ago the zone last had to begin its wait again, if it ever has."""

    level: Level
    since_wall_s: float
    holds: list[Trigger]
    basis: str = ""
    judged_for_s: float | None = None
    waiting_because: str | None = None
    centre: Place | None = None
    sheltering: bool = False


class Checkpoint(BaseModel):
    """A site's state, committed with the messages that led to it and before they are acked.

    The field names are the stored keys. `desk` has the operators' overrides. `closed` marks the
    last checkpoint of an orderly stop. `forgotten` says why this one may lack something. `memory`
    is the site's `state_loss_id`, which changes each time that the hub finds saved state lost.
    """

    wall_s: float = 0.0
    seq: int = 0
    zones: dict[str, SavedZone] = {}
    stations: dict[str, SavedBoot] = {}
    feeds_covered: dict[str, list[tuple[float, float]]] = {}
    desk: SavedOverrides = SavedOverrides()
    gain_peaks: dict[str, float] = {}
    gain_problem: str | None = None
    feeds: dict[str, SavedFeed] = {}
    closed: bool = False
    forgotten: str | None = None
    memory: str = ""
