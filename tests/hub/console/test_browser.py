import re
import signal

import pytest
from playwright.sync_api import expect

from fulmen_core import topics
from fulmen_core.clock import system_clock, to_datetime
from fulmen_core.link import Broker, Link
from fulmen_hub.console.accounts import Accounts, Role
from fulmen_hub.messages.forecast import ZoneForecast
from support.browser import log_in, press
from support.command import FULMEN
from support.console import MARKUP, PASSWORD, ConsoleHub
from support.needs import ROOT
from support.servers import Server, free_port, listening, wait_for
from support.sites import HOME, published_report

pytestmark = pytest.mark.browser

ANY_PICTURE = ROOT / "hub/fulmen_hub/console/static/bolt.svg"


def test_a_storm_from_watch_to_report(page, tmp_path, mosquitto):
    more = {"zone": {"title": MARKUP}, "title": MARKUP, "time_zone": "America/New_York"}
    with ConsoleHub(tmp_path, mosquitto, stations="ab", distance_unit="nmi", **more) as site:
        site.minutes(31)
        log_in(page, f"{site.url}/", "operator")
        card = page.locator("[data-zone=pitch]")
        level, timer = card.locator(".level"), card.get_by_role("timer")
        expect(level).to_have_text("clear")
        expect(card.locator("h2")).to_have_text(MARKUP)
        expect(page.locator("#clock")).to_have_text("03:31:00 EST")
        expect(page.locator(".scale")).to_contain_text("nmi")
        expect(card).to_contain_text("No forecast for the next hour")

        site.minutes(1, strikes_km=[20])
        made = {"issued_at": to_datetime(site.now_s), "probability": {30: 0.42, 60: 0.7}}
        site.step(ZoneForecast(site="field", zone="pitch", model="m", **made))
        expect(level).to_have_text("watch")
        expect(card).to_contain_text("Lightning 10.8 nmi to the east")
        expect(card).to_contain_text("Be ready to stop work")
        expect(card.locator(".forecast")).to_contain_text("42%30 min")

        press(page, "Dark")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        notes = page.evaluate("notes.length")
        site.minutes(1, field=-2500, strikes_km=[3])
        expect(level).to_have_text("warning")
        expect(page.locator("#sound")).to_have_text("Silence")
        wait_for(lambda: page.evaluate("notes.length") >= notes + 6)
        expect(page.locator("canvas.strikes")).to_have_accessible_name("2 strikes in the last hour")
        expect(page.locator("path.threat")).to_have_count(1)
        expect(page.locator("#field canvas")).to_be_visible()

        page.keyboard.press("a")
        expect(card).to_contain_text("Acknowledged by operator at 03:33")
        expect(page.locator("#sound")).to_have_text("Test sound")
        expect(timer).to_have_text("30:00")
        site.minutes(1, strikes_km=[20])
        site.minutes(28)
        expect(timer).to_have_text("01:59")
        expect(level).to_have_text("warning")
        site.minutes(1)
        expect(page.locator(".headline")).to_contain_text("Stay in shelter until the all-clear")
        site.minutes(1)
        expect(level).to_have_text("clear")

        page.keyboard.press("3")
        page.get_by_role("link", name="Replay").click()
        expect(level).to_have_text("was warning")
        expect(page.locator(".headline")).to_contain_text("clear")
        expect(page.locator(".slider .track .warning")).to_be_visible()
        page.get_by_role("slider").press("Home")
        expect(level).to_have_text("was unknown")
        page.get_by_role("link", name="Report").click()
        levels = ["clear", "watch", "warning", "watch", "clear"]
        expect(page.locator("#levels .chip")).to_have_text(levels)
        expect(page.locator("#actions")).to_contain_text("operator acknowledged")
        expect(page.locator("article")).to_contain_text("No message was sent to anyone")
        expect(page.locator(".headline")).to_contain_text("clear")
        page.emulate_media(media="print")
        expect(page.locator(".headline")).to_be_hidden()


