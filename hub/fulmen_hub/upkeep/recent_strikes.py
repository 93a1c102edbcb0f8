"""Giving a restarted hub's view the strikes that the hub before it stored, the newest first."""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.messages.recent_strikes import RecentStrikes
from fulmen_hub.messages.view import STRIKE_MEMORY_S, ViewUpdate
from fulmen_hub.service import HubAccess
from fulmen_hub.store import strikes
from fulmen_hub.store.history import Period
from fulmen_hub.store.strike_parts import strike_parts

LOOK_EVERY_S = 0.5


def run(hub: HubAccess, stop: threading.Event) -> None:
    # The view shows what was handed to it only a little later.
    handed_s: set[float] = set()
    while not stop.wait(LOOK_EVERY_S):
        view = hub.view
        missing = Period(view.now.wall_s - STRIKE_MEMORY_S, view.strikes.whole_since_s)
        if missing.length_s > 0 and missing.end_s not in handed_s:
            # The writer reports a database that is down.
            with contextlib.suppress(SQLAlchemyError):
                handed_s.update(part.end_s for part in _read_back(hub, missing, stop))


def _read_back(hub: HubAccess, missing: Period, stop: threading.Event) -> Iterator[Period]:
    """Yields each part once it has been handed to the hub."""
    site = hub.config.site
    with hub.engine.connect() as connection:
        parts = strike_parts(connection, site, missing)
    for part in reversed(parts):
        began_s = time.thread_time()
        with hub.engine.connect() as connection:
            found = stored_strikes(connection, site, part)
        hub.submit(ViewUpdate(stored_strikes=found))
        yield part
        # It shares the interpreter with the rules, so it rests for as long as it has worked.
        if stop.wait(time.thread_time() - began_s):
            return


def stored_strikes(connection: Connection, site: str, part: Period) -> RecentStrikes:
    by_feed = strikes.fallen(connection, site, part.start_s, part.end_s)
    return replace(RecentStrikes.of(by_feed.items(), part.end_s), whole_since_s=part.start_s)
