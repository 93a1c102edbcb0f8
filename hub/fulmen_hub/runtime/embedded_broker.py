"""An amqtt broker inside the hub, for a site on one machine. It is fit only for loopback.

Any client may connect and subscribe. Only one that logs in with the secret, which is made at each
start and never leaves memory, may publish the hub's topics.
"""

import asyncio
import contextlib
import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker, RetainedApplicationMessage
from amqtt.errors import BrokerError
from amqtt.mqtt.protocol.broker_handler import BrokerProtocolHandler
from amqtt.mqtt.publish import PublishPacket
from amqtt.session import ApplicationMessage, Session
from pydantic import SecretStr

from fulmen_core.errors import InputError
from fulmen_core.link import Address
from fulmen_hub.runtime.broker_rights import anyone_may_publish
from fulmen_hub.settings.hub import HubConfig

log = logging.getLogger(__name__)

MOST_UNREAD_BYTES = 32_000_000
WARN_EVERY_S = 60.0


@dataclass(frozen=True)
class EmbeddedBroker:
    port: int
    logins: Mapping[Address, SecretStr]

    def admit(self, config: HubConfig) -> HubConfig:
        """Returns a copy of `config` whose links log in as the hub when they reach this broker."""
        return config.with_logins(self.logins)


@contextlib.contextmanager
def embedded_broker(host: str, port: int, sites: Collection[str]) -> Iterator[EmbeddedBroker]:
    """Runs a broker on which only the hub may publish the hub's topics of `sites`.

    The system picks the port if `port` is 0.
    """
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    secret = SecretStr(secrets.token_hex(32))

    async def start() -> _GuardedBroker:
        broker = _GuardedBroker(host, port, sites, secret)
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        try:
            broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
        except BrokerError as error:
            raise InputError(
                f"cannot run a broker on {host}:{port}: if one is there, set embedded = false"
            ) from error
        try:
            yield EmbeddedBroker(broker.addresses[0][1], dict.fromkeys(broker.addresses, secret))
        finally:
            with contextlib.suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(3)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


class _GuardedBroker(Broker):  # type: ignore[misc]
    """amqtt speaks the protocol, and this class decides what goes where.

    amqtt's own access lists miss wills, and it hands a session to whoever names its client id.
    """

    def __init__(self, host: str, port: int, sites: Collection[str], secret: SecretStr) -> None:
        anonymous = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        listeners = {"default": {"type": "tcp", "bind": f"{host}:{port}"}}
        super().__init__({"listeners": listeners, "plugins": anonymous})
        self._sites, self._secret = frozenset(sites), secret
        self._warned_s = -math.inf

    @property
    def addresses(self) -> list[Address]:
        return [line.getsockname()[:2] for line in self._servers["default"].instance.sockets]

    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        with contextlib.closing(writer):
            await self._client_connected(
                listener_name, _ClientReader(reader), _ClientWriter(writer)
            )

    async def _initialize_client_session(
        self, reader: "_ClientReader", writer: "_ClientWriter", _address: str, _port: int
    ) -> tuple[BrokerProtocolHandler, Session]:
        """Each connection is a new session under a new id, so none can end or inherit another."""
        handler, session = await BrokerProtocolHandler.init_from_connect(
            reader, writer, self.plugins_manager
        )
        is_hub = secrets.compare_digest(
            (session.password or "").encode(), self._secret.get_secret_value().encode()
        )
        session.client_id, session.clean_session = secrets.token_hex(16), True
        session.password = None
        session.will_flag = session.will_flag and self._allows(is_hub, session.will_topic)
        session.delivered_message_queue = _Unqueued(partial(self._publish, is_hub))
        return handler, session

    async def add_subscription(self, subscription: tuple[str, int], session: Session) -> int:
        """Grants QoS 0, since nothing is ever sent again."""
        granted: int = await super().add_subscription((subscription[0], 0), session)
        return granted

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        # amqtt also calls this for a new client with every other client's subscriptions.
        if any(own is session for own, _ in self._subscriptions.get(subscription[0], ())):
            for topic, message in self._retained_messages.items():
                if self._matches(topic, subscription[0]):
                    self._send(session, _packet(topic, message.data, retained=True))

    def _publish(self, is_hub: bool, message: ApplicationMessage) -> None:
        topic, payload = message.topic, message.data
        if not self._allows(is_hub, topic):
            return
        if message.retain and payload:
            self._retained_messages[topic] = RetainedApplicationMessage(None, topic, payload)
        elif message.retain:
            self._retained_messages.pop(topic, None)
        packet = _packet(topic, payload, retained=False)
        for wanted, subscribers in self._subscriptions.items():
            if self._matches(topic, wanted):
                for session, _ in subscribers:
                    self._send(session, packet)

    def _send(self, session: Session, packet: bytes) -> None:
        if handler := self._get_handler(session):
            handler.writer.write(packet)

    def _allows(self, is_hub: bool, topic: str) -> bool:
        if is_hub or anyone_may_publish(topic, self._sites):
            return True
        if time.monotonic() - self._warned_s >= WARN_EVERY_S:
            self._warned_s = time.monotonic()
            log.warning("a program other than this hub may not publish to %r", topic[:200])
        return False


def _packet(topic: str, payload: bytes, *, retained: bool) -> bytes:
    packet: bytes = PublishPacket.build(topic, payload, None, False, 0, retained).to_bytes()
    return packet


class _Unqueued(asyncio.Queue[ApplicationMessage]):
    """Passes each message on at once. amqtt's queue has no bound, and is lost at a disconnect."""

    def __init__(self, deliver: Callable[[ApplicationMessage], None]) -> None:
        super().__init__()
        self._deliver = deliver

    def put_nowait(self, item: ApplicationMessage) -> None:
        self._deliver(item)


class _ClientReader(StreamReaderAdapter):  # type: ignore[misc]
    async def read(self, n: int = -1) -> bytes:
        try:
            data: bytes = await super().read(n)
        except (asyncio.IncompleteReadError, ConnectionError):
            # Lets the last messages through: amqtt cancels their tasks when the stream ends.
            await asyncio.sleep(0)
            raise
        return data


class _ClientWriter(StreamWriterAdapter):  # type: ignore[misc]
    """Never waits for a client. One that falls far behind is cut off, so it knows it lost data."""

    def write(self, data: bytes) -> None:
        transport = self._writer.transport
        if transport.get_write_buffer_size() > MOST_UNREAD_BYTES:
            log.warning("the broker cut off a client that had stopped reading")
            transport.abort()
        if not transport.is_closing():
            transport.write(data)

    async def drain(self) -> None:
        return

    async def close(self) -> None:
        self._writer.transport.abort()
