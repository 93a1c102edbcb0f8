"""Work that must not grow with the stations, or with the years. On SQLite and on PostgreSQL."""

import contextlib
import json

import pytest
from sqlalchemy import event, func, select

from fulmen_core.clock import Instant, to_datetime
from fulmen_hub.messages.notice import Notice
from fulmen_hub.messages.step import BootStart, StepResult
from fulmen_hub.settings.hub import Retention
from fulmen_hub.store import deliveries, retention, schema
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.database import migrate, open_database
from fulmen_hub.store.many_rows import insert_new, stored_time
from support.sites import EPOCH_S, Mill


@pytest.fixture
def db(database_url):
    engine = open_database(database_url)
    migrate(engine)
    with engine.begin() as connection:
        yield connection
    engine.dispose()


@contextlib.contextmanager
def statements(db):
    made = []

    def note(_db, _cursor, statement, values, _context, many):
        made.extend([(statement, values)] * (len(values) if many else 1))

    event.listen(db, "before_cursor_execute", note)
    yield made
    event.remove(db, "before_cursor_execute", note)


def test_thousands_of_stations_are_stored_and_moved_in_a_few_statements(db):
    [block] = Mill().read(2)
    odd = {"problem": 'it\'s 100% "off", {a}\\ é', "peak_v_per_m": None, "field_v_per_m": [None]}
    blocks = [block.model_copy(update={"station": f"s{n}"} | odd) for n in range(2731)]
    (batch := Batch()).add(StepResult(Instant(EPOCH_S + 60, 0), measured=[*blocks, blocks[0]]))
    moved = {(one.station, one.boot): BootStart(EPOCH_S + 0.25, 1) for one in blocks[1:]}
    with statements(db) as made:
        batch.write(db, "field")
        Batch(boots=moved).write(db, "field")
    assert len(made) < 30
    table = schema.readings
    rows = db.execute(select(table).order_by(table.c.id)).all()
    assert [row.payload for row in rows] == [one.model_dump_json() for one in blocks]
    assert [row.observed_at - EPOCH_S for row in rows] == [60] + [2.25] * 2730
    assert {(row.known_at, row.mean_v_per_m) for row in rows} == {(EPOCH_S + 60, None)}


@pytest.mark.parametrize("stop_after", [1, 99])
def test_a_crowded_minute_is_thinned_in_parts_and_summarised_whole(db, monkeypatch, stop_after):
    monkeypatch.setattr(retention, "MOST_DELETED", 25)
    mills, batch = [Mill(name, span_s=1.0) for name in "ab"], Batch()
    for second in range(1, 51):
        blocks = [one for mill in mills for one in mill.read(second, -10 * second)]
        batch.add(StepResult(Instant(EPOCH_S + second, second), measured=blocks))
    with db.engine.begin() as other:
        batch.write(other, "field")
    left, count = [], select(func.count()).select_from(schema.readings)

    def stopped():
        with db.engine.connect() as other:
            left.append(other.scalar(count))
        return len(left) == stop_after

    for _ in range(2):
        retention.thin(db.engine, "field", Retention(), EPOCH_S + 8 * 86_400, stopped=stopped)
    assert left[:4] == [75, 50, 25, 0]
    rows = db.execute(select(schema.minutes).order_by("station")).all()
    strongest = min(row.own[1] for row in batch.measured if row.is_readings)
    assert [(row.station, row.blocks, row.peak_v_per_m) for row in rows] == [
        (name, 50, strongest) for name in "ab"
    ]
    assert [row.mean_v_per_m for row in rows] == pytest.approx([-254] * 2, abs=0.1)


@pytest.mark.parametrize("fraction_s", [0, 0.000001, 0.5, 0.9999998, -EPOCH_S - 0.25])
def test_a_time_is_stored_as_any_other_is(db, fraction_s):
    table, at_s = schema.thinned, EPOCH_S + fraction_s
    at = stored_time(db.dialect.name, at_s)
    insert_new(db, table, table.c.keys(), [("field", "detail", at, at)])
    found_s = db.scalar(select(table.c.until).where(table.c.start == at_s))
    assert found_s == to_datetime(at_s).timestamp()


def work_of(db, read):
    """Steps of SQLite's machine, or rows that PostgreSQL's plan went through."""
    if db.dialect.name == "sqlite":
        steps = []
        db.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 10)
        read()
        db.connection.driver_connection.set_progress_handler(None, 0)
        return len(steps)
    db.exec_driver_sql("ANALYZE")
    with statements(db) as made:
        read()
    rows = []

    def count(node):
        each = node.get("Actual Rows", 0) + node.get("Rows Removed by Filter", 0)
        rows.append(each * node.get("Actual Loops", 0))
        return node

    for statement, values in made:
        plan = db.exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", values).scalar()
        json.loads(json.dumps(plan), object_hook=count)
    return sum(rows)


def test_finding_who_was_told_last_takes_no_longer_after_many_storms(db):
    lines = [(site, to, zone) for site in ("field", "other") for to in "ab" for zone in "xyz"]
    notice = Notice(
        id="n", site="field", zone=None, kind="test", time=to_datetime(EPOCH_S), title="", text=""
    ).model_dump_json()
    names = [
        "site",
        "target",
        "subject",
        "notice",
        "key",
        "channel",
        "status",
        "attempts",
        "queued_at",
        "payload",
    ]
    at, work = stored_time(db.dialect.name, EPOCH_S), []
    for storms in (range(300), range(300, 3000)):
        rows = [
            (*line, f"{line}{storm}", str(storm), "webhook", "delivered", 1, at, notice)
            for storm in storms
            for line in lines
        ]
        insert_new(db, schema.deliveries, names, rows)
        found = [(one.target, one.subject, one.key) for one in deliveries.latest(db, "field")]
        assert found == [(to, zone, str(storms[-1])) for _, to, zone in lines[:6]]
        work.append(work_of(db, lambda: deliveries.latest(db, "field")))
    assert work[1] < 1.5 * work[0]
