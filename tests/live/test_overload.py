"""A hub that is flooded or paused says `clear` only for what it has really read."""

import itertools
import json
import math
import time

import pytest

from support.live import glm
from support.live.side_by_side import outcome, side_by_side  # noqa: F401
from support.live.site import PAD, levels, seconds
from support.live.sources import DISTANT, Folder, Reporter, csv, publishing_site, strike

STATE_LIFETIME_S = 15
# How long after a strike was sent its zone may still be called clear.
GRACE_S = 10
PER_SECOND = 550
# Over 35 km apart, so that a strike on one is nothing to the others.
CENTRES = {
    f"field{row}{column}": {"lat": 28.5 + 0.4 * row, "lon": -81.4 + 0.4 * column}
    for row in range(4)
    for column in range(5)
}
POLYGONS = [
    {
        "name": name,
        "polygon": [
            [at["lat"] + 0.01 * math.cos(turn), at["lon"] + 0.01 * math.sin(turn)]
            for turn in (corner * math.tau / 12 for corner in range(12))
        ],
    }
    for name, at in CENTRES.items()
]


def distant_strike(number, age_s=0):
    """No two of 100,000 are at one place."""
    north, east = divmod(number, 400)
    at = {"lat": DISTANT["lat"] - north / 1000, "lon": DISTANT["lon"] + east / 1000}
    return strike({key: round(degrees, 3) for key, degrees in at.items()}, age_s)


def assert_warned_with_no_late_clear(site, zone, sent_s):
    def late_clear():
        return "clear" in levels(site.states(zone, after_s=sent_s + GRACE_S))

    site.wait(lambda: "warning" in levels(site.states(zone)) or late_clear(), f"warning in {zone}")
    assert not late_clear(), f"{zone} was clear over {GRACE_S} s after its strike was sent"


@side_by_side
def test_a_file_of_100_000_distant_strikes_neither_silences_state_nor_hides_a_near_one(lab):
    folder = Folder(lab, "csv")
    end_calm = folder.keep_putting(lambda: csv([]))
    feed = {"folder": str(folder.path), "window": "40 min"}
    site = lab.site(feed=feed, zones=POLYGONS, own_hub=True)
    site.start()
    clear = site.reaches("clear", "field00")
    storm = [distant_strike(number, age_s=number / 10_000) for number in range(100_000)]
    content = csv([*storm, strike(CENTRES["field00"], age_s=20)])
    end_calm()
    assert_warned_with_no_late_clear(site, "field00", folder.put(content))
    site.next_states(4, "field34")
    states = site.states("field34", after_s=seconds(clear["issued_at"]) - 1)
    issued_s = [seconds(state["issued_at"]) for state in states]
    assert max(b - a for a, b in itertools.pairwise(issued_s)) < STATE_LIFETIME_S


@pytest.mark.parametrize("topic", ["own", "vendor"])
@side_by_side
def test_strikes_on_zones_warn_amid_550_messages_a_second(lab, topic):
    site, source = publishing_site(lab, topic, POLYGONS)
    source.stop()
    # A vendor's first 17 s come at once, so that a quick machine has a backlog too.
    began_s, sent_s = time.monotonic() - (17 if topic == "vendor" else 0), {}
    # Each zone is struck at its own moment of a second.
    struck = {20 * PER_SECOND + 28 * index: name for index, name in enumerate(CENTRES)}
    for number in range(32 * PER_SECOND):
        if (ahead_s := began_s + number / PER_SECOND - time.monotonic()) > 0:
            time.sleep(ahead_s)
        if zone := struck.get(number):
            sent_s[zone] = site.send(source.topic, source.next_report([strike(CENTRES[zone])]))
        else:
            site.publish(source.topic, source.next_report([distant_strike(number)]))
    lab.repeat(lambda: site.publish(source.topic, source.next_report([])), 1)
    for zone in CENTRES:
        assert_warned_with_no_late_clear(site, zone, sent_s[zone])


@pytest.mark.parametrize(("count", "least_bytes"), [(5500, 300_000), (54_000, 3_700_000)])
@side_by_side
def test_the_report_of_a_great_storm_is_taken(lab, count, least_bytes):
    site = lab.site()
    reporter = Reporter(lab, site)
    site.start()
    site.reaches("clear")
    reporter.stop()
    report = reporter.next_report([*map(distant_strike, range(count - 1)), strike()])
    assert least_bytes < len(json.dumps(report)) < 3_900_000
    site.send(reporter.topic, report)
    site.reaches("warning")


@pytest.mark.parametrize("topic", ["own", "vendor"])
@side_by_side
def test_a_hub_that_was_frozen_through_a_strike_says_no_clear_when_it_thaws(lab, topic):
    site, source = publishing_site(lab, topic, [PAD])
    # Just after a state, so that none is on its way out.
    site.next_states(1, after_s=time.time())
    with site.hub.paused():
        # Mosquitto drops a client after 15 s of silence, and looks every few seconds.
        time.sleep(26)
        source.stop()
        site.send(source.topic, source.next_report([strike()]))
        time.sleep(2)
        heard = len(site.states())
    # The feed's next word, which would show the gap, is not due for a while.
    site.next_states(2)
    site.send(source.topic, source.next_report([]))
    site.next_states(1)
    assert "clear" not in levels(site.states()[heard:])


@side_by_side
def test_a_pause_of_the_goes_feeds_process_costs_no_dwell(lab):
    bucket = glm.Bucket(lab, past_s=12 * 60)
    feed = {"goes": "east", "url": bucket.provider.url}
    site = lab.site(feed=feed, zones=[PAD | {"dwell": "10 min"}], own_hub=True)
    site.start()
    site.reaches("clear")
    # Between two polls.
    asked = len(bucket.provider.requests)
    site.wait(lambda: len(bucket.provider.requests) > asked, "a poll")
    time.sleep(2)
    with site.hub.paused(children_only=True):
        paused_s = time.time()
        site.wait(lambda: bucket.through_s > paused_s + 20, "a file from well inside the pause")
        next_file_s = bucket.through_s + glm.FILE_S
    site.wait(lambda: site.covered_through_s() > next_file_s - 1, "the file after the pause")
    site.reaches("clear", after_s=time.time() + 2)
