"""Scoring and tuning on storms whose right answers can be worked out by hand."""

import json
import tomllib

import lxml.html
import numpy as np
import pytest

from fulmen.evaluation.card import FIELD, NOWCAST, RING, SHELTERING, WARNING, Card
from fulmen.evaluation.playback import playback
from fulmen.evaluation.recording import recording_of, site_config
from fulmen.evaluation.sessions import recorded_sessions
from fulmen.evaluation.trace import trace_of
from fulmen.evaluation.truth import Truth
from fulmen_core.clock import iso, to_datetime
from fulmen_core.errors import InputError
from fulmen_hub.forecast.pipeline import Outcome
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import Station
from fulmen_models.nowcast.thresholds import WARNING_MINUTES, WATCH_MINUTES
from fulmen_models.readers.options import DEFAULTS
from fulmen_models.readers.records import MillSeries, Strikes
from fulmen_models.scoring.alarms import total
from support.command import run
from support.in_process import fulmen
from support.setup import edit
from support.storms import HERE, NOW_S, east_of_here, write_strikes

DAY_S = 86_400
ZONE = f"pitch={HERE.lat},{HERE.lon}"
# Minutes from the first strike that is near, and km: the storm closes in at half a km a minute.
APPROACH = [(-24, 19), (-16, 15), (-10, 12), (-4, 9), (0, 7), (8, 3)]


def storms(*days):
    rows = [
        (NOW_S + number * DAY_S + 60 * minute, east_of_here(km))
        for number, day in enumerate(days)
        for minute, km in day
    ]
    time_s, lat, lon = np.transpose([(time_s, at.lat, at.lon) for time_s, at in rows])
    return Strikes(time_s, lat, lon, np.zeros(len(rows), bool), np.zeros(len(rows)))


def arguments(folder, *days):
    """The truth covers two hours either side of each storm.

    The hub makes no forecast, and warns within 10 km, which tells its warning from the ring's.
    """
    noons_s = NOW_S + DAY_S * np.arange(len(days))
    spans = "".join(f"{iso(noon_s - 7200)},{iso(noon_s + 7200)}\n" for noon_s in noons_s)
    (folder / "coverage.csv").write_text(f"start,end\n{spans}")
    (folder / "hub.toml").write_text(
        'site = "s"\ntitle = "<script>x</script>"\n[forecast]\nenabled = false\n'
        f'[[zone]]\nname = "pitch"\nlat = {HERE.lat}\nlon = {HERE.lon}\n'
        'warning_radius = "10 km"\n'
    )
    strikes = write_strikes(folder / "strikes.csv", storms(*days))
    return [
        *("--config", folder / "hub.toml", "--strikes", strikes),
        *("--coverage", folder / "coverage.csv"),
    ]


def scored(*flags):
    summary = json.loads(fulmen("score", *flags, "--json"))
    return summary, summary["tables"][0]["columns"]


def test_a_warned_storm_a_bolt_from_the_blue_and_a_near_miss(tmp_path):
    report = tmp_path / "report.html"
    summary, rules = scored(*arguments(tmp_path, APPROACH, [(0, 2)], [(0, 9)]), "--report", report)
    warning = rules[WARNING]
    assert summary["heading"].startswith("Hours scored: 12.0. Zones: 1. Days: 3, 2 with")
    assert (warning["First strikes"], warning["Missed"]) == (2, 1)
    assert (warning["Effective alarms"], warning["False alarms"]) == (1, 2)
    assert warning["Median lead, min"]["value"] == 4
    assert warning["Hours under alarm in 100"]["value"] == pytest.approx(100 * (42 + 60) / 720)
    assert rules[RING]["Median lead, min"]["value"] == 16
    notes = " ".join(summary["notes"])
    assert "truth is also its input" in notes and "Too few storms" in notes
    page = report.read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert page.count("<img") == 4


