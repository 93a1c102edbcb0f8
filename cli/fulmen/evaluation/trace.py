"""The levels, strong fields and probabilities of one replayed session."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fulmen.evaluation.playback import Tick
from fulmen.evaluation.replay import replay
from fulmen_core.alerts import Level
from fulmen_core.geometry import Floats
from fulmen_core.messages import Detection, Readings
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.nowcast.thresholds import WATCH_MINUTES
from fulmen_models.scoring.alarms import spans

PLAIN_FIELD_V_PER_M = 1000.0

Chances = defaultdict[str, "array[float]"]


@dataclass
class Trace:
    """`strong_s` is when each mill passed 1 kV/m. Chances alternate time and probability."""

    start_s: float = math.inf
    end_s: float = -math.inf
    changes: defaultdict[str, list[tuple[float, Level]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    strong_s: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    by_mill: Chances = field(default_factory=lambda: defaultdict(lambda: array("d")))
    by_zone: Chances = field(default_factory=lambda: defaultdict(lambda: array("d")))

    def periods(self, zone: str, levels: Sequence[Level]) -> Floats:
        changes = self.changes[zone]
        edges_s = np.array([*(time_s for time_s, _ in changes), self.end_s])
        wanted = np.array([level in levels for _, level in changes], bool)
        return spans(edges_s[:-1][wanted], edges_s[1:][wanted])

    def sheltering(self, zone: str) -> Floats:
        """The periods from a warning until the all-clear, which is what the horn signals."""
        unclear = self.periods(zone, [Level.UNKNOWN, Level.WATCH, Level.WARNING])
        warned_s = self.periods(zone, [Level.WARNING])[:, 0]
        return spans(warned_s, unclear[np.searchsorted(unclear[:, 0], warned_s, "right") - 1, 1])

    def noting(self, ticks: Iterable[Tick]) -> Iterator[Tick]:
        for now_s, inputs in ticks:
            self.start_s, self.end_s = min(self.start_s, now_s), now_s
            for item in inputs:
                if isinstance(item, Readings):
                    if abs(item.peak_v_per_m or 0) >= PLAIN_FIELD_V_PER_M:
                        self.strong_s[item.station].append(now_s)
                elif isinstance(item, Detection) and item.kind == "probability":
                    self.by_mill[item.station].extend((now_s, item.value))
                elif isinstance(item, ZoneForecast) and item.source == "nowcast":
                    self.by_zone[item.zone].extend((now_s, item.probability[WATCH_MINUTES]))
            yield now_s, inputs


def trace_of(config: HubConfig, ticks: Iterable[Tick]) -> Trace:
    trace = Trace()
    for event in replay(config, trace.noting(ticks)):
        trace.changes[event.zone].append((trace.end_s, event.level))
    return trace
