"""Quantities as people type them. A number without its unit is refused."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from fulmen_core.errors import InputError

KM_PER_NMI = 1.852
KM_PER_MILE = 1.609344
MILL_REACH_KM = 5 * KM_PER_NMI

KM_PER_UNIT = {"km": 1.0, "m": 0.001, "nmi": KM_PER_NMI, "mi": KM_PER_MILE, "ft": 0.0003048}
_SECONDS_PER_UNIT = {"s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_V_PER_M_PER_UNIT = {"V/m": 1.0, "kV/m": 1000.0}
_SPELLED_OUT = {
    "km": "kilometre kilometer",
    "m": "metre meter",
    "mi": "mile",
    "s": "sec second",
    "min": "min minute",
    "h": "hr hour",
    "d": "day",
}
_QUANTITY = re.compile(r"\s*(\d{1,12}\.?\d*|\.\d+)\s*(\S+)\s*")


def _parse(text: object, units: Mapping[str, float], example: str) -> float:
    factors = {unit.lower(): factor for unit, factor in units.items()}
    for unit, factor in units.items():
        for word in _SPELLED_OUT.get(unit, "").split():
            factors[word] = factors[f"{word}s"] = factor
    match = _QUANTITY.fullmatch(str(text))
    if not match or match[2].lower() not in factors:
        raise InputError(
            f'{text!r} must be a number and its unit ({", ".join(units)}), such as "{example}"'
        )
    return float(match[1]) * factors[match[2].lower()]


def distance_km(text: object) -> float:
    return _parse(text, KM_PER_UNIT, "5 nmi")


def duration_s(text: object) -> float:
    return _parse(text, _SECONDS_PER_UNIT, "30 min")


def field_v_per_m(text: object) -> float:
    return _parse(text, _V_PER_M_PER_UNIT, "1.5 kV/m")


def _written_in(unit: str) -> Callable[[float], str]:
    return lambda value: f"{value:.6f} {unit}"


# Types for config fields: text with a unit in the file, a float in km, s or V/m in the program.
Km = Annotated[float, BeforeValidator(distance_km), PlainSerializer(_written_in("km"))]
Seconds = Annotated[float, BeforeValidator(duration_s), PlainSerializer(_written_in("s"))]
VPerM = Annotated[float, BeforeValidator(field_v_per_m), PlainSerializer(_written_in("V/m"))]
