"""Answers that look calm and are not. Each must warn, or else be named and cover nothing."""

import gzip
import json
from email.utils import formatdate

import numpy as np
import pytest

from fulmen_core.clock import Instant, iso, parse_time
from fulmen_hub.decide.checkpoint import checkpoint_of
from fulmen_hub.decide.site import MOST_STRIKES_PER_STEP, Site
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import BROKER, Interruption
from fulmen_hub.messages.strikes import CheckedReport
from support.feeds import LAT, LON, T0, Watched, drop, table
from support.sites import at
from support.weather_files import write_glm

FAR = (0, -10, -60)
OTHER = {"name": "other", "lat": LAT + 1, "lon": LON, "dwell": "5 min"}
STAMPED = {"records": "response", "complete_through": "until", "window": "15 min"}
RANGED = "/a?from={start}&to={end}"


def rows(*strikes):
    return [{"time": iso(T0 + s), "lat": lat, "lon": lon} for s, lat, lon in strikes]


def body(until_s, *strikes, **more):
    return json.dumps({"until": iso(T0 + until_s), "response": rows(*strikes), **more}).encode()


def report(start_s, end_s, *strikes):
    span = {"complete_from": iso(T0 + start_s), "complete_through": iso(T0 + end_s)}
    return {"strikes": rows(*strikes), **span}


def distant(count, at_s):
    return [(at_s - number / 1000, LAT - 1, LON) for number in range(count)]


@pytest.fixture
def calm(tmp_path, provider):
    """A url feed that is clear at time 0."""

    def make(path="/a", **feed):
        watched = Watched(tmp_path, provider=provider, url=provider.url + path, **STAMPED | feed)
        provider.pages["/a"] = (200, {}, body(-60))
        assert watched.at(0) == "clear"
        return watched

    return make


def lagging(provider, lag_s, strikes, keeps_s=1e9):
    def answer(query):
        start_s, end_s = (parse_time(query[key]) - T0 for key in ("from", "to"))
        now_s = provider.now_s - T0
        if start_s < now_s - keeps_s:
            return 400, {}, b""
        known = [one for one in strikes if start_s <= one[0] <= min(end_s, now_s - lag_s)]
        return 200, {}, body(now_s - lag_s, *known)

    provider.pages["/a"] = answer


@pytest.mark.parametrize("lag_s", [0, 120, 145])
def test_a_provider_that_runs_behind_is_asked_from_where_it_had_got_to(tmp_path, provider, lag_s):
    keys = {"records": "response", "complete_through": "until"}
    watched = Watched(tmp_path, provider=provider, url=provider.url + RANGED, **keys)
    lagging(provider, lag_s, [(601, LAT, LON)])
    levels = {now_s: watched.at(now_s) for now_s in range(0, 1200, 15)}
    assert levels[600] == levels[1185] == "clear" and not watched.skipped
    assert min(s for s, level in levels.items() if level == "warning") < 601 + lag_s + 16


@pytest.mark.parametrize(("keeps_s", "level"), [(1e9, "warning"), (150, "unknown")])
def test_after_an_outage_the_time_that_was_missed_is_asked_for(tmp_path, provider, keeps_s, level):
    keys = {"records": "response", "complete_through": "until"}
    watched = Watched(tmp_path, provider=provider, url=provider.url + RANGED, **keys)
    lagging(provider, 0, [(500, LAT, LON)], keeps_s)
    assert [watched.at(now_s) for now_s in range(0, 450, 15)][-1] == "clear"
    working, provider.pages["/a"] = provider.pages["/a"], (503, {}, b"")
    assert watched.at(450) == "unknown"
    provider.pages["/a"] = working
    assert watched.at(700) == level and not watched.problem


def test_a_fixed_window_covers_no_further_back_than_it_reaches(calm, provider):
    watched = calm(window="10 min")
    provider.pages["/a"] = (200, {}, body(100))
    assert watched.at(800) == "unknown" and "raise delay" in watched.fault


