"""The field model at the hub: each mill's chance of a stroke, weighed with its neighbours'."""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean

from fulmen_core.geometry import Place
from fulmen_core.messages import Detection
from fulmen_core.rules.inputs import Evidence
from fulmen_core.rules.mills import field_forecast
from fulmen_core.rules.versions import join_versions
from fulmen_models.field.features import MINUTE_S
from fulmen_models.field.neighbours import FIELD_MINUTES, FRESH_S, WATCH_PROBABILITY, Neighbours

# A second short, so that jitter cannot bring in one more of a logger's one-minute means.
_FIELD_S = FIELD_MINUTES * MINUTE_S - 1
# A network of more mills than this is weighed in turns, so that no step takes long.
MILLS_AT_ONCE, MILLS_PER_S = 50, 500


@dataclass(slots=True)
class _Minute:
    at_s: float
    probability: float
    field_v_per_m: float
    model: str | None
    raised: bool = False


@dataclass(slots=True)
class _Means:
    """A mill's latest blocks. As Python objects they would take seven times the memory."""

    at_s: "array[float]" = field(default_factory=lambda: array("d"))
    v_per_m: "array[float]" = field(default_factory=lambda: array("d"))


class FieldWatch:
    """The stations keep the history, so this is back a minute after a restart."""

    def __init__(
        self, mills: Mapping[str, Place], is_trusted: Callable[[str, float], bool]
    ) -> None:
        self._places, self._is_trusted = mills, is_trusted
        self._neighbours = Neighbours(mills)
        self._means: defaultdict[str, _Means] = defaultdict(_Means)
        self._minutes: dict[str, _Minute] = {}
        # How many mills are still to be weighed since the last news, and which comes next.
        self._due = self._next = 0
        self._weighed_s = -math.inf

    def take_over(self, earlier: "FieldWatch") -> None:
        self._means.update((k, means) for k, means in earlier._means.items() if k in self._places)
        self._minutes = {k: replace(v) for k, v in earlier._minutes.items() if k in self._places}
        self._due, self._weighed_s = len(self._places) if earlier._due else 0, earlier._weighed_s

    def hear_mean(self, station: str, mean: float | None, at_s: float) -> None:
        """Takes the mean field of a mill's block, or None if the block cannot be believed."""
        if mean is None:
            self._means.pop(station, None)
            self._minutes.pop(station, None)
            return
        means = self._means[station]
        means.at_s.append(at_s)
        means.v_per_m.append(mean)
        while means.at_s[0] < at_s - _FIELD_S:
            del means.at_s[0], means.v_per_m[0]

    def hear_probability(self, found: Detection, at_s: float) -> None:
        name = found.station
        means = self._means[name]
        recent = means.v_per_m[bisect_left(means.at_s, at_s - _FIELD_S) :]
        newest = name not in self._minutes or at_s > self._minutes[name].at_s
        if name in self._places and recent and newest:
            self._minutes[name] = _Minute(at_s, found.value, fmean(recent), found.model)
            self._due = len(self._places)

    def judges(self, station: str, at_s: float, now_s: float) -> bool:
        """Whether `step` weighs this minute with neighbours, in place of the station's own word."""
        minute = self._current(station, now_s)
        if minute is None or abs(at_s - minute.at_s) > MINUTE_S / 2:
            return False
        return len(self._used(station, now_s)) > 1

    def step(self, now_s: float) -> Iterator[Evidence]:
        """A mill without working neighbours is left to its station's own `field_watch`."""
        names = self._whose_turn(now_s)
        waiting = [k for k in names if (one := self._current(k, now_s)) and not one.raised]
        if not waiting:
            return
        around = self._neighbours.around
        heard = {
            name: (minute.probability, minute.field_v_per_m)
            for name in set().union(*map(around, waiting))
            if (minute := self._current(name, now_s))
        }
        for name, chance in zip(waiting, self._neighbours.of(waiting, heard), strict=True):
            if chance >= WATCH_PROBABILITY and len(used := self._used(name, now_s)) > 1:
                minute, models = self._minutes[name], join_versions(*(one.model for one in used))
                minute.raised = True
                yield field_forecast(
                    name, self._places[name], minute.at_s, round(chance, 4), models, len(used)
                )

    def _whose_turn(self, now_s: float) -> list[str]:
        names, count = self._neighbours.names, self._due
        if len(names) > MILLS_AT_ONCE:
            # A busy hub's slow step must not lengthen the next. A replay's may be a minute apart.
            since_s = now_s - self._weighed_s
            count = int(min(count, since_s * MILLS_PER_S, MILLS_AT_ONCE if since_s < 1 else count))
            if count < min(self._due, MILLS_AT_ONCE):
                return []
        first, self._weighed_s = self._next, now_s
        self._due, self._next = self._due - count, first + count
        return [names[number % len(names)] for number in range(first, self._next)]

    def _current(self, station: str, now_s: float) -> _Minute | None:
        minute = self._minutes.get(station)
        fresh = minute is not None and now_s - minute.at_s <= FRESH_S
        return minute if fresh and self._is_trusted(station, now_s) else None

    def _used(self, station: str, now_s: float) -> list[_Minute]:
        around = self._neighbours.around(station)
        return [minute for name in around if (minute := self._current(name, now_s))]
