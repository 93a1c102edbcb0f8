"""Changes of settings that an admin makes and undoes, among the faults and after them."""

import random
from dataclasses import replace

from support.simulation.scenario import PROVIDERS, ROOM_FOR_ONE_ZONE, Step

# These must cost no zone anything.
HARMLESS = (
    *("give a title", "give a new name", "add a station", "add a feed", "add a zone"),
    *("add a recipient", "keep data longer", "grow a feed", "remove a station", "remove a feed"),
)
# With these a zone sees more, and with their undoing less.
WIDEN, LENGTHEN = "widen", "lengthen the dwell"
# With these a zone no longer sees its storms.
BLINDING = ("narrow", "move", "swap places", "remove a zone")
LONGER_S = 60


def zones_changed(layout, step):
    """The zones whose own settings the step changes."""
    first = step.choice % len(layout.zones)
    count = 0 if step.kind in HARMLESS else 1 + (step.kind == "swap places")
    return [layout.zones[(first + n) % len(layout.zones)].name for n in range(count)]


def source_removed(layout, step):
    """Only a source that another stands in for is ever removed."""
    zone = layout.zones[step.choice % len(layout.zones)]
    if step.kind == "remove a station" and len(zone.mills) > 1:
        return f"{zone.name}-1"
    return "net1" if step.kind == "remove a feed" and len(layout.feeds) > 1 else None


def changes(seed, layout, steps):
    """Most come just after a danger, or just before it. Some are made while the hub is down."""
    rng, found = random.Random(f"{seed} changes"), []
    lag_s = max((feed.delay_s + feed.every_s for feed in layout.feeds), default=0)
    touching = [WIDEN, WIDEN, LENGTHEN, LENGTHEN, "narrow"]
    if not any(feed.transport in ROOM_FOR_ONE_ZONE for feed in layout.feeds):
        touching += ["move", *["swap places", "remove a zone"] * (len(layout.zones) > 1)]
    for near in (step for step in steps if rng.random() < (0.15 if step.is_fault else 0.6)):
        kind, choice = rng.choice(rng.choice((touching, touching, HARMLESS))), rng.randrange(1000)
        if near.target.startswith("sky "):
            number = [zone.name for zone in layout.zones].index(near.target.removeprefix("sky "))
            choice += number - choice % len(layout.zones)
        at_s = near.at_s + rng.choice((-rng.uniform(0, 20), rng.uniform(0, layout.dwell_s + 30)))
        step = Step(round(at_s, 2), "admin", kind, rng.choice((3, 15, 40, 120)), choice)
        found.append(step)
        if kind == WIDEN and layout.feeds:
            [zone] = zones_changed(layout, step)
            far_s = round(at_s + rng.uniform(-layout.dwell_s, step.lasts_s), 2)
            found.append(Step(far_s, f"sky {zone}", "far strike", 0, rng.randrange(1000)))
        if rng.random() < 0.25:
            found.append(Step(round(at_s - 3, 2), "hub", rng.choice(("restart", "kill")), 6))
    at_s = max(step.end_s for step in (*steps, *found)) + 2 * (layout.dwell_s + lag_s) + 100
    for kind in (*rng.sample(HARMLESS, 5), rng.choice(touching)):
        at_s += rng.uniform(1, 15)
        found.append(Step(round(at_s, 2), "admin", kind, rng.choice((3, 40)), rng.randrange(1000)))
    return [step for step in found if step.at_s > 0]


def with_hours(layout, seed):
    rng = random.Random(f"{seed} hours")
    hours = rng.choice((None, (1, 2), (2, 1), (2, 3)))
    slow = any(feed.transport in PROVIDERS for feed in layout.feeds)
    return replace(layout, hours=hours and (hours[0], hours[1] + 2 * slow))