@pytest.mark.parametrize(
    ("headers", "more"),
    [
        ({"Link": '</b>; rel="next"'}, {}),
        ({}, {"next": "/b"}),
        ({}, {"links": [{"rel": "self", "href": "/a"}, {"rel": "next", "href": "/b"}]}),
        ({}, {"paging": {"nextUrl": "/b"}}),
    ],
)
def test_pages_are_followed(calm, provider, headers, more):
    watched = calm()
    provider.pages["/a"] = (200, headers, body(-30, *distant(3, 0), **more))
    provider.pages["/b"] = (200, {}, body(-30))
    assert watched.at(30) == "clear" and watched.covered[-1][1] == -30
    provider.pages["/b"] = (200, {}, body(-30, (10, LAT, LON)))
    assert watched.at(45) == "warning" and not watched.skipped


@pytest.mark.parametrize(
    ("path", "count", "more", "cause"),
    [
        ("/a", 2, {"next": "/missing"}, "404"),
        ("/a", 2, {"next": "/a"}, "do not end"),
        ("/a", 2, {"next": "http://localhost:1/a"}, "another host"),
        ("/a", 2, {"paginationToken": "x1"}, "one page of several"),
        ("/a", 2, {"meta": {"has_more": True}}, "one page of several"),
        ("/a", 2, {"page": 1, "total_pages": 3}, "one page of several"),
        ("/a", 2, {"numberMatched": 7}, "2 of 7"),
        ("/a", 2, {"limit": 2}, "limit of 2"),
        ("/a?limit=5", 5, {}, "limit of 5"),
        ("/a", 1, {"success": True, "error": None}, "limit of 1"),
        ("/a", 1000, {}, "limit of 1,000"),
        ("/a", 0, {"success": False}, "success: False"),
        ("/a", 0, {"success": True, "error": {"code": "maxhits"}}, "maxhits"),
        ("/a", 0, {"meta": {"status": "Service Unavailable"}}, "Unavailable"),
        ("/a", 0, {"code": 429}, "429"),
        ("/a", 0, {"errors": [{"title": "No"}]}, "reports an error"),
        ("/a", 0, {"message": "Daily quota used up"}, "quota"),
    ],
)
def test_part_of_an_answer_or_an_error_ends_coverage_until_a_whole_one_comes(
    calm, provider, path, count, more, cause
):
    watched = calm(path)
    provider.pages["/a"] = (200, {}, body(-30, *distant(count, 0), **more))
    assert watched.at(30) == "unknown" and cause in watched.fault
    assert len(watched.strikes) == count
    provider.pages["/a"] = (200, {}, body(-15, *distant(count and count + 2, 0)))
    assert watched.at(45) == "clear"


@pytest.mark.parametrize(
    ("path", "count", "more"),
    [
        ("/a", 0, {"success": True, "error": {"code": "warn_no_data", "description": "None"}}),
        ("/a?limit=1000", 1, {"success": True, "error": None}),
        ("/a", 1, {"code": 0, "errorMsg": "", "status": "OK", "next": None, "message": "Hello"}),
        ("/a", 100, {"total": 100}),
    ],
)
def test_a_whole_answer_in_an_envelope_covers(calm, provider, path, count, more):
    watched = calm(path)
    provider.pages["/a"] = (200, {}, body(-30, *distant(count, 0), **more))
    assert watched.at(30) == "clear" and not watched.skipped


def test_a_cap_that_nothing_states_shows_when_recent_strikes_are_pushed_out(calm, provider):
    watched, levels = calm(), []
    for now_s in (30, 60, 90):
        provider.pages["/a"] = (200, {}, body(now_s - 60, *distant(7, now_s - 5)))
        levels.append(watched.at(now_s))
    assert levels == ["clear", "unknown", "unknown"] and "limit of 7" in watched.fault


def test_an_error_in_a_folder_is_not_calm(tmp_path):
    watched = Watched(tmp_path, folder=".", records="response", window="15 min")
    drop(tmp_path / "1.json", '{"success": true, "response": []}')
    assert watched.at(0) == "clear"
    drop(tmp_path / "2.json", '{"success": false, "response": []}')
    assert watched.at(30) == "unknown" and "2.json" in watched.fault


