"""What the working mills read now."""

from fulmen_core.quality import Quality
from fulmen_core.rules.mills import grace_s
from fulmen_hub.messages.view import StationView, View


def current_field(station: StationView, now_s: float) -> float | None:
    block = station.block
    if block is None or Quality.STUCK in block.quality:
        return None
    return block.peak_v_per_m if now_s - (station.block_s or 0) <= grace_s(block.span_s) else None


def current_fields(view: View) -> dict[str, float]:
    return {
        name: field
        for name, station in view.stations.items()
        if (field := current_field(station, view.now.wall_s)) is not None
    }
