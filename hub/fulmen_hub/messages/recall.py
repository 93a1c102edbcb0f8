"""Reading back the evidence of the hub that ran before this one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fulmen_core.rules.inputs import Evidence


@dataclass(frozen=True, slots=True)
class Stretch:
    """A time in which a hub ran with no step of its clock. Adding `offset_s` gives monotonic time.

    The time between two runs does not count, as it does not for a hold.
    """

    from_wall_s: float
    to_wall_s: float
    offset_s: float

    @property
    def ended_s(self) -> float:
        return self.to_wall_s + self.offset_s

    def moved(self, by_s: float) -> "Stretch":
        return Stretch(self.from_wall_s, self.to_wall_s, self.offset_s + by_s)


@dataclass(frozen=True, slots=True)
class Recall:
    """What to read, as of the restore at `at_s`. The database is whole from `since_s`."""

    stretches: Sequence[Stretch]
    since_s: float
    at_s: float
    zone_ids: Mapping[str, str]
    out_of_service: Mapping[str, tuple[float, float]]
    """When each source was last taken out, in wall time, and its return, in monotonic time."""


@dataclass(frozen=True, slots=True)
class Recalled:
    """All the evidence from `since_s` on, oldest first."""

    asked: Recall
    evidence: Sequence[Evidence]
    since_s: float
