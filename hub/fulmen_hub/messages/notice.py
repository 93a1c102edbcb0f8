"""What a recipient or a webhook is sent."""

from collections.abc import Sequence
from enum import StrEnum

from pydantic import AwareDatetime, Field

from fulmen_core.alerts import ZoneState
from fulmen_core.messages import Label, Message, Payload


class NoticeKind(StrEnum):
    """Most urgent first."""

    WARNING = "warning"
    WATCH = "watch"
    UNKNOWN = "unknown"
    CLEAR = "clear"
    DRILL = "drill"
    DRILL_OVER = "drill_over"
    FAULTS = "faults"
    MENDED = "mended"
    SOUNDED = "sounded"
    TEST = "test"

    @property
    def is_unsafe(self) -> bool:
        return self in (NoticeKind.WARNING, NoticeKind.WATCH, NoticeKind.UNKNOWN)

    @property
    def is_ending(self) -> bool:
        """Whether it ends something.

        Such a notice goes only to those who were told of the start.
        """
        return self in (NoticeKind.CLEAR, NoticeKind.DRILL_OVER, NoticeKind.MENDED)


class EarlierNotice(Payload):
    id: str
    time: AwareDatetime


class Notice(Message):
    """The body of a webhook."""

    id: str = Field(description="The same in every attempt to deliver this notice.")
    site: Label
    zone: Label | None = Field(description="Null for faults and tests.")
    kind: NoticeKind
    time: AwareDatetime = Field(description="When the notice was first queued.")
    title: str
    text: str
    state: ZoneState | None = Field(default=None, description="The zone's real state.")
    replaces: EarlierNotice | None = Field(
        default=None, description="The notice that this follows up."
    )


def one_line(text: str) -> str:
    """Replaces control characters, which XML cannot carry and which would end a mail header."""
    return "".join(char if char.isprintable() else " " for char in text)


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
