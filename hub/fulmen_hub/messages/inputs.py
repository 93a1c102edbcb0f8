"""Everything that can go into a site's step."""

from collections.abc import Mapping
from dataclasses import dataclass

from fulmen_core.alerts import ZoneState
from fulmen_core.messages import Detection, Health, Payload, Readings
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.recall import Recalled
from fulmen_hub.messages.settings_change import SettingsChange
from fulmen_hub.messages.strikes import Answer, CheckedReport

# The fault that stops every level from falling.
STORE = "store"
# Places where input can be held up. The brackets keep them apart from any feed's name.
BROKER, HUB = "(broker)", "(hub)"


class Interruption(Payload):
    """Input is held up at `where`: the broker, the hub or a polled feed.

    Another of these with no `problem` ends that. With `lost`, it says only that messages up to now
    may be missing.
    """

    where: str
    problem: str | None = None
    lost: bool = False


@dataclass(frozen=True, slots=True)
class RivalState:
    """What another running hub has just said."""

    state: ZoneState


@dataclass(frozen=True, slots=True)
class Fault:
    """Raises the hub's fault called `name`, or ends it when `problem` is None.

    A `passing` one is something that happened once, and shows for five minutes.
    """

    name: str
    problem: str | None
    passing: bool = False


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A message that could not be used. `number` is its station, boot and sequence, if known."""

    topic: str
    payload: bytes
    cause: str
    number: tuple[str, str, int] | None = None


# These are kept in the `inputs` table. Readings and detections have tables of their own.
Recorded = CheckedReport | Action | ZoneForecast | Interruption | SettingsChange
RECORDED: Mapping[str, type[Recorded]] = {
    "strikes": CheckedReport,
    "action": Action,
    "forecast": ZoneForecast,
    "interruption": Interruption,
    "settings": SettingsChange,
}
# A ZoneState is what the broker retained from the hub that ran before this one.
SiteInput = (
    Readings
    | Detection
    | Health
    | Answer
    | Recorded
    | Fault
    | Unreadable
    | Checkpoint
    | Recalled
    | ZoneState
    | RivalState
)


# The longest that input may wait unread, or the loop stand still, while a zone stays clear.
UNREAD_S = 5.0


@dataclass(frozen=True, slots=True)
class ReadThrough:
    """Everything that `where` had by `through_s` is ahead of this item in the hub's inbox.

    `where` is the broker or a polled feed. Times here are the machine's true monotonic time.
    """

    where: str
    through_s: float
    problem: str | None = None
