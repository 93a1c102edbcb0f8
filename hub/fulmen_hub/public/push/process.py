"""The process that sends Web Push. It goes on from memory while the database is down."""

import asyncio
import contextlib
import signal
from multiprocessing.connection import Connection

from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.public.push import posting
from fulmen_hub.public.push.bulletins import Bulletin
from fulmen_hub.public.push.news import Message
from fulmen_hub.public.push.sender import Sender
from fulmen_hub.public.push.site_key import SiteKey
from fulmen_hub.public.room import allow_many_sockets, give_way_to_the_rules
from fulmen_hub.store import subscriptions as stored
from fulmen_hub.store.database import cause, open_database

STORE_EVERY_S = 0.5
FINISHING_S = 1.0


def run(line: Connection, database_url: str, site: str) -> None:
    """Takes bulletins until it is sent None. It answers each with its problem, or None."""
    # systemd signals every process of the hub at once, and this one has things to store first.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    allow_many_sockets()
    give_way_to_the_rules()
    asyncio.run(_run(line, Ledger(open_database(database_url), site)))


class Ledger:
    """Keeps a sender and the database in step."""

    def __init__(self, engine: Engine, site: str) -> None:
        self._engine, self._site = engine, site
        self._edition: str | None = None
        self.key: SiteKey | None = None
        self.problem: str | None = None

    async def exchange(self, sender: Sender) -> None:
        changed, sender.changed = sender.changed, set()
        told = [one.as_stored() for one in changed if not one.dropped]
        dropped = [one.row for one in changed if one.dropped]
        try:
            rows = await asyncio.to_thread(self._exchange, told, dropped)
        except (SQLAlchemyError, OSError) as error:
            sender.changed |= changed
            self.problem = f"subscriptions cannot be read or stored: {cause(error)}"
            return
        self.problem = None
        if rows is not None:
            sender.follow(rows)

    def _exchange(
        self, told: list[stored.Subscription], dropped: list[stored.Subscription]
    ) -> list[stored.Subscription] | None:
        """Returns all the subscriptions, if they have changed."""
        self.key = self.key or SiteKey(self._engine, self._site)
        with self._engine.begin() as connection:
            if told:
                stored.note_told(connection, self._site, told)
            if dropped:
                stored.remove(connection, self._site, dropped)
        with self._engine.connect() as connection:
            if (edition := stored.edition(connection, self._site)) == self._edition:
                return None
            rows, self._edition = stored.read(connection, self._site), edition
        return rows


async def _run(line: Connection, ledger: Ledger) -> None:
    async def post(bulletin: Bulletin, to: stored.Subscription, message: Message) -> int | None:
        assert ledger.key
        return await posting.post(session, ledger.key, bulletin.address, to, message)

    async def keep_in_step() -> None:
        while not over.is_set():
            await ledger.exchange(sender)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(over.wait(), STORE_EVERY_S)
        await ledger.exchange(sender)

    sender, over = Sender(post), asyncio.Event()
    # The first bulletin also says that the hub has brought the tables up to date.
    bulletin: Bulletin | None = await asyncio.to_thread(line.recv)
    async with posting.open_session() as session:
        storing = asyncio.create_task(keep_in_step())
        with contextlib.suppress(EOFError, ConnectionError):
            while bulletin and not storing.done():
                sender.take(bulletin)
                line.send(sender.problem or ledger.problem)
                bulletin = await asyncio.to_thread(line.recv)
        await sender.finish(FINISHING_S)
        over.set()
        await storing