@pytest.mark.parametrize("behind_s", [3600, 5 * 3600])
@pytest.mark.parametrize("first", [False, True])
def test_strikes_in_local_time_cover_nothing_until_a_dwell_after_the_last(
    tmp_path, provider, behind_s, first
):
    watched = Watched(tmp_path, provider=provider, url=provider.url + "/a", **STAMPED)
    levels = []
    for now_s in range(0, 900, 30):
        strikes = [(s - behind_s, LAT, LON) for s in (0 if first else 60, 180) if s <= now_s]
        provider.pages["/a"] = (200, {}, body(now_s - 60, *strikes))
        levels.append(watched.at(now_s))
    assert set(levels[0 if first else 2 : 18]) == {"unknown"} and levels[18] == "clear"
    assert "time_zone" in watched.skipped[0]


def test_old_strikes_that_the_hub_knew_cost_a_restart_nothing(calm, provider, tmp_path):
    watched = calm()
    for now_s in range(30, 2000, 60):
        provider.pages["/a"] = (200, {}, body(now_s - 60, (20, LAT - 1, LON)))
        watched.at(now_s)
    again = Watched(tmp_path, provider=provider, url=provider.url + "/a", **STAMPED)
    again.step(now_s, saved(watched))
    assert again.at(now_s + 5) == "clear" and not again.skipped


def saved(watched):
    return Checkpoint.model_validate_json(
        checkpoint_of(watched.site, watched.now).model_dump_json()
    )


@pytest.mark.parametrize(
    ("strikes", "cause"),
    [
        ([(20 - 5 * 3600, LAT, LON)], "time_zone"),
        ([(20, LON, LAT)], "swapped"),
        ([(20, LON, LAT), (21, LAT - 1, LON)], "swapped"),
        ([(20, 0, 0), (21, LAT - 1, LON)], "no position"),
        ([(9000, LAT - 1, LON)], "future"),
    ],
)
@pytest.mark.parametrize("apart", [False, True])
def test_the_feeds_own_topic_has_the_same_checks(tmp_path, strikes, cause, apart):
    watched = Watched(tmp_path)
    assert watched.publish(0, report(-600, 0)) == "clear"
    sent = {"strikes": rows(*strikes)} if apart else report(0, 30, *strikes)
    assert watched.publish(30, sent) == "unknown" and cause in watched.fault
    restarted = Watched(tmp_path)
    restarted.step(31, saved(watched))
    for one in (watched, restarted):
        assert one.publish(329, report(-600, 329)) == "unknown"
    assert cause in watched.site.rules.zones["pad"].decision(watched.now).reasons[0].text
    assert watched.publish(330, report(0, 330)) == "clear"


def test_a_report_may_fill_an_earlier_gap_with_its_strikes(tmp_path):
    watched = Watched(tmp_path)
    watched.publish(0, report(-600, -200))
    assert watched.publish(1, report(-100, 0)) == "unknown"
    assert watched.publish(2, report(-200, -100, (-150, LAT - 1, LON))) == "clear"


def test_a_broken_link_ends_coverage_at_once_and_no_report_spans_it(tmp_path):
    watched = Watched(tmp_path)
    assert watched.publish(0, report(-600, 0)) == "clear"
    assert watched.step(0.1, Interruption(where=BROKER, problem="lost")) == "unknown"
    back = Interruption(where=BROKER, lost=True), Interruption(where=BROKER)
    assert watched.step(3, *back) == watched.publish(302, report(-600, 302)) == "unknown"
    assert watched.publish(303, report(-600, 303)) == "clear"


@pytest.mark.parametrize(("apart", "level"), [(False, "clear"), (True, "unknown")])
def test_only_a_feed_that_repeats_its_strikes_can_span_a_restart(tmp_path, apart, level):
    watched, strike = Watched(tmp_path), (-5, LAT - 1, LON)
    watched.publish(0, {"strikes": rows(strike)} if apart else report(-600, 0, strike))
    assert watched.publish(1, report(-600, 1, strike)) == "clear"
    restarted = Watched(tmp_path)
    restarted.step(9, saved(watched))
    assert restarted.publish(10, report(-600, 10, strike)) == level


