"""The notices on their way, and when to try each. It does no input or output."""

import math
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import to_datetime
from fulmen_hub.messages.notice import EarlierNotice, Notice, NoticeKind
from fulmen_hub.outputs.routing import Line
from fulmen_hub.outputs.wording import DueNotice, wording
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.deliveries import Delivery, DeliveryStatus

LONGEST_RETRY_S = 60.0
# Attempts time out sooner by themselves, unless a server answers a byte at a time.
HUNG_S = 20.0
_URGENCY = {kind: place for place, kind in enumerate(NoticeKind)}


@dataclass(slots=True)
class QueuedNotice:
    """Its times, like the queue's `now_s`, are true monotonic time even in a sped-up hub."""

    delivery: Delivery
    due_s: float = -math.inf
    began_s: float = -math.inf


class NoticeQueue:
    """Keeps only the newest notice for each line, which is a target and a subject.

    Each target is sent one notice at a time, the most urgent first.
    """

    def __init__(
        self, config: HubConfig, channels: Mapping[str, str], keep: Callable[[Delivery], None]
    ) -> None:
        self._config, self._channels, self._keep = config, channels, keep
        self._lines: dict[Line, QueuedNotice] = {}
        self._sending: dict[str, QueuedNotice] = {}
        self._wanted: Mapping[Line, DueNotice] = {}

    def restore(self, latest: Iterable[Delivery], wall_s: float) -> None:
        zones = {None, *(zone.name for zone in self._config.zones)}
        for delivery in latest:
            line, entry = (delivery.target, delivery.subject), QueuedNotice(delivery)
            configured = delivery.target in self._channels and delivery.notice.zone in zones
            if configured and line not in self._lines:
                self._lines[line] = entry
            else:
                self._supersede(entry, wall_s)

    def is_open(self, line: Line) -> bool:
        """Whether the line's last notice was of something that has not ended.

        A notice that seemed to fail counts too, because it may have arrived.
        """
        return line in self._lines and not self._lines[line].delivery.notice.kind.is_ending

    def latest(self, target: str) -> list[Notice]:
        return [entry.delivery.notice for line, entry in self._lines.items() if line[0] == target]

    @property
    def problems(self) -> dict[str, str]:
        """Why delivery is failing, by target."""
        return {
            target: entry.delivery.problem
            for (target, _), entry in self._lines.items()
            if entry.delivery.problem and entry.delivery.status is DeliveryStatus.PENDING
        }

    def want(self, wanted: Mapping[Line, DueNotice], wall_s: float) -> None:
        self._wanted = wanted
        for line, news in wanted.items():
            entry = self._lines.get(line)
            if entry.delivery.key != news.key if entry else not news.kind.is_ending:
                self._queue(line, news, wall_s)

    def begin(self, now_s: float) -> list[QueuedNotice]:
        """The attempts to make now. Each must be followed by `finish`."""
        for target, entry in list(self._sending.items()):
            if now_s - entry.began_s > HUNG_S:
                del self._sending[target]
                self._failed(entry, "does not answer", now_s)
        due = [entry for line, entry in self._lines.items() if self._is_due(line, entry, now_s)]
        begun = []
        for entry in sorted(due, key=lambda e: (_URGENCY[e.delivery.notice.kind], e.due_s)):
            delivery = entry.delivery
            if delivery.target not in self._sending:
                notice = delivery.notice
                if news := self._wanted.get((delivery.target, delivery.subject)):
                    notice = self._worded(news, notice.id, notice.time.timestamp(), notice.replaces)
                self._change(entry, notice=notice, attempts=delivery.attempts + 1)
                self._sending[delivery.target], entry.began_s = entry, now_s
                begun.append(entry)
        return begun

    def finish(
        self, entry: QueuedNotice, attempt: int, problem: str | None, now_s: float, wall_s: float
    ) -> None:
        delivery = entry.delivery
        awaited = self._sending.get(delivery.target) is entry and attempt == delivery.attempts
        if awaited:
            del self._sending[delivery.target]
            if problem:
                self._failed(entry, problem, now_s)
        if problem is None:
            self._change(entry, status=DeliveryStatus.DELIVERED, finished_s=wall_s, problem=None)
            newest = self._lines[delivery.target, delivery.subject]
            if not awaited and newest is not entry:
                # An abandoned attempt got through after all. Send the newest notice again, so that
                # the target does not end on the older one.
                self._change(newest, status=DeliveryStatus.PENDING, finished_s=None)
                self._sending.pop(delivery.target, None)

    def _is_due(self, line: Line, entry: QueuedNotice, now_s: float) -> bool:
        """A notice of danger is retried until it is replaced. Any other must still be true now."""
        if entry.delivery.status is not DeliveryStatus.PENDING or now_s < entry.due_s:
            return False
        return entry.delivery.notice.kind.is_unsafe or line in self._wanted

    def _queue(self, line: Line, news: DueNotice, wall_s: float) -> None:
        earlier = None
        if last := self._lines.get(line):
            self._supersede(last, wall_s)
            if self.is_open(line):
                earlier = EarlierNotice(id=last.delivery.notice.id, time=last.delivery.notice.time)
        notice = self._worded(news, str(uuid.uuid4()), wall_s, earlier)
        self._lines[line] = QueuedNotice(Delivery(*line, self._channels[line[0]], news.key, notice))
        self._keep(self._lines[line].delivery)

    def _worded(
        self, news: DueNotice, name: str, queued_s: float, earlier: EarlierNotice | None
    ) -> Notice:
        title, text = wording(self._config, news)
        state = news.about if isinstance(news.about, ZoneState) else None
        return Notice(
            id=name,
            site=self._config.site,
            zone=state.zone if state else None,
            kind=news.kind,
            time=to_datetime(queued_s),
            title=title,
            text=text,
            state=state,
            replaces=earlier,
        )

    def _failed(self, entry: QueuedNotice, problem: str, now_s: float) -> None:
        entry.due_s = now_s + min(LONGEST_RETRY_S, 2 ** min(entry.delivery.attempts - 1, 10))
        self._change(entry, problem=problem)

    def _supersede(self, entry: QueuedNotice, wall_s: float) -> None:
        if entry.delivery.status is DeliveryStatus.PENDING:
            self._change(entry, status=DeliveryStatus.SUPERSEDED, finished_s=wall_s)

    def _change(self, entry: QueuedNotice, **changes: Any) -> None:
        entry.delivery = replace(entry.delivery, **changes)
        self._keep(entry.delivery)