def test_an_admins_actions_on_a_phone(page, tmp_path, mosquitto):
    page.set_viewport_size({"width": 360, "height": 740})
    tiles = {"tiles": f"http://127.0.0.1:{free_port()}/{{z}}/{{x}}/{{y}}", "tiles_credit": MARKUP}
    page.route(tiles["tiles"].split("{")[0] + "**", lambda tile: tile.fulfill(path=ANY_PICTURE))
    with ConsoleHub(tmp_path, mosquitto, "a", tiles, time_zone="Asia/Kolkata") as site:
        site.minutes(31)
        log_in(page, f"{site.url}/", "admin")
        headline, card = page.locator(".headline strong"), page.locator("[data-zone=pitch]")
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        expect(page.locator(".credit")).to_have_text(MARKUP)
        press(page, "Drill")
        press(page, "Start the drill")
        expect(headline).to_have_text("Drill")
        press(page, "Hold")
        page.get_by_label("Note").fill(MARKUP)
        press(page, "Start the hold")
        expect(card).to_contain_text(f"Held by admin: {MARKUP}")
        expect(card).not_to_contain_text("Drill")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        press(page, "Release hold")
        press(page, "Release")
        expect(page.locator("#toast")).to_have_text("Hold released, logged under admin")
        site.minutes(1)
        expect(headline).to_have_text("clear")

        page.get_by_role("link", name="Stations").click()
        mill = page.locator("[data-source=a]")
        mill.get_by_role("button").click()
        page.get_by_label("Until").fill("2027-01-15T18:00")
        press(page, "Take out of service")
        expect(mill).to_contain_text("out of service until 18:00")
        site.minutes(1)
        expect(headline).to_have_text("unknown")
        page.keyboard.press("t")
        page.keyboard.press("Enter")
        expect(headline).to_have_text("warning")

        page.get_by_role("link", name="Account").click()
        press(page, "Add a token")
        page.get_by_label("Name").fill("robot")
        press(page, "Add")
        assert site.accounts.by_token(page.locator("pre").inner_text()).role is Role.VIEWER
        press(page, "Log out")
        expect(page.locator("body")).to_contain_text("Not logged in")


def test_every_page_turns_unsafe_without_its_hub_and_comes_back(page, tmp_path, mosquitto):
    port, place = free_port(), f"lat = {HOME.lat}, lon = {HOME.lon}"
    (tmp_path / "hub.toml").write_text(
        f'site = "field"\nbroker.port = {mosquitto.port}\nconsole.port = {port}\n'
        f'forecast.enabled = false\nzone = [{{name = "pitch", {place}}}]\n'
        f'feed = [{{name = "net", delay = "15 min", area = {{{place}, radius = "99 km"}}}}]\n'
    )
    Accounts(tmp_path / "data" / "sites" / "field").add_user("wall", Role.VIEWER, PASSWORD)
    hub = Server([*FULMEN, "hub"], lambda: listening(port), cwd=tmp_path)
    with hub, Link(Broker(port=mosquitto.port)) as feed:
        log_in(page, f"http://127.0.0.1:{port}/kiosk", "wall")
        pages = [page, page.context.new_page()]
        pages[1].goto(f"http://127.0.0.1:{port}/")

        def all_show(level, *, lost):
            for one in pages:
                expect(one.locator("[data-zone=pitch] .level")).to_have_text(level)
                expect(one.locator(".headline.lost")).to_have_count(int(lost))
                expect(one).to_have_title(
                    re.compile("^NO CONTACT" if lost else f"^{level.upper()}")
                )

        def report(*strikes):
            now_s = system_clock().wall_s
            calm = published_report(now_s - 3600, now_s, *[(now_s, km) for km in strikes])
            wait_for(lambda: feed.publish(topics.feed("field", "net"), calm.model_dump_json()))

        all_show("unknown", lost=False)
        report()
        all_show("clear", lost=False)
        expect(pages[1].get_by_role("button", name="I heard thunder")).to_have_count(0)
        hub.process.send_signal(signal.SIGSTOP)
        all_show("unknown", lost=True)
        hub.process.send_signal(signal.SIGCONT)
        report(2)
        all_show("warning", lost=False)
        hub.kill()
        all_show("warning", lost=True)
        expect(page.get_by_role("timer")).to_have_text("--:--")
        expect(pages[1].locator("#map-panel")).to_contain_class("stale")
        hub.start()
        all_show("warning", lost=False)