@pytest.mark.parametrize("hub_ahead_s", [-3600, -60, 3600])
def test_a_wrong_hub_clock_is_named_and_covers_nothing(tmp_path, provider, hub_ahead_s):
    watched = Watched(tmp_path, provider=provider, url=provider.url + RANGED, window="15 min")
    watched.hub_ahead_s = hub_ahead_s
    provider.pages["/a"] = lambda _: (200, {"Last-Modified": formatdate(provider.now_s)}, b"[]")
    assert {watched.at(now_s) for now_s in range(0, 600, 30)} == {"unknown"}
    assert "clock" in watched.fault
    assert parse_time(provider.requests[-1][0].rpartition("=")[2]) >= provider.now_s - 1
    watched.hub_ahead_s = 0
    assert [watched.at(now_s) for now_s in range(600, 1200, 30)][-1] == "clear"


def test_last_modified_alone_tells_of_a_hub_clock_that_is_behind(tmp_path, provider):
    watched = Watched(tmp_path, provider=provider, url=provider.url + "/a", window="15 min")
    provider.pages["/a"] = (200, {"Last-Modified": formatdate(T0 + 3600)}, b"[]")
    assert watched.at(0) == "unknown" and "3600 s ahead" in watched.fault


def test_goes_does_not_cover_by_a_wrong_clock_and_is_fetched_again_after(tmp_path, provider):
    for start_s in range(-4000, -3600, 20):
        provider.add_glm(tmp_path, T0 + start_s, [FAR])
    watched = Watched(tmp_path, provider=provider, goes="east", url=provider.url)
    watched.hub_ahead_s = -3600
    assert {watched.at(now_s) for now_s in range(3)} == {"unknown"} and "clock" in watched.problem
    for start_s in range(-400, 0, 20):
        provider.add_glm(tmp_path, T0 + start_s, [FAR])
    watched.hub_ahead_s = 0
    assert [watched.at(now_s) for now_s in range(3, 7)][-1] == "clear"


@pytest.mark.parametrize("hub_ahead_s", [-3600, 3600])
def test_goes_is_read_before_it_covers_again_by_a_clock_that_was_set(
    tmp_path, provider, hub_ahead_s
):
    for start_s in range(-400, 0, 20):
        provider.add_glm(tmp_path, T0 + start_s, [FAR])
    watched = Watched(tmp_path, provider=provider, goes="east", url=provider.url)
    assert [watched.at(now_s) for now_s in range(3)][-1] == "clear"
    watched.hub_ahead_s = hub_ahead_s
    assert watched.at(10) == "unknown"
    provider.add_glm(tmp_path, T0, [FAR, (5, LAT, LON)])
    watched.hub_ahead_s = 0
    assert watched.at(25) == "warning"


def test_a_pause_in_the_middle_of_a_poll_costs_no_file(tmp_path, provider):
    for start_s in range(-400, 40, 20):
        provider.add_glm(tmp_path, T0 + start_s, [FAR])
    watched = Watched(tmp_path, goes="east", url=provider.url)
    provider.now_s, readings = T0 + 45, iter([T0, T0])
    news = watched.poller.poll(lambda: next(readings, T0 + 45))
    watched.step(45, *(item for item in news if hasattr(item, "strikes")))
    assert watched.at(46) == "clear" and not watched.skipped


def test_a_strike_from_a_feed_slower_than_the_dwell_warns_for_a_whole_dwell(tmp_path):
    watched = Watched(tmp_path, delay="10 min")
    assert watched.publish(0, report(-2000, -600)) == "clear"
    assert watched.publish(30, report(-600, -570, (-575, LAT, LON))) == "warning"
    assert watched.publish(324, report(-570, -276)) == "warning"
    assert watched.publish(325, report(-276, -275)) == "clear"


@pytest.mark.parametrize("transport", ["folder", "url", "own topic"])
def test_a_bad_row_ends_coverage_at_once_and_the_good_ones_warn(tmp_path, provider, transport):
    feed = {"folder": {"folder": "."}, "url": {"url": provider.url + "/a", **STAMPED}}
    window = {"window": "15 min"} if transport == "folder" else {}
    watched = Watched(tmp_path, (), provider, [OTHER], **feed.get(transport, {}), **window)

    def deliver(now_s, *strikes):
        if transport == "own topic":
            return watched.publish(now_s, report(-600, now_s, *strikes))
        provider.pages["/a"] = (200, {}, body(now_s - 60, *strikes))
        drop(tmp_path / f"{now_s}.csv", table(*strikes))
        return watched.at(now_s)

    assert deliver(0) == watched.level("other") == "clear"
    assert deliver(0.5, (-2, "", ""), (-1, LAT, LON)) == "warning"
    assert watched.level("other") == "unknown" and "lat" in watched.fault


