"""What a mill's messages mean to the rules, at the hub and at the mill's own station."""

from collections.abc import Iterator

from fulmen_core.geometry import Place
from fulmen_core.messages import Detection, Readings
from fulmen_core.rules.inputs import Coverage, Evidence, EvidenceKind, Outage
from fulmen_core.units import MILL_REACH_KM


def grace_s(span_s: float) -> float:
    """How long after a block its mill is overdue. One-minute means are stale after three."""
    return min(max(10.0, 3 * span_s), 180.0)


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
        yield Evidence(
            source,
            EvidenceKind.FORECAST,
            at_s,
            message.value,
            place,
            uncertainty_km=MILL_REACH_KM,
            sensor="mill",
            text=f"{message.value:.0%} chance of a stroke near {source} within 15 min",
            unit="probability",
            model=message.model,
        )


def mill_coverage(block: Readings, end_s: float) -> Coverage | Outage:
    source = mill_source(block.station)
    if block.problem:
        return Outage(source, end_s, block.problem)
    return Coverage(source, end_s - block.span_s, end_s, grace_s(block.span_s))
