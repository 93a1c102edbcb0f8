"""Boltek LD-250 or LD-350 on a serial port."""

from collections.abc import Iterator, Sequence

from fulmen_core.clock import Clock
from fulmen_core.parsers import ld250
from fulmen_core.parsers.reports import DetectorReport
from fulmen_edge.detectors.reports import DetectorSettings
from fulmen_edge.drivers.serial_port import serial_port

_BAUD = 9600
_LONGEST_LINE = 128


class Ld250Settings(DetectorSettings):
    port: str

    def stream(self, clock: Clock) -> Iterator[Sequence[DetectorReport]]:
        with serial_port(self.port, _BAUD) as port:
            line = b""
            while True:
                line = line[-_LONGEST_LINE:] + port.read_until(b"\n", _LONGEST_LINE)
                report = None
                if line.endswith(b"\n"):
                    report, line = ld250.parse(line), b""
                yield [report] if report else []
