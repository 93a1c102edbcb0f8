"""What the working mills read now."""

from fulmen_core.quality import Quality
from fulmen_core.rules.mills import grace_s
from fulmen_hub.messages.view import View


def current_fields(view: View) -> dict[str, float]:
    return {
        name: block.peak_v_per_m
        for name, station in view.stations.items()
        if (block := station.block)
        and block.peak_v_per_m is not None
        and Quality.STUCK not in block.quality
        and view.now.wall_s - (station.block_s or 0) <= grace_s(block.span_s)
    }
