"""The Stations page in a browser, on one real hub. Each test has a station of its own."""

import pytest
from playwright.sync_api import expect

from fulmen_edge.agent import Found
from fulmen_edge.contracts import Condition, Detected
from support.browser import PHONE, log_in, press
from support.console import ConsoleHub
from support.servers import Mosquitto
from support.sites import EPOCH_S, Mill

pytestmark = pytest.mark.browser

NAMES = ["cut", "behind", "gate", "mast", "pit", "fair", *(f"spare-{n}" for n in range(24))]
CHART = """async (selector) => {
  const { echarts } = await import("/lib/echarts/index.js");
  const drawn = document.querySelector(selector);
  const series = drawn && echarts.getInstanceByDom(drawn)?.getOption()?.series[0];
  const points = series?.data ?? [];
  return {
    breaks: points.filter((point) => Number.isNaN(point[1])).length,
    shaded: (series?.markArea.data ?? []).map(([from, to]) => (to.xAxis - from.xAxis) / 1000),
    highest: Math.max(0, ...points.map((point) => point[3] || 0)),
  };
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stations")
    with Mosquitto(folder) as broker, ConsoleHub(folder, broker, stations=NAMES) as site:
        yield site


def elapsed_s(site):
    return site.now_s - EPOCH_S


def run(site, mill, seconds, field=120.0, held=None):
    """The mill's messages go into the list `held`, if there is one."""
    for _ in range(seconds // 2):
        messages = mill.read(elapsed_s(site) + 2, field)
        if held is not None:
            held += messages
        site.step(*(messages if held is None else ()), after_s=2)
    site.settle()


def report(site, mill, **health):
    site.step(mill.agent.health(mill.clock(elapsed_s(site)), **health))


def chart(page, until, selector="#trace .chart"):
    for _ in range(600):
        if until(drawn := page.evaluate(CHART, selector)):
            break
        page.wait_for_timeout(100)
    assert until(drawn), drawn
    return drawn


def test_a_gap_shows_on_an_open_chart_and_fills_when_the_backlog_comes(site, page):
    mill, held = Mill("cut", elapsed_s(site)), []
    run(site, mill, 60)
    log_in(page, f"{site.url}/#stations/cut", "viewer")
    chart(page, lambda drawn: drawn["highest"])
    run(site, mill, 30, field=2000, held=held)
    run(site, mill, 100, held=held)
    run(site, mill, 240)
    expect(page.locator("#gaps")).to_contain_text("No readings for 2 min from")
    drawn = chart(page, lambda drawn: drawn["breaks"] == 1)
    assert drawn["shaded"][-1] == pytest.approx(130, abs=1)
    # The newest come first, so the spike is still missing.
    site.step(*mill.resent(held[-45:], elapsed_s(site)))
    drawn = chart(page, lambda drawn: drawn["shaded"][-1] < 60)
    assert (drawn["breaks"], drawn["highest"] < 2000) == (1, True)
    site.step(*mill.resent(held[:-45], elapsed_s(site)))
    assert chart(page, lambda drawn: drawn["highest"] >= 2000)["breaks"] == 0

    page.route("**/history/field?*station=fair*", lambda route: route.abort())
    page.get_by_role("link", name="fair").click()
    expect(page.locator("#station")).to_contain_text("The hub does not answer")
    expect(page.locator("#trace")).to_contain_text("Electric field at fair")
    chart(page, lambda drawn: not drawn["highest"])


def test_each_kind_of_trouble_has_its_own_words(site, page):
    log_in(page, f"{site.url}/#stations", "viewer")
    behind, gate, pit = (Mill(name, elapsed_s(site)) for name in ("behind", "gate", "pit"))
    unplugged = Condition("device", "cannot be read: no device answers at /dev/mill")
    run(site, pit, 4)
    pit.agent.step([Found("mill", [unplugged])], pit.clock(elapsed_s(site)))
    site.step(after_s=20)
    pit.agent.step([], pit.clock(elapsed_s(site)))
    site.step(*behind.read(elapsed_s(site)), *gate.read(elapsed_s(site)))
    run(site, behind, 4)
    report(site, behind, backlog=50_000)
    report(site, gate, relays={"barrier": True})
    report(site, pit)

    def row(name):
        return page.locator(f"[data-source={name}]")

    expect(row("behind").locator(".state")).to_have_text("Catching up")
    expect(row("behind")).to_contain_text("backlog of 50,000 messages")
    expect(row("pit").locator(".trouble")).to_have_text([f"Mill {unplugged.problem}"])
    expect(row("gate")).to_contain_text("Relay barrier is energised")

    late = behind.read(elapsed_s(site) + 2)
    site.step(*late, after_s=42)
    expect(row("behind").locator(".state")).to_have_text("Slow link")
    expect(row("behind")).to_contain_text("its messages take 40 s to arrive")
    expect(row("gate").locator(".state")).to_have_text("Offline")
    expect(row("gate")).not_to_contain_text("energised")


def test_the_field_is_listed_as_unusual_only_when_it_becomes_so(site, page):
    fair = Mill("fair", elapsed_s(site))
    for score in (0, 0, 0.2, 0, 2.5, 3, 4):
        now = fair.clock(elapsed_s(site) + 60)
        scored = Found("mill", [Detected("anomaly", now.mono_s, score)])
        site.step(*fair.agent.step([scored], now), after_s=60)
    site.settle()
    log_in(page, f"{site.url}/#stations/fair", "viewer")
    expect(page.locator("#signs tbody tr")).to_contain_text(["began to behave unusually"])
    expect(page.locator("#signs tbody tr")).to_have_count(1)


def test_a_phone_finds_a_station_opens_it_at_its_row_and_takes_its_mill_out(site, new_page):
    page = new_page(viewport=PHONE)
    # The rows grow when their health comes, which may be after one has been opened.
    held = []
    page.route("**/api/v1/health?*", lambda route: held.append(route))
    log_in(page, f"{site.url}/#stations", "operator")
    page.get_by_role("link", name="spare-10").click()
    expect(page.locator("[data-source=spare-10] #trace")).to_be_in_viewport(ratio=1)
    assert held
    page.unroute("**/api/v1/health?*")
    expect(page.locator("[data-source=spare-10]")).to_contain_text("never heard")
    expect(page.locator("[data-source=spare-10] #trace")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("link", name="spare-10")).to_be_in_viewport()
    page.keyboard.press("/")
    page.keyboard.type("MAST")
    expect(page.locator("[data-source]")).to_have_count(1)
    press(page, "Take out…")
    expect(page.get_by_role("option")).to_have_text(["All of mast", "Only its mill"])
    page.get_by_label("What").select_option("mast/mill")
    page.get_by_label("Why").fill("cleaning the rotor")
    press(page, "Take out of service")
    row = page.locator("[data-source=mast]")
    expect(row).to_contain_text("Taken out by operator at")
    expect(row).to_contain_text("cleaning the rotor")
    expect(row.locator(".state")).to_have_text("Out of service")
    press(page, "Put back mast/mill")
    expect(row).not_to_contain_text("cleaning the rotor")
