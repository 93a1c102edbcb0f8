"""A zone whose settings change, against one that had the new settings all along."""

import os

from hypothesis import given, settings
from hypothesis import strategies as st

from fulmen_core.alerts import Level
from fulmen_hub.messages.actions import Action
from support import changes
from support.changes import TICK, ChangingSite, feed, zone

TICKS, MILLS = 45, {"a": 1, "b": 6, "c": 24}
EXAMPLES = settings(max_examples=int(os.environ.get("FULMEN_EXAMPLES", 25)))
OTHER = zone("other", -50, dwell="60 s")

zones = st.builds(
    zone,
    east_km=st.sampled_from([0, 4, 22]),
    warning_radius=st.sampled_from(["5 km", "12 km"]),
    watch_radius=st.sampled_from(["12 km", "30 km"]),
    dwell=st.sampled_from(["60 s", "120 s", "200 s"]),
    field_dwell=st.sampled_from([None, "60 s", "150 s"]),
    in_cloud=st.booleans(),
    one_sensor_warns=st.booleans(),
    watch_field=st.sampled_from(["500 V/m", "1000 V/m"]),
    requires=st.sampled_from([["mills"], ["strikes"], ["mills", "strikes"]]),
)
stations = st.sampled_from(list(MILLS))
weather = st.one_of(
    st.tuples(st.just("strike"), st.integers(-35, 55)),
    st.tuples(st.just("field"), st.tuples(stations, st.sampled_from([600, 1200, -2000]))),
    st.tuples(st.just("detection"), st.tuples(stations, st.sampled_from(["thunder", "report"]))),
    st.tuples(st.just("thunder_heard"), st.none()),
)
faults = st.tuples(st.just("silence"), st.sampled_from([*MILLS, "net"]))


def happenings(kinds):
    return st.lists(st.tuples(st.integers(0, TICKS - 1), kinds), max_size=10)


def tick(site, now):
    inputs, strikes, fields = [], [], {}
    for kind, what in now:
        if kind == "strike":
            strikes.append(what)
        elif kind == "field":
            fields[what[0]] = what[1]
        elif kind == "detection":
            inputs.append(site.detection(*what))
        elif kind == "thunder_heard":
            inputs.append(Action(kind=kind, by="Ana"))
        else:
            site.silent ^= {what}
    site.tick(*inputs, strikes=strikes, fields=fields)


def compared(before, after, events, at, how, box_km=100):
    """Each tick's two levels from the change on, and what the change was said to do."""
    new = changes.settings(OTHER, after, mills=MILLS)
    old = changes.settings(OTHER, *before, mills=MILLS, feeds=[feed(radius_km=box_km)])
    site, all_along, levels = ChangingSite(old, stored=how == "restart"), ChangingSite(new), []
    for number in range(TICKS + 22):
        now = [what for when, what in events if when == number]
        # A feed knows nothing of strikes outside the box that it is asked about.
        seen = [w for w in now if number > at or w[0] != "strike" or abs(w[1]) <= box_km]
        tick(site, seen)
        tick(all_along, now)
        if number == at:
            said = getattr(site, how)(new)
            if how == "restart":
                all_along.restart(new)
        if number >= at:
            levels.append([Level(one.levels["pitch"]) for one in (site, all_along)])
    return levels, said


@EXAMPLES
@given(
    st.lists(zones, max_size=1),
    zones,
    happenings(weather | faults),
    st.integers(10, TICKS),
    st.sampled_from([25, 100]),
)
def test_a_changed_zone_is_never_lower_than_if_it_had_always_been_so(
    before, after, events, at, box
):
    levels, said = compared(before, after, events, at, "change", box)
    for own, all_along in levels:
        # Of strikes that it was never sent, a zone can only say that it does not know.
        assert own.rank >= min(all_along.rank, Level.UNKNOWN.rank if box == 25 else 9)
    if ("uncovered", "pitch") in said:
        assert levels[0][0] is not Level.CLEAR
    if waits := said.get(("waits", "pitch")):
        assert all(
            own is not Level.CLEAR for own, _ in levels[: int(waits.wait_s - 60) // TICK + 1]
        )


@EXAMPLES
@given(st.lists(zones, max_size=1), zones, happenings(weather | faults), st.integers(10, TICKS))
def test_across_a_restart_it_is_never_clear_sooner(before, after, events, at):
    for own, all_along in compared(before, after, events, at, "restart")[0]:
        assert own is not Level.CLEAR or all_along is Level.CLEAR


@EXAMPLES
@given(zones, happenings(weather), st.integers(10, TICKS), st.sampled_from(["change", "restart"]))
def test_with_unbroken_coverage_a_new_zone_waits_no_longer_than_it_must(after, events, at, how):
    events = [(when, what) for when, what in events if what[0] != "detection"]
    for own, all_along in compared([], after, events, at, how)[0][1:]:
        assert (own is Level.CLEAR) == (all_along is Level.CLEAR)
        assert own.rank >= all_along.rank
