"""Pages that stay open while the settings change, and the part by which a view gets its data."""

import re

import pytest
from playwright.sync_api import expect

from fulmen_hub.settings.tiles import TILE_PROVIDERS
from support.browser import log_in, press
from support.needs import ROOT
from support.servers import free_port, wait_for
from support.settings import SITE, EditedHub, add, put, remove, save
from support.sites import at

pytestmark = pytest.mark.browser

ANY_PICTURE = ROOT / "hub/fulmen_hub/console/static/bolt.svg"
ANSWERS_OUT_OF_ORDER = """async () => {
  const { Keyed } = await import("/static/shared/keyed.js");
  const [drawn, asked, leaving] = [[], [], new AbortController()];
  const keyed = new Keyed({
    signal: leaving.signal,
    load: (key, { before }) => new Promise((give, fail) => asked.push({ give, fail, before })),
    draw: (shown) => drawn.push(`${shown.key}: ${shown.data ?? shown.problem ?? shown.state}`),
  });
  const settled = (_) => new Promise((go) => setTimeout(go));
  keyed.want("a");
  keyed.want("b");
  await settled(asked[1].give("b's"));
  await settled(asked[0].give("a's, late"));
  keyed.refresh();
  await settled(asked[2].fail(new Error("down")));
  keyed.want("c");
  leaving.abort();
  await settled(asked[3].give("c's, after leaving"));
  return [drawn, asked.map(({ before }) => before ?? null)];
}"""


def test_open_pages_follow_the_settings_with_no_reload(page, tmp_path, mosquitto):
    with EditedHub(tmp_path, mosquitto) as site:
        site.calm()
        admin = site.client("admin")
        log_in(page, f"{site.url}/", "admin")
        kiosk = page.context.new_page()
        kiosk.goto(f"{site.url}/kiosk?zone=pitch")
        expect(kiosk.locator(".level")).to_have_text("clear")
        press(page, "Hold")
        page.get_by_role("dialog").get_by_label("Zone").select_option("pitch")
        page.get_by_label("Note").fill("half a sent")

        # The pages cannot get the new plan, and must warn all the same.
        page.context.route("**/api/v1/site*", lambda route: route.abort())
        renamed = put("zone", "pitch", name="oval", title="The Oval")
        save(admin, renamed, add("zone", name="pool", **at(1))).raise_for_status()
        site.strike()
        expect(page.locator(".zone.warning h2")).to_have_text(["The Oval", "pool"])
        expect(kiosk.locator(".tile.warning h2")).to_have_text("The Oval")
        wait_for(lambda: 880 in page.evaluate("notes"))
        page.context.unroute("**/api/v1/site*")
        expect(page.locator(".zone-tag .warning")).to_have_text(["The Oval", "pool"])

        save(admin, remove("zone", "pool"), put(distance_unit="mi")).raise_for_status()
        expect(page.locator(".zone h2")).to_have_text(["The Oval"])
        expect(page.locator(".zone-tag")).to_have_text(["The Oval"])
        expect(page.locator(".scale")).to_contain_text("mi")
        expect(page.locator("#sound")).to_have_text("Silence")
        press(page, "Start the hold")
        expect(page.locator("[data-zone=oval]")).to_contain_text("Held by admin: half a sent")

        drawn, before = page.evaluate(ANSWERS_OUT_OF_ORDER)
        assert drawn == ["a: loading", "b: loading", "b: b's", "b: down", "c: loading"]
        assert before == [None, None, "b's", None]


def test_an_open_page_takes_a_built_in_map_and_a_new_page_any_tiles(
    page, tmp_path, mosquitto, monkeypatch
):
    built_in, own = (f"http://127.0.0.1:{free_port()}/{{z}}/{{x}}/{{y}}.png" for _ in range(2))
    provider = TILE_PROVIDERS["streets"].model_copy(update={"url": built_in})
    monkeypatch.setitem(TILE_PROVIDERS, "streets", provider)
    page.route(re.compile(r"/\d+/\d+/\d+\.png$"), lambda tile: tile.fulfill(path=ANY_PICTURE))
    with EditedHub(tmp_path, mosquitto) as site:
        admin = site.client("admin")
        log_in(page, f"{site.url}/", "viewer")
        expect(page.locator(".credits")).to_contain_text("GeoNames")
        save(admin, put("console", map="streets")).raise_for_status()
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        expect(page.get_by_role("link", name=provider.credit)).to_be_visible()

        save(admin, put("console", map=None, tiles=own)).raise_for_status()
        expect(page.locator(".credit")).to_contain_text("Reload this page")
        page.reload()
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()


def test_the_kiosk_says_that_a_feed_warns_late(page, tmp_path, mosquitto):
    toml = f'{SITE}delay = "10 min"\naccept_late_warnings = true\n'
    with EditedHub(tmp_path, mosquitto, toml) as site:
        site.act("thunder_heard")
        log_in(page, f"{site.url}/kiosk", "viewer")
        expect(page.locator(".tile")).to_contain_text("ana heard thunder")
        expect(page.locator(".tile")).to_contain_text("A warning from net can be 10 min late")
