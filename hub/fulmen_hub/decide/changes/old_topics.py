"""What is published under a name that no zone has any more, for sirens that still follow it."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fulmen_core.alerts import STATE_LIFETIME_S, STATE_REPEAT_S, Level, Reason, ZoneEvent, ZoneState
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.rules.triggers import Trigger
from fulmen_core.rules.zone import reason_for
from fulmen_hub.decide.announcer import FEW_STATES, Announcer
from fulmen_hub.decide.changes.succession import Succession, dated
from fulmen_hub.messages.actions import LONGEST_S
from fulmen_hub.messages.checkpoint import RemovedZone

OLD_NAME_S = 30 * 86_400.0
# A removed zone is remembered for as long as a hold can last, in case it is put back.
REMOVED_S = LONGEST_S["hold"]
# The last word is repeated for this long, since any one message may be lost.
CLOSING_S = 60.0
_GONE = "No zone has this name any more, so nothing is watched here"


@dataclass(slots=True)
class _Topic:
    zone_id: str
    until_s: float
    level: Level | None = None
    since_wall_s: float | None = None
    said_s: float = -math.inf
    quiet_s: float = math.inf


@dataclass(slots=True)
class _Removed:
    zone: RemovedZone
    removed_s: float
    holds: list[Trigger]

    def ends_s(self, hold: Trigger) -> float:
        """No coverage will end it, so it lasts as long as it could have needed to."""
        return hold.until_s if hold.hold else max(hold.until_s, self.removed_s + hold.dwell_s)


class OldTopics:
    """A renamed zone is published under its old name too. A removed zone keeps its alarm there.

    When either ends, the topic says `unknown` and falls silent.
    """

    def __init__(self, site: str, zone_ids: Mapping[str, str]) -> None:
        self._site, self._names = site, {key: name for name, key in zone_ids.items()}
        self._topics: dict[str, _Topic] = {}
        self._removed: dict[str, _Removed] = {}

    @classmethod
    def after(cls, site: str, change: Succession, saved_wall_s: float, now_s: float) -> "OldTopics":
        old, saved = cls(site, change.ids), change.saved
        removed = dict(saved.removed)
        topics = {k: _Topic(key, now_s + left_s) for k, (key, left_s) in saved.old_topics.items()}
        for name, zone in saved.zones.items():
            key = change.saved_ids[name]
            topics[name] = _Topic(key, now_s + OLD_NAME_S)
            if key not in change.names:
                removed[key] = RemovedZone(**dict(zone), name=name)
        old._topics = {name: topic for name, topic in topics.items() if name not in change.ids}
        for key, gone in removed.items():
            if key not in change.names:
                holds = [replace(h, at_s=h.at_s + now_s) for h in dated(gone.holds, saved_wall_s)]
                old._removed[key] = _Removed(gone, now_s - gone.removed_for_s, holds)
        return old

    def __contains__(self, name: object) -> bool:
        return name in self._topics

    @property
    def former_names(self) -> dict[str, str]:
        """The present name of each renamed zone, by its old names."""
        ids = {name: topic.zone_id for name, topic in self._topics.items()}
        return {name: self._names[key] for name, key in ids.items() if key in self._names}

    def adopt(self, state: ZoneState, holds: list[Trigger], now_s: float) -> None:
        """Ends a topic that another hub left behind, once these holds have run out."""
        self._topics[state.zone] = _Topic(state.zone, now_s)
        if state.zone not in self._names:
            zone = RemovedZone(
                name=state.zone,
                level=state.level,
                since_wall_s=state.since.timestamp(),
                holds=[],
                sheltering=state.sheltering and bool(holds),
            )
            self._removed[state.zone] = _Removed(zone, now_s, holds)

    def release(self, hold_ids: Collection[str]) -> None:
        for removed in self._removed.values():
            removed.holds = [hold for hold in removed.holds if hold.hold not in hold_ids]

    def retry(self, name: str) -> None:
        """A state could not be sent, so the topic may not fall silent yet."""
        if topic := self._topics.get(name):
            topic.quiet_s = math.inf

    def saved_topics(self, now_s: float) -> dict[str, tuple[str, float]]:
        return {name: (one.zone_id, one.until_s - now_s) for name, one in self._topics.items()}

    def saved_zones(self, now_s: float) -> dict[str, RemovedZone]:
        return {
            key: one.zone.model_copy(
                update={
                    "removed_for_s": now_s - one.removed_s,
                    "holds": [replace(hold, at_s=hold.at_s - now_s) for hold in one.holds],
                }
            )
            for key, one in self._removed.items()
        }

    def step(
        self, states: Iterable[ZoneState], announcer: Announcer, now: Instant, real: Instant
    ) -> Iterator[ZoneState]:
        """The states to publish beside those of the zones."""
        for key, removed in list(self._removed.items()):
            if removed.holds:
                removed.holds = [one for one in removed.holds if now.mono_s < removed.ends_s(one)]
            elif now.mono_s - removed.removed_s > REMOVED_S:
                del self._removed[key]
        by_name = {state.zone: state for state in states} if self._topics else {}
        due = []
        for name, topic in list(self._topics.items()):
            if topic.zone_id in self._names:
                if state := by_name.get(self._names[topic.zone_id]):
                    yield state.model_copy(update={"zone": name})
                    topic.level = state.level
                    if now.mono_s > topic.until_s and not (
                        state.level.is_alarm or state.sheltering
                    ):
                        topic.zone_id = ""
            elif real.mono_s >= topic.quiet_s:
                del self._topics[name]
            elif real.mono_s - topic.said_s >= STATE_REPEAT_S:
                due.append((name, topic))
        for name, topic in sorted(due, key=lambda one: one[1].said_s)[:FEW_STATES]:
            yield self._ending(name, topic, announcer.next_seq(), now, real)

    def _ending(self, name: str, topic: _Topic, seq: int, now: Instant, real: Instant) -> ZoneState:
        removed = self._removed.get(topic.zone_id)
        holds: Sequence[Trigger] = removed.holds if removed else ()
        holds = sorted(holds, key=lambda hold: (hold.level.rank, hold.at_s), reverse=True)
        level, version = holds[0].level if holds else Level.UNKNOWN, ""
        if removed:
            version = removed.zone.version
            if topic.since_wall_s is None:
                topic.level, topic.since_wall_s = removed.zone.level, removed.zone.since_wall_s
        previous, topic.level, topic.said_s = topic.level, level, real.mono_s
        if level is not previous or topic.since_wall_s is None:
            topic.since_wall_s = now.wall_s
        if not holds:
            topic.quiet_s = min(topic.quiet_s, real.mono_s + CLOSING_S)
        gone = Reason(rule="zone_gone", text=_GONE, source="settings", config=version)
        state = ZoneState(
            site=self._site,
            zone=name,
            level=level,
            since=to_datetime(topic.since_wall_s),
            issued_at=to_datetime(now.wall_s),
            valid_until=to_datetime(real.wall_s + STATE_LIFETIME_S),
            earliest_clear=None,
            reasons=[*(reason_for(hold, version, now) for hold in holds), gone],
            seq=seq,
            covered=False,
            mills_only=False,
            sheltering=bool(removed and removed.zone.sheltering),
        )
        return state if level is previous else ZoneEvent(**dict(state), previous=previous)
