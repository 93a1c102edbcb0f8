"""A strike feed's reports, placed on the hub's monotonic clock."""

import math
from collections.abc import Iterable, Iterator

from pydantic import Field

from fulmen_core.area import Area
from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_core.messages import MAX_CLOCK_SKEW_S
from fulmen_core.ranges import join
from fulmen_core.rules.coverage import JOIN_S
from fulmen_core.rules.inputs import Coverage, Evidence, Input, Kind, Outage
from fulmen_core.settings import Name, Settings
from fulmen_core.strikes import StrikeReport
from fulmen_core.units import Seconds

# On top of a feed's declared delay, before it is late.
SLACK_S = 60.0
_MOST_GAPS = 100
_MISSED = "sent a report that could not be used: see the hub's faults"


class StrikeFeed(Settings):
    """`area` is what it sees, or None for everywhere. `delay` is how far it usually lags."""

    name: Name
    area: Area | None
    delay_s: Seconds = Field(default=60.0, alias="delay", le=900)

    @property
    def grace_s(self) -> float:
        return self.delay_s + SLACK_S


class FeedLedger:
    """Keeps coverage in the feed's own time, where no step of the hub's clock can close a gap."""

    def __init__(self, feed: StrikeFeed) -> None:
        self._name, self._grace_s = feed.name, feed.grace_s
        self.covered: list[tuple[float, float]] = []
        self._missed_wall_s = -math.inf
        self._through: Instant | None = None
        self._agreed: Instant | None = None

    def hear(self, report: StrikeReport, now: Instant) -> Iterator[Input]:
        for strike in report.strikes:
            wall_s = strike.time.timestamp()
            # If the hub's clock has jumped ahead, a new strike must not pass for an old one.
            at_s = max(now.mono_of(wall_s), (self._agreed or now).mono_of(wall_s))
            yield Evidence(
                self._name,
                Kind.STRIKE,
                at_s,
                place=Place(strike.lat, strike.lon),
                uncertainty_km=strike.uncertainty_km,
                sensor="strike feed",
                in_cloud=strike.in_cloud,
            )
        if report.complete_from and report.complete_through:
            yield self._cover(
                report.complete_from.timestamp(), report.complete_through.timestamp(), now
            )

    def missed(self, now: Instant) -> Outage:
        """A report could not be used. It may have held strikes, whatever later ones vouch for."""
        self._missed_wall_s = max(self._missed_wall_s, (self._agreed or now).wall_of(now.mono_s))
        self.covered = []
        return Outage(self._name, now.mono_s, _MISSED)

    def restore(self, covered: Iterable[tuple[float, float]]) -> None:
        for span in covered:
            join(self.covered, *span, JOIN_S)

    def _stepped_together(self, now: Instant) -> bool:
        """Whether a feed that agrees with the hub's clock also agreed with it before it jumped.

        Its earlier intervals are then in another time, and its new ones may span the jump.
        """
        jump_s = now.wall_s - (self._agreed or now).wall_of(now.mono_s)
        latest_s = self.covered[-1][1] if self.covered else self._missed_wall_s
        return max(abs(jump_s), latest_s - now.wall_s) > self._grace_s + MAX_CLOCK_SKEW_S

    def _cover(self, start_wall_s: float, end_wall_s: float, now: Instant) -> Coverage | Outage:
        ahead_s = end_wall_s - now.wall_s
        if ahead_s > MAX_CLOCK_SKEW_S:
            problem = f"is {ahead_s:.0f} s ahead of the hub's clock: set whichever is wrong"
            return Outage(self._name, now.mono_s, problem)
        if ahead_s >= -self._grace_s:
            if self._stepped_together(now):
                self.covered, self._through, self._missed_wall_s = [], None, end_wall_s
            self._agreed = now
        if end_wall_s < self._missed_wall_s:
            return Outage(self._name, now.mono_of(self._missed_wall_s), _MISSED)
        join(self.covered, max(start_wall_s, self._missed_wall_s), end_wall_s, JOIN_S)
        del self.covered[:-_MOST_GAPS]
        since_wall_s, through_wall_s = self.covered[-1]
        # Placed once, so that a frozen feed's last word cannot become fresh again.
        if self._through is None or through_wall_s > self._through.wall_s:
            self._through = Instant(through_wall_s, min(now.mono_s, now.mono_of(through_wall_s)))
        start_s, end_s = self._through.mono_of(since_wall_s), self._through.mono_s
        return Coverage(self._name, start_s, end_s, self._grace_s, whole=True)
