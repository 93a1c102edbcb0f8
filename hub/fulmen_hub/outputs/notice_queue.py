"""The attempts to deliver notices: when to make each, and what follows. No input or output."""

import math
from collections import defaultdict
from dataclasses import dataclass

from fulmen_core.clock import Instant
from fulmen_hub.messages.notice import Notice, NoticeKind
from fulmen_hub.messages.progress import Progress
from fulmen_hub.outputs.gathering import gathered
from fulmen_hub.outputs.lines import Lines, QueuedNotice
from fulmen_hub.settings.outputs import Recipient, Route
from fulmen_hub.store.deliveries import DeliveryStatus

LONGEST_RETRY_S = 60.0
# Attempts time out sooner by themselves, unless a server answers a byte at a time.
HUNG_S = 20.0
_URGENCY = {kind: place for place, kind in enumerate(NoticeKind)}
# These could read as the end of a warning if they arrived after it.
_CALMING = (NoticeKind.CLEAR, NoticeKind.DRILL, NoticeKind.DRILL_OVER)


@dataclass(slots=True, eq=False)
class Attempt:
    """One message on its way. `reached` and `tried` are its progress as last seen."""

    route: Route
    notice: Notice
    progress: Progress
    entries: list[QueuedNotice]
    reached: frozenset[str]
    moved_s: float
    """When it last turned to another address, in true time."""
    tried: int = 0

    @property
    def target(self) -> str:
        return self.entries[0].delivery.target


class NoticeQueue:
    """Each target is sent one message at a time, the most urgent first, so none overtakes another.

    A warning to a person does not wait for a message that it cannot be confused with.
    """

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._sending: list[Attempt] = []
        self._alarmed_s: dict[str, float] = {}

    @property
    def problems(self) -> dict[str, str]:
        """Why delivery is failing, by target."""
        return {
            target: entry.delivery.problem
            for target, entries in self._lines.by_target.items()
            for entry in entries.values()
            if entry.delivery.problem and entry.is_pending
        }

    def begin(self, now: Instant, real_s: float) -> list[Attempt]:
        """The attempts to make now. Each must be followed by `finish`."""
        busy: defaultdict[str, list[Attempt]] = defaultdict(list)
        for attempt in list(self._sending):
            if self._is_alive(attempt, real_s):
                busy[attempt.target].append(attempt)
        begun = []
        for name, route in self._lines.routes.items():
            while entries := self._next(route, busy[name], now.mono_s, real_s):
                notice = self._lines.message(entries, now.wall_s)
                reached = entries[0].delivery.reached
                begun.append(Attempt(route, notice, Progress(reached), entries, reached, real_s))
                busy[name].append(begun[-1])
                if notice.kind in (NoticeKind.WARNING, NoticeKind.WATCH):
                    self._alarmed_s[name] = now.mono_s
        self._sending += begun
        return begun

    def _is_alive(self, attempt: Attempt, real_s: float) -> bool:
        """A message to many addresses is alive for as long as it keeps turning to new ones."""
        self._note_progress(attempt)
        if attempt.tried != attempt.progress.tried:
            attempt.tried, attempt.moved_s = attempt.progress.tried, real_s
        if not all(entry.is_true for entry in attempt.entries):
            attempt.progress.called_off = True
        if real_s - attempt.moved_s <= HUNG_S:
            return True
        self._abandon(attempt)
        self._failed(attempt, "does not answer", real_s)
        return False

    def _next(
        self, route: Route, busy: list[Attempt], hub_s: float, real_s: float
    ) -> list[QueuedNotice]:
        if busy and not isinstance(route, Recipient):
            return []
        lines = self._lines.by_target[route.name].values()
        sending = {entry for attempt in busy for entry in attempt.entries}
        waiting = [entry for entry in lines if entry.is_true and entry not in sending]
        waiting.sort(key=lambda entry: (_URGENCY[entry.news.kind], entry.due_s))
        if not (waiting and isinstance(route, Recipient)):
            return [entry for entry in waiting if entry.due_s <= real_s][:1]
        alarmed_s = self._alarmed_s.get(route.name, -math.inf)
        entries = gathered(waiting, lines, alarmed_s, hub_s, real_s)
        del entries[self._lines.wording.how_many([entry.news for entry in entries]) :]
        if not busy:
            return entries
        if not entries or entries[0].news.kind is not NoticeKind.WARNING:
            return []
        calming = [one for one in busy if one.progress.called_off or one.notice.kind in _CALMING]
        # A mere repeat, as to a dead number, must not keep cutting other messages short.
        if not all(entry.delivery.attempts for entry in entries):
            for attempt in calming:
                attempt.progress.called_off = True
        return [] if calming else entries

    def finish(self, attempt: Attempt, problem: str | None, real_s: float, wall_s: float) -> None:
        awaited, moved = attempt in self._sending, self._note_progress(attempt)
        whole = problem is None and not attempt.progress.cut_short
        if awaited:
            self._sending.remove(attempt)
            if problem:
                self._failed(attempt, problem, real_s)
        for entry in attempt.entries:
            if whole:
                self._lines.change(
                    entry, status=DeliveryStatus.DELIVERED, finished_s=wall_s, problem=None
                )
            elif entry.delivery.status is DeliveryStatus.SUPERSEDED and not entry.delivery.problem:
                self._lines.change(entry, problem="newer news took its place")
            if not awaited and (whole or moved):
                self._repeat_newer(entry)

    def _repeat_newer(self, late: QueuedNotice) -> None:
        """An abandoned attempt got through after all, and the target must not end on it."""
        target, subject = late.line
        newest = self._lines.by_target.get(target, {}).get(subject, late)
        if newest is not late and newest.delivery.status is not DeliveryStatus.OUTSIDE_HOURS:
            for attempt in [one for one in self._sending if newest in one.entries]:
                self._abandon(attempt)
            self._lines.change(
                newest, status=DeliveryStatus.PENDING, finished_s=None, reached=frozenset()
            )

    def _note_progress(self, attempt: Attempt) -> bool:
        reached = attempt.progress.reached
        if reached == attempt.reached:
            return False
        attempt.reached = reached
        for entry in attempt.entries:
            self._lines.change(entry, reached=entry.delivery.reached | reached)
        return True

    def _abandon(self, attempt: Attempt) -> None:
        attempt.progress.called_off = True
        self._sending.remove(attempt)

    def _failed(self, attempt: Attempt, problem: str, real_s: float) -> None:
        for entry in attempt.entries:
            if entry.delivery.status is not DeliveryStatus.DELIVERED:
                pause_s = min(LONGEST_RETRY_S, 2 ** min(entry.delivery.attempts - 1, 10))
                entry.due_s = real_s + pause_s
                self._lines.change(entry, problem=problem)
