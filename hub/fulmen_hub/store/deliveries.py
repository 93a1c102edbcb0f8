"""Who was told what, and when: the stored notices and their delivery."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    func,
    select,
)

from fulmen_hub.messages.notice import Notice
from fulmen_hub.store import schema
from fulmen_hub.store.database import insert
from fulmen_hub.store.many_rows import rows_at_once
from fulmen_hub.store.queries import END_OF_TIME_S

MOST_UNSTORED = 50_000
_TABLE = schema.deliveries


class DeliveryStatus(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    SUPERSEDED = "superseded"
    """Given up for newer news. `problem` says whether it had been failing."""
    OUTSIDE_HOURS = "outside_hours"


@dataclass(frozen=True, slots=True)
class Delivery:
    """`target` is a name, never an address. `problem` is why the last attempt failed.

    `reached` has a digest of each address that got the notice, where a target has addresses.
    `address` is a digest of the URL that the target had.
    """

    target: str
    subject: str
    channel: str
    key: str
    notice: Notice
    status: DeliveryStatus = DeliveryStatus.PENDING
    attempts: int = 0
    finished_s: float | None = None
    problem: str | None = None
    reached: frozenset[str] = frozenset()
    address: str | None = None


def deliveries(
    connection: Connection,
    site: str,
    start_s: float = 0.0,
    end_s: float = END_OF_TIME_S,
    zone: str | None = None,
) -> list[Delivery]:
    """A period's deliveries, in the order queued. Notices of faults match every `zone`."""
    where = [_TABLE.c.queued_at >= start_s, _TABLE.c.queued_at < end_s]
    if zone:
        where.append((_TABLE.c.zone == zone) | _TABLE.c.zone.is_(None))
    return _read(connection, site, *where)


def latest(connection: Connection, site: str) -> list[Delivery]:
    """The newest delivery for each target and subject.

    It hops along the index from each subject to the one before. Grouping would read every
    delivery that the site ever made, while a restarted hub's notices wait.
    """
    other, last = _TABLE.alias(), _TABLE.alias()
    ids = select(other.c.id).where(other.c.site == site).limit(1)
    newest = ids.order_by(other.c.target.desc(), other.c.subject.desc(), other.c.id.desc())
    hops = select(newest.scalar_subquery().label("id")).cte(recursive=True)
    same_target = newest.where(other.c.target == last.c.target, other.c.subject < last.c.subject)
    next_target = newest.where(other.c.target < last.c.target)
    hop = func.coalesce(same_target.scalar_subquery(), next_target.scalar_subquery())
    hops = hops.union_all(select(hop).join_from(hops, last, last.c.id == hops.c.id))
    rows = rows_at_once(connection, select(_TABLE).where(_TABLE.c.id.in_(select(hops.c.id))))
    return [_delivery(row) for row in sorted(rows, key=itemgetter("id"))]


def find(connection: Connection, site: str, notice_id: str) -> Delivery | None:
    return next(iter(_read(connection, site, _TABLE.c.notice == notice_id)), None)


def _read(connection: Connection, site: str, *where: ColumnElement[bool]) -> list[Delivery]:
    query = select(_TABLE).where(_TABLE.c.site == site, *where).order_by(_TABLE.c.id)
    return [_delivery(row) for row in connection.execute(query).mappings()]


def _delivery(row: Mapping[Any, Any]) -> Delivery:
    return Delivery(
        row["target"],
        row["subject"],
        row["channel"],
        row["key"],
        Notice.model_validate_json(row["payload"]),
        DeliveryStatus(row["status"]),
        row["attempts"],
        row["finished_at"],
        row["problem"],
        frozenset((row["reached"] or "").split()),
        row["address"],
    )


class DeliveryLog:
    """Holds changes until the database takes them, so that no notice ever waits for it."""

    def __init__(self, engine: Engine, site: str) -> None:
        self._engine, self._site = engine, site
        self._lock = threading.Lock()
        self._unstored: dict[str, Delivery] = {}

    def keep(self, delivery: Delivery) -> None:
        with self._lock:
            self._unstored[delivery.notice.id] = delivery
            if len(self._unstored) > MOST_UNSTORED:
                del self._unstored[next(iter(self._unstored))]

    def store(self) -> None:
        with self._lock:
            batch = list(self._unstored.values())
        if not batch:
            return
        with self._engine.begin() as connection:
            statement = insert(connection.dialect.name, _TABLE)
            changing = ("status", "attempts", "finished_at", "problem", "reached", "payload")
            connection.execute(
                statement.on_conflict_do_update(
                    index_elements=["site", "notice"],
                    set_={name: statement.excluded[name] for name in changing},
                    # Keep the record of the first delivery, even if the notice is sent again.
                    where=_TABLE.c.status != DeliveryStatus.DELIVERED.value,
                ),
                [self._row(delivery) for delivery in batch],
            )
        with self._lock:
            for delivery in batch:
                if self._unstored.get(delivery.notice.id) is delivery:
                    del self._unstored[delivery.notice.id]

    def _row(self, delivery: Delivery) -> dict[str, Any]:
        notice = delivery.notice
        return {
            "site": self._site,
            "notice": notice.id,
            "zone": notice.zone,
            "queued_at": notice.time.timestamp(),
            "target": delivery.target,
            "subject": delivery.subject,
            "channel": delivery.channel,
            "key": delivery.key,
            "status": delivery.status.value,
            "attempts": delivery.attempts,
            "finished_at": delivery.finished_s,
            "problem": delivery.problem,
            "reached": " ".join(sorted(delivery.reached)) or None,
            "address": delivery.address,
            "payload": notice.model_dump_json(),
        }
