"""A read-only copy of a site's state, which other threads read while the step moves on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_core.messages import Health, Readings
from fulmen_core.rules.coverage import SourceCoverage
from fulmen_hub.messages.actions import Acknowledgement, TakenOut
from fulmen_hub.messages.checkpoint import Danger, SavedZones
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.located import FieldMap, Flash
from fulmen_hub.messages.notice import Notice
from fulmen_hub.messages.recall import Recall
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.settings.hub import HubConfig

STRIKE_MEMORY_S = 2 * 3600.0


@dataclass(frozen=True, slots=True)
class StationView:
    """Times are the hub's wall time. `problems` is empty for a station that is well."""

    place: Place
    mill: bool
    covering: bool
    heard_s: float | None
    block: Readings | None
    block_s: float | None
    probability: float | None
    health: Health | None
    problems: Mapping[str, str]
    excused: Mapping[str, str]
    """Problems of what is out of service. They are nobody's fault to mend."""
    offline: bool
    sensors: Sequence[str]
    """The kinds of sensor that it has, such as `mill`."""
    relays: Mapping[str, bool | None]
    """True while energised, and None when the station's last report is too old to say."""


@dataclass(frozen=True, slots=True)
class FeedView:
    covered: Sequence[tuple[float, float]]
    problem: str | None


@dataclass(frozen=True, slots=True)
class Past:
    """What a change of settings would be judged by. Times are monotonic."""

    saved: SavedZones
    coverage: Mapping[str, SourceCoverage]
    evidence_since_s: float
    to_recall: Recall | None
    """Stored evidence that the hub has yet to be given."""


@dataclass(frozen=True, slots=True)
class View:
    """`real` is true time. A view that is more than a few seconds old means a stalled hub."""

    now: Instant
    real: Instant
    config: HubConfig
    """The settings that this view was made under."""
    zones: Mapping[str, ZoneState]
    zone_ids: Mapping[str, str]
    """By name."""
    former_names: Mapping[str, str]
    """The present name of each renamed zone, by the old names that it is still published under."""
    past: Past
    stations: Mapping[str, StationView]
    feeds: Mapping[str, FeedView]
    faults: Mapping[str, str]
    strikes: RecentStrikes
    strikes_in_service: RecentStrikes
    """Without those of feeds that an operator has taken out, which may raise no level."""
    flashes: Sequence[Flash]
    """Their `at_s` is wall time here."""
    forecasts: Mapping[tuple[str, str], ZoneForecast]
    """By zone and forecaster."""
    dangers: Mapping[str, Danger]
    """By zone id."""
    acknowledged: Mapping[str, Acknowledgement]
    out_of_service_until_s: Mapping[str, float]
    taken_out: Mapping[str, TakenOut]
    set_aside: int
    restored: bool
    """Whether the saved checkpoint has been applied."""
    state_loss_id: str
    """Changes each time that the hub finds saved state lost, so that recipients are told again."""
    received: int
    unstored: int
    field_map: FieldMap | None
    cap_notices: Sequence[Notice]
    days_ahead: Sequence[DayAhead] = ()

    def raised_s(self, zone: str) -> float:
        """When the zone's level began or, if later, when its danger last grew."""
        danger = self.dangers.get(self.zone_ids[zone])
        return max(self.zones[zone].since.timestamp(), danger.grown_wall_s if danger else 0.0)


@dataclass(frozen=True, slots=True)
class ViewUpdate:
    """Something that a service adds to the view, for another service to show.

    It affects no level. A field that is None leaves that part of the view as it is.
    """

    field_map: FieldMap | None = None
    cap_notices: Sequence[Notice] | None = None
    days_ahead: Sequence[DayAhead] | None = None
    stored_strikes: RecentStrikes | None = None
    """Read back after a restart. They reach up to the view's `whole_since_s`."""
