"""Giving a restarted hub its stored evidence, by which a changed zone is judged again."""

import contextlib
import threading
from collections.abc import Iterator

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.decide.changes.evidence_log import WEAKEST_KEPT_V_PER_M
from fulmen_hub.decide.changes.recall import Stored, recalled
from fulmen_hub.messages.recall import Recall, Recalled, Stretch
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.evidence import possible_triggers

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
    return recalled(config, asked, _stored(connection, config.site, asked))


def _stored(
    connection: Connection, site: str, asked: Recall
) -> Iterator[tuple[Stretch, float, Stored]]:
    for stretch in asked.stretches:
        oldest_s = max(0.0, asked.since_s - stretch.offset_s)
        known = max(stretch.from_wall_s - _MARGIN_S, oldest_s), stretch.to_wall_s + _MARGIN_S
        found = possible_triggers(connection, site, known, oldest_s, WEAKEST_KEPT_V_PER_M)
        yield from ((stretch, known_s, item) for known_s, item in found)
