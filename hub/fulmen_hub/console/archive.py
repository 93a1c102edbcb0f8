"""Reading the store for the console: one query at a time, so that the rules keep their core."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import HTTPException
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from fulmen_hub.store.database import cause

MOST_WAITING = 16
PATIENCE_S = 60.0

T = TypeVar("T")


class Archive:
    """It has a thread of its own, so a hung database holds up no login and no action."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._reader = ThreadPoolExecutor(1, "console-archive")
        self._waiting = 0

    async def read(self, query: Callable[[Connection], T]) -> T:
        def connected() -> T:
            with self._engine.connect() as connection:
                return query(connection)

        if self._waiting >= MOST_WAITING:
            raise HTTPException(503, "history is busy: try again in a moment")
        self._waiting += 1
        try:
            async with asyncio.timeout(PATIENCE_S):
                return await asyncio.wrap_future(self._reader.submit(connected))
        except TimeoutError:
            raise HTTPException(503, "the database took too long: try a shorter period") from None
        except SQLAlchemyError as error:
            raise HTTPException(503, f"the database cannot be read: {cause(error)}") from error
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._reader.shutdown(wait=False, cancel_futures=True)
