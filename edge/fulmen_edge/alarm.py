"""Deciding at the station which relays may be energised."""

from collections.abc import Iterable, Iterator

from pydantic import TypeAdapter, ValidationError

from fulmen_core import topics
from fulmen_core.alerts import Level, ZoneState
from fulmen_core.clock import Instant
from fulmen_core.follower import Follower, is_safe
from fulmen_core.link import Received
from fulmen_core.messages import Detection, Readings
from fulmen_core.rules.inputs import Covering, Input, Source
from fulmen_core.rules.mills import mill_coverage, mill_evidence, mill_source
from fulmen_core.rules.sensed import evidence_of
from fulmen_core.rules.site import Rules
from fulmen_core.rules.triggers import Trigger
from fulmen_core.rules.zone import ZoneRules
from fulmen_edge.config import EdgeConfig, Relay

_HOLDS = TypeAdapter(list[Trigger])
_FORGOTTEN = "forgotten"
_LONGEST_HOLD_S = 86_400.0


class LocalAlarm:
    """Each relay follows the worse of the hub's level and the station's own.

    A standalone station needs its mill's coverage to clear. Any other leaves coverage to the hub.
    """

    def __init__(self, config: EdgeConfig) -> None:
        self._config = config
        self._place = config.local_rule.centre
        mill = Source(mill_source(config.station), Covering.MILLS, self._place)
        self._rules = Rules([config.local_rule], [mill], timed=not config.standalone)
        self._own = self._rules.zones[config.local_rule.name]
        self._topics = {
            relay.name: topics.zone(config.site, relay.zone, "state")
            for relay in config.relays
            if relay.zone
        }
        self._followers = {topic: Follower() for topic in self._topics.values()}

    @property
    def subscriptions(self) -> list[str]:
        return list(self._followers)

    def hear(self, received: Received, now: Instant) -> None:
        if follower := self._followers.get(received.topic):
            follower.hear(received.payload, received.retained, now.mono_s, received.via.broker)

    def step(self, messages: Iterable[Readings | Detection], now: Instant) -> dict[str, bool]:
        """True for each relay that is safe."""
        self._rules.step(self._inputs(messages, now), now.mono_s)
        safe = {}
        for relay in self._config.relays:
            verdicts: list[ZoneRules | ZoneState | None] = [self._own]
            if relay.zone:
                verdicts.append(self._followers[self._topics[relay.name]].state(now.mono_s))
            safe[relay.name] = all(one and _energises(relay, one) for one in verdicts)
        return safe

    def saved(self, now: Instant) -> str:
        return _HOLDS.dump_json(self._own.saved_holds(now.mono_s)).decode()

    def restore(self, saved: str | None, now: Instant) -> None:
        """Restores saved holds. If they cannot be read, a warning lasts for the longest dwell."""
        holds = _read_holds(saved)
        if holds is None:
            rule = self._config.local_rule
            dwell_s = max(rule.dwell_s, rule.field_dwell_s or 0.0)
            text = f"could not be read back, so the relays stay down for {dwell_s / 60:g} min"
            holds = [Trigger(_FORGOTTEN, Level.WARNING, 0.0, dwell_s, self._config.station, text)]
        self._own.restore(holds, now.mono_s)

    @property
    def level(self) -> Level:
        """The level by the station's own sensors alone."""
        return self._own.level

    @property
    def problem(self) -> str | None:
        forgotten = self._own.holds.get(_FORGOTTEN)
        return forgotten.text if forgotten else None

    def _inputs(self, messages: Iterable[Readings | Detection], now: Instant) -> Iterator[Input]:
        for message in messages:
            # The hub's config decides whether the field model may raise a watch, so it is left out
            # here.
            if message.kind == "field_watch":
                continue
            at_s = now.mono_s - message.age_s
            yield from mill_evidence(message, self._place, at_s)
            if isinstance(message, Readings):
                yield mill_coverage(message, at_s)
            elif evidence := evidence_of(message.station, self._place, message, at_s):
                yield evidence


def _energises(relay: Relay, zone: ZoneRules | ZoneState) -> bool:
    waiting = relay.waits_for_all_clear and zone.sheltering
    return is_safe(zone.level, zone.covered, trips_on=Level(relay.trips_on)) and not waiting


def _read_holds(saved: str | None) -> list[Trigger] | None:
    try:
        holds = _HOLDS.validate_json(saved or "")
    except ValidationError:
        return None
    credible = all(
        hold.level.is_alarm and -1e9 < hold.at_s <= 1 and 0 < hold.dwell_s <= _LONGEST_HOLD_S
        for hold in holds
    )
    return holds if credible else None
