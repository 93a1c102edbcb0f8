"""WeatherFlow Tempest's UDP broadcasts. Its lightning sensor reports as an AS3935 does."""

from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from fulmen_core.parsers.as3935 import OUT_OF_RANGE, TOO_NOISY, storm_head
from fulmen_core.parsers.reports import Alive, DetectorReport, DetectorStatus

PORT = 50222
_LIGHTNING_FAILED = 0b01
_LIGHTNING_NOISE = 0b10


class _Datagram(BaseModel):
    type: str
    serial_number: str
    sensor_status: int = 0


class _StrikeEvent(BaseModel):
    evt: tuple[FiniteFloat, Annotated[float, Field(ge=0, le=OUT_OF_RANGE)], FiniteFloat]


def parse(datagram: bytes, serial_number: str) -> DetectorReport | None:
    """None for a damaged datagram, or one from another device."""
    try:
        message = _Datagram.model_validate_json(datagram)
        if message.serial_number != serial_number:
            return None
        if message.type == "evt_strike":
            event = _StrikeEvent.model_validate_json(datagram).evt
            return storm_head(event[1], event)
    except ValidationError:
        return None
    if message.type != "device_status":
        return Alive()
    if message.sensor_status & _LIGHTNING_FAILED:
        return DetectorStatus("says that its lightning sensor has failed")
    return DetectorStatus(TOO_NOISY if message.sensor_status & _LIGHTNING_NOISE else None)
