"""The rules for all the zones that share a set of sources."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from fulmen_core.rules.cohorts import Cohorts
from fulmen_core.rules.coverage import CoverageLog
from fulmen_core.rules.inputs import Covering, Evidence, EvidenceKind, Input, Source
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.sifting import Sifter
from fulmen_core.rules.teams import nearby_sources
from fulmen_core.rules.zone import ZoneRules


class Rules:
    """The rules of every zone. A step costs what it changes, however many zones there are.

    With `timed`, holds end by time alone and need no coverage. That suits a station's local rule,
    since its hub checks coverage.
    """

    def __init__(
        self, zones: Sequence[Zone], sources: Sequence[Source], *, timed: bool = False
    ) -> None:
        self._timed = timed
        self._present = sorted({source.kind for source in sources}) or list(Covering)
        self.log = CoverageLog(sources, 0.0)
        self.zones: dict[str, ZoneRules] = {}
        self.changed: set[str] = set()
        """Gains each zone whose level, `covered` or kinds of hold may have changed."""
        self._cohorts = Cohorts()
        self._sifter: Sifter | None = None
        self._weakest_v_per_m, self._reviewed_s = math.inf, -math.inf
        for zone, nearby in zip(zones, nearby_sources(zones, sources), strict=True):
            self.add(zone, nearby)

    def add(self, zone: Zone, nearby: Sequence[Source]) -> ZoneRules:
        """`nearby` is what `nearby_sources` gives for the zone."""
        requires = [] if self._timed else zone.requires or self._present
        self.zones[zone.name] = rules = ZoneRules(zone, nearby, requires, self.log)
        rules.on_change, self._sifter = partial(self._note_change, rules), None
        rules.on_change()
        self.log.keep_s = max(self.log.keep_s, 2 * zone.dwell_s, 2 * (zone.field_dwell_s or 0))
        self._weakest_v_per_m = min(self._weakest_v_per_m, zone.watch_field_v_per_m)
        return rules

    def _note_change(self, rules: ZoneRules) -> None:
        self._cohorts.changed.add(rules)
        self.changed.add(rules.zone.name)

    @property
    def memory_s(self) -> float:
        return self.log.keep_s

    @property
    def doubted_s(self) -> float:
        """The last time at which any zone may have missed a trigger."""
        return max(rules.judging_since_s for rules in self.zones.values())

    def step(
        self,
        inputs: Iterable[Input],
        now_s: float,
        *,
        may_fall: bool = True,
        unread: bool = False,
        urgent: bool = False,
    ) -> None:
        """Levels rise at once. They fall only when coverage is judged, which is once a second.

        With `urgent`, coverage is judged in this step. No level falls while the caller has `unread`
        input.
        """
        evidence = []
        for item in inputs:
            if not isinstance(item, Evidence):
                self.log.record(item, now_s)
            elif item.kind is not EvidenceKind.FIELD or abs(item.value) >= self._weakest_v_per_m:
                evidence.append(item if item.at_s <= now_s else replace(item, at_s=now_s))
        released = any(item.kind is EvidenceKind.RELEASE for item in evidence)
        due = urgent or released or math.floor(now_s) > self._reviewed_s
        self._reviewed_s = math.floor(now_s)
        if evidence or due:
            self.log.now_s = now_s
        if evidence:
            self._sifter = self._sifter or Sifter(list(self.zones.values()))
            self._sifter.give(evidence, now_s)
        if due:
            reviewed = self._cohorts.review(now_s, may_fall, unread)
            self.changed.update(rules.zone.name for rules in reviewed)
