"""On SQLite and on PostgreSQL."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

import fulmen_hub.store.deliveries  # noqa: F401  (declares the deliveries table)
from fulmen.evaluation.replay import replay, stored_ticks
from fulmen_core.errors import InputError
from fulmen_core.link import Received
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.runtime.parse import parse
from fulmen_hub.settings.hub import Retention
from fulmen_hub.store import queries, schema
from fulmen_hub.store.batch import Batch, write_note
from fulmen_hub.store.checkpoint_text import CHECKPOINT
from fulmen_hub.store.database import migrate, open_database
from fulmen_hub.store.retention import thin
from support.sites import EPOCH_S, Bench, Mill, feed_report, hub_config

DAY_S = 86_400


@pytest.fixture
def engine(database_url):
    engine = open_database(database_url)
    migrate(engine)
    yield engine
    engine.dispose()


class Recorded(Bench):
    def __init__(self, config):
        super().__init__(config)
        self.batch = Batch()

    def step(self, *inputs):
        self.batch.add(outputs := super().step(*inputs))
        return outputs

    def store(self, engine, site="field"):
        with engine.begin() as connection:
            self.batch.write(connection, site)


def count(engine, table, *where):
    with engine.connect() as connection:
        return connection.scalar(select(func.count()).select_from(table).where(*where))


def test_the_migrations_build_the_schema(engine):
    migrate(engine)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_from_a_newer_version_is_refused(engine):
    with engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Fulmen"):
        migrate(engine)


def test_a_bad_url_is_refused_without_showing_it():
    for url in ("secret", "mysql://me:secret@host/db", "postgresql://me:secret@host:port/db"):
        with pytest.raises(InputError) as refusal:
            open_database(url)
        assert "secret" not in str(refusal.value)


def test_repeats_are_stored_once_for_each_site(engine):
    bench, mill = Recorded(hub_config()), Mill()
    bench.run(20, mill, field=2000)
    bench.step(*parse(Received("fulmen/v1/field/station/a/readings", b"\0\xff'; --")))
    for site in ("field", "field", "other"):
        bench.store(engine, site)
    for table, rows in ((schema.readings, 10), (schema.detections, 1), (schema.alerts, 1)):
        assert count(engine, table, table.c.site == "field") == rows == count(engine, table) / 2
    assert count(engine, schema.set_aside, schema.set_aside.c.payload == b"\0\xff'; --") == 3
    assert bench.batch.acks() == {"a": {mill.agent.boot: [(1, 11)]}}


def test_a_replay_of_the_store_gives_the_same_decisions(engine):
    config = hub_config(feed=True, zone={"dwell": "2 min"})
    bench, mill = Recorded(config), Mill()
    bench.run(130, mill, feed=True)
    bench.run(2, mill, field=1600, feed=True)
    bench.run(130, mill, feed=True)
    bench.run(30, mill, lose=(lost := []))
    bench.step(*mill.resent(lost, bench.now_s), feed_report(EPOCH_S, EPOCH_S + bench.now_s))
    bench.run(4, mill, feed=True)
    bench.step(Action(kind="thunder_heard", by="=1+1 <b>"))
    bench.store(engine)
    with engine.connect() as connection:
        stored = queries.alerts(connection, "field")
        again = list(replay(config, stored_ticks(connection, "field", 0, 2 * EPOCH_S)))
    assert stored == bench.events
    assert [event.level for event in stored] == [
        "unknown", "clear", "warning", "clear", "unknown", "clear", "warning",
    ]  # fmt: skip
    assert [(e.level, e.reasons) for e in again] == [(e.level, e.reasons) for e in stored]
    for first, second in zip(again, stored, strict=True):
        assert abs((first.since - second.since).total_seconds()) <= 2


def test_old_readings_are_thinned_but_not_those_around_an_alarm(engine):
    bench, mill = Recorded(hub_config(zone={"dwell": "1 min"})), Mill()
    for day, field in enumerate([100, 2000, 100, 100]):
        bench.now_s = day * DAY_S
        bench.run(60, mill, field=field)
        bench.run(120, mill)
    bench.step(Action(kind="acknowledge", by="operator"))
    bench.store(engine)
    readings, now_s = schema.readings, EPOCH_S + 3.5 * DAY_S
    for _ in range(2):
        thin(engine, "field", Retention(full_rate="1 d"), now_s)
        kept = [
            count(engine, readings, readings.c.observed_at.between(start_s, start_s + 3600))
            for start_s in [EPOCH_S + day * DAY_S for day in range(4)]
        ]
        assert kept == [0, 90, 0, 90]
    with engine.connect() as connection:
        assert connection.scalar(select(func.sum(schema.minutes.c.blocks))) == 270
        assert connection.scalar(select(func.max(schema.minutes.c.peak_v_per_m))) == 2002
    thin(engine, "field", Retention(full_rate="1 d", summaries="1 d"), now_s + 9 * DAY_S)
    assert count(engine, schema.alerts) == len(bench.events)
    assert count(engine, schema.inputs) == count(engine, schema.detections) == 1


def test_a_zone_removed_during_a_warning_does_not_stop_the_thinning(engine):
    bench, mill = Recorded(hub_config()), Mill()
    bench.run(2, mill, field=2000)
    bench.now_s = DAY_S
    bench.run(60, mill)
    bench.store(engine)
    with engine.begin() as connection:
        write_note(connection, "field", CHECKPOINT, Checkpoint().model_dump_json())
    thin(engine, "field", Retention(full_rate="1 d"), EPOCH_S + 3 * DAY_S)
    assert count(engine, schema.readings) == 1
