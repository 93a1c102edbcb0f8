"""What a browser hands over to get Web Push, and the only hosts that the hub posts it to."""

import hashlib
import re
from typing import Annotated

from cryptography.hazmat.primitives.asymmetric import ec
from py_vapid import b64urldecode, b64urlencode
from pydantic import Field, field_validator

from fulmen_core.messages import Payload

_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
# Others can get names under googleapis.com, so only exact hosts are taken there.
SERVICES = {
    "Google": r"fcm\.googleapis\.com|jmt17\.google\.com",
    "Mozilla": r"updates\.push\.services\.mozilla\.com",
    "Apple": rf"({_LABEL}\.)+push\.apple\.com",
    "Microsoft": rf"({_LABEL}\.)+notify\.windows\.com",
}
# No login, port, backslash or other text on which two readers of a URL could disagree.
_ENDPOINT = re.compile(r"https://([a-z0-9.-]{1,253})/[A-Za-z0-9._~:/?=&%+-]{1,2000}")
_AUTH_BYTES, _POINT_BYTES = 16, 65

_Base64 = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}={0,2}$")]


def service_of(endpoint: str) -> str | None:
    if url := _ENDPOINT.fullmatch(endpoint):
        for service, hosts in SERVICES.items():
            if re.fullmatch(hosts, url[1]):
                return service
    return None


class Keys(Payload):
    """RFC 8291: the browser's public key, and a secret that it shares only with the hub."""

    p256dh: _Base64
    auth: _Base64

    @field_validator("p256dh")
    @classmethod
    def _on_the_curve(cls, text: str) -> str:
        point = _decoded(text, _POINT_BYTES)
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
        return str(b64urlencode(point))

    @field_validator("auth")
    @classmethod
    def _whole(cls, text: str) -> str:
        return str(b64urlencode(_decoded(text, _AUTH_BYTES)))


class Browser(Payload):
    """A `PushSubscription` as JSON, with the keys of the zones that are chosen."""

    endpoint: str
    keys: Keys
    zones: frozenset[str] = frozenset()

    @field_validator("endpoint")
    @classmethod
    def _known(cls, endpoint: str) -> str:
        if service_of(endpoint) is None:
            raise ValueError("is not at a known push service")
        return endpoint

    @property
    def name(self) -> str:
        """It takes the secret too, so only the browser itself can name its subscription."""
        whole = f"{self.endpoint} {self.keys.p256dh} {self.keys.auth}"
        return hashlib.sha256(whole.encode()).hexdigest()


def _decoded(text: str, size: int) -> bytes:
    value: bytes = b64urldecode(text.encode())
    if len(value) != size:
        raise ValueError(f"must be {size} bytes")
    return value