def test_the_report_opens_with_a_verdict_names_its_basis_and_explains_its_terms(tmp_path):
    report = tmp_path / "report.html"
    printed = fulmen("score", *arguments(tmp_path, APPROACH, [(0, 2)]), "--report", report)
    page = lxml.html.fromstring(report.read_text("utf-8"))
    assert page.find(".//p").text == printed.splitlines()[0]
    assert printed.startswith(
        "There are too few storms to say how Fulmen compares with the ring rule: of 2 first strikes"
        " it warned of 1 against 1, gave 10 min of notice for 0 against 1, and stopped work for"
        " 15.0% of the time against 17.5%."
    )
    basis = {dt.text: dt.getnext().text for dt in page.xpath("//dl[@id='basis']/dt")}
    start, end = (f"{to_datetime(NOW_S + s):%Y-%m-%d %H:%M}" for s in (-7200, DAY_S + 7200))
    assert basis["Period"] == f"{start} to {end} UTC"
    assert (basis["Strikes"], basis["Truth"]) == ("strikes.csv", "strikes.csv")
    assert "dwell 30 min; warning at any strike within 10 km" in basis["Zone pitch"]
    assert basis["Forecast"] == "off"
    terms = {one.strip().lower() for dt in page.xpath("//dt") for one in dt.text.split(",")}
    names = [name.lower() for name in page.xpath("//th/text()")]
    assert [name for name in names if not any(term in name for term in terms)] == []


@pytest.mark.parametrize(
    ("radius", "storm", "claim"),
    [
        ("10 km", APPROACH, "Fulmen warned later and stopped work less: of 10 first strikes"),
        ("8 km", APPROACH, "Fulmen missed more first strikes, warned later and stopped work less"),
        ("20 km", [(-24, 19), (0, 7)], "missed fewer first strikes, warned earlier and stopped wo"),
        # The far strike raises only a watch, which keeps people in shelter until the all-clear.
        ("16 km", [*APPROACH, (30, 20)], "nor worse and stopped work longer"),
        ("16 km", APPROACH, "neither clearly better nor worse and stopped work for no clearly"),
        ("16 km", [(0, 9)], "cannot say how well Fulmen warns, since they hold no first strike"),
    ],
)
def test_the_verdict_is_true_whichever_way_it_goes(tmp_path, radius, storm, claim):
    flags = arguments(tmp_path, *[storm] * 10)
    edit(tmp_path / "hub.toml", "10 km", radius)
    assert claim in scored(*flags)[0]["verdict"]


def test_only_the_hours_that_an_independent_truth_covers_count(tmp_path):
    flags = arguments(tmp_path, APPROACH, [(0, 9)])
    truth = write_strikes(tmp_path / "truth.csv", storms([(0.5, 1)], [(0.5, 1)]))
    spans = tmp_path / "spans.csv"
    spans.write_text(f"start,end\n{iso(NOW_S - 3600)},{iso(NOW_S + 3600)}\n")
    summary, rules = scored(*flags, "--truth", truth, "--truth-coverage", spans)
    assert summary["heading"].startswith("Hours scored: 2.0.")
    assert rules[WARNING]["First strikes"] == 1
    assert "also its input" not in " ".join(summary["notes"])
    spans.write_text("start,end\n2001-01-01T00:00Z,2001-01-02T00:00Z\n")
    with pytest.raises(InputError, match="covers none"):
        scored(*flags, "--truth", truth, "--truth-coverage", spans)


def test_a_hubs_database_scores_as_its_recording_does(tmp_path):
    flags = arguments(tmp_path, APPROACH)
    database = tmp_path / "replay.db"
    site = run("replay", *flags, "--database", database).stderr.split("as site ")[1].split()[0]
    config = tmp_path / "stored.toml"
    config.write_text(
        (tmp_path / "hub.toml")
        .read_text()
        .replace('"s"', f'"{site}"\ndatabase = "sqlite:///{database}"')
        + '[[feed]]\nname = "strikes"\n'
        + f'area = {{lat = {HERE.lat}, lon = {HERE.lon}, radius = "99km"}}'
    )
    summary, stored = scored("--config", config, "--stored", "--truth", tmp_path / "strikes.csv")
    assert stored[WARNING]["Median lead, min"]["value"] == 4
    assert stored[WARNING]["Effective alarms"] == 1
    assert "truth is also its input" in " ".join(summary["notes"])


