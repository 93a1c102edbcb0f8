"""Made-up spells of weather and mishaps, dense in the cases where a short cut would go wrong."""

import math
import random

from fulmen_core.alerts import Level
from fulmen_core.area import Area
from fulmen_core.rules.inputs import (
    Coverage,
    Covering,
    Evidence,
    EvidenceKind,
    Outage,
    Source,
    Unheard,
)
from fulmen_core.rules.peals import PEALS, ROLLS
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.triggers import Trigger
from fulmen_core.units import MILL_REACH_KM
from support.globe import circle, moved, on_the_edge

HAPPENINGS = ["calm", "strike", "volley", "volley", "hint", "field", "forecast", "operator"]
HAPPENINGS += ["mishap", "restart", "jumble", *["calm"] * 8]
GAPS_S = [0.25, 0.5, 1, 1, 7, 30, 30, 61, 130, 310]
START_S = 10_000.0


class Spell:
    """A site with zones of these shapes. `step` makes the inputs of one step."""

    def __init__(self, origin, shapes, seed):
        self._rng = rng = random.Random(seed)
        self._origin, self.now_s, self._down = origin, START_S, set()
        self.zones = [self._zone(f"z{number}", shape) for number, shape in enumerate(shapes)]
        area = Area.model_validate(circle(origin, rng.choice([45, 90, 3000])))
        self.sources = [Source("net", Covering.STRIKES, area)]
        self.sources += [Source("world", Covering.STRIKES, None)] * rng.randrange(2)
        self.sources += [Source("late", Covering.STRIKES, None, 600)] * rng.randrange(2)
        self._mills = {
            f"m{n}": self._place([MILL_REACH_KM, 2]) for n in range(rng.choice([0, 8, 8]))
        }
        self.sources += [Source(name, Covering.MILLS, at) for name, at in self._mills.items()]
        self._covered_s = {one.name: START_S - rng.choice([0, 500]) for one in self.sources}

    def _zone(self, name, shape):
        pick = self._rng.choice
        warning, watch = pick([(5, 10), (16, 24), (8, 8), (30, 120)])
        keys = {"warning_radius": f"{warning} km", "watch_radius": f"{watch} km"}
        keys |= {"dwell": pick(["1 min", "1 min", "6 min"]), "field_dwell": pick([None, "2 min"])}
        keys |= {"in_cloud": pick([True, False]), "one_sensor_warns": pick([True, False, False])}
        keys |= {"requires": pick([None, None, ["strikes"], ["strikes"], ["mills"]])}
        return Zone.model_validate({"name": name, **shape, **keys})

    def _place(self, rings_km=None, margin_km=0.0):
        """Anywhere about, or just either side of a ring of some zone."""
        rng = self._rng
        if rng.random() < 0.4:
            return moved(self._origin, rng.uniform(-60, 60), rng.uniform(-60, 60))
        zone = rng.choice(self.zones)
        ring_km = rng.choice(rings_km or [zone.warning_radius_km, zone.watch_radius_km])
        past_km = rng.choice([0.0, 0.0, 1e-9, -1e-9, 1e-4, -1e-4, -1.0])
        return on_the_edge(zone, ring_km + margin_km, rng.uniform(0, 2 * math.pi), past_km)

    def _time(self):
        """Times often tie, and some are late or in the future."""
        ages_s = [0, 0, 0, 0.25, 0.25, 0.5, 3, 59, 60, 75, 299.75, 300, 359, 700, -5]
        return self.now_s - self._rng.choice(ages_s)

    def step(self, gap_s, happenings):
        """The inputs, the options of `Rules.step`, and what to do to which zones before it."""
        rng, self._changes = self._rng, []
        self.now_s += gap_s
        inputs = [item for name in happenings for item in getattr(self, f"_{name}")()]
        for name in (one.name for one in self.sources if one.name not in self._down):
            end_s = self.now_s - (20 if name == "late" else 0)
            inputs.append(Coverage(name, self._covered_s[name], end_s, 45))
            self._covered_s[name] = end_s
        options = {"may_fall": rng.random() > 0.1, "unread": rng.random() < 0.1}
        return inputs, options | {"urgent": rng.random() < 0.1}, self._changes

    def _calm(self):
        return []

    def _strike(self, source=None):
        pick = self._rng.choice
        source, margin_km = source or pick(["net", "late"]), pick([0.0, 0.0, 0.5, 8.0])
        yield Evidence(
            source,
            EvidenceKind.STRIKE,
            self._time(),
            place=self._place(margin_km=margin_km),
            uncertainty_km=margin_km,
            sensor="strike feed" if source != "a" else "microphone",
            in_cloud=pick([True, False, False]),
            extent=tuple(self._place(margin_km=margin_km) for _ in range(pick([0, 0, 0, 2]))),
            lag_s=45 if source == "net" else 600,
            model=pick([None, "v1"]) if source == "a" else None,
        )

    def _volley(self):
        source = self._rng.choice(["net", "net", "late", "a"])
        return [one for _ in range(self._rng.choice([3, 18])) for one in self._strike(source)]

    def _jumble(self):
        parts = self._volley(), self._hint(), self._strike(), self._hint(), self._volley()
        return [item for part in parts for item in part]

    def _hint(self):
        pick = self._rng.choice
        sensor = pick(["microphone", "detector", "mill"])
        range_km, margin_km = pick([0.0, 12.0, 70.0]), pick([0.0, 15.0])
        yield Evidence(
            f"a/{sensor}",
            pick([EvidenceKind.HINT] * 3 + [EvidenceKind.STRIKE]),
            self._time(),
            place=self._place(margin_km=range_km + margin_km),
            range_km=range_km,
            uncertainty_km=margin_km,
            sensor=sensor,
            model=pick([None, "v1", "v2"]),
            repeats=pick([PEALS, ROLLS]) if sensor == "microphone" else None,
        )

    def _field(self):
        for name, place in self._mills.items():
            if self._rng.random() < 0.5:
                value = self._rng.choice([1000.0, -1200.0, 4000.0])
                yield Evidence(name, EvidenceKind.FIELD, self._time(), value, place, sensor="mill")

    def _forecast(self):
        pick = self._rng.choice
        kind = pick([kind for kind in EvidenceKind if kind.startswith("forecast")])
        zone = pick([None, "gone", pick(self.zones).name])
        place, margin_km = self._place([MILL_REACH_KM]), MILL_REACH_KM
        yield Evidence("model", kind, self.now_s, 0.5, place, 0.0, margin_km, zone, hold_s=40)

    def _operator(self):
        pick = self._rng.choice
        kind = pick([EvidenceKind.THUNDER_HEARD, EvidenceKind.MANUAL_HOLD, EvidenceKind.RELEASE])
        zone, hold = pick([None, pick(self.zones).name]), pick(["h1", "h2"])
        yield Evidence("pat", kind, self.now_s, pick([20, 200]), zone=zone, hold=hold)

    def _mishap(self):
        name = self._rng.choice(sorted(self._down) * 3 + [one.name for one in self.sources])
        if name in self._down:
            self._down.remove(name)
            # A backlog may fill the gap.
            self._covered_s[name] = self._rng.choice([self._covered_s[name], self.now_s - 30])
            return [Unheard(name, "broker", None)]
        self._down.add(name)
        return self._rng.choice(
            [[], [Outage(name, self.now_s, "is stuck")], [Unheard(name, "broker", "is held up")]]
        )

    def _restart(self):
        """What a restart, a rival hub or a change of settings does to one zone."""
        now_s, name = self.now_s, self._rng.choice(self.zones).name
        inherited = Trigger("near_strike", Level.WARNING, now_s - 10, 60, "hub", "Inherited")
        change = self._rng.choice(
            [
                lambda zone: zone.wait_a_dwell(now_s, "of a test"),
                lambda zone: zone.go_on_with([Covering.STRIKES]),
                lambda zone: zone.hold(inherited),
                lambda zone: setattr(zone, "evidence_since_s", now_s - 20),
                lambda zone: setattr(zone, "counts_since_s", {"net": now_s, "world": now_s - 30}),
                lambda zone: setattr(zone, "sheltering", True),
            ]
        )
        self._changes.append((name, change))
        return []
