"""The `[outputs]` table."""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from fulmen_core.link import Broker
from fulmen_core.settings import Name, Settings, check_unique
from fulmen_core.units import Seconds
from fulmen_hub.settings.apprise_urls import apprise_for
from fulmen_hub.settings.schedules import Schedule


def _web_address(url: SecretStr) -> SecretStr:
    try:
        HttpUrl(url.get_secret_value())
    except ValidationError:
        raise ValueError("must be a URL that starts with https:// or http://") from None
    return url


SecretUrl = Annotated[SecretStr, AfterValidator(_web_address)]


class Route(Settings):
    """What one target is told. Without `zones` it is every zone, and without `schedule` always."""

    name: Name
    zones: list[Name] | None = None
    from_level: Literal["watch", "warning"] = "watch"
    faults: bool = False
    drills: bool = False
    unacknowledged_s: Seconds | None = Field(default=None, alias="unacknowledged_for", le=3600)
    schedule: Name | None = None

    @model_validator(mode="after")
    def _hears_something(self) -> Self:
        if self.zones == [] and not self.faults:
            raise ValueError(
                "this output would be told nothing: list some zones, or set faults = true"
            )
        return self

    @property
    def address(self) -> str | None:
        """A digest of its URL, by which it is known again under another name."""
        if not (url := getattr(self, "url", None)):
            return None
        named = f"{type(self).__name__} {url.get_secret_value()}"
        return hashlib.sha256(named.encode()).hexdigest()[:12]


class Recipient(Route):
    """People, reached through one Apprise URL."""

    url: SecretStr
    drills: bool = True

    @field_validator("url")
    @classmethod
    def _one_service(cls, url: SecretStr) -> SecretStr:
        if len(apprise_for(url)) != 1:
            raise ValueError("must be one complete Apprise URL, such as mailtos://user:pass@host")
        return url


class Webhook(Route):
    url: SecretUrl
    key: SecretStr = Field(min_length=16)


class Modbus(Settings):
    """`zones` fixes the register map, so that editing the site's zones cannot shift it."""

    zones: list[Name] = Field(min_length=1)
    allow: list[IPvAnyNetwork] = Field(min_length=1)
    host: IPvAnyAddress = Field(default="127.0.0.1", validate_default=True)
    port: int = Field(default=5020, ge=1, le=65535)


class HomeAssistant(Broker):
    prefix: str = Field(default="homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")


# The CAP feed is a target like the others, so its messages are stored and survive a restart.
CAP_FEED = Route(name="cap-feed", drills=True)


class OutputSettings(Settings):
    """People hear of `unknown` and of faults once they have gone on for `lasting`."""

    lasting_s: Seconds = Field(default=120.0, alias="lasting", le=1800)
    recipients: list[Recipient] = Field(default=[], alias="notify", max_length=200)
    webhooks: list[Webhook] = Field(default=[], alias="webhook", max_length=200)
    sirens: list[Name] = Field(default=[], max_length=500)
    schedules: list[Schedule] = Field(default=[], alias="schedule", max_length=100)
    siren_schedules: dict[Name, Name] = Field(default={})
    dead_man_url: SecretUrl | None = None
    modbus: Modbus | None = None
    home_assistant: HomeAssistant | None = None

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        check_unique("output", [route.name for route in self.routes] + self.sirens)
        check_unique("schedule", [schedule.name for schedule in self.schedules])
        return self

    @model_validator(mode="after")
    def _known_schedules(self) -> Self:
        if strangers := sorted(self.siren_schedules.keys() - self.sirens):
            raise ValueError(f"siren_schedules names {strangers[0]!r}, which is not among sirens")
        known = {None, *(schedule.name for schedule in self.schedules)}
        wanted = {route.name: route.schedule for route in self.routes} | self.siren_schedules
        for name, schedule in wanted.items():
            if schedule not in known:
                raise ValueError(f"{name} follows {schedule!r}, which is not a schedule")
        return self

    @property
    def routes(self) -> list[Route]:
        return [CAP_FEED, *self.recipients, *self.webhooks]

    def check_zones(self, known: Sequence[str]) -> None:
        wanted = [(route.name, route.zones or []) for route in self.routes]
        for name, zones in [*wanted, ("modbus", self.modbus.zones if self.modbus else [])]:
            if strangers := [zone for zone in zones if zone not in known]:
                raise ValueError(f"outputs: {name} follows {strangers[0]!r}, which is not a zone")
