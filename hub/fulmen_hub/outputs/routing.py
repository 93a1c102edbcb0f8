"""Deciding what each target (a recipient, a webhook or the CAP feed) should be told now.

Targets follow state, not events. So a retry can only carry what is still true, and a hub that takes
over needs to know only what each target was last told. Whoever has been told of a danger is told of
it until it ends, whatever becomes of their hours or their list of zones. Nothing here does input or
output.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from fulmen_core.alerts import Level, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.follower import is_safe
from fulmen_hub.messages.notice import NoticeKind
from fulmen_hub.outputs.fault_news import FaultNews
from fulmen_hub.outputs.news import TARGET_REMOVED, ZONE_REMOVED, DueNotice, Line, OpenLine
from fulmen_hub.outputs.stopwatches import Stopwatches
from fulmen_hub.outputs.timetable import Shift, Timetable
from fulmen_hub.settings.outputs import CAP_FEED, Recipient, Route
from fulmen_hub.status.zones import SiteLevels, removed

# A CAP alert must say when it expires, so one that is still running is replaced long before then.
CAP_RENEWED_S = 3600.0


@dataclass(frozen=True, slots=True)
class _Target:
    """`open` has its open lines by subject, and `zones` the zones that it follows by id."""

    route: Route
    shift: Shift
    open: Mapping[str, OpenLine]
    zones: Mapping[str, ZoneState]

    def has_heard(self, subject: str) -> bool:
        """Whether it has been told of the subject since its hours last began."""
        return subject in self.open and self.open[subject].told_s >= self.shift.began_s


class Routing:
    def __init__(self) -> None:
        self._uncovered, self._unanswered = Stopwatches(), Stopwatches()
        self._faults, self._timetable = FaultNews(), Timetable()

    def step(
        self, levels: SiteLevels, now: Instant, open_lines: Mapping[Line, OpenLine]
    ) -> dict[Line, DueNotice]:
        """The notice that each line should have now. A line that is left out keeps its last."""
        view = levels.view
        zones = {view.zone_ids[name]: state for name, state in levels.zones.items()}
        self._uncovered.keep((key for key in zones if not zones[key].covered), now.mono_s)
        faults = self._faults.step(levels, now.mono_s)
        targets = list(self._targets(levels, zones, now.wall_s, open_lines))
        due = {
            (target.route.name, f"zone/{key}"): (target, key, news)
            for target in targets
            for key, state in _with_open(target, "zone", zones)
            if (news := self._level_news(levels, target, key, state, now.mono_s))
        }
        self._unanswered.keep(
            (
                line
                for line, (_, key, news) in due.items()
                if news.kind.is_unsafe and zones[key].zone not in view.acknowledged
            ),
            now.mono_s,
        )
        wanted = {}
        for line, (target, key, news) in due.items():
            if patience_s := target.route.unacknowledged_s:
                raised_s = view.raised_s(zones[key].zone)
                if self._waited_s(line, zones[key], raised_s, now) >= patience_s:
                    # A danger that has grown since the last escalation is escalated again.
                    told_s = target.open[line[1]].told_s if line[1] in target.open else math.inf
                    news = replace(news, escalated=True, again=told_s < raised_s <= now.wall_s)
                elif line[1] not in target.open and not news.kind.is_ending:
                    continue
            wanted[line] = _in_hours(target, line[1], news, followed=key in target.zones)
        for target in targets:
            route = target.route
            rehearses = route.drills and not route.unacknowledged_s
            for key, state in _with_open(target, "drill", zones):
                subject = f"drill/{key}"
                if rehearses or subject in target.open:
                    wanted[route.name, subject] = _in_hours(
                        target, subject, _drill_news(route, state)
                    )
            # Nobody waits in shelter for a repair, so faults keep strictly to the hours.
            if faults and route.faults and (target.shift.on or "faults" not in target.open):
                wanted[route.name, "faults"] = _in_hours(target, "faults", faults)
        return wanted | dict(_last_words(levels, open_lines))

    def _targets(
        self,
        levels: SiteLevels,
        zones: Mapping[str, ZoneState],
        wall_s: float,
        open_lines: Mapping[Line, OpenLine],
    ) -> Iterator[_Target]:
        view = levels.view
        by_target: defaultdict[str, dict[str, OpenLine]] = defaultdict(dict)
        for (name, subject), line in open_lines.items():
            by_target[name][subject] = line
        places = {key: place for place, key in enumerate(view.zone_ids.values())}
        for route in view.config.outputs.routes:
            shift = self._timetable.shift(view, route.schedule, wall_s)
            if route is CAP_FEED:
                shift = Shift(on=True, began_s=wall_s - CAP_RENEWED_S)
            followed = zones
            if route.zones is not None:
                # In the site's order, so that those who follow the same zones get the same text.
                keys = sorted((view.zone_ids[name] for name in route.zones), key=places.__getitem__)
                followed = {key: zones[key] for key in keys if key in zones}
            yield _Target(route, shift, by_target[route.name], followed)

    def _level_news(
        self, levels: SiteLevels, target: _Target, key: str, state: ZoneState, now_s: float
    ) -> DueNotice | None:
        """The notice for a zone's level, or None to leave the target with its last one."""
        view, route = levels.view, target.route
        blind = self._uncovered.held_s(key, now_s) >= view.config.outputs.lasting_s
        # Someone who joins between a warning and its all-clear must shelter too.
        joins = (
            state.sheltering
            and state.level is Level.WATCH
            and (isinstance(route, Recipient) or route.schedule is not None)
            and not route.unacknowledged_s
            and target.shift.on
            and not target.has_heard(f"zone/{key}")
        )
        if joins or state.level.rank >= Level(route.from_level).rank:
            # A watch that loses its coverage might never turn into a warning, so that is news.
            mark = " uncovered" if blind and state.level is Level.WATCH else ""
            kind, words = NoticeKind(state.level), f"{state.level} {state.since.timestamp()}{mark}"
        elif is_safe(state.level, state.covered):
            kind = words = NoticeKind.CLEAR
        elif blind:
            kind = words = NoticeKind.UNKNOWN
        else:
            return None
        # After the hub has lost state, it cannot know what a target was last told. A new key makes
        # it tell the target again.
        return DueNotice(kind, f"{words} {view.state_loss_id}".rstrip(), state)

    def _waited_s(self, line: Line, state: ZoneState, raised_s: float, now: Instant) -> float:
        """How long the danger has gone unacknowledged.

        The wall clock counts too, so that a restart cannot delay an escalation.
        """
        waited_s = self._unanswered.held_s(line, now.mono_s)
        if waited_s >= 0 and state.level.is_alarm:
            return max(waited_s, now.wall_s - raised_s)
        return waited_s


