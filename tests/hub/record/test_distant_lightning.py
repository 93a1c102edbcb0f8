"""A zone's record has nothing of the lightning that is far from it."""

from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from fulmen_core.alerts import Level
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.errors import InputError
from fulmen_hub.console import exports, site_totals
from fulmen_hub.console.report import report
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.record import (
    Heard,
    LevelChange,
    RecordUpdate,
    Run,
    SetupChange,
    Silence,
    StateChange,
)
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.store import batch, history, queries, schema, strikes
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.database import migrate, open_database
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.storms import storms
from fulmen_hub.store.record.thinned import thinned
from fulmen_hub.store.record.writing import write_record
from fulmen_hub.store.retention import thin
from fulmen_models.readers.records import Strikes
from support.changes import ChangingSite, feed, settings, zone
from support.sites import EPOCH_S, Mill, at, feed_report

KM = {"home": 0, "next": 60, "far": 900, "other": -900}
CONFIG = settings(
    *(zone(name, km) for name, km in KM.items()),
    mills={"near": 5, "away": 905},
    feeds=[feed(radius_km=2000)],
)
WHOLE = Period(EPOCH_S, EPOCH_S + 4000)
# When each warning begins and ends.
WARNED_S = {"home": (600, 1200), "next": (1100, 1500), "other": (700, 1300)}


def fell(time_s, *kms):
    return CheckedReport(feed="net", strikes=feed_report(0, 0, *((time_s, k) for k in kms)).strikes)


def store(db, known_s, *recorded, measured=()):
    one = Batch()
    one.add(StepResult(Instant(known_s, 0), recorded=list(recorded), measured=list(measured)))
    one.write(db, "field")


@pytest.fixture
def engine(database_url):
    """Three zones have a warning. Each has a strike and a forecast, and so does the calm `far`."""
    migrate(engine := open_database(database_url))
    changes = [SetupChange("r", EPOCH_S, CONFIG, {name: name for name in KM}, {})]
    states = ChangingSite(CONFIG).view.zones
    for name in KM:
        for after_s, level in zip(
            (0, *WARNED_S.get(name, ())), ("clear", "warning", "clear"), strict=False
        ):
            when = "r", EPOCH_S + after_s, name
            changes.append(LevelChange(*when, Heard(Level(level), True, level == "warning")))
            changes.append(
                StateChange(*when, states[name].model_copy(update={"level": Level(level)}))
            )
    run, known_s = Run("r", EPOCH_S, WHOLE.end_s, Silence.STOPPED), EPOCH_S + 1150
    issued = {"site": "field", "issued_at": to_datetime(known_s), "model": "m", "probability": {}}
    forecasts = [ZoneForecast(zone=name, **issued) for name in KM]
    blocks = [one for name in ("near", "away") for one in Mill(name).read(2)]
    with engine.begin() as db:
        write_record(db, "field", RecordUpdate({"r": run}, changes))
        store(db, known_s, fell(known_s, 1, 61, 930, -901), *forecasts, measured=blocks)
    yield engine
    engine.dispose()


def test_storms_far_apart_are_listed_apart(engine):
    with engine.connect() as db:
        assert [one.zones for one in storms(db, "field", WHOLE)] == [["other"], ["home", "next"]]
        assert [one.zones for one in storms(db, "field", WHOLE, ["next"])] == [["next"]]


def test_a_zones_report_and_exports_read_nothing_of_a_distant_flood(engine, monkeypatch):
    monkeypatch.setattr(history, "MOST_STRIKES", 100)
    with engine.connect() as db:
        before = report(db, CONFIG, WHOLE, ["home"])
        store(db, EPOCH_S + 1160, fell(EPOCH_S + 1155, *np.linspace(-950, -850, 200)))
        after = report(db, CONFIG, WHOLE, ["home"])
        [summary] = after.zones
        assert after.zones == before.zones and (summary.strikes_within, summary.lead_s) == (1, 550)
        assert len(after.strikes) == 2 and [one.name for one in after.stations] == ["near"]
        assert {entry.zone for entry in after.entries} == {"", "home"}
        export = exports.strike_export(db, CONFIG, WHOLE, ["home"])
        assert sum(len(list(rows(db))) for rows in export.slices) == 2
        with pytest.raises(InputError, match=r"204 strikes.*shorter one, or one zone"):
            report(db, CONFIG, WHOLE)


def test_only_what_lies_around_an_alarm_is_kept_for_good(engine):
    thin(engine, "field", CONFIG.retention, EPOCH_S + 30 * 86_400)
    with engine.connect() as db:
        kept = history.strikes(db, "field", WHOLE)
        assert sorted(kept.lon) == sorted(at(km)["lon"] for km in (1, 61, -901))
        assert set(db.scalars(select(schema.readings.c.station))) == {"near"}
        forecasts = queries.recorded(db, "field", kinds=["forecast"])
        assert {one.zone for _, one in forecasts} == set(WARNED_S)
        made = report(db, CONFIG, WHOLE)
        within = {one.id: one.strikes_within for one in made.zones}
        assert within == {"home": 1, "next": 1, "other": 1, "far": None}
        assert made.thinned_far_away and not made.thinned
        assert exports.strike_export(db, CONFIG, WHOLE, None).thinned


