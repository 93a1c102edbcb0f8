"""What every transport (folder, HTTP, MQTT or a provider) hands to a feed's reader."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from fulmen_hub.providers.contract import Delivery, Lightning
from fulmen_models.readers.document import Document

WallClock = Callable[[], float]


@dataclass(frozen=True)
class Request:
    """How an arrival was fetched over HTTP.

    It cannot hold strikes from before `from_s` or after `asked_s`. `next_url` is from the `Link`
    header, `limit` is from the address, and `follow` fetches another page.
    """

    asked_s: float
    from_s: float
    ranged: bool
    next_url: str | None
    limit: int | None
    follow: Callable[[str], "Arrival"]


@dataclass(frozen=True)
class Arrival:
    """A file, answer or message. `made_s` is when its producer wrote it, where that is known."""

    name: str
    version: str
    made_s: float | None
    open: Callable[[], Document]
    clock_ahead_s: float = 0.0
    request: Request | None = None
    raw: Callable[[], bytes] | None = None
    """Its bytes as they came, for gzip data that `open` refuses because it is cut short."""


@dataclass(frozen=True)
class MessageBurst:
    """Messages that came close together, and are read as one.

    Unless it `covers`, only its strikes count, and it will come again.
    """

    name: str
    version: str
    messages: Sequence[Arrival]
    covers: bool = True


@dataclass(frozen=True)
class Lost:
    """The link was down or overflowed, so messages up to now may be missing."""


Item = Arrival | MessageBurst | Delivery[Lightning]


class Transport(Protocol):
    pause_s: float

    def poll(self, clock: WallClock) -> Iterator[Item | Lost]:
        """Yields what is new. Raises InputError while the source cannot be reached.

        `clock` gives the hub's time. A source reads it afresh, since its process may be paused.
        """
