"""Frames on the site's grid, kept as files between the feeds and the forecast."""

import fnmatch
import functools
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fulmen_core.files import replacing
from fulmen_hub.store.expiry import expired_through_s
from fulmen_models.gridded.input_ages import INPUT_AGES
from fulmen_models.gridded.scene import is_wide
from fulmen_models.readers.frames import FrameKind, Image, LazyFields, SiteFrame
from fulmen_models.readers.grid import Grid, Window

# Radar is kept longer than a forecast needs it, so that the console can show past storms.
KEEP_RADAR_S = 2 * 86_400.0
_UNREADABLE = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error)


class FrameFile(NamedTuple):
    """The times in a file's name. `issued_s` is a model run's start, or the frame's time.

    `feed` is the checksum of its feed's name, or 0 if the file does not say.
    """

    time_s: int
    issued_s: int
    stale_s: int
    feed: int
    path: Path


class FrameFolder:
    """Each grid has its own folder, so that frames made before the zones moved are not used.

    With a `window`, frames are read cut to it.
    """

    def __init__(self, root: Path, grid: Grid, window: Window | None = None) -> None:
        self._grid, self._window = grid, window
        self._folder = root / f"{zlib.crc32(repr(grid).encode()):08x}"

    def fresh(self, kind: FrameKind, now_s: float, ahead_s: float = 0.0) -> list[SiteFrame]:
        """The frames that a forecast reads, in time order. None of a feed whose newest is stale.

        `ahead_s` asks for more of a model run than the networks read.
        """
        return list(filter(None, map(self.load, self.usable(kind, now_s, ahead_s))))

    def latest(self, kind: FrameKind, now_s: float, field: str = "dbz") -> SiteFrame | None:
        frames = map(self.load, reversed(self.usable(kind, now_s)))
        return next((frame for frame in frames if frame and field in frame.fields), None)

    def load(self, entry: FrameFile) -> SiteFrame | None:
        """None for a file that has just been pruned, or that a power cut left short.

        A field is read when it is wanted, and is all NaN if it cannot be read by then.
        """
        try:
            with entry.path.open("rb") as stream, np.load(stream) as arrays:
                names, known_s = list(arrays), float(arrays["known_s"])
        except _UNREADABLE:
            return None
        names.remove("known_s")
        read = functools.partial(self._read_field, entry.path)
        # An hour of a whole continent would take hundreds of megabytes.
        small = self._window or not is_wide(self._grid)
        fields = LazyFields(names, functools.cache(read) if small else read)
        return SiteFrame(entry.time_s, known_s, fields)

    def usable(self, kind: FrameKind, now_s: float, ahead_s: float = 0.0) -> list[FrameFile]:
        """The files of the `fresh` frames."""
        ages = INPUT_AGES[kind]
        earliest_s, latest_s = now_s - ages.back_s, now_s + max(ages.ahead_s, ahead_s)
        known = [entry for entry in self._entries(kind) if entry.issued_s <= now_s]
        live = {entry.feed for entry in known if now_s <= entry.stale_s}
        # Where several model runs have a frame for one time, the latest run sorts last and wins.
        chosen = {
            (entry.time_s, entry.feed): entry
            for entry in known
            if entry.feed in live and earliest_s <= entry.time_s <= latest_s
        }
        return list(chosen.values())

    def age_s(self, kind: FrameKind, now_s: float, feed: str = "") -> float | None:
        """The age of the newest frame or model run, of one `feed` if that is given."""
        own = [one for one in self._entries(kind) if not feed or one.feed in (0, _checksum(feed))]
        return min((now_s - entry.issued_s for entry in own), default=None)

    def add(
        self, kind: FrameKind, frame: SiteFrame, issued_s: float, delay_s: float, feed: str = ""
    ) -> None:
        """If the feed's frame for the same time is already stored, it fills the gaps in this."""
        times_s = [math.floor(s) for s in (frame.time_s, issued_s, issued_s + delay_s)]
        numbers = [*times_s, _checksum(feed)]
        path = self._folder / kind / ("_".join(map(str, numbers)) + ".npz")
        fields: dict[str, Any] = dict(frame.fields)
        if earlier := self.load(FrameFile._make([*numbers, path])):
            for name, values in earlier.fields.items():
                latest = fields.get(name, values)
                fields[name] = np.where(np.isnan(latest), values, latest)
        with replacing(path) as draft, draft.open("wb") as stream:
            np.savez_compressed(stream, known_s=frame.known_s, **fields)

    def prune(self, kind: FrameKind, now_s: float) -> None:
        """Deletes old frames. Each feed's newest stays, so that its age can be shown."""
        entries = self._entries(kind)
        if kind == "radar":
            expired_s = expired_through_s((entry.time_s for entry in entries), now_s, KEEP_RADAR_S)
        else:
            expired_s = math.ceil(now_s - INPUT_AGES[kind].back_s) - 1
        newest = {entry.feed: entry for entry in entries}
        for entry in entries:
            if entry.time_s <= expired_s and entry is not newest[entry.feed]:
                entry.path.unlink(missing_ok=True)

    def _read_field(self, path: Path, name: str) -> Image:
        try:
            with path.open("rb") as stream, np.load(stream) as arrays:
                values: Image = arrays[name]
        except _UNREADABLE:
            values = np.full(self._grid.shape, np.nan, np.float32)
        return values[self._window.cells].copy() if self._window else values

    def _entries(self, kind: FrameKind) -> list[FrameFile]:
        folder = os.fspath(self._folder / kind)
        try:
            names = fnmatch.filter(os.listdir(folder), "*_*_*.npz")  # noqa: PTH208
        except OSError:
            return []
        return sorted(_entry(folder, name) for name in names)


# Two days of MRMS are 3,000 files, which the hub looks through every few seconds.
@functools.lru_cache(maxsize=1 << 15)
def _entry(folder: str, name: str) -> FrameFile:
    numbers = map(int, f"{name.removesuffix('.npz')}_0".split("_")[:4])
    return FrameFile._make([*numbers, Path(folder, name)])


def _checksum(feed: str) -> int:
    return zlib.crc32(feed.encode())
