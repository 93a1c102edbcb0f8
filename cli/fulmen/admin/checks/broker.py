"""A short visit to the broker."""

import contextlib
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


class Visit:
    def __init__(self, broker: Broker, subscriptions: Sequence[str]) -> None:
        self._heard: list[tuple[float, Received]] = []
        self.link = Link(broker, subscriptions, self._hear)

    def _hear(self, received: Received) -> None:
        self._heard.append((system_clock().wall_s, received))

    def heard(self, topic: str, *, retained: bool = False) -> list[tuple[float, Received]]:
        """With the time of arrival. Retained messages may be of any age, so must be asked for."""
        return [
            (wall_s, received)
            for wall_s, received in list(self._heard)
            if topic_matches_sub(topic, received.topic) and (retained or not received.retained)
        ]

    def echoes(self, topic: str, payload: str) -> bool:
        """A broker gives no sign of a publish that it denies, so the proof is hearing it back."""
        self.link.publish(topic, payload)
        sent = payload.encode()
        return wait(lambda: any(back.payload == sent for _, back in self.heard(topic)), BROKER_S)


def wait(condition: Callable[[], object], limit_s: float | None = None) -> bool:
    deadline_s = time.monotonic() + (limit_s or ANSWER_S)
    while not condition() and time.monotonic() < deadline_s:
        time.sleep(0.02)
    return bool(condition())


@contextlib.contextmanager
def visiting(broker: Broker, subscriptions: Sequence[str]) -> Iterator[Visit]:
    """Raises InputError with what stands between here and a login."""
    secure = _greet(broker)
    try:
        visit = Visit(broker, subscriptions)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    with visit.link as link:
        wait(lambda: link.problem is None or "refused" in link.problem, BROKER_S)
        if link.problem and "refused" in link.problem:
            raise InputError(f"{link.problem}. Is it enrolled, and was the broker reloaded?")
        if link.problem:
            wanted = "" if secure else ", or it wants TLS: give ca_file"
            raise InputError(f"what listens on {where(broker)} does not speak MQTT{wanted}")
        yield visit


def _greet(broker: Broker) -> bool:
    """Whether TLS is on. A link only retries, so the cause of a failure is found here."""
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
            f"the certificate at {where(broker)} is not trusted ({error.verify_message}): use the"
            " ca_file that came from this broker, and the host name that it was made for"
        ) from error
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot connect to {where(broker)}: {error}") from error
    return context is not None


def where(broker: Broker) -> str:
    return f"{broker.host}:{broker.port}"


def admitted(broker: Broker) -> Verdict:
    if broker.ca_file or broker.tls or is_loopback(broker.host):
        return ok("broker", f"{where(broker)} lets {broker.username or 'it'} in, and lets it write")
    return warn("broker", f"{where(broker)} is used without TLS: others can read or forge alerts")
