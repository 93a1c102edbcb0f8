"""The PLC signals as read-only Modbus TCP registers."""

import asyncio
import ipaddress
import threading
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from fulmen_hub.outputs.plc import signal_of
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.outputs import Modbus
from fulmen_hub.status.zones import levels_of

REGISTERS_PER_ZONE = 10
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


def run(hub: HubAccess, settings: Modbus, stop: threading.Event) -> None:
    async def fill(
        function: int, _start: int, address: int, count: int, registers: list[int], _written: Any
    ) -> ExcCodes | None:
        """Fills the registers at each request, so that there is no copy to go stale."""
        if function not in (_READ_HOLDING, _READ_INPUT):
            return ExcCodes.ILLEGAL_FUNCTION
        levels = levels_of(hub)
        for place in {
            register // REGISTERS_PER_ZONE for register in range(address, address + count)
        }:
            values = list(signal_of(levels, settings.zones[place]).model_dump().values())
            first = place * REGISTERS_PER_ZONE
            registers[first : first + len(values)] = values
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
