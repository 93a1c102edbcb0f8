"""What a change of settings would do to a running site, in sentences for whoever makes it."""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from fulmen_core import topics
from fulmen_core.alerts import Level
from fulmen_core.rules.coverage import SourceCoverage
from fulmen_core.rules.inputs import Covering
from fulmen_core.rules.site import Rules
from fulmen_core.rules.zone import ZoneRules
from fulmen_hub.decide.changes.evidence_log import reach_s
from fulmen_hub.decide.changes.old_topics import OLD_NAME_S
from fulmen_hub.decide.changes.reconfiguration import is_judged_again
from fulmen_hub.decide.changes.sights import Sights
from fulmen_hub.decide.changes.succession import Succession
from fulmen_hub.messages.notice import in_words
from fulmen_hub.messages.view import View
from fulmen_hub.settings.hub import HubConfig

# In the order in which they are listed: what costs most comes first.
Kind = Literal[
    "uncovered", "waits", "removed", "holds", "judged", "covered", "requires", "topic", "kept"
]
_SOURCES = {Covering.MILLS: "mills", Covering.STRIKES: "a strike feed"}
_MOST_NAMED = 5
_LATER_S = 86_400.0


@dataclass(frozen=True, slots=True)
class Effect:
    """`zones` go by their new names. `wait_s` is about how long those that wait cannot be clear."""

    kind: Kind
    zones: tuple[str, ...]
    text: str
    wait_s: float | None = None


@dataclass(frozen=True, slots=True)
class _Finding:
    """About one zone. Its `text` follows the names of all the zones that share it."""

    kind: Kind
    text: str
    wait_s: float | None = None


@dataclass(frozen=True, slots=True)
class _Prospect:
    """`wait_s` is 0 for a zone that is covered, and None for one with no coverage at all."""

    rules: ZoneRules
    judged_again: bool
    wait_s: float | None
    because: str


def effects_of(config: HubConfig, view: View) -> list[Effect]:
    """What taking `config` would do at the moment of `view`."""
    change = Succession(view.past.saved, config.zones)
    running = _prospects(view.config, Succession(view.past.saved, view.config.zones), view)
    titles = {zone.name: zone.title or zone.name for zone in (*view.config.zones, *config.zones)}
    found = defaultdict[_Finding, list[str]](list)
    for name, after in _prospects(config, change, view).items():
        before = running.get(change.old_names.get(name, ""))
        for finding in (*_levels(before, after), *_requirements(before, after)):
            found[finding].append(name)
    for name, finding in (*_holds(change, titles), *_topics(change, config.site)):
        found[finding].append(name)
    effects = [
        Effect(one.kind, tuple(names), _said(one.text, [titles[k] for k in names]), one.wait_s)
        for one, names in found.items()
    ]
    return sorted(effects, key=lambda effect: get_args(Kind).index(effect.kind))


def _prospects(config: HubConfig, change: Succession, view: View) -> dict[str, _Prospect]:
    past, now_s = view.past, view.now.mono_s
    rules, sights = Rules(config.zones, config.sources), Sights(config)
    sights.follow(past.saved.sights, now_s)
    sights.begin(now_s)
    change.carry_waits(rules.zones, now_s)
    present = {name: past.coverage.get(name, SourceCoverage()) for name in rules.log.histories}
    later = {name: _carried_on(history, now_s) for name, history in present.items()}
    running = {zone.name: zone for zone in view.config.zones}
    prospects = {}
    for name, one in rules.zones.items():
        before = running.get(change.old_names.get(name, ""))
        seen_s, kept_s = one.evidence_since_s, past.evidence_since_s
        if again := not before or is_judged_again(one.zone, before, seen_s, kept_s, now_s):
            one.evidence_since_s = min(seen_s, reach_s(one.zone, kept_s, now_s))
        rules.log.histories = present
        now_run = one.current_run(now_s)
        one.counts_since_s = {k: era.until_s for k, era in sights.blind(one.zone).items()}
        one.review(now_s, may_fall=True)
        wait_s = 0.0 if one.covered else None
        because = "" if one.covered else _lacking(one, present, past.coverage, now_s)
        rules.log.histories = later
        if not one.covered and now_run and (run := one.current_run(now_s + _LATER_S)):
            wait_s = max(1.0, run.since_s + one.zone.dwell_s - now_run.through_s)
            because = one.began_because(run) or "its coverage began less than a dwell ago"
        prospects[name] = _Prospect(one, again, wait_s, because)
    return prospects


