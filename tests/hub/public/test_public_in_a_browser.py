"""The public page, its widget and its service worker in Chromium.

The browser's own `subscribe` would contact a real push service, so the tests stand in for it, and
hand what the hub sent to the worker through the browser's debugging protocol.
"""

import json
import sys
import time

import pytest
from playwright.sync_api import expect

from support.browser import PHONE
from support.console import MARKUP
from support.editor import Admin, clear_site
from support.push import ADDRESS, Phone
from support.school import PITCH, PITCH_KM, POOL, POOL_KM, VAULT
from support.servers import Server, free_port, listening, wait_for

pytestmark = pytest.mark.browser

MOVABLE_CLOCKS = """
window.ahead = { wall: 0, steady: 0 };
const [wall, steady] = [Date.now, performance.now.bind(performance)];
Date.now = () => wall() + ahead.wall;
performance.now = () => steady() + ahead.steady;
"""
SUBSCRIBING = """
const own = { toJSON: () => (%s), unsubscribe: async () => delete localStorage.site };
PushManager.prototype.getSubscription = async () => (localStorage.site ? own : null);
PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
  localStorage.site = applicationServerKey;
  return own;
};
"""
# Asking the browser for its notifications races with their showing, so the worker lists its own.
NOTE_SHOWN = """() => {
  const show = registration.showNotification.bind(registration);
  self.shown = [];
  registration.showNotification = async (title, options) => {
    await show(title, options);
    shown.push([options.tag, title, options.body, options.renotify]);
  };
}"""


@pytest.fixture
def page(new_page):
    page = new_page(viewport=PHONE)
    page.add_init_script(MOVABLE_CLOCKS)
    return page


def opened(page, school, path=""):
    page.goto(f"{school.url}/public{path}")
    expect(page.locator("#band.clear")).to_be_attached()


def test_the_page_follows_a_storm_and_a_change_of_settings(page, school):
    opened(page, school)
    school.act("drill", duration_s=600, zone="pitch")
    school.lightning(POOL_KM)
    expect(page.locator("#band")).to_have_text("Warning Pool.")
    pool, pitch = page.locator(".zone").first, page.locator(".zone").last
    expect(pool).to_contain_text("Take shelter now")
    expect(pool.get_by_role("timer")).to_have_text("10:00")
    expect(pitch).to_contain_text("This is a practice, and not a real warning")
    expect(pitch.locator(".heading")).to_have_text("Clear")

    page.goto(f"{school.url}/public?zone={school.zones()['pool']['key']}")
    school.change(zones=[PITCH, POOL | {"name": "lido", "title": MARKUP}, VAULT])
    expect(page.locator(".zone.warning h2")).to_have_text([MARKUP])
    school.change(zones=[PITCH, POOL | {"name": "lido", "public": False}, VAULT])
    expect(page.locator("#band")).to_contain_text("This zone is not shown here. Treat as unsafe")
    expect(page.locator(".clear, .zone")).to_have_count(0)


@pytest.mark.parametrize("ahead", [{"wall": 20_000}, {"steady": 20_000, "wall": -3_600_000}])
def test_a_level_runs_out_by_either_of_the_phones_clocks(page, school, ahead):
    opened(page, school)
    school.lightning(POOL_KM)
    expect(page.locator("#band.warning")).to_be_visible()
    page.route("**/status?*", lambda _: None)
    # Timers do not run in between, as on a phone that sleeps.
    page.evaluate("(by) => Object.assign(ahead, by)", ahead)
    expect(page.locator("#band")).to_contain_text("No contact")
    expect(page.locator(".heading")).to_have_text(["Warning", "Unknown"])
    expect(page.locator(".clear, .wait")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")


@pytest.mark.parametrize("proxy", ["keeps", "delays"])
def test_an_answer_that_a_proxy_kept_or_delayed_is_never_shown(page, school, proxy):
    kept, asked = school.visitor.get("/public/status?asked=earlier"), []

    def answer(route):
        given = kept if proxy == "keeps" else school.visitor.get(route.request.url)
        assert given.json()["zones"][0]["level"] == "clear"
        asked.append(page.locator(".clear").count())
        if proxy == "delays":
            page.evaluate("ahead.wall += 20000")
        headers = {name: text for name, text in given.headers.items() if "fulmen" in name}
        route.fulfill(headers=headers, json=given.json())

    page.route("**/status?*", answer)
    page.goto(f"{school.url}/public")
    wait_for(lambda: page.wait_for_timeout(50) or len(asked) >= 2)
    assert asked[:2] == [0, 0]
    page.unroute_all(behavior="ignoreErrors")


def test_a_page_that_is_put_away_drops_its_all_clear_first(page, school):
    opened(page, school)
    count = "; return document.querySelectorAll('.clear').length }"
    assert page.evaluate("() => { dispatchEvent(new Event('pagehide'))" + count) == 0
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    expect(page.locator("#band.clear")).to_be_visible()
    hide = "Object.defineProperty(document, 'hidden', { value: true });"
    hide += "document.dispatchEvent(new Event('visibilitychange'))"
    assert page.evaluate("() => {" + hide + count) == 0


def test_without_scripts_no_level_is_shown(new_page, school):
    page = new_page(java_script_enabled=False)
    page.goto(f"{school.url}/public")
    expect(page.locator("#band")).to_contain_text("Treat as unsafe")
    assert "clear" not in page.locator("main").inner_text().lower()


def test_another_site_embeds_the_widget_and_it_loses_contact_too(page, school, tmp_path):
    port, frame = free_port(), f'<iframe src="{school.url}/public/widget?zone=pitch"></iframe>'
    (tmp_path / "index.html").write_text(frame)
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path, port]
    with Server(command, lambda: listening(port)):
        page.goto(f"http://127.0.0.1:{port}/")
    widget = page.frame_locator("iframe")
    expect(widget.locator(".zone.clear h2")).to_have_text(["Pitch"])
    with school.stalled():
        expect(widget.locator("#band")).to_contain_text("No contact")
        expect(widget.locator(".clear")).to_have_count(0)


