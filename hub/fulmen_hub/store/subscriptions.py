"""The phones that get Web Push, and the site's key for it."""

import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update

from fulmen_hub.store.batch import write_note
from fulmen_hub.store.database import insert
from fulmen_hub.store.queries import read_note
from fulmen_hub.store.schema import notes, subscriptions

_KEY, _EDITION = "push key", "push edition"
_C = subscriptions.c


class Subscription(NamedTuple):
    """`zones` are public keys, with spaces between. `began` differs after leaving and returning."""

    name: str
    endpoint: str
    p256dh: str
    auth: str
    zones: str
    visitor: str
    began: str
    told: str | None = None


def private_key(connection: Connection, site: str, new: str) -> str:
    """The site's key, which is `new` if it has had none."""
    if stored := read_note(connection, site, _KEY):
        return stored
    row = insert(connection.dialect.name, notes).values(site=site, name=_KEY, payload=new)
    connection.execute(row.on_conflict_do_nothing())
    return read_note(connection, site, _KEY) or new


def edition(connection: Connection, site: str) -> str | None:
    """It changes whenever someone subscribes, chooses other zones or leaves."""
    return read_note(connection, site, _EDITION)


def read(connection: Connection, site: str, name: str | None = None) -> list[Subscription]:
    query = select(*(_C[field] for field in Subscription._fields)).where(_C.site == site)
    rows = connection.execute(query if name is None else query.where(_C.name == name))
    return [Subscription(*row) for row in rows]


def counts(connection: Connection, site: str, visitor: str) -> tuple[int, int]:
    """How many the site has, and how many of them the visitor made."""
    query = select(func.count(), func.count().filter(_C.visitor == visitor))
    total, own = connection.execute(query.where(_C.site == site)).one()
    return total, own


def put(connection: Connection, site: str, one: Subscription) -> None:
    """Of one that exists, only the zones change."""
    row = insert(connection.dialect.name, subscriptions).values(site=site, **one._asdict())
    connection.execute(
        row.on_conflict_do_update(index_elements=[_C.site, _C.name], set_={"zones": one.zones})
    )
    write_note(connection, site, _EDITION, secrets.token_hex(8))


def remove(connection: Connection, site: str, gone: Iterable[Subscription]) -> None:
    for one in gone:
        same = _C.site == site, _C.name == one.name, _C.began == one.began
        connection.execute(delete(subscriptions).where(*same))
    write_note(connection, site, _EDITION, secrets.token_hex(8))


def note_told(connection: Connection, site: str, told: Sequence[Subscription]) -> None:
    same = _C.site == site, _C.name == bindparam("who"), _C.began == bindparam("since")
    rows = [{"who": one.name, "since": one.began, "told": one.told} for one in told]
    connection.execute(update(subscriptions).where(*same), rows)
