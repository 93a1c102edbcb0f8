"""What routing decides, the queue keeps and the wording puts into words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fulmen_core.alerts import ZoneState
from fulmen_hub.messages.notice import NoticeKind

# A target's name and a subject: "zone/<id>", "drill/<id>" or "faults".
Line = tuple[str, str]
# The keys of a line's last notice, when no all-clear can follow.
ZONE_REMOVED, TARGET_REMOVED = "zone removed", "target removed"


@dataclass(frozen=True, slots=True)
class DueNotice:
    """What a target should know now. It is told whenever `key` changes, or `again` is set."""

    kind: NoticeKind
    key: str
    about: ZoneState | Mapping[str, str]
    """A zone, or the site's faults."""
    escalated: bool = False
    again: bool = False
    outside_hours: bool = False
    """It is recorded and not sent."""
    untold_until_s: float | None = None
    """For an all-clear, after which the target hears nothing of the zone until this time."""

    @property
    def state(self) -> ZoneState | None:
        return self.about if isinstance(self.about, ZoneState) else None

    @property
    def is_last(self) -> bool:
        return self.key in (ZONE_REMOVED, TARGET_REMOVED)


class OpenLine(NamedTuple):
    """A target has been told of something, and not yet of its end."""

    news: DueNotice
    told_s: float
