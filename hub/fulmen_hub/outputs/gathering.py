"""Which of a person's notices go out as one message, and how long each may wait for company."""

from collections.abc import Collection, Hashable, Sequence

from fulmen_hub.messages.notice import NoticeKind
from fulmen_hub.outputs.lines import QueuedNotice

# A storm takes about this long to cross from one zone of a site to the next.
GATHER_S = 60.0


def gathered(
    waiting: Sequence[QueuedNotice],
    lines: Collection[QueuedNotice],
    alarmed_s: float,
    hub_s: float,
    real_s: float,
) -> list[QueuedNotice]:
    """The next message's notices, if one is due. `waiting` has the most urgent first.

    `lines` has all of the person's newest notices, and `alarmed_s` is when they were last sent a
    watch or a warning.
    """
    kinds = {entry.news.kind for entry in lines}
    for lead in waiting:
        if lead.due_s <= real_s and not _may_wait(lead, kinds, alarmed_s, hub_s):
            company = _company(lead)
            return [entry for entry in waiting if _company(entry) == company]
    return []


def _may_wait(
    entry: QueuedNotice, kinds: Collection[NoticeKind], alarmed_s: float, hub_s: float
) -> bool:
    """Nothing that stops work ever waits."""
    kind, state = entry.news.kind, entry.news.state
    if entry.delivery.attempts or hub_s - entry.queued_s >= GATHER_S or state is None:
        return False
    if kind is NoticeKind.CLEAR:
        return NoticeKind.WARNING in kinds or NoticeKind.WATCH in kinds
    if kind is not NoticeKind.WATCH or not state.covered:
        return False
    if state.sheltering:
        return NoticeKind.WARNING in kinds
    return hub_s - alarmed_s < GATHER_S


def _company(entry: QueuedNotice) -> Hashable:
    """Notices with the same value can share a message. An all-clear shares with no danger."""
    news = entry.news
    if news.state and news.kind in (NoticeKind.DRILL, NoticeKind.DRILL_OVER):
        sort: Hashable = news.key, news.state.level, news.state.drill
    else:
        sort = news.key if news.is_last else news.kind.is_unsafe or (news.kind, news.untold_until_s)
    return sort, entry.delivery.reached
