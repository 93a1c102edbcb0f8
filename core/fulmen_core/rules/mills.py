"""What a mill's messages mean to the rules, at the hub and at the mill's own station."""

from collections.abc import Iterator

from fulmen_core.geometry import Place
from fulmen_core.messages import Detection, Readings
from fulmen_core.rules.inputs import Coverage, Evidence, EvidenceKind, Outage
from fulmen_core.units import MILL_REACH_KM

LONGEST_GRACE_S = 180.0


def grace_s(span_s: float) -> float:
    """How long after a block its mill is overdue. One-minute means are stale after three."""
    return min(max(10.0, 3 * span_s), LONGEST_GRACE_S)


def mill_source(station: str) -> str:
    return f"{station}/mill"


def mill_evidence(message: Readings | Detection, place: Place, at_s: float) -> Iterator[Evidence]:
    source = mill_source(message.station)
    if isinstance(message, Readings):
        if message.peak_v_per_m is not None:
            yield Evidence(
                source, EvidenceKind.FIELD, at_s, message.peak_v_per_m, place, sensor="mill"
            )
    elif message.kind == "threshold":
        yield Evidence(source, EvidenceKind.FIELD, at_s, message.value, place, sensor="mill")
    elif message.kind == "field_watch":
        yield field_forecast(message.station, place, at_s, message.value, message.model)


def field_forecast(
    station: str, place: Place, at_s: float, chance: float, model: str | None, mills: int = 1
) -> Evidence:
    """The field model's watch, for every zone within the mill's reach."""
    where = f"{mills} mills" if mills > 1 else "its mill"
    return Evidence(
        mill_source(station),
        EvidenceKind.FORECAST,
        at_s,
        chance,
        place,
        uncertainty_km=MILL_REACH_KM,
        sensor="mill",
        text=f"{chance:.0%} chance of lightning near {station} within 15 min, from the electric"
        f" field at {where}",
        unit="probability",
        model=model,
    )


def mill_coverage(block: Readings, end_s: float) -> Coverage | Outage:
    source = mill_source(block.station)
    if block.problem:
        return Outage(source, end_s, block.problem)
    return Coverage(source, end_s - block.span_s, end_s, grace_s(block.span_s))
