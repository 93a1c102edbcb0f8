"""When each sensor lately saw something near one zone."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MOST_PER_S = 3


class Partner(NamedTuple):
    at_s: float
    name: str
    model: str | None


class Sightings:
    """Recent sightings by name, so that a pair is found whichever half of it arrives first."""

    def __init__(self, keep_s: float) -> None:
        self.latest_s = -math.inf
        self._keep_s = keep_s
        self._times_s: dict[str, array[float]] = {}
        self._models: dict[str, dict[float, str | None]] = {}

    def add(self, name: str, times_s: Sequence[float], model: str | None) -> None:
        """`times_s` is in order."""
        seen = self._times_s.get(name) or self._times_s.setdefault(name, array("d"))
        if seen and times_s[0] < seen[-1]:
            start, end = bisect_right(seen, times_s[0]), bisect_right(seen, times_s[-1])
            seen[start:end] = array("d", sorted([*seen[start:end], *times_s]))
        else:
            seen.extend(times_s)
        if seen[-1] > self.latest_s:
            self.latest_s = seen[-1]
        if seen[0] < seen[-1] - self._keep_s:
            del seen[: bisect_left(seen, seen[-1] - self._keep_s)]
        if model or name in self._models:
            models = self._models.setdefault(name, {})
            models.update(dict.fromkeys(times_s, model))
            if len(models) > 2 * len(seen):
                self._models[name] = {at_s: models.get(at_s) for at_s in seen}

    def thin(self, name: str) -> None:
        """Bounds the memory of a long flood, by keeping only the first and last of each second."""
        if len(self._times_s[name]) > _MOST_PER_S * self._keep_s:
            times_s = np.array(self._times_s[name])
            seconds = np.floor(times_s)
            inner = np.pad(seconds[:-2] == seconds[2:], 1)
            self._times_s[name] = array("d", times_s[~inner].tobytes())

    def partner(self, name: str, at_s: float, within_s: float) -> Partner | None:
        """The latest sighting under another name within `within_s`."""
        found = []
        for other, seen in self._times_s.items():
            if other != name:
                index = bisect_right(seen, at_s + within_s)
                if index and seen[index - 1] >= at_s - within_s:
                    found.append((seen[index - 1], other))
        if not found:
            return None
        seen_s, other = max(found)
        return Partner(seen_s, other, self._models.get(other, {}).get(seen_s))
