"""The drivers that a config can name. Each is imported only when a config names it."""

import pkgutil
from typing import Any

from pydantic import ValidationInfo

from fulmen_edge.contracts import SensorSettings

DRIVERS = {
    "efm100": "fulmen_edge.drivers.efm100:Efm100Settings",
    "toa5": "fulmen_edge.drivers.toa5:Toa5Settings",
    "sound_card": "fulmen_edge.drivers.sound_card:SoundCardSettings",
    "as3935": "fulmen_edge.drivers.as3935:As3935Settings",
    "ld250": "fulmen_edge.drivers.ld250:Ld250Settings",
    "tempest": "fulmen_edge.drivers.tempest:TempestSettings",
}


def sensor_settings(table: Any, info: ValidationInfo) -> SensorSettings:
    if isinstance(table, SensorSettings):
        return table
    driver = table.get("driver") if isinstance(table, dict) else None
    if not isinstance(driver, str) or driver not in DRIVERS:
        raise ValueError(f"driver must be one of {', '.join(DRIVERS)}")
    kind: type[SensorSettings] = pkgutil.resolve_name(DRIVERS[driver])
    return kind.model_validate(table, context=info.context)
