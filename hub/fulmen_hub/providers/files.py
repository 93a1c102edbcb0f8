"""Providers that publish one file for each period, which never changes afterwards."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, NoReturn

from fulmen_core.errors import InputError
from fulmen_hub.providers.contract import Connection, Delivery, PastItem, Provider, T_co
from fulmen_hub.providers.http import Throttled


@dataclass(frozen=True)
class File:
    name: str
    url: str
    start_s: float
    end_s: float
    size_bytes: int


class FileProvider(Provider[T_co]):
    pause_s: float
    look_back_s: float = 3600.0
    """A feed fetches no older files."""
    latest_arrival_s: float = 600.0
    """How long after its period a file is still looked for."""
    most_per_poll: int = 15

    @abstractmethod
    def files(self, connection: Connection, start_s: float, end_s: float) -> Iterator[File]:
        """Lists at least the files that overlap the period, oldest first."""

    @abstractmethod
    def read(self, connection: Connection, file: File, body: bytes) -> T_co: ...

    def download(self, connection: Connection, file: File) -> bytes:
        return connection.http.get(file.url, fresh_s=math.inf).body

    def follow(self, connection: Connection, since_s: float) -> "NewFiles[T_co]":
        return NewFiles(self, connection)

    def past(
        self, connection: Connection, start_s: float, end_s: float
    ) -> Iterator[PastItem[T_co]]:
        for file in self.files(connection, start_s, end_s):
            if file.start_s < end_s and (file.end_s > start_s or file.start_s >= start_s):
                fetch = functools.partial(self._fetch, connection, file)
                yield PastItem(file.name, file.start_s, file.end_s, file.size_bytes, fetch)

    def _fetch(self, connection: Connection, file: File) -> T_co:
        return self.read(connection, file, self.download(connection, file))


class NewFiles(Generic[T_co]):
    """Fetches files newest first and a few at a time, so catching up never delays the present."""

    def __init__(self, provider: FileProvider[T_co], connection: Connection) -> None:
        self._provider, self._connection = provider, connection
        self.pause_s = provider.pause_s
        self._fetched: set[File] = set()
        # When each file that could not be read was first fetched, and when it is next due.
        self._unread: dict[File, tuple[float, float]] = {}
        self._caught_up_s = self._ahead_s = 0.0

    def poll(self) -> Iterator[Delivery[T_co]]:
        provider, http = self._provider, self._connection.http
        # By the provider's clock, so that flashes still warn while the two disagree.
        now_s = http.clock() + self._ahead_s
        oldest_s = now_s - provider.look_back_s
        self._fetched = {file for file in self._fetched if file.start_s >= oldest_s}
        self._unread = {file: at for file, at in self._unread.items() if file in self._fetched}
        from_s = max(oldest_s, min(self._caught_up_s, now_s) - provider.latest_arrival_s)
        listed = set(provider.files(self._connection, from_s, now_s))
        ahead_s, disputed = http.clock_ahead_s, bool(self._ahead_s)
        # Only coverage needs the clocks to agree.
        agree = provider.kind != "strikes" or self._connection.clocks_agree(ahead_s)
        self._ahead_s = 0.0 if agree else ahead_s
        if disputed and not self._ahead_s:
            # What was fetched while the clocks disagreed gave no coverage, and this listing may be
            # of the wrong hour. A poll that ended here would pass for one that had read everything.
            self._fetched, self._caught_up_s = set(), 0.0
            yield from self.poll()
            return
        due = {file for file, (_, due_s) in self._unread.items() if due_s <= now_s}
        wanted = [file for file in listed - self._fetched | due if file.start_s >= oldest_s]
        wanted.sort(key=lambda file: (-file.start_s, file.name))
        failed = False
        for file in wanted[: provider.most_per_poll]:
            read: Callable[[], T_co]
            try:
                body = provider.download(self._connection, file)
            except InputError as error:
                # One failed file must not hold back older ones. Two mean that the link is down.
                if failed or isinstance(error, Throttled):
                    raise
                failed, read = True, functools.partial(_fail, error)
            else:
                self._fetched.add(file)
                first_s = self._unread.pop(file, (now_s,))[0]
                read = functools.partial(self._read, file, body, first_s, now_s)
            yield Delivery(file.name, str(file.size_bytes), file.end_s, read, ahead_s)
        if self._ahead_s:
            side = "ahead of" if ahead_s > 0 else "behind"
            raise InputError(
                f"the clock of {http.name} is {abs(ahead_s):.0f} s {side} the hub's:"
                " set the hub's clock"
            )
        if len(wanted) <= provider.most_per_poll and not failed:
            self._caught_up_s = now_s

    def _read(self, file: File, body: bytes, first_s: float, now_s: float) -> T_co:
        """The fault may have been in the download, so a bad file is fetched ever more seldom."""
        try:
            return self._provider.read(self._connection, file, body)
        except InputError:
            self._unread[file] = first_s, now_s + max(self.pause_s, now_s - first_s)
            raise


def _fail(error: InputError) -> NoReturn:
    raise error
