"""Changing a site in a browser, while the zone `pitch` stays clear."""

import tomllib
import zipfile
from unittest import mock

import pytest
from apprise import Apprise
from playwright.sync_api import expect

from fulmen_hub.console.accounts import Role
from fulmen_hub.settings.tiles import TILE_PROVIDERS
from support.console import MARKUP, PASSWORD
from support.editor import Admin, clear_site
from support.mail import mail_server
from support.outputs import Receiver
from support.servers import free_port
from support.settings import SITE, add, put, remove, save

pytestmark = pytest.mark.browser

# The Imager sees Lisbon.
TEXT = f'{SITE}\n[[zone]]\nname = "lisbon"\nlat = 38.7\nlon = -9.1\n'
# A hub that stops while they are on their way leaves errors in the page.
VIEWS_LOADED = """async () => {
  const { VIEWS } = await import("/static/views.js");
  await Promise.all(Object.values(VIEWS).map((view) => view.code));
}"""


@pytest.fixture(scope="module")
def new_page(chromium):
    with chromium.pages() as opener:
        yield opener


@pytest.fixture(scope="module")
def running(tmp_path_factory, new_page):
    # A map that opens while streets are chosen must not ask the real server for them.
    tiles = f"http://127.0.0.1:{free_port()}/{{z}}/{{x}}/{{y}}.png"
    streets = TILE_PROVIDERS["streets"].model_copy(update={"url": tiles})
    with (
        mock.patch.dict(TILE_PROVIDERS, streets=streets),
        clear_site(tmp_path_factory.mktemp("editing"), TEXT) as (site, levels),
    ):
        site.accounts.add_user("ben", Role.ADMIN, PASSWORD)
        yield Admin(new_page(), site), levels


@pytest.fixture
def admin(running):
    admin, levels = running
    yield admin
    assert levels() == {"clear"}


@pytest.fixture(scope="module")
def ben(running):
    """Another admin, through the API."""
    return running[0].site.client("ben")


def outputs(admin):
    return admin.site.hub.config.outputs


def test_the_site_is_changed_and_one_change_is_undone(admin):
    page = admin.page
    admin.open("site")
    admin.fill({"Name of the site": MARKUP})
    admin.field("Time zone").select_option("America/New_York")
    admin.field("Distances").select_option(label="Miles")
    admin.press("Review")
    expect(admin.review).to_contain_text("America/New_York")
    assert admin.written("time_zone") is None
    admin.fill({"Name of the site": f"{MARKUP}!"})
    expect(admin.review).to_be_hidden()
    admin.save()
    expect(page.locator("h1")).to_have_text(f"{MARKUP}!")
    admin.choose("Streets, worldwide")
    admin.save()
    assert admin.site.hub.config.console.map == "streets"

    admin.open("changes")
    streets, first = page.locator(".log > li").nth(0), page.locator(".log > li").nth(1)
    expect(first).to_contain_text("admin · ")
    expect(first).to_contain_text(f"from Riverside to {MARKUP}!")
    expect(streets).to_contain_text("streets")
    first.get_by_role("button", name="Undo").click()
    expect(admin.review).to_contain_text("to Riverside")
    admin.confirm("Yes, undo it")
    config = admin.site.hub.config
    assert (config.title, config.distance_unit, config.console.map) == (
        "Riverside",
        "km",
        "streets",
    )
    page.locator(".log > li").nth(1).get_by_role("button", name="Undo").click()
    admin.confirm("Yes, undo it")
    assert admin.written("console", "map") is None
    assert "# on the sign" in admin.site.path.read_text()


