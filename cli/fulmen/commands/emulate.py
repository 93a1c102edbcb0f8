"""`fulmen emulate`."""

import logging
import sys
import threading
from enum import StrEnum
from pathlib import Path
from queue import SimpleQueue
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.emulation.devices import Efm100, Emulator, Ld250, SerialLine
from fulmen_core.errors import InputError
from fulmen_core.process import stop_on_signals

log = logging.getLogger(__name__)
app = command_app()


class EmulatedDevice(StrEnum):
    EFM100 = "efm100"
    LD250 = "ld250"


@app.command()
def emulate(
    device: EmulatedDevice,
    port: Annotated[Path, typer.Argument(help="The path at which to make the serial port.")],
) -> None:
    """Stand in for a Boltek mill or detector, and obey each line that is typed.

    \b
    efm100:  a field such as "2 kV/m" or "-2 kV/m", fair, fault
    ld250:   a strike's distance, such as "5 km"
    both:    unplug, plug
    """
    emulator: Emulator = Efm100() if device is EmulatedDevice.EFM100 else Ld250()
    stop = stop_on_signals()
    orders: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_listen, args=[orders], daemon=True).start()
    line = SerialLine(port)
    line.plug()
    log.info("%s is an %s. Type %s, unplug or plug.", port, device, emulator.orders)
    try:
        while not stop.wait(emulator.period_s):
            if not orders.empty():
                _obey(orders.get(), emulator, line)
            line.send(emulator.sentence())
    finally:
        line.unplug()


def _listen(orders: SimpleQueue[str]) -> None:
    # Unbuffered: Python cannot exit while another thread holds a buffer's lock.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        for typed in keyboard:
            if order := typed.decode(errors="replace").strip().lower():
                orders.put(order)


def _obey(order: str, emulator: Emulator, line: SerialLine) -> None:
    try:
        if order == "unplug":
            line.unplug()
        elif order == "plug":
            line.plug()
        else:
            emulator.obey(order)
    except InputError as error:
        log.warning("%s. Type %s, unplug or plug.", error, emulator.orders)
    else:
        log.info("done: %s", order)
