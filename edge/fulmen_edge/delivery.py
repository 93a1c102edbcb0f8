"""Taking the site's own field model from the hub, and changing over to it while running."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from fulmen_core.clock import Instant
from fulmen_core.errors import InputError
from fulmen_edge.contracts import Condition, Finding, MillSample
from fulmen_edge.detectors.field_model import FieldModel
from fulmen_models.features.field import TASK
from fulmen_models.runtime.shelf import Shelf

LOOK_EVERY_S = 5.0
_WAIT_S = 0.5


class Delivery:
    """`offer` may be called from any thread. The disk is touched on `run`'s thread alone."""

    def __init__(self, station_folder: Path) -> None:
        self._shelf = Shelf(station_folder / "models")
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
                    self._shelf.receive(TASK, payload)
                    self.problem = None
                except (InputError, OSError) as error:
                    self.problem = f"keeps its model: {error}"


class DeliveredFieldModel:
    """The field model that the hub last sent, or the shipped one."""

    def __init__(self, station_folder: Path) -> None:
        self._shelf = Shelf(station_folder / "models")
        self._model = FieldModel()
        self._in_use: tuple[Path, int] | None = None
        self._due_s = -float("inf")

    def step(self, samples: Sequence[MillSample], now: Instant) -> Iterator[Finding]:
        if now.mono_s >= self._due_s:
            self._due_s = now.mono_s + LOOK_EVERY_S
            yield Condition("model", self._change_over())
        yield from self._model.step(samples, now)

    def _change_over(self) -> str | None:
        try:
            folder = self._shelf.current(TASK)
            # A number is used again after a roll-back.
            wanted = (folder, folder.stat().st_mtime_ns) if folder else None
            if wanted != self._in_use:
                self._model, self._in_use = FieldModel(folder), wanted
        except Exception as error:
            return f"cannot load the hub's model and keeps the last: {error}"
        return None
