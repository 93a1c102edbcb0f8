"""Telling sirens their hours, and recording what each did. A silent one is a fault."""

import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable, MutableMapping, Sequence
from queue import SimpleQueue

from pydantic import ValidationError

from fulmen_core.alerts import STATE_LIFETIME_S, Level
from fulmen_core.clock import system_clock, to_datetime
from fulmen_core.link import Received
from fulmen_core.links import Links
from fulmen_core.siren import MOST_SOUNDED, SirenHours, SirenStatus, hours_topic, status_topic
from fulmen_hub.messages.notice import Notice, NoticeKind
from fulmen_hub.messages.view import View
from fulmen_hub.outputs.timetable import Shift, Timetable
from fulmen_hub.service import HubAccess
from fulmen_hub.status.zones import LOOK_EVERY_S, SiteLevels, levels_of
from fulmen_hub.store.deliveries import Delivery, DeliveryStatus

SILENT_S = 2 * STATE_LIFETIME_S
HOURS_EVERY_S = 2.0
_TITLES = {"alarm": "Horn: take shelter", "drill": "Horn: DRILL", "all_clear": "Horn: all clear"}
_TEXTS = {
    DeliveryStatus.DELIVERED: "reports that it switched its horn on",
    DeliveryStatus.OUTSIDE_HOURS: "reports that it kept its horn off, being outside its hours",
    DeliveryStatus.SUPERSEDED: "did not report that it switched its horn on",
}


def run(
    hub: HubAccess,
    names: Sequence[str],
    keep: Callable[[Delivery], None],
    problems: MutableMapping[str, str | None],
    stop: threading.Event,
) -> None:
    # A siren is known by its topic, since the broker's ACL controls who may write there.
    sirens = {status_topic(hub.config.site, name): _Siren(hub, name, keep) for name in names}
    inbox: SimpleQueue[tuple[Received, float]] = SimpleQueue()
    timetable = Timetable()
    with Links(hub.config.brokers, list(sirens), lambda one: inbox.put((one, hub.clock().wall_s))):
        while not stop.wait(LOOK_EVERY_S):
            levels = levels_of(hub)
            for received, wall_s in [inbox.get() for _ in range(inbox.qsize())]:
                with contextlib.suppress(ValidationError):
                    if not received.retained:
                        status = SirenStatus.model_validate_json(received.payload)
                        sirens[received.topic].hear(status, levels.view, wall_s)
            for siren in sirens.values():
                schedule = levels.view.config.outputs.siren_schedules.get(siren.name)
                shift = timetable.shift(levels.view, schedule, hub.clock().wall_s)
                if levels.live:
                    siren.tell_hours(shift, scheduled=schedule is not None)
                problems[f"siren/{siren.name}"] = problem = siren.problem(schedule is not None)
                if problem and shift.on:
                    siren.note_a_missed_warning(levels, problem)


class _Siren:
    def __init__(self, hub: HubAccess, name: str, keep: Callable[[Delivery], None]) -> None:
        self._hub, self.name, self._keep = hub, name, keep
        self._status: SirenStatus | None = None
        # The last status is not enough: a slower broker may have brought an older one.
        self._recorded: deque[str] = deque(maxlen=10 * MOST_SOUNDED)
        # True monotonic times.
        self._heard_s = self._kept_hours_s = system_clock().mono_s
        self._told_s, self._told_quiet = -math.inf, False
        # Every warning that began up to this wall time is accounted for.
        self._accounted_s = hub.clock().wall_s

    def hear(self, status: SirenStatus, view: View, wall_s: float) -> None:
        self._status, self._heard_s = status, system_clock().mono_s
        for signals, result in (
            (status.sounded, DeliveryStatus.DELIVERED),
            (status.withheld, DeliveryStatus.OUTSIDE_HOURS),
        ):
            for one in signals:
                if one.id in self._recorded:
                    self._recorded.remove(one.id)
                else:
                    self._record(view, one.id, one.signal, max(0.0, wall_s - one.age_s), result)
                    if one.signal == "alarm":
                        self._accounted_s = wall_s
                self._recorded.append(one.id)

    def tell_hours(self, shift: Shift, *, scheduled: bool) -> None:
        """A siren with no schedule is spoken to only if it might still be keeping quiet."""
        hub, real_s, quiet = self._hub, system_clock().mono_s, not shift.on
        needed = scheduled or self._told_quiet or (self._status and self._status.quiet)
        if needed and (quiet != self._told_quiet or real_s - self._told_s >= HOURS_EVERY_S):
            wall_s, topic = hub.clock().wall_s, hours_topic(hub.config.site, self.name)
            left_s = min(STATE_LIFETIME_S, shift.next_s - wall_s) if quiet else 0.0
            hours = SirenHours(quiet_for_s=max(0.0, left_s), issued_at=to_datetime(wall_s))
            if hub.publish(topic, hours.model_dump_json(), retain=True):
                self._told_s, self._told_quiet = real_s, quiet

    def problem(self, scheduled: bool) -> str | None:
        real_s, status = system_clock().mono_s, self._status
        if real_s - self._heard_s > SILENT_S:
            return "is silent: check its power and link"
        if not scheduled or status is None or status.quiet is not None:
            self._kept_hours_s = real_s
        if status and not status.problem and real_s - self._kept_hours_s > SILENT_S:
            return "hears no hours, so it sounds at any time: upgrade it, and enrol it again"
        return status.problem if status else None

    def note_a_missed_warning(self, levels: SiteLevels, problem: str) -> None:
        """Until the siren has said which zone it follows, any zone's warning counts."""
        view, zone = levels.view, self._zone(levels.view)
        for state in levels.zones.values() if zone is None else [levels.zones.get(zone)]:
            if state and state.level is Level.WARNING:
                since_s = state.since.timestamp()
                if self._accounted_s < since_s < view.now.wall_s - SILENT_S:
                    self._accounted_s = view.now.wall_s
                    missed = DeliveryStatus.SUPERSEDED
                    self._record(view, f"missed {since_s:.0f}", "alarm", since_s, missed, problem)

    def _zone(self, view: View) -> str | None:
        return view.former_names.get(self._status.zone, self._status.zone) if self._status else None

    def _record(
        self,
        view: View,
        number: str,
        signal: str,
        at_s: float,
        result: DeliveryStatus,
        problem: str | None = None,
    ) -> None:
        zone = self._zone(view)
        notice = Notice(
            id=f"{self.name}/{number}",
            site=view.config.site,
            zone=zone,
            kind=NoticeKind.SOUNDED,
            time=to_datetime(at_s),
            title=_TITLES[signal],
            text=f"Siren {self.name} {_TEXTS[result]}.",
        )
        subject = f"zone/{view.zone_ids.get(zone, zone) if zone else ''}"
        self._keep(Delivery(self.name, subject, "siren", signal, notice, result, 1, at_s, problem))