def card_of(recording, truth, models):
    card = Card(recording.config, Truth(truth, None, 8.0))
    for session in recorded_sessions(recording):
        card.add(trace_of(session.config, session.ticks(session.config, models)))
    return card


def test_a_warning_is_not_carried_over_to_the_next_recording():
    minutes = np.arange(-60, 61)
    time_s = NOW_S + 60.0 * np.r_[minutes, minutes + 1440]
    field = 120.0 + np.arange(len(time_s)) % 7
    field[50:121] += 3000
    mill = MillSeries("a", time_s, field, np.full(len(field), "good"), 60.0)
    site = site_config(None, None, [ZONE], DEFAULTS)
    site = site.model_copy(update={"stations": [Station(name="a", lat=HERE.lat, lon=HERE.lon)]})
    card = card_of(recording_of(site, [mill]), storms([(0, 1)], [(-30, 1)]), models=False)
    for rule in (WARNING, FIELD):
        assert total(day.alarms for day in card.by_day(rule)).leads_s == (600, 0)


def test_the_nowcast_is_run_and_verified_as_in_a_live_hub():
    strikes = storms(APPROACH)
    site = site_config(None, None, [ZONE], DEFAULTS)
    recording = recording_of(site, strikes=strikes, start_s=NOW_S - 3600, end_s=NOW_S + 3600)
    [rows] = card_of(recording, strikes, models=True).chances[NOWCAST]
    assert rows[:, 1].tolist() == [1] * 6 + [0] * 4
    assert rows[5, 0] > rows[0, 0] > 0


