"""The evidence that a site has lately seen, so that a changed zone can be judged again."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fulmen_core.clock import Instant
from fulmen_core.rules.coverage import SourceCoverage
from fulmen_core.rules.inputs import Coverage, Evidence, EvidenceKind, Input
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.site import Rules
from fulmen_hub.decide.ingest.feed_strikes import FeedStrikes, one_by_one
from fulmen_hub.messages.checkpoint import Checkpoint, SavedEvidence
from fulmen_hub.messages.recall import Recall, Recalled, Stretch

# Fair weather stays under this, so a calm site keeps almost nothing.
WEAKEST_KEPT_V_PER_M = 300.0
MOST_KEPT = 200_000
LOT_S, _MOST_PER_LOT = 30.0, 1000
_CLOCK_STEP_S = 1.0
_MOST_STRETCHES = 20
# Manual holds pass from zone to zone instead, since they may last longer than this log.
_NOT_KEPT = (EvidenceKind.MANUAL_HOLD, EvidenceKind.RELEASE)


@dataclass(slots=True)
class Lot:
    """The evidence of half a minute at most. `zone_ids` has the names that it goes by.

    `working` has the sources that worked whenever a field was read. `coverage` is as it stood at
    `ended_s`, if holds could end then, and none of it counted from before `doubted_s`.
    """

    began_s: float
    zone_ids: Mapping[str, str]
    evidence: list[Evidence | FeedStrikes] = field(default_factory=list)
    count: int = 0
    working: set[str] | None = None
    ended_s: float = math.inf
    coverage: Mapping[str, SourceCoverage] | None = None
    doubted_s: float = -math.inf


class EvidenceLog:
    """Has all the evidence from `since_s` on, and knows how far back the database has it too."""

    def __init__(self, keep_s: float, now: Instant) -> None:
        self.keep_s = keep_s
        self.lots: deque[Lot] = deque()
        self.closed = 0
        """How many lots have ever been added at the end of `lots`."""
        self.to_recall: Recall | None = None
        self._open: Lot | None = None
        self._count, self._was_stored = 0, False
        # At a first start, a feed's past brings its own evidence.
        self._since_s = self._stored_since_s = now.mono_s - keep_s
        self._restored_s = self._checked_s = self._reviewed_s = -math.inf
        self._stretches: list[Stretch] = []

    @property
    def since_s(self) -> float:
        return max(self._since_s, self._restored_s)

    def note(
        self,
        facts: Iterable[Input | FeedStrikes],
        rules: Rules,
        zone_ids: Mapping[str, str],
        now: Instant,
        stored: bool,
        unread: bool,
    ) -> int:
        """Keeps a step's evidence, and returns how much. `stored` says that the database works."""
        now_s, before = now.mono_s, self._count
        if self._was_stored and not stored:
            self._stored_since_s = now_s
        self._was_stored |= stored
        self._note_clock(now)
        for fact in facts:
            if isinstance(fact, Evidence | FeedStrikes):
                if _is_kept(fact):
                    self._keep(fact, rules, zone_ids, now_s)
            elif self._open and self._open.working and not isinstance(fact, Coverage):
                self._open.working.discard(fact.source)
        kept = self._count - before
        if now_s - self._reviewed_s >= LOT_S:
            self._reviewed_s = now_s
            if stored and not unread and self._count:
                self._open = lot = self._open or Lot(now_s, zone_ids)
                lot.coverage, lot.doubted_s = rules.log.copy(), rules.doubted_s
            self.close(now_s)
            self._prune(now_s)
        elif self._count > MOST_KEPT:
            self._prune(now_s)
        return kept

    def close(self, now_s: float) -> None:
        """Ends the lot that is being filled, so that `lots` has everything."""
        if self._open:
            self._open.ended_s = now_s
            self.lots.append(self._open)
            self._open, self.closed = None, self.closed + 1

    def forget(self, now_s: float) -> None:
        """A hold has come whose evidence this hub never saw."""
        self._since_s = self._stored_since_s = now_s

    def saved(self, now_s: float) -> SavedEvidence:
        return SavedEvidence(
            stored_for_s=now_s - self._stored_since_s,
            stretches=[one.moved(-now_s) for one in self._stretches],
        )

    def restore(self, saved: Checkpoint, zone_ids: Mapping[str, str], now_s: float) -> None:
        """Nothing from before now is known, until what `to_recall` asks for has been read."""
        stretches = [one.moved(now_s) for one in saved.evidence.stretches]
        since_s = now_s - saved.evidence.stored_for_s
        self._restored_s, self._stretches = now_s, stretches + self._stretches[-1:]
        self._stored_since_s = max(self._stored_since_s, since_s)
        left_s = saved.desk.out_of_service_for_s
        out = {k: (one.wall_s, now_s + left_s.get(k, 0)) for k, one in saved.desk.taken_out.items()}
        self.to_recall = Recall(stretches, since_s, now_s, zone_ids, out) if stretches else None

    def recall(self, found: Recalled) -> None:
        """Stored evidence counts as if it had come late, at the restore."""
        if (asked := found.asked) is not self.to_recall:
            return
        self.to_recall, self._restored_s = None, found.since_s
        self._count += len(found.evidence)
        for start in reversed(range(0, len(found.evidence), _MOST_PER_LOT)):
            some = found.evidence[start : start + _MOST_PER_LOT]
            self.lots.appendleft(
                Lot(asked.at_s, asked.zone_ids, [*some], len(some), ended_s=asked.at_s)
            )

    def _keep(
        self, fact: Evidence | FeedStrikes, rules: Rules, ids: Mapping[str, str], now_s: float
    ) -> None:
        if self._open and self._open.count >= _MOST_PER_LOT:
            self.close(now_s)
        self._open = lot = self._open or Lot(now_s, ids)
        count = len(fact.strikes) if isinstance(fact, FeedStrikes) else 1
        lot.count, self._count = lot.count + count, self._count + count
        if isinstance(fact, FeedStrikes):
            lot.evidence.append(fact)
            return
        lot.evidence.append(fact if fact.at_s <= now_s else replace(fact, at_s=now_s))
        if fact.kind is EvidenceKind.FIELD and (lot.working is None or now_s > self._checked_s):
            # Looking a second ahead finds each mill that falls overdue before the next look.
            self._checked_s, histories = now_s + 1, rules.log.histories
            names: Iterable[str] = histories if lot.working is None else lot.working
            lot.working = {
                k for k in names if k in histories and not histories[k].problem(self._checked_s)
            }

    def _note_clock(self, now: Instant) -> None:
        last = self._stretches[-1] if self._stretches else None
        if last and abs(now.mono_s - now.wall_s - last.offset_s) <= _CLOCK_STEP_S:
            self._stretches[-1] = Stretch(last.from_wall_s, now.wall_s, last.offset_s)
        else:
            self._stretches.append(Stretch(now.wall_s, now.wall_s, now.mono_s - now.wall_s))

    def _prune(self, now_s: float) -> None:
        oldest_s = now_s - self.keep_s
        self._since_s = max(self._since_s, oldest_s)
        while self.lots and (self.lots[0].ended_s < oldest_s or self._count > MOST_KEPT):
            lot = self.lots.popleft()
            self._count -= lot.count
            self._since_s = max(self._since_s, lot.ended_s)
        self._stored_since_s = max(self._stored_since_s, oldest_s)
        while self._stretches[0].ended_s < oldest_s or len(self._stretches) > _MOST_STRETCHES:
            self._stored_since_s = max(self._stored_since_s, self._stretches.pop(0).ended_s)


def _is_kept(evidence: Evidence | FeedStrikes) -> bool:
    if isinstance(evidence, FeedStrikes):
        return True
    if evidence.kind is EvidenceKind.FIELD:
        return abs(evidence.value) >= WEAKEST_KEPT_V_PER_M
    return evidence.kind not in _NOT_KEPT


def reach_s(zone: Zone, since_s: float, now_s: float) -> float:
    """From when a log that is whole from `since_s` has all that can start a hold in `zone`."""
    return since_s if zone.watch_field_v_per_m >= WEAKEST_KEPT_V_PER_M else now_s


def renamed(lot: Lot, zone_ids: Mapping[str, str]) -> Sequence[Evidence]:
    """The lot's evidence, with what was said of a zone put under the name that it has now."""
    evidence: list[Evidence] = list(one_by_one(lot.evidence, distant=True))
    if not any(one.zone for one in evidence) or lot.zone_ids == zone_ids:
        return evidence
    names = {key: name for name, key in zone_ids.items()}
    return [
        replace(one, zone=names.get(lot.zone_ids.get(one.zone, ""), one.zone)) if one.zone else one
        for one in evidence
    ]
