"""A strike feed's checked reports, placed on the hub's monotonic clock."""

import copy
import math
from collections.abc import Iterable, Iterator

from fulmen_core.clock import Instant
from fulmen_core.messages import MAX_CLOCK_SKEW_S
from fulmen_core.ranges import Span, join
from fulmen_core.rules.coverage import JOIN_S
from fulmen_core.rules.inputs import Coverage, Input, Outage
from fulmen_hub.decide.ingest.feed_strikes import FeedStrikes, strike_facts
from fulmen_hub.messages.checkpoint import SavedFeed
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.settings.feeds import StrikeFeed

_MOST_SPANS = 100
_MOST_MENDABLE = 20
_FOR_GOOD = ""
_SET_BACK = "has not covered since the hub's clock was set back"


class FeedLedger:
    """Keeps coverage in the feed's own time, where no step of the hub's clock can close a gap.

    No coverage counts from before a gap. `gaps` has each gap's time and cause, under the name of
    the answer that would fill it. A gap that nothing can fill is under `_FOR_GOOD`.
    """

    def __init__(self, feed: StrikeFeed) -> None:
        self._name, self._grace_s = feed.name, feed.grace_s
        self._claimed: list[Span] = []
        self.gaps: dict[str, tuple[float, str]] = {}
        self._through: Instant | None = None
        self._agreed: Instant | None = None
        self._placed: Instant | None = None

    def successor(self, feed: StrikeFeed) -> "FeedLedger":
        new = copy.copy(self)
        new._grace_s = feed.grace_s
        return new

    @property
    def covered(self) -> list[Span]:
        lost_s = self._last_gap[0]
        return [
            (max(start_s, lost_s), end_s) for start_s, end_s in self._claimed if end_s >= lost_s
        ]

    def wall_s(self, now: Instant) -> float:
        """The wall time, without any jump of the hub's clock since the feed agreed with it."""
        return (self._agreed or now).wall_of(now.mono_s)

    def placed_wall_s(self, now: Instant) -> float | None:
        """The time now, by the fastest clock that has lately judged the age of strikes."""
        return None if self._placed is None else self._placed.wall_of(now.mono_s)

    def hear(self, item: CheckedReport, now: Instant) -> Iterator[Input | FeedStrikes]:
        # If the hub's clock has jumped ahead, a new strike must not pass for an old one.
        placing = Instant(min(now.wall_s, self.wall_s(now)), now.mono_s)
        if placing.wall_s > (self.placed_wall_s(now) or -math.inf):
            self._placed = placing
        yield from strike_facts(item, placing, self._grace_s)
        if item.problem:
            problem = f"gives no coverage for {item.problem}"
            yield self.lose(problem, now, item.mendable_as, item.lost_s)
        elif item.span:
            if item.mendable_as:
                self.gaps.pop(item.mendable_as, None)
            yield self._cover(*item.span, now)

    def lose(
        self,
        problem: str,
        now: Instant,
        mendable_as: str | None = None,
        lost_s: float | None = None,
    ) -> Coverage | Outage:
        """Records that strikes up to `lost_s`, or now, may be missing, whatever others say."""
        self._add_gap(mendable_as or _FOR_GOOD, (lost_s or self.wall_s(now), problem))
        return self._current_coverage(now)

    def restore(self, covered: Iterable[Span], saved: SavedFeed, now: Instant) -> None:
        if saved.placed_wall_s is not None:
            self._placed = Instant(saved.placed_wall_s, now.mono_s)
        for span in covered:
            join(self._claimed, *span, JOIN_S)
        for name, gap in saved.gaps.items():
            self._add_gap(name, gap)

    @property
    def _last_gap(self) -> tuple[float, str]:
        return max(self.gaps.values(), default=(-math.inf, ""))

    def _add_gap(self, name: str, gap: tuple[float, str]) -> None:
        self.gaps[name] = max(gap, self.gaps.get(name, gap))
        if len(self.gaps) > _MOST_MENDABLE:
            oldest = min(self.gaps.keys() - {_FOR_GOOD}, key=self.gaps.__getitem__)
            self._add_gap(_FOR_GOOD, self.gaps.pop(oldest))

    def _stepped_together(self, now: Instant) -> bool:
        """Whether the hub's clock and the feed's have jumped together.

        The feed's earlier intervals are then on another time scale, and its new ones may span the
        jump.
        """
        jump_s = now.wall_s - self.wall_s(now)
        latest_s = max([self._last_gap[0], *(end_s for _, end_s in self._claimed[-1:])])
        return max(abs(jump_s), latest_s - now.wall_s) > self._grace_s + MAX_CLOCK_SKEW_S

    def _cover(self, start_wall_s: float, end_wall_s: float, now: Instant) -> Coverage | Outage:
        ahead_s = end_wall_s - now.wall_s
        if ahead_s > MAX_CLOCK_SKEW_S:
            problem = f"is {ahead_s:.0f} s ahead of the hub's clock: set whichever is wrong"
            return Outage(self._name, now.mono_s, problem)
        if ahead_s >= -self._grace_s:
            if self._stepped_together(now):
                self._claimed, self._through = [], None
                self.gaps = {_FOR_GOOD: (end_wall_s, "has not covered since the clock jumped")}
            self._agreed = now
        if (self.placed_wall_s(now) or now.wall_s) - now.wall_s > MAX_CLOCK_SKEW_S:
            # Strikes passed for older than they were, so their holds ended early or never began.
            self._add_gap(_FOR_GOOD, (now.wall_s, _SET_BACK))
        self._placed = Instant(min(now.wall_s, self.wall_s(now)), now.mono_s)
        join(self._claimed, start_wall_s, end_wall_s, JOIN_S)
        del self._claimed[:-_MOST_SPANS]
        through_wall_s = self._claimed[-1][1]
        # Each end time is converted once, so that a frozen feed's last report cannot look fresh
        # again.
        if self._through is None or through_wall_s > self._through.wall_s:
            self._through = Instant(through_wall_s, min(now.mono_s, now.mono_of(through_wall_s)))
        return self._current_coverage(now)

    def _current_coverage(self, now: Instant) -> Coverage | Outage:
        covered, through = self.covered, self._through
        if not covered or through is None:
            return Outage(self._name, now.mono_s, self._last_gap[1])
        if (behind_s := now.mono_s - through.mono_s) > self._grace_s:
            problem = f"has run {behind_s:.0f} s behind: check the clocks, or raise its delay"
            return Outage(self._name, now.mono_s, problem)
        start_s, (lost_s, cause) = through.mono_of(covered[-1][0]), self._last_gap
        after = cause if covered[-1][0] == lost_s else None
        return Coverage(self._name, start_s, through.mono_s, self._grace_s, whole=True, after=after)
