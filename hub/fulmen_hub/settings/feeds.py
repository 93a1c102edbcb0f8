"""The `[[feed]]` tables."""

import math
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast
from urllib.parse import urlsplit

from pydantic import Discriminator, Field, Tag, model_validator

from fulmen_core.area import Area
from fulmen_core.geometry import Place
from fulmen_core.link import Broker, is_loopback
from fulmen_core.rules.inputs import Covering, Source
from fulmen_core.rules.policy import Zone, digest
from fulmen_core.settings import ConfigPath, Name, Settings
from fulmen_core.units import Km, Seconds
from fulmen_hub.providers.contract import Connection, around
from fulmen_hub.providers.goes import GOES_EAST, GOES_WEST
from fulmen_hub.providers.http import Http, WallClock
from fulmen_hub.providers.points import PointProvider
from fulmen_hub.providers.queries import QueryProvider
from fulmen_hub.providers.registry import PROVIDERS
from fulmen_models.gridded.input_ages import INPUT_AGES
from fulmen_models.readers.frames import FrameKind
from fulmen_models.readers.options import DEFAULTS, ReadOptions

# A feed counts as late once it lags this much more than its `delay`.
SLACK_S = 60.0
# A forecast looks this far beyond the zones.
FORECAST_REACH_KM = 300.0
_NOT_FOR_PROVIDERS = (
    *("folder", "pattern", "goes", "topic", "broker", "username", "secret_header"),
    *("read", "records", "complete_through", "window"),
)
# These decide what a feed's answers hold. A digest of them is stored.
_ORIGIN = {
    *("uncertainty_km", "provider", "url", "topic", "pattern"),
    *("read", "records", "complete_through", "stated_window_s"),
}


class StrikeFeed(Settings):
    """`area` is what it sees, or None for everywhere. `delay` is how far it usually lags."""

    name: Name
    area: Area | None
    delay_s: Seconds = Field(default=60.0, alias="delay", le=900)
    uncertainty_km: Km = Field(default=0.0, alias="uncertainty", le=100)

    @property
    def source(self) -> Source:
        return Source(self.name, Covering.STRIKES, self.area)

    @property
    def grace_s(self) -> float:
        return self.delay_s + SLACK_S

    @property
    def polled(self) -> bool:
        """True if the hub fetches it, and False if someone publishes it on the feed's topic."""
        return False

    @cached_property
    def origin(self) -> str:
        """The same for two feeds whose answers about one area hold the same strikes."""
        return digest(self.model_dump_json(include=_ORIGIN, exclude_defaults=True))

    @cached_property
    def question(self) -> str:
        """The same for two feeds that ask the same."""
        return self.origin + digest(self.model_dump_json(include={"area"}))


def look_back_s(zones: Iterable[Zone]) -> float:
    """How far back a feed must read. No rule, forecast or map uses older strikes."""
    return max(7200.0, *(zone.dwell_s + 1800 for zone in zones))


Satellite = Literal["east", "west"]


def goes_for(area: Area) -> Satellite | None:
    """The nearer satellite, if it sees all of the area."""
    nearer = min(GOES_EAST, GOES_WEST, key=lambda one: area.centre_distance_km(one.nadir))
    return ("east" if nearer is GOES_EAST else "west") if nearer.sees_all(area) else None


class Origin(Settings):
    """Where a feed's files or answers come from. `every` is how often new ones appear."""

    provider: str | None = None
    folder: ConfigPath | None = None
    pattern: str = "*"
    url: str | None = Field(default=None, pattern=r"^https?://")
    username: str | None = None
    secret_file: ConfigPath | None = None
    secret_header: str | None = Field(default=None, pattern=r"^[\w-]+$")
    every_s: Seconds = Field(default=60.0, alias="every", ge=1, le=86_400)
    read: ReadOptions = DEFAULTS

    @model_validator(mode="after")
    def _secrets_stay_secret(self) -> Self:
        if self.folder and self.url:
            raise ValueError("give folder or url, not both")
        if self.provider:
            self._suits_its_provider()
        address = urlsplit(self.address)
        if address.username:
            raise ValueError("give username and secret_file, and no login in the url")
        wants_secret = self.username or self.secret_header or "{secret}" in (self.url or "")
        if wants_secret and not self.secret_file:
            raise ValueError("give secret_file")
        if (
            self.secret_file
            and address.scheme != "https"
            and not is_loopback(address.hostname or "")
        ):
            raise ValueError("secret_file needs a url that starts with https://")
        return self

    def _suits_its_provider(self) -> None:
        if not (provider := PROVIDERS.get(self.provider or "")):
            raise ValueError(f"provider must be one of {', '.join(PROVIDERS)}")
        if provider.key and not self.secret_file:
            raise ValueError(f"give secret_file, a file that holds {provider.key}")

    @property
    def address(self) -> str:
        return self.url or (PROVIDERS[self.provider].url if self.provider else "")


