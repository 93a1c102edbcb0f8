"""Serving the first start, until the site's files are written."""

import hashlib
import logging
import socket
import ssl
import threading
from pathlib import Path
from urllib.parse import urlsplit

from fulmen_core.errors import InputError
from fulmen_core.link import is_loopback
from fulmen_core.process import report_progress
from fulmen_core.settings import validate
from fulmen_hub.console import app as console_app
from fulmen_hub.console.first_start import routes
from fulmen_hub.console.first_start.claim import Claim
from fulmen_hub.console.first_start.new_hub import Machine
from fulmen_hub.console.routes import ground, outlines
from fulmen_hub.editing.opening import last_in_force
from fulmen_hub.editing.tables import Table
from fulmen_hub.settings.console import ConsoleSettings
from fulmen_hub.setup.certificate import new_identity
from fulmen_hub.setup.files import write_private
from fulmen_hub.store.database import open_database
from fulmen_hub.web_server import listen, serve

log = logging.getLogger(__name__)

_CERT, _KEY = "console.crt", "console.key"
_EVERY_ADDRESS = ("0.0.0.0", "::")


def is_due(path: Path) -> bool:
    """A folder that has had a site is never offered anew, whatever became of its config."""
    had_a_site = (path.parent / "data" / "sites").exists() or last_in_force(path)
    return path.parent.is_dir() and not (path.exists() or path.is_symlink() or had_a_site)


def run(
    path: Path,
    stop: threading.Event,
    *,
    address: str | None = None,
    database: str | None = None,
    broker_port: int | None = None,
) -> None:
    """Returns when the config at `path` has been written, or `stop` is set."""
    folder = path.absolute().parent
    if database:
        open_database(database)
    console = console_keys(folder, address) if address else {}
    settings = validate(ConsoleSettings, console, "--listen", folder)
    machine = Machine(folder / path.name, {"database": database, "console": console}, broker_port)
    with listen(settings, "give another with --listen") as listener:
        start = routes.FirstStart(machine, Claim(folder, settings))
        app = console_app.bare_api()
        app.state.console, app.state.first_start = start.claim, start
        for router in (routes.router, routes.pages, outlines.router, ground.router):
            app.include_router(router)
        _tell(path, settings, start.claim)

        def is_over() -> bool:
            report_progress()
            return stop.is_set() or start.done.is_set()

        try:
            serve(console_app.with_files(app, lambda: None), settings, listener, is_over)
        finally:
            start.claim.file.unlink(missing_ok=True)


def console_keys(folder: Path, address: str) -> Table:
    """Beyond loopback the console gets a certificate, so that no password is sent in the clear."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise InputError("--listen takes HOST:PORT, such as 0.0.0.0:8443")
    if is_loopback(host):
        return {"host": host, "port": port}
    if not ((folder / _CERT).exists() and (folder / _KEY).exists()):
        name = socket.gethostname() if host in _EVERY_ADDRESS else host
        for file, text in zip((_CERT, _KEY), new_identity(name, "console"), strict=True):
            write_private(folder / file, text)
    return {"host": host, "port": port, "cert": _CERT, "key": _KEY}


def _tell(path: Path, settings: ConsoleSettings, claim: Claim) -> None:
    log.warning("There is no %s yet, so this hub gives no warnings.", path.absolute())
    log.info("To set a site up, open %s", claim.link)
    log.info("The code at its end works once. It is also in %s", claim.file)
    if not settings.cert:
        tunnel = f"ssh -L {settings.port}:{settings.host}:{settings.port} {socket.gethostname()}"
        log.info("From another machine, first run: %s", tunnel)
        return
    certificate = ssl.PEM_cert_to_DER_cert(
        settings.cert.read_text("ascii").partition(ssl.PEM_FOOTER)[0] + ssl.PEM_FOOTER
    )
    log.info(
        "From another machine, put this one's name or address in the link. A browser will ask"
        " whether to trust the certificate. Its SHA-256 fingerprint must be %s",
        hashlib.sha256(certificate).digest().hex(":").upper(),
    )
