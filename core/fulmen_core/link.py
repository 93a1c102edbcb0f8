"""A connection to an MQTT broker that reconnects by itself and never queues.

Everything goes at QoS 0 on a clean session. paho would deliver a QoS 1 "clear" long after it was
true, and a broker's acknowledgement does not mean that the hub has stored a reading.
"""

import ipaddress
import logging
import secrets
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from pydantic import Field, PrivateAttr, SecretStr, ValidationInfo, WrapValidator

from fulmen_core.bulk_client import BulkClient
from fulmen_core.errors import InputError
from fulmen_core.settings import ConfigPath, Settings, check_unique
from fulmen_core.supervisor import supervise

log = logging.getLogger(__name__)

KEEPALIVE_S = 10
MOST_BROKERS = 4
_LONGEST_PAUSE_S = 2

Address = tuple[str, int]


class Broker(Settings):
    """Where a broker is, and how to log in.

    `ca_file` turns TLS on with that certificate authority, and `tls` with the system's.
    """

    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=1883, ge=1, le=65535)
    username: str | None = None
    password_file: ConfigPath | None = None
    ca_file: ConfigPath | None = None
    tls: bool = False
    # Private, so that no config can set them and no dump shows them.
    _logins: Mapping[Address, SecretStr] = PrivateAttr(default={})

    @property
    def where(self) -> str:
        return f"{self.host}:{self.port}"

    def with_logins(self, logins: Mapping[Address, SecretStr]) -> Self:
        """A copy that also knows the passwords of the brokers that run in this process."""
        copy = self.model_copy()
        copy._logins = {**self._logins, **logins}
        return copy

    @property
    def logins(self) -> Mapping[Address, SecretStr]:
        return self._logins

    def login_at(self, address: Address) -> SecretStr | None:
        return self._logins.get(address)


def one_or_several(kind: type[Broker]) -> WrapValidator:
    """For a list of brokers, which a config gives as one `[broker]` or as several `[[broker]]`."""

    def read(value: Any, as_list: Callable[[Any], list[Broker]], info: ValidationInfo) -> Any:
        if not isinstance(value, list):
            return [kind.model_validate(value, context=info.context)]
        if not 1 <= len(value) <= MOST_BROKERS:
            raise ValueError(f"give 1 to {MOST_BROKERS} brokers")
        brokers = as_list(value)
        check_unique("the address", (broker.where.lower() for broker in brokers))
        return brokers

    return WrapValidator(read)


Brokers = Annotated[list[Broker], one_or_several(Broker)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Via(NamedTuple):
    """A broker's place in the list, and which of the connections to it, from 1."""

    broker: int = 0
    connection: int = 1


class Received(NamedTuple):
    topic: str
    payload: bytes
    retained: bool = False
    via: Via = Via()


class Link:
    """A broker connection. `receive` runs on the network thread, so it should only enqueue."""

    def __init__(
        self,
        broker: Broker,
        subscriptions: Sequence[str] = (),
        receive: Callable[[Received], object] = lambda _: None,
        place: int = 0,
    ) -> None:
        self.broker, self._subscriptions, self._receive = broker, subscriptions, receive
        self._where = f"the broker at {broker.where}"
        self.problem: str | None = f"cannot reach {self._where}"
        self.via = Via(place, 0)
        # A fresh id each time, so that two agents cloned from one card do not evict each other.
        self._client = client = BulkClient(
            CallbackAPIVersion.VERSION2, f"fulmen-{secrets.token_hex(8)}"
        )
        file = broker.password_file if broker.username else None
        self._password = file.read_text("utf-8-sig").strip() if file else None
        if broker.ca_file or broker.tls:
            try:
                client.tls_set(str(broker.ca_file) if broker.ca_file else None)
            except OSError as error:
                raise InputError(f"{broker.ca_file}: not a readable certificate") from error
        client.reconnect_delay_set(1, _LONGEST_PAUSE_S)
        client.on_socket_open = self._opened
        client.on_connect = self._connected
        client.on_subscribe = self._subscribed
        client.on_disconnect = self._disconnected
        client.on_message = self._message
        self._closed = threading.Event()
        # paho's thread runs this method once, and any exception in it would end the thread while
        # the link still looked connected.
        client.loop_forever = partial(self._keep_looping, client.loop_forever)  # type: ignore[method-assign, assignment]

    def __enter__(self) -> Self:
        self._closed.clear()
        self._connect()
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def connections(self) -> int:
        return self.via.connection

    @property
    def queued(self) -> int:
        """How many messages the broker has been too slow to take."""
        return self._client.queued()

    def publish(self, topic: str, payload: bytes | str, *, retain: bool = False) -> bool:
        """Returns False if the message could not be sent. It is not kept for later."""
        return self.problem is None and not self._client.publish(topic, payload, 0, retain).rc

    def publish_many(self, messages: Sequence[tuple[str, bytes]]) -> None:
        """Publishes topics and payloads as `publish` would, at a tenth of the cost."""
        if self.problem is None:
            self._client.publish_many(messages)

    def _connect(self) -> None:
        """Drops any connection, and has the network loop make a new one."""
        self._client.connect_async(self.broker.host, self.broker.port, KEEPALIVE_S)

    def _keep_looping(self, loop: Callable[..., object], **options: object) -> None:
        def start_again(_: BaseException) -> None:
            self._disconnected()
            self._connect()

        name = f"the link to {self._where}"
        supervise(name, lambda _: loop(**options), self._closed, start_again, _LONGEST_PAUSE_S)

    def _opened(self, client: Client, _data: Any, connection: Any) -> None:
        """Chooses the login by the address that answered, since a host name may lead anywhere."""
        try:
            own = self.broker.login_at(connection.getpeername()[:2])
        except OSError:
            own = None
        if own:
            client.username_pw_set("hub", own.get_secret_value())
        else:
            client.username_pw_set(self.broker.username or None, self._password)

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _props: Any) -> None:
        if reason.is_failure:
            self.problem = f"{self._where} refused the login: {reason}"
            return
        self.via = self.via._replace(connection=self.connections + 1)
        connection = client.socket()
        if isinstance(connection, socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._subscriptions:
            client.subscribe([(topic, 0) for topic in self._subscriptions])
        else:
            self.problem = None

    def _subscribed(self, _client: Client, _data: Any, _id: int, reasons: Any, _props: Any) -> None:
        refused = any(reason.is_failure for reason in reasons)
        self.problem = f"{self._where} refused a subscription" if refused else None

    def _disconnected(self, *_: Any) -> None:
        self.problem = self.problem or f"lost {self._where}"

    def _message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        try:
            payload, retained = bytes(message.payload), bool(message.retain)
            self._receive(Received(message.topic, payload, retained, self.via))
        except Exception:
            # One bad message must not cost the connection, and with it the messages after it.
            log.exception("a received message could not be handled")
