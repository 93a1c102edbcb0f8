"""Connecting to the broker briefly, to test the address, TLS and the login."""

import contextlib
import itertools
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence

from paho.mqtt.client import topic_matches_sub

from fulmen.admin.checks.verdicts import Verdict, ok, warn
from fulmen_core.clock import system_clock
from fulmen_core.errors import InputError
from fulmen_core.link import Broker, Link, Received, is_loopback

# How long to wait for the broker, and for a hub or a device.
BROKER_S, ANSWER_S = 10.0, 5.0


class BrokerSession:
    def __init__(self, broker: Broker, subscriptions: Sequence[str]) -> None:
        self._heard: list[tuple[float, Received]] = []
        self.broker, self.link = broker, Link(broker, subscriptions, self._hear)

    def _hear(self, received: Received) -> None:
        self._heard.append((system_clock().wall_s, received))

    def heard(self, topic: str, *, retained: bool = False) -> list[tuple[float, Received]]:
        """The messages on `topic`, each with its time of arrival.

        Retained messages may be of any age, so they are left out unless `retained` is set.
        """
        return [
            (wall_s, received)
            for wall_s, received in list(self._heard)
            if topic_matches_sub(topic, received.topic) and (retained or not received.retained)
        ]

    def echoes(self, topic: str, payload: str) -> bool:
        """Whether a message published on `topic` comes back. A broker denies a publish silently."""
        self.link.publish(topic, payload)
        sent = payload.encode()
        return wait(lambda: any(back.payload == sent for _, back in self.heard(topic)), BROKER_S)


def wait(condition: Callable[[], object], limit_s: float | None = None) -> bool:
    deadline_s = time.monotonic() + (limit_s or ANSWER_S)
    while not condition() and time.monotonic() < deadline_s:
        time.sleep(0.02)
    return bool(condition())


@contextlib.contextmanager
def logged_in(broker: Broker, subscriptions: Sequence[str]) -> Iterator[BrokerSession]:
    """Connects and logs in, or raises InputError with the cause."""
    secure = _try_connection(broker)
    try:
        session = BrokerSession(broker, subscriptions)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    with session.link as link:
        wait(lambda: link.problem is None or "refused" in link.problem, BROKER_S)
        if link.problem and "refused" in link.problem:
            raise InputError(f"{link.problem}. Is it enrolled, and was the broker reloaded?")
        if link.problem:
            wanted = "" if secure else ", or it wants TLS: give ca_file"
            raise InputError(f"what listens on {broker.where} does not speak MQTT{wanted}")
        yield session


@contextlib.contextmanager
def each_logged_in(
    brokers: Sequence[Broker], subscriptions: Sequence[str]
) -> Iterator[tuple[list[BrokerSession], list[str]]]:
    """A session with each broker that lets this login in, and why each of the others did not."""
    with contextlib.ExitStack() as exits:
        sessions, causes = [], []
        for broker in brokers:
            try:
                sessions.append(exits.enter_context(logged_in(broker, subscriptions)))
            except InputError as error:
                causes.append(str(error))
        yield sessions, causes


def joined(sessions: Sequence[BrokerSession], topic: str) -> Iterator[Verdict]:
    """Finds brokers that passed on what was published on `topic` at another."""
    for one, other in itertools.combinations(sessions, 2):
        payloads = ({back.payload for _, back in each.heard(topic)} for each in (one, other))
        if set.intersection(*payloads):
            yield warn(
                "broker",
                f"{one.broker.where} and {other.broker.where} are one broker, or are bridged:"
                " they should share nothing",
            )


def _try_connection(broker: Broker) -> bool:
    """Tries TCP and TLS, and returns whether TLS is on. A `Link` would retry and hide the cause."""
    try:
        context = None
        if broker.ca_file or broker.tls:
            context = ssl.create_default_context(cafile=broker.ca_file)
    except OSError as error:
        raise InputError(f"{broker.ca_file}: is missing or is not a certificate") from error
    try:
        with socket.create_connection((broker.host, broker.port), BROKER_S) as line:
            if context:
                context.wrap_socket(line, server_hostname=broker.host).close()
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"the certificate at {broker.where} is not trusted ({error.verify_message}): use the"
            " ca_file that came from this broker, and the host name that it was made for"
        ) from error
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot connect to {broker.where}: {error}") from error
    return context is not None


def login_verdict(broker: Broker) -> Verdict:
    if broker.ca_file or broker.tls or is_loopback(broker.host):
        return ok("broker", f"{broker.where} lets {broker.username or 'it'} in, and lets it write")
    return warn("broker", f"{broker.where} is used without TLS: others can read or forge alerts")