def test_a_station_is_placed_and_its_installer_gets_its_files(admin):
    admin.open("stations/new")
    admin.fill({"Name": "Main gate", "Position": "38.71, -9.1"})
    admin.page.locator(".shape-map").click(position={"x": 100, "y": 100})
    expect(admin.field("Position")).not_to_have_value("38.71, -9.1")
    admin.save("What will happen")
    [station] = admin.site.hub.config.stations
    assert 38.7 < station.lat < 38.72 and -9.15 < station.lon < -9.1 and station.mill

    admin.open("stations/edit/Main-gate")
    admin.fill({"GPIO number of a relay": "17"})
    admin.field("The zone that it follows").select_option("lisbon")
    with admin.page.expect_download() as download:
        admin.press("Download its files")
    with zipfile.ZipFile(download.value.path()) as files:
        edge = tomllib.loads(files.read("Main-gate/edge.toml").decode())
    assert (edge["station"], edge["relay"][0]["pin"], edge["relay"][0]["zone"]) == (
        "Main-gate",
        17,
        "lisbon",
    )
    expect(admin.page.get_by_text("run `fulmen edge`")).to_be_visible()
    admin.fill({"Name": "gate"})
    admin.field("It has a field mill").uncheck()
    admin.save()
    assert admin.written("station", "gate", "mill") is False
    admin.remove("stations", "gate")
    assert admin.site.hub.config.stations == []


def test_a_late_feed_is_accepted_only_in_words_and_its_key_is_never_shown(admin):
    page = admin.page
    admin.open("feeds/new")
    expect(page.locator(".cards")).to_contain_text("GOES East")
    expect(page.locator(".cards")).not_to_contain_text("Finnish")
    admin.choose("up to 11 min late")
    admin.press("Review")
    expect(admin.problem_at("Key")).to_have_text("Fill this in")
    admin.fill({"Key": "consumer:hush-hush"})
    admin.save()
    assert "accept_late_warnings" not in admin.written("feed", "eumetsat-li")

    admin.open("feeds/edit/eumetsat-li")
    admin.choose("I accept that a zone may be called clear")
    admin.save()
    feed = admin.site.hub.config.feeds[-1]
    assert feed.accept_late_warnings and feed.secret_file.read_text() == "consumer:hush-hush\n"
    admin.open("feeds/edit/eumetsat-li")
    expect(admin.field("Key")).to_have_value("")
    assert "hush" not in page.content()
    admin.remove("feeds", "eumetsat-li")


def test_a_described_feed_keeps_the_keys_that_its_form_does_not_know(admin, ben):
    admin.open("feeds/new")
    admin.choose("Another lightning service")
    admin.fill({"Name": "bought", "Centre": "38.7, -9.1", "Radius": "90"})
    admin.field("Unit of Radius").select_option("km")
    admin.save()
    assert admin.written("feed", "bought", "area") == {"lat": 38.7, "lon": -9.1, "radius": "90 km"}
    save(ben, put("feed", "bought", read={"time_zone": "UTC"})).raise_for_status()
    admin.open("feeds/edit/bought")
    admin.fill({"Delay": "90"})
    admin.save()
    feed = admin.written("feed", "bought")
    assert (feed["delay"], feed["read"]) == ("90 s", {"time_zone": "UTC"})
    admin.remove("feeds", "bought")


