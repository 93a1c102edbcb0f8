"""Readings are stored at the time that they were measured, however slow their link."""

import pytest
from sqlalchemy import select

from fulmen.evaluation.replay import replay, stored_ticks
from fulmen_hub.store import schema
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.database import migrate, open_database
from fulmen_hub.store.field_gaps import field_gaps
from support.sites import EPOCH_S, Bench, Mill, hub_config


class StoringBench(Bench):
    """One mill behind a link that keeps its messages in order. Each step is committed."""

    def __init__(self, engine):
        super().__init__(hub_config())
        self.engine, self.mill, self.queue, self.measured_s = engine, Mill(), [], {}

    def step(self, *inputs):
        outputs, batch = super().step(*inputs), Batch()
        batch.add(outputs)
        with self.engine.begin() as connection:
            batch.write(connection, "field")
        return outputs

    def send(self, seconds, delay_s, field=120.0):
        for _ in range(seconds // 2):
            self.now_s += 2
            for message in self.mill.read(self.now_s, field):
                self.queue.append((self.now_s, message))
                self.measured_s[message.boot, message.sequence] = self.now_s
            due = [message for sent_s, message in self.queue if sent_s + delay_s <= self.now_s]
            del self.queue[: len(due)]
            self.step(*due)

    def errors_s(self):
        """How late each reading is stored."""
        table = schema.readings
        with self.engine.connect() as connection:
            rows = connection.execute(select(table.c.boot, table.c.sequence, table.c.observed_at))
            return [at_s - EPOCH_S - self.measured_s[boot, number] for boot, number, at_s in rows]


@pytest.fixture
def engine(database_url):
    engine = open_database(database_url)
    migrate(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def bench(tmp_path):
    engine = open_database(f"sqlite:///{tmp_path / 'fulmen.db'}")
    migrate(engine)
    yield StoringBench(engine)
    engine.dispose()


def in_place(bench):
    return bench.errors_s() == pytest.approx([0] * len(bench.errors_s()), abs=0.1)


@pytest.mark.parametrize("skew_s", [0, 30, -3600])
def test_a_link_that_turns_slow_moves_no_reading(bench, skew_s):
    bench.mill.skew_s = skew_s
    for delay_s in (0, 40, 6, 30, 0):
        bench.send(60, delay_s)
        assert in_place(bench)
    assert len(bench.errors_s()) == 150


def test_readings_move_up_when_the_first_of_them_prove_to_have_been_slow(engine):
    bench = StoringBench(engine)
    bench.send(100, 40)
    assert bench.errors_s() == pytest.approx([40] * 30)
    bench.send(20, 10)
    bench.send(4, 0)
    assert in_place(bench)
    with engine.connect() as connection:
        assert field_gaps(connection, "field", ["a"], EPOCH_S + 1, bench.now.wall_s) == ([], [])


def test_a_restarted_hub_remembers_where_a_boot_began(bench):
    bench.send(10, 0)
    bench.send(60, 40)
    bench.restart(bench.saved())
    bench.send(60, 40)
    assert in_place(bench)


def test_a_hub_whose_clock_was_set_while_it_was_down_places_by_the_new_clock(bench):
    bench.send(10, 0)
    saved, bench.skew_s = bench.saved(), 86_400
    bench.restart(saved)
    bench.send(10, 0)
    assert bench.errors_s() == pytest.approx([0] * 5 + [86_400] * 5, abs=0.1, rel=0)


def test_a_message_that_outlived_its_agent_is_placed_by_its_boot_and_still_warns(bench):
    bench.send(10, 0)
    bench.send(4, 1e9, field=3000)
    bench.now_s += 7200
    # The next agent has no clock that it trusts, so it knows only the least age.
    bench.step(*(one.model_copy(update={"earlier_boot": True}) for _, one in bench.queue))
    assert in_place(bench)
    assert bench.level == "warning"
    bench.mill, bench.queue = Mill(now_s=bench.now_s), []
    bench.send(4, 0)
    with bench.engine.connect() as connection:
        ticks = stored_ticks(connection, "field", EPOCH_S + 7000, EPOCH_S + 8000)
        assert [event.level for event in replay(bench.config, ticks)][-1] == "warning"


def test_a_station_whose_machine_was_paused_is_placed_afresh(bench):
    bench.send(10, 0)
    # Its uptime stands still for two minutes, and its wall clock is then set right.
    bench.now_s += 120
    bench.mill.agent._started_s += 120
    bench.send(10, 0)
    assert in_place(bench)


@pytest.mark.parametrize("rate", [1 - 5e-5, 1 + 5e-5])
def test_a_drifting_clock_is_followed(rate):
    bench, mill = Bench(hub_config()), Mill(span_s=60)
    for hour in range(1, 49):
        bench.now_s = 3600 * hour
        messages = mill.read(bench.now_s * rate)
        (start,) = bench.step(*messages).boots.values()
        assert start.wall_s + messages[0].uptime_s == pytest.approx(bench.now.wall_s, abs=0.01)


def test_a_late_reading_holds_from_its_arrival_and_a_replay_agrees(bench):
    bench.send(10, 0)
    bench.send(2, 40, field=3000)
    bench.send(50, 40)
    warned = bench.events[-1]
    assert (warned.level, warned.since.timestamp() - EPOCH_S) == ("warning", 52)
    assert warned.reasons[0].observed_at == warned.since
    assert in_place(bench)
    with bench.engine.connect() as connection:
        again = replay(bench.config, stored_ticks(connection, "field", EPOCH_S + 30, EPOCH_S + 99))
        assert [(event.level, event.since) for event in again][-1] == ("warning", warned.since)


def test_gaps_are_those_of_each_mills_own_pace_and_of_thinned_minutes(engine):
    bench = StoringBench(engine)
    bench.config = hub_config(stations="ab")
    bench.restart()
    slow = Mill("b", span_s=60)
    for minute in range(5):
        bench.send(60, 0 if minute != 2 else 1e9)
        bench.queue.clear()
        bench.step(*slow.read(bench.now_s))
    minute = {"site": "field", "station": "a", "blocks": 60, "mean_v_per_m": 1, "peak_v_per_m": 1}
    with engine.begin() as connection:
        old = [minute | {"start": EPOCH_S - before_s} for before_s in (300, 240, 120, 60)]
        connection.execute(schema.minutes.insert(), old)

        def gaps(*mills):
            found = field_gaps(connection, "field", mills, EPOCH_S - 300, EPOCH_S + 330)
            return [[(round(a - EPOCH_S), round(b - EPOCH_S)) for a, b in one] for one in found]

        assert gaps("a") == [[(-180, -120), (120, 180), (300, 330)]] * 2
        assert gaps("b") == [[(-300, 0)]] * 2
        assert gaps("a", "b") == [[(-180, -120)], [(-300, 0), (120, 180), (300, 330)]]