def test_too_many_rows_of_totals_are_refused_but_can_be_downloaded(engine, monkeypatch):
    monkeypatch.setattr(site_totals, "MOST_ROWS", 3)
    with engine.connect() as db:
        with pytest.raises(InputError, match="fewer zones, or download them as CSV"):
            site_totals.site_totals(db, CONFIG, WHOLE, "day")
        [home] = site_totals.site_totals(db, CONFIG, WHOLE, "day", ["home"]).zones
        assert (home.stops, home.stopped_s, home.parts[0].stopped_s) == (1, 600, 600)
        assert len(list(exports.totals_export(db, CONFIG, WHOLE, "day", None).slices)) == 4


def test_strikes_are_read_back_exactly_as_they_came(engine):
    rng, start_s = np.random.default_rng(0), EPOCH_S + 10_000
    lots = []
    for known_s in start_s + np.array([0.25, 0.5, 59.75, 200]):
        time_s, (lat, lon) = (
            np.sort(known_s - rng.uniform(0, 9000, 30)),
            rng.uniform(-1, 1, (2, 30)),
        )
        some = Strikes(time_s, 90 * lat, 180 * lon, lat > lon, rng.exponential(50, 30))
        some.extent[3], some.extent[4] = ((1.5, 2.5), (3.5, -179.0)), ((90 * lat[4], 180 * lon[4]),)
        lots += [(known_s, CheckedReport(feed=name, strikes=some)) for name in ("a", "b")]
    with engine.connect() as db:
        strikes.write_strikes(db, "field", lots)
        found = strikes.as_known(db, "field", start_s + 0.4, start_s + 201)
        assert sorted((at_s, one.feed, one.strikes.listed()) for at_s, one in found) == [
            (at_s, one.feed, one.strikes.listed()) for at_s, one in lots[2:]
        ]


@pytest.mark.parametrize(
    ("centre", "place", "far_reaching"),
    [
        ((10, 179.9), (10, -179.5), {}),
        ((10, -179.9), (10, 180), {}),
        ((89.9, 0), (89.8, 170), {}),
        ((0.5, 0.5), (0.5, 8), {"uncertainty_km": np.array([900.0])}),
        ((0.5, 0.5), (0.5, 8), {"extent": np.fromiter([((0.5, 0.6),)], object)}),
    ],
)
def test_a_strike_that_may_concern_a_zone_is_in_its_record(centre, place, far_reaching):
    zones = settings({"name": "z", "lat": centre[0], "lon": centre[1]}).zones
    one = Strikes(*np.array([[EPOCH_S, *place]]).T, np.array([False]), np.zeros(1))
    assert len(strikes.by_place(replace(one, **far_reaching))(zones)) == 1


def test_strikes_that_cannot_be_stored_do_not_fill_the_memory(monkeypatch):
    monkeypatch.setattr(batch, "MOST_STRIKES", 10)
    waiting = Batch()
    for second in range(20):
        later = Batch()
        recorded = [fell(second, 1, 2), CheckedReport(feed="net", span=(0, second))]
        later.add(StepResult(Instant(second, second), recorded=recorded))
        waiting.extend(later)
    times_s = [time_s for _, one in waiting.recorded for time_s in one.strikes.time_s]
    assert len(times_s) <= 10 and times_s[-1] == 19
    assert sum(bool(one.span) for _, one in waiting.recorded) == 20


@pytest.mark.parametrize("limit", ["MOST_STRIKES", "MOST_RECORDED"])
def test_strikes_that_were_never_stored_do_not_read_as_calm(monkeypatch, database_url, limit):
    monkeypatch.setattr(batch, limit, 10)
    engine, waiting, fell_s = open_database(database_url), Batch(), EPOCH_S + np.arange(20.0)
    migrate(engine)
    for time_s in fell_s:
        later = Batch()
        later.add(StepResult(Instant(time_s + 30, time_s), recorded=[fell(time_s, 1)]))
        waiting.extend(later)
    failed = Batch()
    failed.extend(waiting)
    with engine.begin() as db:
        failed.write(db, "field")
        stored_s = history.strikes(db, "field", WHOLE).time_s
        [missing] = thinned(db, "field", WHOLE)
    engine.dispose()
    lost_s = np.setdiff1d(fell_s, stored_s)
    assert missing.start_s <= lost_s[0] and lost_s[-1] < missing.end_s < EPOCH_S + 60
