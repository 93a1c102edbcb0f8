"""Judging a run by the truth alone. It knows the manual's delays, and nothing of Fulmen's code."""

import itertools
import math
from bisect import bisect_left
from datetime import datetime

from support.simulation.scenario import PROVIDERS, STORMY_FROM_S
from support.simulation.scheduler import EPOCH_S
from support.simulation.settings_judge import Timeline, hours, interruptions, is_open, words_said

# How long after the hub last said `clear` each channel may still show it.
LINGERS_S = {"state": 0, "controller": 6, "notice": 6, "relay": 30, "siren": 30}
LINGERS_S |= dict.fromkeys(("shift", "guests"), LINGERS_S["notice"])
# Unread input is noticed in 5 s, and clocks that agree may be 10 s apart.
NOTICED_S, SKEW_S, TIMEOUT_S, RETRY_S = 8, 10, 25, 70
# None of these may keep a warning back, and a brief pause may do so only for as long as it lasts.
HARMLESS = {"lag", "run behind", "reorder", "flood", "bad row", "saturate", "drift", "damp"}
HARMLESS |= {"fill disk", "stall disk", "repeat message"}
PAUSES = {"stall link", "freeze"}
_SPOILS = {"error", "drop", "cut short", "lag"}
# What people must not be told in a warning, and in a watch. `work` is a signal that work may go on.
STOP, BE_READY = {"clear", "work"}, {"clear"}


def findings(layout, steps, record, offered_s, stored, end_s):
    """Yields what went wrong. `offered_s` has when each feed offered each strike."""
    in_order = sorted(record.said, key=lambda one: one[0])
    said = {zone.name: [one for one in in_order if one[2] == zone.name] for zone in layout.zones}
    timeline = Timeline(layout, steps, record.settings)
    dangers = (
        (zone, *span, forbidden, cause)
        for zone, from_s, until_s, forbidden, cause, (kind, at_s) in _dangers(
            layout, steps, record, offered_s
        )
        for span in timeline.dangers(zone, at_s, from_s, until_s, kind)
    )
    for zone, from_s, until_s, forbidden, cause in dangers:
        for time_s, channel, _, word in said[zone][bisect_left(said[zone], (from_s,)) :]:
            if word in forbidden and from_s + LINGERS_S[channel] < time_s < until_s:
                yield f"false clear: {channel} of {zone} at {time_s:.0f} s, after {cause}"
                break
    for step, due_s, path in _warnings_owed(layout, steps, record, offered_s):
        zone = step.target.removeprefix("sky ")
        near = [other for other in steps if _overlap(other, step.at_s - 120, due_s + 5)]
        hidden = timeline.hides(zone, path, step.at_s - 1, due_s + 5)
        if not (hidden or any(_hinders(other, path) for other in near)):
            pauses = (s for s in near if s.target in path and s.kind in PAUSES)
            due_s += 5 + sum(s.lasts_s for s in pauses if s.end_s > due_s - NOTICED_S)
            if "warning" not in words_said(said[zone], "state", step.at_s, due_s):
                yield f"no warning: {zone} by {due_s:.0f} s, after {step}"
    for zone in layout.zones:
        yield from _last_words(layout, zone, said[zone.name], steps, end_s)
    yield from interruptions(layout, steps, timeline, said, end_s)
    yield from _broker_losses(layout, steps, said)
    yield from hours(layout, timeline, said)
    if layout.weather:
        yield from _radar_warnings(layout, steps, said["z0"])
        yield from _days_ahead(record.days_ahead, end_s)
    for hub, time_s, boot, number in sorted(record.acknowledged):
        if hub == "hub" and time_s > max(record.losses, default=0) and stored[boot, number] != 1:
            times = stored[boot, number]
            yield f"acknowledged and stored {times} times: message {number} of {boot}"
            break


def _warnings_owed(layout, steps, record, offered_s):
    """Each danger, when it was reported, and the parts through which its warning must pass."""
    for strike, step in record.strikes.items():
        for feed in layout.feeds if step.kind == "strike" else ():
            due_s = offered_s[feed.name].get(strike, math.inf) + _pickup_s(feed)
            # A hold is over once the quickest feed's coverage has passed its end.
            least_s = min(other.delay_s for other in layout.feeds)
            if due_s < step.at_s + layout.dwell_s + least_s + 50 * (feed.delay_s == least_s):
                path = dict.fromkeys(("hub", "broker", f"broker {feed.only_on}"))
                yield step, due_s, path | {f"feed {feed.name}": feed}
    for name, (zone, cadence_s) in layout.stations.items():
        path = dict.fromkeys(("hub", "broker", f"station {name}", f"mill {name}"))
        for step in steps:
            if cadence_s and (step.kind, step.target) == ("field", f"sky {zone.name}"):
                yield step, step.at_s + cadence_s + NOTICED_S, path


