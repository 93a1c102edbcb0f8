"""What an operator can do. Each action is a stored input of the site's step."""

import math
import secrets
from typing import Literal, Self

from pydantic import Field, model_validator

from fulmen_core.messages import Label, Payload, Text

LONGEST_S = {"hold": 86_400, "drill": 3600, "out_of_service": 30 * 86_400}


class Action(Payload):
    """An operator's action, for one `zone`, for the `zones` that a `group` had then, or for all.

    `source` is a station, `station/sensor` or a feed. A hold is known by its `id`. A release ends
    the `hold` that it names, or else its author's own holds. The hub lists those in `ended`, with
    their owners.
    """

    id: Label = Field(default_factory=lambda: secrets.token_hex(6))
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
    group: Text | None = None
    zones: tuple[Label, ...] = ()
    source: Text | None = None
    duration_s: float | None = Field(default=None, gt=0)
    level: Literal["watch", "warning"] = "warning"
    note: Text = ""
    hold: Label | None = None
    ended: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        longest_s = LONGEST_S.get(self.kind)
        if longest_s and (self.duration_s or math.inf) > longest_s:
            raise ValueError(f"{self.kind} needs duration_s, of at most {longest_s}")
        if self.kind.endswith("_service") and not self.source:
            raise ValueError(f"{self.kind} needs a source")
        if self.hold and self.kind != "release":
            raise ValueError("only a release names a hold")
        if bool(self.group) != bool(self.zones) or (self.zone and self.group):
            raise ValueError("give a zone, or a group that has zones, but not both")
        return self

    @property
    def named(self) -> tuple[str, ...]:
        """The zones that it is for. It is for all of them if it names none."""
        return (self.zone,) if self.zone else self.zones


class Acknowledgement(Payload):
    by: str
    wall_s: float


class TakenOut(Payload):
    """Who last took a source out of service, when and why."""

    by: str
    note: str
    wall_s: float