class StrikeSource(StrikeFeed, Origin):
    """With no folder, url, provider or topic, someone publishes reports on the feed's own topic."""

    kind: Literal["strikes"] = "strikes"
    area: Area
    every_s: Seconds = Field(default=30.0, alias="every", ge=1, le=600)
    goes: Satellite | None = None
    broker: Broker | None = None
    topic: str | None = Field(default=None, min_length=1)
    records: str = ""
    complete_through: str | None = None
    stated_window_s: Seconds | None = Field(default=None, alias="window")
    accept_late_warnings: bool = False

    @model_validator(mode="before")
    @classmethod
    def _goes_is_a_provider(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.get("goes") in ("east", "west"):
            return table | {"provider": f"goes-{table['goes']}"}
        return table

    @model_validator(mode="after")
    def _can_cover(self) -> Self:
        if sum(map(bool, (self.folder, self.url or self.provider, self.topic))) > 1:
            raise ValueError("give one of folder, url, provider and topic")
        if self.broker and not self.topic:
            raise ValueError("broker needs a topic")
        if self.provider:
            self._claims_no_more_than_its_provider()
        if self.window_s <= self.delay_s + self.every_s:
            raise ValueError("window must be longer than delay and every together")
        return self

    def _claims_no_more_than_its_provider(self) -> None:
        provider = PROVIDERS[self.provider or ""]
        if not provider.sees_all(self.area):
            raise ValueError(f"{provider.title} does not see all of the area")
        if self.delay_s < provider.delay_s and not self.goes:
            raise ValueError(f"delay must be at least {provider.delay_s:g} s for {provider.name}")
        kept_s = provider.kept_s if isinstance(provider, QueryProvider) else math.inf
        if self.delay_s + self.every_s > (most_s := kept_s - SLACK_S):
            raise ValueError(f"delay and every together must be {most_s:g} s at most")

    @property
    def source(self) -> Source:
        late = self.accept_late_warnings or (self.provider and PROVIDERS[self.provider].late)
        late_s = self.delay_s if late else 0.0
        return Source(self.name, Covering.STRIKES, self.area, late_s, self.accept_late_warnings)

    @property
    def polled(self) -> bool:
        return bool(self.provider or self.folder or self.url or self.topic)

    @cached_property
    def origin(self) -> str:
        # A standby may have the same folder under another path.
        server = self.broker and (self.broker.host, self.broker.port)
        return digest(repr((super().origin, self.folder and self.folder.name, server)))

    @cached_property
    def question(self) -> str:
        """Whoever publishes on a topic is asked nothing about the area."""
        return self.origin if self.topic else super().question

    @property
    def window_s(self) -> float:
        """Seconds of strikes in each file or answer. By default, losing one leaves a gap."""
        return self.stated_window_s or self.delay_s + 1.5 * self.every_s

    @property
    def grace_s(self) -> float:
        return self.delay_s + SLACK_S + self.polled * 1.5 * self.every_s


class FrameSource(Origin):
    """The forecast leaves it out while its newest frame or model run is older than `delay`."""

    name: Name
    kind: FrameKind
    stated_delay_s: Seconds | None = Field(default=None, alias="delay", gt=0)

    @model_validator(mode="after")
    def _has_an_origin(self) -> Self:
        if not (self.provider or self.folder or self.url):
            raise ValueError("give provider, folder or url")
        return self

    @property
    def delay_s(self) -> float:
        return self.stated_delay_s or INPUT_AGES[self.kind].stale_s


class ThunderSource(Origin):
    """A weather service's forecast for the zones. One that is older than `delay` is left out."""

    name: Name
    kind: Literal["thunder"]
    provider: str
    delay_s: Seconds = Field(alias="delay", gt=0, le=86_400)

    def places(self, zones: Sequence[Zone]) -> dict[str, Place]:
        return cast(PointProvider, PROVIDERS[self.provider]).places(zones)


def with_provider_defaults(table: Any, zones: Sequence[Zone]) -> Any:
    """A `[[feed]]` table, with the keys that follow from its `provider` and the site's zones."""
    if not isinstance(table, dict) or table.get("provider") is None:
        return table
    if not (provider := PROVIDERS.get(str(table["provider"]))):
        raise ValueError(f"provider must be one of {', '.join(PROVIDERS)}")
    if table.get("kind", provider.kind) != provider.kind:
        raise ValueError(f"{provider.name} is of the kind {provider.kind!r}: leave kind out")
    if unused := [key for key in _NOT_FOR_PROVIDERS if key in table]:
        raise ValueError(f"{provider.name} is a provider, and takes no {unused[0]}")
    if zones and not any(map(provider.sees, zones)):
        raise ValueError(
            f"{provider.name} sees no zone and its watch radius: it is for {provider.region}"
        )
    defaults: dict[str, Any] = {
        "name": provider.name,
        "kind": provider.kind,
        "delay": f"{provider.delay_s} s",
        "every": f"{provider.every_s} s",
    }
    if provider.kind == "strikes":
        # Without zones the config is refused for those, and any area will do.
        defaults["area"] = provider.area_for(zones) if zones else Area(lat=0, lon=0)
    return defaults | table


def connect(
    feed: "Feed",
    zones: Sequence[Zone],
    clock: WallClock = time.time,
    *,
    patient: bool = False,
    downloads: Path | None = None,
) -> Connection:
    """The way to a feed's provider. A `patient` one waits out rate limits, as no hub may."""
    provider = PROVIDERS[feed.provider or ""]
    # A provider that refuses one key may still answer another.
    account = f"{feed.address} {feed.secret_file}"
    return Connection(
        Http(
            provider.title,
            clock,
            provider.limits,
            patient=patient,
            downloads=downloads,
            account=account,
        ),
        feed.address.rstrip("/"),
        feed.area if isinstance(feed, StrikeSource) else around(zones, FORECAST_REACH_KM),
        zones,
        feed.delay_s,
        feed.every_s,
        feed.secret_file,
    )


def _family(table: Any) -> str | None:
    kind = table.get("kind", "strikes") if isinstance(table, dict) else getattr(table, "kind", "")
    if kind in ("strikes", "thunder"):
        return str(kind)
    return "frames" if kind in tuple(INPUT_AGES) else None


Feed = Annotated[
    Annotated[StrikeSource, Tag("strikes")]
    | Annotated[FrameSource, Tag("frames")]
    | Annotated[ThunderSource, Tag("thunder")],
    Discriminator(
        _family,
        custom_error_type="kind",
        custom_error_message=f"kind must be one of strikes, {', '.join(INPUT_AGES)}",
    ),
]
