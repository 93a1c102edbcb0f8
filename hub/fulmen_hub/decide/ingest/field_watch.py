"""The field model at the hub: each mill's chance of a stroke, weighed with its neighbours'."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from fulmen_core.geometry import Place
from fulmen_core.messages import Detection, Readings
from fulmen_core.rules.inputs import Evidence
from fulmen_core.rules.mills import field_forecast
from fulmen_core.rules.versions import join_versions
from fulmen_models.field.features import MINUTE_S
from fulmen_models.field.neighbours import FIELD_MINUTES, FRESH_S, WATCH_PROBABILITY, Neighbours

# A second short, so that jitter cannot bring in one more of a logger's one-minute means.
_FIELD_S = FIELD_MINUTES * MINUTE_S - 1


@dataclass(frozen=True, slots=True)
class _Minute:
    at_s: float
    probability: float
    field_v_per_m: float
    model: str | None
    raised: bool = False


class FieldWatch:
    """The stations keep the history, so this is back a minute after a restart."""

    def __init__(
        self, mills: Mapping[str, Place], is_trusted: Callable[[str, float], bool]
    ) -> None:
        self._places, self._is_trusted = mills, is_trusted
        self._neighbours = Neighbours(mills)
        self._means: defaultdict[str, deque[tuple[float, float]]] = defaultdict(deque)
        self._minutes: dict[str, _Minute] = {}
        self._due = False

    def take_over(self, earlier: "FieldWatch") -> None:
        self._means.update((k, means) for k, means in earlier._means.items() if k in self._places)
        self._minutes = {k: minute for k, minute in earlier._minutes.items() if k in self._places}
        self._due = earlier._due and bool(self._minutes)

    def hear_readings(self, block: Readings, at_s: float) -> None:
        means = self._means[block.station]
        if block.problem or (mean := block.mean_v_per_m) is None:
            means.clear()
            self._minutes.pop(block.station, None)
            return
        means.append((at_s, mean))
        while means[0][0] < at_s - _FIELD_S:
            means.popleft()

    def hear_probability(self, found: Detection, at_s: float) -> None:
        name = found.station
        means = [mean for end_s, mean in self._means[name] if end_s >= at_s - _FIELD_S]
        newest = name not in self._minutes or at_s > self._minutes[name].at_s
        if name in self._places and means and newest:
            self._minutes[name] = _Minute(at_s, found.value, fmean(means), found.model)
            self._due = True

    def judges(self, station: str, at_s: float, now_s: float) -> bool:
        """Whether `step` weighs this minute with neighbours, in place of the station's own word."""
        minute = self._current(station, now_s)
        if minute is None or abs(at_s - minute.at_s) > MINUTE_S / 2:
            return False
        return len(self._used(station, now_s)) > 1

    def step(self, now_s: float) -> Iterator[Evidence]:
        """A mill without working neighbours is left to its station's own `field_watch`."""
        if not self._due:
            return
        self._due, names = False, self._neighbours.names
        rows = [
            (minute.probability, minute.field_v_per_m) if minute else (np.nan, np.nan)
            for minute in (self._current(name, now_s) for name in names)
        ]
        own, field_v_per_m = np.transpose(rows)[:, None]
        chances = self._neighbours.probability(own, field_v_per_m)[0].tolist()
        for name, chance in zip(names, chances, strict=True):
            if chance >= WATCH_PROBABILITY and not (minute := self._minutes[name]).raised:
                used = self._used(name, now_s)
                if len(used) > 1:
                    self._minutes[name] = replace(minute, raised=True)
                    models = join_versions(*(one.model for one in used))
                    yield field_forecast(
                        name, self._places[name], minute.at_s, round(chance, 4), models, len(used)
                    )

    def _current(self, station: str, now_s: float) -> _Minute | None:
        minute = self._minutes.get(station)
        fresh = minute is not None and now_s - minute.at_s <= FRESH_S
        return minute if fresh and self._is_trusted(station, now_s) else None

    def _used(self, station: str, now_s: float) -> list[_Minute]:
        around = self._neighbours.around(station)
        return [minute for name in around if (minute := self._current(name, now_s))]
