"""Zones as Home Assistant devices, by MQTT discovery on the user's own broker."""

import hashlib
import json
import math
import threading
from collections.abc import Iterator, MutableMapping
from typing import Any

from pydantic import AwareDatetime, Field

from fulmen_core import topics
from fulmen_core.alerts import STATE_LIFETIME_S, STATE_REPEAT_S, Level, ZoneState
from fulmen_core.clock import system_clock
from fulmen_core.follower import is_safe, may_work
from fulmen_core.link import Link
from fulmen_core.messages import Payload
from fulmen_core.units import KM_PER_UNIT
from fulmen_hub.messages.view import View
from fulmen_hub.outputs.nearby import Nearby, Storms, countdown_s
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.outputs import HomeAssistant
from fulmen_hub.status.reasons import in_site_unit
from fulmen_hub.status.zones import SiteLevels, follow_levels

LEAF = "home_assistant"
_ENTITIES: dict[str, tuple[str, dict[str, Any]]] = {
    # In class `safety`, on means unsafe. An answer other than ON or OFF would keep the old one.
    "Lightning": (
        "binary_sensor",
        {
            "device_class": "safety",
            "value_template": "{{ 'OFF' if value_json is defined and value_json.safe is true"
            " else 'ON' }}",
        },
    ),
    "Level": ("sensor", {"icon": "mdi:flash-alert", "value_template": "{{ value_json.level }}"}),
    "Reason": ("sensor", {"icon": "mdi:text", "value_template": "{{ value_json.reason }}"}),
    "Earliest all-clear": (
        "sensor",
        {"device_class": "timestamp", "value_template": "{{ value_json.earliest_clear }}"},
    ),
    "Drill": ("binary_sensor", {"value_template": "{{ 'ON' if value_json.drill else 'OFF' }}"}),
    "Stop work": (
        "binary_sensor",
        {
            "icon": "mdi:hand-back-right",
            "value_template": "{{ 'OFF' if value_json is defined and value_json.may_work is true"
            " else 'ON' }}",
        },
    ),
    # A null renders as None, which Home Assistant shows as unknown.
    "Nearest strike": (
        "sensor",
        {"icon": "mdi:map-marker-distance", "value_template": "{{ value_json.strike_distance }}"},
    ),
    "Strike bearing": (
        "sensor",
        {
            "icon": "mdi:compass",
            "unit_of_measurement": "\N{DEGREE SIGN}",
            "value_template": "{{ value_json.strike_bearing_deg }}",
        },
    ),
    "Strikes": (
        "sensor",
        {
            "icon": "mdi:flash",
            "state_class": "measurement",
            "value_template": "{{ value_json.strikes }}",
        },
    ),
    "Countdown": (
        "sensor",
        {
            "device_class": "duration",
            "unit_of_measurement": "s",
            "value_template": "{{ value_json.countdown_s }}",
        },
    ),
}


class HomeState(Payload):
    """A zone's state for Home Assistant.

    It is never retained, because a retained state would restart Home Assistant's `expire_after`.
    """

    level: Level
    safe: bool
    reason: str = Field(max_length=255)
    earliest_clear: AwareDatetime | None
    drill: bool
    may_work: bool
    strike_distance: float | None = Field(
        default=None, description="To the nearest strike, in the site's unit. Null without one."
    )
    strike_bearing_deg: int | None = Field(default=None, description="Clockwise from north.")
    strikes: int | None = Field(
        default=None, description="Within the watch radius in the last dwell. Null if not known."
    )
    countdown_s: int | None = Field(
        default=None, description="To the earliest all-clear. 0 only when clear; null if stopped."
    )


def home_state(levels: SiteLevels, state: ZoneState, near: Nearby | None) -> HomeState:
    unit = levels.view.config.distance_unit
    away_km = near.distance_km if near else None
    return HomeState(
        level=state.level,
        safe=is_safe(state.level, state.covered),
        reason=in_site_unit(state.reasons[0], unit).text[:255] if state.reasons else "",
        earliest_clear=state.earliest_clear,
        drill=state.drill is not None,
        may_work=may_work(state.level, state.covered, state.sheltering),
        strike_distance=None if away_km is None else round(away_km / KM_PER_UNIT[unit], 1),
        strike_bearing_deg=near.bearing_deg if near else None,
        strikes=near.count if near else None,
        countdown_s=countdown_s(levels, state.zone),
    )


def discovery(view: View, prefix: str) -> Iterator[tuple[str, str]]:
    """Topics and their payloads. A device goes by its zone's id, and so outlives a new name."""
    config = view.config
    units = {"Nearest strike": {"unit_of_measurement": config.distance_unit}}
    for zone in config.zones:
        topic = topics.zone(config.site, zone.name, LEAF)
        device = _device(config.site, view.zone_ids[zone.name])
        title = f"{config.title or config.site} {zone.title or zone.name}"
        for name, (_, particulars) in _ENTITIES.items():
            payload = {
                **particulars,
                **units.get(name, {}),
                "name": name,
                "unique_id": f"{device}_{_entity(name)}",
                "state_topic": topic,
                "expire_after": int(STATE_LIFETIME_S),
                "device": {"identifiers": [device], "name": title, "manufacturer": "Fulmen"},
                "origin": {"name": "Fulmen"},
            }
            yield _config_topic(prefix, device, name), json.dumps(payload)


def _device(site: str, zone_id: str) -> str:
    # An id may hold a dot, which a discovery topic may not.
    return f"fulmen_{hashlib.sha256(topics.zone(site, zone_id, LEAF).encode()).hexdigest()[:12]}"


def _entity(name: str) -> str:
    return name.lower().replace(" ", "_")


def _config_topic(prefix: str, device: str, name: str) -> str:
    return f"{prefix}/{_ENTITIES[name][0]}/{device}/{_entity(name)}/config"


def run(
    hub: HubAccess,
    settings: HomeAssistant,
    problems: MutableMapping[str, str | None],
    stop: threading.Event,
) -> None:
    restarted = threading.Event()
    said: dict[str, tuple[tuple[Level, bool, bool], float]] = {}
    introduced: tuple[object, ...] = ()
    entities: dict[str, str] = {}
    storms = Storms()
    birth = [f"{settings.prefix}/status"]
    with Link(
        settings, birth, lambda m: restarted.set() if m.payload == b"online" else None
    ) as link:
        for levels in follow_levels(hub, stop, threading.Event()):
            problems["home_assistant"] = link.problem
            if link.problem:
                continue
            view = levels.view
            # These may have been removed while no hub ran.
            gone = list(view.past.saved.removed)
            present = link.connections, view.config, view.zone_ids, gone
            if restarted.is_set() or introduced != present:
                restarted.clear()
                introduced, said = present, {}
                devices = [_device(view.config.site, key) for key in gone]
                earlier = [
                    *entities,
                    *(
                        _config_topic(settings.prefix, k, name)
                        for k in devices
                        for name in _ENTITIES
                    ),
                ]
                entities = dict(discovery(view, settings.prefix))
                # An empty payload removes an entity.
                for topic, payload in (dict.fromkeys(earlier, "") | entities).items():
                    link.publish(topic, payload, retain=True)
            now_s = system_clock().mono_s
            for name, state in levels.zones.items():
                gist = (state.level, state.covered, state.drill is not None)
                last, said_s = said.get(name, (None, -math.inf))
                if gist != last or now_s - said_s >= STATE_REPEAT_S:
                    said[name] = gist, now_s
                    payload = home_state(levels, state, storms.near(levels, name)).model_dump_json()
                    link.publish(topics.zone(hub.config.site, name, LEAF), payload)
