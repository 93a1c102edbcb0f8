"""When the horn sounds and the strobe flashes. It follows state, so it can miss no event."""

import math
from dataclasses import dataclass

from fulmen_core.alerts import Level, ZoneState
from fulmen_core.follower import is_safe
from fulmen_core.siren import Signal

# Each blast's start and end, in seconds.
PATTERNS: dict[Signal, tuple[tuple[float, float], ...]] = {
    "alarm": ((0, 15),),
    "drill": ((0, 15),),
    "all_clear": ((0, 5), (7, 12), (14, 19)),
}
# Quiet before an all-clear, so that it cannot run into the blast before it.
PAUSE_S = 5.0
# Marks an alarm whose blast was begun and not finished. It must be sounded again, and followed by
# an all-clear.
UNFINISHED = "unfinished"


@dataclass(frozen=True, slots=True)
class Playing:
    signal: Signal
    began_s: float
    alarm: str | None


class Horn:
    """`sheltering` names the alarm that people last heard, until they have heard the all-clear."""

    def __init__(self, sounds_on: Level, drills: bool, sheltering: str | None = None) -> None:
        self._sounds_on, self._drills = sounds_on, drills
        self.sheltering = sheltering
        self.playing: Playing | None = None
        self.withheld: Playing | None = None
        self._quiet_s = -math.inf

    def announce_again(self) -> None:
        """Sounds a running alarm once more, for people who have come since it was first heard."""
        if self.sheltering and not self.playing:
            self.sheltering = UNFINISHED

    def step(
        self, state: ZoneState | None, now_s: float, outside_hours: bool = False
    ) -> tuple[bool, bool]:
        """Whether the horn and the strobe are on.

        Outside its hours the horn begins nothing, but it sees people who heard it through to the
        all-clear.
        """
        signal, alarm = self._alarm_in(state)
        if alarm and outside_hours and not self.sheltering:
            self.withheld, alarm = self.withheld or Playing(signal, now_s, alarm), None
        elif state:
            self.withheld = None
        earned = state is not None and alarm is None and is_safe(state.level, state.covered)
        if playing := self.playing:
            if playing.signal == "all_clear" and not earned:
                self.playing, self._quiet_s = None, now_s
            elif now_s - playing.began_s >= PATTERNS[playing.signal][-1][1]:
                self.playing, self._quiet_s, self.sheltering = None, now_s, playing.alarm
        if alarm and alarm != (self.playing.alarm if self.playing else self.sheltering):
            self.playing, self.sheltering = Playing(signal, now_s, alarm), UNFINISHED
        elif earned and self.sheltering and not self.playing and now_s - self._quiet_s >= PAUSE_S:
            self.playing = Playing("all_clear", now_s, None)
        playing = self.playing
        horn = playing is not None and any(
            start_s <= now_s - playing.began_s < end_s
            for start_s, end_s in PATTERNS[playing.signal]
        )
        calm = state is not None and is_safe(state.level, state.covered, trips_on=self._sounds_on)
        released = not self.sheltering or (playing is not None and playing.signal == "all_clear")
        return horn, not (calm and released and not self.withheld)

    def _alarm_in(self, state: ZoneState | None) -> tuple[Signal, str | None]:
        heard = self.playing.alarm if self.playing else self.sheltering
        if state and state.level.is_alarm:
            if state.level is Level.WATCH and heard and heard.startswith(Level.WARNING):
                # People are inside already, and the same blast would tell them nothing.
                return "alarm", heard
            # People who did not hear a warning must shelter until its all-clear too.
            missed = state.sheltering and heard in (None, UNFINISHED)
            if missed or state.level.rank >= self._sounds_on.rank:
                return "alarm", f"{state.level} {state.since.timestamp()}"
        drill = state.drill if state and self._drills else None
        if drill and drill.level.rank >= self._sounds_on.rank:
            return "drill", f"drill {drill.until.timestamp()}"
        return "alarm", None
