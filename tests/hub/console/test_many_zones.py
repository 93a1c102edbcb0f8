"""A site with too many zones to send or show whole: its API, and its pages in one browser."""

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from fulmen_hub.console.box import Box
from fulmen_hub.console.shapes import sight
from fulmen_hub.console.status import Statuses
from fulmen_hub.console.strikes import StrikeLog, distance_km
from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_models.readers.records import Strikes
from support.browser import CUT_OFF, WALL, log_in, press
from support.continent import Continent
from support.districts import Districts
from support.servers import Mosquitto, wait_for
from support.settings import put, save
from support.sites import EPOCH_S

SCOPES = [{}, {"group": "District 1"}, {"group": "District 2"}, {"zone": "z2"}]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("districts")
    stations = [{"name": f"s{n}", "lat": 20, "lon": n, "mill": False} for n in range(130)]
    with Mosquitto(folder) as broker, Districts(folder, broker, station=stations) as site:
        yield site


@pytest.fixture
def site(running):
    running.begin_clear()
    return running


def test_an_action_on_a_group_reaches_its_zones_and_no_other(site):
    one, two = site.members("District 1"), site.members("District 2")
    hold = site.order("hold", group="District 1", duration_s=600).json()["id"]
    site.order("thunder_heard", group="District 2").raise_for_status()
    wait_for(lambda: site.at_level("warning") == one | two)
    site.order("acknowledge", group="District 1").raise_for_status()
    wait_for(lambda: site.hub.view.acknowledged.keys() >= one)
    assert not site.hub.view.acknowledged.keys() - one
    assert site.order("drill", group="District 2", duration_s=60).status_code == 409
    assert site.order("release", group="District 3", hold=hold).status_code == 409
    site.order("release", zone="z1", hold=hold).raise_for_status()
    site.calm(1)
    wait_for(lambda: site.at_level("warning") == (one | two) - {"z1"})
    site.order("release", group="District 1", hold=hold).raise_for_status()
    site.calm(1)
    wait_for(lambda: site.at_level("warning") == two)

    site.settle()
    for zone, actions in (("z2", ["Group District 2"]), ("z4", [])):
        log = site.operator.get("/api/v1/history/log", params={"kind": "action", "zone": zone})
        assert [line["title"] for line in log.json()] == actions


@pytest.mark.parametrize(
    "named", [{"group": "Nowhere"}, {"group": ""}, {"group": "District 1", "zone": "z1"}]
)
def test_a_mistaken_group_is_never_taken_for_all_zones(site, named):
    assert site.order("thunder_heard", **named).status_code == 422
    assert not site.at_level("warning")


def get(site, path, **asked):
    return site.operator.get(f"/api/v1/{path}", params=asked).raise_for_status().json()


def test_a_page_is_sent_only_the_levels_that_changed_and_the_zones_that_it_shows(site):
    first = get(site, "levels")
    assert (first["whole"], len(first["levels"]), first["details"]) == (True, 120, [])
    site.calm(1)
    quiet = get(site, "levels", after=first["step"], known=first["cursor"], zone=["z7", "gone"])
    assert (quiet["whole"], quiet["levels"]) == (False, [])
    assert [zone["reasons"][0]["rule"] for zone in quiet["details"]] == ["all_clear"]

    def changed_by(kind, **more):
        cursor = get(site, "levels")["cursor"]
        site.order(kind, zone="z5", **more).raise_for_status()
        return [zone["zone"] for zone in get(site, "levels", known=cursor)["levels"]]

    assert changed_by("drill", duration_s=60) == ["z5"]
    assert changed_by("thunder_heard") == ["z5"]
    assert changed_by("acknowledge") == ["z5"]
    assert changed_by("thunder_heard") == []
    # A page that missed all of that is brought up to date, and agrees with the whole status.
    [late] = get(site, "levels", known=first["cursor"])["levels"]
    assert late.items() <= get(site, "status", zone="z5")["zones"][0].items()
    assert (late["level"], late["acknowledged"]["by"]) == ("warning", "operator")


