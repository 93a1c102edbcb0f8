"""Adding to the record, in the transaction that commits a batch."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Insert, Table, select, update

from fulmen_core.alerts import STATE_LIFETIME_S, ZoneState
from fulmen_hub.messages.record import (
    Change,
    CoverageChange,
    Heard,
    LevelChange,
    RecordUpdate,
    Run,
    SetupChange,
    Silence,
    StateChange,
)
from fulmen_hub.store import schema
from fulmen_hub.store.database import insert
from fulmen_hub.store.many_rows import each_of, insert_new, rows_at_once
from fulmen_hub.store.record.setups import setup_at, to_store
from fulmen_hub.store.record.timeline import read_runs

# A hub commits once a second, so a state up to this much later is the next that it published.
LAST_COMMIT_S = 3.0


def write_record(connection: Connection, site: str, record: RecordUpdate) -> None:
    changes = [*_recalled(connection, site, record), *record.changes]
    for run in record.runs.values():
        row = {"site": site, "run": run.key, "start": run.start_s, "through": run.through_s}
        row |= {"ending": run.ending, "note": run.note, "pace": run.pace}
        connection.execute(_replace_run(connection.dialect.name), row)
    rows = defaultdict(list)
    for change in changes:
        table, row = _row(connection, site, change)
        rows[table].append(row | {"site": site, "run": change.run, "time": change.time_s})
    for table, values in rows.items():
        connection.execute(table.insert(), values)


def note_restored(connection: Connection, site: str) -> None:
    """The hub that was running when a backup was made did not end there."""
    table = schema.runs
    for run in read_runs(connection, site)[-1:]:
        last = update(table).where(table.c.site == site, table.c.run == run.key)
        connection.execute(last.where(table.c.ending.is_(None)).values(ending=Silence.RESTORED))


def _row(connection: Connection, site: str, change: Change) -> tuple[Table, dict[str, Any]]:
    if isinstance(change, LevelChange):
        heard = change.heard
        return schema.levels, {
            "zone": change.zone,
            "level": heard.level.value,
            "covered": heard.covered,
            "sheltering": heard.sheltering,
            "silence": heard.silence,
        }
    if isinstance(change, StateChange):
        payload = change.state.model_dump_json(exclude={"previous"})
        return schema.states, {"zone": change.zone, "payload": payload}
    if isinstance(change, CoverageChange):
        return schema.coverage, {"source": change.source, "problem": change.problem}
    assert isinstance(change, SetupChange)
    stored, notes = to_store(change)
    # Each is named by its content.
    rows = [(site, name, payload) for name, payload in notes.items()]
    insert_new(connection, schema.notes, ("site", "name", "payload"), rows)
    return schema.setups, {"payload": stored.model_dump_json()}


def _recalled(connection: Connection, site: str, record: RecordUpdate) -> Iterator[Change]:
    """The end of a run that was cut short, from the last states that the broker kept of it."""
    if not record.retained:
        return
    earlier = [run for run in read_runs(connection, site) if run.key not in record.runs]
    setup = setup_at(connection, site, earlier[-1].through_s) if earlier else None
    ids = {zone.name: key for key, zone in setup.zones.items()} if setup else {}
    lasts = _last_levels(connection, site, earlier[-1], ids.values()) if ids else {}
    for state in record.retained:
        if zone := ids.get(state.zone):
            yield from _last_words(earlier[-1], zone, state, lasts.get(zone))


def _last_levels(
    connection: Connection, site: str, run: Run, zones: Iterable[str]
) -> dict[str, dict[str, Any]]:
    """The `time` and `silence` of each zone's last row in that run."""
    table, other, zone = schema.levels, schema.levels.alias(), each_of(connection, zones)
    last = (
        select(other.c.id)
        .where(other.c.site == site, other.c.zone == zone, other.c.run == run.key)
        .where(other.c.time >= run.start_s)
        .order_by(other.c.time.desc(), other.c.id.desc())
    )
    ids = select(last.limit(1).scalar_subquery()).select_from(zone.table)
    query = select(table.c.zone, table.c.time, table.c.silence).where(table.c.id.in_(ids))
    return {row["zone"]: row for row in rows_at_once(connection, query)}


def _last_words(
    run: Run, zone: str, state: ZoneState, last: dict[str, Any] | None
) -> Sequence[Change]:
    issued_s = state.issued_at.timestamp()
    expiry_s = issued_s + STATE_LIFETIME_S
    lapse = LevelChange(run.key, expiry_s, zone, Heard(silence=run.ending or Silence.CRASHED))
    if issued_s < run.through_s or (last and issued_s < last["time"]):
        # The record has that state, and lacks only its end.
        return [lapse] if last and not last["silence"] and expiry_s > run.through_s else []
    if issued_s > run.through_s + LAST_COMMIT_S:
        # The hub ran on unrecorded, so one state says too little.
        return []
    return [
        LevelChange(run.key, issued_s, zone, Heard.of(state)),
        StateChange(run.key, issued_s, zone, state),
        lapse,
    ]


@functools.cache
def _replace_run(dialect: str) -> Insert:
    new = insert(dialect, schema.runs)
    return new.on_conflict_do_update(
        index_elements=["site", "run"],
        set_={name: new.excluded[name] for name in ("through", "ending", "note", "pace")},
    )
