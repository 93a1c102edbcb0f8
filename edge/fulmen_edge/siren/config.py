"""A siren's configuration."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from fulmen_core.link import Broker, Brokers
from fulmen_core.settings import ConfigPath, Name, Settings, check_unique


class SirenConfig(Settings):
    site: Name
    name: Name
    zone: Name
    horn_pin: int = Field(ge=0, le=53)
    strobe_pin: int | None = Field(default=None, ge=0, le=53)
    active_high: bool = True
    sounds_on: Literal["watch", "warning"] = "warning"
    drills: bool = False
    data_dir: ConfigPath = Field(default=Path("data"), validate_default=True)
    brokers: Brokers = Field(default=[Broker()], alias="broker")

    @model_validator(mode="after")
    def _two_pins(self) -> Self:
        check_unique("pin", (self.horn_pin, self.strobe_pin))
        return self
