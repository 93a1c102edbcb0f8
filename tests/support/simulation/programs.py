"""Fulmen's programs as an init system keeps them, and the mill that a station reads."""

import random

from fulmen_core.errors import InputError
from fulmen_core.quality import FULL_SCALE_V_PER_M, Quality, Reading
from fulmen_edge.contracts import MillSample
from fulmen_edge.drivers.mill import MillSettings
from support.simulation import primitives
from support.simulation.scheduler import Machine, Process

_RESTART_S = 2


class Program:
    """Runs `main(stop)` on its own machine, and again whenever it ends, unless it is held down."""

    def __init__(self, scheduler, name, folder, main):
        self._scheduler, self._main, self.folder = scheduler, main, folder / name.replace(" ", "-")
        self.folder.mkdir()
        self.machine = Machine(name, uptime_at_start_s=1000.0 + 7919 * len(name))
        self.process, self._stop, self.holds = None, None, 0

    def keep_running(self):
        while True:
            if not self.holds and not (self.process and self.process.alive):
                self.process, self._stop = (
                    Process(self.machine.name, self.machine),
                    primitives.Event(),
                )
                self._scheduler.spawn(self.process, self._run)
            self._scheduler.sleep(_RESTART_S)

    def _run(self):
        process = self.process
        try:
            self._main(self._stop)
        except Exception as error:
            refused = isinstance(error, InputError) and "another hub" in str(error)
            if process.alive and not refused:
                self._scheduler.crashes.append((process.name, error))
        finally:
            self._scheduler.kill(process)

    def kill(self):
        if self.process:
            self._scheduler.kill(self.process)

    def stop(self):
        """In order, if it will."""
        if process := self.process:
            self._stop.set()
            for _ in range(15):
                if process.alive:
                    self._scheduler.sleep(1)
            self._scheduler.kill(process)


class Mill:
    """`field(now_s)` is the truth. A mill only sticks or dies once it has read a storm."""

    def __init__(self, scheduler, cadence_s, field):
        self._scheduler, self.cadence_s, self._field = scheduler, cadence_s, field
        self._rng, self._last, self._dead = random.Random(cadence_s), 0.0, False
        self.faults, self.answers, self._gain = [], 0, 1.0

    def read(self):
        """The field, its quality and the device's own doubt, or None."""
        faults, field = self.faults, self._field(self._scheduler.now_s) + self._rng.gauss(0, 4)
        self.answers += 1
        # Its gain falls, but not so far that a storm's field reads as weak.
        self._gain = max(0.4, self._gain - 0.01 * self.cadence_s) if "drift" in faults else 1.0
        field *= self._gain
        stormy = abs(self._last) > 1000
        self._dead = "die in storm" in faults and (self._dead or stormy)
        if "silent" in faults:
            return None
        if "rotor" in faults:
            return Reading(float("nan"), Quality.FAULT)
        if "saturate" in faults and abs(field) > 1000:
            return Reading(FULL_SCALE_V_PER_M, Quality.SATURATED)
        if self._dead:
            field = self._rng.uniform(-10, 10)
        elif "stick" in faults and stormy:
            field = self._last
        self._last = field
        return Reading(field, Quality.GOOD, "is damp inside" if "damp" in faults else None)


MILLS = {}


class SimulatedMillSettings(MillSettings):
    station: str

    @property
    def silent_after_s(self):
        return max(10.0, 3.0 * MILLS[self.station].cadence_s)

    def stream(self, clock, data_dir):
        mill = MILLS[self.station]
        while True:
            primitives.current.sleep(mill.cadence_s)
            if reading := mill.read():
                field, quality, doubt = reading
                yield [MillSample(clock().mono_s, field, quality, mill.cadence_s, doubt)]
            else:
                yield []
