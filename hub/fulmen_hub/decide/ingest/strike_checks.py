"""The checks that every answer of every strike feed passes, whatever carried it.

Strikes always reach the rules. A doubt about an answer stops only its coverage.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fulmen_core.area import Area
from fulmen_core.clock import iso
from fulmen_core.geometry import Floats, great_circle_km
from fulmen_core.messages import MAX_CLOCK_SKEW_S
from fulmen_core.ranges import Span, join
from fulmen_core.rules.coverage import JOIN_S
from fulmen_hub.decide.ingest.nearness import Nearness
from fulmen_hub.decide.ingest.strike_queue import StrikeQueue
from fulmen_hub.messages.strikes import Answer, CheckedReport, printable
from fulmen_hub.settings.feeds import StrikeFeed
from fulmen_models.readers.records import Strikes

# Beyond any zone's radii and the forecast's grid.
NEAR_KM = 300.0
# Networks do locate strikes a thousand km outside the area that they vouch for.
ASTRAY_KM = 2000.0
_MOST_ERROR_KM = 2000.0
_MOST_REMEMBERED = 300_000
_MOST_SPANS = 100
_MOST_CHANGES = 50
_DAY_S = 86_400.0
_TOO_MANY = "the hub cannot keep up with its strikes, and has dropped some"


class _SeenStrikes:
    """The strikes that a feed has given lately. One that is repeated is never forgotten."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def are_new(self, strikes: Strikes) -> NDArray[np.bool_]:
        columns = (strikes.time_s, strikes.lat, strikes.lon, strikes.in_cloud)
        keys = list(map(hash, zip(*(column.tolist() for column in columns), strict=True)))
        new = [key not in self._recent and key not in self._older for key in keys]
        if len(self._recent) > _MOST_REMEMBERED:
            self._older, self._recent = self._recent, set()
        self._recent.update(keys)
        return np.array(new, bool)


