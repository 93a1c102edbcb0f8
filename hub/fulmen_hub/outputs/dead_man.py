"""A ping that stops when the hub can no longer warn, so that someone else raises the alarm."""

import threading
from collections.abc import MutableMapping

from pydantic import SecretStr

from fulmen_hub.sending.senders import request
from fulmen_hub.service import HubAccess
from fulmen_hub.status.zones import LOOK_EVERY_S, levels_of

EVERY_S = 30.0


def run(
    hub: HubAccess, url: SecretStr, problems: MutableMapping[str, str | None], stop: threading.Event
) -> None:
    while not stop.wait(LOOK_EVERY_S):
        levels = levels_of(hub)
        if levels.live and levels.zones and "broker" not in levels.view.faults:
            problem = request("GET", url)
            problems["dead_man"] = problem and f"the monitor {problem}"
            stop.wait(EVERY_S)
