"""Judging what changes of settings and schedules did, by the truth alone."""

import itertools
import math

from support.simulation.changes import (
    BLINDING,
    LENGTHEN,
    LONGER_S,
    WIDEN,
    source_removed,
    zones_changed,
)

# A hub has had this long to hear of a danger that was due, and to store it.
_HEARD_S = 10
_ANNOUNCED_S = 20
_BRIEF_AND_HARMLESS = {"stall link", "freeze", "stall disk", "repeat message"}


class Timeline:
    """When each change was in force. `taken` has (time, hub, its changes or None if it ended)."""

    def __init__(self, layout, steps, taken):
        self._layout, self._steps, self.taken = layout, steps, sorted(taken, key=lambda one: one[0])
        self._eras, running = [], {}
        for (from_s, hub, changes), (until_s, *_) in itertools.pairwise([*self.taken, (math.inf,)]):
            running[hub] = changes
            self._eras.append(
                (from_s, until_s, [one for one in running.values() if one is not None])
            )

    def spans(self, zone, needed=None, blinding=BLINDING):
        """When every hub's settings for the zone had the `needed` change and no blinding one."""
        found = []
        for from_s, until_s, settings in self._eras:
            kinds = [
                {one.kind for one in changes if zone in zones_changed(self._layout, one)}
                for changes in settings
            ]
            if all(needed in {*own, None} and not own.intersection(blinding) for own in kinds):
                joins = found and found[-1][1] == from_s
                found.append((found.pop()[0] if joins else from_s, until_s))
        return found

    def dangers(self, zone, at_s, from_s, until_s, kind):
        """The parts of a danger's time in which it is one, by the settings then in force.

        A hold that had begun runs to its end, whatever the settings become.
        """
        measured = kind in ("strike", "near strike", "far strike", "field")
        needs = [(WIDEN if kind == "far strike" else None, until_s)]
        needs += [(LENGTHEN, until_s + LONGER_S)] * (kind not in ("far strike", "hold", "forecast"))
        for needed, end_s in needs:
            if not (measured or needed):
                yield from_s, end_s
                continue
            for begun_s, ended_s in self.spans(zone, needed, BLINDING if measured else ()):
                # A field goes on, and a zone that has looked away sees no more of it.
                last_s = max(from_s, until_s - self._layout.dwell_s + 35 * (kind == "field"))
                held = begun_s < at_s - _HEARD_S and last_s + _HEARD_S < ended_s
                held = held and not self.troubled(at_s - 120, ended_s)
                yield max(from_s, begun_s), end_s if held else min(end_s, ended_s)

    def hides(self, zone, path, from_s, until_s):
        """Whether the zone looked away at some time, or a source on the path was not listed."""
        seeing = any(a <= from_s and until_s <= b for a, b in self.spans(zone))
        gone = {
            source_removed(self._layout, step)
            for begun_s, ended_s, settings in self._eras
            if begun_s <= until_s and ended_s >= from_s
            for step in itertools.chain(*settings)
        }
        return not seeing or any(part.partition(" ")[2] in gone for part in path)

    def troubled(self, from_s, until_s):
        return any(
            (step.is_fault or step.kind == "take out")
            and not (step.brief and step.kind in _BRIEF_AND_HARMLESS)
            and step.at_s <= until_s
            and step.end_s + 60 >= from_s
            for step in self._steps
        )


def interruptions(layout, steps, timeline, said, end_s):
    """A clear zone stays so through each change that does not touch it, and each turn of hours."""
    lag_s = max((feed.delay_s + 2 * feed.every_s for feed in layout.feeds), default=0)
    moments = [time_s for time_s, hub, _ in timeline.taken[1:] if hub == "hub"]
    for time_s in [*moments, *itertools.chain(*layout.open_spans)]:
        from_s, until_s = time_s - lag_s - 120, time_s + lag_s + 30
        near = [s for s in steps if s.at_s <= until_s and s.end_s + 2 >= from_s - layout.dwell_s]
        # A source can stand in only if nothing has ever been wrong with it.
        removes = any(source_removed(layout, step) for step in near if step.target == "admin")
        if time_s > end_s - 30 or timeline.troubled(0 if removes else from_s, until_s):
            continue
        for zone in layout.zones:
            touched = any(
                zone.name in zones_changed(layout, step)
                if step.target == "admin"
                else step.target.startswith(("sky ", "operator "))
                for step in near
            )
            before = words_said(said[zone.name], "state", time_s - 12, time_s - 0.01)
            after = words_said(said[zone.name], "state", time_s - 0.01, until_s)
            if not touched and before == {"clear"} and after - before:
                yield f"interrupted: state of {zone.name} after {time_s:.0f} s"
            watched = [s for s, channel, *_ in said[zone.name] if channel == "relay"]
            watched = [s for s in watched if time_s - 12 <= s <= time_s + 20]
            on = watched and watched[0] < time_s - 10 and not touched and before == {"clear"}
            if on and max(b - a for a, b in itertools.pairwise([*watched, time_s + 20])) > 4:
                yield f"interrupted: relay of {zone.name} after {time_s:.0f} s"


def hours(layout, timeline, said):
    """A warning that is running when hours begin is announced, and none begins outside them."""
    for zone in layout.zones if layout.hours else ():
        heard = said[zone.name]
        for start_s, _ in layout.open_spans:
            from_s, until_s = start_s - _ANNOUNCED_S, start_s + _ANNOUNCED_S
            running = words_said(heard, "state", from_s, until_s) == {"warning"}
            if not running or timeline.troubled(from_s - 60, until_s):
                continue
            if timeline.hides(zone.name, (), from_s - 60, until_s):
                continue
            # A horn that is already sounding when hours begin does not start again.
            for channel, early_s in [("shift", 1), *[("siren", 16)] * zone.siren]:
                if "warning" not in words_said(heard, channel, start_s - early_s, until_s):
                    yield f"not announced: {channel} of {zone.name} at {start_s:.0f} s"
        last = "clear"
        for time_s, _, _, word in (one for one in heard if one[1] == "shift"):
            shut = not any(a - 1 <= time_s <= b + _ANNOUNCED_S for a, b in layout.open_spans)
            if shut and last == "clear" != word and not timeline.troubled(0, time_s):
                yield f"told outside hours: shift of {zone.name} at {time_s:.0f} s"
            last = word


def is_open(layout, from_s, until_s):
    return not layout.hours or any(a <= from_s and until_s <= b for a, b in layout.open_spans)


def words_said(said, channel, from_s, until_s):
    return {word for s, heard, _, word in said if heard == channel and from_s <= s <= until_s}
