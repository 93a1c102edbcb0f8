"""A folder into which another program puts files."""

import contextlib
import functools
import os
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from fulmen_core.errors import InputError
from fulmen_hub.feeds.transport import Arrival, WallClock
from fulmen_models.readers.document import Document
from fulmen_models.readers.kinds import is_data


class Folder:
    """Yields each file, and again whenever it changes. At the start it skips the old ones."""

    pause_s = 1.0

    def __init__(self, folder: Path, pattern: str, look_back_s: float) -> None:
        self._folder, self._pattern, self._look_back_s = folder, pattern, look_back_s
        self._seen: dict[Path, tuple[float, int]] | None = None
        self._changing: set[Path] = set()

    def poll(self, clock: WallClock) -> Iterator[Arrival]:
        now_s, real_s, present = clock(), time.time(), dict(self._scan())
        if self._seen is None:
            oldest_s = real_s - self._look_back_s
            self._seen = {path: state for path, state in present.items() if state[0] < oldest_s}
        self._seen = {path: state for path, state in self._seen.items() if path in present}
        changed = sorted((state, path) for path, state in present.items() - self._seen.items())
        # A file that has just changed waits one poll for its writer to finish. After that it is
        # read even if it is still changing.
        waited, self._changing = self._changing, set()
        for (modified_s, size), path in changed:
            if abs(real_s - modified_s) < self.pause_s and path not in waited:
                self._changing.add(path)
                continue
            self._seen[path] = modified_s, size
            opener = functools.partial(Document.open, path)
            made_s, ahead_s = now_s - real_s + modified_s, max(0.0, modified_s - time.time())
            yield Arrival(
                str(path), f"{modified_s} {size}", made_s, opener, ahead_s, raw=path.read_bytes
            )

    def _scan(self) -> Iterator[tuple[Path, tuple[float, int]]]:
        if not os.access(self._folder, os.R_OK | os.X_OK) or not self._folder.is_dir():
            raise InputError(f"{self._folder} is not a folder that the hub can read")
        for path in self._folder.iterdir():
            if is_data(path) and fnmatch(path.name, self._pattern) and path.is_file():
                with contextlib.suppress(FileNotFoundError):
                    status = path.stat()
                    yield path, (status.st_mtime, status.st_size)
