"""Simulated sites come through their faults, and fail when a safeguard is switched off."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from fulmen_hub.providers import registry
from support.simulation import changes
from support.simulation.run import findings_without, run, scenario, shrink, trial
from support.simulation.scenario import (
    FIRST_CHANGE_SEED,
    FIRST_PROVIDER_SEED,
    PROVIDERS,
    WEATHER_SEEDS,
    Feed,
    Layout,
    Step,
    Zone,
    draw,
)

pytestmark = pytest.mark.simulation

# The seed and number of spells that show each safeguard to be needed. A change to what is drawn
# may need new ones, which `benchmarks/simulation.py --without NAME` finds.
NEEDED_IN = {
    "ask from where coverage ends": (2740, 1),
    "notice pages and caps": (103, 1),
    "notice errors sent as answers": (34, 1),
    "doubt wrong times and places": (16, 1),
    "compare clocks": (757, 1),
    "stop covering when a link breaks": (312, 1),
    "count a slow feed's strikes": (48, 1),
    "keep the good rows": (381, 1),
    "use a flash's extent": (20, 1),
    "take a storm's report": (7272, 1),
    "run feeds without a grid": (22, 1),
    "release only one's own hold": (1, 1),
    "wait out what was forgotten": (33803, 1),
    "pass holds to a renamed zone": (815, 1),
    "notice a rival": (904, 1),
    "notice a clock set back": (1622, 1),
    "let only the hub publish states": (658, 1),
    "doubt a mill that died": (8660, 1),
    "tell people again after a restore": (65, 3),
}
# At these seeds, brief faults keep the zone from being clear when it matters.
STEADY = {312, 381, 7272, 65}


@pytest.fixture(scope="module")
def apart():
    """Calls a function in a process of its own, where sets are always walked in one order."""
    with (
        pytest.MonkeyPatch.context() as patch,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        patch.setenv("PYTHONHASHSEED", "0")
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


@pytest.mark.parametrize(("safeguard", "draw_from"), NEEDED_IN.items(), ids=list(NEEDED_IN))
def test_a_site_passes_with_a_safeguard_and_fails_without(apart, safeguard, draw_from):
    glitching = draw_from[0] not in STEADY
    assert apart(trial, *draw_from, None, glitching)[1] is None
    failure = apart(trial, *draw_from, safeguard, glitching)[1]
    assert failure and "crash" not in failure


def test_a_providers_error_that_looks_like_calm_gives_no_all_clear(apart):
    feed = Feed("net0", "xweather", *PROVIDERS["xweather"][:2], True, False)
    layout = Layout(180, (Zone("z0", 0.0, False, (), False, False),), (feed,), True)
    steps = [Step(20, "feed net0", "error", 300), Step(25, "sky z0", "strike")]
    assert not apart(findings_without, None, layout, steps)
    [finding, *_] = apart(findings_without, "know a provider's answers", layout, steps)
    assert finding.startswith("false clear")


@pytest.mark.parametrize(
    ("safeguard", "fault", "danger"),
    [
        ("keep lightning apart from radar", Step(95, "weather nws", "pause", 200), "strike"),
        ("fetch a damaged file again", Step(270, "weather mrms-aloft", "cut short", 20), "core"),
    ],
)
def test_trouble_with_weather_providers_costs_no_warning(apart, safeguard, fault, danger):
    feed = Feed("net0", "goes-east", *PROVIDERS["goes-east"][:2], True, False)
    zones = (Zone("z0", 0.0, False, (), False, False),)
    layout = Layout(150, zones, (feed,), True, weather=("mrms-aloft", "nws"))
    steps = [Step(100, "sky z0", danger, 1000 * (danger == "core")), fault]
    assert not apart(findings_without, None, layout, sorted(steps))
    assert apart(findings_without, safeguard, layout, sorted(steps))[0].startswith("no warning")


FAR, NEAR = Step(80, "sky z0", "far strike"), Step(80, "sky z0", "strike", choice=900)


@pytest.mark.parametrize(
    ("safeguard", "steps", "finding"),
    [
        ("judge a changed zone again", [FAR, Step(105, "admin", "widen", 60)], "false clear"),
        (
            "read stored evidence back",
            [FAR, Step(102, "hub", "restart", 6), Step(105, "admin", "widen", 60)],
            "false clear",
        ),
        ("carry holds through a change", [NEAR, Step(125, "admin", "narrow", 60)], "false clear"),
        ("keep coverage through a change", [Step(100, "admin", "add a station", 9)], "interrupted"),
        ("announce a warning when hours begin", [Step(70, "operator ana", "hold", 150)], "not ann"),
        ("keep to the hours", [Step(15, "operator ana", "hold", 20)], "told outside"),
    ],
)
def test_changes_and_hours_pass_with_a_safeguard_and_fail_without(apart, safeguard, steps, finding):
    feed = Feed("net0", "ranged url", 5, 6, True, False)
    layout = Layout(90, (Zone("z0", 0.0, False, (), True, True),), (feed,), True, hours=(1, 1))
    assert not apart(findings_without, None, layout, steps)
    assert apart(findings_without, safeguard, layout, steps)[0].startswith(finding)


@pytest.mark.parametrize(
    ("safeguard", "only_on", "finding"),
    [
        ("know which broker carries a feed", 0, "false clear"),
        ("speak on every broker", None, "no w"),
    ],
)
def test_two_brokers_pass_with_a_safeguard_and_fail_without(apart, safeguard, only_on, finding):
    feed = Feed("net0", "topic", 5, 6, False, False, only_on)
    layout = Layout(60, (Zone("z0", 0.0, False, (), True, False),), (feed,), True, brokers=2)
    steps = [Step(95, "broker 0", "restart", 30), Step(100, "sky z0", "strike")]
    assert not apart(findings_without, None, layout, steps)
    assert apart(findings_without, safeguard, layout, steps)[0].startswith(finding)


def test_only_the_highest_seeds_draw_changes_and_they_draw_them_all(apart):
    def drawn(seeds):
        found = [scenario(seed, 1, glitching=False)[1] for seed in seeds]
        return {step.kind for steps in found for step in steps if step.target == "admin"}

    assert not drawn(range(FIRST_CHANGE_SEED - 30, FIRST_CHANGE_SEED))
    kinds = {*changes.HARMLESS, *changes.BLINDING, changes.WIDEN, changes.LENGTHEN}
    assert drawn(range(FIRST_CHANGE_SEED, FIRST_CHANGE_SEED + 60)) == kinds
    counts, failure = apart(trial, FIRST_CHANGE_SEED + 5, 1)
    assert failure is None and counts["changes"]


def test_only_high_seeds_draw_providers_and_they_draw_them_all(apart):
    def drawn(seeds):
        return {feed.transport for seed in seeds for feed in draw(seed, 1)[0].feeds}

    assert not drawn(range(60)) & PROVIDERS.keys()
    assert drawn(range(FIRST_PROVIDER_SEED, FIRST_PROVIDER_SEED + 60)) >= PROVIDERS.keys()
    assert apart(trial, FIRST_PROVIDER_SEED + 3, 1)[1] is None
    weather = {name for seed in WEATHER_SEEDS[:20] for name in draw(seed, 1)[0].weather}
    assert PROVIDERS.keys() | weather == registry.PROVIDERS.keys()
    assert apart(trial, WEATHER_SEEDS[1], 1)[1] is None


def test_a_seed_always_gives_the_same_run(apart):
    layout, steps = scenario(904, 1)
    first, second = (apart(run, layout, steps, 904) for _ in range(2))
    assert first.said == second.said and {"clear", "warning"} <= {one[3] for one in first.said}


def test_a_fault_counts_only_if_it_meets_something(apart):
    layout, _ = draw(34, 1)
    feed = f"feed {layout.feeds[0].name}"
    met, idle = Step(50, feed, "error", 30), Step(100.2, feed, "error", 0.5)
    assert apart(run, layout, [met, idle]).felt == [met]


def test_a_failure_shrinks_to_the_steps_that_cause_it(apart):
    layout, steps = draw(34, 1)
    few = apart(shrink, layout, steps, 34, "false clear", "notice errors sent as answers")
    assert len(few) < len(steps)
    assert sorted(step.kind.removeprefix("near ") for step in few) == ["error", "strike"]
