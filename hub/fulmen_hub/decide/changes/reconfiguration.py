"""Bringing new settings into force in a running site.

The new rules are built and caught up beside the running ones, a little in each step. Nothing of the
running site is altered until all is ready, so a failure leaves it as it was.
"""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from fulmen_core.clock import Instant
from fulmen_core.rules.coverage import JOIN_S, SourceCoverage
from fulmen_core.rules.mills import LONGEST_GRACE_S
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.sifting import Sifter
from fulmen_core.rules.site import Rules
from fulmen_core.rules.teams import nearby_sources
from fulmen_core.rules.zone import ZoneRules
from fulmen_hub.decide import checkpoint
from fulmen_hub.decide.changes.evidence_log import Lot, reach_s, renamed
from fulmen_hub.decide.changes.old_topics import OldTopics
from fulmen_hub.decide.changes.sights import Era, Sights
from fulmen_hub.decide.changes.succession import Succession
from fulmen_hub.decide.ingest.intake import Intake
from fulmen_hub.decide.overrides import OperatorOverrides
from fulmen_hub.messages.inputs import STORE
from fulmen_hub.settings.feeds import look_back_s
from fulmen_hub.settings.hub import HubConfig

if TYPE_CHECKING:
    from fulmen_hub.decide.site import Site

log = logging.getLogger(__name__)

# Work is counted in pieces of evidence tried on one zone. A step's share takes about 10 ms.
WORK_PER_STEP = 2000
_TO_BUILD_A_ZONE, _TO_ADD_A_SOURCE, _TO_REVIEW_A_ZONE = 30, 20, 4
_JUDGED_AT_ONCE = 250
# Stands for a mill that was working. It covers no time.
_WORKING = SourceCoverage([(-math.inf, -math.inf)], due_s=math.inf)


