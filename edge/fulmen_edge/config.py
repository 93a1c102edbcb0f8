"""An edge agent's configuration."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from fulmen_core.link import Broker, Brokers
from fulmen_core.rules.policy import Zone
from fulmen_core.settings import ConfigPath, Name, Settings, check_unique
from fulmen_edge.contracts import SensorSettings
from fulmen_edge.drivers.mill import MillSettings
from fulmen_edge.drivers.registry import sensor_settings


class Relay(Settings):
    """A relay, energised only while safe.

    With `waits_for_all_clear` it stays down through the watch that follows a warning. `pulsed`
    toggles the pin instead, for a watchdog relay.
    """

    name: Name = "relay"
    pin: int = Field(ge=0, le=53)
    zone: Name | None = None
    trips_on: Literal["watch", "warning"] = "watch"
    waits_for_all_clear: bool = False
    active_high: bool = True
    pulsed: bool = False


def _around_station(table: Any) -> Any:
    """The station's own zone is a point. Its sensors are all there, so any point will do."""
    return {**table, "name": "local", "lat": 0, "lon": 0} if isinstance(table, dict) else table


class EdgeConfig(Settings):
    site: Name
    station: Name
    standalone: bool = False
    data_dir: ConfigPath = Field(default=Path("data"), validate_default=True)
    outbox_megabytes: float = Field(default=1000, gt=0)
    brokers: Brokers = Field(default=[Broker()], alias="broker")
    sensors: list[Annotated[SensorSettings, PlainValidator(sensor_settings)]] = Field(
        default=[], alias="sensor"
    )
    relays: list[Relay] = Field(default=[], alias="relay", max_length=32)
    local_rule: Annotated[Zone, BeforeValidator(_around_station)] = Field(
        default={}, validate_default=True
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        check_unique("sensor", (sensor.name for sensor in self.sensors))
        check_unique("relay", (relay.name for relay in self.relays))
        check_unique("pin", (relay.pin for relay in self.relays))
        mills = sum(isinstance(sensor, MillSettings) for sensor in self.sensors)
        if mills > 1:
            raise ValueError("a station has one mill at most: give each mill its own station")
        if self.standalone and not mills:
            raise ValueError("a standalone station needs a mill, or it can never give an all-clear")
        if not self.standalone and any(relay.zone is None for relay in self.relays):
            raise ValueError("each relay needs the zone that it follows, or standalone = true")
        return self
