"""Boltek EFM-100 on a serial port."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from fulmen_core.clock import Clock
from fulmen_core.parsers import efm100
from fulmen_edge.contracts import MillSample
from fulmen_edge.drivers.mill import MillSettings
from fulmen_edge.drivers.serial_port import serial_port

# The mill sends 10 or 20 readings a second.
_SPACING_S = 0.1
_LONGEST_LINE = 64


class Efm100Settings(MillSettings):
    port: str
    baud: Literal[9600, 19200] = 9600

    def stream(self, clock: Clock, data_dir: Path | None) -> Iterator[Sequence[MillSample]]:
        with serial_port(self.port, self.baud) as port:
            rest, last_s = b"", clock().mono_s
            while True:
                *lines, rest = (rest + port.read(1) + port.read(port.in_waiting)).split(b"\n")
                rest = rest[-_LONGEST_LINE:]
                readings = [reading for line in lines if (reading := efm100.parse(line))]
                # Lines that waited in the port's buffer are spread back over the wait.
                now_s = clock().mono_s
                step_s = min(_SPACING_S, (now_s - last_s) / max(1, len(readings)))
                last_s = now_s if readings else last_s
                yield [
                    MillSample(now_s + index * step_s, field, quality, _SPACING_S)
                    for index, (field, quality) in enumerate(readings, 1 - len(readings))
                ]