def _broker_losses(layout, steps, said):
    """A clear zone and its relay stay so while one of two brokers is in trouble."""
    needed = {f"broker {feed.only_on}" for feed in layout.feeds}
    spare = [s for s in steps if s.target.startswith("broker ") and s.target not in needed]
    lag_s = max((feed.delay_s + 2 * feed.every_s for feed in layout.feeds), default=0)
    others = set(steps) - set(spare)
    for step in spare:
        until_s = step.end_s + 20
        if any(_overlap(other, step.at_s - lag_s - 120, until_s) for other in others):
            continue
        for zone in layout.zones:
            heard = said[zone.name]
            if words_said(heard, "state", step.at_s - 12, step.at_s) != {"clear"}:
                continue
            on_s = [s for s, by, *_ in heard if by == "relay" and step.at_s - 2 <= s <= until_s]
            dropped = on_s and max(b - a for a, b in itertools.pairwise([*on_s, until_s])) > 2
            if dropped or words_said(heard, "state", step.at_s, until_s) != {"clear"}:
                yield f"interrupted: {zone.name} by {step}"


def _radar_warnings(layout, steps, said):
    """A frame comes every two minutes, two minutes late. Feed and forecast each add 10 s."""
    wanted = {"warning"} if layout.zones[0].forecast_warns else {"watch", "warning"}
    path = dict.fromkeys(("hub", "broker", "weather mrms-aloft"))
    for step in steps if "mrms-aloft" in layout.weather else ():
        due_s = step.at_s + 260 + 2 * NOTICED_S
        # A file that failed is asked for again after as long as it has been failing.
        mended = [s for s in steps if s.target == "weather mrms-aloft" and s.kind in _SPOILS]
        mended = [s for s in mended if s.end_s + s.lasts_s + 30 < due_s and not s.brief]
        near = (s for s in steps if _overlap(s, step.at_s - RETRY_S, due_s) and s not in mended)
        owed = step.kind == "core" and not any(_holds_up_radar(other, path) for other in near)
        if owed and not wanted & words_said(said, "state", step.at_s, due_s):
            yield f"no warning: z0 by {due_s:.0f} s, after {step}"


def _holds_up_radar(step, path):
    if step.kind in ("pause", "kill") and step.target.startswith(("feed", "weather")):
        return True
    # Frames pass through the disk.
    harmless = step.kind in ("page", "repeat message") or (step.brief and step.kind in PAUSES)
    return step.target in path and not harmless


def _days_ahead(days, end_s):
    """The hour that every source calls stormy is never said to be calm, and is told in the end."""
    middle_s = EPOCH_S + STORMY_FROM_S + 1800
    risks = [
        (time_s, hour["risk"])
        for time_s, hours in days
        for hour in hours
        if 0 <= middle_s - datetime.fromisoformat(hour["start"]).timestamp() < 3600
    ]
    for time_s in [time_s for time_s, risk in risks if risk == "unlikely"][:1]:
        yield f"false calm: the day ahead at {time_s:.0f} s"
    if not any(time_s > end_s - 30 and risk == "likely" for time_s, risk in risks):
        yield "never foresees: the day ahead"


