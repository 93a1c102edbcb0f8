"""Noting for the record what subscribers hear.

The hub is a subscriber too. A state counts once the broker has sent it back, and lasts until its
lifetime is over or another replaces it.
"""

import math
import secrets
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from fulmen_core.alerts import STATE_LIFETIME_S, ZoneState
from fulmen_core.clock import Instant
from fulmen_hub.decide.site import Site
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import UNREAD_S, SiteInput
from fulmen_hub.messages.record import (
    CoverageChange,
    Heard,
    LevelChange,
    RecordUpdate,
    Run,
    SetupChange,
    Silence,
    StateChange,
)
from fulmen_hub.messages.step import StepResult
from fulmen_hub.runtime.rivals import Echo

# In a storm a reason's figures change with every state. They are noted this often at most.
FIGURES_EVERY_S = 30.0
# A state that comes back later than this is dated by its return.
PROMPT_S = 1.0
CLOCK_STEP_S = 2.0


@dataclass(frozen=True, slots=True)
class _Sent:
    zone: str
    state: ZoneState
    now: Instant
    expires_s: float
    """True monotonic time."""


class Recorder:
    """Only the step's thread calls it. It does no input or output."""

    def __init__(self) -> None:
        self._now = self._real = Instant(0.0, 0.0)
        self._run = _run_from(0.0)
        self._update = RecordUpdate()
        # The first step, by the hub's clock and by true time.
        self._first: tuple[Instant, Instant] | None = None
        self._ids: Mapping[str, str] = {}
        self._restored = False
        # When the settings took effect, until each zone has been heard or found silent.
        self._set_up: tuple[Instant, Instant] | None = None
        # By the zone's name and the true time of the step.
        self._awaited: OrderedDict[tuple[str, float], _Sent] = OrderedDict()
        # By the zone's id, the next to expire first.
        self._valid: OrderedDict[str, _Sent] = OrderedDict()
        self._levels: dict[str, LevelChange] = {}
        self._states: dict[str, StateChange] = {}
        self._coverage: dict[str, CoverageChange] = {}

    @property
    def settled(self) -> bool:
        """Whether every state that was sent has come back, or is known to be lost."""
        return not self._awaited

    def note_inputs(self, inputs: Iterable[SiteInput]) -> None:
        for item in inputs:
            if isinstance(item, ZoneState):
                self._update.retained.append(item)
            elif isinstance(item, Checkpoint) and item.forgotten:
                self._run = replace(self._run, note=item.forgotten)

    def step(
        self,
        site: Site,
        result: StepResult,
        real: Instant,
        sent: Iterable[ZoneState],
        echoes: Iterable[Echo],
        fenced: bool,
    ) -> None:
        """`fenced` is true while the hub has its broker, but may not publish."""
        first = self._first is None
        if first:
            self._now, self._real = self._first = result.now, real
            self._run = replace(_run_from(result.now.wall_s), note=self._run.note)
        now, before = result.now, self._now
        cause = Silence.NOT_LEADING if fenced else Silence.BROKER
        if real.mono_s - self._real.mono_s > UNREAD_S:
            cause = Silence.STALLED
            self._note_stall(min(before.wall_s + UNREAD_S, before.wall_of(now.mono_s)))
        # This step's own states may be back already.
        others = self._hear(echoes, real, cause)
        self._note_unheard(real, cause)
        self._now, self._real = now, real
        stepped = abs(now.wall_s - before.wall_of(now.mono_s)) > CLOCK_STEP_S
        if stepped:
            self._follow_clock(before.wall_of(now.mono_s))
        if site.restored and not self._restored:
            self._restored = True
            self._settle_ids(result.zone_ids)
        changed = first or stepped or result.settings is not None
        if changed:
            self._note_setup(site, result.zone_ids)
        if changed or result.events or math.floor(now.mono_s) > before.mono_s:
            self._note_coverage(site)
        for state in sent:
            expires_s = real.mono_s + STATE_LIFETIME_S
            self._awaited[state.zone, real.mono_s] = _Sent(
                self._ids[state.zone], state, now, expires_s
            )
        self._hear(others, real, cause)

    def close(self, echoes: Iterable[Echo]) -> None:
        """Ends the run in order. The last states stay valid for the rest of their lifetimes."""
        self._hear(echoes, self._real, Silence.BROKER)
        in_doubt = {sent.zone for sent in self._awaited.values()}
        for zone in self._valid.keys() - in_doubt:
            self._lapse(self._valid[zone], Silence.STOPPED)
        self._run = replace(self._run, ending=Silence.STOPPED)

    def take(self) -> RecordUpdate:
        """What is new since the last call. Zones' ids are certain once the checkpoint is read."""
        if not (self._first and self._restored):
            return RecordUpdate()
        now, real = self._first
        pace = (self._now.mono_s - now.mono_s) / max(1.0, self._real.mono_s - real.mono_s)
        oldest = next(iter(self._awaited.values()), None)
        through_s = self._dated(oldest.now if oldest else self._now)
        self._run = replace(
            self._run, through_s=max(self._run.through_s, through_s), pace=max(1.0, pace)
        )
        update, self._update = self._update, RecordUpdate()
        update.runs[self._run.key] = self._run
        return update

    def _hear(self, echoes: Iterable[Echo], real: Instant, cause: Silence) -> list[Echo]:
        """Returns the echoes that were not awaited."""
        lost_s, others = real.mono_s, []
        for echo in echoes:
            sent = self._awaited.pop((echo.zone, echo.decided_s), None)
            if sent is None:
                others.append(echo)
            if sent is None or echo.heard_s > sent.expires_s:
                continue
            # A broker keeps the order of messages, so earlier ones will not come now.
            lost_s = max(lost_s, sent.expires_s - PROMPT_S)
            self._expire(echo.heard_s, cause)
            delay_s = echo.heard_s - echo.decided_s
            self._valid[sent.zone] = sent
            self._valid.move_to_end(sent.zone)
            self._note_state(sent, self._dated(sent.now) + (delay_s if delay_s > PROMPT_S else 0))
        self._expire(real.mono_s, cause)
        while self._awaited and next(iter(self._awaited.values())).expires_s < lost_s:
            self._awaited.popitem(last=False)
        return others

    def _expire(self, real_s: float, cause: Silence) -> None:
        while self._valid and next(iter(self._valid.values())).expires_s < real_s:
            self._lapse(self._valid.popitem(last=False)[1], cause)

    def _note_unheard(self, real: Instant, cause: Silence) -> None:
        """Gives the cause for zones that have had no state yet, and so none that could expire."""
        if self._set_up and real.mono_s - self._set_up[1].mono_s > STATE_LIFETIME_S:
            for zone in set(self._ids.values()) - self._levels.keys():
                self._note_level(zone, Heard(silence=cause), self._dated(self._set_up[0]))
            self._set_up = None

    def _lapse(self, sent: _Sent, cause: Silence) -> None:
        expiry_s = self._now.wall_s + sent.expires_s - self._real.mono_s
        self._note_level(sent.zone, Heard(silence=cause), expiry_s)

    def _dated(self, then: Instant) -> float:
        """An earlier step's time, by the clock of this run."""
        wall_s = self._now.wall_of(then.mono_s)
        return then.wall_s if abs(wall_s - then.wall_s) <= CLOCK_STEP_S else wall_s

    def _note_level(self, zone: str, heard: Heard, time_s: float) -> bool:
        """Returns whether that was a change."""
        last = self._levels.get(zone)
        if last and last.heard == heard:
            return False
        time_s = max(time_s, last.time_s if last else self._run.start_s)
        self._levels[zone] = change = LevelChange(self._run.key, time_s, zone, heard)
        self._update.changes.append(change)
        return True

    def _note_state(self, sent: _Sent, time_s: float) -> None:
        zone, state = sent.zone, sent.state
        changed = self._note_level(zone, Heard.of(state), time_s)
        time_s = max(time_s, self._levels[zone].time_s)
        if changed or _worth_noting(self._states[zone], state, time_s):
            self._states[zone] = change = StateChange(self._run.key, time_s, zone, state)
            self._update.changes.append(change)

    def _note_coverage(self, site: Site) -> None:
        now = self._now
        for source, history in site.rules.log.histories.items():
            problem, last = history.problem(now.mono_s), self._coverage.get(source)
            if last and last.problem == problem:
                continue
            reworded = last and last.problem and problem
            if not (last and reworded and now.wall_s - last.time_s < FIGURES_EVERY_S):
                change = CoverageChange(self._run.key, now.wall_s, source, problem)
                self._coverage[source] = change
                self._update.changes.append(change)

    def _note_stall(self, time_s: float) -> None:
        """No source covers for a hub that stands still, and it can say so only afterwards."""
        for source in self._coverage:
            change = CoverageChange(self._run.key, time_s, source, Silence.STALLED.text)
            self._coverage[source] = change
            self._update.changes.append(change)

    def _note_setup(self, site: Site, ids: Mapping[str, str]) -> None:
        self._set_up = self._now, self._real
        self._ids = ids if self._restored else {name: name for name in site.rules.zones}
        sources = {
            name: sorted({source for _, team in rules.teams for source in team})
            for name, rules in site.rules.zones.items()
        }
        self._update.changes.append(
            SetupChange(self._run.key, self._now.wall_s, site.config, self._ids, sources)
        )

    def _settle_ids(self, ids: Mapping[str, str]) -> None:
        """Until the checkpoint was read, each zone's name stood in for its id."""

        def settled(name: str) -> str:
            return ids.get(name, name)

        for index, change in enumerate(self._update.changes):
            if isinstance(change, LevelChange | StateChange):
                self._update.changes[index] = replace(change, zone=settled(change.zone))
            elif isinstance(change, SetupChange):
                self._update.changes[index] = replace(
                    change, ids={name: settled(name) for name in change.ids}
                )
        self._awaited = OrderedDict(
            (key, replace(sent, zone=settled(sent.zone))) for key, sent in self._awaited.items()
        )
        self._valid = OrderedDict(
            (settled(name), replace(sent, zone=settled(name))) for name, sent in self._valid.items()
        )
        self._levels = {settled(name): change for name, change in self._levels.items()}
        self._states = {settled(name): change for name, change in self._states.items()}
        self._ids = ids

    def _follow_clock(self, unstepped_s: float) -> None:
        """Begins a new run, since times only rise within one."""
        ended = replace(self._run, through_s=unstepped_s, ending=Silence.CLOCK)
        self._update.runs[ended.key] = ended
        wall_s = self._now.wall_s
        self._run = _run_from(wall_s)
        self._levels, self._states, self._coverage = {}, {}, {}
        for sent in self._valid.values():
            self._note_state(sent, wall_s)


def _run_from(wall_s: float) -> Run:
    return Run(secrets.token_hex(8), wall_s, wall_s)


def _worth_noting(last: StateChange, state: ZoneState, time_s: float) -> bool:
    if _causes(last.state) != _causes(state):
        return True
    return time_s - last.time_s >= FIGURES_EVERY_S and _figures_differ(last.state, state)


def _causes(state: ZoneState) -> object:
    rules = {(reason.rule, reason.hold, reason.config) for reason in state.reasons}
    return state.zone, state.drill, state.earliest_clear is None, rules


def _figures_differ(one: ZoneState, other: ZoneState) -> bool:
    if [reason.text for reason in one.reasons] != [reason.text for reason in other.reasons]:
        return True
    if one.earliest_clear is None or other.earliest_clear is None:
        return False
    return abs((one.earliest_clear - other.earliest_clear).total_seconds()) > CLOCK_STEP_S
