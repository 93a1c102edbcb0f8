"""Faults of one of two brokers. They never overlap, so the judge excuses nothing for them."""

import random

from support.simulation.scenario import Step

_KINDS = {
    "restart": (1, 150),
    "restart with old state": (1, 60),
    "freeze": (2, 60),
    "lag": (10, 120),
    "shut out the hub": (5, 120),
}
# Time enough for every link to be made again, and for a feed to be heard on it.
_REST_S = 30


def broker_faults(seed, layout, end_s):
    rng, steps, at_s = random.Random(f"{seed} brokers"), [], 0.0
    while (at_s := at_s + _REST_S + rng.expovariate(1 / 40)) < end_s:
        number, kind = rng.randrange(2), rng.choice(list(_KINDS))
        # No hub can see a delay on the way to the broker, if the feed has no other.
        if kind != "lag" or all(feed.only_on != number for feed in layout.feeds):
            lasts_s, choice = round(rng.uniform(*_KINDS[kind])), rng.randrange(1000)
            steps.append(Step(round(at_s, 2), f"broker {number}", kind, lasts_s, choice))
            at_s += lasts_s + (choice % 60) * ("old state" in kind)
    return steps
