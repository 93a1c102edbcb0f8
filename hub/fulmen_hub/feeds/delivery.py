"""What every kind of source hands over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from fulmen_models.data.document import Document


@dataclass(frozen=True)
class Delivery:
    """A file, answer or message. `made_s` is when its producer wrote it, where that is known."""

    name: str
    version: str
    made_s: float | None
    open: Callable[[], Document]


@dataclass(frozen=True)
class Gap:
    """Something from before `until_s` may have been lost."""

    until_s: float


class Source(Protocol):
    pause_s: float

    def poll(self, now_s: float) -> Iterator[Delivery | Gap]:
        """What is new. Raises InputError while the source cannot be reached."""
