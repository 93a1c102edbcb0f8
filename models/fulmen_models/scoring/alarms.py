"""Scores that count alarms, as a site does, and not time steps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats
from fulmen_models.scoring.contingency import ratio
from fulmen_models.scoring.intervals import drawn_sums, draws

# A strike after this long without one is a storm's first, the one that catches people outside.
QUIET_S = 1800.0
# An alarm that began within the same flash was raised by the strike, and did not foresee it.
FLASH_S = 1.0


def spans(starts_s: Floats, ends_s: Floats) -> Floats:
    """Rows of start and end in time order, with those that touch or overlap joined."""
    order = np.argsort(starts_s, kind="stable")
    starts, reached = starts_s[order], np.maximum.accumulate(ends_s[order])
    opens = starts > np.r_[-np.inf, reached[:-1]]
    return np.column_stack([starts[opens], reached[np.roll(opens, -1)]])


def age_s(periods: Floats, time_s: Floats) -> Floats:
    """How long each time's period had lasted, or NaN outside them. A start is not yet inside."""
    before = np.searchsorted(periods[:, 0], time_s)
    start, end = np.vstack([[np.nan, np.nan], periods])[before].T
    return np.where(time_s <= end, time_s - start, np.nan)


def inside(periods: Floats, time_s: Floats) -> NDArray[np.bool_]:
    return ~np.isnan(age_s(periods, time_s))


def overlap_s(periods: Floats, start_s: float, end_s: float) -> float:
    return float(np.diff(periods.clip(start_s, end_s)).sum())


@dataclass(frozen=True, slots=True)
class Alarms:
    """`leads_s` has an entry for each first strike: its notice, or 0 if it came unwarned.

    `early_ends` counts the alarms whose storm struck again before the next alarm.
    """

    effective: int = 0
    false: int = 0
    undecided: int = 0
    early_ends: int = 0
    leads_s: tuple[float, ...] = ()
    alarm_s: float = 0.0
    covered_s: float = 0.0

    def __add__(self, other: "Alarms") -> "Alarms":
        return Alarms(
            self.effective + other.effective,
            self.false + other.false,
            self.undecided + other.undecided,
            self.early_ends + other.early_ends,
            self.leads_s + other.leads_s,
            self.alarm_s + other.alarm_s,
            self.covered_s + other.covered_s,
        )

    @property
    def missed(self) -> int:
        return self.leads_s.count(0.0)

    @property
    def false_share(self) -> float:
        return ratio(self.false, self.effective + self.false)

    @property
    def alarm_share(self) -> float:
        return ratio(self.alarm_s, self.covered_s)

    def warned_share(self, lead_s: float = 0.0) -> float:
        """The share of first strikes that came under an alarm at least `lead_s` old."""
        return ratio(self._warned(lead_s), len(self.leads_s))

    def safe_share(self, lead_s: float) -> float:
        """As `warned_share`, with each early end counted as one more miss."""
        return ratio(self._warned(lead_s), len(self.leads_s) + self.early_ends)

    def _warned(self, lead_s: float) -> int:
        return sum(notice_s > 0 and notice_s >= lead_s for notice_s in self.leads_s)


def total(parts: Iterable[Alarms]) -> Alarms:
    scores = list(parts)
    return Alarms(
        sum(score.effective for score in scores),
        sum(score.false for score in scores),
        sum(score.undecided for score in scores),
        sum(score.early_ends for score in scores),
        tuple(lead for score in scores for lead in score.leads_s),
        sum(score.alarm_s for score in scores),
        sum(score.covered_s for score in scores),
    )


def resampled(days: Sequence[Alarms]) -> Iterator[Alarms]:
    """The total of the days, and then that of each of the bootstrap's draws."""
    counts = [(day.effective, day.false, day.undecided, day.early_ends) for day in days]
    times_s = [(day.alarm_s, day.covered_s) for day in days]
    stormy = np.array([bool(day.leads_s) for day in days])
    for drawn, (effective, false, undecided, early_ends), (alarm_s, covered_s) in zip(
        draws(len(days)), drawn_sums(counts), drawn_sums(times_s), strict=True
    ):
        leads_s = tuple(chain.from_iterable(days[k].leads_s for k in drawn[stormy[drawn]]))
        yield Alarms(effective, false, undecided, early_ends, leads_s, alarm_s, covered_s)


def score_alarms(
    alarms: Floats, strike_s: Floats, *, covered: tuple[float, float], part: tuple[float, float]
) -> Alarms:
    """Score the alarms and first strikes that begin in `part` of a span that the truth covers.

    An alarm is effective if a strike falls while it is on. One without a strike that reaches past
    the truth is undecided. A strike is known to be a first only after `QUIET_S` of truth.
    """
    strike_s = strike_s[(strike_s >= covered[0]) & (strike_s <= covered[1])]
    before_s = np.r_[covered[0], strike_s][:-1]
    lead_s = np.nan_to_num(age_s(alarms, strike_s))
    lead_s[lead_s <= FLASH_S] = 0
    first, counted = strike_s - before_s >= QUIET_S, (strike_s >= part[0]) & (strike_s < part[1])
    ended = np.searchsorted(alarms[:, 1], strike_s) > np.searchsorted(alarms[:, 1], before_s)
    resumed = ended & ~first & (before_s > covered[0]) & (lead_s == 0)
    begin_s = np.maximum(alarms[:, 0], covered[0])
    begun = alarms[(begin_s >= part[0]) & (begin_s < part[1]) & (alarms[:, 1] > covered[0])]
    struck = np.diff(np.searchsorted(strike_s, begun + np.array([FLASH_S, 0]), "right"))[:, 0] > 0
    whole = (begun[:, 0] >= covered[0]) & (begun[:, 1] < covered[1])
    return Alarms(
        effective=int(struck.sum()),
        false=int((whole & ~struck).sum()),
        undecided=int((~whole & ~struck).sum()),
        early_ends=int((resumed & counted).sum()),
        leads_s=tuple(lead_s[first & counted].tolist()),
        alarm_s=overlap_s(alarms, *part),
        covered_s=part[1] - part[0],
    )
