"""The band, the cards, the map and the kiosk of a site with 30 zones, in a browser."""

import pytest
from playwright.sync_api import expect

from fulmen_core.clock import to_datetime
from fulmen_hub.messages.forecast import ZoneForecast
from support.browser import CUT_OFF, PHONE, WALL, log_in, press
from support.many_zones import COUNT, ManyZones, title
from support.servers import Mosquitto, wait_for

pytestmark = pytest.mark.browser

WARNING_NOTE, UNSAFE_NOTE = 880, 330
IS_PAINTED = """one =>
  one.getContext("2d").getImageData(0, 0, one.width, one.height).data.some(Boolean)"""
HEIGHT = "pane => +pane.style.zIndex"
BOXES = "all => all.map((one) => one.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def opened(tmp_path_factory, chromium):
    folder = tmp_path_factory.mktemp("now")
    with Mosquitto(folder) as broker, ManyZones(folder, broker) as site, chromium.pages() as new:
        page = new(viewport=PHONE)
        log_in(page, f"{site.url}/", "operator")
        yield site, page
        page.close()


@pytest.fixture
def site(opened):
    opened[0].begin_clear()
    return opened[0]


@pytest.fixture
def phone(opened, site):
    page = opened[1]
    expect(page.locator(".headline strong")).to_have_text("clear")
    page.locator("#top h1").click()
    expect(page.locator("#sound")).to_have_text("Test sound")
    page.evaluate("notes.length = 0")
    return page


def card(page, index):
    return page.locator(f"[data-zone=z{index}]")


def hears(page, note):
    wait_for(lambda: note in page.evaluate("notes"))


def test_a_warning_stays_in_sight_of_someone_scrolled_to_their_zone(site, phone):
    card(phone, 22).scroll_into_view_if_needed()
    site.lightning(warned=[3])
    expect(phone.locator(".headline.warning")).to_contain_text(title(3))
    expect(phone.locator(".headline")).to_be_in_viewport(ratio=1)
    expect(card(phone, 22)).to_be_in_viewport()
    # The band grows by a line in the same moment.
    site.lightning(warned=[22], watched=[21, 23])
    expect(card(phone, 22).locator(".level")).to_have_text("warning")
    expect(card(phone, 22).locator("header")).to_be_in_viewport(ratio=1)
    band, own = (one.bounding_box() for one in (phone.locator(".headline"), card(phone, 22)))
    assert own["y"] >= band["y"] + band["height"]


def test_followed_zones_keep_their_place_and_may_be_the_only_ones_that_sound(site, phone):
    press(phone, "Follow zones…")
    phone.get_by_role("dialog").get_by_label(title(22)).check()
    phone.get_by_label("Sound only for").check()
    press(phone, "Follow")
    site.lightning(warned=range(10))
    expect(phone.locator(".headline strong")).to_have_text("warning")
    expect(phone.locator(".zone h2").first).to_have_text(title(22))
    assert phone.evaluate("notes") == []
    phone.reload()
    expect(phone.locator(".zone h2").first).to_have_text(title(22))
    phone.locator("#top h1").click()
    site.lightning(warned=[22])
    expect(phone.locator(".headline .say")).to_contain_text(f"shelter: {title(22)}, ")
    hears(phone, WARNING_NOTE)
    press(phone, f"Follow {title(22)}")
    expect(phone.locator(".zone h2").first).to_have_text(title(0))


def test_a_watch_that_loses_coverage_sounds_and_the_band_names_the_unknown_zones(site, phone):
    site.lightning(watched=[4])
    press(phone, "Acknowledge all")
    expect(card(phone, 4)).to_contain_text("Acknowledged by operator")
    header = card(phone, 4).locator("header")
    colour = header.evaluate("one => getComputedStyle(one).backgroundColor")
    site.go_blind()
    hears(phone, UNSAFE_NOTE)
    expect(header).not_to_have_css("background-color", colour)
    expect(card(phone, 4)).not_to_contain_text("Acknowledged")
    expect(phone.locator(".headline .say")).to_contain_text(f"Treat as unsafe: {title(4)}")
    expect(phone.locator(".headline .unknown")).to_contain_text(f"Treat as unsafe: {title(0)}")


def test_lightning_during_a_hold_sounds_though_the_hold_was_acknowledged_or_silenced(site, phone):
    site.act("hold", zone="z0", duration_s=900)
    site.act("hold", zone="z2", duration_s=900)
    card(phone, 0).get_by_role("button", name="Acknowledge").click()
    expect(card(phone, 0)).to_contain_text("Acknowledged")
    for index in (2, 0):
        expect(phone.locator("#sound")).to_have_text("Silence")
        phone.keyboard.press("s")
        expect(phone.locator("#sound")).to_have_text("Test sound")
        phone.evaluate("notes.length = 0")
        phone.keyboard.press("s")
        assert phone.evaluate("notes") == []
        site.lightning(warned=[index])
        hears(phone, WARNING_NOTE)
    expect(card(phone, 0)).not_to_contain_text("Acknowledged")


