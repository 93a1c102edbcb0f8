"""What an operator can do. Each action is a stored input of the site's step."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from fulmen_core.alerts import Drill, Level
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.messages import Label, Payload, Text
from fulmen_core.rules.inputs import Evidence, Kind

LONGEST_S = {"hold": 86_400, "drill": 3600, "out_of_service": 30 * 86_400}


class Action(Payload):
    """Without `zone` it is for every zone. `source` is a station, `station/sensor` or a feed."""

    kind: Literal[
        "acknowledge",
        "thunder_heard",
        "hold",
        "release",
        "out_of_service",
        "in_service",
        "drill",
        "end_drill",
    ]
    by: Text = Field(min_length=1)
    zone: Label | None = None
    source: Text | None = None
    duration_s: float | None = Field(default=None, gt=0)
    level: Literal["watch", "warning"] = "warning"
    note: Text = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        longest_s = LONGEST_S.get(self.kind)
        if longest_s and (self.duration_s or math.inf) > longest_s:
            raise ValueError(f"{self.kind} needs duration_s, of at most {longest_s}")
        if self.kind.endswith("_service") and not self.source:
            raise ValueError(f"{self.kind} needs a source")
        return self


class Acknowledgement(Payload):
    by: str
    wall_s: float


class SavedDesk(BaseModel):
    out_of_service_for_s: dict[str, float] = {}
    acknowledged: dict[str, Acknowledgement] = {}


class Desk:
    """The actions that are still in force."""

    def __init__(self, zones: Sequence[str]) -> None:
        self._zones = zones
        self._drills: dict[str, tuple[float, Drill]] = {}
        self.out_of_service_until_s: dict[str, float] = {}
        self.acknowledged: dict[str, Acknowledgement] = {}

    def take(self, action: Action, now: Instant) -> Iterator[Evidence]:
        zones = [action.zone] if action.zone else self._zones
        duration_s = action.duration_s or 0.0
        note = f": {action.note}" if action.note else ""

        def evidence(kind: Kind, text: str) -> Evidence:
            source = f"operator {action.by}"
            return Evidence(source, kind, now.mono_s, duration_s, zone=action.zone, text=text)

        match action.kind:
            case "thunder_heard":
                yield evidence(Kind.THUNDER_HEARD, f"{action.by} heard thunder{note}")
            case "hold":
                yield evidence(Kind.MANUAL_HOLD, f"Held by {action.by}{note}")
            case "release":
                yield evidence(Kind.RELEASE, "")
            case "acknowledge":
                seen = Acknowledgement(by=action.by, wall_s=now.wall_s)
                self.acknowledged |= dict.fromkeys(zones, seen)
            case "out_of_service":
                self.out_of_service_until_s[action.source or ""] = now.mono_s + duration_s
            case "in_service" if action.source in self.out_of_service_until_s:
                until_s = self.out_of_service_until_s[action.source]
                self.out_of_service_until_s[action.source] = min(until_s, now.mono_s)
            case "drill":
                until = to_datetime(now.wall_s + duration_s)
                drill = Drill(level=Level(action.level), until=until, by=action.by)
                self._drills |= dict.fromkeys(zones, (now.mono_s + duration_s, drill))
            case "end_drill":
                self._drills = {k: v for k, v in self._drills.items() if k not in zones}

    def back_in_service_s(self, source: str) -> float:
        out = self.out_of_service_until_s
        if not out:
            return -math.inf
        return max(out.get(name, -math.inf) for name in (source, source.partition("/")[0]))

    def in_service(self, source: str, now_s: float) -> bool:
        return self.back_in_service_s(source) <= now_s

    def drill(self, zone: str, level: Level, now_s: float) -> Drill | None:
        """A drill gives way, for good, to a real watch or warning."""
        if zone in self._drills and (self._drills[zone][0] <= now_s or level.is_alarm):
            del self._drills[zone]
        return self._drills[zone][1] if zone in self._drills else None

    def saved(self, now_s: float) -> SavedDesk:
        left = {name: s - now_s for name, s in self.out_of_service_until_s.items()}
        return SavedDesk(out_of_service_for_s=left, acknowledged=self.acknowledged)

    def restore(self, saved: SavedDesk, now_s: float, down_s: float) -> None:
        for name, left_s in saved.out_of_service_for_s.items():
            self.out_of_service_until_s.setdefault(
                name, now_s + max(min(left_s, 0.0), left_s - down_s)
            )
        self.acknowledged = saved.acknowledged | self.acknowledged
