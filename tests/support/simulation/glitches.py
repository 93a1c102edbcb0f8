"""Brief faults that go on all through a run, over and between its spells of trouble.

Most should cost a zone nothing, or only a moment. That makes them dangerous: a zone that goes
straight back to `clear` must have seen whatever happened meanwhile.
"""

import random

from support.simulation.scenario import PROVIDERS, Step

# The mean seconds between two glitches on one channel. None is a site without any.
_PAUSES_S = (None, 20, 5, 2, 1, 1)
_STRETCH_S = 400
_MESSAGES = ("lose message", "repeat message", "garble message")
_ANSWERS = ("error", "cut short", "bad row", "change format", "refuse", "page", "repeat")


def glitches(seed, layout, end_s):
    rng = random.Random(f"{seed} glitches")
    pause_s, steps = rng.choice(_PAUSES_S), []
    for target, kinds, longest_s, share in _channels(layout) if pause_s else ():
        for start_s in range(0, int(end_s), _STRETCH_S):
            at_s, chosen = start_s, rng.sample(kinds, rng.randint(1, len(kinds)))
            stop_s = min(start_s + _STRETCH_S, end_s) * (rng.random() < share) - longest_s
            while (at_s := at_s + rng.expovariate(1 / pause_s)) < stop_s:
                lasts_s = round(rng.uniform(0.2, 1) * longest_s, 2)
                kind, choice = rng.choice(chosen), rng.randrange(1000)
                steps.append(Step(round(at_s, 2), target, kind, lasts_s, choice, brief=True))
                at_s += lasts_s + 0.02
    return steps


def _channels(layout):
    """Each target, faults that exclude each other, their longest time and how often they are on.

    Those that break coverage are seldom on, as a zone that is `unknown` cannot be falsely clear.
    """
    yield "hub", ("stall link",), 2.5, 0.8
    yield "hub", ("freeze",), 2, 0.6
    yield "hub", ("stall disk",), 2.5, 0.6
    yield "hub", ("repeat message",), 1, 0.8
    yield "hub", _MESSAGES, 1, 0.25
    yield "hub", ("fill disk",), 2, 0.1
    yield "hub", ("cut link",), 2, 0.04
    yield "webhook", ("refuse",), 4, 0.5
    sirens = [f"siren {zone.name}" for zone in layout.zones if zone.siren]
    for device in [*sirens, *(f"station {name}" for name in layout.stations)]:
        yield device, ("stall link", "cut link"), 3, 0.8
        yield device, _MESSAGES, 3, 0.8
        yield device, ("freeze",), 3, 0.7
        yield device, ("kill",), 8, 0.03
    for name, (_, cadence_s) in layout.stations.items():
        if cadence_s:
            yield f"station {name}", ("fill disk",), 4, 0.5
            yield f"mill {name}", ("silent", "rotor", "damp"), cadence_s, 0.05
    for name in layout.weather:
        yield f"weather {name}", ("error", "cut short", "page", "drop"), 5, 0.4
    for feed in layout.feeds:
        kinds = ("error", "refuse") if feed.transport == "goes" else _ANSWERS
        yield f"feed {feed.name}", kinds, feed.every_s / 2, 0.2
        if "url" in feed.transport or feed.transport in ("goes", *PROVIDERS):
            yield f"feed {feed.name}", ("refuse",), feed.every_s / 3, 0.5