def test_a_cursor_of_another_hub_or_other_settings_gets_every_level(site):
    cursor = get(site, "levels")["cursor"]
    for foreign in ("0badcafe-1", f"{cursor}000", "-", "x"):
        assert get(site, "levels", known=foreign)["whole"]
    save(site.client("admin"), put("zone", "z119", group="Moved")).raise_for_status()
    news = get(site, "levels", known=cursor)
    assert (news["whole"], news["levels"][-1]["group"]) == (True, "Moved")
    assert {zone["level"] for zone in news["levels"]} == {"clear"}


def test_a_program_gets_one_group_and_never_an_empty_answer(site):
    zones = get(site, "status", group="District 2")["zones"]
    assert {zone["zone"] for zone in zones} == site.members("District 2")
    for mistake in ({"group": "Nowhere"}, {"group": ""}, {"zone": "gone"}):
        assert site.operator.get("/api/v1/status", params=mistake).status_code == 404


def test_a_status_that_ran_out_while_it_was_written_is_refused(site, monkeypatch):
    write = Statuses.site

    def slowly(*given):
        monkeypatch.setattr("fulmen_hub.console.live.STALE_S", 0.0)
        return write(*given)

    monkeypatch.setattr(Statuses, "site", slowly)
    assert site.operator.get("/api/v1/status", params={"zone": "z1"}).status_code == 503


def test_outlines_are_sent_when_they_are_asked_for_or_have_changed(site):
    brief = get(site, "site", brief=True)["zones"]
    assert (len(brief), {len(zone["watch_ring"]) for zone in brief}) == (120, {0})
    [one] = get(site, "site", zone="z4")["zones"]
    assert (one["name"], bool(one["outline"])) == ("z4", True)
    first = wait_for(lambda: (news := get(site, "map/news"))["picture"]["sight"] and news)
    again = get(site, "map/news", known=first["cursor"])
    assert (again["kept"], again["picture"]["sight"]) == (["sight"], [])


def test_stations_are_all_counted_and_only_the_worst_that_match_are_listed(site):
    health = get(site, "health", also="s129")
    assert (sum(health["counts"].values()), health["found"]) == (131, 131)
    assert [one["name"] for one in health["sources"]][99:] == ["s99", "s129"]
    found = get(site, "health", search="S12")
    assert (sum(found["counts"].values()), len(found["sources"])) == (131, 11)
    near = get(site, "map/news", west=4.5, south=19, east=6.5, north=21)["picture"]["sources"]
    assert list(near) == ["s5", "s6"]


def test_coverage_is_drawn_around_zones_on_both_coasts():
    land = Continent(200)
    [seen] = sight(land.config(), {"net"})
    assert shapely.contains_xy(shapely.Polygon(seen), land.lat, land.lon).all()


def test_a_flood_is_thinned_to_the_map_and_loses_no_lone_strike():
    land, box = Continent(200), Box(-125, 25, -65, 50)
    lone = Strikes(*(np.array([value]) for value in (EPOCH_S, 26.0, -66.0, False, 0.0)))
    flood = Strikes.merged([lone, land.strikes(EPOCH_S, EPOCH_S + 600, 150)])
    recent = RecentStrikes.of([("net", flood)], EPOCH_S + 600)
    log = StrikeLog(land.config().zones)
    first = log.in_box("", recent, EPOCH_S + 600, box)
    assert first.thinned and len(first.strikes) < len(flood) / 50
    assert [26, -66] in [row[1:3] for row in first.strikes]
    assert log.in_box(first.cursor, recent, EPOCH_S + 600, box).strikes == []
    assert log.in_box(first.cursor, recent, EPOCH_S + 600, Box(-100, 25, -65, 50)).whole


