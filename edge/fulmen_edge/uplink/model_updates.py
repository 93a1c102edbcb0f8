"""Storing the field model that the hub sends, for the running agent to load."""

import threading
from pathlib import Path

from fulmen_core.errors import InputError
from fulmen_models.field.features import TASK
from fulmen_models.store import ModelStore

_WAIT_S = 0.5


class ModelUpdates:
    """`offer` may be called from any thread. The disk is touched on `run`'s thread alone."""

    def __init__(self, station_folder: Path) -> None:
        self._store = ModelStore(station_folder / "models")
        self._latest: bytes | None = None
        self.problem: str | None = None

    def offer(self, payload: bytes) -> None:
        self._latest = payload

    def run(self, stop: threading.Event) -> None:
        taken = None
        while not stop.wait(_WAIT_S):
            if (payload := self._latest) and payload is not taken:
                taken = payload
                try:
                    self._store.receive(TASK, payload)
                    self.problem = None
                except (InputError, OSError) as error:
                    self.problem = (
                        f"cannot take the hub's model, and keeps its current one: {error}"
                    )