def test_tune_finds_the_smallest_radius_that_gives_the_notice(tmp_path):
    flags = arguments(tmp_path, APPROACH, APPROACH, APPROACH)
    before = (tmp_path / "hub.toml").read_text()
    advice = fulmen("tune", *flags, "--lead", "15min", "--picture", tmp_path / "trade.png")
    [zone] = tomllib.loads(advice[advice.index("# This holds") :])["zone"]
    assert zone == {"name": "pitch", "warning_radius": "16 km", "dwell": "30 min"}
    assert (tmp_path / "trade.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "hub.toml").read_text() == before


@pytest.mark.parametrize(("storm", "dwell"), [(APPROACH, 15), ([*APPROACH, (33, 2)], 30)])
def test_tune_shortens_the_dwell_only_if_many_storms_had_no_long_lull(tmp_path, storm, dwell):
    advice = fulmen("tune", *arguments(tmp_path, *[storm] * 10), "--lead", "15min")
    assert f'dwell = "{dwell} min"' in advice
    assert ("under the 30 min" in advice) == (dwell < 30)


@pytest.mark.parametrize(
    ("days", "said"),
    [
        ([APPROACH, APPROACH, APPROACH[2:]], "misses the target on the storms kept aside"),
        ([[(0, 1)]] * 3, "No setting reaches the target"),
    ],
)
def test_tune_advises_nothing_that_does_not_hold(tmp_path, days, said):
    advice = fulmen("tune", *arguments(tmp_path, *days), "--lead", "15min")
    assert said in advice and "[[zone]]" not in advice


def test_tune_refuses_too_few_storms(tmp_path):
    done = run("tune", *arguments(tmp_path, APPROACH), expect=1)
    assert "hold 1 day(s) with a first strike" in done.stderr


def with_a_feed(folder, keys):
    feed = f'name = "net"\narea = {{lat = {HERE.lat}, lon = {HERE.lon}, radius = "99km"}}\n{keys}'
    (folder / "hub.toml").write_text(f"{(folder / 'hub.toml').read_text()}[[feed]]\n{feed}\n")


@pytest.mark.parametrize(
    ("feed", "flags", "late_min"),
    [
        ("", [], 1),
        ('delay = "3 min"', [], 3),
        ('delay = "2 min"\nfolder = "in"\nevery = "2 min"', [], 3),
        ('delay = "3 min"', ["--delay", "2min"], 2),
    ],
)
def test_a_feeds_delay_costs_notice_and_the_ring_pays_it_too(tmp_path, feed, flags, late_min):
    given = arguments(tmp_path, APPROACH)
    with_a_feed(tmp_path, feed)
    summary, rules = scored(*given, *flags)
    assert rules[WARNING]["Median lead, min"]["value"] == 4 - late_min
    assert rules[RING]["Median lead, min"]["value"] == 16 - late_min
    assert rules[WARNING]["Hours under alarm in 100"]["value"] == pytest.approx(100 * 42 / 240)
    assert f"delay is {60 * late_min} s" in " ".join(summary["notes"])


def test_a_late_strike_reaches_the_nowcast_late_too():
    site = site_config(None, None, [ZONE], DEFAULTS)
    recording = recording_of(site, [], storms([(-1, 5)]), None, NOW_S - 3600, NOW_S + 360, 120)
    trace = trace_of(recording.config, playback(recording))
    assert trace.changes["pitch"][-1] == (NOW_S + 60, "warning")
    assert trace.by_zone["pitch"][::2].tolist() == [NOW_S + 300]


def test_tune_counts_the_delay(tmp_path):
    flags = arguments(tmp_path, APPROACH, APPROACH, APPROACH)
    with_a_feed(tmp_path, 'delay = "3 min"')
    assert 'warning_radius = "20 km"' in fulmen("tune", *flags, "--lead", "15min")


def test_stops_are_counted_by_storm_and_until_the_all_clear(tmp_path):
    # The warning lapses from minute 30 to 35, while the strike at 14 km holds the ring.
    _, rules = scored(*arguments(tmp_path, [(0, 5), (20, 14), (35, 5), (45, 20)]))
    names = ("Storms", "Stops per storm", "Stops within 10 min of the last")
    for rule, stops in ((WARNING, 2), (SHELTERING, 1), (RING, 1)):
        storms, per_storm, relapses = map(rules[rule].get, names)
        assert (storms, per_storm["value"], relapses) == (1, stops, stops - 1)
    assert rules[SHELTERING]["Hours under alarm in 100"]["value"] == pytest.approx(100 * 75 / 240)


def test_tune_finds_the_forecasts_threshold_from_one_run_of_the_nowcast(tmp_path, monkeypatch):
    """A chance of 0.06 comes 40 min before each storm, and one of 0.04 an hour after it."""
    asked = []

    def forecast(situation, _):
        asked.append(situation.now_s)
        minute = ((situation.now_s - NOW_S + 7200) % DAY_S - 7200) / 60
        chance = 0.06 if -40 <= minute < 0 else 0.04 if minute == 60 else 0.0
        said = ZoneForecast(
            site="s",
            zone="pitch",
            issued_at=to_datetime(situation.now_s),
            model="m",
            probability={WARNING_MINUTES: chance, WATCH_MINUTES: chance},
        )
        return Outcome([said])

    monkeypatch.setattr("fulmen.evaluation.forecasts.forecast", forecast)
    flags = arguments(tmp_path, *[[(-50, 60), (0, 5), (30, 60)]] * 3)
    edit(tmp_path / "hub.toml", "enabled = false", "warning_probability = 0.2")
    advice = fulmen("tune", *flags, "--lead", "30min")
    advised = tomllib.loads(advice[advice.index("# This holds") :])
    assert advised["forecast"] == {"warning_probability": 0.05}
    assert len(asked) == len(set(asked))
