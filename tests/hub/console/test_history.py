import asyncio
import contextlib
import csv
import io
from concurrent.futures import ThreadPoolExecutor

import lxml.html
import pytest
from fastapi import HTTPException
from sqlalchemy import text

from fulmen_core.clock import iso
from fulmen_hub.console import history_reader
from fulmen_hub.store.database import open_database
from fulmen_hub.store.retention import thin
from support.console import MARKUP, ConsoleHub
from support.servers import Mosquitto, wait_for
from support.sites import EPOCH_S


def minute(count):
    return iso(EPOCH_S + 60 * count)


WHOLE = {"from": minute(0), "to": minute(200)}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, tmp_path_factory):
    """Clear from minute 30, watch 41, warning 43, clear 78, hub down 80 to 100."""
    folder = tmp_path_factory.mktemp("history")
    more = {"zone": {"title": MARKUP}, "title": "=1+1", "time_zone": "Asia/Kolkata"}
    if request.param == "postgresql":
        more["database"] = request.getfixturevalue("postgres").new_database()
    with Mosquitto(folder) as broker, ConsoleHub(folder, broker, stations="ab", **more) as site:
        site.minutes(41, strikes_km=[20])
        site.minutes(1)
        site.minutes(1, field=-2400)
        site.act("acknowledge", note=f"=1+1 {MARKUP}")
        wait_for(lambda: site.told("cap-feed"))
        site.minutes(5, strikes_km=[4, 4, 9])
        site.minutes(32)
        site.outage(20 * 60, killed=True)
        site.minutes(2)
        site.viewer = site.client("viewer")
        yield site


def get(site, what, **query):
    return site.viewer.get(f"/api/v1/history/{what}", params=query).raise_for_status()


def test_storms_are_listed_whole(site):
    storm = {"start": minute(41), "end": minute(78), "level": "warning", "zones": ["pitch"]}
    for period in ({}, {"from": minute(50), "to": minute(60)}):
        [found] = get(site, "storms", **period).json()
        assert found.items() >= storm.items()
    assert get(site, "storms", **{"from": minute(79)}).json() == []


def test_the_slider_shows_only_what_held_at_the_time(site):
    moments = {count: get(site, "moment", at=minute(count)).json() for count in (35, 43, 90)}
    assert [one["zones"][0]["level"] for one in moments.values()] == ["clear", "warning", "unknown"]
    assert get(site, "silences", **WHOLE).json() == [[minute(80), minute(100)]]
    pictures = [one["picture"] for one in moments.values()]
    assert [bool(one["threats"]) for one in pictures] == [False, True, False]
    assert [bool(one["sight"]) for one in pictures] == [True, True, False]
    assert pictures[1]["sources"]["a"]["field_v_per_m"] == pytest.approx(-2400, abs=3)


def test_the_report_has_what_was_measured_decided_and_told(site):
    page = lxml.html.fromstring(site.viewer.get("/report", params=WHOLE).raise_for_status().text)

    def rows(name):
        found = page.xpath(f"//table[@id='{name}']/tr")
        return [[" ".join(cell.text_content().split()) for cell in row] for row in found]

    assert rows("summary") == [
        [
            MARKUP,
            *["35 min"] * 2,
            "2 min",
            "52 min",
            "4.0 km",
            "2 within 16.1 km Coverage had gaps",
            "5 min",
        ]
    ]
    assert [row[2] for row in rows("levels")] == [
        *("unknown", "clear", "watch", "warning", "clear", "unknown")
    ]
    assert rows("actions") == [["14:13:00", "All zones", "ana acknowledged", f"=1+1 {MARKUP}"]]
    assert not rows("messages")
    assert [row[:2] for row in rows("stations")] == [["a", "-2.40 kV/m"], ["b", "-2.40 kV/m"]]
    assert "from 14:50:00 to 15:10:00" in page.find_class("gap")[0].text_content()
    assert not page.xpath("//body//script | //body//img")


def test_csv_keeps_text_as_text_and_numbers_as_numbers(site):
    log, strikes, field = (
        list(csv.DictReader(io.StringIO(get(site, f"{what}.csv", spreadsheet=False, **WHOLE).text)))
        for what in ("log", "strikes", "field")
    )
    assert [row["detail"] for row in log if row["kind"] == "action"] == [f"'=1+1 {MARKUP}"]
    assert not any(cell.startswith("=") for row in log for cell in row.values())
    assert sorted(float(row["nearest_zone_km"]) for row in strikes) == [4, 9, 20]
    assert all(float(row["lon"]) < 0 for row in strikes)
    strongest = min(field, key=lambda row: float(row["lowest_v_per_m"]))
    assert (strongest["time"], len(field)) == (minute(43), 2 * 82)


@pytest.mark.parametrize(
    ("what", "query", "cause"),
    [
        ("log", {"from": "yesterday"}, "not a time"),
        ("log", {"from": minute(9), "to": minute(1)}, "must start before"),
        ("log", {"from": "0001-01-01"}, "between 1970"),
        ("strikes", {"from": "2020-01-01"}, "7 days at most"),
        ("field", {"from": minute(-9000), "step_s": 1}, "steps at most"),
        ("field", {"station": "a/#"}, "station"),
        ("clips/accounts.json", {}, "name"),
    ],
)
def test_bad_questions_are_explained(site, what, query, cause):
    answer = site.viewer.get(f"/api/v1/history/{what}", params=query)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_an_endless_query_is_stopped_and_frees_the_reader(database_url, monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
    engine = open_database(database_url)
    with (
        contextlib.closing(history_reader.HistoryReader(engine)) as reader,
        ThreadPoolExecutor(1) as pool,
    ):

        def read(query):
            return pool.submit(asyncio.run, reader.read(lambda db: db.scalar(text(query)))).result()

        with monkeypatch.context() as patch, pytest.raises(HTTPException, match="too long"):
            patch.setattr(history_reader, "PATIENCE_S", 0.3)
            read(endless)
        assert read("SELECT 7") == 7
    engine.dispose()


def test_charts_outlast_the_readings(tmp_path, mosquitto):
    with ConsoleHub(tmp_path, mosquitto, stations="a") as site:
        site.minutes(3)
        site.viewer = site.client("viewer")
        before = get(site, "field", step_s=60).json()["rows"]
        thin(site.hub.engine, "field", site.config.retention, EPOCH_S + 30 * 86_400)
        assert get(site, "moment", at=minute(2)).json()["picture"]["sources"]["a"]["heard"] is None
        assert get(site, "field", step_s=60).json()["rows"] == before
        assert len(before) == 3
