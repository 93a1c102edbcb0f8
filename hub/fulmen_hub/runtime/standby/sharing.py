"""The job that keeps one hub up with the database, whether it leads or waits."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from functools import partial

from pydantic import ValidationError
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from fulmen_core.errors import InputError
from fulmen_hub.console.accounts import Accounts
from fulmen_hub.editing.settings_file import SettingsFile, cause_of
from fulmen_hub.editing.sharing import feed_keys
from fulmen_hub.runtime.standby import accounts
from fulmen_hub.runtime.standby.settings import SettingsSharing
from fulmen_hub.store import shared_notes

log = logging.getLogger(__name__)

TURN_S = 0.5
TAKEOVER_PATIENCE_S = 2.0


class Sharing:
    def __init__(self, file: SettingsFile, engine: Engine) -> None:
        self._file, self._engine, self._site = file, engine, file.config.site
        self._settings, self._accounts = SettingsSharing(file), Accounts(file.config.state_dir)
        self._led_from: int | None = None
        self._done: dict[str, object] = {}
        self._asked, self._answered = threading.Event(), threading.Event()

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            asked = self._asked.is_set()
            self._asked.clear()
            # A database that is down, or has no tables yet, is the fault `store`.
            with contextlib.suppress(SQLAlchemyError):
                self.turn()
            if asked:
                self._answered.set()
            self._asked.wait(TURN_S)

    @contextlib.contextmanager
    def leading(self, *, has_database: bool) -> Iterator[None]:
        """First takes in the last leader's last change, so that no zone is judged without it."""
        if has_database:
            self._answered.clear()
            self._asked.set()
            self._answered.wait(TAKEOVER_PATIENCE_S)
        self._led_from = self._file.version.number
        try:
            yield
        finally:
            self._led_from = None

    def turn(self) -> None:
        with self._engine.connect() as connection:
            stored = shared_notes.digests(connection, self._site)
            problems = [
                self._share(connection, name, stored.get(name))
                for name in (shared_notes.SETTINGS, shared_notes.ACCOUNTS)
            ]
        problem = "; ".join(filter(None, problems))
        if problem and problem != self._file.sharing_problem:
            log.error("%s: %s", self._site, problem)
        self._file.sharing_problem = problem or self._settings.conflict

    def _share(self, connection: Connection, name: str, stored: str | None) -> str | None:
        """Does nothing while neither side has changed. Returns any problem."""
        leads = self._led_from is not None
        try:
            if name == shared_notes.SETTINGS:
                version = self._file.version
                keys = feed_keys(version.after.table, self._file.folder)
                state: object = stored, version.number, keys
                reconcile = partial(self._settings.reconcile, connection, self._led_from)
            else:
                state = stored, self._accounts.read_with_shared()
                reconcile = partial(
                    accounts.reconcile, connection, self._site, self._accounts, leads
                )
            if state != self._done.get(name) and reconcile():
                self._done[name] = state
        except ValidationError:
            return f"this version of Fulmen cannot read the {name}"
        except (InputError, OSError) as error:
            return f"this hub cannot keep up with the {name}: {cause_of(error)}"
        return None