def test_a_recipient_is_reached_by_mail_in_the_hours_of_a_schedule(admin):
    page = admin.page
    admin.open("schedules/new")
    admin.fill({"Name": "Term time", "To": "00:00"})
    admin.field("Fri").uncheck()
    admin.press("Add a season")
    admin.field("First day: month").select_option(label="Aug")
    admin.press("Add days that differ")
    admin.field("First day").fill("2027-12-24")
    admin.save()
    assert admin.written("outputs", "schedule", "Term-time") == {
        "name": "Term-time",
        "hours": [{"days": ["mon", "tue", "wed", "thu"], "from": "07:00", "to": "24:00"}],
        "seasons": [{"first": "08-01", "last": "12-31"}],
        "exceptions": [{"first": "2027-12-24", "last": "2027-12-24"}],
    }

    with mail_server() as smtp:
        admin.open("recipients/new")
        admin.choose("E-mail")
        server = f"127.0.0.1:{smtp.port}"
        admin.fill(
            {"Name": "Coaches", "Send from": "hub@example.org", "Outgoing mail server": server}
        )
        admin.field("Encryption").select_option("insecure")
        admin.fill({"Send to": "ana+pe@example.org, ben.example.org"})
        admin.press("Send a test")
        expect(admin.problem_at("Send to")).to_contain_text("“ben.example.org” is not an e-mail")
        admin.fill({"Send to": "ana+pe@example.org, ben@example.org"})
        admin.press("Send a test")
        expect(page.locator(".trial")).to_contain_text("took the test message")
        assert {mail["To"] for mail in smtp.handler.mails} == {
            "ana+pe@example.org",
            "ben@example.org",
        }
        admin.choose("Only the zones that I choose")
        admin.field("pitch").check()
        admin.choose("Warnings only")
        admin.field("Hours").select_option("Term-time")
        admin.save()
    [saved] = outputs(admin).recipients
    assert (saved.zones, saved.from_level, saved.schedule) == (["pitch"], "warning", "Term-time")

    admin.open("recipients/edit/Coaches")
    assert "example.org" not in page.content()
    admin.press("Send a test")
    expect(page.locator(".trial .problem")).to_contain_text("The test failed")
    admin.open("horns/new")
    admin.fill({"Name": "horn"})
    admin.field("Hours").select_option("Term-time")
    admin.save()
    admin.open("schedules/edit/Term-time")
    admin.fill({"Name": "term"})
    admin.save()
    assert outputs(admin).recipients[0].schedule == "term"
    assert outputs(admin).siren_schedules == {"horn": "term"}
    admin.open("schedules/edit/term")
    admin.press("Remove")
    expect(admin.review).to_contain_text("This cannot be saved")
    for section, name in [("horns", "horn"), ("recipients", "Coaches"), ("schedules", "term")]:
        admin.remove(section, name)
    assert not admin.written("outputs")


SECRET = "p@ss/w:rd ?&#+%41"
PHONES = {"Phone numbers": "+1 (555) 010-0199; +44 (0)7700 900123"}


@pytest.mark.parametrize(
    ("service", "answers", "read"),
    [
        (
            "E-mail",
            {"Send to": "a@example.org", "Send from": "hub@example.org", "Mail password": SECRET}
            | {"Outgoing mail server": "mail.example.org"},
            {"user": "hub@example.org", "password": SECRET, "smtp_host": "mail.example.org"}
            | {"port": 587, "secure_mode": "starttls"},
        ),
        (
            "Twilio",
            PHONES
            | {
                "Your Twilio number": "+1 555 010 0100",
                "Account SID": "AC12",
                "Auth token": "ab34",
            },
            {"account_sid": "AC12", "auth_token": "ab34", "source": "+15550100100"}
            | {"targets": [("T", "+15550100199"), ("T", "+447700900123")]},
        ),
        (
            "ClickSend",
            PHONES | {"ClickSend user name": "ana@example.org", "API key": "AB-12"},
            {
                "user": "ana@example.org",
                "password": "AB-12",
                "targets": ["15550100199", "447700900123"],
            },
        ),
        (
            "ntfy",
            {"Topic": "storms", "Access token": "tk_1"},
            {"host": "ntfy.sh", "secure": True, "topics": ["storms"], "token": "tk_1"},
        ),
    ],
)
def test_apprise_reads_each_address_as_it_was_meant(admin, service, answers, read):
    """These are only reviewed, so nothing is sent to them."""
    admin.open("recipients/new")
    admin.choose(service)
    admin.fill({"Name": "crew", **answers})
    with admin.page.expect_request("**/settings/preview?") as asked:
        admin.press("Review")
    expect(admin.review).to_contain_text("Adds recipient crew")
    [target] = Apprise(asked.value.post_data_json["edits"][0]["value"]["url"])
    assert {key: getattr(target, key) for key in read} == read
    admin.press("Discard my changes")