def test_the_strikes_before_the_cut_in_a_gzip_file_warn(tmp_path):
    watched = Watched(tmp_path, folder=".")
    drop(
        tmp_path / "a.csv.gz", gzip.compress(table((-1, LAT, LON), *distant(99, 0)).encode())[:-40]
    )
    assert watched.at(0) == "warning" and "cut short" in watched.fault and not watched.covered


def test_a_glm_flash_warns_a_zone_under_its_far_end(tmp_path):
    watched = Watched(tmp_path, folder=".")
    groups = [(0, *at(km).values()) for km in range(5, 60, 5)]
    flash = write_glm(tmp_path / "a.tmp", T0 - 20, [(5, *at(45).values())], groups=groups)
    drop(tmp_path / "a.nc", flash.read_bytes())
    assert watched.at(0) == "warning" and len(watched.strikes) == 1


def test_a_zone_under_the_far_end_of_a_flash_is_warned(tmp_path):
    watched = Watched(tmp_path)
    flash = {"time": iso(T0), **at(60), "extent": [list(at(km).values()) for km in (40, 9)]}
    assert watched.publish(0, {"strikes": [flash]}) == "warning"
    assert len(watched.strikes) == 1


def test_in_a_flood_the_near_strike_goes_first_and_coverage_waits_for_it(tmp_path):
    corners = np.array([[0, 0], [0, 0.02], [0.02, 0.01]])
    zones = [
        {"name": f"z{n}", "polygon": np.add(corners, [LAT + 1, LON + n / 30]).tolist()}
        for n in range(20)
    ]
    watched = Watched(tmp_path, zones=zones, folder=".")
    storm = [(-number / 1000, LAT + 1.05, LON + 0.3) for number in range(5000)]
    drop(tmp_path / "flood.csv", table(*distant(100_000, 0), (-30, LAT + 0.08, LON), *storm))
    [answer] = [item for item in watched.poller.poll(lambda: T0) if hasattr(item, "strikes")]
    steps = [watched.site.step([answer], Instant(T0, T0)).recorded]
    assert watched.level() == watched.level("z9") == "warning"
    while watched.site.busy:
        steps.append(watched.site.step([], Instant(T0, T0)).recorded)
    counts = [sum(len(item.strikes) for item in step) for step in steps]
    assert max(counts) == MOST_STRIKES_PER_STEP and sum(counts) == 105_001
    covering = [any(item.span for item in step) for step in steps]
    assert covering.index(True) == 5


def test_no_level_falls_while_input_is_unread(tmp_path):
    watched = Watched(tmp_path)
    assert watched.publish(0, report(-600, 0, (-299, LAT, LON))) == "warning"
    calm = CheckedReport(feed="net", span=(T0, T0 + 5))
    watched.site.step([calm], Instant(T0 + 5, T0 + 5), unread=True)
    assert watched.level() == "warning" and watched.step(6) == "clear"


def test_what_is_stored_gives_the_same_levels_again(tmp_path):
    watched = Watched(tmp_path)
    levels = {0: watched.publish(0, report(-600, 0))}
    levels[10] = watched.step(10, Interruption(where=BROKER, problem="stalled"))
    levels[20] = watched.step(20, Interruption(where=BROKER))
    levels[30] = watched.publish(30, report(0, 30, (20, LON, LAT)))
    levels[330] = watched.publish(330, report(0, 330))
    site, again = Site(watched.config, Instant(T0, T0)), {}
    for now_s in levels:
        stored = [
            type(x).model_validate_json(x.model_dump_json())
            for s, x in watched.recorded
            if s == now_s
        ]
        site.step(stored, Instant(T0 + now_s, T0 + now_s))
        again[now_s] = site.rules.zones["pad"].level
    assert again == levels and list(levels.values()) == ["clear", "unknown"] * 2 + ["clear"]
