"""Running a scenario, and shrinking one that fails."""

import contextlib
import sqlite3
import tempfile
import traceback
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

from fulmen_edge.drivers.registry import DRIVERS
from fulmen_hub.runtime.hub import SERVICES
from support.simulation import judge
from support.simulation.happenings import Happenings
from support.simulation.network import Broker
from support.simulation.sabotage import without
from support.simulation.scenario import draw
from support.simulation.scheduler import Scheduler
from support.simulation.site import SimulatedSite
from support.simulation.substitutes import substituted

# The others need real sockets, or can only raise a level.
_SERVICES = ("feeds", "outputs", "retention")
_IN_MEMORY = Path("/dev/shm")
# A service of the hub is found by name.
attend = None


@dataclass(frozen=True)
class Outcome:
    findings: list
    simulated_s: float
    said: list


def run(layout, steps, seed=0):
    scheduler = Scheduler()
    broker = Broker(scheduler)
    lag_s = max((feed.delay_s + 2 * feed.every_s for feed in layout.feeds), default=0)
    # Whatever waits for longest: a slow feed's gap, a mill's proof of life, then a dwell or two.
    end_s = round(max((step.end_s for step in steps), default=0) + lag_s + 2 * layout.dwell_s + 200)
    with contextlib.ExitStack() as exits:
        scratch = tempfile.TemporaryDirectory(dir=_IN_MEMORY if _IN_MEMORY.is_dir() else None)
        site = SimulatedSite(layout, steps, scheduler, broker, Path(exits.enter_context(scratch)))
        exits.enter_context(substituted(scheduler, broker, site.serve_http, site.pins, seed))
        exits.enter_context(patch(f"{__name__}.attend", site.attend))
        services = {name: SERVICES[name] for name in _SERVICES} | {"people": f"{__name__}:attend"}
        exits.enter_context(patch.dict(SERVICES, services, clear=True))
        driver = "support.simulation.programs:SimulatedMillSettings"
        exits.enter_context(patch.dict(DRIVERS, simulation=driver))
        happenings = Happenings(site)
        site.start()
        jobs = [partial(happenings.carry_out, step) for step in steps]
        jobs += [happenings.back_up_now_and_then] * any(step.kind == "restore" for step in steps)
        for job in jobs:
            scheduler.spawn(scheduler.world, job)
        scheduler.run_until(end_s)
        for program in site.programs.values():
            program.kill()
        scheduler.kill(scheduler.world)
        scheduler.run_until(end_s)
        stored = _stored(site.programs["hub"].folder / "data" / "fulmen.db")
    offered_s = {name: provider.offered_s for name, provider in site.providers.items()}
    found = [f"crash: {name}: {_whole(error)}" for name, error in scheduler.crashes[:1]]
    found += judge.findings(layout, steps, site.record, offered_s, stored, end_s)
    return Outcome(found, end_s, site.record.said)


def trial(seed, spells, safeguard=None):
    """Returns a seed's counts, and its failure in words if it has one."""
    layout, steps = draw(seed, spells)
    with without(safeguard):
        outcome, failure = run(layout, steps, seed), None
        if outcome.findings:
            few = steps if safeguard else shrink(layout, steps, seed, outcome.findings[0])
            found = outcome.findings if safeguard else run(layout, few, seed).findings
            failure = "\n    ".join(
                map(str, [f"seed {seed}: {found[0]}", *([] if safeguard else [layout, *few])])
            )
    faults = sum(step.is_fault for step in steps)
    # States are repeated evenly, so counting them measures time.
    levels = Counter(word for _, channel, _, word in outcome.said if channel == "state")
    counts = {"seeds": 1, "failed": bool(failure), "faults": faults, "dangers": len(steps) - faults}
    counts |= {"calm": levels["clear"] + levels["unknown"], "calm unknown": levels["unknown"]}
    return Counter(counts, seconds=outcome.simulated_s), failure


def shrink(layout, steps, seed, finding, safeguard=None):
    """The fewest steps found that still go wrong in the same way."""
    kind, size = finding.partition(":")[0], len(steps)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(steps):
            fewer = steps[:start] + steps[start + size :]
            with without(safeguard):
                found = run(layout, fewer, seed).findings
            if any(one.startswith(kind) for one in found):
                steps = fewer
            else:
                start += size
    return steps


def _stored(database):
    query = "SELECT boot, sequence FROM readings UNION ALL SELECT boot, sequence FROM detections"
    with contextlib.closing(sqlite3.Connection(database)) as connection:
        return Counter(connection.execute(query))


def _whole(error):
    return "".join(traceback.format_exception(error, limit=-4))
