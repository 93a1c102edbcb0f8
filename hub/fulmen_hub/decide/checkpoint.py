"""Saving and restoring a site, for a restart or a takeover.

The time in between never counts towards a hold or a dwell.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from fulmen_core.alerts import STATE_LIFETIME_S, Level, Reason, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.rules.inputs import EvidenceKind
from fulmen_core.rules.mills import mill_source
from fulmen_core.rules.triggers import FORECAST_WARNING, Trigger
from fulmen_hub.decide.changes.evidence_log import LOT_S
from fulmen_hub.decide.changes.old_topics import OldTopics
from fulmen_hub.decide.changes.succession import Succession, named
from fulmen_hub.decide.dangers import Dangers
from fulmen_hub.decide.overrides import OperatorOverrides
from fulmen_hub.messages.actions import LONGEST_S
from fulmen_hub.messages.checkpoint import Checkpoint, SavedBoot, SavedOverrides, SavedZones

if TYPE_CHECKING:
    from fulmen_hub.decide.site import Site

# A healthy hub commits each state well within this time of publishing it.
UNSTORED_S = 10.0
_ALWAYS_WARN = (EvidenceKind.MANUAL_HOLD, EvidenceKind.THUNDER_HEARD, FORECAST_WARNING)


def save_stations(site: "Site", heard: Iterable[str]) -> None:
    """Does these stations' part of the next checkpoint now. All at once would delay a step."""
    for name in heard:
        _save_station(site, name)


def _save_station(site: "Site", name: str) -> SavedBoot | None:
    ledger, history = (
        site.intake.stations.get(name),
        site.rules.log.histories.get(mill_source(name)),
    )
    return ledger.save(history.intervals if history else ()) if ledger else None


def checkpoint_of(site: "Site", now: Instant) -> Checkpoint:
    stations = {
        name: saved
        for name, ledger in site.intake.stations.items()
        if (saved := ledger.saved or _save_station(site, name))
    }
    return Checkpoint.model_construct(
        wall_s=now.wall_s,
        seq=site.announcer.seq,
        evidence=site.evidence.saved(now.mono_s),
        stations=stations,
        feeds_covered={name: feed.covered for name, feed in site.intake.feeds.items()},
        feeds=site.intake.saved_feeds(now),
        desk=site.overrides.saved(now.mono_s),
        dangers=site.dangers.of(site.zone_ids.values()),
        gain_peaks=site.intake.gain.peaks,
        gain_problem=site.intake.gain.problem,
        memory=site.state_loss_id,
        **dict(saved_zones(site, now.mono_s)),
    )


def saved_zones(site: "Site", now_s: float) -> SavedZones:
    return SavedZones.model_construct(
        zones=site.saver.saved(site.rules.zones, site.zone_ids, site.announcer.announced, now_s),
        removed=site.old_topics.saved_zones(now_s),
        old_topics=site.old_topics.saved_topics(now_s),
        sights=site.sights.saved(now_s, site.evidence.keep_s + 2 * LOT_S),
    )


def restore_overrides(
    overrides: OperatorOverrides,
    saved: SavedOverrides,
    change: Succession,
    now_s: float,
    down_s: float = 0.0,
) -> None:
    heirs = {old: change.heirs(old) for old in saved.drills if old in change.saved.zones}
    seen = saved.acknowledged
    renamed = {name: seen[old] for name, old in change.old_names.items() if old in seen}
    overrides.restore(saved.model_copy(update={"acknowledged": renamed}), now_s, down_s, heirs)


def _restore_zones(site: "Site", saved: Checkpoint, change: Succession, now: Instant) -> None:
    site.evidence.close(now.mono_s)
    site.evidence.restore(saved, change.saved_ids, now.mono_s)
    site.zone_ids = change.ids
    site.old_topics = OldTopics.after(site.config.site, change, saved.wall_s, now.mono_s)
    site.sights.follow(saved.sights, now.mono_s)
    site.sights.begin(now.mono_s)
    for rules in site.rules.zones.values():
        rules.counts_since_s = {k: era.until_s for k, era in site.sights.blind(rules.zone).items()}
    change.carry_waits(site.rules.zones, now.mono_s)
    change.carry_holds(site.rules.zones, saved.wall_s, now.mono_s)
    for name, old in change.old_names.items():
        before, announced = saved.zones[old], site.announcer.announced[name]
        if announced.level is None:
            announced.level, announced.since_wall_s = before.level, before.since_wall_s
            if not saved.closed and all(hold.until_s < UNSTORED_S for hold in before.holds):
                # People may have had an all-clear that was never stored.
                _announce_anew(site, name)


def restore(site: "Site", saved: Checkpoint, now: Instant) -> None:
    change, down_s = Succession(saved, site.config.zones), max(0.0, now.wall_s - saved.wall_s)
    site.announcer.follow(saved.seq)
    site.state_loss_id, site.stored_wall_s = site.state_loss_id or saved.memory, saved.wall_s
    restore_overrides(site.overrides, saved.desk, change, now.mono_s, down_s)
    site.dangers = Dangers(saved.dangers)
    site.rules.changed.update(site.rules.zones)
    site.intake.gain.restore(saved.gain_peaks, saved.gain_problem)
    if saved.zones:
        _restore_zones(site, saved, change, now)
    for name in saved.stations.keys() & site.intake.stations.keys():
        site.intake.stations[name].restore(saved.stations[name])
    site.intake.restore_feeds(saved.feeds_covered, saved.feeds, now)
    if saved.forgotten:
        note_state_loss(site, saved.forgotten, now)
    _compare_with_the_broker(site, now)


