"""What any strike source hands to the hub, and what the hub keeps of it once it is checked."""

from dataclasses import dataclass, field

from pydantic import ConfigDict, Field, InstanceOf

from fulmen_core.messages import Payload
from fulmen_core.ranges import Span
from fulmen_models.readers.records import Strikes

NO_STRIKES = Strikes.merged([])


@dataclass(frozen=True)
class Answer:
    """A file, an HTTP answer or a message, as read. Nothing in it has been checked yet."""

    feed: str
    name: str
    strikes: Strikes = field(default_factory=lambda: NO_STRIKES)
    span: Span | None = None
    """The time for which it claims to hold every strike."""
    stamp_s: float | None = None
    """The time through which the provider says that it is complete, if it says so."""
    problem: str | None = None
    """Why it may lack strikes, if the transport or the reader found a cause."""
    made_s: float | None = None
    """When the provider wrote it. Any strike that it lacks is from before then."""
    clock_ahead_s: float = 0.0
    """How far the provider's clock was seen to be ahead of the hub's."""
    mendable: bool = False
    """Whether a later good answer of the same name fills any gap that this one leaves."""
    whole_view: bool = False
    """A satellite's file: it has flashes from far away, and may come in any order."""
    asked_with: str | None = None
    """The `question` of the feed's settings, if the hub fetched it."""


class CheckedReport(Payload):
    """Checked strikes, a `span` of coverage, or a `problem` that leaves a gap until `lost_s`.

    The strikes are no part of its JSON, since they are stored in a table of their own.
    `distant` ones are outside the watch radius of every present zone.
    """

    model_config = ConfigDict(extra="forbid")

    feed: str
    strikes: InstanceOf[Strikes] = Field(default_factory=lambda: NO_STRIKES, exclude=True)
    distant: bool = Field(default=False, exclude=True)
    span: Span | None = None
    mendable_as: str | None = None
    problem: str | None = None
    lost_s: float | None = None


def printable(text: str) -> str:
    """Makes text from other people's files safe for logs, pages and the database."""
    return "".join(letter if letter.isprintable() else "?" for letter in text[:500])
