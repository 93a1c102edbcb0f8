"""What a siren and the hub say to each other, beside the zone's state."""

from typing import Literal

from pydantic import AwareDatetime, Field

from fulmen_core import topics
from fulmen_core.alerts import STATE_LIFETIME_S, Level
from fulmen_core.messages import Elapsed, Label, Message, Payload, Text

MOST_SOUNDED = 10
Signal = Literal["alarm", "drill", "all_clear"]


class Sounded(Payload):
    id: Label
    signal: Signal
    age_s: Elapsed = Field(description="Since the horn was switched on.")


class SirenStatus(Message):
    """A siren sends this whenever its horn or strobe switches, and every five seconds."""

    site: Label
    siren: Label
    zone: Label
    level: Level = Field(description="As the siren believes it: unknown when the hub is silent.")
    horn: bool = Field(description="As read back from the pin.")
    strobe: bool = Field(description="As read back from the pin.")
    sounded: list[Sounded] = Field(
        max_length=MOST_SOUNDED, description="The latest signals, repeated so that none is lost."
    )
    problem: Text | None = None
    quiet: bool | None = Field(
        default=None, description="Whether it is outside its hours. Null if it hears of none."
    )
    withheld: list[Sounded] = Field(
        default=[],
        max_length=MOST_SOUNDED,
        description="The latest alarms that it did not sound, being outside its hours.",
    )


class SirenHours(Message):
    """The hub sends this every two seconds to a siren that has a schedule."""

    quiet_for_s: float = Field(
        ge=0,
        le=STATE_LIFETIME_S,
        description="How long after this arrives the horn may stay silent. 0 within its hours.",
    )
    issued_at: AwareDatetime | None = Field(
        default=None, description="It tells a new message from a slower broker's copy of an old."
    )


def hours_topic(site: str, name: str) -> str:
    return topics.site(site, f"siren/{name}/hours")


def status_topic(site: str, name: str) -> str:
    return topics.site(site, f"siren/{name}/status")