def test_a_webhook_and_the_watching_of_the_hub(admin, ben):
    with Receiver() as server:
        admin.open("webhooks/new")
        admin.fill({"Name": "dispatch", "Web address": server.url})
        admin.press("Make one")
        key = admin.field("Signing key").input_value()
        admin.press("Send a test")
        expect(admin.page.locator(".trial")).to_contain_text("took the test notice")
        admin.save()
        admin.open("webhooks/edit/dispatch")
        admin.choose("Warnings only")
        admin.save()
        [hook] = outputs(admin).webhooks
        assert (hook.key.get_secret_value(), hook.url.get_secret_value()) == (key, server.url)

        chat = server.url.replace("http", "json")
        save(ben, add("outputs", "notify", name="technician", url=chat)).raise_for_status()
        admin.open("watching")
        expect(admin.page.locator("form")).to_contain_text("Nothing watches the hub")
        admin.choose("technician")
        admin.page.get_by_label("Address of a monitor").fill(server.url)
        admin.press("Send a test")
        expect(admin.page.locator(".trial")).to_contain_text("took a ping")
        admin.save()
        expect(admin.page.locator("form .notice")).to_have_count(0)
        assert outputs(admin).recipients[0].faults and outputs(admin).dead_man_url
        admin.press("Remove")
        admin.save()
        admin.remove("webhooks", "dispatch")
        save(ben, remove("outputs", "notify", "technician")).raise_for_status()
    assert not admin.written("outputs")


def test_a_refused_change_shows_each_cause_at_its_field_and_loses_nothing(admin):
    before = admin.site.path.read_text()
    admin.open("zones/edit/lisbon")
    admin.unfold("More about this zone")
    typed = {"Name": "Lisboa", "Wait before the all-clear": "1,5", "Short name": "pitch"}
    admin.fill(typed)
    admin.unfold("More about this zone")
    admin.press("Review")
    expect(admin.problem_at("Wait before the all-clear")).to_contain_text("Write only a number")
    admin.fill({"Wait before the all-clear": "300"})
    admin.press("Review")
    expect(admin.problem_at("Wait before the all-clear")).to_contain_text("240 min")
    expect(admin.field("Wait before the all-clear")).to_be_focused()
    admin.fill({"Wait before the all-clear": "", "Watch distance": "3"})
    admin.press("Review")
    expect(admin.problem_at("Watch distance")).to_contain_text(
        "at least “Warning distance”, 16.09 km"
    )
    admin.fill({"Watch distance": "30"})
    admin.press("Review")
    expect(admin.problem_at("Short name")).to_be_visible()
    expect(admin.field("Name")).to_have_value("Lisboa")
    assert admin.site.path.read_text() == before
    admin.press("Discard my changes")


def test_two_admins_see_each_others_changes_and_overwrite_none_unasked(admin, ben):
    save(ben, add("zone", name="range", lat=28.6, lon=-80.6)).raise_for_status()
    admin.open("zones/edit/range")
    admin.fill({"Name": "Mine", "Wait before the all-clear": "40"})
    admin.press("Review")
    expect(admin.review).to_contain_text("40 min")
    save(ben, put("zone", "range", dwell="50 min", radius="1 km")).raise_for_status()
    admin.press("Save")
    expect(admin.review).to_contain_text("Nothing was saved")
    expect(admin.review).to_contain_text("ben · ")
    expect(admin.review).to_contain_text("You both changed “Wait before the all-clear”")
    expect(admin.review.get_by_role("button", name="Save", exact=True)).to_have_count(0)
    assert admin.written("zone", "range", "dwell") == "50 min"
    admin.press("Keep theirs")
    admin.confirm("Save")
    zone = admin.written("zone", "range")
    assert (zone["title"], zone["dwell"], zone["radius"]) == ("Mine", "50 min", "1 km")

    admin.open("zones/edit/range")
    admin.fill({"Name": "Mine again"})
    save(ben, put("zone", "range", title="Ben's")).raise_for_status()
    admin.press("Review")
    admin.confirm("Replace their change with mine")
    assert admin.written("zone", "range", "title") == "Mine again"

    admin.open("zones/edit/range")
    admin.fill({"Name": "Kept"})
    save(ben, remove("zone", "range")).raise_for_status()
    expect(admin.page.get_by_text("Someone has removed or renamed range")).to_be_visible()
    admin.save("Adds zone")
    assert admin.written("zone", "range") == zone | {"title": "Kept"}


