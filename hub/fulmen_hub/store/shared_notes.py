"""Notes that the hubs of a site both write. Only PostgreSQL has more than one hub."""

from sqlalchemy import Connection, func, select, update

from fulmen_hub.store.database import insert
from fulmen_hub.store.schema import notes

SETTINGS, ACCOUNTS = "shared settings", "shared accounts"


def digests(connection: Connection, site: str) -> dict[str, str]:
    """Tells whether a note has changed, without fetching it."""
    query = select(notes.c.name, func.md5(notes.c.payload)).where(
        notes.c.site == site, notes.c.name.in_((SETTINGS, ACCOUNTS))
    )
    return {row[0]: row[1] for row in connection.execute(query)}


def swap(connection: Connection, site: str, name: str, old: str | None, new: str) -> bool:
    """Writes and commits a note, unless another hub has changed it since it read as `old`."""
    if old is None:
        row = insert("postgresql", notes).values(site=site, name=name, payload=new)
        written = connection.execute(row.on_conflict_do_nothing().returning(notes.c.name))
    else:
        unchanged = notes.c.site == site, notes.c.name == name, notes.c.payload == old
        change = update(notes).where(*unchanged).values(payload=new)
        written = connection.execute(change.returning(notes.c.name))
    swapped = bool(written.all())
    connection.commit()
    return swapped
