"""A server's TLS identity. Each device is given the broker's certificate and trusts no other."""

import ipaddress
import re
import socket
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from fulmen_core.errors import InputError

# A Pi can boot with any date, and an expiry would cut off every station on the same day.
# RFC 5280 gives this last instant to certificates that do not expire.
_VALID = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


def certificate_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not re.fullmatch(r"[A-Za-z0-9-]{1,63}(\.[A-Za-z0-9-]{1,63}){0,8}", host):
            raise InputError(f"--host: {host!r} is not a host name or an IP address") from None
        return x509.DNSName(host)


def new_identity(host: str, server: str = "broker") -> tuple[str, str]:
    """A self-signed certificate and its key, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    serial = x509.random_serial_number()
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"Fulmen {server} {serial:x}")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), serial, *_VALID)
        .add_extension(x509.SubjectAlternativeName([certificate_name(host)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), secret.decode()


def check_own_name(host: str) -> None:
    """The hub reaches its broker by this name too, so a wrong one would cut it off."""
    try:
        certificate_name(host)
        socket.getaddrinfo(host, None)
    except (InputError, OSError):
        raise InputError(
            "give a host name that this machine can look up, or an IP address"
        ) from None
