"""The thread that commits batches, so that the rules never wait for the database."""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from fulmen_core.clock import Instant
from fulmen_core.errors import InputError
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.batch import Batch
from fulmen_hub.store.database import cause, migrate
from fulmen_hub.store.marker import SaveMarker
from fulmen_hub.store.queries import read_checkpoint
from fulmen_hub.store.record.writing import write_record
from fulmen_hub.store.retention import log_running

log = logging.getLogger(__name__)

HUNG_S = 5.0
RETRY_S = 0.5
MOST_WAITING = 50_000


class StoreWriter:
    """Reads the last checkpoint, then commits batches.

    `restore` is called with that checkpoint, and `committed` with each
    stored batch. A station's messages that cannot be stored are dropped: it has had no ack, so it
    sends them again.
    """

    def __init__(
        self,
        engine: Engine,
        config: HubConfig,
        marker: SaveMarker,
        restore: Callable[[Checkpoint | None], None],
        committed: Callable[[Batch], None],
    ) -> None:
        self._engine, self._config, self._marker = engine, config, marker
        self._restore, self._committed = restore, committed
        self._changed = threading.Condition()
        self._waiting = Batch()
        self._busy_since_s: float | None = None
        self._error: str | None = "has not been opened yet"
        # Whether nobody else can have written the checkpoint since this writer read it.
        self._current = False
        self._own_seq: int | None = None
        self._logged: Instant | None = None
        self.opened = threading.Event()

    @property
    def problem(self) -> str | None:
        began_s = self._busy_since_s
        hung = began_s is not None and time.monotonic() - began_s > HUNG_S
        problem = self._error or ("does not answer" if hung else None)
        return problem and f"the database {problem}"

    @property
    def waiting(self) -> int:
        return len(self._waiting.measured)

    def write(self, batch: Batch) -> None:
        with self._changed:
            if len(self._waiting.measured) > MOST_WAITING:
                batch.measured = []
            self._waiting.extend(batch)
            self._changed.notify_all()

    def run(self, stop: threading.Event, may_write: Callable[[], bool]) -> None:
        """Commits batches until `stop` is set, and then once more."""
        last = False
        while not last:
            last = stop.is_set()
            try:
                if not may_write():
                    self._current = False
                    raise ConnectionError("this hub does not hold the site's lock")
                self._busy_since_s = time.monotonic()
                if self._current:
                    self._commit()
                else:
                    self._open()
                self._error = None
            except Exception as error:
                problem = f"cannot be written: {cause(error)}"
                if problem != self._error:
                    outside = isinstance(error, SQLAlchemyError | OSError | InputError)
                    log.log(logging.DEBUG if outside else logging.ERROR, problem, exc_info=True)
                self._error = problem
                stop.wait(RETRY_S)
            self._busy_since_s = None
            with self._changed:
                if not (last or self._error or self._waiting.checkpoint):
                    self._changed.wait(RETRY_S)

    def _open(self) -> None:
        site = self._config.site
        migrate(self._engine)
        with self._engine.begin() as connection:
            found = read_checkpoint(connection, site)
            saved = found or Checkpoint()
        if saved.seq != self._own_seq:
            self._own_seq = saved.seq
            with self._changed:
                self._waiting.checkpoint = None
            self._restore(found)
        self._current = True
        self.opened.set()

    def _commit(self) -> None:
        with self._changed:
            if self._waiting.checkpoint is None:
                return
            seq = self._waiting.checkpoint.seq
            batch, self._waiting = self._waiting, Batch()
        try:
            with self._engine.begin() as connection:
                logged = log_running(connection, self._config.site, self._logged, batch.clocks)
                batch.write(connection, self._config.site)
                write_record(connection, self._config.site, batch.record)
        except Exception:
            self._marker.failed()
            with self._changed:
                batch.measured = []
                batch.extend(self._waiting)
                self._waiting = batch
            raise
        self._own_seq, self._logged = seq, logged
        self._marker.committed(seq, sum(isinstance(item, Action) for _, item in batch.recorded))
        self._committed(batch)