def test_the_end_of_a_wait_is_rounded_up_and_has_its_day_and_a_forecast_its_age(site, phone):
    site.step(after_s=1)
    site.act("hold", zone="z0", duration_s=86_400)
    end = f"{to_datetime(site.now_s + 86_459):%a %H:%M}"
    made = {"issued_at": to_datetime(site.now_s - 240), "probability": {30: 0.05}}
    site.step(ZoneForecast(site="field", zone="z0", model="m", **made))
    expect(card(phone, 0).locator(".wait")).to_contain_text(f"{end} at the earliest")
    expect(card(phone, 0).locator(".hold")).to_contain_text(f"until {end}")
    expect(card(phone, 0).locator(".forecast")).to_contain_text("4 min old")
    site.act("release")


def test_a_drill_shows_beside_unknown_zones_and_ends_at_one_press(site, phone):
    site.act("drill", duration_s=600)
    site.go_blind()
    expect(phone.locator(".headline strong")).to_have_text("unknown")
    expect(phone.locator(".headline .drill")).to_contain_text("not real: All zones")
    press(phone, "End all drills")
    expect(phone.locator(".drill")).to_have_count(0)


def test_the_map_puts_the_worst_on_top_with_one_ring_a_level_over_the_coast(site, phone):
    site.lightning(warned=[14], watched=[15])
    tags = phone.locator(".zone-tag span")
    expect(tags.first).to_have_text(title(14))
    expect(tags.first).to_contain_class("warning")
    expect(phone.locator("path.outline").last).to_have_attribute("data-state", "warning")
    worst = phone.locator("path.outline").last.evaluate_all(BOXES)
    boxes = worst + tags.evaluate_all(BOXES)
    for index, a in enumerate(boxes):
        for b in boxes[:index]:
            apart = a["left"] >= b["right"] or b["left"] >= a["right"]
            assert apart or a["top"] >= b["bottom"] or b["top"] >= a["bottom"]
    expect(phone.locator("#map :is(.warning-ring, .watch-ring)")).to_have_count(2)
    wait_for(lambda: phone.locator("canvas.fresh").evaluate(IS_PAINTED))
    labels, fresh = (phone.locator(f".leaflet-{name}-pane") for name in ("labels", "fresh"))
    assert fresh.evaluate(HEIGHT) > labels.evaluate(HEIGHT)
    expect(phone.locator(".town").first).to_have_text("Orlando")
    assert phone.locator("path.water").first.get_attribute("d").count("L") > 20


def test_a_long_title_leaves_the_levels_word_on_one_line(phone):
    assert card(phone, 3).locator("h2").bounding_box()["height"] > 30
    assert card(phone, 3).locator(".level").bounding_box()["height"] < 30


def test_advice_on_the_settings_is_shown_without_alarm(phone):
    expect(phone.locator(".advice-list")).to_contain_text("Nobody is told when a sensor")
    expect(phone.locator(".advice-list")).to_contain_text("Nothing watches the hub")
    expect(phone.locator(".faults, .advice-list [role=alert]")).to_have_count(0)


def test_the_kiosk_shows_every_unsafe_zone_whole(site, opened):
    kiosk = opened[1].context.new_page()
    kiosk.goto(f"{site.url}/kiosk")

    def check(unsafe, least_px):
        expect(kiosk.locator(".tile:not(.clear)")).to_have_count(unsafe)
        for width, height in ((1280, 720), WALL.values(), (720, 1280), (1080, 1920)):
            kiosk.set_viewport_size({"width": width, "height": height})
            kiosk.evaluate("document.fonts.ready.then(() => dispatchEvent(new Event('resize')))")
            cut, smallest_px, beyond_px = kiosk.evaluate(CUT_OFF)
            assert (cut, beyond_px) == ([], 0), (width, height)
            assert smallest_px >= least_px

    site.lightning(warned=[29])
    check(1, least_px=14)
    expect(kiosk.locator("[data-zone]")).to_have_count(COUNT)
    site.lightning(warned=range(15), watched=range(15, COUNT))
    check(COUNT, least_px=10)
    expect(card(kiosk, 29)).to_contain_text("at the earliest")
    kiosk.goto(f"{site.url}/kiosk?zone=z1&zone=z3&zone=z17")
    check(3, least_px=16)
    # Room that is left over goes to the worst zone, and not to the mildest.
    kiosk.set_viewport_size(WALL)
    kiosk.goto(f"{site.url}/kiosk?zone=z0&zone=z2&zone=z4&zone=z16&zone=z18")
    expect(kiosk.locator(".tile")).to_have_count(5)
    widths = [box["width"] for box in kiosk.locator(".tile").evaluate_all(BOXES)]
    assert widths[0] >= max(widths) - 1
    kiosk.close()
