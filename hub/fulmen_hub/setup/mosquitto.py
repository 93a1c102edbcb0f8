"""A folder with all that Mosquitto needs: its config, TLS identity, logins and access list.

A site's further brokers each have such a folder inside the first, with their own key and a copy of
its logins. It is made here, and carried to that broker's machine.
"""

import base64
import contextlib
import getpass
import hashlib
import os
import secrets
import shlex
import signal
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fulmen_core.errors import InputError
from fulmen_core.files import locked
from fulmen_core.link import Broker, is_loopback
from fulmen_hub.setup.certificate import certificate_name, new_identity
from fulmen_hub.setup.files import render, write_private
from fulmen_models.store import MAX_BUNDLE_BYTES

CERTIFICATE = "broker.crt"
_OTHERS = "others"
_LOGIN_FILES = ("passwords", "acl")
# The same as mosquitto_passwd uses. The passwords are random, so more rounds would add nothing.
_ROUNDS = 101
_HEADER_BYTES = 1000
_PATIENCE_S = 60.0
_NOT_RELOADED = (
    "No running broker could be reloaded from here. If one is running, nothing changes"
    " until you run:\n"
    "  sudo systemctl reload fulmen-broker    (under systemd)\n"
    "  docker compose kill -s HUP mosquitto   (under Compose)"
)


@dataclass(frozen=True)
class BrokerFolder:
    path: Path

    @classmethod
    def beside(cls, broker: Broker) -> Self | None:
        """The folder that keeps the logins of a broker that was set up on this machine."""
        if not (broker.ca_file and cls(path := broker.ca_file.parent).config.exists()):
            return None
        inside = path.parent.name == _OTHERS and cls(path.parent.parent).config.exists()
        return cls(path.parent.parent if inside else path)

    @classmethod
    def of(cls, brokers: Sequence[Broker], origin: str) -> Self:
        """The folder that holds a certificate which a hub's config names."""
        if folder := next(filter(None, map(cls.beside, brokers)), None):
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
        return [one.path / name for one in self._all for name in ("broker.key", "passwords")]

    @property
    def _all(self) -> list["BrokerFolder"]:
        """This folder, and those of the further brokers."""
        configs = sorted(self.path.glob(f"{_OTHERS}/*/{self.config.name}"))
        return [self, *(BrokerFolder(config.parent) for config in configs)]

    def create(self, host: str) -> None:
        certificate, key = new_identity(host)
        files = {CERTIFICATE: certificate, "broker.key": key, "passwords": "", "acl": ""}
        for name, text in files.items():
            write_private(self.path / name, text)

    def other(self, host: str, port: int) -> "BrokerFolder":
        certificate_name(host)
        return BrokerFolder(self.path / _OTHERS / f"{host}-{port}")

    def add_other(self, host: str, port: int, first_host: str) -> str:
        """Sets up a further broker, unless a site that shares them has. Says how to start it."""
        other, here = self.other(host, port), is_loopback(host) or host == first_host
        with self.locked():
            if not other.config.exists():
                other.create(host)
                for name in _LOGIN_FILES:
                    other._write(name, self._lines(name))
                # On its own machine it lies where the unit and Compose expect any broker.
                other.configure(host, port, other.path if here else self.path)
        if here:
            return f"Start the other broker: mosquitto -c {shlex.quote(str(other.config))}"
        return (
            f"Copy {other.path} to {host} privately, as {self.path.absolute()}, and start"
            " Mosquitto there as on this machine."
        )

    def configure(self, host: str, port: int, runs_from: Path | None = None) -> None:
        """Comes last: systemd and Compose start the broker as soon as its config is there."""
        config = render(
            "mosquitto.conf",
            folder=(runs_from or self.path).absolute(),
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
        """Reloads the running brokers, and returns sentences that say whether it could.

        On reloading, Mosquitto drops clients whose login has gone.
        """
        said = ["The running broker has been reloaded." if self._signal() else _NOT_RELOADED]
        said += (
            f"The broker {other.path.name} keeps its old logins until you copy"
            f" {' and '.join(_LOGIN_FILES)} from {other.path} to its machine, and reload it."
            for other in self._all[1:]
            if not other._signal()
        )
        return "\n".join(said)

    def _signal(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            pid = int((self.path / "mosquitto.pid").read_text("ascii"))
            # The number may be left from a broker that has died, or be one inside a container.
            words = Path(f"/proc/{pid}/cmdline").read_bytes().rstrip(b"\0").split(b"\0")
            if self.config.samefile(Path(f"/proc/{pid}/cwd", os.fsdecode(words[-1]))):
                os.kill(pid, signal.SIGHUP)
                return True
        return False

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
        text = "".join(f"{line}\n" for line in lines)
        for folder in self._all:
            write_private(folder.path / name, text)


def after_a_change(mosquitto: BrokerFolder, brokers: Sequence[Broker]) -> str:
    """Reloads the brokers after a change of logins, and says what is left to do."""
    said = [mosquitto.reload()]
    said += (
        f"The broker at {broker.where} keeps its own logins: make the same change there."
        for broker in brokers
        if BrokerFolder.beside(broker) != mosquitto
    )
    return "\n".join(said)


def new_password() -> str:
    # Hexadecimal, so that no shell, URL or option parser reads anything into it.
    return secrets.token_hex(24)


def _hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    return f"$7${_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
