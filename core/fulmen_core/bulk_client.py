"""paho's client, with one system call for many messages.

paho makes five calls to read a message and two to send one. Each gives up the GIL, which takes 5 ms
to get back from a busy thread, so a hub's link would starve just when there is most to read. paho
offers no public way to buffer. It still does all of the protocol, but for runs of plain messages:
it takes longer to pack or unpack one than a hub takes to check it.
"""

import contextlib
import io
import socket
from collections.abc import Sequence
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import MQTTErrorCode

CHUNK_BYTES = 262_144
_DISCONNECT = b"\xe0\x00"
# The first byte of a PUBLISH at QoS 0 that is not retained.
_PLAIN = 0x30


class _Plain(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


class _Bell:
    """The socket that wakes the network thread. It rings once until that thread has answered."""

    def __init__(self, end: socket.socket) -> None:
        self._end, self.close = end, end.close
        self.rung = False

    def send(self, data: bytes) -> None:
        if not self.rung:
            self.rung = True
            self._end.send(data)


class BulkClient(Client):
    """For MQTT 3.1.1, `loop_start` and `on_message`. Only the network thread uses the buffers."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._unread, self._may_read, self._drained = io.BytesIO(), True, True
        self._unsent = bytearray()
        self._bell: _Bell | None = None
        super().__init__(*arguments, **options)

    def loop_start(self) -> MQTTErrorCode:
        code = super().loop_start()
        if self._sockpairW and code == MQTTErrorCode.MQTT_ERR_SUCCESS:
            self._sockpairW = self._bell = _Bell(self._sockpairW)  # type: ignore[assignment]
        return code

    def publish_many(self, messages: Sequence[tuple[str, bytes]]) -> None:
        """Sends plain messages. They join paho's queue as one, and so keep their place in it."""
        packets = bytearray()
        for topic, payload in messages:
            name = topic.encode()
            packets.append(_PLAIN)
            self._pack_remaining_length(packets, 2 + len(name) + len(payload))
            packets += len(name).to_bytes(2) + name + payload
        if packets and self._sock:
            self._packet_queue(_PLAIN, packets, 0, 0, MQTTMessageInfo(0))

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        """Handles one chunk, so that a flood of input cannot hold up what is to be sent."""
        self._may_read, self._drained = True, False
        code = MQTTErrorCode.MQTT_ERR_SUCCESS
        while not (code or self._drained):
            code = super().loop_read(max_packets)
            if not (code or self._in_packet["command"]):
                self._take_plain()
        return code

    def loop_write(self) -> MQTTErrorCode:
        if self._bell:
            self._bell.rung = False
        code = super().loop_write()
        # The next read reports a connection that has broken.
        with contextlib.suppress(OSError):
            self._flush()
        return code

    def queued(self) -> int:
        """How many packets wait to be sent."""
        return len(self._out_packet)

    def want_write(self) -> bool:
        return bool(self._unsent) or super().want_write()

    def _take_plain(self) -> None:
        """Hands on the plain messages under 16 kB that come next. Anything else is paho's."""
        chunk, at = self._unread.getvalue(), self._unread.tell()
        receive: Any = self.on_message
        while receive and at + 5 <= len(chunk) and chunk[at] == _PLAIN:
            # A length takes seven bits of each byte, and the eighth says that another follows.
            low, high = chunk[at + 1], chunk[at + 2]
            body, length = (at + 2, low) if low < 128 else (at + 3, low - 128 + 128 * high)
            end, payload = body + length, body + 2 + 256 * chunk[body] + chunk[body + 1]
            topic = chunk[body + 2 : payload].decode("latin-1")
            whole = (low < 128 or high < 128) and payload <= end <= len(chunk)
            if not (whole and topic and topic.isascii() and topic.isprintable()):
                return
            self._unread.seek(at := end)
            receive(self, None, _Plain(topic, chunk[payload:end]))

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._unread.read(bufsize):
            return data
        self._drained = True
        if not self._may_read:
            raise BlockingIOError
        self._unread = io.BytesIO(super()._sock_recv(CHUNK_BYTES))
        self._may_read = self._drained = False
        return self._unread.read(bufsize)

    def _sock_send(self, buf: bytes | bytearray) -> int:
        last = buf == _DISCONNECT
        if last or len(self._unsent) >= CHUNK_BYTES:
            self._flush()
        if last:
            return super()._sock_send(buf)
        self._unsent += buf
        return len(buf)

    def _flush(self) -> None:
        while self._unsent:
            del self._unsent[: super()._sock_send(self._unsent)]

    def _sock_close(self) -> None:
        # Nothing of one connection may reach the next: a `clear` would arrive late.
        self._unread, self._unsent = io.BytesIO(), bytearray()
        super()._sock_close()
