"""Reading the store for the console, one query at a time so as to leave CPU for the rules."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import HTTPException
from sqlalchemy import Connection, Engine, event
from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.store.database import cause

MOST_WAITING = 16
PATIENCE_S = 60.0
LONGEST_REST_S = 2.0

T = TypeVar("T")


class HistoryReader:
    """Runs queries on a thread of its own, so a hung database holds up no login and no action."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._reader = ThreadPoolExecutor(1, "console-history")
        self._waiting = 0
        self._background = asyncio.Lock()

    async def read(self, query: Callable[[Connection], T]) -> T:
        if self._waiting >= MOST_WAITING:
            raise HTTPException(503, "history is busy: try again in a moment")
        return await self._run(query)

    async def read_in_background(self, query: Callable[[Connection], T]) -> T:
        """For one slice of a long job. It waits its turn, and is never refused.

        All such jobs together hold one place in the queue, and rest for as long as they work,
        since the reader shares the interpreter with the rules.
        """
        async with self._background:
            began_s = time.monotonic()
            found = await self._run(query)
            await asyncio.sleep(min(time.monotonic() - began_s, LONGEST_REST_S))
            return found

    async def _run(self, query: Callable[[Connection], T]) -> T:
        deadline_s = time.monotonic() + PATIENCE_S

        def connected() -> T:
            with self._engine.connect() as connection, _until(deadline_s, connection):
                return query(connection)

        self._waiting += 1
        try:
            async with asyncio.timeout(PATIENCE_S):
                return await asyncio.wrap_future(self._reader.submit(connected))
        except (TimeoutError, SQLAlchemyError) as error:
            late = time.monotonic() >= deadline_s
            problem = (
                "took too long: try a shorter period" if late else f"cannot be read: {cause(error)}"
            )
            raise HTTPException(503, f"the database {problem}") from error
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._reader.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def _until(deadline_s: float, connection: Connection) -> Iterator[None]:
    """Cancels the query at the deadline, whether it is in a statement or between two."""

    @event.listens_for(connection, "before_execute")
    def _in_time(*_: object) -> None:
        if time.monotonic() >= deadline_s:
            raise TimeoutError

    driver: Any = connection.connection.driver_connection
    cancel = driver.interrupt if connection.dialect.name == "sqlite" else driver.cancel
    timer = threading.Timer(deadline_s - time.monotonic(), cancel)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
