"""The PLC signals as read-only Modbus TCP registers."""

import asyncio
import ipaddress
import threading
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from fulmen_hub.outputs.nearby import Nearby, Storms, countdown_s
from fulmen_hub.outputs.plc import signal_of
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.outputs import Modbus
from fulmen_hub.status.zones import levels_of

REGISTERS_PER_ZONE = 10
# Both fit a signed 16-bit integer.
NO_STRIKE, NOT_KNOWN = 9999, 32_767
_READ_HOLDING, _READ_INPUT = 3, 4


class _Server(ModbusTcpServer):
    def __init__(self, device: SimDevice, settings: Modbus) -> None:
        super().__init__(device, address=(str(settings.host), settings.port))
        self.allow = settings.allow

    def callback_new_connection(self) -> ServerRequestHandler:
        return _Connection(self, None, None, None)  # type: ignore[no-untyped-call]


class _Connection(ServerRequestHandler):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        peer = transport.get_extra_info("peername")
        if not (peer and any(ipaddress.ip_address(peer[0]) in net for net in self.server.allow)):
            self.close()


def _storm_registers(near: Nearby | None, left_s: int | None) -> tuple[int, int, int, int]:
    """Distance, bearing, count and countdown. What is not known reads as the worst."""
    countdown = NOT_KNOWN if left_s is None else min(left_s, NOT_KNOWN - 1)
    if near is None:
        return 0, 0, NOT_KNOWN, countdown
    distance = NO_STRIKE if near.distance_km is None else int(near.distance_km * 10)
    bearing = 0 if near.bearing_deg is None else near.bearing_deg or 360
    return distance, bearing, min(near.count, NOT_KNOWN - 1), countdown


def run(hub: HubAccess, settings: Modbus, stop: threading.Event) -> None:
    storms = Storms()

    async def fill(
        function: int, _start: int, address: int, count: int, registers: list[int], _written: Any
    ) -> ExcCodes | None:
        """Fills the registers at each request, so that there is no copy to go stale."""
        if function not in (_READ_HOLDING, _READ_INPUT):
            return ExcCodes.ILLEGAL_FUNCTION
        levels = levels_of(hub)
        # A renamed zone must not cost a controller its connection, so the names are read afresh.
        zones = (levels.view.config.outputs.modbus or settings).zones
        for place in {
            register // REGISTERS_PER_ZONE for register in range(address, address + count)
        }:
            zone, first = zones[place] if place < len(zones) else "", place * REGISTERS_PER_ZONE
            registers[first : first + REGISTERS_PER_ZONE] = [
                *signal_of(levels, zone).model_dump().values(),
                *_storm_registers(storms.near(levels, zone), countdown_s(levels, zone)),
            ]
        return None

    async def serve() -> None:
        size = REGISTERS_PER_ZONE * len(settings.zones)
        block = SimData(0, count=size, datatype=DataType.REGISTERS, readonly=True)
        server = _Server(SimDevice(0, block, action=fill), settings)
        if not await server.listen():
            raise OSError(f"cannot listen on {settings.host}:{settings.port}")
        while not stop.is_set():
            await asyncio.sleep(0.25)
        await server.shutdown()  # type: ignore[no-untyped-call]

    asyncio.run(serve())