def _dangers(layout, steps, record, offered_s):
    """Each zone, from when to when it must not be told which words, why, and its kind and time."""
    dwell_s = layout.dwell_s
    for strike, step in record.strikes.items():
        known_s = 0.0
        for feed in layout.feeds:
            offer_s = offered_s[feed.name].get(strike, math.inf)
            slow = any(
                s.kind in ("hang", "pause", "freeze") and _overlap(s, offer_s - 30, offer_s + 30)
                for s in steps
                if not s.brief
            )
            overdue_s = step.at_s + feed.delay_s + 1.5 * feed.every_s + 62
            known_s = max(known_s, min(overdue_s, offer_s + _pickup_s(feed) + slow * TIMEOUT_S))
        words = STOP if step.kind == "strike" else BE_READY
        zone, until_s = step.target.removeprefix("sky "), step.at_s + dwell_s - SKEW_S
        yield zone, known_s, until_s, words, step, (step.kind, step.at_s)
    for zone in layout.zones:
        for step in steps:
            if step.kind == "field" and step.target == f"sky {zone.name}":
                cadence_s = max(zone.mills)
                known_s = step.at_s + max(10, 3 * cadence_s) + 3
                until_s = step.end_s - cadence_s + dwell_s - 2
                yield zone.name, known_s, until_s, STOP, step, (step.kind, step.at_s)
        for time_s in (time_s for time_s, where in record.forecasts if where == zone.name):
            # A forecast that is lost before it is stored or heard is made again if it still holds.
            if not any(
                s.target == "hub" and not s.brief and _overlap(s, time_s - 20, time_s + NOTICED_S)
                for s in steps
            ):
                words = STOP if zone.forecast_warns else BE_READY
                yield (
                    zone.name,
                    time_s + 1,
                    time_s + dwell_s - 1,
                    words,
                    f"a forecast at {time_s:.0f} s",
                    ("forecast", time_s),
                )
        for time_s, _, where, action in record.actions:
            if where in (None, zone.name) and action.kind == "thunder_heard":
                cause = f"thunder at {time_s:.0f} s"
                yield zone.name, time_s, time_s + dwell_s - 1, STOP, cause, ("thunder", time_s)
            elif where in (None, zone.name) and action.kind == "hold":
                until_s = _hold_ends_s(zone.name, time_s, action, record, steps, dwell_s)
                cause = f"{action.by}'s hold at {time_s:.0f} s"
                yield zone.name, time_s, until_s - 1, STOP, cause, ("hold", time_s)


def _hold_ends_s(zone, time_s, hold, record, steps, dwell_s):
    """A hold that no hub could keep on disk is owed only the dwell that follows any loss."""
    ends_s = [time_s + hold.duration_s, *(s + dwell_s for s in record.losses if s >= time_s)]
    for later_s, _, where, action in record.actions:
        if (action.kind, action.by) == ("release", hold.by) and where in (None, zone):
            ends_s += [later_s] * (later_s >= time_s)
    for step in steps:
        unsaved = step.kind in ("fill disk", "stall disk") and _overlap(
            step, time_s - 1, time_s + 2
        )
        if step.target == "hub" and (
            unsaved or (step.kind == "rival" and step.end_s > time_s - 20)
        ):
            ends_s.append(max(time_s, step.at_s) + dwell_s)
    return min(ends_s)


def _last_words(layout, zone, said, steps, end_s):
    """Nobody is left with an all-clear in a warning, and in the end everybody gets one."""
    last, warned_s = {}, None
    excuses = [s for s in steps if s.is_fault and not (s.brief and s.kind in HARMLESS | PAUSES)]
    for time_s, channel, _, word in said:
        if channel == "state":
            warned_s = (warned_s or time_s) if word == "warning" else None
            settled = warned_s and time_s - warned_s > RETRY_S
            sounds = is_open(layout, time_s - RETRY_S, time_s)
            for told in ("notice", *["siren"] * sounds) if settled else ():
                path = ("hub", "broker", "webhook" if told == "notice" else f"siren {zone.name}")
                if last.get(told) == "clear" and not any(
                    s.target in path and _overlap(s, time_s - RETRY_S - 20, time_s) for s in excuses
                ):
                    yield f"left with an all-clear: {told} of {zone.name} at {time_s:.0f} s"
                    return
        last[channel] = word
    for channel in ("state", "controller", *["relay"] * zone.relay):
        wanted = "work" if channel == "relay" and not zone.trips_on_watch else "clear"
        if wanted not in words_said(said, channel, end_s - 10, end_s):
            yield f"never clears: {channel} of {zone.name}"
    for channel in ("notice", "siren"):
        # A recipient or a siren whose record was lost is not known to be waiting.
        forgotten = any(step.kind in ("damage files", "fill disk") for step in steps)
        if last.get(channel, "clear") != "clear" and not (forgotten and channel == "siren"):
            yield f"never clears: {channel} of {zone.name}"


def _pickup_s(feed):
    pause_s = {"url": feed.every_s / 2, "ranged url": feed.every_s / 2, "goes": 5}
    pause_s |= {name: between_s for name, (*_, between_s) in PROVIDERS.items()}
    return NOTICED_S + pause_s.get(feed.transport, 2)


def _hinders(step, path):
    if step.kind == "take out" or (step.kind in ("pause", "kill") and "feed" in step.target):
        return True
    if step.target not in path or (step.brief and step.kind in PAUSES):
        return False
    if step.kind == "page":
        return path[step.target].transport not in ("url", "ranged url", *PROVIDERS)
    return step.kind not in HARMLESS


def _overlap(step, from_s, until_s):
    """A broker that restarts with old state does so up to a minute after its step."""
    return step.at_s <= until_s and step.end_s + 60 * step.target.startswith("broker") >= from_s
