"""The rules for all the zones that share a set of sources."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fulmen_core.rules.coverage import CoverageLog
from fulmen_core.rules.inputs import Covering, Evidence, EvidenceKind, Input, Source
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.sifting import by_zone
from fulmen_core.rules.zone import ZoneRules


class Rules:
    """The rules of every zone.

    With `timed`, holds end by time alone and need no coverage. That suits a station's local rule,
    since its hub checks coverage.
    """

    def __init__(
        self, zones: Sequence[Zone], sources: Sequence[Source], *, timed: bool = False
    ) -> None:
        self._sources, self._timed = sources, timed
        self._present = sorted({source.kind for source in sources}) or list(Covering)
        self.log = CoverageLog(sources, 0.0)
        self.zones: dict[str, ZoneRules] = {}
        self._weakest_v_per_m, self._reviewed_s = math.inf, -math.inf
        for zone in zones:
            self.add(zone)

    def add(self, zone: Zone) -> ZoneRules:
        requires = [] if self._timed else zone.requires or self._present
        self.zones[zone.name] = rules = ZoneRules(zone, self._sources, requires, self.log)
        self.log.keep_s = max(self.log.keep_s, 2 * zone.dwell_s, 2 * (zone.field_dwell_s or 0))
        self._weakest_v_per_m = min(self._weakest_v_per_m, zone.watch_field_v_per_m)
        return rules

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
        concerning = by_zone(evidence)
        for rules in self.zones.values():
            for item in concerning(rules.zone):
                rules.take(item, now_s)
            if due:
                rules.review(now_s, may_fall, unread)
