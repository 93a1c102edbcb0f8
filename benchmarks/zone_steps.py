"""Times a site's step with thousands of zones, on simulated storms and with no broker or store.

PYTHONPATH=tests python benchmarks/zone_steps.py --scale 1
"""

import argparse
import gc
import resource
import time
from unittest.mock import patch

import numpy as np

from fulmen_core.clock import Instant
from fulmen_core.geometry import Place, Plane
from fulmen_core.rules.inputs import Coverage, Covering, Evidence, EvidenceKind, Source
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.site import Rules
from fulmen_hub.decide.checkpoint import checkpoint_of
from fulmen_hub.decide.site import Site
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.strikes import Answer
from fulmen_models.readers.records import Strikes
from support.continent import Continent

ZONES, MILLS, STRIKES_PER_S = 2000, 5000, 5000
START_S, STEP_S = 1.8e9, 0.1


def timed(work, *arguments):
    began_s = time.process_time()
    result = work(*arguments)
    return (time.process_time() - began_s) * 1000, result


def show(what, took_ms):
    print(f"  {what:<58} median {np.median(took_ms):7.2f} ms, longest {np.max(took_ms):7.1f} ms")


class SteppedSite:
    def __init__(self, config):
        self.now = Instant(START_S, 0.0)
        self.site, self.most_states = Site(config, self.now), 0
        self.site.step([Checkpoint(), self._answer(Strikes.merged([]), 3600)], self.now)

    def _answer(self, strikes, back_s):
        wall_s = self.now.wall_s
        return Answer("net", "report", strikes, (wall_s - back_s, wall_s), wall_s)

    def step(self, strikes):
        """`strikes` gives those of a period. Returns the CPU time in ms."""
        self.now = now = Instant(self.now.wall_s + STEP_S, self.now.mono_s + STEP_S)
        answer = self._answer(strikes(now.wall_s - STEP_S, now.wall_s), 1)
        took_ms, result = timed(self.site.step, [answer], now)
        self.most_states = max(self.most_states, len(result.states))
        return took_ms


def under_strikes(land, per_s, seconds):
    # The step is timed past the limit on a site's zones too.
    with patch("fulmen_hub.settings.hub.MAX_ZONES", len(land.zones)):
        config, steps = land.config(), range(round(seconds / STEP_S))
    took_ms, run = timed(SteppedSite, config)
    print(f"  starting, up to the first states: {took_ms / 1000:.2f} s")
    show("a calm step, with its share of repeats", [run.step(_calm) for _ in steps])
    took_ms = []
    for zone in config.zones[:: max(1, len(config.zones) // 20)][:20]:
        at, wall_s = zone.centre, run.now.wall_s
        one = Strikes(*(np.array([value]) for value in (wall_s, at.lat, at.lon, False, 0.0)))
        took_ms.append(timed(run.site.step, [Answer("net", "report", one)], run.now)[0])
    show("a strike on a zone, which warns it and its neighbours", took_ms)
    took_ms, saving_ms = [], []
    for step in steps:
        took_ms.append(run.step(lambda a, b: land.strikes(a, b, per_s, START_S)))
        if step % 10 == 0:
            saving_ms.append(timed(checkpoint_of, run.site, run.now)[0])
    show(f"the first second of {per_s:,.0f} strikes a second", took_ms[:10])
    show("later steps of that storm", took_ms[10:])
    show("a checkpoint in that storm", saving_ms[1:])
    print(f"  the most states in one step: {run.most_states}")


def _calm(*_):
    return Strikes.merged([])


def among_mills(land, count):
    """The rules alone. Each mill is a few km from a zone, and one in ten reads a strong field."""
    rng, zones = np.random.default_rng(0), [Zone.model_validate(one) for one in land.zones]
    mills = {
        f"m{n}": Place(*map(float, Plane(zones[n % len(zones)].centre).to_degrees(*km)))
        for n, km in enumerate(rng.normal(0, 3, (count, 2)))
    }
    took_ms, rules = timed(Rules, zones, [Source(k, Covering.MILLS, at) for k, at in mills.items()])
    print(f"  building the rules with {count:,} mills: {took_ms / 1000:.2f} s")
    took_ms = []
    for step in range(50):
        now_s, inputs = step * STEP_S, []
        for number, (name, at) in enumerate(list(mills.items())[step % 10 :: 10]):
            field_v_per_m = 120.0 if number % 10 else 3000.0
            inputs.append(Coverage(name, now_s - 3600, now_s, 10))
            inputs.append(
                Evidence(name, EvidenceKind.FIELD, now_s, field_v_per_m, at, sensor="mill")
            )
        took_ms.append(timed(rules.step, inputs, now_s)[0])
    show("the rules' step with those mills at 1 Hz", took_ms[20:])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seconds", type=float, default=10.0)
    options = parser.parse_args(arguments)
    land = Continent(round(ZONES * options.scale))
    print(f"{len(land.zones):,} zones, in CPU time:")
    under_strikes(land, STRIKES_PER_S * options.scale, options.seconds)
    among_mills(land, round(MILLS * options.scale))
    print(f"  peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    # As a hub does, once it has loaded.
    gc.set_threshold(50_000, 10, 10)
    main()
