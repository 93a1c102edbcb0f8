"""What a subscriber heard, worked out from the published states and their lifetimes alone.

It shares no code with the hub. It looks at the middle of each stretch in which nothing can change.
"""

import itertools
import json
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

ALARMS = ("watch", "warning")


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


@dataclass(frozen=True)
class Stretch:
    start_s: float
    end_s: float
    state: dict | None

    @property
    def level(self):
        return self.state["level"] if self.state else "unknown"


class Subscriber:
    """Zones are known by `east_km`. It is told of each change of name, and follows it."""

    def __init__(self, site):
        self._settings, self._end_s = site.settings, site.now_s
        self._heard = defaultdict(list)
        edges_s = {site.now_s, *(time_s for time_s, _ in site.settings)}
        for time_s, payload in site.heard:
            state = json.loads(payload)
            if (key := self.key_of(state["zone"], time_s)) is not None:
                self._heard[key].append((time_s, state))
                edges_s |= {time_s, min(site.now_s, seconds(state["valid_until"]))}
        self._edges_s = sorted(edges_s)

    def zones_at(self, time_s):
        zones = next((zones for at_s, zones in reversed(self._settings) if at_s <= time_s), ())
        return {zone.east_km: zone for zone in zones}

    def key_of(self, name, time_s):
        """A zone's last state under its old name may come in the instant of the change."""
        zones = *self.zones_at(time_s).values(), *self.zones_at(time_s - 0.1).values()
        return next((zone.east_km for zone in zones if zone.name == name), None)

    def zones_in(self, start_s, end_s):
        """Each as it last was."""
        times_s = [start_s, *(at_s for at_s, _ in self._settings if start_s < at_s < end_s)]
        return {key: zone for time_s in times_s for key, zone in self.zones_at(time_s).items()}

    def state(self, key, time_s):
        heard = self._heard[key]
        index = bisect_right(heard, time_s, key=lambda one: one[0])
        state = heard[index - 1][1] if index else None
        return state if state and time_s < seconds(state["valid_until"]) else None

    def stretches(self, key):
        for start_s, end_s in itertools.pairwise(self._edges_s):
            if key in self.zones_at(middle_s := (start_s + end_s) / 2):
                yield Stretch(start_s, end_s, self.state(key, middle_s))

    def totals(self, key, start_s, end_s):
        found, stopped = Counter(), False
        for one in self.stretches(key):
            length_s = max(0, min(one.end_s, end_s) - max(one.start_s, start_s))
            found[one.level] += length_s
            if one.level == "unknown" or not one.state["covered"]:
                found["blind_s"] += length_s
            if one.state is None:
                found["silent_s"] += length_s
                continue
            found["stopped_s"] += length_s * one.state["sheltering"]
            if one.state["sheltering"] and not stopped and start_s <= one.start_s < end_s:
                found["stops"] += 1
            stopped = one.state["sheltering"]
        return found

    def changes(self, key):
        """Each time at which a state brought another level."""
        pairs = itertools.pairwise(self.stretches(key))
        return [(b.start_s, b.level) for a, b in pairs if b.state and a.level != b.level]

    def storms(self, longest_break_s):
        """Starts and ends. The end is None while an alarm is on."""
        alarms = []
        for key in self._heard:
            spoken = [one for one in self.stretches(key) if one.state]
            for one, after in itertools.zip_longest(spoken, spoken[1:]):
                on = (
                    after and after.level in ALARMS and after.start_s - one.end_s <= longest_break_s
                )
                if one.level in ALARMS:
                    alarms.append((one.start_s, after.start_s if on else one.end_s))
        storms = []
        for start_s, end_s in sorted(alarms):
            if storms and start_s <= storms[-1][1]:
                storms[-1][1] = max(storms[-1][1], end_s)
            else:
                storms.append([start_s, end_s])
        return [(start_s, None if end_s == self._end_s else end_s) for start_s, end_s in storms]
