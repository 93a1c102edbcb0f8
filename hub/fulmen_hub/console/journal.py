"""One log of what the hub said, when it was silent, what operators did, and who was told."""

import itertools
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from sqlalchemy import Connection

from fulmen_core.alerts import Level, ZoneState
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.record import Run, Silence
from fulmen_hub.messages.settings_change import SettingsChange
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.reasons import in_site_unit
from fulmen_hub.status.told import who_was_told
from fulmen_hub.store import history, queries
from fulmen_hub.store.deliveries import deliveries
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.levels import (
    HubOutage,
    Wanted,
    ZoneRecord,
    outages,
    zone_records,
    zone_settings,
)
from fulmen_hub.store.record.moments import state_at
from fulmen_hub.store.record.setups import setups
from fulmen_hub.store.record.timeline import Piece, read_runs

_ACTION_TEXTS = {
    "acknowledge": "acknowledged",
    "thunder_heard": "heard thunder",
    "hold": "started a hold",
    "release": "released {holds}",
    "out_of_service": "took {source} out of service",
    "in_service": "put {source} back in service",
    "drill": "started a {level} drill",
    "end_drill": "ended the drill",
}
# An alert that subscribers heard within this time counts as published when it was decided.
_PUBLISHING_S = 2.0
_FIRST_LOOK_S = 2 * 86_400.0
# Within one step the hub starts, takes in settings and actions, decides, and then tells people.
Kind = Literal["hub", "settings", "action", "level", "unpublished", "message"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class LogEntry:
    """One line of the log. An empty `zone` means the whole site.

    `zone` and `title` are as they were. `who` is a level's source, an action's operator or a
    message's recipient. An `unpublished` level was decided while no state reached the broker.
    A `missed` message did not reach its recipient. An action on a group has no `zone`: its
    `title` names the group, and `zones` has the group's zones.
    """

    time_s: float
    kind: Kind
    zone: str
    what: str
    who: str
    detail: str
    basis: str = ""
    title: str = ""
    missed: bool = False
    zones: tuple[str, ...] = ()


@dataclass(frozen=True)
class LogFilter:
    """`zones` are ids, and let the whole site's lines through too."""

    kinds: Collection[Kind] = KINDS
    zones: Wanted = None
    missed: bool = False

    def wants(self, *kinds: Kind) -> bool:
        return any(kind in self.kinds and (kind == "message" or not self.missed) for kind in kinds)


EVERYTHING = LogFilter()


def journal(
    connection: Connection, config: HubConfig, period: Period, wanted: LogFilter = EVERYTHING
) -> list[LogEntry]:
    """Oldest first."""
    site = config.site
    # A little more, to see what each zone's first level in the period followed.
    wider = Period(max(0.0, period.start_s - _PUBLISHING_S), period.end_s + _PUBLISHING_S)
    records = zone_records(connection, site, wider, wanted.zones)
    names = _Names(zone_settings(setups(connection, site, wider)))
    timed = [
        *_runs(read_runs(connection, site)),
        *(_outage(one, period) for one in outages(records) if one.end_s > period.start_s),
    ]
    if wanted.wants("level", "unpublished"):
        timed += _levels(connection, config, wider, records, names, wanted.zones)
    entries = [
        *(entry for entry in timed if period.start_s <= entry.time_s < period.end_s),
        *(_action(*taken) for taken in history.actions(connection, site, period)),
        *_settings(connection, site, period),
        *(_messages(connection, site, period) if wanted.wants("message") else ()),
    ]
    entries.sort(key=lambda entry: (round(entry.time_s, 3), KINDS.index(entry.kind)))
    return [
        replace(entry, title=entry.title or names.title(entry.zone, entry.time_s))
        for entry in entries
        if wanted.wants(entry.kind)
        and (entry.missed or not wanted.missed)
        and (wanted.zones is None or names.concerns(entry, wanted.zones))
    ]


def newest(
    connection: Connection, config: HubConfig, period: Period, wanted: LogFilter, most: int
) -> list[LogEntry]:
    """The last lines of `journal`. It reads back only about as far as they reach."""
    length_s = _FIRST_LOOK_S
    while True:
        start_s = max(period.start_s, period.end_s - length_s)
        entries = journal(connection, config, Period(start_s, period.end_s), wanted)
        if start_s == period.start_s:
            return entries[-most:]
        # An outage that began earlier is cut short here, and an earlier message may be told later.
        if len(entries) >= most and entries[-most].time_s > start_s + _FIRST_LOOK_S / 2:
            return entries[-most:]
        length_s *= 4


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


class _Names:
    """Which zone had a name at a time. Two zones may have had it, one after the other."""

    def __init__(self, settings: Mapping[str, Sequence[Piece[Zone]]]) -> None:
        self._holders = defaultdict[str, list[tuple[float, str, str]]](list)
        for key, pieces in settings.items():
            for piece in pieces:
                zone = piece.value
                self._holders[zone.name].append((piece.start_s, key, zone.title or zone.name))
        for holders in self._holders.values():
            holders.sort(key=lambda holder: holder[0])

    def concerns(self, entry: LogEntry, ids: Collection[str]) -> bool:
        named = (entry.zone,) if entry.zone else entry.zones
        return not named or any(self.id(name, entry.time_s) in ids for name in named)

    def id(self, name: str, time_s: float) -> str:
        return self._holder(name, time_s)[1] if name in self._holders else name

    def title(self, name: str, time_s: float) -> str:
        return self._holder(name, time_s)[2] if name in self._holders else name

    def _holder(self, name: str, time_s: float) -> tuple[float, str, str]:
        holders = self._holders[name]
        return holders[max(0, bisect_right(holders, time_s, key=lambda holder: holder[0]) - 1)]


def _levels(
    connection: Connection,
    config: HubConfig,
    period: Period,
    records: Sequence[ZoneRecord],
    names: _Names,
    wanted: Wanted,
) -> Iterator[LogEntry]:
    """Each alert, and each level that subscribers came to hear with none, as after an outage."""
    unit, logged = config.distance_unit, set[tuple[str, float]]()
    by_id = {record.id: record for record in records}
    called = None if wanted is None else {k.value.name for one in records for k in one.settings}
    for event in queries.alerts(connection, config.site, period.start_s, period.end_s, called):
        time_s = event.since.timestamp()
        entry, record = _level(time_s, event, unit), by_id.get(names.id(event.zone, time_s))
        if record and record.spans:
            heard_s = _heard_from_s(record, event.level, time_s)
            if heard_s is None and time_s + _PUBLISHING_S <= record.spans[-1].end_s:
                entry = replace(entry, kind="unpublished")
            elif heard_s is not None and heard_s >= time_s:
                logged.add((record.id, heard_s))
        yield entry
    for record in records:
        for before, span in itertools.pairwise(record.spans):
            new = span.level is not before.level and (record.id, span.start_s) not in logged
            if new and span.run and not span.silence:
                at = Period.at(span.start_s)
                yield _level(
                    span.start_s, state_at(connection, config.site, span.run, record.id, at), unit
                )


def _heard_from_s(record: ZoneRecord, level: Level, decided_s: float) -> float | None:
    """The start of the span in which a level was heard, if that was when it was decided."""
    first = bisect_right(record.spans, decided_s, key=lambda span: span.end_s)
    last = bisect_right(record.spans, decided_s + _PUBLISHING_S, key=lambda span: span.start_s)
    spans = record.spans[first:last]
    return next((span.start_s for span in spans if span.level is level and not span.silence), None)


def _level(time_s: float, state: ZoneState, unit: str) -> LogEntry:
    cause = state.reasons[0]
    model = f", model {cause.model}" if cause.model else ""
    return LogEntry(
        time_s,
        "level",
        state.zone,
        state.level.value,
        cause.source,
        "; ".join(dict.fromkeys(in_site_unit(reason, unit).text for reason in state.reasons)),
        f"rule {cause.rule}, settings {cause.config}{model}",
    )


def _runs(runs: Sequence[Run]) -> Iterator[LogEntry]:
    for before, run, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        if run.ending is Silence.UNRECORDED:
            # Pieced together from older data, which does not say why the hub came and went.
            continue
        if before and before.ending is Silence.CLOCK:
            step_s = run.start_s - before.through_s
            way = "forward" if step_s > 0 else "back"
            yield _of_the_hub(run.start_s, f"had its clock set {way} by {duration(abs(step_s))}")
        else:
            waits = f"Every zone waits a whole dwell, because {run.note}" if run.note else ""
            yield _of_the_hub(run.start_s, "started", waits)
        if run.ending is Silence.STOPPED:
            yield _of_the_hub(run.through_s, "stopped")
        elif run.ending is None and after:
            yield _of_the_hub(run.through_s, "stopped without warning", Silence.CRASHED.text)


def _outage(outage: HubOutage, period: Period) -> LogEntry:
    start_s, end_s = max(outage.start_s, period.start_s), min(outage.end_s, period.end_s)
    whole = (start_s, end_s) == (outage.start_s, outage.end_s)
    length = duration(end_s - start_s) if whole else f"at least {duration(end_s - start_s)}"
    detail = f"{outage.cause.text}. Every zone was unknown"
    return _of_the_hub(start_s, f"was silent for {length}", detail)


def _of_the_hub(time_s: float, what: str, detail: str = "") -> LogEntry:
    return LogEntry(time_s, "hub", "", what, "The hub", detail)


def _messages(connection: Connection, site: str, period: Period) -> Iterator[LogEntry]:
    for one in who_was_told(deliveries(connection, site, period.start_s, period.end_s)):
        said = one.title, one.target, one.words, one.channel
        yield LogEntry(one.time_s, "message", one.zone or "", *said, missed=one.missed)


def _settings(connection: Connection, site: str, period: Period) -> Iterator[LogEntry]:
    for known_s, one in queries.recorded(
        connection, site, period.start_s, period.end_s, ["settings"]
    ):
        if isinstance(one, SettingsChange):
            what = (
                "changed the settings" if one.undoes is None else "undid a change of the settings"
            )
            yield LogEntry(known_s, "settings", "", what, one.by, " ".join(one.changes), one.how)


def _action(known_s: float, action: Action) -> LogEntry:
    what = _ACTION_TEXTS[action.kind].format(
        source=action.source, level=action.level, holds=_holds(action)
    )
    length = f" for {duration(action.duration_s)}" if action.duration_s else ""
    group = f"Group {action.group}" if action.group else ""
    said = what + length, action.by, action.note
    return LogEntry(known_s, "action", action.zone or "", *said, title=group, zones=action.zones)


def _holds(release: Action) -> str:
    if "ended" not in release.model_fields_set:
        # Stored by a version that kept one hold to a zone.
        return "the manual hold"
    return " and ".join(f"{owner}'s hold" for owner in release.ended.values()) or "nothing"
