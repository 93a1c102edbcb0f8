"""What a run of steps leaves to be stored, and writing it in one transaction."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Insert, Table

from fulmen_core.alerts import ZoneEvent
from fulmen_core.clock import Instant
from fulmen_core.ranges import Span, join
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import RECORDED, Recorded, Unreadable
from fulmen_hub.messages.record import RecordUpdate
from fulmen_hub.messages.step import BootStart, StepResult
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.store import schema
from fulmen_hub.store.checkpoint_text import CHECKPOINT, to_text
from fulmen_hub.store.database import insert
from fulmen_hub.store.history import Period
from fulmen_hub.store.measured import MeasuredRow, measured_row, write_measured
from fulmen_hub.store.record.thinned import note_thinned
from fulmen_hub.store.run_log import jumped
from fulmen_hub.store.strikes import write_strikes

MOST_SET_ASIDE = 100
MOST_RECORDED = 50_000
# 100 MB.
MOST_STRIKES = 2_000_000
_JOINED_S = 600.0
_KINDS = {kind: name for name, kind in RECORDED.items()}


@dataclass
class Batch:
    """Each item comes with the wall time at which it was known.

    `clocks` has the last step before each jump of the wall clock, and the last step of all.
    """

    measured: list[MeasuredRow] = field(default_factory=list)
    boots: dict[tuple[str, str], BootStart] = field(default_factory=dict)
    recorded: list[tuple[float, Recorded]] = field(default_factory=list)
    unreadable: list[tuple[float, Unreadable]] = field(default_factory=list)
    events: list[ZoneEvent] = field(default_factory=list)
    record: RecordUpdate = field(default_factory=RecordUpdate)
    checkpoint: Checkpoint | None = None
    clocks: list[Instant] = field(default_factory=list)
    _strike_count: int = 0
    # When the strikes fell that there was no room for.
    _unstored: list[Span] = field(default_factory=list)

    def add(self, outputs: StepResult) -> None:
        known_s = outputs.now.wall_s
        self.measured += [measured_row(message, known_s) for message in outputs.measured]
        self._note_boots(outputs.boots)
        self.recorded += ((known_s, item) for item in outputs.recorded)
        self._strike_count += sum(map(_strikes_in, outputs.recorded))
        self.unreadable += ((known_s, item) for item in outputs.unreadable)
        del self.unreadable[MOST_SET_ASIDE:]
        self.events += outputs.events
        self._note_clock(outputs.now)

    def extend(self, later: "Batch") -> None:
        self.measured += later.measured
        self._note_boots(later.boots)
        self.recorded += later.recorded
        if len(self.recorded) > MOST_RECORDED:
            dropped = self.recorded[:-MOST_RECORDED]
            self._note_unstored(dropped)
            self.recorded[:-MOST_RECORDED] = [one for one in dropped if isinstance(one[1], Action)]
        for span in later._unstored:
            join(self._unstored, *span, _JOINED_S)
        self._strike_count += later._strike_count
        if self._strike_count > MOST_STRIKES:
            self._drop_oldest_strikes()
        self.unreadable = (self.unreadable + later.unreadable)[:MOST_SET_ASIDE]
        self.events += later.events
        self.record.extend(later.record)
        self.checkpoint = later.checkpoint or self.checkpoint
        for now in later.clocks:
            self._note_clock(now)

    def acks(self) -> dict[str, dict[str, list[tuple[int, int]]]]:
        """The ranges of sequence numbers to acknowledge, by station and boot."""
        numbers = [(row.station, row.boot, row.sequence) for row in self.measured]
        numbers += [item.number for _, item in self.unreadable if item.number]
        found: dict[str, dict[str, list[tuple[int, int]]]] = {}
        for station, boot, sequence in numbers:
            join(found.setdefault(station, {}).setdefault(boot, []), sequence, sequence, 1)
        return found

    def write(self, connection: Connection, site: str) -> None:
        write_measured(connection, site, self.measured, self.boots)
        write_strikes(connection, site, self.recorded)
        for span in self._unstored:
            note_thinned(connection, site, "detail", Period(*span))
        for table, rows in (
            (schema.inputs, self._recorded_rows()),
            (schema.alerts, self._alert_rows()),
            (schema.set_aside, self._unreadable_rows()),
        ):
            if values := [row | {"site": site} for row in rows]:
                connection.execute(_insert_new(connection.dialect.name, table), values)
        if self.checkpoint:
            write_note(connection, site, CHECKPOINT, to_text(self.checkpoint))

    def _drop_oldest_strikes(self) -> None:
        kept: list[tuple[float, Recorded]] = []
        self._strike_count = 0
        for known_s, item in reversed(self.recorded):
            if not (count := _strikes_in(item)) or self._strike_count < 0.9 * MOST_STRIKES:
                kept.append((known_s, item))
                self._strike_count += count
            else:
                self._note_unstored([(known_s, item)])
        self.recorded = kept[::-1]

    def _note_unstored(self, dropped: Iterable[tuple[float, Recorded]]) -> None:
        """The record says that the feeds covered that time, so it must not pass for a calm one."""
        for _, item in dropped:
            if isinstance(item, CheckedReport) and len(times_s := item.strikes.time_s):
                join(self._unstored, float(times_s[0]), float(times_s[-1]) + 1, _JOINED_S)

    def _note_boots(self, boots: Mapping[tuple[str, str], BootStart]) -> None:
        self.boots |= {key: start.after(self.boots.get(key)) for key, start in boots.items()}

    def _note_clock(self, now: Instant) -> None:
        if self.clocks and not jumped(self.clocks[-1], now):
            self.clocks.pop()
        self.clocks.append(now)

    def _recorded_rows(self) -> Iterator[dict[str, Any]]:
        for known_s, item in self.recorded:
            if isinstance(item, CheckedReport) and not (item.span or item.problem):
                continue
            yield {
                "known_at": known_s,
                "kind": _KINDS[type(item)],
                "payload": item.model_dump_json(),
            }

    def _alert_rows(self) -> Iterator[dict[str, Any]]:
        for event in self.events:
            yield {
                "zone": event.zone,
                "seq": event.seq,
                "time": event.since.timestamp(),
                "level": event.level.value,
                "payload": event.model_dump_json(),
            }

    def _unreadable_rows(self) -> Iterator[dict[str, Any]]:
        for known_s, item in self.unreadable:
            yield {
                "known_at": known_s,
                "topic": item.topic,
                "cause": item.cause,
                "payload": item.payload,
            }


def _strikes_in(item: Recorded) -> int:
    return len(item.strikes) if isinstance(item, CheckedReport) else 0


def write_note(connection: Connection, site: str, name: str, payload: str) -> None:
    row = {"site": site, "name": name, "payload": payload}
    connection.execute(_replace_note(connection.dialect.name), row)


# Building these for each commit would take a tenth of an idle hub's time.
@functools.cache
def _insert_new(dialect: str, table: Table) -> Insert:
    return insert(dialect, table).on_conflict_do_nothing()


@functools.cache
def _replace_note(dialect: str) -> Insert:
    new = insert(dialect, schema.notes)
    return new.on_conflict_do_update(
        index_elements=["site", "name"], set_={"payload": new.excluded.payload}
    )
