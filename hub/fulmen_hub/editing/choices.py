"""The defaults and choices that the console's forms offer."""

import importlib.util
from collections.abc import Sequence
from typing import Any, get_args
from zoneinfo import available_timezones

from pydantic import BaseModel, Field

from fulmen_core.geometry import Place
from fulmen_core.messages import Payload
from fulmen_core.rules.policy import PRESETS, Zone
from fulmen_hub.editing.tables import Table
from fulmen_hub.providers.contract import Gives, Provider
from fulmen_hub.providers.registry import PROVIDERS
from fulmen_hub.settings.feeds import StrikeSource
from fulmen_hub.settings.forecast import ForecastSettings
from fulmen_hub.settings.hub import HubConfig, Retention, Station
from fulmen_hub.settings.outputs import OutputSettings, Recipient, Webhook
from fulmen_hub.setup.free_feeds import ChosenFeed, best_free, covers, gaps
from fulmen_hub.setup.locality import locality_of
from fulmen_hub.setup.new_site import first_zone

_TABLES: dict[str, type[BaseModel]] = {
    "site": HubConfig,
    "station": Station,
    "feed": StrikeSource,
    "notify": Recipient,
    "webhook": Webhook,
    "outputs": OutputSettings,
    "forecast": ForecastSettings,
    "retention": Retention,
}
_PLAIN_KINDS = ("strikes", "thunder")
# By the ending of a field's name, the units that its default may be written in, largest first.
_UNITS = {
    "_s": {"d": 86_400, "h": 3600, "min": 60, "s": 1},
    "_v_per_m": {"kV/m": 1000, "V/m": 1},
    "_km": {"km": 1},
}


class ProviderChoice(Payload):
    name: str
    title: str
    gives: Gives
    region: str
    terms: str
    key: str | None = Field(description="What key it needs, and where to get one.")
    delay_s: float
    free: bool
    covers: bool
    recommended: bool
    lateness: str | None = Field(description="What `accept_late_warnings` accepts.")


class LocalCustoms(Payload):
    time_zone: str
    country: str | None = Field(description="Null at sea.")
    distance_unit: str


class Choices(Payload):
    presets: dict[str, dict[str, Any]] = Field(description="A zone's defaults under each preset.")
    defaults: dict[str, dict[str, Any]]
    providers: list[ProviderChoice]
    limits: list[str] = Field(description="What the free sources cannot do here.")
    locality: LocalCustoms | None
    time_zones: list[str]
    distance_units: list[str]


def choices_at(place: Place, preset: str = "default", *, has_mills: bool = False) -> Choices:
    return choices([first_zone(place, preset)], has_mills=has_mills)


def choices(zones: Sequence[Zone], *, has_mills: bool) -> Choices:
    """What is recommended follows from the first zone. With no zones, nothing covers."""
    locality = locality_of(zones[0].centre) if zones else None
    country = locality.country if locality else None
    best = best_free(zones[0], country) if zones else []
    return Choices(
        presets={name: _defaults(Zone) | dict(keys) for name, keys in PRESETS.items()},
        defaults={name: _defaults(kind) for name, kind in _TABLES.items()},
        providers=[
            ProviderChoice(
                name=one.name,
                title=one.title,
                gives=one.gives,
                region=one.region,
                terms=one.terms,
                key=one.key,
                delay_s=one.delay_s,
                free=not one.only_when_asked,
                covers=any(covers(one, zone, country) for zone in zones),
                recommended=one in best,
                lateness=ChosenFeed(one).lateness if one.late else None,
            )
            for one in PROVIDERS.values()
        ],
        limits=[*gaps(best, has_mills=has_mills), *_missing_extra(best)] if zones else [],
        locality=locality and LocalCustoms(**vars(locality), distance_unit=locality.distance_unit),
        time_zones=sorted(available_timezones() - {"localtime", "Factory"}),
        distance_units=get_args(HubConfig.model_fields["distance_unit"].annotation),
    )


def _missing_extra(providers: Sequence[Provider[Any]]) -> list[str]:
    """Satellites, radar and weather models send files, which the `weather` extra reads."""
    needy = [one.title for one in providers if one.whole_view or one.kind not in _PLAIN_KINDS]
    if not needy or importlib.util.find_spec("netCDF4"):
        return []
    return [
        f"This hub cannot read {', '.join(needy)} until it has the weather extra: run"
        " pip install '.[weather]' in Fulmen's folder."
    ]


def _defaults(kind: type[BaseModel]) -> Table:
    """As a user would write them."""
    return {
        field.alias or name: _with_unit(name, field.default)
        for name, field in kind.model_fields.items()
        if isinstance(field.default, bool | int | float | str)
    } | ({"time_zone": "UTC"} if kind is HubConfig else {})


def _with_unit(name: str, value: Any) -> Any:
    for ending, units in _UNITS.items():
        if name.endswith(ending):
            unit = next((unit for unit in units if value >= units[unit]), list(units)[-1])
            return f"{value / units[unit]:g} {unit}"
    return value
