"""Drawing and importing zones in a browser, while the zone `pitch` stays clear."""

import math

import pytest
from playwright.sync_api import expect

from support.browser import PHONE
from support.console import MARKUP
from support.editor import Admin, clear_site
from support.network_files import kml_of, zipped
from support.outlines import geojson_of, placemark, square
from support.settings import SITE, EditedHub, add, save
from support.sites import HOME

pytestmark = pytest.mark.browser

# Away from the map's edges, where a drag pans it for as long as it lasts.
CORNERS = [(90, 100), (230, 90), (240, 220), (160, 160), (100, 230)]


@pytest.fixture(scope="module")
def new_page(chromium):
    with chromium.pages() as opener:
        yield opener


@pytest.fixture(scope="module")
def running(tmp_path_factory, new_page):
    folder = tmp_path_factory.mktemp("zones")
    with clear_site(folder, f'distance_unit = "mi"\n{SITE}') as (site, levels):
        yield Admin(new_page(), site), levels


@pytest.fixture
def admin(running):
    admin, levels = running
    yield admin
    assert levels() == {"clear"}


def zone(admin, name):
    return next(zone for zone in admin.site.hub.config.zones if zone.name == name)


def handle(admin, title):
    return admin.page.get_by_title(title, exact=True)


def middle(part):
    part.scroll_into_view_if_needed()
    box = part.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(admin, title, right, down):
    x, y = middle(handle(admin, title))
    admin.page.mouse.move(x, y)
    admin.page.mouse.down()
    admin.page.mouse.move(x + right, y + down, steps=3)
    admin.page.mouse.up()


def typed_corners(admin):
    lines = admin.field("Corners").input_value().splitlines()
    return [tuple(map(float, line.split(","))) for line in lines]


def upload(admin, name, data):
    admin.field("File").set_input_files({"name": name, "mimeType": "", "buffer": data})


def test_an_outline_is_drawn_changed_renamed_and_removed(admin):
    page, ground = admin.page, admin.page.locator(".shape-map")
    admin.open("zones/new")
    admin.fill({"Name": "Côté nord"})
    admin.choose("An outline")
    admin.press("Review")
    expect(page.locator("#about-shape")).to_contain_text("needs three corners")
    for x, y in CORNERS:
        ground.click(position={"x": x, "y": y})
    admin.press("Finish the outline")
    expect(page.locator(".drawn-ring")).to_have_count(2)
    admin.unfold("Type the corners")
    drawn = typed_corners(admin)
    assert len(drawn) == 5 and all(math.dist(at, (HOME.lat, HOME.lon)) < 0.02 for at in drawn)

    handle(admin, "Corner 4").click()
    admin.press("Delete corner 4")
    before = admin.field("Corners").input_value()
    drag(admin, "Corner 2", 40, 0)
    expect(admin.field("Corners")).not_to_have_value(before)
    handle(admin, "Add a corner after corner 1").click()
    first, added, moved, *rest = corners = typed_corners(admin)
    assert [first, *rest] == [drawn[0], drawn[2], drawn[4]]
    assert moved[0] == pytest.approx(drawn[1][0], abs=1e-4) and moved[1] > drawn[1][1]
    assert added[1] == pytest.approx((first[1] + moved[1]) / 2, abs=1e-5)
    admin.save()
    assert zone(admin, "cote-nord").polygon == corners

    identity = admin.site.hub.view.zone_ids["cote-nord"]
    page.get_by_role("link", name="Côté nord").click()
    admin.unfold("More about this zone")
    admin.fill({"Name": MARKUP, "Short name": "north"})
    admin.save("north")
    assert admin.site.hub.view.zone_ids["north"] == identity
    expect(page.locator(".items strong").last).to_have_text(MARKUP)
    admin.open("changes")
    expect(page.locator(".log > li").first).to_contain_text(MARKUP)
    admin.remove("zones", "north")
    assert admin.written("zone", "north") is None and page.title() != "run"


def test_a_circle_is_placed_and_sized_in_the_sites_units(admin):
    admin.open("zones/new")
    admin.page.locator(".shape-map").click(position={"x": 200, "y": 100})
    admin.fill({"Name": "Track", "Radius": "300"})
    expect(admin.field("Unit of Radius")).to_have_value("ft")
    expect(admin.field("Warning distance")).to_have_attribute("placeholder", "10")
    admin.fill({"Watch distance": "9"})
    expect(admin.field("Warning distance")).to_have_attribute("placeholder", "9")
    drag(admin, "Radius", 0, 30)
    expect(admin.field("Radius")).not_to_have_value("300")
    feet = float(admin.field("Radius").input_value())
    admin.fill({"Centre": "28°30'36\"N 80°36'36\"W", "Warning distance": "8"})
    admin.choose("Show it on the public page")
    admin.save()
    assert feet > 300
    assert admin.written("zone", "track") == {
        "name": "track",
        "title": "Track",
        "public": True,
        "lat": 28.51,
        "lon": -80.61,
        "radius": f"{feet:g} ft",
        "warning_radius": "8 mi",
        "watch_radius": "9 mi",
    }