def test_the_nearest_zone_is_that_found_by_trying_each():
    land = Continent(200, stormy=1)
    zones, strikes = land.config().zones, land.strikes(0, 1, 2000)
    plain = np.min([zone.distances_km(strikes.lat, strikes.lon, np.inf) for zone in zones], axis=0)
    assert distance_km(strikes, zones) == pytest.approx((plain - 0.25).clip(0))


def public(site, **asked):
    return site.client().get("/public/status", params=asked).raise_for_status()


def test_a_phone_gets_its_part_and_is_woken_only_by_a_change_there(site):
    editions = [public(site, **one).headers["Fulmen-Edition"] for one in SCOPES]
    site.order("thunder_heard", zone="z1").raise_for_status()
    answers = [public(site, **one) for one in SCOPES]
    woken = [
        one.headers["Fulmen-Edition"] != old for one, old in zip(answers, editions, strict=True)
    ]
    assert woken == [True, True, False, False]
    boards = [one.json() for one in answers]
    assert [len(one["zones"]) for one in boards] == [20, 20, 20, 1]
    assert [one["unsafe_elsewhere"] for one in boards] == [0, 0, 1, 1]
    assert [one["count"] for one in boards[0]["tallies"]] == [1, 119]
    pages = [public(site, start=start).json()["zones"] for start in range(0, 120, 20)]
    assert len({zone["key"] for page in pages for zone in page}) == 120
    assert public(site, search="SÍTE 77").json()["tallies"] == boards[0]["tallies"]


@pytest.fixture(scope="module")
def opened(running, chromium):
    with chromium.pages() as new:
        page = new(viewport=WALL)
        log_in(page, f"{running.url}/", "admin")
        yield page
        page.close()


@pytest.fixture
def page(opened, site):
    opened.goto(f"{site.url}/#now")
    return opened


@pytest.mark.browser
def test_no_search_or_group_hides_an_unsafe_zone_without_saying_so(site, page):
    for group in ("District 3", "District 4"):
        site.order("thunder_heard", group=group).raise_for_status()
    band, hidden = page.locator(".headline .say"), page.locator(".not-shown")
    expect(band).to_contain_text("take shelter: 40 zones in 2 groups")
    expect(page.locator(".zone")).to_have_count(30)
    expect(page.locator(".zone.warning .why")).to_contain_text(["heard thunder"] * 30)
    expect(hidden).to_contain_text("10 warning")
    page.keyboard.press("/")
    page.keyboard.type("site 77")
    expect(page.locator(".zone.clear")).to_contain_text(["No lightning within"])
    expect(hidden).to_contain_text("40 warning")
    page.get_by_role("searchbox").fill("district 0")
    press(page, "Follow District 0")
    page.locator("[data-group] button").first.click()
    expect(page.locator(".open-group")).to_contain_text("20 clear")
    expect(page.locator("#map .watch-ring")).to_have_count(1)
    site.order("hold", zone="z6", duration_s=60).raise_for_status()
    expect(band).to_contain_text("41 zones in 3 groups, with Town 0 site 6")

    with site.stalled():
        expect(band).to_contain_text("No contact")
        expect(page.locator(".zone.clear, .chip.clear")).to_have_count(0)
    expect(page.locator(".zone.clear")).to_have_count(19)
    page.goto(f"{site.url}/#now/group=Gone")
    expect(page.locator(".open-group")).to_contain_text("no such group. Treat it as unsafe")


@pytest.mark.browser
def test_an_action_reaches_all_zones_only_by_a_choice_and_a_tick(site, page):
    page.goto(f"{site.url}/#now/group=District+1")
    expect(page.locator(".open-group h2")).to_have_text("District 1")
    dialog, is_valid = page.get_by_role("dialog"), "dialog => dialog.firstChild.checkValidity()"
    press(page, "I heard thunder")
    expect(dialog.get_by_role("radio", name="District 1 group")).to_be_checked()
    page.keyboard.type("site 7")
    assert not dialog.evaluate(is_valid)
    dialog.get_by_role("radio", name="All 120 zones").check()
    assert not dialog.evaluate(is_valid)
    dialog.get_by_role("searchbox").fill("district 2")
    page.keyboard.press("Enter")
    wait_for(lambda: site.at_level("warning") == site.members("District 2"))
    expect(dialog).to_be_hidden()
    press(page, "Acknowledge…")
    dialog.get_by_role("radio", name="All 120 zones").check()
    dialog.get_by_label("Yes, every one").check()
    press(page, "Acknowledge")
    wait_for(lambda: len(site.hub.view.acknowledged) == 120)


