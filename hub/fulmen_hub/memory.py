"""Carrying a site across a restart or a takeover. The time in between never counts as waited."""

import math
from typing import TYPE_CHECKING

from fulmen_core.alerts import STATE_LIFETIME_S, Reason, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.rules.inputs import Kind
from fulmen_core.rules.mills import mill_source
from fulmen_core.rules.triggers import Trigger
from fulmen_core.rules.zone import ZoneRules
from fulmen_hub.inputs import SavedZone, Snapshot

if TYPE_CHECKING:
    from fulmen_hub.site import Site


def snapshot(site: "Site", now: Instant) -> Snapshot:
    histories = site.rules.log.histories
    stations = {}
    for name, ledger in site.intake.stations.items():
        history = histories.get(mill_source(name))
        if saved := ledger.saved(history.intervals if history else ()):
            stations[name] = saved
    return Snapshot.model_construct(
        wall_s=now.wall_s,
        seq=site.announcer.seq,
        zones={
            name: SavedZone(
                level=rules.level,
                since_wall_s=site.announcer.standings[name].since_wall_s,
                holds=rules.saved_holds(now.mono_s),
                basis=rules.basis,
                judged_for_s=(
                    now.mono_s - rules.judging_since_s
                    if math.isfinite(rules.judging_since_s)
                    else None
                ),
            )
            for name, rules in site.rules.zones.items()
        },
        stations=stations,
        feeds_covered={name: list(feed.covered) for name, feed in site.intake.feeds.items()},
        desk=site.desk.saved(now.mono_s),
        gain_peaks=site.intake.gain.peaks,
        gain_problem=site.intake.gain.problem,
    )


def restore(site: "Site", saved: Snapshot, now: Instant) -> None:
    site.announcer.follow(saved.seq)
    site.desk.restore(saved.desk, now.mono_s, max(0.0, now.wall_s - saved.wall_s))
    site.intake.gain.restore(saved.gain_peaks, saved.gain_problem)
    for name, rules in site.rules.zones.items() if saved.zones else ():
        before = saved.zones.get(name)
        judged_for_s = before.judged_for_s if before and before.basis == rules.basis else 0.0
        if judged_for_s is not None:
            rules.judging_since_s = max(rules.judging_since_s, now.mono_s - judged_for_s)
    for name in saved.zones.keys() & site.rules.zones.keys():
        site.rules.zones[name].restore(saved.zones[name].holds, now.mono_s)
        standing = site.announcer.standings[name]
        if standing.level is None:
            standing.level = saved.zones[name].level
            standing.since_wall_s = saved.zones[name].since_wall_s
    for name in saved.stations.keys() & site.intake.stations.keys():
        site.intake.stations[name].restore(saved.stations[name])
    for name in saved.feeds_covered.keys() & site.intake.feeds.keys():
        site.intake.feeds[name].restore(saved.feeds_covered[name])


def inherit(site: "Site", retained: ZoneState, now: Instant) -> None:
    """Keep the holds that the last hub published, in case it did not live to store them."""
    rules, standing = (
        site.rules.zones.get(retained.zone),
        site.announcer.standings.get(retained.zone),
    )
    if rules is None or standing is None:
        return
    # After a reconnection the broker hands back this hub's own last word.
    own = site.announcer.states.get(retained.zone)
    if standing.published and own and retained.seq <= own.seq:
        return
    site.announcer.follow(retained.seq)
    if not retained.level.is_alarm:
        return
    _inherit_hold(rules, retained, next(iter(retained.reasons), None), now)
    # Only an operator's hold can outlast a later trigger's.
    for reason in retained.reasons[1:]:
        if reason.rule == Kind.MANUAL_HOLD:
            _inherit_hold(rules, retained, reason, now)


def _inherit_hold(
    rules: ZoneRules, retained: ZoneState, cause: Reason | None, now: Instant
) -> None:
    length_s = cause.value if cause and cause.rule == Kind.MANUAL_HOLD else None
    age_s = 0.0
    if cause and cause.observed_at:
        age_s = max(0.0, (retained.issued_at - cause.observed_at).total_seconds())
    inherited = Trigger(
        cause.rule if cause else "inherited",
        retained.level,
        now.mono_s - age_s,
        length_s or rules.zone.dwell_s,
        cause.source if cause else "hub",
        cause.text if cause else "Raised before the hub restarted",
        *((cause.value, cause.unit, cause.model) if cause else ()),
    )
    stored = rules.holds.get(inherited.rule)
    # A stored hold is older than the published one only if a later trigger was not committed.
    if stored is None or stored.at_s < inherited.at_s - STATE_LIFETIME_S:
        rules.hold(inherited)
