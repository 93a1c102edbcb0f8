"""History, replay and the report in a browser, on the night that New York's clocks go back."""

import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fulmen_core.clock import iso, parse_time
from fulmen_hub.store.retention import thin
from support.browser import PHONE, log_in, press
from support.console import ConsoleHub
from support.outputs import Receiver, webhook
from support.servers import Mosquitto, wait_for
from support.sites import EPOCH_S, at

pytestmark = pytest.mark.browser

# 00:30, an hour and a half before 02:00 becomes 01:00.
START_S = parse_time("2027-11-07T00:30-04:00")
NIL = "\N{EN DASH}"


def minute_s(count):
    return int(START_S + 60 * count)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Warning from minute 50 to 84, and killed from 95 to 102 under a field of 3 kV/m.

    That warns until 132. At 142 "pitch" becomes the wider "north", and a zone is added.
    From 200 all is thinned. At 215 the new zone is removed, and the other is moved.
    """
    folder = tmp_path_factory.mktemp("pages")
    with Mosquitto(folder) as broker, Receiver(500) as crew:
        site = ConsoleHub(
            folder,
            broker,
            "a",
            zone={"title": "Vieux pré", "warning_radius": "10 km"},
            time_zone="America/New_York",
            outputs={"webhook": [webhook("crew", crew.url)]},
        )
        site.now_s = START_S
        with site:
            site.minutes(44, strikes_km=[14])
            site.minutes(6, strikes_km=[9])
            wait_for(lambda: any(b'"warning"' in body for _, body in crew.asked))
            site.minutes(4, strikes_km=[2])
            # States are repeated by the real clock, and only a repeat carries the new distance.
            viewer, now = site.client("viewer"), {"at": iso(site.now_s)}
            wait_for(lambda: "2.0 km" in viewer.get("/api/v1/history/moment", params=now).text)
            site.minutes(41)
            mill = site.mills["a"]
            backlog = [
                one for n in range(96, 103) for one in mill.read(minute_s(n) - EPOCH_S, 3000)
            ]
            site.outage(7 * 60, killed=True)
            site.step(*mill.resent(backlog, site.now_s - EPOCH_S))
            site.minutes(40)
            north = {"name": "north", "id": "pitch", "title": "North", **at(0)}
            site.outage(0, zones=[north, {"name": "lake", **at(3)}])
            site.minutes(68, strikes_km=[40])
            site.minutes(5)
            site.outage(0, zones=[north | at(1)])
            thin(site.hub.engine, "field", site.config.retention, site.now_s + 8 * 86_400)
            yield site


@pytest.fixture(scope="module")
def page(site, chromium):
    with chromium.pages() as new_page:
        page = new_page(timezone_id="Asia/Tokyo")
        log_in(page, f"{site.url}/", "viewer")
        yield page


def open_view(page, site, view, first, last):
    page.goto(f"{site.url}/#{view}/{minute_s(first)}/{minute_s(last)}")


def open_report(page, site, first, last):
    page.goto(f"{site.url}/report?from={iso(minute_s(first))}&to={iso(minute_s(last))}")


def slide_to(page, count):
    page.get_by_role("slider", name="Time").fill(str(minute_s(count)))


def cells(page, table):
    return page.locator(f"{table} tbody tr").first.locator("th, td")


def test_a_replay_has_the_zones_of_its_time_and_the_reason_of_its_minute(site, page):
    open_view(page, site, "replay", 0, 215)
    cards = page.locator("article.zone")
    expect(page.locator(".slider time")).to_have_text("Sun, 7 Nov 2027, 01:20:00 UTC-04:00")
    expect(cards.locator("h2")).to_have_text(["Vieux pré"])
    expect(cards).to_contain_text(re.compile("was warning.*9.0 km", re.DOTALL))
    expect(page.locator("#map")).to_contain_text("10 km")
    slide_to(page, 55)
    expect(cards).to_contain_text("2.0 km")
    slide_to(page, 212)
    expect(cards.locator("h2")).to_have_text(["North", "lake"])
    expect(page.locator("#map")).to_contain_text("16.1 km")
    expect(page.locator(".slider")).to_contain_text("This time has been thinned")


def test_an_outage_is_unknown_in_a_replay_and_shows_on_the_timeline_and_in_the_log(site, page):
    open_view(page, site, "replay", 85, 109)
    card = page.locator("article.zone")
    expect(card.locator(".level")).to_have_text("was warning")
    slide_to(page, 98)
    expect(card.locator(".level")).to_have_text("was unknown")
    expect(card).to_contain_text("The hub was killed")
    expect(page.locator(".slider time")).to_contain_text("01:08:00 UTC-05:00")
    expect(page.locator(".slider .outage")).to_have_attribute("title", re.compile("7 min from"))

    open_view(page, site, "history", 85, 109)
    expect(page.locator("#timeline")).to_contain_text("The hub was silent once, for 7 min")
    expect(page.locator("#timeline .track .outage")).to_be_visible()
    expect(page.locator("#log")).to_contain_text("The hub was silent for 7 min")
    open_report(page, site, 85, 109)
    expect(page.locator("p.outage")).to_contain_text(
        "from 01:05:00 UTC-05:00 to 01:12:00 UTC-05:00"
    )
    expect(page.locator(".timeline")).to_contain_text("hub silent")


def test_a_slow_or_failed_request_leaves_nothing_of_the_minute_before(site, page):
    open_view(page, site, "replay", 32, 90)
    slide_to(page, 35)
    level = page.locator("article.zone .level")
    expect(level).to_have_text("was clear")
    held = []
    page.route("**/history/moment?*", lambda route: held.append(route))
    with page.expect_request("**/history/moment?*"):
        slide_to(page, 60)
    expect(page.locator("#zones")).to_have_text("Loading…")
    # The hub works through every request, so those that a drag overtakes are never sent.
    for count in range(61, 66):
        slide_to(page, count)
    assert len(held) == 1
    page.route("**/history/moment?*", lambda route: route.abort())
    held[0].abort()
    expect(page.locator("#zones")).to_have_text("The hub does not answer")
    expect(page.locator("#map-panel")).to_have_class(re.compile("stale"))
    page.unroute_all()
    press(page, "Try again")
    expect(level).to_have_text("was warning")


def test_a_replay_says_when_coverage_is_not_on_record(site, page):
    def as_before_the_upgrade(route):
        moment = route.fetch().json()
        route.fulfill(json=moment | {"zones": [z | {"covered_by": []} for z in moment["zones"]]})

    open_view(page, site, "replay", 33, 40)
    expect(page.locator("article.zone .level")).to_have_text("was clear")
    expect(page.locator(".slider .gap")).to_have_count(0)
    page.route("**/history/moment?*", as_before_the_upgrade)
    slide_to(page, 35)
    expect(page.locator(".slider .gap")).to_contain_text("is not on record")
    page.unroute_all()


def test_a_replay_plays_to_its_end(site, page):
    page.goto(f"{site.url}/#replay/{minute_s(50) - 20}/{minute_s(50)}")
    expect(page.locator("article.zone .level")).to_have_text("was watch")
    press(page, "Play")
    expect(page.locator("article.zone .level")).to_have_text("was warning")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_an_old_report_keeps_its_radius_and_names_who_was_not_reached(site, page):
    open_report(page, site, 35, 90)
    summary = ["Vieux pré", "34 min", "34 min", "6 min", NIL, "2.0 km", "2 within 10.0 km", "none"]
    expect(cells(page, "#summary")).to_have_text(summary)
    expect(page.locator("#not-reached")).to_contain_text("Not reached: crew.")
    expect(page.locator("#messages")).to_contain_text("NOT REACHED")
    expect(page.locator("article")).not_to_contain_text("cap-feed")


def test_a_thinned_report_keeps_its_levels_and_counts_no_deleted_strikes(site, page):
    open_report(page, site, 205, 215)
    expect(page.locator("p.thinned")).to_contain_text("has been thinned")
    expect(cells(page, "#summary")).to_have_text(["North", *[NIL] * 4, "deleted", "not known", NIL])


def test_the_period_can_name_either_half_past_one_and_exports_follow_it(site, page):
    page.goto(f"{site.url}/#history")
    page.get_by_label("From", exact=True).fill("2027-11-07T01:30")
    page.get_by_label("To", exact=True).fill("2027-11-07T01:30")
    expect(page.locator(".track-ends time")).to_have_text(
        ["Sun, 7 Nov 2027, 01:30 UTC-04:00", "Sun, 7 Nov 2027, 01:30 UTC-05:00"]
    )
    # The period cuts this storm, which is listed whole.
    storm = page.locator("#storms tbody tr").last.locator("td")
    expect(storm).to_contain_text(["01:14 UTC-04:00", "warning", "40 min", "Vieux pré"])
    page.get_by_label("To: which 01:30").select_option(label="First 01:30, UTC-04:00")
    expect(page.locator(".period .problem")).to_have_text(re.compile("must start before it ends"))
    expect(page.get_by_role("link", name="Log CSV")).to_have_count(0)

    page.get_by_label("From", exact=True).fill("2027-03-14T02:30")
    expect(page.locator(".period .problem")).to_contain_text("There was no 02:30 on that day")
    page.get_by_label("From", exact=True).fill("2027-11-07T01:16")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("link", name="Strikes CSV").click()
    lines = Path(download.value.path()).read_text("utf-8-sig").splitlines()
    assert [(row["local_time"], row["utc_offset"]) for row in csv.DictReader(lines)] == [
        ("2027-11-07 01:19:59", "UTC-04:00"),
        ("2027-11-07 01:23:59", "UTC-04:00"),
    ]


def test_the_log_is_narrowed_to_a_kind_of_line_and_a_zone(site, page):
    open_view(page, site, "history", 0, 215)
    page.get_by_label("Lines of the log").select_option("Not reached")
    expect(page.locator("#log tr.missed").first).to_contain_text("Message to crew")
    expect(page.locator("#log tbody tr:not(.missed)")).to_have_count(0)
    page.get_by_label("Lines of the log").select_option("Levels")
    page.get_by_label("Zone of the log").select_option(label="lake")
    expect(page.locator("#log tbody td:nth-child(2)")).to_have_text(["lake", "lake"])


def test_totals_show_on_a_phone_and_lead_to_the_page_to_print(site, page):
    page.set_viewport_size(PHONE)
    page.goto(f"{site.url}/#history")
    figures = ["North was pitch", "1 h 4 min", "2", re.compile("min")]
    expect(cells(page, "#totals-by-zone")).to_have_text(figures)
    press(page, "Month")
    press(page, "lake")
    expect(page.locator("#totals-by-time h3")).to_have_text("lake, by month")
    expect(cells(page, "#totals-by-time").first).to_have_text("November 2027")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    page.route("**/history/totals?*", lambda route: route.abort())
    press(page, "Year")
    expect(page.locator("#totals")).to_contain_text("The hub does not answer")
    expect(page.locator("#totals table")).to_have_count(0)
    page.unroute_all()
    page.get_by_role("link", name="Print").click()
    expect(page.locator("h1")).to_have_text("Lightning stops by year")
    expect(cells(page, "#summary").nth(1)).to_have_text("1 h 04 min")
