"""Totals and CSV files of a month, whose quiet days have been thinned."""

import codecs
import csv
import io
from concurrent.futures import ThreadPoolExecutor

import httpx
import lxml.html
import pytest
from sqlalchemy.exc import OperationalError

from fulmen_core.clock import iso, parse_time
from fulmen_hub.console import exports, journal
from fulmen_hub.console.accounts import Role
from fulmen_hub.console.history_reader import HistoryReader
from fulmen_hub.store import strike_parts
from fulmen_hub.store.retention import thin
from support.console import ConsoleHub
from support.servers import Mosquitto, wait_for
from support.sites import Mill, feed_report

TITLE, NOTE = "=Côte d'Été", "+Éloïse a vu l'éclair"
# Midnights in Paris. The clocks go back on 31 October, which so has 25 hours.
FIRST_S, NOVEMBER_S, END_S = (
    parse_time(text)
    for text in ("2027-10-01T00:00+02", "2027-11-01T00:00+01", "2027-11-02T00:00+01")
)
OCTOBER = {"from": iso(FIRST_S), "to": iso(NOVEMBER_S)}
LAST_DAY = {"from": iso(NOVEMBER_S - 25 * 3600), "to": iso(NOVEMBER_S)}


def calm_until(site, time_s):
    """A far strike falls at the end of each day."""
    while site.now_s < time_s:
        end_s = min(time_s, site.now_s + 86_400)
        site.step(feed_report(site.now_s, end_s, (end_s - 1, 60)), after_s=end_s - site.now_s)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, tmp_path_factory):
    """A stop of 30 min on 3 October, an outage of two days, and a stop over the month's end."""
    folder = tmp_path_factory.mktemp("exports")
    zone = {"name": "pitch", "title": TITLE, "requires": ["strikes"]}
    more = {"time_zone": "Europe/Paris"}
    if request.param == "postgresql":
        more["database"] = request.getfixturevalue("postgres").new_database()
    with Mosquitto(folder) as broker:
        site = ConsoleHub(folder, broker, "a", zone=zone, **more)
        site.now_s = FIRST_S
        with site:
            site.minutes(31)
            calm_until(site, FIRST_S + 2.5 * 86_400)
            site.minutes(1, strikes_km=[3])
            site.act("acknowledge", note=NOTE)
            site.minutes(31)
            calm_until(site, FIRST_S + 5 * 86_400)
            site.outage(
                2 * 86_400, killed=True, zone=zone | {"name": "field", "id": "pitch"}, stations="b"
            )
            site.mills = {"b": Mill("b", span_s=60.0)}
            site.minutes(31)
            calm_until(site, NOVEMBER_S - 660)
            site.minutes(1, strikes_km=[3])
            site.minutes(31)
            calm_until(site, END_S)
            site.settle()
            thin(site.hub.engine, "field", site.config.retention, END_S)
            site.person, site.program = site.client("viewer"), site.client()
            token = site.accounts.add_token("robot", Role.VIEWER)
            site.program.headers["Authorization"] = f"Bearer {token}"
            yield site


def get(client, what, **query):
    return client.get(f"/api/v1/history/{what}", params=query).raise_for_status()


def rows(answer, encoding="utf-8-sig"):
    return list(csv.DictReader(io.StringIO(answer.content.decode(encoding))))


def test_totals_follow_a_renamed_zone_through_an_outage_and_thinning(site):
    [zone] = get(site.program, "totals", **OCTOBER).json()["zones"]
    assert (zone["zone"], zone["former_names"], zone["stops"]) == ("field", ["pitch"], 2)
    assert zone["stopped_s"] == zone["seconds"]["warning"] == 1800 + 600
    assert zone["silent_s"] == 2 * 86_400
    assert zone["blind_s"] == zone["seconds"]["unknown"] == 2 * 86_400 + 2 * 1800
    assert sum(zone["seconds"].values()) == 31 * 86_400 + 3600


def test_totals_are_cut_at_the_sites_midnights_and_a_stop_counts_once(site):
    def parts(by):
        [zone] = get(site.program, "totals", by=by, **{"from": iso(FIRST_S)}).json()["zones"]
        return {part["label"]: part for part in zone["parts"]}

    def stops(by):
        return {k: (v["stops"], v["stopped_s"]) for k, v in parts(by).items() if v["stopped_s"]}

    assert stops("day") == {
        "2027-10-03": (1, 1800),
        "2027-10-31": (1, 600),
        "2027-11-01": (0, 1200),
    }
    assert stops("month") == {"2027-10": (2, 2400), "2027-11": (0, 1200)}
    assert stops("year") == {"2027": (2, 3600)}
    assert sum(parts("day")["2027-10-31"]["seconds"].values()) == 25 * 3600


def test_the_page_to_print_and_the_csv_give_the_same_totals(site):
    query = OCTOBER | {"by": "month"}
    [row] = rows(get(site.person, "totals.csv", **query))
    assert (row["month"], row["zone_title"], row["stops"]) == ("2027-10", f"'{TITLE}", "2")
    hours = [float(row[f"hours_{what}"]) for what in ("stopped", "blind", "silent")]
    assert hours == pytest.approx([2 / 3, 49, 48], abs=1e-4)
    page = lxml.html.fromstring(site.person.get("/totals", params=query).text)
    assert [cell.text_content() for cell in page.xpath("//table[@id='summary']/tr/*")] == [
        *(f"{TITLE} was pitch", "40 min", "2", "49 h 00 min", "48 h 00 min", "745 h 00 min")
    ]


