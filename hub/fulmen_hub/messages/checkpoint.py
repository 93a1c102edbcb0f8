"""A site's state as it is saved, so that another hub can carry on from it."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from fulmen_core.alerts import Drill, Level
from fulmen_core.geometry import Place
from fulmen_core.rules.inputs import Covering
from fulmen_core.rules.triggers import Trigger
from fulmen_hub.messages.actions import Acknowledgement, TakenOut
from fulmen_hub.messages.recall import Stretch


@dataclass(frozen=True, slots=True)
class Danger:
    """`weather` ranks a zone's gravest hold that is not manual: its level, and then its kind.

    `blind` marks a watch without coverage. `grown_wall_s` is when either last became worse.
    """

    weather: tuple[int, int]
    blind: bool
    grown_wall_s: float = 0.0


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
    """`judged_for_s` is how long ago the zone last had to begin its wait again, if it ever has.

    `evidence_for_s` is how far back its settings have judged the evidence, if not all the way.
    `requires` has the kinds of source in use, for a zone that names none.
    """

    level: Level
    since_wall_s: float
    holds: list[Trigger]
    basis: str = ""
    judged_for_s: float | None = None
    waiting_because: str | None = None
    centre: Place | None = None
    sheltering: bool = False
    id: str = ""
    ground: str = ""
    criteria: str = ""
    version: str = ""
    evidence_for_s: float | None = None
    requires: list[Covering] | None = None


class RemovedZone(SavedZone):
    name: str
    removed_for_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Sight:
    """Where a mill stands, or what a feed is asked and which of its strikes the hub keeps.

    `area` is JSON, and `origin` is a digest of the feed's settings. Strikes are kept to `kept_km`
    around each place of `kept_around`, and further around the large zones of `kept_wide`.
    """

    place: Place | None = None
    area: str = ""
    origin: str = ""
    kept_around: tuple[Place, ...] = ()
    kept_km: float = 0.0
    kept_wide: tuple[tuple[Place, float], ...] = ()


class SavedSights(BaseModel):
    """By source. `earlier` has those that each change ended, oldest first, with how long ago."""

    current: Mapping[str, Sight] = {}
    earlier: list[tuple[float, Mapping[str, Sight]]] = []


class SavedEvidence(BaseModel):
    """The database has all the inputs of the last `stored_for_s`, made in these stretches."""

    stored_for_s: float = 0.0
    stretches: list[Stretch] = []


class SavedZones(BaseModel):
    """What other settings would carry on from. `zones` is by name, and `removed` by id.

    `old_topics` has, for each name that has gone, its zone's id and how long it has left.
    """

    zones: dict[str, SavedZone] = {}
    removed: dict[str, RemovedZone] = {}
    old_topics: dict[str, tuple[str, float]] = {}
    sights: SavedSights = SavedSights()


class Checkpoint(SavedZones):
    """A site's state, committed with the messages that led to it and before they are acked.

    The field names are the stored keys. `desk` has the operators' overrides. `closed` marks the
    last checkpoint of an orderly stop. `forgotten` says why this one may lack something. `memory`
    is the site's `state_loss_id`, which changes each time that the hub finds saved state lost.
    """

    wall_s: float = 0.0
    seq: int = 0
    evidence: SavedEvidence = SavedEvidence()
    stations: dict[str, SavedBoot] = {}
    feeds_covered: dict[str, list[tuple[float, float]]] = {}
    desk: SavedOverrides = SavedOverrides()
    dangers: dict[str, Danger] = {}
    gain_peaks: dict[str, float] = {}
    gain_problem: str | None = None
    feeds: dict[str, SavedFeed] = {}
    closed: bool = False
    forgotten: str | None = None
    memory: str = ""