def test_a_visitor_subscribes_is_told_in_order_and_leaves(page, school, service):
    phone = Phone(service)
    page.context.grant_permissions(["notifications"])
    page.add_init_script(SUBSCRIBING % json.dumps(phone.body()))
    devtools, workers = page.context.new_cdp_session(page), []
    devtools.on(
        "ServiceWorker.workerRegistrationUpdated", lambda e: workers.extend(e["registrations"])
    )
    devtools.send("ServiceWorker.enable")
    opened(page, school)
    expect(page.locator("#alerts")).to_contain_text("No message does not mean safe")
    page.get_by_label("Pool").uncheck()
    page.get_by_role("button", name="Turn on alerts").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Alerts are on for Pitch.")
    assert (
        page.evaluate("localStorage.site") == school.visitor.get("/public/push/key").json()["key"]
    )
    school.lightning(PITCH_KM)
    wait_for(lambda: len(phone.posts) == 2)
    school.all_clear()
    wait_for(lambda: len(phone.posts) == 3)
    _, warning, clear = phone.messages
    [worker] = page.context.service_workers
    worker.evaluate(NOTE_SHOWN)

    def shown(message, order=0, age_s=0):
        sent = message and message | {"order": order, "time": time.time() - age_s}
        push = {"origin": school.url, "registrationId": workers[0]["registrationId"]}
        devtools.send("ServiceWorker.deliverPushMessage", push | {"data": json.dumps(sent)})
        tag, *notification = wait_for(lambda: worker.evaluate("shown.pop()"))
        assert tag == "level"
        return notification

    title, body, rings = shown(warning, 2, age_s=3000)
    assert (title, rings) == ("Warning: Pitch", True) and "Riverside School" in body
    assert shown(clear, 1) == [title, body, False]
    title, body, _ = shown(clear, 3, age_s=600)
    assert "clear" not in f"{title} {body}".lower() and "treat as unsafe" in body
    assert shown(clear, 4)[0] == "All clear: Pitch"
    mixed = warning | {"clear": "Clear only: Pool."}
    assert "Pool" not in shown(mixed, 3)[1]
    assert "Clear only: Pool." in shown(mixed, 5)[1]
    assert "Pool" not in shown(mixed, 6, age_s=600)[1]
    assert shown(None)[0] == "Lightning"

    # With the worker in place, a page still comes from the hub or not at all.
    opened(page, school, "/")
    expect(page.get_by_label("Pool")).not_to_be_checked()
    page.get_by_role("button", name="Turn off alerts").click()
    expect(page.get_by_role("status")).to_have_text("Alerts are off.")
    assert school.push("check", phone.body()).json()["zones"] == []
    page.context.set_offline(True)
    assert page.evaluate("fetch('status').then(() => 'answered', () => 'failed')") == "failed"


def test_an_admin_opens_a_zone_to_the_public_and_gets_its_sign(new_page, tmp_path):
    with clear_site(tmp_path) as (site, levels):
        admin = Admin(new_page(), site)
        admin.open("public")
        admin.choose("pitch")
        admin.fill({"Address of the page": "http://localhost:8080"})
        admin.press("Review")
        expect(admin.problem_at("Address of the page")).to_contain_text("phone cannot open")
        admin.fill({"Address of the page": "http://lightning.school.example"})
        admin.save("Lets anyone see zone pitch")
        with admin.page.expect_popup() as sign:
            admin.page.get_by_role("link", name="Signs to print").click()
        expect(sign.value.locator(".address")).to_have_text(ADDRESS.replace("https", "http"))
        assert levels() == {"clear"}
