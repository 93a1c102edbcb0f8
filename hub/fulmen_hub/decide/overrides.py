"""Applying operators' actions: holds, drills, acknowledgements and sources out of service."""

import math
from collections.abc import Iterable, Iterator, Mapping

from fulmen_core.alerts import Drill, Level
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.rules.inputs import Evidence, EvidenceKind, Outage
from fulmen_core.rules.zone import ZoneRules
from fulmen_hub.messages.actions import Acknowledgement, Action, TakenOut
from fulmen_hub.messages.checkpoint import SavedOverrides

_OPERATOR = "operator "


class OperatorOverrides:
    """The actions that are still in force."""

    def __init__(self, zones: Mapping[str, ZoneRules]) -> None:
        self._zones = zones
        self._drills: dict[str, tuple[float, Drill]] = {}
        self._redrilled: set[str] = set()
        self._drill_ends_s = -math.inf
        self.out_of_service_until_s: dict[str, float] = {}
        self.taken_out: dict[str, TakenOut] = {}
        self.acknowledged: dict[str, Acknowledgement] = {}

    def resolved(self, action: Action) -> Action:
        """Fills in which holds a release ends. Any other action is returned as it is."""
        if action.kind != "release":
            return action
        named = set(action.named)
        ended = {
            hold.hold: hold.source.removeprefix(_OPERATOR)
            for name, rules in self._zones.items()
            for hold in rules.holds.values()
            if hold.hold
            and (name in named or not named)
            and (hold.hold == action.hold if action.hold else hold.source == _OPERATOR + action.by)
        }
        return action.model_copy(update={"ended": ended})

    def take(self, action: Action, now: Instant) -> Iterator[Evidence]:
        zones = set(action.named or self._zones)
        duration_s = action.duration_s or 0.0
        note = f": {action.note}" if action.note else ""

        def evidence(kind: EvidenceKind, text: str, hold: str | None = None) -> list[Evidence]:
            source, at_s = _OPERATOR + action.by, now.mono_s
            return [
                Evidence(source, kind, at_s, duration_s, zone=zone, text=text, hold=hold)
                for zone in action.named or (None,)
            ]

        match action.kind:
            case "thunder_heard":
                yield from evidence(EvidenceKind.THUNDER_HEARD, f"{action.by} heard thunder{note}")
            case "hold":
                yield from evidence(
                    EvidenceKind.MANUAL_HOLD, f"Held by {action.by}{note}", action.id
                )
            case "release":
                for hold in action.ended:
                    yield from evidence(EvidenceKind.RELEASE, "", hold)
            case "acknowledge":
                seen = Acknowledgement(by=action.by, wall_s=now.wall_s)
                self.acknowledged |= dict.fromkeys(zones, seen)
            case "out_of_service":
                source = action.source or ""
                self.out_of_service_until_s[source] = now.mono_s + duration_s
                self.taken_out[source] = TakenOut(by=action.by, note=action.note, wall_s=now.wall_s)
            case "in_service" if action.source in self.out_of_service_until_s:
                until_s = self.out_of_service_until_s[action.source]
                self.out_of_service_until_s[action.source] = min(until_s, now.mono_s)
            case "drill":
                until = to_datetime(now.wall_s + duration_s)
                drill = Drill(level=Level(action.level), until=until, by=action.by)
                self._drills |= dict.fromkeys(zones, (now.mono_s + duration_s, drill))
                self._redrilled |= zones
            case "end_drill":
                self._drills = {k: v for k, v in self._drills.items() if k not in zones}
                self._redrilled |= zones

    def back_in_service_s(self, source: str) -> float:
        out = self.out_of_service_until_s
        if not out:
            return -math.inf
        return max(out.get(name, -math.inf) for name in (source, source.partition("/")[0]))

    def in_service(self, source: str, now_s: float) -> bool:
        return self.back_in_service_s(source) <= now_s

    def outages(self, sources: Iterable[str], now_s: float) -> Iterator[Outage]:
        """Tells the rules which of these sources give no coverage because they were taken out."""
        for source in sources:
            if not self.in_service(source, now_s):
                yield Outage(source, now_s, "is out of service")

    def changed_drills(self, now_s: float) -> set[str]:
        """The zones whose drill may have begun or ended since the last call."""
        changed, self._redrilled = self._redrilled, set()
        if changed or now_s >= self._drill_ends_s:
            ends_s = {zone: end_s for zone, (end_s, _) in self._drills.items()}
            changed.update(zone for zone, end_s in ends_s.items() if end_s <= now_s)
            self._drill_ends_s = min((s for s in ends_s.values() if s > now_s), default=math.inf)
        return {zone for zone in changed if zone in self._zones}

    def drill(self, zone: str, level: Level, now_s: float) -> Drill | None:
        """The zone's drill, if one is running. A real watch or warning ends it for good."""
        if zone in self._drills and (self._drills[zone][0] <= now_s or level.is_alarm):
            del self._drills[zone]
        return self._drills[zone][1] if zone in self._drills else None

    def saved(self, now_s: float) -> SavedOverrides:
        left = {name: s - now_s for name, s in self.out_of_service_until_s.items()}
        drills = {zone: (s - now_s, drill) for zone, (s, drill) in self._drills.items()}
        return SavedOverrides(
            out_of_service_for_s=left,
            taken_out=self.taken_out,
            acknowledged=self.acknowledged,
            drills=drills,
        )

    def restore(
        self, saved: SavedOverrides, now_s: float, down_s: float, heirs: Mapping[str, list[str]]
    ) -> None:
        """`heirs` maps each saved zone to the zones that inherit its drill."""
        for old, (left_s, drill) in saved.drills.items():
            for zone in heirs.get(old, ()):
                self._drills.setdefault(zone, (now_s + left_s - down_s, drill))
                self._redrilled.add(zone)
        for name, left_s in saved.out_of_service_for_s.items():
            self.out_of_service_until_s.setdefault(
                name, now_s + max(min(left_s, 0.0), left_s - down_s)
            )
        self.taken_out = saved.taken_out | self.taken_out
        self.acknowledged = saved.acknowledged | self.acknowledged