def _lacking(
    rules: ZoneRules, present: Mapping[str, SourceCoverage], known: Container[str], now_s: float
) -> str:
    """Why a zone is not covered."""
    idle = [team for _, team in rules.teams if all(present[k].problem(now_s) for k in team)]
    new = [[name for name in team if name not in known] for team in idle]
    if idle and all(new):
        names, minutes = " and ".join(dict.fromkeys(one[0] for one in new)), rules.zone.dwell_s / 60
        return f"no all-clear until there are {minutes:g} min of coverage from {names}"
    return f"no coverage, so no all-clear. {rules.coverage_reasons(Level.UNKNOWN, True)[0].text}"


def _carried_on(history: SourceCoverage, now_s: float) -> SourceCoverage:
    """The source's coverage a day from now, if it goes on as it is."""
    if history.problem(now_s):
        return history
    intervals = [*history.intervals[:-1], (history.intervals[-1][0], now_s + _LATER_S)]
    return replace(history, intervals=intervals, due_s=math.inf)


def _levels(before: _Prospect | None, after: _Prospect) -> Iterator[_Finding]:
    if after.judged_again:
        again, wait = "again " if before else "", ", with no wait" if after.wait_s == 0 else ""
        text = f"judged {again}from the stored evidence{wait}. That may raise the level at once."
        yield _Finding("judged", text)
    same_lack = after.wait_s is not None or (before and before.because == after.because)
    if before and before.wait_s == after.wait_s and same_lack:
        if not after.judged_again:
            yield _Finding("kept", "no change of level or coverage.")
    elif after.wait_s is None:
        yield _Finding("uncovered", f"{after.because}.")
    elif after.wait_s:
        minutes = math.ceil(after.wait_s / 60)
        text = f"no all-clear for about {minutes} min, because {after.because}."
        yield _Finding("waits", text, 60.0 * minutes)
    else:
        yield _Finding("covered", "covered at once, and clear unless something holds it.")


def _requirements(before: _Prospect | None, after: _Prospect) -> Iterator[_Finding]:
    if before is None:
        return
    required = " and ".join(_SOURCES[kind] for kind in after.rules.requires)
    if (awaited := after.rules.awaited) and not before.rules.awaited:
        new = _SOURCES[awaited[0][0]]
        if all(team for _, team in awaited):
            text = f"will need {new} too, once that coverage has lasted a whole dwell"
        else:
            text = f"still needs only {required}, since {new} would not cover all of it"
        yield _Finding("requires", f"an all-clear {text}.")
    elif set(after.rules.requires) < set(before.rules.requires):
        yield _Finding("requires", f"an all-clear will need only {required}.")


def _holds(change: Succession, titles: Mapping[str, str]) -> Iterator[tuple[str, _Finding]]:
    told = set()
    for old, heir, holds in change.passing_holds():
        level = max((hold.level for hold in holds), key=lambda level: level.rank)
        text = f"takes on the {level} of {titles.get(old, old)}."
        if old == change.old_names.get(heir):
            text = f"the running {level} carries on to its end."
        if (heir, level) not in told:
            told.add((heir, level))
            yield heir, _Finding("holds", text)


def _topics(change: Succession, site: str) -> Iterator[tuple[str, _Finding]]:
    for old, key in change.saved_ids.items():
        name, topic = change.names.get(key), topics.zone(site, old, "state")
        taken = f"Sirens and other consumers of {topic} will hear another zone, now named {old}"
        if name is None:
            alarm = "keeps its alarm until the holds run out, then " * bool(
                change.saved.zones[old].holds
            )
            ends = (
                f"{topic} {alarm}says unknown and falls silent, with no all-clear for its sirens."
                " A strobe that follows it stays on, and a relay off, until you install it again"
                " for another zone"
            )
            yield old, _Finding("removed", f"removed. {taken if old in change.ids else ends}.")
        elif name != old:
            stays = (
                f"{topic} works for {OLD_NAME_S / 86_400:g} more days: change its sirens,"
                " relays and other consumers before then"
            )
            moved = f"now published on {topics.zone(site, name, 'state')}"
            yield name, _Finding("topic", f"{moved}. {taken if old in change.ids else stays}.")


def _said(text: str, titles: Sequence[str]) -> str:
    named = list(titles[:_MOST_NAMED])
    if others := len(titles) - len(named):
        named.append(f"{others} more")
    return f"{in_words(named)}: {text}"
