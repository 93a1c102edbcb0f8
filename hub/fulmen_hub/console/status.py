"""What an operator sees first: each zone's level, with its reasons in the site's unit."""

import functools
from collections.abc import Iterable, Mapping
from datetime import datetime

from pydantic import Field

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import to_datetime
from fulmen_core.messages import Payload
from fulmen_core.rules.policy import Zone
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
    group: str | None = None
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


class Statuses:
    """One view's statuses. Each is made when it is first asked for."""

    def __init__(self, view: View, zones: Mapping[str, Zone]) -> None:
        """`zones` are those of the view's settings, by name."""
        self.view, self._zones = view, zones
        self.time, self.step = to_datetime(view.now.wall_s), step_of(view)
        self._made: dict[str, ZoneStatus] = {}
        self._former: dict[str, list[str]] = {}
        for old, name in view.former_names.items():
            self._former.setdefault(name, []).append(old)

    def of(self, name: str) -> ZoneStatus:
        if name not in self._made:
            view = self.view
            forecasts = [
                forecast
                for source in self._forecasters
                if (forecast := view.forecasts.get((name, source)))
                and view.now.wall_s - forecast.issued_at.timestamp() <= FORECAST_LIFETIME_S
            ]
            extra = self.beside(name)
            self._made[name] = zone_status(
                view.config, view.zones[name], forecasts=forecasts, **extra
            )
        return self._made[name]

    def beside(self, name: str) -> dict[str, object]:
        """What a status adds to the zone's state, but for forecasts."""
        view, zone = self.view, self._zones[name]
        seen = view.acknowledged.get(name)
        return {
            "id": view.zone_ids[name],
            "title": zone.title or name,
            "group": zone.group,
            "former_names": self._former.get(name, ()),
            "raised_at": to_datetime(view.raised_s(name)),
            "acknowledged": seen and Acknowledged(by=seen.by, time=to_datetime(seen.wall_s)),
        }

    def site(self, names: Iterable[str]) -> SiteStatus:
        return SiteStatus(
            time=self.time,
            step=self.step,
            zones=list(map(self.of, names)),
            faults=dict(self.view.faults),
            troubled=self.troubled,
        )

    @functools.cached_property
    def whole_json(self) -> str:
        return self.site(self.view.zones).model_dump_json()

    @functools.cached_property
    def troubled(self) -> list[str]:
        view = self.view
        return [name for name, station in view.stations.items() if station.problems] + [
            name
            for name, feed in view.feeds.items()
            if feed.problem and name not in view.out_of_service_until_s
        ]

    @functools.cached_property
    def _forecasters(self) -> list[str]:
        return list(dict.fromkeys(source for _, source in self.view.forecasts))
