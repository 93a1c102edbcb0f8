"""Following a zone's state safely, without relying on the wall clock."""

import math

from pydantic import ValidationError

from fulmen_core.alerts import STATE_LIFETIME_S, Level, ZoneState

# A link that stalled delivers its old messages in one burst. After a silence, states must keep
# arriving for this long before any but a warning is believed.
SETTLING_S = 2.0
# How far one broker may lag behind another.
LONGEST_LAG_S = 600.0


class Follower:
    """Silence, a message that cannot be read and a retained `clear` all mean `unknown`.

    With several brokers, give one follower the messages of all, each with its `broker`.
    """

    def __init__(self) -> None:
        self._state: ZoneState | None = None
        self._heard_s = self._resumed_s = -math.inf
        self._seq, self._broker = -1, 0
        # A state with a lower `seq` than another broker's is either late, or the word of a second
        # hub which the first cannot hear. It can make the level worse, and never better.
        self._dissent: ZoneState | None = None
        self._dissent_s = -math.inf

    def hear(self, payload: bytes, retained: bool, now_s: float, broker: int = 0) -> None:
        try:
            state = ZoneState.model_validate_json(payload)
        except ValidationError:
            self._state = None
            return
        if retained and state.level is not Level.WARNING:
            return
        silent_s = now_s - self._heard_s
        if state.seq <= self._seq:
            following = self._state is not None and silent_s <= STATE_LIFETIME_S
            if broker != self._broker and silent_s <= LONGEST_LAG_S:
                if not (following and (retained or state == self._state)):
                    self._dissent, self._dissent_s = state, now_s
                return
            # One broker keeps the order, so after a silence this is a hub that counts anew.
            if following:
                return
        if silent_s > STATE_LIFETIME_S:
            self._resumed_s = now_s
        elif broker != self._broker and self._state and not _carries_on(self._state, state):
            self._dissent, self._dissent_s = self._state, self._heard_s
        self._state, self._heard_s, self._seq, self._broker = state, now_s, state.seq, broker

    def state(self, now_s: float) -> ZoneState | None:
        """The zone's state, or None if it must be treated as unknown."""
        state = self._newest(now_s)
        if (dissent := self._dissent) is None or now_s - self._dissent_s > STATE_LIFETIME_S:
            return state
        if state is None:
            return dissent if dissent.level is Level.WARNING else None
        worse = max(state, dissent, key=lambda one: one.level.rank)
        covered = state.covered and dissent.covered
        sheltering = state.sheltering or dissent.sheltering
        return worse.model_copy(update={"covered": covered, "sheltering": sheltering})

    def _newest(self, now_s: float) -> ZoneState | None:
        if self._state is None or now_s - self._heard_s > STATE_LIFETIME_S:
            return None
        settled = self._heard_s - self._resumed_s >= SETTLING_S
        return self._state if settled or self._state.level is Level.WARNING else None


def _carries_on(before: ZoneState, state: ZoneState) -> bool:
    """Whether one hub can have said both: its level is the same one, or has begun since."""
    same = (state.level, state.since) == (before.level, before.since)
    return same or state.since >= before.issued_at


def is_safe(level: Level, covered: bool, *, trips_on: Level = Level.WATCH) -> bool:
    """Whether people may be outside. With `trips_on` at warning, a watch counts as safe too.

    A watch outranks `unknown` and so can hide it. That is why the zone must also be `covered`.
    """
    tolerated = level is Level.WATCH and trips_on is Level.WARNING
    return covered and (level is Level.CLEAR or tolerated)


def may_work(level: Level, covered: bool, sheltering: bool) -> bool:
    """Work stops at a warning and resumes at the all-clear, as it does by the horn."""
    return is_safe(level, covered, trips_on=Level.WARNING) and not sheltering
