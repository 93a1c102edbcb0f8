"""A mill's last day on disk: one-minute means in calibrated V/m, oldest first."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from fulmen_edge.disk.saved import HEADER_BYTES, read_saved, save
from fulmen_edge.disk.writer import DiskWriter

_FLOAT = np.dtype("<f4")
# This is above full scale at the largest site factor. A header's letters, read as floats, are far
# above it.
_CREDIBLE_V_PER_M = 1e7


def read_history(path: Path) -> tuple[list[float], bool]:
    """The minutes that can still be believed, and whether the file is damaged."""
    try:
        saved = read_saved(path)
    except OSError:
        return [], True
    if saved is None:
        return [], False
    minutes = _credible(saved.content)
    if saved.verified or 0 < len(minutes) * _FLOAT.itemsize == len(saved.content):
        return minutes, False
    return _credible(saved.content[HEADER_BYTES:]), True


def _credible(content: bytes) -> list[float]:
    values = np.frombuffer(content, _FLOAT, len(content) // _FLOAT.itemsize).tolist()
    return [value for value in values if abs(value) < _CREDIBLE_V_PER_M]


class MillHistory:
    def __init__(self, path: Path, disk: DiskWriter) -> None:
        self._path, self._disk = path, disk
        self.minutes, self.damaged = read_history(path)
        if self.damaged:
            disk.found_damage(f"found {path.name} damaged, and kept {len(self.minutes)} min of it")

    def keep(self, minutes: Iterable[float]) -> None:
        content = np.fromiter(minutes, _FLOAT).tobytes()
        self._disk.later("the mill's last day", partial(save, self._path, content))
