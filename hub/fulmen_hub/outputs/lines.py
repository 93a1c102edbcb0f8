"""Each line's newest notice, and what has become of it. It does no input or output."""

import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fulmen_core.alerts import ZoneState
from fulmen_core.clock import Instant, to_datetime
from fulmen_hub.messages.notice import EarlierNotice, Notice
from fulmen_hub.messages.view import View
from fulmen_hub.outputs.news import DueNotice, Line, OpenLine
from fulmen_hub.outputs.wording import Reader, Wording
from fulmen_hub.sending.senders import channel_of
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.settings.outputs import CAP_FEED, Recipient, Route
from fulmen_hub.status.zones import SiteLevels
from fulmen_hub.store.deliveries import Delivery, DeliveryStatus

# How long the hub tries to tell a removed recipient that no all-clear will come.
LAST_WORDS_S = 600.0
# After this long, nobody still waits for the all-clear of a zone that is gone.
FORGOTTEN_S = 2 * 86_400.0


@dataclass(slots=True, eq=False)
class QueuedNotice:
    """`queued_s` is the hub's monotonic time. `due_s` is true time, even in a sped-up hub."""

    delivery: Delivery
    news: DueNotice
    queued_s: float = -math.inf
    due_s: float = -math.inf
    wanted: bool = False
    """Whether routing asked for it the last time."""
    readdressed: bool = False

    @property
    def line(self) -> Line:
        return self.delivery.target, self.delivery.subject

    @property
    def is_pending(self) -> bool:
        return self.delivery.status is DeliveryStatus.PENDING

    @property
    def is_open(self) -> bool:
        """A start that seemed to fail counts, as it may have arrived. An end must have arrived."""
        if self.news.kind.is_ending or self.news.is_last:
            return self.is_pending and not self.delivery.reached
        return self.delivery.status is not DeliveryStatus.OUTSIDE_HOURS

    @property
    def is_true(self) -> bool:
        """A notice of danger holds until it is replaced. Any other must still be wanted."""
        return self.is_pending and (self.wanted or self.news.kind.is_unsafe)