def test_typing_outlives_the_status_another_view_and_an_ended_session(admin, ben):
    page = admin.page
    admin.open("recipients/new")
    admin.choose("E-mail")
    admin.fill({"Name": "Night shift", "Mail password": SECRET})
    admin.field("Send to").press_sequentially("ana@")
    save(ben, put(title="Riverbank")).raise_for_status()
    expect(page.locator("h1")).to_have_text("Riverbank")
    page.keyboard.type("example.org")
    expect(admin.field("Send to")).to_have_value("ana@example.org")
    page.get_by_role("link", name="Account").click()
    admin.open("recipients")
    page.get_by_role("link", name="A new recipient").click()
    assert page.evaluate("Object.keys(sessionStorage)") == []

    page.context.clear_cookies()
    page.wait_for_url("**/login?*")
    admin.fill({"Name": "admin", "Password": PASSWORD})
    page.keyboard.press("Enter")
    expect(admin.field("Send to")).to_have_value("ana@example.org")
    expect(admin.field("Name")).to_have_value("Night shift")
    expect(admin.field("Mail password")).to_have_value(SECRET)

    # The answer is held back, so another request is the first to find the session gone.
    page.route(
        "**/session?*", lambda it: it.fetch() if it.request.method == "DELETE" else it.continue_()
    )
    page.get_by_role("link", name="Account").click()
    admin.press("Log out")
    expect(page.locator("body")).to_contain_text("Not logged in")
    left = page.url, page.evaluate("Object.keys(sessionStorage)")
    page.unroute_all(behavior="ignoreErrors")
    Admin(page, admin.site)
    page.evaluate(VIEWS_LOADED)
    assert left == (f"{admin.site.url}/login", [])


def test_a_save_whose_answer_is_lost_says_so_and_is_not_made_twice(admin):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    admin.open("horns/new")
    admin.fill({"Name": "tower"})
    admin.press("Review")
    expect(admin.review).to_contain_text("Adds horn tower")
    admin.page.route(lambda url: "/settings/changes" in url, lose_the_answer, times=1)
    admin.press("Save")
    expect(admin.review).to_contain_text("may or may not be saved")
    expect(admin.review.locator(".others")).to_contain_text("Adds horn tower")
    expect(admin.problem_at("Name")).to_be_visible()
    admin.press("Discard my changes")
    assert outputs(admin).sirens == ["tower"]


def test_a_hand_edit_is_shown_and_taken_in_before_anything_is_saved(admin):
    admin.open("site")
    admin.fill({"Name of the site": "Typed"})
    path = admin.site.path
    path.write_text(f'distance_unit = "nmi"\n{path.read_text()}')
    admin.press("Review")
    expect(admin.review.get_by_role("button", name="Save")).to_be_disabled()
    expect(admin.page.locator(".notices")).to_contain_text("nmi")
    admin.press("Take their edit in")
    expect(admin.field("Distances")).to_have_value("nmi")
    admin.save()
    assert (admin.site.hub.config.title, admin.site.hub.config.distance_unit) == ("Typed", "nmi")


def test_only_an_admin_has_the_settings(admin, new_page):
    page = Admin(new_page(), admin.site, "operator").page
    expect(page.locator("[data-zone=pitch]")).to_be_visible()
    expect(page.get_by_role("link", name="Settings")).to_have_count(0)
    page.close()
