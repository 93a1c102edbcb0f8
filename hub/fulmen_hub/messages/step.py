"""What comes out of a site's step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fulmen_core.alerts import ZoneEvent, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.messages import Detection, Readings
from fulmen_hub.messages.inputs import Recorded, Unreadable
from fulmen_hub.messages.located import Flash
from fulmen_hub.settings.hub import HubConfig


class BootStart(NamedTuple):
    """When a station's uptime was zero, by the hub's clock.

    If that has proved earlier than was thought, stored messages move up from `moved_from` on.
    """

    wall_s: float
    moved_from: int | None = None

    def after(self, earlier: "BootStart | None") -> "BootStart":
        """This start, with any move that an earlier one has still to make."""
        if earlier is None or earlier.moved_from is None:
            return self
        own = earlier.moved_from if self.moved_from is None else self.moved_from
        return BootStart(self.wall_s, min(own, earlier.moved_from))


@dataclass(slots=True)
class StepResult:
    """What to publish, store and acknowledge after a step.

    `states` includes the events. `measured` includes repeats, which need their ack again. `greeted`
    has the stations whose health message arrived. `boots` places `measured` in time, by station
    and boot.
    """

    now: Instant
    states: list[ZoneState] = field(default_factory=list)
    events: list[ZoneEvent] = field(default_factory=list)
    boots: dict[tuple[str, str], BootStart] = field(default_factory=dict)
    measured: list[Readings | Detection] = field(default_factory=list)
    recorded: list[Recorded] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    greeted: list[str] = field(default_factory=list)
    flashes: list[Flash] = field(default_factory=list)
    zone_ids: Mapping[str, str] = field(default_factory=dict)
    """By name. Until the checkpoint has been read, a zone renamed by hand has a provisional id."""
    settings: HubConfig | None = None
    """Set in the step in which settings took effect, and in the one that read the checkpoint."""
    old_topics: list[ZoneState] = field(default_factory=list)
    """States and events to publish under names that no zone has any more."""