def test_a_persons_file_opens_in_excel_and_a_programs_is_as_released(site):
    sheet, plain = (get(one, "log.csv", **OCTOBER) for one in (site.person, site.program))
    assert sheet.content.startswith(codecs.BOM_UTF8)
    assert plain.content.startswith(b"time,kind,zone,what,who,detail,basis")
    assert get(site.program, "log.csv", spreadsheet=True, **OCTOBER).content == sheet.content
    for log in (rows(sheet), rows(plain, "utf-8")):
        assert [row["detail"] for row in log if row["kind"] == "action"] == [f"'{NOTE}"]
    on_screen = get(site.person, "log", **OCTOBER).json()
    assert [row["what"] for row in rows(sheet)] == [row["what"] for row in on_screen]
    assert "was silent for 48 h 00 min" in [row["what"] for row in on_screen]
    offsets = [(row["local_time"], row["utc_offset"]) for row in rows(sheet)]
    assert offsets[0] == ("2027-10-01 00:00:00", "UTC+02:00")
    assert offsets[-1] == ("2027-10-31 23:50:00", "UTC+01:00")


def test_the_last_lines_of_the_log_are_read_without_the_rest(site, monkeypatch):
    whole, read, asked = get(site.program, "log", **OCTOBER).json(), journal.journal, []
    monkeypatch.setattr(journal, "journal", lambda *given: asked.append(given[2]) or read(*given))
    assert get(site.program, "log", last=1, **OCTOBER).json() == whole[-1:]
    assert sum(period.length_s for period in asked) <= 2 * 86_400
    for last in range(2, len(whole) + 2):
        assert get(site.program, "log", last=last, **OCTOBER).json() == whole[-last:]
    # The id finds the lines under both of the zone's names.
    levels = get(site.program, "log", kind="level", zone="pitch", **OCTOBER).json()
    assert levels == [row for row in whole if row["kind"] == "level"]
    assert {row["zone"] for row in levels} == {"pitch", "field"}


def test_a_month_of_strikes_says_what_was_thinned(site):
    sheet, plain = (get(one, "strikes.csv", **OCTOBER) for one in (site.person, site.program))
    notes = [row["note"] for row in rows(sheet) if not row["time"]]
    assert notes[0].startswith("Thinned: strikes were deleted, from 2027-10-01 00:0")
    assert notes[-1] == (
        "No strike feed covered, so rows may be missing,"
        " from 2027-10-06 00:00:00 UTC+02:00 to 2027-10-08 00:01:00 UTC+02:00"
    )
    assert plain.headers["Content-Disposition"].endswith('-thinned.csv"')
    assert plain.text.startswith("time,lat,lon,in_cloud,uncertainty_km,nearest_zone_km\r\n")
    kept = [(row["time"][:10], float(row["nearest_zone_km"])) for row in rows(plain)]
    assert [day for day, km in kept if km == 3] == ["2027-10-03", "2027-10-31"]
    assert len(kept) == len(rows(sheet)) - len(notes) < 20
    assert get(site.program, "strikes.csv", **LAST_DAY).headers["Fulmen-Thinned"] == "false"


def test_a_month_of_field_has_the_mills_of_the_time(site):
    field = rows(get(site.person, "field.csv", **OCTOBER))
    assert field[0]["note"].startswith("Thinned: only each minute's mean and strongest reading")
    minutes = [(row["station"], row["time"]) for row in field if row["time"]]
    assert [station for station, _ in minutes] == ["a"] * 63 + ["b"] * 41
    assert minutes == sorted(set(minutes))


def test_an_export_reads_in_slices_and_lets_other_requests_in_between(site, monkeypatch):
    read, asked, other = exports.strike_rows, [], []
    whole = get(site.program, "strikes.csv", **OCTOBER).text
    monkeypatch.setattr(strike_parts, "PART_STRIKES", 1)
    with ThreadPoolExecutor(1) as pool:

        def watched(db, config, period, wanted):
            asked.append(period.length_s)
            if not other:
                other.append(pool.submit(get, site.person, "storms", **LAST_DAY))
                wait_for(lambda: reader[0]._waiting == 2)
            else:
                # The one reader is here, so the other request has had it between two slices.
                other[0].result(60)
            return read(db, config, period, wanted)

        reader, run = [], HistoryReader.read_in_background
        monkeypatch.setattr(
            HistoryReader,
            "read_in_background",
            lambda *given: reader.append(given[0]) or run(*given),
        )
        monkeypatch.setattr(exports, "strike_rows", watched)
        assert get(site.program, "strikes.csv", **OCTOBER).text == whole
    assert len(asked) > 5 and sum(asked) == NOVEMBER_S - FIRST_S


def test_a_file_that_breaks_off_fails_its_download(site, monkeypatch):
    def broken(*_):
        raise OperationalError("", {}, OSError("the disk is gone"))

    monkeypatch.setattr(exports, "strike_rows", broken)
    with pytest.raises(httpx.RemoteProtocolError):
        get(site.program, "strikes.csv", **LAST_DAY)


@pytest.mark.parametrize(
    ("what", "query", "cause"),
    [
        ("strikes.csv", {"from": iso(FIRST_S)}, "31 days at most"),
        ("totals", {"from": "2025-01-01", "by": "day"}, "ask for them by month"),
        ("totals.csv", {"by": "week"}, "'day', 'month' or 'year'"),
    ],
)
def test_too_much_is_refused_before_any_file_begins(site, what, query, cause):
    answer = site.program.get(f"/api/v1/history/{what}", params=query)
    assert answer.status_code == 422 and cause in answer.json()["detail"]
