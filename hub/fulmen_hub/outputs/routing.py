"""Deciding what each target (a recipient, a webhook or the CAP feed) should be told now.

Targets follow state, not events. So a retry can only carry what is still true, and a hub that takes
over needs to know only what each target was last told. Nothing here does input or output.
"""

import hashlib
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

from fulmen_core.alerts import Level, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.follower import is_safe
from fulmen_hub.messages.notice import NoticeKind
from fulmen_hub.outputs.wording import DueNotice
from fulmen_hub.settings.outputs import OutputSettings, Route
from fulmen_hub.status.faults import faults_in
from fulmen_hub.status.zones import SiteLevels

# A target's name and a subject: "zone/<name>", "drill/<name>" or "faults".
Line = tuple[str, str]
# Sensors that fail one after another make one message a minute, not one each.
FAULTS_EVERY_S = 60.0


class Stopwatches:
    """How long each of some conditions has held without a break."""

    def __init__(self) -> None:
        self._since_s: dict[Hashable, float] = {}

    def keep(self, holding: Iterable[Hashable], now_s: float) -> None:
        self._since_s = {name: self._since_s.get(name, now_s) for name in holding}

    def held_s(self, name: Hashable, now_s: float) -> float:
        return now_s - self._since_s.get(name, math.inf)


class Routing:
    def __init__(self, settings: OutputSettings) -> None:
        self._routes, self._lasting_s = settings.routes, settings.lasting_s
        self._uncovered, self._unanswered, self._faulty = (Stopwatches() for _ in range(3))
        self._faults: DueNotice | None = None
        self._faults_s = -math.inf

    def step(
        self, levels: SiteLevels, now: Instant, is_open: Callable[[Line], bool]
    ) -> dict[Line, DueNotice]:
        """The notice that each line should have now.

        `is_open` says whether a line was last told of something that has not ended.
        """
        zones = levels.zones
        self._uncovered.keep((name for name in zones if not zones[name].covered), now.mono_s)
        self._review_faults(levels, now.mono_s)
        due = {
            (route.name, f"zone/{state.zone}"): (route, state, news)
            for route, state in self._followed(levels)
            if (news := self._level_news(route, state, now.mono_s))
        }
        if loss_id := levels.view.state_loss_id:
            # After the hub has lost state, it cannot know what a target was last told. A new key
            # makes it tell the target again.
            due = {
                line: (route, state, replace(news, key=f"{news.key} {loss_id}"))
                for line, (route, state, news) in due.items()
            }
        self._unanswered.keep(
            (
                line
                for line, (_, state, news) in due.items()
                if news.kind.is_unsafe and state.zone not in levels.view.acknowledged
            ),
            now.mono_s,
        )
        wanted = {}
        for line, (route, state, news) in due.items():
            if (
                route.unacknowledged_s
                and self._waited_s(line, state, now) >= route.unacknowledged_s
            ):
                wanted[line] = replace(news, escalated=True)
            elif not route.unacknowledged_s or is_open(line) or news.kind.is_ending:
                wanted[line] = news
        for route, state in self._followed(levels):
            if route.drills and not route.unacknowledged_s:
                wanted[route.name, f"drill/{state.zone}"] = _drill_news(route, state)
        if self._faults:
            wanted |= {(r.name, "faults"): self._faults for r in self._routes if r.faults}
        return wanted

    def _followed(self, levels: SiteLevels) -> Iterator[tuple[Route, ZoneState]]:
        for route in self._routes:
            for name in levels.zones if route.zones is None else route.zones:
                if name in levels.zones:
                    yield route, levels.zones[name]

    def _level_news(self, route: Route, state: ZoneState, now_s: float) -> DueNotice | None:
        """The notice for a zone's level, or None to leave the target with its last one."""
        blind = self._uncovered.held_s(state.zone, now_s) >= self._lasting_s
        if state.level.rank >= Level(route.from_level).rank:
            # A watch that loses its coverage might never turn into a warning, so that is news.
            mark = " uncovered" if blind and state.level is Level.WATCH else ""
            return DueNotice(
                NoticeKind(state.level), f"{state.level} {state.since.timestamp()}{mark}", state
            )
        if is_safe(state.level, state.covered):
            return DueNotice(NoticeKind.CLEAR, NoticeKind.CLEAR, state)
        return DueNotice(NoticeKind.UNKNOWN, NoticeKind.UNKNOWN, state) if blind else None

    def _waited_s(self, line: Line, state: ZoneState, now: Instant) -> float:
        """How long the level has gone unacknowledged.

        The wall clock counts too, so that a restart cannot delay an escalation.
        """
        waited_s = self._unanswered.held_s(line, now.mono_s)
        if waited_s >= 0 and state.level.is_alarm:
            return max(waited_s, now.wall_s - state.since.timestamp())
        return waited_s

    def _review_faults(self, levels: SiteLevels, now_s: float) -> None:
        if now_s - self._faults_s < FAULTS_EVERY_S:
            return
        self._faults_s = now_s
        faults = dict(faults_in(levels.view))
        if not levels.live:
            faults["rules"] = "have stalled"
        # The name "" times how long this hub has been watching, so that a restart is not taken for
        # a repair.
        self._faulty.keep(["", *faults], now_s)
        if self._faulty.held_s("", now_s) < self._lasting_s:
            return
        lasting = {
            name: problem
            for name, problem in faults.items()
            if self._faulty.held_s(name, now_s) >= self._lasting_s
        }
        if lasting:
            key = hashlib.sha256(repr(sorted(lasting)).encode()).hexdigest()[:16]
            self._faults = DueNotice(NoticeKind.FAULTS, key, lasting)
        else:
            self._faults = None if faults else DueNotice(NoticeKind.MENDED, NoticeKind.MENDED, {})


def _drill_news(route: Route, state: ZoneState) -> DueNotice:
    if state.drill and state.drill.level.rank >= Level(route.from_level).rank:
        return DueNotice(
            NoticeKind.DRILL, f"{state.drill.level} {state.drill.until.timestamp()}", state
        )
    return DueNotice(NoticeKind.DRILL_OVER, NoticeKind.DRILL_OVER, state)