def _with_open(
    target: _Target, branch: str, zones: Mapping[str, ZoneState]
) -> Iterator[tuple[str, ZoneState]]:
    """The zones that the target follows, and any others in which it awaits an ending."""
    yield from target.zones.items()
    for subject in target.open:
        own, _, key = subject.partition("/")
        if own == branch and key in zones and key not in target.zones:
            yield key, zones[key]


def _in_hours(target: _Target, subject: str, news: DueNotice, followed: bool = True) -> DueNotice:
    shift = target.shift
    if subject not in target.open:
        return news if shift.on else replace(news, outside_hours=True)
    if not news.kind.is_ending:
        return news if target.has_heard(subject) else replace(news, again=True)
    if news.kind is NoticeKind.CLEAR and not (shift.on and followed):
        return replace(news, untold_until_s=shift.next_s if followed else math.inf)
    return news


def _drill_news(route: Route, state: ZoneState) -> DueNotice:
    if state.drill and state.drill.level.rank >= Level(route.from_level).rank:
        return DueNotice(
            NoticeKind.DRILL, f"{state.drill.level} {state.drill.until.timestamp()}", state
        )
    return DueNotice(NoticeKind.DRILL_OVER, NoticeKind.DRILL_OVER, state)


def _last_words(
    levels: SiteLevels, open_lines: Mapping[Line, OpenLine]
) -> Iterator[tuple[Line, DueNotice]]:
    """Tells those who await an ending that none will come, since a zone or they were removed."""
    view = levels.view
    keys, names = set(view.zone_ids.values()), {route.name for route in view.config.outputs.routes}
    for (name, subject), (last, _) in open_lines.items():
        branch, _, key = subject.partition("/")
        # Until the checkpoint has been read, a renamed zone may not have its id.
        zone_gone = view.restored and key not in keys
        if last.state is None:
            continue
        if branch == "zone" and (zone_gone or name not in names):
            cause = last.key if last.is_last else ZONE_REMOVED if zone_gone else TARGET_REMOVED
            state = removed(last.state, view.now.wall_s)
            yield (name, subject), DueNotice(NoticeKind.UNKNOWN, cause, state)
        elif zone_gone:
            state = removed(last.state, view.now.wall_s)
            yield (name, subject), DueNotice(NoticeKind.DRILL_OVER, NoticeKind.DRILL_OVER, state)
