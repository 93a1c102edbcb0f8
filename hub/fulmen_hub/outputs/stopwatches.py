"""Timing conditions that must last before they are news."""

import math
from collections.abc import Hashable, Iterable


class Stopwatches:
    """How long each of some conditions has held without a break."""

    def __init__(self) -> None:
        self._since_s: dict[Hashable, float] = {}

    def keep(self, holding: Iterable[Hashable], now_s: float) -> None:
        self._since_s = {name: self._since_s.get(name, now_s) for name in holding}

    def held_s(self, name: Hashable, now_s: float) -> float:
        return now_s - self._since_s.get(name, math.inf)
