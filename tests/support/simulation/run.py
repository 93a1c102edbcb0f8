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

from fulmen_core.geometry import Place
from fulmen_edge.drivers.registry import DRIVERS
from fulmen_hub.runtime import embedded_broker
from fulmen_hub.runtime.services import SERVICES
from support.simulation import judge, weather
from support.simulation.broker_faults import broker_faults
from support.simulation.changes import changes, with_hours
from support.simulation.glitches import glitches
from support.simulation.happenings import Happenings
from support.simulation.network import Brokers
from support.simulation.sabotage import without
from support.simulation.scenario import FIRST_CALM_SEED, FIRST_CHANGE_SEED, draw
from support.simulation.scheduler import Scheduler
from support.simulation.site import SimulatedSite
from support.simulation.substitutes import substituted
from support.simulation.tally import tally
from support.stand_ins import STAND_INS

# The others need real sockets, or can only raise a level.
_SERVICES = ("feeds", "outputs", "recall", "retention")
_IN_MEMORY = Path("/dev/shm")
# A service of the hub is found by name.
attend = forecast = administer = None


@dataclass(frozen=True)
class Outcome:
    findings: list
    simulated_s: float
    said: list
    felt: list
    changes: int


def run(layout, steps, seed=0):
    scheduler = Scheduler()
    broker = Brokers(scheduler, layout.brokers)
    lag_s = max((feed.delay_s + 2 * feed.every_s for feed in layout.feeds), default=0)
    # Whatever waits for longest: a slow feed's gap, a mill's proof of life, then a dwell or two.
    end_s = round(max((step.end_s for step in steps), default=0) + lag_s + 2 * layout.dwell_s + 200)
    with contextlib.ExitStack() as exits:
        for stand_in in filter(None, (STAND_INS.get(feed.transport) for feed in layout.feeds)):
            exits.enter_context(patch("support.sites.HOME", Place(stand_in.lat, stand_in.lon)))
        scratch = tempfile.TemporaryDirectory(dir=_IN_MEMORY if _IN_MEMORY.is_dir() else None)
        site = SimulatedSite(layout, steps, scheduler, broker, Path(exits.enter_context(scratch)))
        exits.enter_context(substituted(scheduler, broker, site.serve_http, site.pins, seed))
        own = {"attend": site.attend, "forecast": site.forecast}
        if any(step.target == "admin" for step in steps):
            own["administer"] = site.administer
        exits.enter_context(patch.multiple(__name__, **own))
        exits.enter_context(
            patch.object(embedded_broker, "embedded_broker", broker.each[0].embedded)
        )
        services = {name: SERVICES[name] for name in _SERVICES} | {
            name: f"{__name__}:{name}" for name in own
        }
        if layout.weather:
            services |= weather.SERVICES
            exits.enter_context(weather.forecasting(site.record, scheduler))
        exits.enter_context(patch.dict(SERVICES, services, clear=True))
        driver = "support.simulation.programs:SimulatedMillSettings"
        exits.enter_context(patch.dict(DRIVERS, simulation=driver))
        happenings = Happenings(site)
        site.start()
        jobs = [partial(happenings.follow, steps)]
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
    return Outcome(found, end_s, site.record.said, site.record.felt, site.record.changes_taken)


def scenario(seed, spells, glitching=True):
    layout, steps = draw(seed, spells)
    end_s = max(step.end_s if step.kind != "hold" else step.at_s for step in steps)
    if seed >= FIRST_CALM_SEED:
        return layout, broker_faults(seed, layout, end_s)
    if layout.brokers > 1:
        # Brief faults would hide whether the loss of a broker alone costs a zone its `clear`.
        glitching = glitching and seed % 3 == 0
        steps = steps + broker_faults(seed, layout, end_s)
    if seed >= FIRST_CHANGE_SEED and (layout.brokers == 1 or seed % 4 == 0):
        # The judge excuses much in times of trouble, so half of these sites have no brief faults.
        glitching = glitching and seed % 2 == 0
        layout, steps = with_hours(layout, seed), steps + changes(seed, layout, steps)
    return layout, sorted(steps + glitches(seed, layout, end_s * glitching))


def trial(seed, spells, safeguard=None, glitching=True, shrinking=True):
    """Returns a seed's counts, and its failure in words if it has one."""
    layout, steps = scenario(seed, spells, glitching)
    with without(safeguard):
        outcome, failure = run(layout, steps, seed), None
        if outcome.findings:
            failure = f"seed {seed}: {outcome.findings[0]}"
        if failure and shrinking and not safeguard:
            few = shrink(layout, steps, seed, outcome.findings[0])
            found = run(layout, few, seed).findings[0]
            failure = "\n    ".join(map(str, [f"seed {seed}: {found}", layout, *few]))
    return tally(steps, outcome) + Counter(failed=int(bool(failure))), failure


def findings_without(safeguard, layout, steps, seed=0):
    with without(safeguard):
        return run(layout, steps, seed).findings


def shrink(layout, steps, seed, finding, safeguard=None):
    """The fewest steps found that still go wrong in the same way."""

    def still_fails(fewer):
        found = findings_without(safeguard, layout, fewer, seed)
        return any(one.startswith(finding.partition(":")[0]) for one in found)

    if still_fails(lasting := [step for step in steps if not step.brief]):
        steps = lasting
    size = len(steps)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(steps):
            if still_fails(fewer := steps[:start] + steps[start + size :]):
                steps = fewer
            else:
                start += size
    return steps


def _stored(database):
    """A hub that never started has none, and the judge then says why."""
    if not database.exists():
        return Counter()
    query = "SELECT boot, sequence FROM readings UNION ALL SELECT boot, sequence FROM detections"
    with contextlib.closing(sqlite3.Connection(database)) as connection:
        return Counter(connection.execute(query))


def _whole(error):
    return "".join(traceback.format_exception(error, limit=-4))
