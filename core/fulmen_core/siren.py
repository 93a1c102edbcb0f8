"""What a siren reports back to the hub."""

from typing import Literal

from pydantic import Field

from fulmen_core import topics
from fulmen_core.alerts import Level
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


def status_topic(site: str, name: str) -> str:
    return topics.site(site, f"siren/{name}/status")