class Lines:
    """`by_target` has each target's newest notice on each subject."""

    def __init__(self, config: HubConfig, keep: Callable[[Delivery], None]) -> None:
        self._config, self._keep, self.wording = config, keep, Wording(config)
        self.routes = {route.name: route for route in config.outputs.routes}
        self.by_target: dict[str, dict[str, QueuedNotice]] = {name: {} for name in self.routes}
        self._leaving_until_s: dict[str, float] = {}
        self._zones: Mapping[str, ZoneState] = {}

    def restore(self, latest: Sequence[Delivery], view: View, wall_s: float) -> None:
        """`latest` has the oldest first. A target's own replace those of its former names."""
        known = {"", *view.zone_ids.values()}
        addresses = {name: route.address for name, route in self.routes.items()}
        names = {address: name for name, address in addresses.items() if address}
        newer = {entry.line for one in self.by_target.values() for entry in one.values()}
        for delivery in sorted(latest, key=lambda one: one.target in addresses):
            if delivery.status is DeliveryStatus.SUPERSEDED:
                # It was given up when its target was removed, so it counts for nothing.
                continue
            notice, subject = delivery.notice, delivery.subject
            entry = QueuedNotice(delivery, DueNotice(notice.kind, delivery.key, notice.state or {}))
            recent = wall_s - notice.time.timestamp() < FORGOTTEN_S
            if recent and delivery.target not in addresses and delivery.address in names:
                entry.delivery = delivery = replace(delivery, target=names[delivery.address])
            entry.readdressed = delivery.address not in (None, addresses.get(delivery.target))
            entries = self.by_target.get(delivery.target)
            awaited = recent or subject.partition("/")[2] in known
            if entries is not None and entry.line not in newer and awaited:
                if subject in entries:
                    self._give_up(entries[subject], wall_s)
                entries[subject] = entry
            else:
                self._give_up(entry, wall_s)

    def follow(self, config: HubConfig, now: Instant) -> None:
        """Takes in the site's settings, changed or not."""
        if config is not self._config:
            self._config, self.wording = config, Wording(config, self.wording)
            self._reroute({route.name: route for route in config.outputs.routes}, now)
        for name, until_s in list(self._leaving_until_s.items()):
            if now.mono_s >= until_s:
                del self.routes[name], self._leaving_until_s[name]
                for entry in self.by_target.pop(name).values():
                    self._give_up(entry, now.wall_s)

    def _reroute(self, routes: Mapping[str, Route], now: Instant) -> None:
        gone = {old.address: name for name, old in self.routes.items() if name not in routes}
        for name, route in routes.items():
            self._leaving_until_s.pop(name, None)
            if name not in self.routes and (former := gone.pop(route.address, None)):
                self._rename(former, name)
            elif name in self.routes and self.routes[name].address != route.address:
                for entry in self.by_target[name].values():
                    entry.readdressed, entry.due_s = True, -math.inf
            self.routes[name] = route
            self.by_target.setdefault(name, {})
        for name in self.routes.keys() - routes.keys():
            patience_s = LAST_WORDS_S if isinstance(self.routes[name], Recipient) else 0.0
            self._leaving_until_s.setdefault(name, now.mono_s + patience_s)

    def _rename(self, former: str, name: str) -> None:
        """The same address under a new name has heard what it heard before."""
        del self.routes[former]
        self._leaving_until_s.pop(former, None)
        self.by_target[name] = self.by_target.pop(former)
        for entry in self.by_target[name].values():
            self.change(entry, target=name)

    @property
    def open(self) -> dict[Line, OpenLine]:
        """A new address has heard nothing yet."""
        return {
            entry.line: OpenLine(
                entry.news,
                -math.inf if entry.readdressed else entry.delivery.notice.time.timestamp(),
            )
            for entries in self.by_target.values()
            for entry in entries.values()
            if entry.is_open
        }

    def want(self, wanted: Mapping[Line, DueNotice], levels: SiteLevels, now: Instant) -> None:
        self._zones = levels.zones
        for entries in self.by_target.values():
            for entry in entries.values():
                entry.wanted = False
        for line, news in wanted.items():
            entries = self.by_target[line[0]]
            last = entries.get(line[1])
            untold = last is None or last.delivery.status is DeliveryStatus.OUTSIDE_HOURS
            if last and last.delivery.key == news.key and not (news.again or untold):
                last.news, last.wanted = news, True
            elif news.kind.is_ending and (untold or news.outside_hours):
                if last:
                    self._give_up(entries.pop(line[1]), now.wall_s)
            elif not (last and news.outside_hours and last.delivery.key == news.key):
                entries[line[1]] = self._queued(line, news, last, now)

    def _queued(
        self, line: Line, news: DueNotice, last: QueuedNotice | None, now: Instant
    ) -> QueuedNotice:
        route, earlier = self.routes[line[0]], None
        if last:
            self._give_up(last, now.wall_s)
            if last.is_open:
                earlier = EarlierNotice(id=last.delivery.notice.id, time=last.delivery.notice.time)
        notice = Notice(
            id=str(uuid.uuid4()),
            site=self._config.site,
            kind=news.kind,
            time=to_datetime(now.wall_s),
            replaces=earlier,
            **_content(news, *self.wording.message([news], now.wall_s)),
        )
        status = DeliveryStatus.OUTSIDE_HOURS if news.outside_hours else DeliveryStatus.PENDING
        delivery = Delivery(
            *line, channel_of(route), news.key, notice, status, address=route.address
        )
        if last and last.readdressed and last.delivery.key == news.key:
            # Addresses that the old URL had too have been told.
            delivery = replace(delivery, reached=last.delivery.reached)
        if route is CAP_FEED:
            # It is served from these lines, so there is nothing to send.
            delivery = replace(
                delivery, status=DeliveryStatus.DELIVERED, attempts=1, finished_s=now.wall_s
            )
        self._keep(delivery)
        return QueuedNotice(delivery, news, now.mono_s, wanted=True)

    def message(self, entries: list[QueuedNotice], wall_s: float) -> Notice:
        """One notice for all the entries, as things are now. It counts as an attempt at each."""
        route = self.routes[entries[0].delivery.target]
        news = [entry.news for entry in entries]
        reader = Reader(route.zones, self._zones) if isinstance(route, Recipient) else None
        words = self.wording.message(news, wall_s, reader)
        notices = [e.delivery.notice.model_copy(update=_content(e.news, *words)) for e in entries]
        for entry, notice in zip(entries, notices, strict=True):
            delivery = entry.delivery
            # Once some address has had a text, the record keeps that one.
            kept = delivery.notice if delivery.reached and delivery.attempts else notice
            self.change(entry, notice=kept, attempts=delivery.attempts + 1)
        return notices[0]

    def _give_up(self, entry: QueuedNotice, wall_s: float) -> None:
        if entry.is_pending:
            self.change(entry, status=DeliveryStatus.SUPERSEDED, finished_s=wall_s)

    def change(self, entry: QueuedNotice, **changes: Any) -> None:
        entry.delivery = replace(entry.delivery, **changes)
        self._keep(entry.delivery)


def _content(news: DueNotice, title: str, text: str) -> dict[str, Any]:
    state = news.state
    return {"zone": state.zone if state else None, "state": state, "title": title, "text": text}
