"""A zone's settings, and the presets that they start from."""

import contextlib
import hashlib
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from fulmen_core.area import Area
from fulmen_core.errors import InputError
from fulmen_core.rules.inputs import Covering
from fulmen_core.settings import Name
from fulmen_core.units import Km, Seconds, VPerM, distance_km

# Where a rule says when people must already be inside, the radius adds room to get there:
# 4 mi is eight minutes for a storm at 30 mph.
_USUAL = {
    "warning_radius": "10 mi",
    "watch_radius": "15 mi",
    "in_cloud": True,
    "forecast_warns": True,
}
PRESETS: Mapping[str, Mapping[str, Any]] = {
    "default": _USUAL,
    "nws": _USUAL | {"one_sensor_warns": True},
    "ncaa": _USUAL,
    # A ramp accepts a close ring to keep aircraft moving, and forecasts would undo that choice.
    "airport_ramp": _USUAL
    | {"warning_radius": "5 mi", "watch_radius": "17 mi", "forecast_warns": False},
    "launch_range": _USUAL
    | {"warning_radius": "10 nmi", "watch_radius": "15 nmi", "field_dwell": "15 min"},
}
# A zone that gives only its watch radius may narrow the default warning radius as far as this.
_NARROWEST_KM = 10.0
# Digests of these keys are stored. They are listed, so that a new key changes none of them.
_GROUND = {"lat", "lon", "radius_km", "polygon"}
_CRITERIA = _GROUND | {
    *("warning_radius_km", "watch_radius_km", "in_cloud", "one_sensor_warns"),
    *("watch_field_v_per_m", "warning_field_v_per_m", "dwell_s", "field_dwell_s"),
}
_MEASURING = _CRITERIA | {"name", "title", "preset", "requires"}


def check_preset(name: str) -> str:
    if name not in PRESETS:
        raise InputError(f"no preset is called {name!r}; choose from {', '.join(PRESETS)}")
    return name


Preset = Annotated[str, AfterValidator(check_preset)]


def _plain_spacing(group: str) -> str | None:
    """Two spellings that look alike on a screen must not make two groups."""
    return " ".join(unicodedata.normalize("NFC", group).split()) or None


Group = Annotated[str, Field(max_length=100, pattern=r"^[^\x00]*$"), AfterValidator(_plain_spacing)]


class Zone(Area):
    """`name` is in the zone's topics. `id` says which zone it is when that name has changed."""

    name: Name
    id: Name | None = None
    title: str | None = Field(default=None, max_length=100)
    group: Group | None = None
    preset: str = "default"
    warning_radius_km: Km = Field(alias="warning_radius", gt=0, le=200)
    watch_radius_km: Km = Field(alias="watch_radius", gt=0, le=200)
    in_cloud: bool
    watch_field_v_per_m: VPerM = Field(default=1000.0, alias="watch_field", gt=0, le=10_000)
    warning_field_v_per_m: VPerM = Field(default=1500.0, alias="warning_field", gt=0, le=10_000)
    dwell_s: Seconds = Field(default=1800.0, alias="dwell", ge=60, le=14_400)
    field_dwell_s: Seconds | None = Field(default=None, alias="field_dwell", ge=60, le=14_400)
    one_sensor_warns: bool = False
    forecast_warns: bool
    requires: list[Covering] | None = Field(default=None, min_length=1)
    public: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        preset = check_preset(str(table.get("preset", "default")))
        keys = {**PRESETS[preset], **table}
        if preset == "default" and "warning_radius" not in table:
            with contextlib.suppress(InputError):
                watch_km = distance_km(keys["watch_radius"])
                if _NARROWEST_KM <= watch_km < distance_km(keys["warning_radius"]):
                    keys["warning_radius"] = keys["watch_radius"]
        return keys

    @model_validator(mode="after")
    def _watch_comes_first(self) -> Self:
        if self.watch_radius_km < self.warning_radius_km:
            raise ValueError(
                f"watch_radius must be at least warning_radius, {self.warning_radius_km:.4g} km"
            )
        if self.watch_field_v_per_m > self.warning_field_v_per_m:
            raise ValueError("watch_field must be at most warning_field")
        return self

    @cached_property
    def version(self) -> str:
        return self._digest(_MEASURING | {"forecast_warns"})

    @cached_property
    def measuring_version(self) -> str:
        """Leaves out what only forecasts use. They give no coverage, so no wait rests on them."""
        return self._digest(_MEASURING)

    @cached_property
    def criteria(self) -> str:
        """The same for two zones in which the same measurements start the same holds."""
        return self._digest(_CRITERIA)

    @cached_property
    def ground(self) -> str:
        """The same for two zones with the same area."""
        return self._digest(_GROUND)

    def _digest(self, keys: set[str]) -> str:
        return digest(self.model_dump_json(include=keys))


def digest(settings: str) -> str:
    return hashlib.sha256(settings.encode()).hexdigest()[:12]
