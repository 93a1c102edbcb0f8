"""Giving a restarted hub its stored evidence, by which a changed zone is judged again."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.decide.changes.evidence_log import MOST_KEPT, WEAKEST_KEPT_V_PER_M
from fulmen_hub.decide.changes.recall import Stored, recalled
from fulmen_hub.messages.recall import Recall, Recalled, Stretch
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.evidence import possible_triggers
from fulmen_hub.store.strikes import newest_first

LOOK_EVERY_S = 1.0
# The database rounds its times.
_MARGIN_S = 0.01


def run(hub: HubAccess, stop: threading.Event) -> None:
    given = None
    while not stop.wait(LOOK_EVERY_S):
        view = hub.view
        if (asked := view.past.to_recall) and asked is not given:
            # The writer reports a database that is down.
            with contextlib.suppress(SQLAlchemyError):
                with hub.engine.connect() as connection:
                    found = read_back(connection, view.config, asked)
                hub.submit(found)
                given = asked


def read_back(connection: Connection, config: HubConfig, asked: Recall) -> Recalled:
    since_s = _earliest_kept_s(connection, config.site, asked)
    found = recalled(config, asked, _stored(connection, config.site, asked, since_s))
    return replace(found, since_s=max(found.since_s, since_s))


def _earliest_kept_s(connection: Connection, site: str, asked: Recall) -> float:
    """A flood's older strikes would not be kept, so they are not read."""
    count = 0
    for stretch in reversed(asked.stretches):
        from_s = max(stretch.from_wall_s, asked.since_s - stretch.offset_s)
        for known_s, more in newest_first(connection, site, from_s, stretch.to_wall_s + _MARGIN_S):
            if (count := count + more) > MOST_KEPT:
                return known_s + stretch.offset_s
    return asked.since_s


def _stored(
    connection: Connection, site: str, asked: Recall, since_s: float
) -> Iterator[tuple[Stretch, float, Stored]]:
    for stretch in asked.stretches:
        oldest_s = max(0.0, since_s - stretch.offset_s)
        known = max(stretch.from_wall_s - _MARGIN_S, oldest_s), stretch.to_wall_s + _MARGIN_S
        found = possible_triggers(connection, site, known, oldest_s, WEAKEST_KEPT_V_PER_M)
        yield from ((stretch, known_s, item) for known_s, item in found)
