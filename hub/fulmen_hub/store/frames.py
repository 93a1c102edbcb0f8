"""Frames on the site's grid, kept as files between the feeds and the forecast."""

import math
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fulmen_core.files import replacing
from fulmen_hub.store.expiry import expired_through_s
from fulmen_models.readers.frames import FrameKind, SiteFrame
from fulmen_models.readers.grid import Grid

# From when to when, counted from now, a forecast can use frames.
USEFUL_S: dict[FrameKind, tuple[float, float]] = {
    "radar": (-3600.0, 0.0),
    "satellite": (-5400.0, 0.0),
    "weather": (-4 * 3600.0, 0.0),
    "wrf": (-3600.0, 7 * 3600.0),
}
# The console shows past storms.
KEEP_RADAR_S = 2 * 86_400.0


class FrameFile(NamedTuple):
    """What a file's name says. `issued_s` is a model run's start, and else the frame's time."""

    time_s: int
    issued_s: int
    stale_s: int
    path: Path


class FrameFolder:
    """Each grid has its own folder, so that frames made before the zones moved are not used."""

    def __init__(self, root: Path, grid: Grid) -> None:
        self._folder = root / f"{zlib.crc32(repr(grid).encode()):08x}"

    def fresh(self, kind: FrameKind, now_s: float) -> list[SiteFrame]:
        """In time order. There are none while the newest is stale."""
        return [frame for entry in self._usable(kind, now_s) if (frame := _load(entry))]

    def latest(self, kind: FrameKind, now_s: float) -> SiteFrame | None:
        return next(map(_load, reversed(self._usable(kind, now_s))), None)

    def _usable(self, kind: FrameKind, now_s: float) -> list[FrameFile]:
        earliest_s, latest_s = (now_s + bound_s for bound_s in USEFUL_S[kind])
        known = [entry for entry in self._entries(kind) if entry.issued_s <= now_s]
        if not any(now_s <= entry.stale_s for entry in known):
            return []
        # Of several runs' frames for one time, the last in order is the latest run's.
        chosen = {entry.time_s: entry for entry in known if earliest_s <= entry.time_s <= latest_s}
        return list(chosen.values())

    def age_s(self, kind: FrameKind, now_s: float) -> float | None:
        """Of the newest frame or model run."""
        return min((now_s - entry.issued_s for entry in self._entries(kind)), default=None)

    def add(self, kind: FrameKind, frame: SiteFrame, issued_s: float, delay_s: float) -> None:
        """Another file's frame for the same time fills what this one lacks."""
        numbers = [math.floor(s) for s in (frame.time_s, issued_s, issued_s + delay_s)]
        path = self._folder / kind / ("_".join(map(str, numbers)) + ".npz")
        fields: dict[str, Any] = dict(frame.fields)
        if earlier := _load(FrameFile._make([*numbers, path])):
            for name, values in earlier.fields.items():
                latest = fields.get(name, values)
                fields[name] = np.where(np.isnan(latest), values, latest)
        with replacing(path) as draft, draft.open("wb") as stream:
            np.savez(stream, known_s=frame.known_s, **fields)

    def prune(self, kind: FrameKind, now_s: float) -> None:
        """The last frame stays, to tell its age. Only radar is kept beyond a forecast's use."""
        entries = self._entries(kind)
        if kind == "radar":
            expired_s = expired_through_s((entry.time_s for entry in entries), now_s, KEEP_RADAR_S)
        else:
            expired_s = math.ceil(now_s + USEFUL_S[kind][0]) - 1
        for entry in entries[:-1]:
            if entry.time_s <= expired_s:
                entry.path.unlink(missing_ok=True)

    def _entries(self, kind: FrameKind) -> list[FrameFile]:
        paths = (self._folder / kind).glob("*_*_*.npz")
        return sorted(FrameFile._make([*map(int, path.stem.split("_")), path]) for path in paths)


def _load(entry: FrameFile) -> SiteFrame | None:
    """None for a file that has just been pruned, or that a power cut left short."""
    try:
        with entry.path.open("rb") as stream, np.load(stream) as arrays:
            fields = dict(arrays)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return None
    return SiteFrame(entry.time_s, float(fields.pop("known_s")), fields)