def test_a_finger_draws_and_moves_corners(admin, new_page):
    page = new_page(viewport=PHONE, has_touch=True, is_mobile=True)
    admin = Admin(page, admin.site)
    admin.open("zones/new")
    admin.fill({"Name": "Pool"})
    admin.choose("An outline")
    for x, y in CORNERS[:3]:
        page.locator(".shape-map").tap(position={"x": x, "y": y})
    admin.unfold("Type the corners")
    before, text = typed_corners(admin), admin.field("Corners").input_value()
    x, y = middle(handle(admin, "Corner 3"))
    touch = page.context.new_cdp_session(page)
    for kind, down in [("touchStart", 0), ("touchMove", 20), ("touchMove", 40)]:
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y + down}]}
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(admin.field("Corners")).not_to_have_value(text)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    admin.save()
    *kept, moved = zone(admin, "pool").polygon
    assert kept == before[:2] and moved[0] < before[2][0]
    page.close()


def test_typed_corners_are_checked_and_fire_no_shortcut(admin):
    admin.open("zones/new")
    admin.fill({"Name": "Quarry"})
    admin.choose("An outline")
    admin.unfold("Type the corners")
    admin.field("Corners").press_sequentially("28.6 N 80.6 W\n28,6 -80,5")
    admin.press("Review")
    expect(admin.problem_at("Corners")).to_contain_text("Line 2 is not latitude")
    admin.fill({"Corners": "28.6, -80.6\n28.7, -80.5\n28.6, -80.5\n28.7, -80.6"})
    expect(admin.page.get_by_text("The outline crosses itself")).to_be_visible()
    admin.press("Review")
    expect(admin.review).to_contain_text("crosses itself")
    admin.press("Discard my changes")
    assert admin.written("zone", "quarry") is None


def test_positions_are_read_as_people_copy_them_or_not_at_all(admin):
    read = {
        "28.5402, -80.6113": [28.5402, -80.6113],
        " (\u221223.36\t119.67) ": [-23.36, 119.67],
        "23°21'36.0\"S 119°40'12.0\"E": [-23.36, 119.67],
        "-0° 30\u2032, 5° 15.6\u2032": [-0.5, 5.26],
        "80.6 w; 28.5 n": [28.5, -80.6],
        **dict.fromkeys(["28,54 -80,61", "119.67, -23.36", "28.5", "28.5 N, 80.6", "-28 S, 80 E"]),
        **dict.fromkeys(["28°75' 80°10'", "28 N 80 S", "-80.6,28.5,0", ""]),
    }
    script = """async texts => {
        const { positionIn } = await import("/static/settings/forms/positions.js");
        return texts.map(positionIn);
    }"""
    assert dict(zip(read, admin.page.evaluate(script, list(read)), strict=True)) == read


def test_an_import_is_shown_and_chosen_from_before_it_is_saved(admin):
    page = admin.page
    save(admin.site.client("admin"), add("zone", name="old", title="Old", lat=28.4, lon=-80.6))
    admin.open("zones")
    page.get_by_role("link", name="Import a file").click()
    upload(admin, "notes.json", b"[1, 2")
    expect(admin.problem_at("File")).to_contain_text("not an outline in GeoJSON, KML or KMZ")
    upload(admin, "huge.kml", bytes(5_000_001))
    expect(admin.problem_at("File")).to_contain_text("over 5 MB")

    names = ["&lt;b&gt;East&lt;/b&gt;", "Car park", "Old", "pitch "]
    marks = [placemark(name, square(28.4 + n / 50, -80.7)) for n, name in enumerate(names)]
    before = admin.site.path.read_text()
    upload(admin, "grounds.kmz", zipped(doc_kml=kml_of(marks)))
    expect(page.get_by_text("4 shapes were found")).to_be_visible()
    expect(page.locator(".other-label", has_text="<b>East</b>")).to_have_count(1)
    expect(admin.field("Use of shape 3")).to_have_value("old")
    admin.field("Use of shape 2").select_option(label="Leave it out")
    admin.field("Use of shape 4").select_option(label="Make a new zone")
    expect(page.locator(".other-place")).to_have_count(3)
    assert admin.site.path.read_text() == before
    admin.save()
    assert zone(admin, "b-east-b").title == "<b>East</b>"
    assert sorted(zone(admin, "old").polygon)[0] == (28.44, -80.7)
    assert zone(admin, "pitch-2").polygon and not zone(admin, "pitch").polygon
    assert admin.written("zone", "car-park") is None


def test_an_outline_with_the_most_corners_fits_a_change(admin):
    edge = [[-80.5 + step / 100_000, 28.6 + step % 2 / 10_000] for step in range(1998)]
    ring = [*edge, [-80.48, 28.59], [-80.5, 28.59], edge[0]]
    admin.open("zones/import")
    upload(admin, "lease.geojson", geojson_of(("", [ring])))
    expect(admin.field("Name of shape 1")).to_have_value("lease")
    admin.save()
    assert len(zone(admin, "lease").polygon) == 2000
    admin.open("zones/edit/lease")
    expect(admin.page.locator(".drawn-ring")).to_have_count(2)
    admin.remove("zones", "lease")


def test_placing_the_zone_gives_a_position_to_a_site_that_had_none(new_page, tmp_path, mosquitto):
    text = 'site = "field"\nhas_position = false\n[[zone]]\nname = "z"\n[[station]]\nname = "s"\n'
    with EditedHub(tmp_path, mosquitto, text) as site:
        admin = Admin(new_page(), site)
        admin.open("zones/edit/z")
        admin.fill({"Wait before the all-clear": "20"})
        admin.save()
        assert not site.hub.config.has_position
        admin.open("zones/edit/z")
        admin.fill({"Centre": "28.5, -80.6"})
        admin.save()
        assert site.hub.config.has_position and site.hub.config.mills == {"s": HOME}
        admin.page.close()
