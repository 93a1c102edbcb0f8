"""Running a gridded network on a batch, in ONNX Runtime or in torch."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from fulmen_models.gridded.motion import Maps
from fulmen_models.model import Manifest


class Runner(Protocol):
    manifest: Manifest

    def run(self, **inputs: ArrayLike) -> list[Maps]: ...


Loader = Callable[[str, int, Path | None], Runner]


_turn: ContextVar["threading.Lock | None"] = ContextVar("turn", default=None)


@contextmanager
def in_turn(lock: threading.Lock) -> Iterator[None]:
    """Holds `lock`, except while a network runs.

    Two threads that both work on small arrays are slower than one, as they pass Python's global
    lock to and fro. With this, one thread prepares its inputs while the other's network runs.
    """
    token = _turn.set(lock)
    try:
        with lock:
            yield
    finally:
        _turn.reset(token)


def run_batch(model: Runner, inputs: Mapping[int, Mapping[str, Maps]]) -> dict[int, Maps]:
    if not inputs:
        return {}
    first, *others = inputs.values()
    # One scene needs no copy, which for a tile is tens of megabytes.
    stacked = {
        name: np.stack([one[name] for one in inputs.values()]) if others else maps[None]
        for name, maps in first.items()
    }
    if lock := _turn.get():
        lock.release()
    try:
        return dict(zip(inputs, model.run(**stacked)[0], strict=True))
    finally:
        if lock:
            lock.acquire()
