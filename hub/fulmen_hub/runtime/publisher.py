"""Putting what a step has decided on the broker."""

from collections.abc import Callable

from fulmen_core import topics
from fulmen_core.alerts import Level, ZoneEvent, ZoneState
from fulmen_core.clock import system_clock
from fulmen_hub.decide.site import Site
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.inputs import UNREAD_S
from fulmen_hub.messages.step import StepResult
from fulmen_hub.runtime.rivals import Rivals


class Publisher:
    """Unless the hub is `live`, a pause between deciding and publishing is no stall."""

    def __init__(
        self, site: Site, rivals: Rivals, publish: Callable[[str, str], bool], *, live: bool
    ) -> None:
        self._site, self._rivals, self._publish, self._live = site, rivals, publish, live

    def publish(self, outputs: StepResult, decided_s: float) -> list[ZoneState]:
        """Returns the zones' states that went out. The site is told to try the others again."""
        site, sent = self._site, []
        for state in outputs.states:
            if self._say(state, decided_s):
                sent.append(state)
            else:
                site.announcer.retry(state.zone)
        for state in outputs.old_topics:
            if not self._say(state, decided_s):
                site.old_topics.retry(state.zone)
        for item in outputs.recorded:
            if isinstance(item, ZoneForecast):
                topic = topics.zone(site.config.site, item.zone, "forecast")
                self._publish(topic, item.model_dump_json())
        return sent

    def _say(self, state: ZoneState, decided_s: float) -> bool:
        """Returns False if the state did not go out."""
        # The process may have been frozen since it decided.
        stale = self._live and system_clock().mono_s - decided_s > UNREAD_S
        if stale and state.covered and state.level is not Level.WARNING:
            return False
        payload = state.model_dump_json(exclude={"previous"}).encode()
        went_out = self._rivals.say(state.zone, payload, decided_s)
        if isinstance(state, ZoneEvent):
            self._publish(topics.zone(state.site, state.zone, "event"), state.model_dump_json())
        return went_out