class Reconfiguration:
    """One change. It may be made on any thread. `problem` says why it did not take effect."""

    def __init__(self, config: HubConfig) -> None:
        self.config = config
        self.ended = False
        self.problem: str | None = None
        self._slowest_s = max([LONGEST_GRACE_S, *(feed.grace_s for feed in config.strike_feeds)])
        self._zones: dict[str, ZoneRules] = {}
        self._overrides = OperatorOverrides(self._zones)
        self._intake, self._sights = Intake(config, self._overrides), Sights(config)
        self._work: Iterator[int | None] | None = None
        self._now, self._owed = Instant(0.0, 0.0), 0
        self._nearby = nearby_sources(config.zones, config.sources)

    @classmethod
    def after_recall(cls, site: "Site", now_s: float) -> "Reconfiguration | None":
        """The change that is under way, or else one to the same settings if a zone would gain."""
        if site.change:
            site.change.begin_again()
            return site.change
        gains = (
            is_judged_again(one.zone, one.zone, one.evidence_since_s, site.evidence.since_s, now_s)
            for one in site.rules.zones.values()
        )
        return cls(site.config) if any(gains) else None

    def begin_again(self) -> None:
        """The site has learnt more of its past."""
        self._work = None

    def step(self, site: "Site", now: Instant, arrived: int, *, unread: bool) -> None:
        """Does a step's share of the work, and switches the site to the new settings if it can."""
        try:
            # A strike that is still waiting was sorted by its distance from the old zones.
            if self._advance(site, now, arrived) and not (unread or site.busy):
                self._switch(site, now)
                self.ended = True
        except Exception as error:
            log.exception("new settings could not be taken")
            self.problem = f"the new settings could not be taken, so the old ones run on: {error}"
            self.ended = True

    def _advance(self, site: "Site", now: Instant, arrived: int) -> bool:
        """Says whether the new rules have caught up.

        Twice the evidence that has just `arrived` is judged besides, so a storm cannot outrun it.
        """
        self._now, self._owed = now, 2 * arrived
        self._work = self._work or self._prepare(site)
        left = WORK_PER_STEP
        while left > 0:
            if (done := next(self._work)) is None:
                return True
            left -= done
        return False

    def _switch(self, site: "Site", now: Instant) -> None:
        config, rules, now_s = self.config, self._rules, now.mono_s
        change = Succession(checkpoint.saved_zones(site, now_s), config.zones)
        self._sights.begin(now_s)
        for name, zone in rules.zones.items():
            before = site.rules.zones.get(change.old_names.get(name, ""))
            zone.carry_on(before, judged_again=name in self._judged_again)
            zone.counts_since_s = {k: era.until_s for k, era in self._blind[name].items()}
        change.carry_waits(rules.zones, now_s)
        change.carry_holds(rules.zones, now.wall_s, now_s)
        for zone in self._judged_again.values():
            reached_s = reach_s(zone.zone, site.evidence.since_s, now_s)
            zone.evidence_since_s = min(zone.evidence_since_s, reached_s)
        rules.log.histories = self._running_coverage(site)
        self._zones.update(rules.zones)
        checkpoint.restore_overrides(self._overrides, site.overrides.saved(now_s), change, now_s)
        self._intake.take_over(site.intake, now)
        outages = list(self._overrides.outages(rules.log.histories, now_s))
        rules.step(outages, now_s, may_fall=STORE not in site.faults, urgent=True)
        announcer = site.announcer.successor(rules.zones, change.old_names)
        old_topics = OldTopics.after(config.site, change, now.wall_s, now_s)
        keep_s, gone = look_back_s(config.zones), site.intake.feeds.keys() - self._intake.feeds
        site.evidence.close(now_s)

        site.config, site.zone_ids, site.rules, site.sights = (
            config,
            change.ids,
            rules,
            self._sights,
        )
        site.overrides, site.intake, site.announcer = self._overrides, self._intake, announcer
        site.old_topics, site.evidence.keep_s = old_topics, keep_s
        for fault in ("unlisted", *(f"feed {name} input" for name in gone)):
            site.faults.set(fault, None)

    def _prepare(self, site: "Site") -> Iterator[int | None]:
        """Yields the work done since the last yield, or None whenever there is none left."""
        config, now_s = self.config, self._now.mono_s
        saved = checkpoint.saved_zones(site, now_s)
        change = Succession(saved, config.zones)
        self._rules = Rules([], config.sources)
        self._sights.follow(saved.sights, now_s)
        self._blind: dict[str, dict[str, Era]] = {}
        self._judged_again: dict[str, ZoneRules] = {}
        for zone, nearby in zip(config.zones, self._nearby, strict=True):
            rules = self._rules.add(zone, nearby)
            change.require(rules)
            self._blind[zone.name] = self._sights.blind(zone)
            before = site.rules.zones.get(change.old_names.get(zone.name, ""))
            if not before or is_judged_again(
                zone, before.zone, before.evidence_since_s, site.evidence.since_s, now_s
            ):
                self._judged_again[zone.name] = rules
            yield _TO_BUILD_A_ZONE + _TO_ADD_A_SOURCE * len(nearby)
        self._sifter = Sifter(list(self._judged_again.values()))
        for lot in self._lots(site):
            yield from self._judge(lot, change.ids) if lot else [None]

    def _lots(self, site: "Site") -> Iterator[Lot | None]:
        """Every lot, then each new one as it comes, with None whenever there is no other."""
        kept, taken = site.evidence, -math.inf
        while True:
            kept.close(self._now.mono_s)
            count, taken = min(len(kept.lots), kept.closed - taken), kept.closed
            lots = list(itertools.islice(reversed(kept.lots), int(count)))[::-1]
            yield from lots if lots and self._judged_again else [None]

    def _judge(self, lot: Lot, zone_ids: Mapping[str, str]) -> Iterator[int]:
        coverage, zones = self._rules.log, self._judged_again.values()
        coverage.histories = defaultdict(SourceCoverage, dict.fromkeys(lot.working or (), _WORKING))
        evidence = renamed(lot, zone_ids)
        for start in range(0, len(evidence), _JUDGED_AT_ONCE):
            some = evidence[start : start + _JUDGED_AT_ONCE]
            work, owed = self._sifter.give(some, lot.began_s), self._owed > 0
            self._owed -= len(some)
            yield 0 if owed else work
        # A source that is new keeps no hold going from before its time. It is taken to have been as
        # slow as any, so that a hold is dropped only once every source must have got past it.
        assumed = SourceCoverage([(-math.inf, lot.ended_s - self._slowest_s)], due_s=math.inf)
        coverage.histories = defaultdict(lambda: assumed, lot.coverage or {})
        for rules in zones if lot.coverage else ():
            if rules.first_end_s < math.inf or rules.sheltering:
                rules.wait_a_dwell(lot.doubted_s)
                rules.review(lot.ended_s, may_fall=True)
                yield _TO_REVIEW_A_ZONE

    def _running_coverage(self, site: "Site") -> dict[str, SourceCoverage]:
        running = site.rules.log.histories
        histories = {
            one.name: running.get(one.name, SourceCoverage()) for one in self.config.sources
        }
        polled = {feed.name: feed.polled for feed in site.config.strike_feeds}
        for feed in self.config.strike_feeds:
            if polled.get(feed.name, feed.polled) != feed.polled:
                # Its messages now come another way, and nothing would end a hold-up of the old one.
                histories[feed.name] = SourceCoverage()
        return histories


def is_judged_again(
    zone: Zone, before: Zone, seen_since_s: float, kept_since_s: float, now_s: float
) -> bool:
    """Whether evidence that the site has kept may start a hold that the zone does not have."""
    changed = (zone.criteria, zone.forecast_warns) != (before.criteria, before.forecast_warns)
    return changed or reach_s(zone, kept_since_s, now_s) < seen_since_s - JOIN_S
