"""A hub's configuration for one site."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from fulmen_core.geometry import Place
from fulmen_core.link import Address, Broker, is_loopback, one_or_several
from fulmen_core.quality import FAIR_WEATHER_V_PER_M
from fulmen_core.rules.inputs import Covering, Source
from fulmen_core.rules.mills import mill_source
from fulmen_core.rules.policy import PRESETS, Preset, Zone
from fulmen_core.settings import ConfigPath, Latitude, Longitude, Name, Settings, check_unique
from fulmen_core.units import Seconds, VPerM
from fulmen_hub.settings.console import ConsoleSettings
from fulmen_hub.settings.feeds import Feed, StrikeFeed, with_provider_defaults
from fulmen_hub.settings.forecast import ForecastSettings
from fulmen_hub.settings.outputs import OutputSettings
from fulmen_hub.settings.public import PublicSettings
from fulmen_hub.settings.unplaced import drawn_at_the_origin

# Under 5,000 strikes a second, twice as many fall behind (benchmarks/continent.py).
MAX_ZONES = 2500


class HubBroker(Broker):
    """With `embedded` the hub runs the broker itself."""

    embedded: bool = False

    @model_validator(mode="after")
    def _loopback_only(self) -> Self:
        if self.embedded and not is_loopback(self.host):
            raise ValueError(
                "the embedded broker has no logins for stations, so it stays on 127.0.0.1"
            )
        return self


class Station(Settings):
    name: Name
    lat: Latitude
    lon: Longitude
    mill: bool = True

    @cached_property
    def place(self) -> Place:
        return Place(self.lat, self.lon)


class Retention(Settings):
    """How long data is kept, counted in the time that the hub has run.

    Alerts, and the data around them, are kept whatever these say.
    """

    full_rate_s: Seconds = Field(default=7 * 86_400.0, alias="full_rate", ge=86_400)
    summaries_s: Seconds = Field(default=3650 * 86_400.0, alias="summaries", ge=86_400)


class HubConfig(Settings):
    site: Name
    title: str | None = Field(default=None, max_length=100)
    has_position: bool = Field(default=True, strict=True)
    time_zone: ZoneInfo = ZoneInfo("UTC")
    preset: Preset = "default"
    distance_unit: Literal["km", "mi", "nmi"] = "km"
    data_dir: ConfigPath = Field(default=Path("data"), validate_default=True)
    database: SecretStr | None = None
    fair_weather_v_per_m: VPerM = Field(FAIR_WEATHER_V_PER_M, alias="fair_weather", ge=10, le=1000)
    field_model_watch: bool = True
    brokers: Annotated[list[HubBroker], one_or_several(HubBroker)] = Field(
        default=[HubBroker(embedded=True)], alias="broker"
    )
    zones: list[Zone] = Field(alias="zone", min_length=1)
    stations: list[Station] = Field(default=[], alias="station", max_length=5000)
    feeds: list[Feed] = Field(default=[], alias="feed", max_length=50)
    retention: Retention = Retention()
    forecast: ForecastSettings = ForecastSettings()
    console: ConsoleSettings = ConsoleSettings()
    outputs: OutputSettings = OutputSettings()
    public: PublicSettings = PublicSettings()

    @model_validator(mode="before")
    @classmethod
    def _may_have_no_position(cls, table: Any) -> Any:
        unplaced = isinstance(table, dict) and table.get("has_position") is False
        return drawn_at_the_origin(table) if unplaced else table

    @model_validator(mode="before")
    @classmethod
    def _zones_inherit_the_preset(cls, table: Any) -> Any:
        if not isinstance(table, dict) or not isinstance(table.get("zone"), list):
            return table
        # A wrong name is reported once, for the site, and not again for every zone.
        site = {"preset": table["preset"]} if str(table.get("preset")) in PRESETS else {}
        zones = [site | zone if isinstance(zone, dict) else zone for zone in table["zone"]]
        return table | {"zone": zones}

    # The last of these validators runs first.
    @model_validator(mode="before")
    @classmethod
    def _not_too_many_zones(cls, table: Any) -> Any:
        zones = table.get("zone") if isinstance(table, dict) else None
        if isinstance(zones, list) and len(zones) > MAX_ZONES:
            raise ValueError(
                f"a site takes {MAX_ZONES:,} zones at most, and this has {len(zones):,}:"
                " share them between sites, each with a hub process of its own"
            )
        return table

    @field_validator("brokers")
    @classmethod
    def _embedded_alone(cls, brokers: list[HubBroker]) -> list[HubBroker]:
        if len(brokers) > 1 and any(broker.embedded for broker in brokers):
            raise ValueError("an embedded broker serves one machine, so it must be the only one")
        return brokers

    @field_validator("feeds", mode="before")
    @classmethod
    def _feeds_follow_their_providers(cls, feeds: Any, info: ValidationInfo) -> Any:
        if not isinstance(feeds, list):
            return feeds
        return [with_provider_defaults(feed, info.data.get("zones", [])) for feed in feeds]

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        check_unique("zone", (zone.name for zone in self.zones))
        check_unique("zone id", (zone.id for zone in self.zones if zone.id))
        names = [station.name for station in self.stations] + [feed.name for feed in self.feeds]
        check_unique("station or feed", names)
        self.outputs.check_zones([zone.name for zone in self.zones])
        return self

    def with_logins(self, logins: Mapping[Address, SecretStr]) -> Self:
        """A copy whose links know the passwords of the brokers that run in this process."""
        outputs = self.outputs
        if outputs.home_assistant:
            home_assistant = outputs.home_assistant.with_logins(logins)
            outputs = outputs.model_copy(update={"home_assistant": home_assistant})
        brokers = [broker.with_logins(logins) for broker in self.brokers]
        return self.model_copy(update={"brokers": brokers, "outputs": outputs})

    @property
    def state_dir(self) -> Path:
        """The site's files: grids, clips and installed models."""
        return self.data_dir / "sites" / self.site

    @property
    def database_url(self) -> str:
        if self.database:
            return self.database.get_secret_value()
        return f"sqlite:///{self.data_dir / 'fulmen.db'}"

    @property
    def strike_feeds(self) -> list[StrikeFeed]:
        return [feed for feed in self.feeds if isinstance(feed, StrikeFeed)]

    @property
    def mills(self) -> dict[str, Place]:
        return {station.name: station.place for station in self.stations if station.mill}

    @property
    def sources(self) -> list[Source]:
        mills = [Source(mill_source(k), Covering.MILLS, at) for k, at in self.mills.items()]
        return mills + [feed.source for feed in self.strike_feeds]
