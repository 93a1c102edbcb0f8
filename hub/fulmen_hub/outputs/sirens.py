"""Listening to sirens: a silent one is a fault, and each signal that one sounds is recorded."""

import contextlib
import threading
from collections.abc import Callable, MutableMapping

from pydantic import ValidationError

from fulmen_core.alerts import STATE_LIFETIME_S
from fulmen_core.clock import system_clock, to_datetime
from fulmen_core.link import Link, Received
from fulmen_core.siren import SirenStatus, Sounded, status_topic
from fulmen_hub.messages.notice import Notice, NoticeKind
from fulmen_hub.service import HubAccess
from fulmen_hub.status.zones import LOOK_EVERY_S
from fulmen_hub.store.deliveries import Delivery, DeliveryStatus

SILENT_S = 2 * STATE_LIFETIME_S
_TITLES = {"alarm": "Horn: take shelter", "drill": "Horn: DRILL", "all_clear": "Horn: all clear"}


def run(
    hub: HubAccess,
    keep: Callable[[Delivery], None],
    problems: MutableMapping[str, str | None],
    stop: threading.Event,
) -> None:
    site = hub.config.site
    # A siren is known by its topic, since the broker's ACL controls who may write there.
    names = {status_topic(site, name): name for name in hub.config.outputs.sirens}
    heard: dict[str, tuple[float, SirenStatus | None]]
    heard = dict.fromkeys(names.values(), (system_clock().mono_s, None))

    def hear(received: Received) -> None:
        if received.retained:
            return
        with contextlib.suppress(ValidationError):
            name, status = names[received.topic], SirenStatus.model_validate_json(received.payload)
            before = heard[name][1]
            heard[name] = system_clock().mono_s, status
            known = {sounded.id for sounded in before.sounded} if before else set()
            for sounded in status.sounded:
                if sounded.id not in known:
                    keep(_delivery(site, name, status.zone, sounded, hub.clock().wall_s))

    with Link(hub.config.broker, list(names), hear):
        while not stop.wait(LOOK_EVERY_S):
            for name, (heard_s, status) in heard.items():
                problem = status.problem if status else None
                if system_clock().mono_s - heard_s > SILENT_S:
                    problem = "is silent: check its power and link"
                problems[f"siren/{name}"] = problem


def _delivery(site: str, name: str, zone: str, sounded: Sounded, wall_s: float) -> Delivery:
    began_s = max(0.0, wall_s - sounded.age_s)
    notice = Notice(
        id=f"{name}/{sounded.id}",
        site=site,
        zone=zone,
        kind=NoticeKind.SOUNDED,
        time=to_datetime(began_s),
        title=_TITLES[sounded.signal],
        text=f"Siren {name} reports that it switched its horn on.",
    )
    return Delivery(
        name, f"zone/{zone}", "siren", sounded.signal, notice, DeliveryStatus.DELIVERED, 1, began_s
    )
