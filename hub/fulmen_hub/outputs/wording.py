"""What a target is told, in the site's units and time. A message may be about several zones."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from fulmen_core.alerts import Level, Reason, ZoneState
from fulmen_core.clock import to_datetime
from fulmen_core.follower import is_safe, may_work
from fulmen_core.rules.triggers import FORECAST_WARNING
from fulmen_hub.messages.notice import NoticeKind, in_words, one_line
from fulmen_hub.outputs.news import TARGET_REMOVED, ZONE_REMOVED, DueNotice
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.reasons import in_site_unit
from fulmen_hub.status.zones import announced_clear_s

MOST_REASONS = 3
MOST_FAULTS = 10
MOST_IN_TITLE = 3
# For a list of zones. Twilio refuses a text message of over 1,600 characters in all.
MOST_LETTERS = 500

_HEADLINES = {
    NoticeKind.WARNING: ("LIGHTNING WARNING", "Take shelter now."),
    NoticeKind.WATCH: ("Lightning watch", "Be ready to take shelter."),
    NoticeKind.UNKNOWN: (
        "NO LIGHTNING COVER",
        "Treat the zone as unsafe. This is not an all-clear.",
    ),
    NoticeKind.CLEAR: ("All clear", "Outdoor work may resume."),
}
_LAST_WORDS = {
    ZONE_REMOVED: (
        "NO LONGER WATCHED",
        "This is not an all-clear, and none will come: the zone was removed from the system."
        " Ask whoever is in charge before you go out.",
    ),
    TARGET_REMOVED: (
        "NO MORE LIGHTNING MESSAGES",
        "This is not an all-clear, and you will get none: you were taken off the list."
        " Ask whoever is in charge before you go out.",
    ),
}
_AFTER_A_WARNING = "This is not an all-clear. Stay in shelter."
_CLEAR_THERE = "Outdoor work may resume there. This is not an all-clear for other zones."
_UNCOVERED = "Coverage is incomplete, so a warning may not come: treat the zone as unsafe."


class Reader(NamedTuple):
    """A person, who follows some zones or, with None, all. `site` has every zone's state."""

    follows: Sequence[str] | None
    site: Mapping[str, ZoneState]


