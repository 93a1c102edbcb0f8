"""Reviewing zones together, so that a second costs what changed in it."""

import math
from collections.abc import Collection, Hashable

from fulmen_core.rules.zone import ZoneRules
from fulmen_core.rules.zone_coverage import Review


class _Cohort:
    """Zones with the same teams, dwell and waits. Their coverage is worked out once."""

    def __init__(self) -> None:
        # Each zone, with the time that coverage must reach before one of its holds may end.
        self.ends_s: dict[ZoneRules, float] = {}
        self._first_end_s = math.inf
        self._due: set[ZoneRules] = set()
        self._review = Review()

    def add(self, zone: ZoneRules) -> None:
        self.ends_s[zone], zone.last_review = math.inf, self._review
        self._due.add(zone)

    def remove(self, zone: ZoneRules) -> None:
        del self.ends_s[zone]
        self._due.discard(zone)

    def review(self, now_s: float, may_fall: bool, unread: bool) -> Collection[ZoneRules]:
        """Returns the zones that it had to look at."""
        anyone = next(iter(self.ends_s))
        if anyone.has_gained(now_s):
            for zone in self.ends_s:
                zone.review(now_s, may_fall, unread)
            return self.ends_s
        was_covered, run = anyone.covered, anyone.current_run(now_s)
        self._review.run, self._review.may_fall = run, may_fall
        if anyone.covered != was_covered:
            self._due.update(self.ends_s)
        elif run and run.through_s >= self._first_end_s:
            self._due.update(zone for zone, end_s in self.ends_s.items() if run.through_s >= end_s)
        if not (due := self._due):
            return ()
        for zone in due:
            zone.review_level(may_fall and not unread)
            self.ends_s[zone] = zone.first_end_s
        self._first_end_s = min(self.ends_s.values())
        # A level that may not fall now is looked at again.
        if may_fall and not unread:
            self._due = set()
        return due


class Cohorts:
    """Does what `ZoneRules.review` would do for every zone.

    A zone is looked at only if it has changed, its coverage has come or gone, or a hold may end.
    """

    def __init__(self) -> None:
        self._cohorts: dict[Hashable, _Cohort] = {}
        self._keys: dict[ZoneRules, Hashable] = {}
        self.changed: set[ZoneRules] = set()

    def review(self, now_s: float, may_fall: bool, unread: bool) -> list[ZoneRules]:
        """Returns the zones that it had to look at."""
        while self.changed:
            self._place(self.changed.pop())
        cohorts = self._cohorts.values()
        return [zone for cohort in cohorts for zone in cohort.review(now_s, may_fall, unread)]

    def _place(self, zone: ZoneRules) -> None:
        if zone in self._keys:
            left = self._cohorts[self._keys[zone]]
            left.remove(zone)
            if not left.ends_s:
                del self._cohorts[self._keys[zone]]
        self._keys[zone] = key = zone.cohort
        if key not in self._cohorts:
            self._cohorts[key] = _Cohort()
        self._cohorts[key].add(zone)
