"""The strikes of the last two hours, for the map, the forecast and the outputs.

Each feed's strikes are kept by the minute. In a flood the densest places keep only their newest
few, so memory is bounded and a storm in one place pushes out no lightning in another.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from fulmen_models.readers.records import CountedStrikes, Strikes

MOST_PER_MINUTE = 10_000
# About 4 km, like a cell of the forecast's grid.
_CELL_DEG = 0.04

Counts = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class _Rows:
    """`counts` says how many strikes each row stands for, and `numbers` when it arrived."""

    strikes: Strikes
    counts: Counts
    numbers: Counts

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "_Rows":
        return _Rows(self.strikes[which], self.counts[which], self.numbers[which])


@dataclass(frozen=True, eq=False)
class RecentStrikes:
    """It never changes, so any thread may read it.

    After a restart it lacks strikes from before `whole_since_s`, until they have been read back.
    """

    minutes: Mapping[tuple[str, int], _Rows] = field(default_factory=dict)
    """By feed and minute."""
    next_number: int = 0
    whole_since_s: float = -math.inf

    @classmethod
    def of(cls, arrivals: Iterable[tuple[str, Strikes]], now_s: float) -> "RecentStrikes":
        """`arrivals` have the name of their feed."""
        parts, number = defaultdict(list), 0
        for feed, strikes in arrivals:
            numbers = np.arange(number, number := number + len(strikes))
            rows = _Rows(strikes, np.ones_like(numbers), numbers)
            # A strike from the future is forgotten two hours after it came, like any other.
            minutes = np.minimum(strikes.time_s, now_s) // 60
            for minute, first, count in zip(*_runs(minutes), strict=True):
                parts[feed, int(minute)].append(rows[first : first + count])
        return cls({key: _thinned(_once(_joined(some))) for key, some in parts.items()}, number)

    def __len__(self) -> int:
        return sum(len(rows.strikes) for rows in self.minutes.values())

    @property
    def feeds(self) -> set[str]:
        return {feed for feed, _ in self.minutes}

    def followed_by(self, later: "RecentStrikes") -> "RecentStrikes":
        minutes = dict(self.minutes)
        for key, rows in later.minutes.items():
            new = replace(rows, numbers=rows.numbers + self.next_number)
            minutes[key] = _thinned(_once(_joined([minutes[key], new]))) if key in minutes else new
        return replace(self, minutes=minutes, next_number=self.next_number + later.next_number)

    def kept(self, since_s: float) -> "RecentStrikes":
        """Without the minutes that ended before that time."""
        oldest = since_s // 60
        return replace(self, minutes={k: v for k, v in self.minutes.items() if k[1] >= oldest})

    def without(self, feeds: Collection[str]) -> "RecentStrikes":
        return replace(self, minutes={k: v for k, v in self.minutes.items() if k[0] not in feeds})

    def since(self, time_s: float = -math.inf) -> CountedStrikes:
        """The strikes from that time on, in time order."""
        rows = self._together(
            rows[np.searchsorted(rows.strikes.time_s, time_s) :]
            for _, rows in sorted(self.minutes.items())
            if rows.strikes.time_s[-1] >= time_s
        )
        return CountedStrikes(**vars(rows.strikes), count=rows.counts.astype(float))

    def arrived(self, number: int) -> Strikes:
        """What has come since `next_number` was `number`, in time order."""
        fresh = (rows for rows in self.minutes.values() if rows.numbers.max() >= number)
        rows = self._together(rows[rows.numbers >= number] for rows in fresh)
        return rows.strikes

    def _together(self, parts: Iterable[_Rows]) -> _Rows:
        rows = _joined(list(parts))
        return _once(rows) if len(self.feeds) > 1 else rows


def _runs(rising: NDArray[np.generic]) -> tuple[NDArray[np.generic], Counts, Counts]:
    """Each value, where it first comes, and how often."""
    return np.unique(rising, return_index=True, return_counts=True)


def _joined(parts: Sequence[_Rows]) -> _Rows:
    """In time order."""
    none = np.empty(0, np.int64)
    rows = _Rows(
        Strikes.joined([one.strikes for one in parts]),
        np.concatenate([none, *(one.counts for one in parts)]),
        np.concatenate([none, *(one.numbers for one in parts)]),
    )
    time_s = rows.strikes.time_s
    return rows[np.argsort(time_s, kind="stable")] if (time_s[1:] < time_s[:-1]).any() else rows


def _once(rows: _Rows) -> _Rows:
    """A feed may repeat a strike, and two feeds may share one."""
    return rows[rows.strikes.firsts()]


def _thinned(rows: _Rows) -> _Rows:
    """Each cell keeps as many of its newest rows as fit. The oldest of them counts the rest."""
    strikes, cell_deg = rows.strikes, _CELL_DEG
    if len(strikes) <= MOST_PER_MINUTE:
        return rows
    while True:
        cells = (strikes.lat // cell_deg * 10_000 + strikes.lon // cell_deg) * 2 + strikes.in_cloud
        order = np.argsort(cells, kind="stable")
        _, firsts, sizes = _runs(cells[order])
        if len(sizes) <= MOST_PER_MINUTE:
            break
        cell_deg *= 2
    newer = np.repeat(firsts + sizes - 1, sizes) - np.arange(len(order))
    most = np.searchsorted(np.bincount(newer).cumsum(), MOST_PER_MINUTE, "right")
    kept, counts = np.zeros(len(order), bool), rows.counts.copy()
    kept[order] = newer < most
    oldest_kept = order[firsts + np.maximum(sizes - most, 0)]
    counts[oldest_kept] += np.add.reduceat(np.where(kept, 0, counts)[order], firsts)
    return _Rows(strikes, counts, rows.numbers)[kept]
