"""What a subscriber is due, and in which words. Nothing here does input or output.

A message gives the state of every zone that the subscriber chose. So a newer one can replace an
older with nothing lost, and one zone's all-clear stands under the other zones' warnings.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from fulmen_hub.public.board import WORDS
from fulmen_hub.public.push.bulletins import Bulletin, ZoneNews
from fulmen_hub.public.standings import Condition

# How long a push service keeps a message for a phone that is out of reach. A danger can wait long,
# because its all-clear takes its place there.
CLEAR_TTL_S, DANGER_TTL_S = 60, 6 * 3600
HIDDEN = "hidden"
# These keep a message under the 4,096 bytes that every push service takes.
_MOST_LETTERS, _LONGEST_TITLE = 80, 60
_NO_MORE = "A zone that you chose has no alerts any more. This is not an all-clear."


class Urgency(IntEnum):
    NONE = 0
    EASED = 1
    RAISED = 2
    WARNING = 3


@dataclass(slots=True)
class Told:
    """The last message that was tried. Unless it was `taken`, it may or may not have arrived.

    `marks` are by zone. `order` is the hub's time in ms, but rises even if its clock is set back.
    `refusals` counts the push service's refusals since it last took one.
    """

    marks: Mapping[str, str] = field(default_factory=dict)
    order: int = 0
    taken: bool = False
    worked: bool = False
    refusals: int = 0

    @classmethod
    def read(cls, text: str | None) -> "Told":
        return cls(**json.loads(text or "{}"))


@dataclass(frozen=True, slots=True)
class Message:
    marks: Mapping[str, str]
    order: int
    ttl_s: int
    payload: bytes


def urgency(keys: Sequence[str], told: Told, bulletin: Bulletin) -> Urgency:
    """Of what has changed since the last message that was tried."""
    return max(_urgency(bulletin.zones.get(key), told.marks.get(key)) for key in keys)


def _urgency(zone: ZoneNews | None, mark: str | None) -> Urgency:
    if mark == (zone.mark if zone else HIDDEN):
        return Urgency.NONE
    if zone and zone.condition is Condition.WARNING:
        return Urgency.WARNING
    if zone is None or mark is None or mark == HIDDEN:
        return Urgency.RAISED
    before = Condition(mark.partition(" ")[0])
    is_a_new_watch = zone.condition is Condition.BLIND_WATCH and before is Condition.CLEAR
    if zone.brief and not is_a_new_watch:
        return Urgency.NONE
    return Urgency.EASED if zone.condition.rank < before.rank else Urgency.RAISED


def message(keys: Sequence[str], told: Told, bulletin: Bulletin) -> Message:
    """The phone shows `clear`, and a title with no `lines` under it, only while they are fresh."""
    zones = {key: bulletin.zones[key] for key in keys if key in bulletin.zones}
    marks = {key: zones[key].mark if key in zones else HIDDEN for key in keys}
    titles: dict[Condition, list[str]] = {}
    for zone in sorted(zones.values(), key=lambda zone: (-zone.condition.rank, zone.title)):
        titles.setdefault(zone.condition, []).append(zone.title)
    clear = titles.pop(Condition.CLEAR, None)
    headings = [f"{WORDS[condition][0]}: {_named(names)}" for condition, names in titles.items()]
    lines = [
        f"{heading}. " * bool(index) + WORDS[condition][1]
        for index, (heading, condition) in enumerate(zip(headings, titles, strict=True))
    ]
    hidden = [key for key in keys if key not in zones]
    if any(told.marks.get(key) != HIDDEN or not told.taken for key in hidden):
        headings.append("Some lightning alerts have ended")
        lines.append(_NO_MORE)
    if clear and not headings:
        ended = any(told.marks.get(key, Condition.CLEAR) != Condition.CLEAR for key in zones)
        # The marks of an all-clear that was not taken say `clear` already.
        ended |= told.worked and not told.taken
        title = f"All clear: {_named(clear)}" if ended else "Lightning alerts are on"
        said = f"Clear: {_named(clear)}. Other places may not be."
    else:
        title, said = headings[0], f"Clear only: {_named(clear)}." if clear else ""
    order = max(told.order + 1, round(bulletin.now.wall_s * 1000))
    payload = {
        "order": order,
        "time": bulletin.now.wall_s,
        "rank": max((condition.rank for condition in titles), default=0),
        "title": title,
        "lines": lines,
        "clear": said,
        "sender": f"{bulletin.title[:_LONGEST_TITLE]}, {bulletin.clock}",
    }
    ttl_s = DANGER_TTL_S if lines else CLEAR_TTL_S
    return Message(marks, order, ttl_s, json.dumps(payload, ensure_ascii=False).encode())


def _named(titles: Sequence[str]) -> str:
    named = list(_fitting(titles))
    more = len(titles) - len(named)
    return ", ".join(named) + (f" and {more} more of your zones" if more else "")


def _fitting(titles: Sequence[str]) -> Iterator[str]:
    room = _MOST_LETTERS
    for whole in titles:
        title = whole if len(whole) <= _LONGEST_TITLE else f"{whole[:_LONGEST_TITLE]}…"
        if (room := room - len(title) - 2) < 0:
            return
        yield title
