"""The order in which a feed's strikes reach the rules, when a step cannot take them all."""

import math
from collections import deque

import numpy as np

from fulmen_core.geometry import Floats
from fulmen_core.rules.zone_index import Numbers
from fulmen_models.readers.records import Strikes

MOST_WAITING = 1_000_000
# For this long, a zone's strike leads only if it is nearer than the last that did.
_LEADS_S = 10.0


class _Waiting:
    """Strikes that have yet to be released. The newest answer goes first."""

    def __init__(self) -> None:
        self._lots: deque[Strikes] = deque()
        self.count = 0

    def add(self, strikes: Strikes) -> None:
        self._lots.append(strikes)
        self.count += len(strikes)

    def take(self, most: int) -> Strikes:
        strikes = self._lots.pop()
        if len(strikes) > most:
            self._lots.append(strikes[most:])
        self.count -= min(most, len(strikes))
        return strikes[:most]

    def drop_oldest(self) -> bool:
        """Makes room if too many wait, and says whether it did. The newest answer stays whole."""
        before = self.count
        while self.count > MOST_WAITING and len(self._lots) > 1:
            self.count -= len(self._lots.popleft())
        return self.count < before


class StrikeQueue:
    """Each zone's nearest strike goes first, so that a storm over one zone delays no other.

    Then come the others that may raise a level, and last those for the map and the forecast.
    """

    def __init__(self) -> None:
        self._leading, self._near, self._distant = _Waiting(), _Waiting(), _Waiting()
        # By the zone's number, how far outside its watch radius its last leading strike was.
        self._led_km: dict[int, float] = {}
        self._led_s = -math.inf

    @property
    def near(self) -> int:
        """How many wait that may raise a level."""
        return self._leading.count + self._near.count

    def __len__(self) -> int:
        return self.near + self._distant.count

    def add(self, strikes: Strikes, away_km: Floats, nearest: Numbers, now_s: float) -> bool:
        """Takes strikes with their `Nearness`, and returns whether older ones had to be dropped."""
        if abs(now_s - self._led_s) > _LEADS_S:
            self._led_s, self._led_km = now_s, {}
        near = away_km <= 0
        order = np.argsort(away_km, kind="stable")[: near.sum()]
        zones, firsts = np.unique(nearest[order], return_index=True)
        before_km = [self._led_km.get(zone, math.inf) for zone in zones.tolist()]
        leads = np.zeros(len(order), bool)
        leads[firsts] = away_km[order[firsts]] < before_km
        leading = order[leads]
        self._led_km.update(zip(nearest[leading].tolist(), away_km[leading].tolist(), strict=True))
        lines = {
            self._leading: leading,
            self._near: order[~leads],
            self._distant: np.flatnonzero(~near),
        }
        for line, some in lines.items():
            if len(some):
                line.add(strikes[some])
        return sum(line.drop_oldest() for line in lines) > 0

    def take(self, most: int) -> tuple[list[Strikes], list[Strikes]]:
        """Up to `most` in all: those that may raise a level, and distant ones."""
        near: list[Strikes] = []
        distant: list[Strikes] = []
        for line, parts in ((self._leading, near), (self._near, near), (self._distant, distant)):
            while most and line.count:
                parts.append(line.take(most))
                most -= len(parts[-1])
        return near, distant