def note_state_loss(site: "Site", because: str, now: Instant) -> None:
    """Makes every zone wait a dwell and be announced again, because saved state was lost.

    An operator's report may be missing, and the hub cannot know what people were last told.
    """
    site.faults.passing("memory", f"{because}, so every zone waits a whole dwell", now.mono_s)
    site.state_loss_id = f"{site.announcer.seq:x}"
    for name, rules in site.rules.zones.items():
        rules.wait_a_dwell(now.mono_s, because)
        if name not in site.announcer.states:
            _announce_anew(site, name)


def _announce_anew(site: "Site", name: str) -> None:
    """Gives an alarm a new start time, so that sirens and recipients treat it as a new alarm."""
    announced = site.announcer.announced[name]
    if announced.level and announced.level.is_alarm:
        announced.level = None


def inherit(site: "Site", retained: ZoneState, now: Instant) -> None:
    """Takes on the holds that the last hub published, in case it died before storing them."""
    site.announcer.follow(retained.seq)
    site.said_wall_s = max(site.said_wall_s, retained.issued_at.timestamp())
    if retained.zone in site.rules.zones:
        _take_holds(site, retained, now)
    else:
        site.strays.append(retained)
    _compare_with_the_broker(site, now)


def settle_strays(site: "Site", now: Instant) -> None:
    """Deals with retained states under names that no zone has, once the checkpoint has been read.

    No `clear` may stay on the broker, and an alarm that the last hub was giving carries on.
    """
    last_s = max(site.said_wall_s, site.stored_wall_s or 0.0) - STATE_LIFETIME_S
    dwell_s = max(zone.dwell_s for zone in site.config.zones)
    while site.strays:
        state = site.strays.pop()
        current = state.issued_at.timestamp() >= last_s
        known = state.zone in site.old_topics or state.zone in site.rules.zones
        if not known and state.level is not Level.UNKNOWN:
            holds = list(_holds_in(state, dwell_s, now)) if current else []
            site.old_topics.adopt(state, holds, now.mono_s)
        if current:
            _take_holds(site, state, now)


def answer_rival(site: "Site", state: ZoneState, now: Instant) -> None:
    """Takes on a rival hub's alarm, and repeats this hub's level if that is the higher.

    Consumers follow the highest `seq`, so both hubs must come to publish the worse level.
    """
    site.announcer.follow(state.seq, leap=0)
    _take_holds(site, state, now)
    if announced := site.announcer.announced.get(state.zone):
        if announced.level is state.level:
            announced.since_wall_s = max(announced.since_wall_s, state.since.timestamp())
        elif state.level.rank < site.rules.zones[state.zone].level.rank:
            site.announcer.repeat(state.zone)


def _compare_with_the_broker(site: "Site", now: Instant) -> None:
    if site.stored_wall_s is not None and site.said_wall_s > site.stored_wall_s + UNSTORED_S:
        site.stored_wall_s = site.said_wall_s
        note_state_loss(site, "the hub's database is missing its latest levels", now)


def _take_holds(site: "Site", state: ZoneState, now: Instant) -> None:
    rules = site.rules.zones.get(site.name_now(state.zone))
    if rules is None or not state.level.is_alarm:
        return
    rules.sheltering |= state.sheltering
    for taken in _holds_in(state, rules.zone.dwell_s, now):
        stored = rules.holds.get(taken.key)
        # A stored hold is older than the published one only if a later trigger was not committed.
        if stored is None or stored.at_s < taken.at_s - STATE_LIFETIME_S:
            rules.hold(taken)
            site.evidence.forget(now.mono_s)


def _holds_in(state: ZoneState, dwell_s: float, now: Instant) -> Iterator[Trigger]:
    causes: Iterable[Reason | None] = state.reasons[:1] or [None]
    if state.level is Level.WARNING:
        # A reason does not give its level, but these always warn.
        causes = [*causes, *(one for one in state.reasons[1:] if one.rule.endswith(_ALWAYS_WARN))]
    return (_hold_for(cause, state, dwell_s, now) for cause in causes if state.level.is_alarm)


def _hold_for(cause: Reason | None, state: ZoneState, length_s: float, now: Instant) -> Trigger:
    longest_s, level = LONGEST_S["hold"], state.level
    if cause is None:
        said = "Raised before the hub restarted"
        return Trigger("inherited", level, now.mono_s, length_s, "hub", said)
    observed = cause.observed_at or state.issued_at
    age_s = min(max(0.0, (state.issued_at - observed).total_seconds()), longest_s)
    if cause.rule == EvidenceKind.MANUAL_HOLD and cause.value:
        length_s = min(max(0.0, cause.value), longest_s)
        if cause.until:
            left_s = (cause.until - state.issued_at).total_seconds()
            age_s = min(age_s, max(0.0, length_s - left_s))
    details = (cause.source, cause.text, cause.value, cause.unit, cause.model, cause.hold)
    taken = Trigger(cause.rule, level, now.mono_s - age_s, length_s, *details)
    return named(replace(taken, wall_s=observed.timestamp()))
