"""Serial devices on a pseudo-terminal, for the real drivers to read."""

import contextlib
import os
import random
import tty
from pathlib import Path

from fulmen_core import units
from fulmen_core.errors import InputError
from fulmen_core.parsers import efm100
from fulmen_core.quality import FAIR_WEATHER_V_PER_M
from fulmen_models.simulator.detectors import ld250_status, ld250_strike

_NOISE_V_PER_M = 10.0


class SerialLine:
    def __init__(self, port: Path) -> None:
        self._port = port
        self._ends: tuple[int, ...] = ()

    def plug(self) -> None:
        if self._ends:
            return
        if self._port.exists():
            raise InputError(f"{self._port}: is there already; remove it or choose another name")
        # Only a link to nothing can be in the way, which a killed emulator leaves.
        self._port.unlink(missing_ok=True)
        self._ends = device, driver = os.openpty()
        tty.setraw(driver)
        os.set_blocking(device, False)
        self._port.symlink_to(os.ttyname(driver))

    def unplug(self) -> None:
        if self._ends:
            self._port.unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def send(self, sentence: bytes) -> None:
        # As on a real line, what nobody reads is lost.
        with contextlib.suppress(BlockingIOError):
            if self._ends:
                os.write(self._ends[0], sentence)


class Efm100:
    period_s = 0.1
    orders = "a field such as 2 kV/m, fair, fault"

    def __init__(self) -> None:
        self._field_v_per_m, self._rotor_fault = FAIR_WEATHER_V_PER_M, False
        self._random = random.Random(0)

    def obey(self, order: str) -> None:
        if order in ("fair", "fault"):
            self._field_v_per_m = FAIR_WEATHER_V_PER_M
        else:
            sign = -1 if order.startswith("-") else 1
            self._field_v_per_m = sign * units.field_v_per_m(order.lstrip("+-"))
        self._rotor_fault = order == "fault"

    def sentence(self) -> bytes:
        field_v_per_m = self._random.gauss(self._field_v_per_m, _NOISE_V_PER_M)
        return efm100.sentence(field_v_per_m, self._rotor_fault)


class Ld250:
    period_s = 1.0
    orders = "a strike's distance such as 5 km"

    def __init__(self) -> None:
        self._strike, self._random = b"", random.Random(0)

    def obey(self, order: str) -> None:
        self._strike = ld250_strike(units.distance_km(order), self._random.uniform(0, 359))

    def sentence(self) -> bytes:
        strike, self._strike = self._strike, b""
        return strike + ld250_status()


Emulator = Efm100 | Ld250
