"""An AS3935 on I2C. It is polled, so its interrupt pin needs no wire."""

import time
from collections import deque
from collections.abc import Iterator, Sequence

import smbus2
from pydantic import Field

from fulmen_core.clock import Clock
from fulmen_core.parsers import as3935
from fulmen_core.parsers.as3935 import Register
from fulmen_core.parsers.reports import DetectorReport, DetectorStatus
from fulmen_edge.detectors.reports import DetectorSettings

POLL_S = 0.25
_GAIN_OUTDOORS, _GAIN_INDOORS = 14, 18
_DIRECT_COMMAND = 0x96
_SHOW_TIMER = 0x20
_PICOFARADS_PER_STEP = 8
# A disturber deafens the chip for 1.5 s, so 20 of them cost half of a minute.
_POLLS_A_MINUTE = 240
_TOO_MANY_DISTURBANCES = 20


class As3935Settings(DetectorSettings):
    bus: int = Field(default=1, ge=0)
    address: int = Field(default=3, ge=1, le=3)
    indoors: bool = False
    noise_floor: int = Field(default=2, ge=0, le=7)
    watchdog: int = Field(default=2, ge=0, le=15)
    spike_rejection: int = Field(default=2, ge=0, le=15)
    tuning_pf: int = Field(default=0, ge=0, le=120, multiple_of=_PICOFARADS_PER_STEP)

    def stream(self, clock: Clock) -> Iterator[Sequence[DetectorReport]]:
        with smbus2.SMBus(self.bus) as bus:
            gain = self._set_up(bus)
            disturbed: deque[bool] = deque(maxlen=_POLLS_A_MINUTE)
            while True:
                registers = bus.read_i2c_block_data(self.address, Register.GAIN, 8)
                if registers[Register.GAIN] & 0x3F != gain:
                    raise OSError("it has lost its settings: check its power")
                report = as3935.parse(registers[Register.INTERRUPT :])
                if isinstance(report, DetectorStatus):
                    disturbed.append(report.problem is not None)
                    deaf = sum(disturbed) >= _TOO_MANY_DISTURBANCES
                    report = DetectorStatus(as3935.TOO_NOISY if deaf else None)
                yield [report]
                time.sleep(POLL_S)

    def _set_up(self, bus: smbus2.SMBus) -> int:
        """Sets the chip up. Returns the gain register's value, which a reset would change."""
        gain = (_GAIN_INDOORS if self.indoors else _GAIN_OUTDOORS) << 1
        tuning = self.tuning_pf // _PICOFARADS_PER_STEP
        for register, value in (
            (Register.GAIN, gain),
            (Register.THRESHOLDS, self.noise_floor << 4 | self.watchdog),
            # The top bits keep their defaults; a minimum of one strike reports the first.
            (Register.REJECTION, 0xC0 | self.spike_rejection),
            (Register.TUNING, tuning),
            (Register.CALIBRATE, _DIRECT_COMMAND),
            (Register.TUNING, _SHOW_TIMER | tuning),
            (Register.TUNING, tuning),
        ):
            bus.write_byte_data(self.address, register, value)
            time.sleep(0.002)
        return gain
