"""What comes out of a site's step."""

from dataclasses import dataclass, field

from fulmen_core.alerts import ZoneEvent, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.messages import Detection, Readings
from fulmen_hub.messages.inputs import Recorded, Unreadable
from fulmen_hub.messages.located import Flash


@dataclass(slots=True)
class StepResult:
    """What to publish, store and acknowledge after a step.

    `states` includes the events. `measured` includes repeats, which need their ack again. `greeted`
    has the stations whose health message arrived.
    """

    now: Instant
    states: list[ZoneState] = field(default_factory=list)
    events: list[ZoneEvent] = field(default_factory=list)
    measured: list[Readings | Detection] = field(default_factory=list)
    recorded: list[Recorded] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    greeted: list[str] = field(default_factory=list)
    flashes: list[Flash] = field(default_factory=list)
