"""Those who hear of each step."""

import logging
from collections.abc import Callable

from fulmen_hub.decide.faults import Faults
from fulmen_hub.messages.step import StepResult

log = logging.getLogger(__name__)

Listener = Callable[[StepResult], None]


class Listeners:
    """Any thread may add one."""

    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    def add(self, listener: Listener) -> Callable[[], None]:
        """Returns a function that removes the listener."""
        self._listeners.append(listener)

        def remove_listener() -> None:
            if listener in self._listeners:
                self._listeners.remove(listener)

        return remove_listener

    def tell(self, result: StepResult, faults: Faults) -> None:
        """One that fails raises a fault, and stops no other."""
        for listener in self._listeners.copy():
            try:
                listener(result)
            except Exception as error:
                if "listener" not in faults:
                    log.exception("an output failed")
                faults.passing("listener", f"an output failed: {error}", result.now.mono_s)