class Wording:
    """It takes over the titles of `earlier`, so that a removed zone is still called by its own."""

    def __init__(self, config: HubConfig, earlier: "Wording | None" = None) -> None:
        self._config = config
        titles = {zone.name: zone.title or zone.name for zone in config.zones}
        counts = Counter(titles.values())
        self._titles: dict[str, str] = (earlier._titles if earlier else {}) | {
            name: f"{title} ({name})" if counts[title] > 1 else title
            for name, title in titles.items()
        }

    def how_many(self, news: Sequence[DueNotice]) -> int:
        """How many of them fit one message. It names every zone, unless one thing holds for all."""
        alike = {_advice(one) if one.kind is NoticeKind.WATCH else one.kind for one in news}
        if len(news) == len(self._config.zones) and len(alike) == 1:
            return len(news)
        return self._fitting([state.zone for state in _states(news)]) or 1

    def _fitting(self, zones: Sequence[str]) -> int:
        lengths = accumulate(len(self._titles.get(name, name)) + 2 for name in zones)
        return sum(length <= MOST_LETTERS for length in lengths)

    def message(
        self, news: Sequence[DueNotice], wall_s: float, reader: Reader | None = None
    ) -> tuple[str, str]:
        """A title and a text. `news` has the most urgent first."""
        lead, now = news[0], to_datetime(wall_s)
        site = self._config.title or self._config.site
        if not isinstance(lead.about, ZoneState):
            headline, *lines = _fault_lines(lead.about)
            lines.append(f"As of {self._time(now)}.")
        elif lead.kind in (NoticeKind.DRILL, NoticeKind.DRILL_OVER):
            headline, *lines = self._drill_lines(lead.kind, _states(news), now)
        else:
            headline, *lines = self._level_lines(news, now, reader)
        place = ": " if lead.state is None else ", "
        return one_line(f"{headline}{place}{site}"), "\n".join(map(one_line, lines))

    def _level_lines(
        self, news: Sequence[DueNotice], now: datetime, reader: Reader | None
    ) -> Iterator[str]:
        sections: dict[tuple[str, str], list[DueNotice]] = {}
        for one in news:
            sections.setdefault(_advice(one), []).append(one)
        ((headline, advice), foremost), *others = sections.items()
        lead, states = foremost[0], _states(foremost)
        place, listed = self._place(states)
        unsafe = []
        if reader and lead.kind is NoticeKind.CLEAR:
            unsafe = [z.name for z in self._config.zones if not _is_clear(reader.site.get(z.name))]
            if unsafe:
                place, advice = f"{place} only", _CLEAR_THERE
            unsafe = [name for name in unsafe if reader.follows is None or name in reader.follows]
        yield f"{'PARTIAL all-clear' if unsafe else headline}: {place}"
        yield advice
        yield from listed
        if unsafe:
            yield f"NOT clear: {self._names(unsafe)}."
        if any(one.escalated for one in news):
            yield "Nobody has acknowledged this at the console."
        for (headline, advice), more in others:
            yield f"{headline}: {self._names([state.zone for state in _states(more)])}. {advice}"
        if lead.is_last:
            yield f"As of {self._time(now)}."
            return
        yield from self._reasons(states)
        yield from self._times(states, now)
        if (until_s := lead.untold_until_s) is not None:
            until = "" if until_s == math.inf else f" until {self._time(to_datetime(until_s), now)}"
            yield f"You will not be told of new lightning there{until}."

    def _place(self, states: Sequence[ZoneState]) -> tuple[str, list[str]]:
        """Words for the title, and a line that names the zones if the title cannot."""
        names, site = [state.zone for state in states], self._config.zones
        if len(names) <= MOST_IN_TITLE:
            return self._names(names), []
        if set(names) == {zone.name for zone in site}:
            return f"all {len(site)} zones", []
        return f"{len(names)} zones", [f"Zones: {self._names(names)}."]

    def _names(self, zones: Sequence[str]) -> str:
        titles = [self._titles.get(name, name) for name in zones[: self._fitting(zones)]]
        if len(titles) < len(zones):
            titles.append(f"{len(zones) - len(titles)} more")
        return in_words(titles)

    def _reasons(self, states: Sequence[ZoneState]) -> Iterator[str]:
        """For each rule, the reason of the zone that lightning came nearest to."""
        found = [(state.zone, reason) for state in states for reason in _main_reasons(state)]
        by_rule: dict[tuple[str, str], tuple[str, Reason]] = {}
        for zone, reason in found:
            rule = reason.rule, "" if reason.unit == "km" else reason.source
            if rule not in by_rule or _distance_km(reason) < _distance_km(by_rule[rule][1]):
                by_rule[rule] = zone, reason
        lines = {}
        for zone, reason in list(by_rule.values())[:MOST_REASONS]:
            shared = {name for name, one in found if one.text == reason.text}
            text = in_site_unit(reason, self._config.distance_unit).text
            where = "" if len(shared) == len(states) else f"{self._names([zone])}: "
            lines[text] = f"{where}{text}."
        yield from lines.values()

    def _times(self, states: Sequence[ZoneState], now: datetime) -> Iterator[str]:
        since = min(state.since for state in states)
        # Only a late message gives the time of sending too, so that it never reads like an earlier.
        sent = f", and still so at {self._time(now)}" if now - since > timedelta(minutes=2) else ""
        yield f"Since {self._time(since, now)}{sent}."
        ends = [
            state.earliest_clear.timestamp()
            for state in states
            if state.earliest_clear and not may_work(state.level, state.covered, state.sheltering)
        ]
        if ends:
            earliest = to_datetime(announced_clear_s(min(ends)))
            yield f"Wait for the all-clear, at {self._time(earliest, now)} at the earliest."

    def _drill_lines(
        self, kind: NoticeKind, states: Sequence[ZoneState], now: datetime
    ) -> Iterator[str]:
        """The zones have one drill and one real level."""
        (place, listed), drill = self._place(states), states[0].drill
        if drill and kind is NoticeKind.DRILL:
            yield f"DRILL ({drill.level}): {place}"
            yield f"This is a drill, run by {drill.by} until {self._time(drill.until, now)}."
        else:
            yield f"DRILL over: {place}"
        yield from listed
        yield f"The real level at {self._time(now, now)} is {states[0].level.upper()}."

    def _time(self, moment: datetime, now: datetime | None = None) -> str:
        """It gives the day too, unless that is the day of `now`."""
        local = moment.astimezone(self._config.time_zone)
        if now and now.astimezone(self._config.time_zone).date() == local.date():
            return f"{local:%H:%M %Z}"
        return f"{local:%H:%M %Z} on {local:%a} {local.day} {local:%b}"


def _states(news: Iterable[DueNotice]) -> list[ZoneState]:
    return [one.state for one in news if one.state]


def _is_clear(state: ZoneState | None) -> bool:
    return state is not None and is_safe(state.level, state.covered)


def _distance_km(reason: Reason) -> float:
    return reason.value if reason.unit == "km" and reason.value is not None else math.inf


def _advice(news: DueNotice) -> tuple[str, str]:
    """A headline, and what to do."""
    headline, advice = _LAST_WORDS.get(news.key) or _HEADLINES[news.kind]
    if (state := news.state) and state.level is Level.WATCH:
        if state.sheltering and news.kind is NoticeKind.WATCH:
            advice = _AFTER_A_WARNING
        if not state.covered:
            advice = f"{advice} {_UNCOVERED}"
    return headline, advice


def _main_reasons(state: ZoneState) -> list[Reason]:
    """Leaves out a reason for a watch that would only blur a like reason for the warning."""
    forecasts = {one.source for one in state.reasons if one.rule.endswith(FORECAST_WARNING)}
    struck = any(one.rule == "strike" for one in state.reasons)
    return [
        one
        for one in state.reasons
        if not (one.rule == "forecast" and one.source in forecasts)
        and not (one.rule == "near_strike" and struck)
    ][:MOST_REASONS]


def _fault_lines(faults: Mapping[str, str]) -> Iterator[str]:
    if not faults:
        yield "Lightning system faults mended"
        yield "No fault is left. This says nothing about any zone's level."
        return
    yield "Lightning system fault" if len(faults) == 1 else f"{len(faults)} lightning system faults"
    yield from (f"{name}: {faults[name]}" for name in sorted(faults)[:MOST_FAULTS])
    if len(faults) > MOST_FAULTS:
        yield f"The console shows {len(faults) - MOST_FAULTS} more."
