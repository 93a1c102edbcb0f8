"""What an operator sees first: each zone's level, with its reasons in the site's unit."""

from datetime import datetime

from pydantic import Field

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Payload
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.view import View
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.reasons import in_site_unit

FORECAST_LIFETIME_S = 600.0


class Acknowledged(Payload):
    by: str
    time: datetime


class ZoneStatus(ZoneState):
    id: str | None = Field(default=None, description="It stays the same when the zone is renamed.")
    title: str | None = None
    former_names: tuple[str, ...] = ()
    raised_at: datetime | None = Field(
        default=None,
        description="When this level began or, if later, when a new danger came within it.",
    )
    acknowledged: Acknowledged | None = None
    forecasts: list[ZoneForecast] = Field(
        default=[], description="The last ten minutes' forecasts."
    )


class SiteStatus(Payload):
    time: datetime = Field(description="By the hub's clock.")
    step: str = Field(description="Pass it as `after` to wait for the next status.")
    zones: list[ZoneStatus]
    faults: dict[str, str] = Field(description="The hub's own faults, by name.")
    troubled: list[str] = Field(description="Stations and feeds that have a problem.")


def zone_status(config: HubConfig, state: ZoneState, **extra: object) -> ZoneStatus:
    reasons = [in_site_unit(reason, config.distance_unit) for reason in state.reasons]
    return ZoneStatus.model_validate(dict(state) | {"reasons": reasons} | extra)


def step_of(view: View) -> str:
    return f"{view.real.mono_s:.6f}"


def status_of(view: View) -> SiteStatus:
    forecasts: dict[str, list[ZoneForecast]] = {}
    for forecast in view.forecasts.values():
        if view.now.wall_s - forecast.issued_at.timestamp() <= FORECAST_LIFETIME_S:
            forecasts.setdefault(forecast.zone, []).append(forecast)
    seen = {
        name: Acknowledged(by=one.by, time=to_datetime(one.wall_s))
        for name, one in view.acknowledged.items()
    }
    former: dict[str, list[str]] = {}
    for old, name in view.former_names.items():
        former.setdefault(name, []).append(old)
    titles = {zone.name: zone.title or zone.name for zone in view.config.zones}
    return SiteStatus(
        time=to_datetime(view.now.wall_s),
        step=step_of(view),
        zones=[
            zone_status(
                view.config,
                state,
                id=view.zone_ids[name],
                title=titles[name],
                former_names=former.get(name, ()),
                raised_at=to_datetime(view.raised_s(name)),
                acknowledged=seen.get(name),
                forecasts=forecasts.get(name, []),
            )
            for name, state in view.zones.items()
        ],
        faults=dict(view.faults),
        troubled=[name for name, station in view.stations.items() if station.problems]
        + [
            name
            for name, feed in view.feeds.items()
            if feed.problem and name not in view.out_of_service_until_s
        ],
    )