class StrikeChecks:
    """`take` checks one feed's answers. `release` hands on what passed, a bounded lot at a time."""

    def __init__(self, feed: StrikeFeed, zones: Nearness) -> None:
        self._feed, self._zones = feed, zones
        self._seen = _SeenStrikes()
        self._vouched: list[Span] = []
        self._queue = StrikeQueue()
        # Coverage waits for the strikes that may raise a level.
        self._claims: list[CheckedReport] = []
        self.newest_s = -math.inf
        self.known_before_s = -math.inf
        """After a restart, strikes up to this time count as repeats until the feed catches up."""
        self.lists_apart = False
        """The feed has sent strikes outside a report's interval, so it may never resend one."""
        # Each change of settings that the feed has yet to catch up with, and what came before it.
        self._changes: list[tuple[float, Area | None, Nearness]] = []

    def successor(self, fresh: "StrikeChecks", now_s: float) -> "StrikeChecks":
        """These checks, with the feed's settings and the zones of `fresh`."""
        new = copy.copy(self)
        new._feed, new._zones = fresh._feed, fresh._zones
        asked_about = None if self._feed.area == fresh._feed.area else self._feed.area
        new._changes = [*self._changes[-_MOST_CHANGES:], (now_s, asked_about, self._zones)]
        return new

    @property
    def unread(self) -> bool:
        return bool(self._queue.near)

    @property
    def waiting(self) -> bool:
        return bool(self._queue)

    def take(self, answer: Answer, now_s: float, oldest_s: float) -> CheckedReport | None:
        """Queues an answer's strikes and coverage, and returns a report of any problem.

        Strikes from before `oldest_s` are dropped.
        """
        if answer.asked_with not in (None, self._feed.question):
            # It was on its way when the settings changed, so it may be about a smaller area.
            answer = replace(answer, span=None, stamp_s=None)
        error_km = answer.strikes.uncertainty_km.clip(self._feed.uncertainty_km, _MOST_ERROR_KM)
        answer = replace(answer, strikes=replace(answer.strikes, uncertainty_km=error_km))
        away_km, nearest = self._zones.beyond_watch_km(answer.strikes)
        near = np.flatnonzero(away_km <= NEAR_KM)
        new = near[self._seen.are_new(answer.strikes[near])]
        timely = new[answer.strikes.time_s[new] >= oldest_s]
        fresh = answer.strikes[timely]
        # Far-future times are capped, since the year 9999 cannot be stored. Such a strike counts
        # from its arrival anyway.
        fresh = replace(fresh, time_s=np.minimum(fresh.time_s, now_s + _DAY_S))
        dropped = self._queue.add(fresh, away_km[timely], nearest[timely], now_s)
        new_s = answer.strikes.time_s[new]
        problem = answer.problem
        # A misdated or dropped strike would pass as a harmless repeat next time, so no later answer
        # may fill the gap that it leaves.
        unexpected = (new_s > self.known_before_s) & ~self._newly_wanted(answer.strikes[new])
        lost = _TOO_MANY if dropped else self._misdated(answer, new_s[unexpected], now_s)
        if doubt := lost or next(self._doubts(answer, now_s), None):
            problem = f"{answer.name}: {doubt}"
        self._note(answer, new_s, now_s)
        mendable_as = answer.name if answer.mendable and not lost else None
        if problem:
            self._claims = [claim for claim in self._claims if claim.mendable_as != answer.name]
            return CheckedReport(
                feed=answer.feed,
                mendable_as=mendable_as,
                problem=printable(problem),
                lost_s=answer.made_s if mendable_as and (answer.made_s or 0) < now_s else None,
            )
        if answer.span and answer.span[0] <= answer.span[1]:
            join(self._vouched, *answer.span, JOIN_S)
            del self._vouched[:-_MOST_SPANS]
            span = max(0.0, answer.span[0]), max(0.0, answer.span[1])
            self._claims.append(CheckedReport(feed=answer.feed, span=span, mendable_as=mendable_as))
        return None

    def release(self, most: int) -> Iterator[CheckedReport]:
        """Yields up to `most` strikes, and coverage only after all that may raise a level."""
        for parts, distant in zip(self._queue.take(most), (False, True), strict=True):
            if parts:
                yield CheckedReport(
                    feed=self._feed.name, strikes=Strikes.merged(parts), distant=distant
                )
        if not self.unread:
            claims, self._claims = self._claims, []
            yield from claims

    def _newly_wanted(self, strikes: Strikes) -> NDArray[np.bool_]:
        """Strikes that are new only because earlier settings did not ask for them or keep them."""
        wanted = np.zeros(len(strikes), bool)
        for changed_s, area, zones in self._changes if len(strikes) else ():
            unwanted = zones.beyond_watch_km(strikes)[0] > NEAR_KM
            if area:
                unwanted |= area.distances_km(strikes.lat, strikes.lon, 0.0) > 0
            wanted |= unwanted & (strikes.time_s <= changed_s)
        return wanted

    def _note(self, answer: Answer, new_s: Floats, now_s: float) -> None:
        if answer.span and self._changes:
            self._changes = [change for change in self._changes if change[0] > answer.span[1]]
        if len(new_s):
            self.newest_s = max(self.newest_s, min(float(new_s[-1]), now_s))
            start_s, end_s = answer.span or (math.inf, -math.inf)
            self.lists_apart |= not start_s <= new_s[0] <= new_s[-1] <= end_s
        if answer.span and answer.span[1] >= now_s - self._feed.grace_s:
            self.known_before_s = -math.inf

    def _doubts(self, answer: Answer, now_s: float) -> Iterator[str]:
        yield from self._clocks(answer, now_s)
        if len(answer.strikes) and not answer.whole_view:
            yield from self._misplaced(answer.strikes)
            newest_s = answer.strikes.time_s[-1]
            if answer.span and answer.stamp_s is None and newest_s < answer.span[0]:
                advice = "check read.time_zone, or set complete_through"
                yield f"late: its newest strike is from {iso(newest_s)}: {advice}"

    def _clocks(self, answer: Answer, now_s: float) -> Iterator[str]:
        ahead_s = max(answer.clock_ahead_s, (answer.stamp_s or 0.0) - now_s)
        if ahead_s > MAX_CLOCK_SKEW_S:
            yield f"its clock is {ahead_s:.0f} s ahead of the hub's: set whichever is wrong"
        if answer.clock_ahead_s < -self._feed.grace_s:
            behind_s = -answer.clock_ahead_s
            yield f"its clock is {behind_s:.0f} s behind the hub's: set whichever is wrong"
        if len(answer.strikes) and answer.strikes.time_s[-1] > now_s + MAX_CLOCK_SKEW_S:
            yield (
                f"a strike is dated {iso(answer.strikes.time_s[-1])}, in the future:"
                " check the clocks and read.time_zone"
            )

    def _misdated(self, answer: Answer, new_s: Floats, now_s: float) -> str | None:
        """Finds a new strike with an old time: it came late, or its time zone is wrong."""
        if not len(new_s) or answer.whole_view:
            return None
        start_s, end_s = answer.span or (math.inf, -math.inf)
        late = np.zeros(len(new_s), bool)
        if self._vouched:
            late = (new_s < self._vouched[-1][1] - MAX_CLOCK_SKEW_S) & (
                (new_s < start_s) | (new_s > end_s) | _inside(self._vouched, new_s)
            )
        oldest_s = start_s if answer.span else now_s - self._zones.dwell_s - self._feed.grace_s
        if late.any():
            return (
                f"a strike of {iso(new_s[late][-1])} came later than the feed's delay:"
                " raise delay, or check read.time_zone"
            )
        if (answer.stamp_s or not answer.span) and new_s[-1] < oldest_s - MAX_CLOCK_SKEW_S:
            return (
                f"a strike that has just arrived is dated {iso(new_s[-1])}:"
                " check the clocks and read.time_zone"
            )
        return None

    def _misplaced(self, strikes: Strikes) -> Iterator[str]:
        if ((strikes.lat == 0) & (strikes.lon == 0)).any():
            yield "a strike lies at 0, 0, which stands for no position"
        if (area := self._feed.area) is None:
            return
        centre = area.centre
        outside_km = great_circle_km(centre.lat, centre.lon, strikes.lat, strikes.lon)
        outside_km -= area.extent_km
        if outside_km.min() > ASTRAY_KM:
            yield "its strikes are far outside the feed's area: are lat and lon swapped?"
        far = strikes[(outside_km > NEAR_KM) & (np.abs(strikes.lon) <= 90)]
        if len(far) and self._zones.index.beyond_watch_km(far.lon, far.lat)[0].min() <= 0:
            yield "a strike far outside the feed's area is near a zone with lat and lon swapped"


def _inside(spans: Sequence[Span], times_s: Floats) -> NDArray[np.bool_]:
    starts_s, ends_s = np.transpose(spans)
    index = np.searchsorted(starts_s, times_s, "right") - 1
    return np.asarray((index >= 0) & (times_s < ends_s[index] - MAX_CLOCK_SKEW_S))
