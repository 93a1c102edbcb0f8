"""Holding back the news of an operator's action until a standby hub would find it.

A leader that has been cut off still serves its console. What it takes then is lost when the
standby takes over, so the operator must not be told that it is in force.
"""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.inputs import Recorded
from fulmen_hub.messages.step import StepResult

_MOST_WAITING = 1000


class Confirmations:
    """An action is safe once it is stored, or the broker has returned its zones' later states."""

    def __init__(self, zones: Iterable[str]) -> None:
        self.zones = list(zones)
        self._waiting: deque[tuple[float, Action]] = deque(maxlen=_MOST_WAITING)
        self._stored: deque[str] = deque(maxlen=_MOST_WAITING)

    def stored(self, recorded: Iterable[object]) -> None:
        """Runs on the writer's thread."""
        self._stored.extend([item.id for item in recorded if isinstance(item, Action)])

    def step(self, result: StepResult, now_s: float, echoed_s: Mapping[str, float]) -> StepResult:
        """The result with the actions that have become safe, in place of those just applied.

        `echoed_s` has the step of each zone's last state that has come back from the broker.
        """
        self._waiting.extend((now_s, item) for item in result.recorded if isinstance(item, Action))
        if not self._waiting:
            return result
        recorded: list[Recorded] = [one for one in result.recorded if not isinstance(one, Action)]
        for applied_s, action in list(self._waiting):
            zones = action.named or self.zones
            echoed = all(echoed_s.get(zone, -math.inf) >= applied_s for zone in zones)
            if echoed or action.id in self._stored:
                self._waiting.remove((applied_s, action))
                recorded.append(action)
        return replace(result, recorded=recorded)
