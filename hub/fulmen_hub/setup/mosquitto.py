"""A folder with all that Mosquitto needs: its config, TLS identity, logins and access list."""

import base64
import contextlib
import getpass
import hashlib
import os
import secrets
import signal
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fulmen_core.errors import InputError
from fulmen_core.files import locked
from fulmen_core.link import Broker
from fulmen_hub.setup.certificate import new_identity
from fulmen_hub.setup.files import render, write_private
from fulmen_models.store import MAX_BUNDLE_BYTES

CERTIFICATE = "broker.crt"
# The same as mosquitto_passwd uses. The passwords are random, so more rounds would add nothing.
_ROUNDS = 101
_HEADER_BYTES = 1000
_PATIENCE_S = 60.0


@dataclass(frozen=True)
class BrokerFolder:
    path: Path

    @classmethod
    def of(cls, broker: Broker, origin: str) -> Self:
        """The folder that holds the certificate which a hub's config names."""
        if broker.ca_file and (folder := cls(broker.ca_file.parent)).config.exists():
            return folder
        raise InputError(
            f"{origin}: has no mosquitto.conf beside its broker.ca_file. Logins are kept by the"
            " machine on which fulmen init --host was run"
        )

    @property
    def config(self) -> Path:
        return self.path / "mosquitto.conf"

    @property
    def certificate(self) -> Path:
        return self.path / CERTIFICATE

    @property
    def secret_files(self) -> list[Path]:
        return [self.path / "broker.key", self.path / "passwords"]

    def create(self, host: str) -> None:
        certificate, key = new_identity(host)
        files = {CERTIFICATE: certificate, "broker.key": key, "passwords": "", "acl": ""}
        for name, text in files.items():
            write_private(self.path / name, text)

    def configure(self, host: str, port: int) -> None:
        """Comes last: systemd and Compose start the broker as soon as its config is there."""
        config = render(
            "mosquitto.conf",
            folder=self.path.absolute(),
            port=port,
            local=host in ("localhost", "127.0.0.1"),
            user=getpass.getuser(),
            most_bytes=MAX_BUNDLE_BYTES + _HEADER_BYTES,
        )
        write_private(self.config, config)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Locks the folder, so that two commands at once cannot undo each other's change."""
        return locked(self.path / ".lock", _PATIENCE_S)

    def logins(self) -> list[str]:
        return [line.partition(":")[0] for line in self._lines("passwords")]

    def grant(self, login: str, password: str, rights: Iterable[tuple[str, str]]) -> None:
        block = [f"user {login}", *(f"topic {access} {topic}" for access, topic in rights), ""]
        self._write("acl", [*self._acl_without(login), *block])
        self._write("passwords", [*self._passwords_without(login), f"{login}:{_hashed(password)}"])

    def withdraw(self, login: str) -> None:
        self._write("passwords", self._passwords_without(login))
        self._write("acl", self._acl_without(login))

    def reload(self) -> str:
        """Reloads a running broker, and returns a sentence that says whether it could.

        On reloading, Mosquitto drops clients whose login has gone.
        """
        with contextlib.suppress(OSError, ValueError):
            pid = int((self.path / "mosquitto.pid").read_text("ascii"))
            # The number may be left from a broker that has died, or be one inside a container.
            words = Path(f"/proc/{pid}/cmdline").read_bytes().rstrip(b"\0").split(b"\0")
            if self.config.samefile(Path(f"/proc/{pid}/cwd", os.fsdecode(words[-1]))):
                os.kill(pid, signal.SIGHUP)
                return "The running broker has been reloaded."
        return (
            "No running broker could be reloaded from here. If one is running, nothing changes"
            " until you run:\n"
            "  sudo systemctl reload fulmen-broker    (under systemd)\n"
            "  docker compose kill -s HUP mosquitto   (under Compose)"
        )

    def _passwords_without(self, login: str) -> list[str]:
        return [line for line in self._lines("passwords") if not line.startswith(f"{login}:")]

    def _acl_without(self, login: str) -> list[str]:
        kept, user = [], None
        for line in self._lines("acl"):
            user = line.split()[1] if line.startswith("user ") else user
            kept += [line] if user != login else []
        return kept

    def _lines(self, name: str) -> list[str]:
        return (self.path / name).read_text("utf-8").splitlines()

    def _write(self, name: str, lines: Iterable[str]) -> None:
        write_private(self.path / name, "".join(f"{line}\n" for line in lines))


def new_password() -> str:
    # Hexadecimal, so that no shell, URL or option parser reads anything into it.
    return secrets.token_hex(24)


def _hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    return f"$7${_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
