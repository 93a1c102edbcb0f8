"""Noticing that another hub is publishing the site's states on the same brokers."""

import contextlib
import secrets
from collections import OrderedDict, deque
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from pydantic import ValidationError

from fulmen_core import topics
from fulmen_core.alerts import ZoneState
from fulmen_core.clock import system_clock
from fulmen_core.link import Received
from fulmen_hub.messages.inputs import RivalState
from fulmen_hub.runtime.outdated_states import OutdatedStates
from fulmen_hub.settings.hub import MAX_ZONES

# A stalled link returns the hub's own states late, so hours of them are remembered.
_REMEMBERED_PER_ZONE = 3000
# A rival says its alarms first, so a burst of all its states must fit.
_MOST_WAITING = 2 * MAX_ZONES


class Echo(NamedTuple):
    """One of this hub's states has come back. Times are true monotonic time."""

    zone: str
    decided_s: float
    heard_s: float


class Rivals:
    """A hub that hears another's state before its own knows that it started later.

    `hear` runs on the network thread, and the rest on the step's.
    """

    def __init__(
        self, site: str, zones: int, publish: Callable[..., bool], brokers: int = 1
    ) -> None:
        self._hello, self._here = (topics.site(site, f"hub/{leaf}") for leaf in ("hello", "here"))
        self.subscriptions = [topics.zone(site, "+", "state"), self._hello, self._here]
        self._site, self._publish = site, publish
        self._name = secrets.token_hex(8).encode()
        self._own: OrderedDict[int, tuple[str, float]] = OrderedDict()
        self._most_own = 0
        self.expect(zones)
        self._others: deque[RivalState] = deque(maxlen=_MOST_WAITING)
        self._retained: OrderedDict[str, ZoneState] = OrderedDict()
        self._outdated = OutdatedStates(brokers) if brokers > 1 else None
        self._echoes: deque[Echo] = deque()
        self._heard_self = self._forgot_own = False
        self.echoed_s: dict[str, float] = {}
        """For each zone, when the last state that came back from every broker was decided."""
        self.came_later = self.found_retained = False

    def expect(self, zones: int) -> None:
        """Makes room to remember the states of this many zones."""
        self._most_own = max(self._most_own, min(_REMEMBERED_PER_ZONE * zones, 200_000))

    def ask(self) -> None:
        """Asks whether a hub is running.

        One answers at once, so a new hub stops before publishing.
        """
        self._publish(self._hello, self._name)

    def say(self, zone: str, state: bytes, decided_s: float) -> bool:
        """Publishes a state, and remembers it to recognise its echo.

        False if it could not be sent.
        """
        self._own[hash(state)] = zone, decided_s
        went_out = self._publish(topics.zone(self._site, zone, "state"), state, retain=True)
        if not went_out:
            del self._own[hash(state)]
        elif len(self._own) > self._most_own:
            self._own.popitem(last=False)
            self._forgot_own = True
        return went_out

    def hear(self, received: Received) -> bool:
        """Returns False for a message that is not a state, a hello or an answer to one."""
        topic, payload, retained, _ = received
        if topic == self._hello:
            if self._heard_self and not retained:
                self._publish(self._here, payload[: len(self._name)])
        elif topic == self._here:
            self.came_later |= payload == self._name and not self._heard_self
        elif not topic.endswith("/state"):
            return False
        elif own := self._own.get(hash(payload)):
            self._hear_own(Echo(*own, system_clock().mono_s), received)
        else:
            with contextlib.suppress(ValidationError):
                self._hear_other(ZoneState.model_validate_json(payload), received)
        return True

    def _hear_own(self, echo: Echo, received: Received) -> None:
        newest, through_s = True, echo.decided_s
        if self._outdated:
            newest, through_s = self._outdated.hear_own(
                echo.zone, echo.decided_s, received.retained, received.via, echo.heard_s
            )
        self.echoed_s[echo.zone], self._heard_self = through_s, True
        if newest:
            self._echoes.append(echo)

    def _hear_other(self, state: ZoneState, received: Received) -> None:
        retained = received.retained
        if self._outdated and not self._outdated.is_news(
            state, retained, received.via, self._forgot_own, system_clock().mono_s
        ):
            return
        if retained:
            self._retained[state.zone], self.found_retained = state, True
        else:
            self._others.append(RivalState(state))
            self.came_later |= not self._heard_self

    def heard(self) -> Iterator[ZoneState | RivalState]:
        """Other hubs' states: those that the broker retained, and those said just now."""
        while self._retained:
            yield self._retained.popitem(last=False)[1]
        while self._others:
            yield self._others.popleft()

    def remove_outdated(self, now_s: float, *published: Container[str]) -> None:
        """No `clear` of a removed zone may stay on a broker that was away when the zone ended."""
        for zone in self._outdated.left_behind(now_s) if self._outdated else ():
            if not any(zone in zones for zones in published):
                self._publish(topics.zone(self._site, zone, "state"), b"", retain=True)

    def echoes(self) -> Iterator[Echo]:
        while self._echoes:
            yield self._echoes.popleft()
