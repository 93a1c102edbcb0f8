"""The hub's own faults, by name."""

import logging
import math

log = logging.getLogger(__name__)

PASSING_S = 300.0


class Faults:
    def __init__(self, site: str) -> None:
        self._site = site
        self._raised: dict[str, tuple[str, float]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._raised

    def set(self, name: str, problem: str | None, until_s: float = math.inf) -> None:
        if problem:
            if name not in self._raised:
                log.warning("%s %s: %s", self._site, name, problem)
            self._raised[name] = (problem, until_s)
        elif self._raised.pop(name, None):
            log.info("%s %s: mended", self._site, name)

    def passing(self, name: str, problem: str, now_s: float) -> None:
        """Raises a fault for something that happened once. It shows for five minutes."""
        self.set(name, problem, now_s + PASSING_S)

    def current(self, now_s: float) -> dict[str, str]:
        self._raised = {name: fault for name, fault in self._raised.items() if fault[1] > now_s}
        return {name: problem for name, (problem, _) in self._raised.items()}
