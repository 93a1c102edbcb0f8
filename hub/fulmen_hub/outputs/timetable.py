"""Whether it is within a schedule's hours now. The hub alone decides that, by its own clock."""

import math
from typing import NamedTuple

from fulmen_hub.messages.view import View
from fulmen_hub.settings.hub import HubConfig

_BACK_S, _AHEAD_S, _KEPT_S = 2 * 86_400.0, 8 * 86_400.0, 3600.0


class Shift(NamedTuple):
    """While `on`, the hours began at `began_s`. Otherwise they next begin at `next_s`."""

    on: bool
    began_s: float = 0.0
    next_s: float = math.inf


ALWAYS = Shift(on=True)


class Timetable:
    """One thread uses it. It keeps the coming days' hours, which take a while to work out."""

    def __init__(self) -> None:
        self._config: HubConfig | None = None
        self._made_s = -math.inf
        self._spans: dict[str, list[tuple[float, float]]] = {}

    def shift(self, view: View, schedule: str | None, wall_s: float) -> Shift:
        """A hub that doubts its own date keeps no schedule."""
        if schedule is None or "date" in view.faults:
            return ALWAYS
        config = view.config
        if config is not self._config or not 0 <= wall_s - self._made_s < _KEPT_S:
            self._config, self._made_s = config, wall_s
            self._spans = {
                one.name: one.spans(wall_s - _BACK_S, wall_s + _AHEAD_S, config.time_zone)
                for one in config.outputs.schedules
            }
        for start_s, end_s in self._spans[schedule]:
            if wall_s < start_s:
                return Shift(on=False, next_s=start_s)
            if wall_s < end_s:
                return (
                    Shift(on=True, began_s=start_s) if start_s > self._made_s - _BACK_S else ALWAYS
                )
        return Shift(on=False)