@pytest.mark.browser
def test_a_followed_group_still_sounds_under_a_new_name(site, page):
    chosen = {"groups": ["District 0", "District 1 as it was called"], "quiet": True}
    page.evaluate("one => localStorage.setItem('following field', JSON.stringify(one))", chosen)
    page.reload()
    page.locator("#top h1").click()
    site.order("thunder_heard", group="District 1").raise_for_status()
    expect(page.locator("#sound")).to_have_text("Silence")


@pytest.mark.browser
def test_history_and_settings_find_a_group(site, page):
    site.order("thunder_heard", group="District 2").raise_for_status()
    site.calm(600)
    site.settle()
    page.goto(f"{site.url}/#history")
    expect(page.locator("#totals")).to_contain_text("The 50 of 120 zones that were stopped longest")
    page.get_by_role("searchbox").fill("district 2")
    press(page, "District 2")
    expect(page.locator("#totals")).to_contain_text("The whole period, 20 zones")
    page.locator("#storms").get_by_role("link", name="Replay").first.click()
    expect(page.locator(".zone.past")).to_have_count(20)

    page.goto(f"{site.url}/#settings/public")
    page.get_by_role("searchbox", name="Find zones, or a group").fill("district 2")
    press(page, "Untick them")
    press(page, "Review")
    expect(page.locator(".review li", has_text="from the public")).to_have_count(20)
    press(page, "Discard my changes")


@pytest.mark.browser
def test_the_kiosk_is_legible_with_any_number_unsafe_and_tells_what_it_leaves_out(site, page):
    for number in range(4):
        site.order("thunder_heard", group=f"District {number}").raise_for_status()
    page.goto(f"{site.url}/kiosk")
    expect(page.locator(".level-list.warning")).to_contain_text("80 zones")
    expect(page.locator(".level-list > span")).to_have_text(
        [f"District {n} (20)" for n in range(4)]
    )
    cut, smallest_px, beyond_px = page.evaluate(CUT_OFF)
    assert (cut, beyond_px, smallest_px >= 20) == ([], 0, True)
    page.goto(f"{site.url}/kiosk?group=District 4&group=Long gone")
    expect(page.locator(".clear-list [data-zone]")).to_have_count(20)
    expect(page.locator(".tile.unknown")).to_contain_text("Long gone")
    site.order("hold", zone="z4", duration_s=60).raise_for_status()
    expect(page.locator(".tile.warning")).to_contain_text("Held by operator")
    expect(page.locator("footer")).to_contain_text("Not on this screen: 80 unsafe zones")


@pytest.mark.browser
def test_a_parent_finds_one_school_and_the_search_never_reads_as_all_clear(site, page):
    site.order("thunder_heard", group="District 3").raise_for_status()
    page.goto(f"{site.url}/public")
    page.get_by_role("searchbox").fill("site 77")
    expect(page.locator(".zone .heading")).to_have_text(["Clear"])
    expect(page.locator("#band")).to_have_text("Warning 20 of 120 zones.")
    expect(page.locator("#unlisted")).to_contain_text("20 are not clear")
    page.get_by_role("link", name="Town 5 site 77").click()
    expect(page.locator("#others")).to_contain_text("Of the other zones, 20 are not clear")
    site.order("thunder_heard", zone="z77").raise_for_status()
    expect(page.locator(".zone .heading")).to_have_text(["Warning"])
    page.get_by_role("link", name="District 5").click()
    expect(page.locator("#band")).to_have_text("Warning Town 5 site 77.")
